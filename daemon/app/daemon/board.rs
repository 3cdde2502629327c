//! What the daemon knows of the fleet, for everything that reports on it.

use std::collections::BTreeMap;

use phasegate_cluster::Identity;
use phasegate_plan::{Open, Phase, Tally};
use serde::Serialize;
use tokio::sync::watch;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fleet {
    /// The newest revision seen. `None` until git has answered once.
    pub head: Option<String>,
    /// Why git cannot be read, or the head cannot be loaded.
    pub problem: Option<String>,
    /// The clusters whose spec has never been readable, each with why.
    pub unreadable: BTreeMap<String, String>,
    pub inventories: BTreeMap<Identity, Standing>,
    /// The names of the waves, in order. Empty without a fleet.yaml.
    pub waves: Vec<String>,
    /// By cluster.
    pub places: BTreeMap<String, Place>,
    /// Whether this replica holds the Lease for commenting on pull requests. `None` without a management cluster.
    pub may_comment: Option<bool>,
}

impl Fleet {
    /// With no Lease for comments, a replica that keeps no cluster leaves the forge to the one that does.
    pub fn speaks_to_forge(&self) -> bool {
        let conditions = || self.inventories.values().map(|standing| standing.condition);
        self.may_comment.unwrap_or_else(|| {
            conditions().any(|condition| !matches!(condition, Condition::Standby | Condition::Connecting))
                || conditions().all(|condition| condition != Condition::Standby)
        })
    }
}

/// Where a cluster is in the rollout of the head.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Place {
    /// One of [`Fleet::waves`]. `None` if none matches, so that it comes last.
    pub wave: Option<String>,
    /// Why it may not take the head yet, in words that start with "waits".
    pub hold: Option<String>,
    /// The revision that `promote` has pinned it to.
    pub pin: Option<String>,
    /// Whether it is healthy on the head, whichever replica keeps it.
    pub has_head: bool,
}

/// Where one inventory stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Standing {
    pub condition: Condition,
    /// The revision that it is kept at.
    pub revision: Option<String>,
    /// The newest revision that it was given. It differs from `revision` while that one fails or is held back.
    pub offered: Option<String>,
    /// Why it is not converged on the revision offered.
    pub problem: Option<String>,
    pub phases: BTreeMap<Phase, Tally>,
    /// What is waiting, failed or unhealthy.
    pub open: Vec<Open>,
    /// While on standby: the outline of the other writer's standing, as the cluster stores it.
    pub reported: Option<Box<Standing>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Condition {
    #[default]
    Connecting,
    /// Another writer holds the Lease.
    Standby,
    Suspended,
    Applying,
    Converged,
    Failed,
}

#[derive(Default)]
pub struct Board(watch::Sender<Fleet>);

impl Board {
    /// The fleet now, and each time it changes.
    pub fn subscribe(&self) -> watch::Receiver<Fleet> {
        self.0.subscribe()
    }

    pub(super) fn set_head(
        &self,
        head: Option<&str>,
        problem: Option<&str>,
        unreadable: &BTreeMap<String, String>,
    ) {
        self.0.send_if_modified(|fleet| {
            let is_news = fleet.head.as_deref() != head
                || fleet.problem.as_deref() != problem
                || fleet.unreadable != *unreadable;
            (fleet.head, fleet.problem, fleet.unreadable) =
                (head.map(str::to_owned), problem.map(str::to_owned), unreadable.clone());
            is_news
        });
    }

    pub(super) fn set_places(&self, waves: Vec<String>, places: &BTreeMap<String, Place>) {
        self.0.send_if_modified(|fleet| {
            let is_news = fleet.waves != waves || fleet.places != *places;
            (fleet.waves, fleet.places) = (waves, places.clone());
            is_news
        });
    }

    pub(super) fn set_may_comment(&self, may: bool) {
        self.0.send_if_modified(|fleet| fleet.may_comment.replace(may) != Some(may));
    }

    /// `None` takes an inventory off the board. True if that is news.
    pub(super) fn set_standing(&self, identity: &Identity, standing: Option<&Standing>) -> bool {
        self.0.send_if_modified(|fleet| {
            let before = match standing {
                Some(standing) => fleet.inventories.insert(identity.clone(), standing.clone()),
                None => fleet.inventories.remove(identity),
            };
            before.as_ref() != standing
        })
    }
}
