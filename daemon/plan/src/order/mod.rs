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
    Written,
    Healthy,
}

/// Why one node waits for another. Where waits form a cycle, the rule that comes last here gives way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rule {
    /// A gate waits for one of its objects.
    Member,
    CrdsEstablished,
    Namespace,
    Declared,
    Reference,
    PodNetwork,
    ClusterDns,
    RegistrationFollowsBackend,
    BackendReady,
}

/// What one step or gate waits for, and under which rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Wait {
    pub rule: Rule,
    /// The node waited for.
    pub on: usize,
    pub until: Until,
}

/// A named condition on several objects.
#[derive(Clone, Debug)]
pub struct Gate {
    /// Completes "waits until …".
    pub condition: String,
}
