//! A denial in one of a cluster's two inventories stops the commit in both, though each has a worker of its own.

use std::sync::Arc;
use std::time::Duration;

use phasegate_cluster::Head;
use phasegate_plan::{Outcome, Scope};
use tokio::time::Instant;

use crate::checkout::ClusterPlans;
use crate::daemon::Daemon;
use crate::policies::denials_elsewhere;

/// Nothing here watches the other inventory's objects, so a denial is looked at again by the clock.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(30);

/// What the policies say of a candidate in the inventory that another worker keeps.
pub struct Counterpart {
    plans: Arc<ClusterPlans>,
    answer: Option<(Instant, Option<String>)>,
}

impl Counterpart {
    /// Keeps the answer of `earlier` if that is about the same plans.
    pub fn of(plans: &Arc<ClusterPlans>, earlier: Option<Self>) -> Self {
        let same = earlier.filter(|earlier| Arc::ptr_eq(&earlier.plans, plans));
        same.unwrap_or_else(|| Self { plans: plans.clone(), answer: None })
    }

    /// `scope` and `head` are those of the inventory that asks.
    pub async fn denial(&mut self, daemon: &Daemon, scope: Scope, head: &Head) -> Option<String> {
        if self.answer.as_ref().is_none_or(|(at, _)| at.elapsed() >= ASK_AGAIN_AFTER) {
            let violations =
                denials_elsewhere(&daemon.access, &self.plans, scope, Some(head), daemon.timeout / 2).await;
            self.answer = Some((Instant::now(), Outcome { violations, ..Outcome::default() }.denial()));
        }
        self.answer.as_ref()?.1.clone()
    }
}
