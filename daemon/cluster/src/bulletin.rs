//! Where an inventory stands in a rollout: what its keeper posts, and how others read it.

use crate::inventory::Inventory;
use crate::{Api, ClusterError, Control, Head, Identity, Session};

/// In characters.
const LONGEST_FAILURE: usize = 1000;

/// What an inventory says of itself, read without a session.
#[derive(Clone, Debug, Default)]
pub struct Bulletin {
    /// The default, if nothing was ever applied.
    pub head: Head,
    /// What operators have suspended or pinned.
    pub control: Control,
}

impl Bulletin {
    /// Two requests, however much the inventory lists.
    pub async fn read(api: &Api, identity: &Identity) -> Result<Self, ClusterError> {
        let (head, control) =
            tokio::try_join!(Inventory::read_head(api, identity), Control::read(api, identity))?;
        Ok(Self { head, control })
    }
}

impl Session {
    /// Records that its wave has let it take a commit.
    pub async fn report_attempt(&mut self, revision: &str) -> Result<(), ClusterError> {
        if self.head().attempted.as_deref() == Some(revision) {
            return Ok(());
        }
        self.post(|head| head.attempted = Some(revision.to_owned())).await
    }

    /// Records whether all of its objects are healthy. A recovery starts its soak again.
    pub async fn report_health(&mut self, is_healthy: bool) -> Result<(), ClusterError> {
        if self.head().is_ailing != is_healthy {
            return Ok(());
        }
        self.post(|head| {
            head.is_ailing = !is_healthy;
            if is_healthy {
                head.converged_at = head.converged_at.map(|_| jiff::Timestamp::now());
            }
        })
        .await
    }

    /// Records a failure, for the replica that reports on pull requests.
    pub async fn report_failure(&mut self, offered: &str, why: Option<&str>) -> Result<(), ClusterError> {
        // The wording of one failure can change with every event, and the first will do.
        if self.head().failure.as_ref().map(|(at, _)| at.as_str()) == why.map(|_| offered) {
            return Ok(());
        }
        let failure = why.map(|why| (offered.to_owned(), why.chars().take(LONGEST_FAILURE).collect()));
        self.post(|head| head.failure = failure).await
    }

    /// Before the first write there is no inventory to save it in, and it is saved with that.
    async fn post(&mut self, edit: impl FnOnce(&mut Head)) -> Result<(), ClusterError> {
        self.hold_lease().await?;
        edit(&mut self.inventory.head);
        if self.head().revision.is_some() { self.save().await } else { Ok(()) }
    }
}
