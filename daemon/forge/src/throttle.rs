//! When the next request may go, by what the forge has said of its rate limits.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::HeaderMap;
use tokio::time::{Instant, sleep_until};

use crate::{Error, Timing};

/// No forge has a longer window, so a longer wait is a wrong clock or a broken proxy.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
/// What GitHub asks for when it refuses without saying for how long.
const UNSTATED_WAIT: Duration = Duration::from_secs(60);

pub(crate) struct Throttle {
    timing: Timing,
    next_request: Instant,
    next_write: Instant,
    refusals_in_a_row: u32,
}

impl Throttle {
    pub(crate) fn new(timing: Timing) -> Self {
        let now = Instant::now();
        Self { timing, next_request: now, next_write: now, refusals_in_a_row: 0 }
    }

    /// Waits until a request may go, unless that is too far off.
    pub(crate) async fn wait(&self, write: bool) -> Result<(), Error> {
        let retry_in = self.blocked_for();
        if retry_in > self.timing.patience {
            return Err(Error::RateLimited { retry_in });
        }
        let turn = if write { self.next_request.max(self.next_write) } else { self.next_request };
        if turn > Instant::now() {
            sleep_until(turn).await;
        }
        Ok(())
    }

    pub(crate) fn blocked_for(&self) -> Duration {
        self.next_request.saturating_duration_since(Instant::now())
    }

    pub(crate) fn wrote(&mut self) {
        self.next_write = Instant::now() + self.timing.write_gap;
    }

    /// Takes note of an answer, and returns whether it is a refusal for the rate.
    pub(crate) fn observe(&mut self, status: u16, headers: &HeaderMap, body: &[u8]) -> bool {
        let stated = stated_wait(headers);
        // GitHub's secondary limit can be a 403 that only its message tells from a missing scope.
        let names_the_limit = || String::from_utf8_lossy(body).to_lowercase().contains("rate limit");
        let refused = status == 429 || (status == 403 && (stated.is_some() || names_the_limit()));
        let unstated = refused.then(|| UNSTATED_WAIT * (1 << self.refusals_in_a_row.min(6)));
        if let Some(wait) = stated.or(unstated) {
            self.next_request = Instant::now() + wait.max(self.timing.backoff).min(LONGEST_WAIT);
        }
        self.refusals_in_a_row = if refused { self.refusals_in_a_row + 1 } else { 0 };
        refused
    }
}

fn stated_wait(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let date = |name: &str| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text(name)?).ok();
    // Measured on the forge's clock, which set the deadline.
    let now = date("date").unwrap_or_else(Timestamp::now);
    let until = |time: Timestamp| Duration::try_from(time.duration_since(now)).unwrap_or_default();

    let seconds = text("retry-after").and_then(|text| text.parse().ok()).map(Duration::from_secs);
    let retry_after = seconds.or_else(|| date("retry-after").map(until));
    let reset = ["x-ratelimit", "ratelimit"].into_iter().find_map(|prefix| {
        text(&format!("{prefix}-remaining")).filter(|remaining| *remaining == "0")?;
        Timestamp::from_second(text(&format!("{prefix}-reset"))?.parse().ok()?).ok().map(until)
    });
    retry_after.max(reset)
}
