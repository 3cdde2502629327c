//! The waits between objects, one function for each rule.

use std::collections::HashMap;

use phasegate_manifest::{Location, Problem, Problems, nearest};

use super::catalog::Catalog;
use super::phases::Placement;
use super::{Gate, Registration, Rule, Until, Wait, cycles};
use crate::Phase;
use crate::directives::annotation_origin;
use crate::names::{CRD, DEPENDS_ON};

/// Every node's waits, without a cycle.
pub(crate) struct Waits {
    pub(crate) gates: Vec<Gate>,
    pub(crate) waits: Vec<Vec<Wait>>,
}

pub(crate) fn infer(
    catalog: &Catalog<'_>,
    placement: &Placement,
    registrations: &[Registration],
) -> Result<Waits, Problems> {
    let graph = Waits { gates: Vec::new(), waits: vec![Vec::new(); catalog.objects.len()] };
    let mut builder = Builder { catalog, graph, declared_at: HashMap::new() };
    builder.crds_first(placement);
    builder.pod_network(placement);
    builder.references();
    builder.backends(registrations);
    builder.declared()?;
    for waits in &mut builder.graph.waits {
        waits.sort_unstable();
        waits.dedup();
    }
    match cycles::untangle(&mut builder.graph.waits) {
        Ok(()) => Ok(builder.graph),
        Err(cycle) => Err(builder.describe(&cycle).into()),
    }
}

struct Builder<'a> {
    catalog: &'a Catalog<'a>,
    graph: Waits,
    declared_at: HashMap<(usize, usize), Location>,
}

