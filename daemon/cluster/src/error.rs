//! What can go wrong with a cluster as a whole. One object's failure is a `Rejection`, not an error.

use phasegate_manifest::{Json, Problems};
use serde_json::Value;

/// What stops the work on a whole cluster.
#[derive(Clone, Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum ClusterError {
    #[error("{0}")]
    Configuration(String),
    #[error("cannot reach {endpoint}: {reason}")]
    Unreachable { endpoint: String, reason: String },
    #[error("{endpoint} refused the credentials; renew them in the kubeconfig or Secret")]
    Unauthorized { endpoint: String },
    #[error("{request} answered {code}: {}", explained(status))]
    Status { request: String, code: u16, status: Value },
    #[error(
        "{endpoint} holds the inventory of the cluster `{found}`, not `{expected}`; check the connection of `{expected}`"
    )]
    WrongCluster { endpoint: String, expected: String, found: String },
    #[error(
        "the Secret {secret} has inventory format {found}, and this release reads up to {known}; upgrade phasegate"
    )]
    NewerFormat { secret: String, found: String, known: u32 },
    #[error("the Lease is held by {0}")]
    LeaseHeld(String),
    #[error("the Lease was not renewed in time, so writing stopped")]
    LeaseLost,
    #[error("{0}")]
    NotProvisioned(String),
    #[error(transparent)]
    Plan(#[from] Problems),
}

impl ClusterError {
    /// Whether the same call may succeed later without anyone changing a setting.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Status { code, .. } => matches!(code, 404 | 409 | 410 | 429 | 500..),
            Self::Unreachable { .. }
            | Self::Unauthorized { .. }
            | Self::LeaseHeld(_)
            | Self::LeaseLost
            | Self::NotProvisioned(_) => true,
            Self::Configuration(_) | Self::WrongCluster { .. } | Self::NewerFormat { .. } | Self::Plan(_) => {
                false
            }
        }
    }

    pub(crate) fn code(&self) -> Option<u16> {
        match self {
            Self::Status { code, .. } => Some(*code),
            _ => None,
        }
    }
}

fn explained(status: &Value) -> String {
    let message = status["message"].text();
    if message.contains("failed calling webhook") {
        return format!(
            "{message}; narrow or remove that webhook in git, and run `phasegate apply --break-glass`"
        );
    }
    message.to_owned()
}
