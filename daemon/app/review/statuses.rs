//! A commit's status for each cluster.
//!
//! The statuses are the record. One only ever moves on, from pending to failed to live, so a restart, which
//! knows nothing at first, repeats nothing.

use std::collections::BTreeMap;

use phasegate_forge::{Status, StatusState};
use phasegate_report::{Arrival, Progress};

use super::Reviewer;
use crate::error::Error;

/// Sets a cluster's status on a commit, if `now` is a step on from what `said` or else the forge has.
pub(super) async fn advance(
    reviewer: &Reviewer,
    sha: &str,
    cluster: &str,
    said: &mut BTreeMap<String, Option<Arrival>>,
    now: Option<Arrival>,
) -> Result<(), Error> {
    let (forge, context) = (reviewer.forge(), format!("{}/apply/{cluster}", reviewer.name));
    if !said.contains_key(cluster) {
        said.insert(cluster.to_owned(), forge.status(sha, &context).await?.map(from_status));
    }
    let is_news = |now: &Arrival| match &said[cluster] {
        None => true,
        Some(last) if last.progress == Progress::Pending => label(last) != label(now),
        Some(last) => last.progress == Progress::Failed && now.progress == Progress::Live,
    };
    if let Some(now) = now.filter(is_news) {
        let state = match now.progress {
            Progress::Failed => StatusState::Failure,
            Progress::Pending => StatusState::Pending,
            Progress::Live => StatusState::Success,
        };
        forge.set_status(sha, &Status { context, state, description: now.detail.clone(), url: None }).await?;
        said.insert(cluster.to_owned(), Some(now));
    }
    Ok(())
}

/// The first word, such as `Held`. What follows can change by the second, and a forge cuts it.
pub(super) fn label(arrival: &Arrival) -> &str {
    arrival.detail.split([':', ' ']).next().unwrap_or_default()
}

fn from_status(status: Status) -> Arrival {
    let progress = match status.state {
        StatusState::Failure => Progress::Failed,
        StatusState::Pending => Progress::Pending,
        StatusState::Success => Progress::Live,
    };
    Arrival { progress, detail: status.description }
}
