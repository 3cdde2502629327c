//! What a reviewer is told of a revision: its changes to each cluster, and what is dangerous about them.

mod danger;
mod definitions;
mod permissions;

use phasegate_plan::Change;

pub use self::danger::{Danger, DangerKind};
use crate::{ClusterReport, Report};

/// What a comment is written from.
#[derive(Clone, Debug, Default)]
pub struct Review {
    /// The commit that was planned.
    pub revision: String,
    /// For a pull request, the commit that it was merged into.
    pub base: Option<String>,
    /// The clusters that were planned.
    pub clusters: Vec<ClusterReview>,
    /// How many other clusters render as they do on the base.
    pub untouched: usize,
    /// Those that belong to no one cluster.
    pub dangers: Vec<Danger>,
}

/// One cluster's part of a review.
#[derive(Clone, Debug, Default)]
pub struct ClusterReview {
    /// The cluster's.
    pub name: String,
    /// In the order in which they run.
    pub changes: Vec<Change>,
    /// Differences that the revision did not cause, each with what did.
    pub apart: Vec<(Change, Cause)>,
    /// Those that cannot be read from `changes`.
    pub dangers: Vec<Danger>,
}

/// Why an object is listed although the revision leaves it alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    /// Someone changed it in the cluster.
    Drift,
    /// An earlier commit has not reached the cluster.
    Rollout,
    /// An earlier commit removed it, and a guard keeps it.
    EarlierHold,
    /// Its ciphertext is unchanged, and without the key it cannot be compared.
    Encrypted,
}

impl Review {
    /// Whether the revision cannot be applied as it is, or could not be checked.
    pub fn fails(&self) -> bool {
        self.all_dangers().any(|danger| danger.kind.fails())
    }

    pub(crate) fn all_dangers(&self) -> impl Iterator<Item = Danger> {
        self.dangers.iter().cloned().chain(self.clusters.iter().flat_map(ClusterReview::all_dangers))
    }
}

impl ClusterReview {
    /// `cause` says why a change is not the revision's doing, if it is not.
    pub fn new(report: ClusterReport, cause: impl Fn(&Change) -> Option<Cause>) -> Self {
        let ClusterReport { name, error, outcome } = report;
        let mut review = Self { name, ..Self::default() };
        let rejected = outcome.changes.iter().filter(|change| change.error.is_some());
        let rejected: std::collections::HashSet<_> = rejected.map(|change| change.id.as_str()).collect();
        // A rejection is told with its change.
        let is_told = |line: &&str| line.split_once(": ").is_some_and(|(id, _)| rejected.contains(id));
        let errors = error.iter().flat_map(|error| error.lines()).filter(|line| !is_told(line));
        let denials: std::collections::HashSet<_> =
            outcome.violations.iter().map(ToString::to_string).collect();
        let errors = errors.filter(|line| !denials.contains(*line));
        review.dangers.extend(outcome.violations.iter().map(Danger::from));
        review.dangers.extend(errors.map(|line| Danger::new(DangerKind::Unchecked, line)));
        review.dangers.extend(outcome.warnings.iter().map(|text| Danger::new(DangerKind::Warning, text)));
        for change in outcome.changes {
            match cause(&change) {
                Some(cause) => review.apart.push((change, cause)),
                None => review.changes.push(change),
            }
        }
        let is_denied = outcome.violations.iter().any(|violation| violation.denies());
        if outcome.refused && !is_denied && review.changes.iter().all(|change| change.error.is_none()) {
            let detail = "the server refuses an update from an earlier commit, so nothing is written until that is fixed";
            review.dangers.push(Danger::new(DangerKind::Warning, detail));
        }
        review
    }

    pub(crate) fn all_dangers(&self) -> Vec<Danger> {
        self.dangers.iter().cloned().chain(self.changes.iter().flat_map(danger::of_change)).collect()
    }
}

/// With no base to compare with, only drift can be set apart.
impl From<Report> for Review {
    fn from(report: Report) -> Self {
        let drift = |change: &Change| (change.drift && change.error.is_none()).then_some(Cause::Drift);
        let clusters = report.clusters.into_iter().map(|cluster| ClusterReview::new(cluster, drift));
        Self { revision: report.revision, clusters: clusters.collect(), ..Self::default() }
    }
}
