//! How many workers make a pass at one time.
//!
//! A start or a commit wakes every worker. All at once, they would each open a dozen connections, and leave no
//! time to renew a Lease.

use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::Instant;

const AT_ONCE: usize = 32;
/// A pass that takes longer goes on without its turn, so that a slow cluster is not in the others' way.
const LENGTH: Duration = Duration::from_secs(1);
/// A timer that is this late shows that we are what is slow. More passes at once would make that worse.
const LATE: Duration = Duration::from_millis(20);

pub struct Turns(Semaphore);

impl Default for Turns {
    fn default() -> Self {
        Self(Semaphore::new(AT_ONCE))
    }
}

impl Turns {
    /// First come, first served.
    pub async fn take<T>(&self, pass: impl Future<Output = T>) -> T {
        let (turn, mut pass) = (self.0.acquire().await, Box::pin(pass));
        loop {
            let end = Instant::now() + LENGTH;
            match tokio::time::timeout_at(end, &mut pass).await {
                Ok(result) => return result,
                Err(_) if end.elapsed() < LATE => break,
                Err(_) => {}
            }
        }
        drop(turn);
        pass.await
    }
}
