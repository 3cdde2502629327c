//! Kubernetes Events. They are about an inventory's Lease, so that they stay in our namespace.

use jiff::Timestamp;
use phasegate_plan::names::{MANAGER, STATE_NAMESPACE};
use serde_json::json;

use crate::api::Request;
use crate::identity::state_collection;
use crate::{Api, ClusterError, Identity};

/// The API's limit for a note.
const MESSAGE_BYTES: usize = 1024;

/// Something that happened to an inventory.
pub struct Event {
    severity: &'static str,
    reason: &'static str,
    message: String,
    at: Timestamp,
}

impl Event {
    /// Of the type `Normal`.
    pub fn normal(reason: &'static str, mut message: String) -> Self {
        message.truncate(message.floor_char_boundary(MESSAGE_BYTES));
        Self { severity: "Normal", reason, message, at: Timestamp::now() }
    }

    /// Of the type `Warning`.
    pub fn warning(reason: &'static str, message: String) -> Self {
        Self { severity: "Warning", ..Self::normal(reason, message) }
    }

    /// Needs no Lease, and never creates the namespace.
    pub async fn record(&self, api: &Api, identity: &Identity) -> Result<(), ClusterError> {
        let (lease, at) = (identity.state_name(), format!("{:.0}", self.at));
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            // A name of its own, so that a request that is repeated records it once.
            "metadata": {"name": format!("{MANAGER}.{:x}", self.at.as_nanosecond())},
            "involvedObject": {
                "apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "namespace": STATE_NAMESPACE, "name": lease,
            },
            "type": self.severity,
            "reason": self.reason,
            "message": self.message,
            "source": {"component": MANAGER},
            "firstTimestamp": at,
            "lastTimestamp": at,
            "count": 1,
        });
        api.send(Request::create(&state_collection("api/v1", "events"), &event)).await.map(drop)
    }
}
