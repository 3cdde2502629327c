//! Reading a Cluster API Cluster.

use phasegate_manifest::{Json, ObjectId};
use phasegate_plan::names::MANAGER;
use serde_json::Value;

use crate::discovery::Resource;

pub(crate) const KIND: &str = "Cluster.cluster.x-k8s.io";
/// The first that is served is used.
pub(crate) const VERSIONS: [&str; 2] = ["cluster.x-k8s.io/v1beta2", "cluster.x-k8s.io/v1beta1"];
const PAUSED: &str = "cluster.x-k8s.io/paused";

pub(crate) fn resource(version: &str) -> Resource {
    let mut resource = Resource::core(KIND, "clusters", true);
    resource.versions = vec![version.to_owned()];
    resource
}

/// A Cluster API Cluster that is paused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pause {
    /// For people: what is paused, and by what.
    pub reason: String,
    /// Whether git alone set it, so that only a write from git can end it.
    pub is_from_git: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Lifecycle {
    pub(crate) pause: Option<Pause>,
    /// Why there is no API server to speak to.
    pub(crate) obstacle: Option<String>,
}

impl Lifecycle {
    /// Every other sign of readiness needs a Ready node, and so the CNI that we have yet to apply.
    pub(crate) fn of(id: &ObjectId, cluster: &Value) -> Self {
        let is_initialized = cluster["status"]["conditions"]
            .items()
            .iter()
            .any(|condition| condition["type"] == "ControlPlaneInitialized" && condition["status"] == "True");
        let obstacle = match () {
            _ if cluster["metadata"]["deletionTimestamp"].is_string() => {
                Some(format!("{id} is being deleted"))
            }
            _ if !is_initialized => Some(format!("the control plane of {id} is not initialized yet")),
            _ => None,
        };
        let switches = [
            (cluster["spec"]["paused"] == true, "/fieldsV1/f:spec/f:paused"),
            (
                cluster.annotation(PAUSED).is_some(),
                "/fieldsV1/f:metadata/f:annotations/f:cluster.x-k8s.io~1paused",
            ),
        ];
        let mut set = switches.into_iter().filter(|(is_set, _)| *is_set).peekable();
        let is_ours = |field: &str| {
            let entries = cluster["metadata"]["managedFields"].items().iter();
            let mut owners = entries.filter(|entry| entry.pointer(field).is_some()).peekable();
            owners.peek().is_some() && owners.all(|entry| entry["manager"] == MANAGER)
        };
        let pause = set.peek().is_some().then(|| Pause {
            reason: format!("{id} is paused"),
            is_from_git: set.all(|(_, field)| is_ours(field)),
        });
        Self { pause, obstacle }
    }
}
