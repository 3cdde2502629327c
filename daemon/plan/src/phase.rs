//! The phases in which writes start.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The order in which writes start. A phase is no barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// Objects in the management cluster that make the cluster.
    Provision,
    /// CustomResourceDefinitions and Namespaces.
    Crds,
    /// The CNI's node agent, and what it needs.
    Network,
    /// Cluster DNS, webhooks and APIServices, and what they need.
    System,
    /// Everything else in git.
    Workloads,
    /// Objects that left git.
    Prune,
}

impl Phase {
    /// As in annotations and output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Provision => "provision",
            Self::Crds => "crds",
            Self::Network => "network",
            Self::System => "system",
            Self::Workloads => "workloads",
            Self::Prune => "prune",
        }
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
