//! How a cluster is reached.

use phasegate_manifest::Problem;
use serde_json::Value;

use super::stack::Stack;

/// Where a cluster's credentials are. Secrets and Cluster API objects are in the management cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Connection {
    /// A context of the kubeconfig.
    Context(String),
    /// The service account of our own pod.
    InCluster,
    /// A kubeconfig in a Secret.
    Secret {
        /// The Secret's.
        namespace: String,
        /// The Secret's.
        name: String,
        /// The key that holds the kubeconfig.
        key: String,
    },
    /// The kubeconfig of a Cluster API Cluster.
    ClusterApi {
        /// The Cluster's.
        namespace: String,
        /// The Cluster's.
        name: String,
        /// The Secret with the kubeconfig, in the same namespace.
        secret: String,
        /// The key that holds the kubeconfig.
        key: String,
    },
}

impl Connection {
    pub(super) fn read(connection: &Value, cluster: &str, stack: &Stack) -> Result<Self, Problem> {
        let is_set = |form: &&str| !matches!(connection[form], Value::Null | Value::Bool(false));
        let forms: Vec<_> =
            ["context", "inCluster", "secret", "clusterApi"].into_iter().filter(is_set).collect();
        let text = |pointer: &str, default: Option<&str>| {
            let written = connection.pointer(pointer).and_then(Value::as_str);
            written.or(default).filter(|text| !text.is_empty()).map(str::to_owned).ok_or_else(|| {
                let field = format!("`connection{}` has no value", pointer.replace('/', "."));
                stack.origin(&format!("/connection{pointer}")).problem(field).remedy("set it")
            })
        };
        Ok(match forms[..] {
            [] | ["context"] => Self::Context(text("/context", Some(cluster))?),
            ["inCluster"] => Self::InCluster,
            ["secret"] => Self::Secret {
                namespace: text("/secret/namespace", None)?,
                name: text("/secret/name", None)?,
                key: text("/secret/key", Some("value"))?,
            },
            [_] => {
                let name = text("/clusterApi/name", Some(cluster))?;
                Self::ClusterApi {
                    namespace: text("/clusterApi/namespace", None)?,
                    secret: text("/clusterApi/secret", Some(&format!("{name}-kubeconfig")))?,
                    key: text("/clusterApi/key", Some("value"))?,
                    name,
                }
            }
            [first, second, ..] => {
                let origin = |form| stack.origin(&format!("/connection/{form}"));
                let message = format!("`{second}` conflicts with `{first}` at {}", origin(first).location());
                return Err(origin(second).problem(message).remedy("keep one; `null` drops a layer's"));
            }
        })
    }
}
