//! Where one inventory stands: what changes, what waits, what failed.

use std::collections::BTreeMap;

use phasegate_manifest::ObjectId;
use serde::Serialize;

use crate::{Action, Change, Phase};

/// The result of a preview, or the state of an apply so far. All of its text is safe to show.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// In the order in which they are written. Unchanged objects are left out.
    pub changes: Vec<Change>,
    /// The objects that are not done.
    pub open: Vec<Open>,
    /// Only for the phases that have objects.
    pub tallies: BTreeMap<Phase, Tally>,
    /// For people. None of them fails the run.
    pub warnings: Vec<String>,
    /// What the policies say, denials first.
    pub violations: Vec<crate::Violation>,
    /// The patterns of `prune.confirm` that match something.
    pub confirmed: Vec<String>,
    /// Whether nothing was written because the server refuses an update, or a policy denies something.
    pub refused: bool,
    /// Whether waiting longer would change nothing.
    pub settled: bool,
}

/// An object that is not done, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Open {
    /// It may be one that left git.
    pub id: ObjectId,
    /// The tally that it is missing from.
    pub phase: Phase,
    /// Whether waiting can help.
    pub state: State,
    /// The error, or what it waits for. Safe to show.
    pub detail: String,
}

/// How an object that is not done stands, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Waiting is not expected to help.
    Failed,
    /// It failed in a way that may pass, and will be tried again.
    Retrying,
    /// Written, and not healthy yet.
    Progressing,
    /// Not written, because of another object.
    Waiting,
}

impl State {
    /// As in the JSON output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Retrying => "retrying",
            Self::Progressing => "progressing",
            Self::Waiting => "waiting",
        }
    }
}

/// How many of a phase's objects are done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// Those with nothing left to write or to wait for.
    pub done: usize,
    /// Changed or not.
    pub total: usize,
}

impl Outcome {
    /// Whether the cluster holds what git says, and what was changed has become healthy.
    pub fn is_converged(&self) -> bool {
        self.settled && self.open.is_empty()
    }

    /// A hold is not a difference: nothing would be done about it.
    pub fn has_differences(&self) -> bool {
        self.changes.iter().any(|change| change.action != Action::Held)
    }

    /// The first few objects that are not done, the worst first, on one line. `None` if all are.
    pub fn trouble(&self) -> Option<String> {
        const NAMED: usize = 3;
        // Where a commit is refused, everything else waits for that alone.
        let is_cause = |open: &&Open| !self.refused || open.state <= State::Retrying;
        let mut open: Vec<_> = self.open.iter().filter(is_cause).collect();
        open.sort_by_key(|open| open.state);
        let mut named: Vec<_> =
            open.iter().take(NAMED).map(|open| format!("{}: {}", open.id, open.detail)).collect();
        named.extend((open.len() > NAMED).then(|| format!("and {} more", open.len() - NAMED)));
        (!named.is_empty()).then(|| named.join("; "))
    }

    /// Appends the outcome of the inventory that comes next.
    pub fn append(&mut self, next: Outcome) {
        self.changes.extend(next.changes);
        self.open.extend(next.open);
        for (phase, Tally { done, total }) in next.tallies {
            let tally = self.tallies.entry(phase).or_default();
            (tally.done, tally.total) = (tally.done + done, tally.total + total);
        }
        self.warnings.extend(next.warnings);
        self.violations.extend(next.violations);
        crate::Violation::tidy(&mut self.violations);
        self.confirmed.extend(next.confirmed);
        self.refused |= next.refused;
        self.settled = next.settled;
    }
}
