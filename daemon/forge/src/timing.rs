use std::time::Duration;

use crate::Kind;

/// How long to wait for what. [`Timing::of`] has the values to use outside tests.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// For one request, from connecting to the last byte of the answer.
    pub timeout: Duration,
    /// Before the first retry. It doubles with each one.
    pub backoff: Duration,
    /// Between two writes.
    pub write_gap: Duration,
    /// A rate limit that ends within this is waited out; a longer one is an error at once.
    pub patience: Duration,
    /// How long the forge may go on working on a request whose answer was lost.
    pub settle: Duration,
}

impl Timing {
    /// The waits that this forge documents.
    pub fn of(kind: Kind) -> Self {
        let seconds = Duration::from_secs;
        // GitHub asks for a second between writes and ends a request after ten.
        // GitLab takes 60 notes a minute and ends a request after a minute.
        let (write_gap, settle) = match kind {
            Kind::GitHub => (seconds(1), seconds(15)),
            Kind::GitLab => (seconds(1), seconds(60)),
            Kind::Gitea => (Duration::ZERO, seconds(60)),
        };
        let backoff = Duration::from_millis(500);
        Self { timeout: seconds(30), backoff, write_gap, patience: seconds(65), settle }
    }
}
