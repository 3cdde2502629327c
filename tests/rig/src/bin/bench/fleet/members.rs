//! The clusters of a fleet, real and simulated alike.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use phasegate_rig::{ControlPlane, Kubeconfig, Requests, SimulatedFleet, User};
use serde_json::json;

const REAL: usize = 3;
/// The context of the management cluster, which is simulated.
pub const MANAGEMENT: &str = "management";

pub struct Members {
    /// In order. The real ones are the first, the middle and the last.
    pub names: Vec<String>,
    pub real: Vec<ControlPlane>,
    pub kubeconfig: Kubeconfig,
    simulated: SimulatedFleet,
}

impl Members {
    pub fn start(size: usize) -> Self {
        let names: Vec<_> = (0..size).map(|number| format!("c{number:04}")).collect();
        let mut real: Vec<_> = (0..REAL).map(|nth| &names[nth * (size - 1) / (REAL - 1)]).collect();
        real.dedup();
        let others = || names.iter().filter(|name| !real.contains(name)).cloned().chain([MANAGEMENT.into()]);
        let planes: Vec<_> = real.iter().map(|name| ControlPlane::builder().context(name).start()).collect();
        let simulated = SimulatedFleet::start(&planes[0], others());
        let rest = simulated.kubeconfig(&others().collect::<Vec<_>>());
        let kubeconfig =
            Kubeconfig::merge(planes.iter().map(|plane| plane.kubeconfig_for(User::Product)).chain([&rest]));
        Self { names, real: planes, kubeconfig, simulated }
    }

    /// Puts each cluster's kubeconfig in the management cluster, as the Secret `clusters/NAME`.
    pub fn register(&self) {
        for name in &self.names {
            let text = match self.plane(name) {
                Some(plane) => plane.kubeconfig_for(User::Product).text(),
                None => self.simulated.kubeconfig([name]).text(),
            };
            let secret = json!({"metadata": {"name": name, "namespace": "clusters"}, "data": {"value": BASE64_STANDARD.encode(text)}});
            self.simulated.put(MANAGEMENT, &format!("/api/v1/namespaces/clusters/secrets/{name}"), secret);
        }
    }

    /// When the cluster received the write that gave a ConfigMap of `team-0` this version. `None` if it has another.
    pub fn received(&self, cluster: &str, config_map: &str, version: &str) -> Option<Timestamp> {
        let (object, written) = match self.plane(cluster) {
            Some(plane) => {
                let object = plane.get(&format!("ConfigMap/team-0/{config_map}"))?;
                let write = plane.audit().into_iter().rfind(|entry| {
                    entry.is_write() && entry.resource == "configmaps" && entry.name == config_map
                });
                (object, write?.received)
            }
            None => {
                self.simulated.get(cluster, &format!("/api/v1/namespaces/team-0/configmaps/{config_map}"))?
            }
        };
        (object["data"]["VERSION"] == version).then_some(written)
    }

    /// The product's, so far.
    pub fn requests(&self, cluster: &str) -> Requests {
        let Some(plane) = self.plane(cluster) else { return self.simulated.requests(cluster) };
        let mut requests = Requests::default();
        for entry in plane.audit().iter().filter(|entry| entry.is_by(User::Product)) {
            *match (entry.verb.as_str(), entry.resource.as_str()) {
                ("watch", _) => &mut requests.watches,
                (_, "leases") => &mut requests.leases,
                _ => &mut requests.others,
            } += 1;
        }
        requests
    }

    /// Summed over every cluster but `except`, the management cluster too.
    pub fn count(&self, except: Option<&str>, counted: impl Fn(Requests) -> usize) -> f64 {
        let all = self.names.iter().map(String::as_str).chain([MANAGEMENT]);
        all.filter(|name| Some(*name) != except).map(|name| counted(self.requests(name))).sum::<usize>()
            as f64
    }

    /// The cluster that a change to only one is made to: the last by name, which no order favours.
    pub fn singled_out(&self) -> &str {
        self.names.last().expect("a cluster")
    }

    fn plane(&self, cluster: &str) -> Option<&ControlPlane> {
        self.real.iter().find(|plane| plane.context() == cluster)
    }
}
