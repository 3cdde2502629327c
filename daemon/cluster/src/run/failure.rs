//! One object's failure, and when to try again.

use std::time::Duration;

use phasegate_plan::{Rejection, State};
use tokio::time::Instant;

use crate::ClusterError;

const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);
/// A refusal rarely passes by itself, but a quota or a policy can be changed by hand.
const FINAL_BACKOFF: Duration = Duration::from_secs(60);

/// What stops the work on one object.
pub(super) enum Setback {
    /// It concerns this object alone.
    Rejected(Rejection),
    /// The object changed under us.
    Conflict,
    /// It concerns the whole cluster, and ends the pass.
    Fatal(ClusterError),
}

impl Setback {
    pub(super) fn into_rejection(self) -> Result<Rejection, ClusterError> {
        match self {
            Self::Rejected(rejection) => Ok(rejection),
            Self::Conflict => {
                Ok(Rejection::new(phasegate_plan::Cause::Unavailable, "another writer keeps changing it"))
            }
            Self::Fatal(error) => Err(error),
        }
    }
}

impl From<ClusterError> for Setback {
    fn from(error: ClusterError) -> Self {
        match error {
            ClusterError::Status { code: 409, .. } => Self::Conflict,
            ClusterError::Status { code, status, .. } => {
                Self::Rejected(Rejection::from_status(code, &status))
            }
            error => Self::Fatal(error),
        }
    }
}

impl From<Rejection> for Setback {
    fn from(rejection: Rejection) -> Self {
        Self::Rejected(rejection)
    }
}

pub(super) struct Failure {
    pub(super) rejection: Rejection,
    /// Redacted, with the file and line.
    pub(super) text: String,
    /// Whether nothing that this run does will cure it.
    pub(super) is_final: bool,
    at: Instant,
    attempts: u32,
}

impl Failure {
    pub(super) fn state(&self) -> (State, String) {
        (if self.is_final { State::Failed } else { State::Retrying }, self.text.clone())
    }

    pub(super) fn new(rejection: Rejection, text: String, is_final: bool, previous: Option<&Self>) -> Self {
        Self {
            rejection,
            text,
            is_final,
            at: Instant::now(),
            attempts: previous.map_or(0, |previous| previous.attempts + 1),
        }
    }

    pub(super) fn retry_at(&self) -> Instant {
        let backoff = FIRST_BACKOFF.saturating_mul(1 << self.attempts.min(16));
        self.at
            + if self.is_final {
                backoff.clamp(LONGEST_BACKOFF, FINAL_BACKOFF)
            } else {
                backoff.min(LONGEST_BACKOFF)
            }
    }

    pub(super) fn is_due(&self) -> bool {
        self.retry_at() <= Instant::now()
    }
}
