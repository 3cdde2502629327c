//! What the board says of one commit on one cluster.

use std::collections::BTreeMap;

use phasegate_cluster::Identity;
use phasegate_plan::Scope;
use phasegate_report::{Arrival, Progress, short_revision};

use crate::daemon::Daemon;
use crate::daemon::board::{Condition, Fleet, Standing};
use crate::error::{Error, blocking};

/// By cluster, the inventories that must be on the board before it can count as live.
pub(super) type Members = BTreeMap<String, Vec<Scope>>;

/// From git, since the board fills up only as each cluster answers.
pub(super) async fn members(daemon: &Daemon, fleet: &Fleet, head: &str) -> Result<Members, Error> {
    let (source, head) = (daemon.revisions.source.clone(), head.to_owned());
    let access = daemon.access.clone();
    let on_board = fleet.inventories.keys().map(|identity| (identity.cluster.clone(), Vec::new())).collect();
    blocking(move || {
        let Ok(repository) = phasegate_spec::Repository::load(source.cached(Some(&head))?.files) else {
            return Ok(on_board);
        };
        let member = |name: String| {
            let scopes =
                repository.cluster(&name).map_or(vec![Scope::Cluster], |spec| access.scopes_of(&spec));
            (name, scopes)
        };
        Ok(repository.cluster_names().into_iter().map(member).collect())
    })
    .await
}

/// `None` while this process cannot tell. `contains` says whether a revision is the commit or comes after it.
pub(super) fn arrival(
    fleet: &Fleet,
    cluster: &str,
    needed: &[Scope],
    contains: impl Fn(&str) -> bool,
) -> Option<Arrival> {
    let arrival = |progress, detail: String| Some(Arrival { progress, detail });
    if let Some(problem) = fleet.unreadable.get(cluster) {
        return arrival(Progress::Failed, format!("Failed: {problem}"));
    }
    let standing = |scope: &Scope| {
        let own = fleet.inventories.get(&Identity { cluster: cluster.to_owned(), scope: *scope })?;
        Some(own.reported.as_deref().unwrap_or(own))
    };
    let standings: Vec<_> = [Scope::Cluster, Scope::Provision].iter().filter_map(standing).collect();
    let place = fleet.places.get(cluster).cloned().unwrap_or_default();
    let has = |revision: &Option<String>| revision.as_deref().is_some_and(&contains);
    let any = |wanted: &dyn Fn(&Standing) -> bool| standings.iter().find(|standing| wanted(standing));
    let because = |label: &str, reason: &Option<String>| match reason {
        Some(reason) => format!("{label}: {reason}"),
        None => label.to_owned(),
    };
    let is_live = needed.iter().all(|scope| standing(scope).is_some())
        && standings.iter().all(|one| one.condition == Condition::Converged && has(&one.revision));

    if let Some(first) = standings.first().filter(|_| is_live) {
        let revision = short_revision(first.revision.as_deref().unwrap_or_default());
        arrival(Progress::Live, format!("Live at {revision}"))
    } else if let Some(standing) = any(&|one| one.condition == Condition::Suspended) {
        arrival(Progress::Pending, because("Suspended", &standing.problem))
    } else if any(&|one| has(&one.revision)).is_none() && (place.pin.is_some() || place.hold.is_some()) {
        let pin = place.pin.map(|pin| format!("Pinned to {} until it is resumed", short_revision(&pin)));
        arrival(Progress::Pending, pin.unwrap_or_else(|| because("Held", &place.hold)))
    } else if let Some(standing) = any(&|one| one.condition == Condition::Failed && has(&one.offered)) {
        arrival(Progress::Failed, because("Failed", &standing.problem))
    } else if any(&|one| one.condition == Condition::Applying && has(&one.revision)).is_some() {
        arrival(Progress::Pending, "Applying".into())
    } else {
        None
    }
}
