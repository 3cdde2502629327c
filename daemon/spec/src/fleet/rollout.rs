//! Which clusters may take the head now.
//!
//! It is decided from what the clusters themselves store, so a restarted daemon, another replica and `status`
//! all come to the same answer without speaking to each other.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{Wave, Waves};

/// What one inventory says of itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The last one that was applied.
    pub revision: Option<String>,
    /// The last head that its wave let it take, whether or not that could be applied.
    pub attempted: Option<String>,
    /// Since when it has been healthy on `revision` without a break.
    pub healthy_since: Option<Timestamp>,
    /// The revision that `promote` holds it at.
    pub pin: Option<String>,
    /// Whether it is suspended or paused.
    pub is_stopped: bool,
}

/// Where a cluster is with respect to the head.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// It does not answer, so it may be in the middle of taking the head.
    Unknown,
    /// Suspended, paused or pinned. It does not queue.
    Aside,
    /// Being decommissioned. It waits for its wave, and nothing waits for it.
    Leaving,
    /// On an earlier revision, or on none.
    Behind,
    /// Behind, and unwell. The head may be its fix, so it is first in the queue.
    Stuck,
    /// It was let at the head, and is not healthy on it.
    Taking,
    /// Healthy on the head.
    HealthySince(Timestamp),
}

impl Stage {
    /// From each of a cluster's inventories, with `None` for one that cannot be read.
    pub fn of(head: &str, inventories: &[Option<&Progress>]) -> Self {
        let is_head = |revision: &Option<String>| revision.as_deref() == Some(head);
        let any = |holds: &dyn Fn(&Progress) -> bool| inventories.iter().flatten().any(|one| holds(one));
        let healthy = inventories
            .iter()
            .map(|one| one.filter(|one| is_head(&one.revision) && !one.is_stopped)?.healthy_since);
        let has_failed = |one: &Progress| one.attempted.is_some() && one.attempted != one.revision;
        match healthy.collect::<Option<Vec<_>>>().and_then(|times| times.into_iter().max()) {
            Some(since) => Self::HealthySince(since),
            None if any(&|one| is_head(&one.revision) || is_head(&one.attempted)) => Self::Taking,
            None if inventories.contains(&None) => Self::Unknown,
            None if any(&|one| one.is_stopped || one.pin.is_some()) => Self::Aside,
            None if any(&|one| has_failed(one) || one.revision.is_some() && one.healthy_since.is_none()) => {
                Self::Stuck
            }
            None => Self::Behind,
        }
    }

    /// Whether it is healthy on the head.
    pub fn is_healthy(self) -> bool {
        matches!(self, Self::HealthySince(_))
    }
}

/// A cluster, as a rollout sees it.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    /// The cluster's.
    pub name: &'a str,
    /// They choose its wave.
    pub labels: &'a BTreeMap<String, String>,
    /// Where it is now.
    pub stage: Stage,
}

/// What the waves allow at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rollout {
    /// The clusters that may not take the head yet, each with why.
    pub holds: BTreeMap<String, String>,
    /// When a soak ends, so that the answer changes by itself.
    pub changes_at: Option<Timestamp>,
}

impl Waves {
    /// `head` is only for the wording.
    pub fn decide(&self, head: &str, members: &[Member<'_>], now: Timestamp) -> Rollout {
        let mut by_wave = vec![Vec::new(); self.0.len() + 1];
        members.iter().for_each(|member| by_wave[self.position(member.labels)].push(*member));
        let (mut rollout, mut closed) = (Rollout::default(), None::<String>);
        for (position, mut members) in by_wave.into_iter().enumerate() {
            members.sort_by_key(|member| (member.stage != Stage::Stuck, member.name));
            let wave = self.0.get(position);
            if let Some(reason) = &closed {
                let waiting = members
                    .iter()
                    .filter(|member| member.stage != Stage::Taking && !member.stage.is_healthy());
                rollout.holds.extend(waiting.map(|member| (member.name.to_owned(), reason.clone())));
            } else if let Some(wave) = wave {
                rollout.holds.extend(wave.queue(&members));
                closed = wave.unhealthy(head, &members).or_else(|| {
                    rollout.changes_at = wave.soaked_at(&members).filter(|end| *end > now);
                    rollout
                        .changes_at
                        .map(|end| format!("waits until the wave {} has soaked, at {end:.0}", wave.name))
                });
            }
        }
        rollout
    }
}

impl Wave {
    /// Those for which `maxConcurrent` leaves no room. `members` are in the order of their turns.
    fn queue(&self, members: &[Member<'_>]) -> Vec<(String, String)> {
        let Some(limit) = self.max_concurrent else { return Vec::new() };
        let busy = members.iter().filter(|member| matches!(member.stage, Stage::Taking | Stage::Unknown));
        let queued = members.iter().filter(|member| matches!(member.stage, Stage::Stuck | Stage::Behind));
        // These join the queue once they are back, and must not pass it in the meantime.
        let absent = members.iter().filter(|member| matches!(member.stage, Stage::Unknown | Stage::Aside));
        let reason = format!("waits for its turn: the wave {} takes {limit} at a time", self.name);
        let held = queued.skip(limit.saturating_sub(busy.count())).chain(absent);
        held.map(|member| (member.name.to_owned(), reason.clone())).collect()
    }

    fn unhealthy(&self, head: &str, members: &[Member<'_>]) -> Option<String> {
        let open =
            members.iter().filter(|member| member.stage != Stage::Leaving && !member.stage.is_healthy());
        let mut names: Vec<_> = open.map(|member| member.name).collect();
        names.sort_unstable();
        let who = match names[..] {
            [] => return None,
            [only] => format!("{only} is"),
            [first, second] => format!("{first} and {second} are"),
            [first, ..] => format!("{first} and {} more are", names.len() - 1),
        };
        Some(format!("waits for the wave {}, until {who} healthy on {head}", self.name))
    }

    /// Without a soak no clocks are compared, since those of two replicas may differ.
    fn soaked_at(&self, members: &[Member<'_>]) -> Option<Timestamp> {
        let ends = members.iter().filter_map(|member| match member.stage {
            Stage::HealthySince(since) if !self.soak.is_zero() => {
                Some(since.checked_add(self.soak).unwrap_or(Timestamp::MAX))
            }
            _ => None,
        });
        ends.max()
    }
}
