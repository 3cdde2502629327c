//! Keeping the report of every open pull request up to date, one at a time.

use std::collections::HashMap;
use std::time::Duration;

use phasegate_forge::{PullRequest, Written};
use tokio::time::Instant;

use super::trouble::Trouble;
use super::{Reviewed, Reviewer};
use crate::daemon::Daemon;
use crate::error::Error;

const FIRST_BACKOFF: Duration = Duration::from_secs(2);
const LONGEST_BACKOFF: Duration = Duration::from_secs(600);

/// The last attempt at one pull request.
struct Attempt {
    head: String,
    base: String,
    took: Duration,
    backoff: Duration,
    /// `None` once there is nothing more to learn about these two commits.
    retry_at: Option<Instant>,
}

pub(super) async fn follow(reviewer: &Reviewer, daemon: &Daemon, branch: &str, interval: Duration) {
    let (mut attempts, mut fleet) = (HashMap::<u64, Attempt>::new(), daemon.board.subscribe());
    let mut trouble = Trouble::new("cannot list the open pull requests");
    loop {
        let head = fleet.borrow_and_update().head.clone();
        let mut wake_at = Instant::now() + interval;
        if let Some(base) = head.as_deref()
            && let Some(pulls) =
                trouble.note(reviewer.forge().open_pull_requests(branch).await.map_err(Error::from))
        {
            attempts.retain(|number, _| pulls.iter().any(|pull| pull.number == *number));
            let mut due: Vec<_> = pulls
                .iter()
                .filter_map(|pull| Some((urgency(attempts.get(&pull.number), pull, base)?, pull)))
                .collect();
            due.sort_by_key(|(urgency, _)| *urgency);
            for (_, pull) in due {
                let (attempt, was_planned) = attempt(reviewer, pull, base, attempts.get(&pull.number)).await;
                attempts.insert(pull.number, attempt);
                // Planning takes a while, in which something more urgent may have come.
                if was_planned {
                    wake_at = Instant::now();
                    break;
                }
            }
            wake_at = attempts.values().filter_map(|attempt| attempt.retry_at).fold(wake_at, Instant::min);
        }
        tokio::select! {
            () = tokio::time::sleep_until(wake_at) => {}
            () = daemon.hooks.pull_requests.notified() => {}
            _ = fleet.wait_for(|fleet| fleet.head != head) => {}
        }
    }
}

/// `None` if it is not due. A new head comes first, then a new base, then a retry; and the quick before the slow.
fn urgency(last: Option<&Attempt>, pull: &PullRequest, base: &str) -> Option<(u8, Duration)> {
    match last {
        None => Some((0, Duration::ZERO)),
        Some(last) if last.head != pull.head_sha => Some((0, last.took)),
        Some(last) if last.base != base => Some((1, last.took)),
        Some(last) => last.retry_at.filter(|at| *at <= Instant::now()).map(|_| (2, last.took)),
    }
}

/// Also says whether it came to planning.
async fn attempt(
    reviewer: &Reviewer,
    pull: &PullRequest,
    base: &str,
    last: Option<&Attempt>,
) -> (Attempt, bool) {
    let (started, number, head) = (Instant::now(), pull.number, pull.head_sha.as_str());
    let work = async {
        if reviewer.skips(pull) {
            if last.is_none() {
                tracing::info!(number, "skipped a pull request from a fork; --plan-forks includes those");
            }
            return Ok(None);
        }
        if reviewer.is_reported(pull, base).await? {
            tracing::debug!(number, head, "the report is up to date");
            return Ok(None);
        }
        reviewer.review(pull, Some(base)).await.map(Some)
    };
    let result: Result<_, Error> = work.await;
    let is_final = match &result {
        Ok(None) => true,
        Ok(Some(Reviewed::Overtaken)) => false,
        Ok(Some(Reviewed::Posted(planned, written))) => {
            if *written != Written::Unchanged {
                tracing::info!(number, head, base, verdict = planned.verdict, "reported on a pull request");
            }
            !planned.is_provisional
        }
        Err(error) => {
            tracing::error!(number, head, %error, "cannot report on a pull request; it will be tried again");
            false
        }
    };
    let repeated = last.filter(|last| last.head == head && last.base == base);
    let backoff = repeated.map_or(FIRST_BACKOFF, |last| (last.backoff * 2).min(LONGEST_BACKOFF));
    let took = started.elapsed();
    // Retries of a slow one are to leave most of the time to the others.
    let retry_at = (!is_final).then(|| Instant::now() + backoff.max(took * 3));
    (
        Attempt { head: head.to_owned(), base: base.to_owned(), took, backoff, retry_at },
        !matches!(result, Ok(None)),
    )
}
