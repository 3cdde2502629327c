//! Asking a cluster what a pull request would do to it, with dry runs only.

use std::collections::HashSet;

use phasegate_cluster::Trust;
use phasegate_plan::{Change, Outcome};
use phasegate_report::{ClusterReview, Danger, DangerKind};
use tokio::time::Instant;

use super::attribution::Attribution;
use crate::access::Access;
use crate::checkout::ClusterPlans;
use crate::preview::{PreviewOptions, preview_scopes};

pub(super) struct Question {
    /// `None` if it does not render there.
    pub(super) base: Option<ClusterPlans>,
    /// With the base's connection.
    pub(super) proposed: ClusterPlans,
    pub(super) dangers: Vec<Danger>,
}

impl Question {
    pub(super) async fn ask(self, access: &Access, deadline: Instant) -> ClusterReview {
        let Self { base, proposed, mut dangers } = self;
        let attribution = base.as_ref().map(|base| Attribution::new(base, &proposed));
        let mut scopes = access.scopes(&proposed);
        scopes.retain(|scope| attribution.as_ref().is_none_or(|changes| changes.touches(*scope)));
        let options =
            PreviewOptions { trust: Trust::Stranger, verify: false, timeout: deadline - Instant::now() };
        let mut report = preview_scopes(access, &proposed, &scopes, options).await;
        let known: HashSet<_> = base.iter().flat_map(|base| base.warnings_for(&Outcome::default())).collect();
        report.outcome.warnings.retain(|warning| !known.contains(warning));

        let cause = |change: &Change| attribution.as_ref()?.cause(change);
        let inherited =
            super::policies::inherited(base.as_ref(), &proposed, &report.outcome, |it| cause(it).is_some());
        let mut review = ClusterReview::new(report, cause);
        review.dangers.retain(|danger| !inherited.contains(danger));
        // A connection that no longer works must not fail the pull request that replaces it.
        if dangers.iter().any(|danger| danger.kind == DangerKind::Connection) {
            let unchecked = review.dangers.iter_mut().filter(|danger| danger.kind == DangerKind::Unchecked);
            unchecked.for_each(|danger| danger.kind = DangerKind::Unverified);
        }
        dangers.extend(match &attribution {
            Some(attribution) => attribution.dangers(&review.changes),
            None => {
                let detail = "it does not render on the base branch, so every difference is shown";
                vec![Danger::new(DangerKind::Warning, detail)]
            }
        });
        // The base and the cluster mostly forbid the same change of facts.
        review.dangers.retain(|danger| !dangers.contains(danger));
        review.dangers.extend(dangers);
        review
    }
}
