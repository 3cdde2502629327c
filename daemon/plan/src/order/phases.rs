//! Each object's phase, by what it does and never by its name.

use super::Registration;
use super::catalog::Catalog;
use crate::Phase;
use crate::names::CRD;
use crate::profile::{Profile, Role};

pub(crate) struct Placement {
    pub(crate) phases: Vec<(Phase, String)>,
    /// The node agents of the CNI.
    pub(crate) agents: Vec<usize>,
    /// The workloads of cluster DNS.
    pub(crate) dns: Vec<usize>,
}

pub(crate) fn place(catalog: &Catalog<'_>, registrations: &[Registration]) -> Placement {
    let id = |at: usize| &catalog.objects[at].id;
    let overridden = |profile: &&Profile| {
        profile.directives.phase.map(|phase| (phase, "its annotation says so".to_owned()))
    };
    let mut placer = Placer { catalog, phases: catalog.profiles.iter().map(overridden).collect() };
    for at in catalog.of_kind(CRD) {
        placer.place(at, Phase::Crds, "it defines a kind".into());
    }
    for at in catalog.of_kind("Namespace") {
        placer.place(at, Phase::Crds, "it is a namespace".into());
    }

    // An annotation that moves an agent or DNS to a later phase also takes it out of the gate.
    let within = |phase: Phase| {
        move |at: &usize| catalog.profiles[*at].directives.phase.is_none_or(|chosen| chosen <= phase)
    };
    let is_agent = |at: &usize| catalog.workload(*at).is_some_and(|pods| pods.installs_cni_config);
    let agents: Vec<_> =
        catalog.of_kind("DaemonSet.apps").filter(is_agent).filter(within(Phase::Network)).collect();
    for at in &agents {
        placer.place(
            *at,
            Phase::Network,
            "it is the CNI's node agent: on the host network, with cni/net.d mounted".into(),
        );
    }
    for at in (0..catalog.objects.len()).filter(|at| is_companion(catalog, *at, &agents)) {
        placer.place(at, Phase::Network, "it runs on the host network before nodes are ready".into());
    }

    let dns: Vec<_> = dns_workloads(catalog).into_iter().filter(within(Phase::System)).collect();
    for at in &dns {
        placer.place(*at, Phase::System, "it is cluster DNS: it serves port 53".into());
    }
    for registration in registrations {
        for at in registration.backends.iter().chain(&registration.service) {
            placer.place(*at, Phase::System, format!("it is the backend of {}", id(registration.at)));
        }
        placer.place(registration.at, Phase::System, "it has the API server call a backend".into());
    }
    let or_workloads = |phase: Option<_>| {
        phase.unwrap_or_else(|| (Phase::Workloads, "no earlier phase needs it".to_owned()))
    };
    Placement { phases: placer.phases.into_iter().map(or_workloads).collect(), agents, dns }
}

struct Placer<'a> {
    catalog: &'a Catalog<'a>,
    phases: Vec<Option<(Phase, String)>>,
}

impl Placer<'_> {
    /// Places an object, and what it refers to, unless they have an earlier place.
    fn place(&mut self, at: usize, phase: Phase, reason: String) {
        if self.phases[at].as_ref().is_some_and(|(chosen, _)| *chosen != phase) {
            return;
        }
        self.phases[at].get_or_insert((phase, reason));
        let catalog = self.catalog;
        let id = &catalog.objects[at].id;
        for named in catalog.references(at) {
            if self.phases[named].is_none() {
                self.place(named, phase, format!("{id} needs it"));
            }
        }
        if catalog.workload(at).is_some() {
            for service in catalog.in_front_of(at) {
                self.phases[service].get_or_insert_with(|| (phase, format!("it selects the pods of {id}")));
            }
        }
    }
}

/// An operator, kube-proxy, a cloud controller or node-local DNS, but not a node exporter or an ingress.
fn is_companion(catalog: &Catalog<'_>, at: usize, agents: &[usize]) -> bool {
    let Some(pods) = catalog.workload(at).filter(|pods| pods.on_host_network) else { return false };
    let id = &catalog.objects[at].id;
    id.namespace() == Some("kube-system")
        || agents.iter().any(|agent| catalog.objects[*agent].id.namespace() == id.namespace())
        || pods.starts_early
}

fn dns_workloads(catalog: &Catalog<'_>) -> Vec<usize> {
    let is_dns_service =
        |at: &usize| matches!(catalog.profiles[*at].role, Role::Service { is_dns: true, .. });
    let listens_on_53 = |at: &usize| {
        catalog.objects[*at].id.namespace() == Some("kube-system")
            && catalog.workload(*at).is_some_and(|pods| pods.listens_on_53)
    };
    let mut found: Vec<_> =
        catalog.of_kind("Service").filter(is_dns_service).flat_map(|at| catalog.behind(at)).collect();
    found.extend(catalog.of_kind("Deployment.apps").filter(listens_on_53));
    found.sort_unstable();
    found.dedup();
    found
}
