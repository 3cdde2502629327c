//! The objects of one render, indexed by how they refer to each other.

use std::collections::HashMap;

use phasegate_manifest::{GroupKind, Json, Object, ObjectId};
use serde_json::Value;

use crate::names::{CRD, RBAC_GROUP};
use crate::pods::{Pods, references};

pub(crate) struct Catalog<'a> {
    pub(crate) objects: &'a [Object],
    pub(crate) pods: Vec<Option<Pods<'a>>>,
    pub(crate) index: HashMap<ObjectId, usize>,
    definitions: HashMap<GroupKind, usize>,
    bindings_by_account: HashMap<(&'a str, &'a str), Vec<usize>>,
    by_namespace: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Catalog<'a> {
    pub(crate) fn new(objects: &'a [Object]) -> Self {
        let mut catalog = Self {
            objects,
            pods: objects.iter().map(|object| Pods::of(&object.id, &object.body)).collect(),
            index: objects.iter().enumerate().map(|(at, object)| (object.id.clone(), at)).collect(),
            definitions: HashMap::new(),
            bindings_by_account: HashMap::new(),
            by_namespace: HashMap::new(),
        };
        for (at, Object { id, body, .. }) in objects.iter().enumerate() {
            let namespace = id.namespace().unwrap_or_default();
            catalog.by_namespace.entry(namespace).or_default().push(at);
            if id.group_kind() == CRD {
                catalog.definitions.insert(crate::defined_kind(body), at);
            } else if id.group() == RBAC_GROUP {
                for subject in
                    body["subjects"].items().iter().filter(|subject| subject["kind"] == "ServiceAccount")
                {
                    let account =
                        (subject["namespace"].as_str().unwrap_or(namespace), subject["name"].text());
                    catalog.bindings_by_account.entry(account).or_default().push(at);
                }
            }
        }
        catalog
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
        let Object { id, body, .. } = &self.objects[at];
        let account = self.pods[at].map(|pods| (id.namespace().unwrap_or_default(), pods.account()));
        let bindings =
            account.and_then(|account| self.bindings_by_account.get(&account)).into_iter().flatten();
        // A binding may be unchanged while its role is not, so the workload follows both.
        let roles = bindings
            .clone()
            .flat_map(|binding| references(&self.objects[*binding].id, &self.objects[*binding].body));
        let named =
            references(id, body).into_iter().chain(roles).filter_map(|id| self.index.get(&id).copied());
        named.chain(bindings.copied()).collect()
    }

    /// The workloads that keep a Service's pods running.
    pub(crate) fn behind(&self, service: usize) -> Vec<usize> {
        let serves = |at: &usize| self.objects[*at].id.group() != "batch" && self.selects(service, *at);
        self.neighbours(service).filter(serves).collect()
    }

    /// The Services that select a workload's pods.
    pub(crate) fn in_front_of(&self, workload: usize) -> impl Iterator<Item = usize> {
        self.neighbours(workload)
            .filter(move |at| self.objects[*at].id.group_kind() == "Service" && self.selects(*at, workload))
    }

    /// Custom resources, such as Certificates, that have a controller make a Secret that the workload mounts.
    pub(crate) fn secret_makers(&self, workload: usize) -> impl Iterator<Item = usize> {
        let mounted = self.pods[workload].map(Pods::configuration).unwrap_or_default();
        self.neighbours(workload).filter(move |at| {
            mounted.contains(&("Secret", self.objects[*at].body["spec"]["secretName"].text()))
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
        let selector: &Value = &self.objects[service].body["spec"]["selector"];
        let has_labels = |pods: Pods<'_>| selector.entries().all(|(key, value)| pods.labels[key] == *value);
        selector.entries().next().is_some() && self.pods[workload].is_some_and(has_labels)
    }
}
