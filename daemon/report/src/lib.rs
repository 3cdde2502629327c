//! A plan or an outcome as text, markdown or JSON.

#![warn(missing_docs, unreachable_pub)]

pub mod explain;
mod json;
mod markdown;
mod paint;
mod progress;
mod review;
mod takeover;
mod text;
mod violations;

use phasegate_plan::Outcome;

pub use json::json;
pub use markdown::{Arrival, Markdown, Progress, SMALLEST_LIMIT, markdown, merged};
pub use paint::{Paint, printable, table};
pub use progress::progress;
pub use review::{Cause, ClusterReview, Danger, DangerKind, Review};
pub use text::{Tense, counts, text};
pub use violations::violation_json;

/// What one revision does, or would do, to some clusters.
#[derive(Clone, Debug)]
pub struct Report {
    /// A commit's SHA, or what stands for a working tree.
    pub revision: String,
    /// Sorted by name.
    pub clusters: Vec<ClusterReport>,
}

/// One cluster's part of a report.
#[derive(Clone, Debug)]
pub struct ClusterReport {
    /// The cluster's.
    pub name: String,
    /// With an error, the outcome says how far things got, and never that nothing differs.
    pub error: Option<String>,
    /// The changes, and what is unfinished.
    pub outcome: Outcome,
}

/// A commit's SHA as people quote it. Any other revision stays as it is.
pub fn short_revision(revision: &str) -> String {
    match revision.split_at_checked(40) {
        Some((sha, suffix)) if sha.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            format!("{}{suffix}", &sha[..7])
        }
        _ => revision.to_owned(),
    }
}
