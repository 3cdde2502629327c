//! What a comment says after the merge: where the change is live, or what failed.

use std::collections::BTreeMap;

use super::escape::{code, prose};
use super::lists::names;
use super::plural;
use crate::short_revision;

/// How far a commit has got on one cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arrival {
    /// What decides the sign and the order of its line.
    pub progress: Progress,
    /// Plain text.
    pub detail: String,
}

/// In the order in which they are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    /// It could not be applied, or did not get healthy.
    Failed,
    /// It waits for its turn, or is under way.
    Pending,
    /// It is applied and healthy.
    Live,
}

/// Within `limit` bytes, given a few hundred. The failures come first, so they are the last to be cut.
pub fn merged(commit: &str, clusters: &BTreeMap<String, Arrival>, limit: usize) -> String {
    let count = |progress| clusters.values().filter(|arrival| arrival.progress == progress).count();
    let all = plural(clusters.len(), "cluster");
    let verdict = match (count(Progress::Failed), count(Progress::Live)) {
        _ if clusters.is_empty() => "✅ Merged, with nothing to apply".to_owned(),
        (0, live) if live == clusters.len() => format!("✅ Merged, and live on {all}"),
        (0, live) => format!("⏳ Merged, and live on {live} of {all}"),
        (failed, _) => format!("❌ Merged, and failed on {failed} of {all}"),
    };
    let mut text = format!("### {verdict}\n\nMerged as {}.\n\n", code(&short_revision(commit)));
    let mut alike = BTreeMap::<_, Vec<&str>>::new();
    for (name, Arrival { progress, detail }) in clusters {
        alike.entry((*progress, detail)).or_default().push(name);
    }
    let mut unlisted = clusters.len();
    for ((progress, detail), clusters) in alike {
        let sign = match progress {
            Progress::Failed => "❌",
            Progress::Pending => "⏳",
            Progress::Live => "✅",
        };
        let line = format!("- {sign} {}: {}\n", names(&clusters), prose(detail));
        if text.len() + line.len() + 100 > limit {
            return text + &format!("- *{}: see the commit's statuses*\n", plural(unlisted, "more cluster"));
        }
        text += &line;
        unlisted -= clusters.len();
    }
    text
}
