//! Inferring, from the objects alone, each one's phase and what it waits for.
//!
//! Objects and [`Gate`]s are the nodes of one graph, numbered in that order. A gate stands for many objects,
//! so that a thousand workloads that wait for fifty CRDs take 1,050 edges and not 50,000.

mod admission;
pub(crate) mod catalog;
mod cycles;
mod graph;
pub(crate) mod phases;
mod waits;

pub(crate) use admission::Registration;
pub(crate) use graph::Graph;

/// How far another object must have come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Until {
    /// The server has accepted it.
    Written,
    /// It has also passed its health rule.
    Healthy,
}

/// Why one node waits for another. Where waits form a cycle, the rule that comes last here gives way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rule {
    /// A gate waits for one of its objects.
    Member,
    /// Later phases wait for every CRD.
    CrdsEstablished,
    /// An object waits for the Namespace that it is in.
    Namespace,
    /// The repository asks for the wait in so many words.
    Declared,
    /// An object waits for another that it names.
    Reference,
    /// Pods off the host's network wait for the CNI's node agent.
    PodNetwork,
    /// Workloads wait until names resolve.
    ClusterDns,
    /// A webhook or an APIService is registered only once something can answer it.
    RegistrationFollowsBackend,
    /// What a webhook or an APIService would be asked about waits for its backend.
    BackendReady,
}

/// What one step or gate waits for, and under which rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Wait {
    /// Shown by `explain`, and decides which wait of a cycle gives way.
    pub rule: Rule,
    /// The node waited for.
    pub on: usize,
    /// When the wait is over.
    pub until: Until,
}

/// A named condition on several objects.
#[derive(Clone, Debug)]
pub struct Gate {
    /// Completes "waits until …".
    pub condition: String,
}
