//! What the dispatcher tells a worker.

use phasegate_spec::Connection;

use crate::daemon::rendering::Rendering;

#[derive(Clone, PartialEq)]
pub struct Assignment {
    pub connection: Connection,
    pub head: Rendering,
    /// Why it may not take the head yet.
    pub hold: Option<String>,
    /// The cluster's pin, which is stored in the management cluster alone if the cluster did not exist yet.
    pub pin: Option<String>,
    /// Whether the head has anything for this inventory.
    pub is_used: bool,
    /// Whether it is in this replica's share.
    pub is_ours: bool,
    /// Whether its passes need no turn.
    pub is_urgent: bool,
    pub has_waves: bool,
    /// Whether news of this inventory could move the rollout on, or stop it.
    pub is_awaited: bool,
    /// Why there may be newer commits that the daemon cannot see.
    pub git_problem: Option<String>,
}

impl Assignment {
    /// Whether a worker that has converged would do the same under both. What a held cluster waits for, and
    /// whether one is awaited, change whenever any other cluster moves.
    pub(super) fn asks_the_same_as(&self, other: &Self) -> bool {
        self.hold.is_some() == other.hold.is_some()
            && *self == Self { hold: self.hold.clone(), is_awaited: self.is_awaited, ..other.clone() }
    }
}
