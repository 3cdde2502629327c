//! One plan on its way into a cluster.
//!
//! A run is driven by levels, not by edges. Each pass looks at what is known now and never waits:
//!
//! ```text
//! survey:  track kinds → note health → examine what may have changed → decide what leaves → judge rejections
//! execute: write the inventory ahead → write what the gates allow → prune → save
//! ```
//!
//! Waiting is the caller's, between passes, which is why a newer commit or a drift can cut it short.

mod admission;
mod bootstrap;
mod break_glass;
mod bystanders;
mod compare;
mod context;
mod departures;
mod diagnosis;
mod examine;
mod execute;
mod failure;
mod fates;
mod fight;
mod findings;
mod judge;
mod obstacles;
mod outcome;
mod progress;
mod prune;
mod restarts;
mod survey;
mod tracking;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use phasegate_manifest::ObjectId;
use phasegate_plan::{Change, Health, Plan, Rejection};
use tokio::time::Instant;

use crate::Session;
use crate::live::Seen;
use departures::Leaving;
use examine::{Finding, Verdict};
use failure::Failure;
pub(crate) use fight::Fight;

/// Who wrote the plan that is previewed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// Someone who may read the cluster.
    Operator,
    /// Anyone who can open a pull request. Objects that we do not manage are neither compared nor shown.
    Stranger,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Preview(Trust),
    Apply,
}

/// How thorough and how patient a run is.
#[derive(Clone, Copy, Debug, Default)]
pub struct RunOptions {
    /// Dry-run even what looks unchanged.
    pub verify: bool,
    /// Wait for health only where a gate needs it.
    pub no_wait: bool,
}

/// The state of one step within a run. Most steps have next to none, so what is large is boxed.
#[derive(Default)]
struct Slot {
    /// What is still to be done. `None` once the step is in place.
    finding: Option<Box<Finding>>,
    /// The live object that the finding or the failure is about.
    basis: Option<Arc<Seen>>,
    failure: Option<Box<Failure>>,
    /// The dry run's rejection, where this same commit may cure it.
    excused: Option<Box<Rejection>>,
    /// What this run does or did to it.
    change: Option<Box<Change>>,
    /// Whether this run has written it.
    written: bool,
    /// For a step that is in place and not yet proven.
    health: Option<Health>,
    verify: bool,
    /// The mark of a restart that is owed and not yet recorded.
    restart: Option<String>,
    /// Left alone until then.
    rests_until: Option<Instant>,
    warning: Option<String>,
    /// What the policies say of the write that this run makes or made.
    violations: Vec<phasegate_plan::Violation>,
}

/// What is known of one plan in one cluster. A [`Session`] previews or advances it.
pub struct Run {
    plan: Arc<Plan>,
    digest: String,
    options: RunOptions,
    slots: Vec<Slot>,
    leaving: BTreeMap<ObjectId, Leaving>,
    /// The records of a mass removal that is not in the inventory yet, where `leaving` may lack some.
    doubted: Vec<ObjectId>,
    grounds: Option<fates::Grounds>,
    suspended: BTreeSet<String>,
    warnings: Vec<String>,
    /// What the policies say of the deletes.
    on_deletes: Vec<phasegate_plan::Violation>,
    /// The facts that may not follow those last applied.
    on_facts: Vec<phasegate_plan::Violation>,
    /// Whether the server refuses an update or a policy denies something, so that nothing may be written.
    refused: bool,
    last_write: Option<Instant>,
    /// When the last pass began.
    surveyed_at: Instant,
    /// When a pass is due for the run's own sake.
    wake: Option<Instant>,
    /// The next step that periodic verification takes.
    verify_cursor: usize,
}

impl Run {
    /// Nothing is read until its first pass.
    pub fn new(plan: Arc<Plan>, options: RunOptions) -> Self {
        Self {
            digest: plan.digest(),
            slots: plan.steps.iter().map(|_| Slot { verify: options.verify, ..Slot::default() }).collect(),
            plan,
            options,
            leaving: BTreeMap::new(),
            doubted: Vec::new(),
            grounds: None,
            suspended: BTreeSet::new(),
            warnings: Vec::new(),
            on_deletes: Vec::new(),
            on_facts: Vec::new(),
            refused: false,
            last_write: None,
            surveyed_at: Instant::now(),
            wake: None,
            verify_cursor: 0,
        }
    }

    /// With the scopes that the cluster gives its kinds, once a pass has been made.
    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    /// Whether this plan's writes have begun, in this process or another.
    pub fn has_begun(&self, session: &Session) -> bool {
        session.head().plan.as_ref() == Some(&self.digest)
    }

    /// Has the next pass dry-run one of `parts` equal shares of the objects, a different one each time.
    /// It also looks again at those that were held or denied, since no watch tells when the reason has passed.
    pub fn verify_share(&mut self, parts: usize) {
        for slot in &mut self.slots {
            slot.finding.take_if(|finding| matches!(finding.verdict, Verdict::Leave));
        }
        for _ in 0..self.slots.len().div_ceil(parts) {
            self.verify_cursor = (self.verify_cursor + 1) % self.slots.len();
            self.slots[self.verify_cursor].verify = true;
        }
    }

    /// Hands over the changes that have been made, which later outcomes then leave out.
    pub fn take_done(&mut self) -> Vec<Change> {
        let mut done = Vec::new();
        for at in self.plan.in_order() {
            let slot = &mut self.slots[*at];
            done.extend(slot.change.take_if(|_| slot.finding.is_none()).map(|change| *change));
        }
        // While others are still to be deleted, they may be waiting for the finalizers of these.
        if self.leaving.values().all(|leaving| leaving.is_done || leaving.doomed().is_none()) {
            done.extend(
                self.leaving
                    .extract_if(.., |_, leaving| leaving.is_done)
                    .filter_map(|(id, leaving)| leaving.change(&id)),
            );
        }
        done
    }

    /// When the next retry is due.
    pub(crate) fn next_due(&self) -> Option<Instant> {
        let steps = self.slots.iter().flat_map(|slot| {
            slot.failure.as_deref().map(Failure::retry_at).into_iter().chain(slot.rests_until)
        });
        let departures =
            self.leaving.values().filter_map(|leaving| leaving.failure.as_ref().map(Failure::retry_at));
        // What was due before the last pass has had its turn, and now waits for something else.
        steps.chain(departures).filter(|due| *due > self.surveyed_at).chain(self.wake).min()
    }

    fn is_suspended(&self, step: usize) -> bool {
        self.plan.steps[step].object.components().any(|component| self.suspended.contains(&component.name))
    }

    fn wake_by(&mut self, at: Instant) {
        self.wake = Some(self.wake.map_or(at, |wake| wake.min(at)));
    }
}