impl Builder<'_> {
    fn wait(&mut self, node: usize, rule: Rule, on: usize, until: Until) {
        self.graph.waits[node].push(Wait { rule, on, until });
    }

    /// `None` if there is nothing to wait for.
    fn gate(
        &mut self,
        condition: String,
        members: impl IntoIterator<Item = (usize, Until)>,
    ) -> Option<usize> {
        let waits: Vec<_> =
            members.into_iter().map(|(on, until)| Wait { rule: Rule::Member, on, until }).collect();
        if waits.is_empty() {
            return None;
        }
        self.graph.gates.push(Gate { condition });
        self.graph.waits.push(waits);
        Some(self.graph.waits.len() - 1)
    }

    fn behind_gate(&mut self, node: usize, rule: Rule, gate: Option<usize>) {
        if let Some(gate) = gate {
            self.wait(node, rule, gate, Until::Healthy);
        }
    }

    fn is_foundation(&self, at: usize) -> bool {
        matches!(self.catalog.objects[at].id.group_kind(), CRD | "Namespace")
    }

    fn crds_first(&mut self, placement: &Placement) {
        let catalog = self.catalog;
        let gate = self.gate("every CRD is Established".into(), healthy(catalog.of_kind(CRD)));
        for (at, (phase, _)) in placement.phases.iter().enumerate() {
            if *phase >= Phase::Network && catalog.objects[at].id.group_kind() != CRD {
                self.behind_gate(at, Rule::CrdsEstablished, gate);
            } else if let Some(crd) = catalog.definition(at) {
                self.wait(at, Rule::CrdsEstablished, crd, Until::Healthy);
            }
        }
    }

    fn pod_network(&mut self, placement: &Placement) {
        let cni =
            self.gate("the CNI's node agent is ready".into(), healthy(placement.agents.iter().copied()));
        let dns = self.gate("cluster DNS is ready".into(), healthy(placement.dns.iter().copied()));
        for (at, (phase, _)) in placement.phases.iter().enumerate() {
            if self.catalog.workload(at).is_some_and(|pods| !pods.on_host_network) {
                self.behind_gate(at, Rule::PodNetwork, cni);
                self.behind_gate(at, Rule::ClusterDns, dns.filter(|_| *phase == Phase::Workloads));
            }
        }
    }

    fn references(&mut self) {
        let catalog = self.catalog;
        for (at, profile) in catalog.profiles.iter().enumerate() {
            if let Some(namespace) = catalog.namespace(at) {
                self.wait(at, Rule::Namespace, namespace, Until::Written);
            }
            let owner = profile.directives.owner.as_ref().and_then(|owner| catalog.index.get(owner).copied());
            for named in catalog.references(at).into_iter().chain(owner) {
                self.wait(at, Rule::Reference, named, Until::Written);
            }
        }
    }

    fn backends(&mut self, registrations: &[Registration]) {
        let catalog = self.catalog;
        for Registration { at, service, backends, covers, .. } in registrations {
            if !self.is_foundation(*at) {
                for backend in backends.iter().chain(service) {
                    self.wait(*at, Rule::RegistrationFollowsBackend, *backend, Until::Written);
                }
            }
            // What the backend needs in order to start belongs to the gate, so that it never waits behind it.
            let needed = backends.iter().flat_map(|backend| catalog.secret_makers(*backend));
            let written = needed.chain(*service).map(|other| (other, Until::Written));
            let members = healthy(backends.iter().copied().chain([*at])).chain(written);
            let gate = self.gate(format!("the backend of {} is ready", catalog.objects[*at].id), members);
            for covered in covers {
                self.behind_gate(*covered, Rule::BackendReady, gate);
            }
        }
    }

    fn declared(&mut self) -> Result<(), Problems> {
        let catalog = self.catalog;
        let mut problems = Problems::default();
        let mut component_gates: HashMap<&str, Option<usize>> = HashMap::new();
        for (at, object) in catalog.objects.iter().enumerate() {
            let mut declared = Vec::new();
            for id in catalog.profiles[at].directives.depends_on.iter().chain(&object.after) {
                let location = annotation_origin(object, DEPENDS_ON).location();
                match catalog.index.get(id) {
                    Some(other) => declared.push((*other, location)),
                    None => {
                        let meant =
                            nearest(id.as_str(), catalog.objects.iter().map(|other| other.id.as_str()));
                        let remedy = meant.map_or("add it, or drop the dependency".into(), |id| {
                            format!("did you mean {id}?")
                        });
                        let message =
                            format!("{} depends on {id}, which this cluster does not render", object.id);
                        problems.push(Problem::at(location, message).remedy(remedy));
                    }
                }
            }
            // An object that two components define cannot wait for either of them.
            let is_in = |at: usize, name: &str| {
                catalog.objects[at].components().any(|component| component.name == name)
            };
            let dependencies = object.component.depends_on.iter().filter(|_| object.also_in.is_empty());
            for (name, location) in dependencies {
                let gate = *component_gates.entry(name).or_insert_with(|| {
                    let members = (0..catalog.objects.len()).filter(|other| is_in(*other, name));
                    self.gate(format!("the component {name} is healthy"), healthy(members))
                });
                declared.extend(gate.map(|gate| (gate, location.clone())));
            }
            for (on, location) in declared {
                if !self.is_foundation(at) {
                    self.wait(at, Rule::Declared, on, Until::Healthy);
                    self.declared_at.insert((at, on), location);
                }
            }
        }
        problems.or(())
    }

    fn describe(&self, cycle: &[usize]) -> Problem {
        let objects = self.catalog.objects;
        let name = |node: &usize| match objects.get(*node) {
            Some(object) => object.id.to_string(),
            None => format!("({})", self.graph.gates[node - objects.len()].condition),
        };
        let path: Vec<_> = cycle.iter().map(name).collect();
        let location = cycle.windows(2).find_map(|edge| self.declared_at.get(&(edge[0], edge[1]))).cloned();
        Problem { location, ..Problem::new(format!("dependency cycle: {}", path.join(" -> "))) }
            .remedy("remove one of these dependencies")
    }
}

fn healthy(objects: impl Iterator<Item = usize>) -> impl Iterator<Item = (usize, Until)> {
    objects.map(|at| (at, Until::Healthy))
}
