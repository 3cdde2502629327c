//! The names under which one inventory keeps its state in a cluster.

use phasegate_plan::Scope;
use phasegate_plan::names::STATE_NAMESPACE;
use serde_json::{Value, json};

use crate::api::Request;
use crate::{Api, ClusterError};

/// One of the two inventories of a cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity {
    /// Its name in the repository.
    pub cluster: String,
    /// Decides which API server holds the inventory.
    pub scope: Scope,
}

impl Identity {
    /// A cluster's own state is not named after it, so that a writer under the wrong name finds it and stops.
    pub(crate) fn state_name(&self) -> String {
        match self.scope {
            Scope::Cluster => "cluster".into(),
            Scope::Provision => format!("provision-{}", self.cluster),
        }
    }
}

/// The URL of a collection in our namespace. `root` is `api/v1` or `apis/GROUP/VERSION`.
pub(crate) fn state_collection(root: &str, plural: &str) -> String {
    format!("/{root}/namespaces/{STATE_NAMESPACE}/{plural}")
}

/// Creates an object in our namespace, and the namespace first if need be.
pub(crate) async fn create_state(api: &Api, collection: &str, object: &Value) -> Result<Value, ClusterError> {
    match api.send(Request::create(collection, object)).await {
        Err(error) if error.code() == Some(404) => {}
        result => return result,
    }
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": STATE_NAMESPACE}});
    match api.send(Request::create("/api/v1/namespaces", &namespace)).await {
        Err(error) if error.code() != Some(409) => Err(error),
        _ => api.send(Request::create(collection, object)).await,
    }
}
