//! The objects of one render, indexed by how they refer to each other.

use std::collections::HashMap;

use phasegate_manifest::{Object, ObjectId};

use crate::profile::{Profile, Role, Workload};

pub(crate) struct Catalog<'a> {
    /// For their ids, components and origins. What their bodies say is in `profiles`.
    pub(crate) objects: &'a [Object],
    pub(crate) profiles: Vec<&'a Profile>,
    pub(crate) index: HashMap<ObjectId, usize>,
    definitions: HashMap<&'a str, usize>,
    bindings_by_account: HashMap<(&'a str, &'a str), Vec<usize>>,
    by_namespace: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Catalog<'a> {
    pub(crate) fn new(objects: &'a [Object], profiles: Vec<&'a Profile>) -> Self {
        let mut catalog = Self {
            objects,
            profiles,
            index: objects.iter().enumerate().map(|(at, object)| (object.id.clone(), at)).collect(),
            definitions: HashMap::new(),
            bindings_by_account: HashMap::new(),
            by_namespace: HashMap::new(),
        };
        for (at, Object { id, .. }) in objects.iter().enumerate() {
            catalog.by_namespace.entry(id.namespace().unwrap_or_default()).or_default().push(at);
            match &catalog.profiles[at].role {
                Role::Definition(definition) => _ = catalog.definitions.insert(definition.kind.as_str(), at),
                Role::Binding(accounts) => {
                    for (namespace, name) in accounts {
                        catalog.bindings_by_account.entry((namespace, name)).or_default().push(at);
                    }
                }
                _ => {}
            }
        }
        catalog
    }

    pub(crate) fn workload(&self, at: usize) -> Option<&'a Workload> {
        self.profiles[at].workload()
    }

    pub(crate) fn find(&self, kind: &str, namespace: Option<&str>, name: &str) -> Option<usize> {
        self.index.get(&ObjectId::new(kind, namespace, name)).copied()
    }

    pub(crate) fn of_kind(&self, kind: &'a str) -> impl Iterator<Item = usize> {
        (0..self.objects.len()).filter(move |at| self.objects[*at].id.group_kind() == kind)
    }

    pub(crate) fn namespace(&self, at: usize) -> Option<usize> {
        self.find("Namespace", None, self.objects[at].id.namespace()?)
    }

    /// The CRD of an object's kind.
    pub(crate) fn definition(&self, at: usize) -> Option<usize> {
        self.definitions.get(self.objects[at].id.group_kind()).copied()
    }

    /// What an object names, and for a workload the bindings of its account.
    pub(crate) fn references(&self, at: usize) -> Vec<usize> {
        let namespace = self.objects[at].id.namespace().unwrap_or_default();
        let account = self.workload(at).map(|workload| (namespace, &*workload.account));
        let bindings =
            account.and_then(|account| self.bindings_by_account.get(&account)).into_iter().flatten();
        // A binding may be unchanged while its role is not, so the workload follows both.
        let named = [&at].into_iter().chain(bindings.clone()).flat_map(|at| &self.profiles[*at].references);
        let named = named.filter_map(|id| self.index.get(id).copied());
        named.chain(bindings.copied()).collect()
    }

    /// The workloads that keep a Service's pods running.
    pub(crate) fn behind(&self, service: usize) -> Vec<usize> {
        let serves = |at: &usize| self.objects[*at].id.group() != "batch" && self.selects(service, *at);
        self.neighbours(service).filter(serves).collect()
    }

    /// The Services that select a workload's pods.
    pub(crate) fn in_front_of(&self, workload: usize) -> impl Iterator<Item = usize> {
        self.neighbours(workload).filter(move |at| self.selects(*at, workload))
    }

    /// Custom resources, such as Certificates, that have a controller make a Secret that the workload mounts.
    pub(crate) fn secret_makers(&self, workload: usize) -> impl Iterator<Item = usize> {
        let mounted = self.workload(workload).map_or(&[][..], |workload| &workload.configuration);
        self.neighbours(workload).filter(move |at| {
            let made = self.profiles[*at].secret_name.as_ref();
            mounted.iter().any(|(kind, name)| *kind == "Secret" && Some(name) == made)
        })
    }

    fn neighbours(&self, at: usize) -> impl Iterator<Item = usize> {
        self.by_namespace
            .get(self.objects[at].id.namespace().unwrap_or_default())
            .into_iter()
            .flatten()
            .copied()
    }

    fn selects(&self, service: usize, workload: usize) -> bool {
        let Role::Service { selector, .. } = &self.profiles[service].role else { return false };
        self.workload(workload).is_some_and(|workload| selector.select(&workload.labels))
    }
}
