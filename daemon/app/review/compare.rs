//! From a base and a pull request merged into it to a review.

use std::collections::BTreeSet;

use futures::StreamExt;
use phasegate_manifest::Problems;
use phasegate_report::{ClusterReport, ClusterReview, Danger, DangerKind, Review};
use phasegate_spec::{Connection, Render, Waves, check_provision};
use tokio::time::Instant;

use super::attribution::Attribution;
use super::question::Question;
use crate::access::Access;
use crate::checkout::{Checkout, ClusterPlans};
use crate::preview::all_created;

const CLUSTERS_AT_ONCE: usize = 16;

/// What the two renders alone say of one cluster.
pub(super) enum Comparison {
    Untouched,
    /// The cluster is not contacted.
    Settled(ClusterReview),
    ToPreview(Box<Question>),
}

/// The base, or the pull request merged into it.
struct Side<'a> {
    checkout: &'a Checkout,
    names: BTreeSet<String>,
    /// What the clusters that have been planned put in the management cluster.
    provisions: Vec<(String, Render)>,
}

impl<'a> Side<'a> {
    fn new(checkout: &'a Checkout) -> Self {
        Self {
            checkout,
            names: checkout.repository.cluster_names().into_iter().collect(),
            provisions: Vec::new(),
        }
    }

    fn plans(&mut self, name: &str) -> Result<ClusterPlans, Problems> {
        let (spec, render) = self.checkout.render(name)?;
        self.provisions
            .push((name.to_owned(), Render { provision: render.provision.clone(), ..Render::default() }));
        self.checkout.plan(spec, render)
    }

    /// What is wrong with the fleet as a whole, once its clusters have been planned.
    fn problems(&self) -> Problems {
        let mut problems = Problems::default();
        problems.collect(Waves::read(self.checkout.repository.files()));
        problems
            .collect(check_provision(self.provisions.iter().map(|(name, render)| (name.as_str(), render))));
        problems
    }
}

/// Renders each cluster of both once, and so blocks. `base` is `None` where it has no cluster that can be found.
///
/// Also returns what is wrong with the fleet as a whole, and was not on the base.
pub(super) fn compare(
    access: &Access,
    base: Option<&Checkout>,
    proposed: &Checkout,
) -> (Vec<Comparison>, Vec<Danger>) {
    let (mut base, mut proposed) = (base.map(Side::new), Side::new(proposed));
    let names: BTreeSet<_> = base.iter().chain([&proposed]).flat_map(|side| side.names.clone()).collect();
    let one = |name: &String| match base.as_mut().filter(|base| base.names.contains(name)) {
        Some(_) if !proposed.names.contains(name) => {
            let detail = "its file is gone, so it is no longer managed; nothing in it is deleted";
            settled(name, vec![Danger::new(DangerKind::RemovedCluster, detail)])
        }
        Some(base) => known_cluster(access, name, base, proposed.plans(name)),
        None => match proposed.plans(name) {
            Ok(plans) => without_connection(&plans, DangerKind::NewCluster, "the cluster is new"),
            Err(problems) => settled(name, unrenderable(&problems)),
        },
    };
    let comparisons = names.iter().map(one).collect();
    let (mut problems, known) = (proposed.problems(), base.map(|base| base.problems()).unwrap_or_default());
    problems.0.retain(|problem| !known.0.contains(problem));
    (comparisons, unrenderable(&problems))
}

fn settled(name: &str, dangers: Vec<Danger>) -> Comparison {
    Comparison::Settled(ClusterReview { name: name.to_owned(), dangers, ..ClusterReview::default() })
}

pub(super) fn unrenderable(problems: &Problems) -> Vec<Danger> {
    problems.0.iter().map(|problem| Danger::new(DangerKind::Unrenderable, problem.to_string())).collect()
}

/// For a cluster that only the pull request says how to reach.
fn without_connection(plans: &ClusterPlans, kind: DangerKind, reason: &str) -> Comparison {
    let mut outcome = all_created(&plans.provision, reason);
    if !plans.spec.decommission {
        outcome.append(all_created(&plans.cluster, reason));
    }
    outcome.warnings = plans.warnings.iter().map(ToString::to_string).collect();
    let mut review =
        ClusterReview::new(ClusterReport { name: plans.spec.name.clone(), error: None, outcome }, |_| None);
    let connection = describe(&plans.spec.connection);
    review.dangers.push(Danger::new(kind, format!("{reason}, so {connection} was not contacted")));
    Comparison::Settled(review)
}

fn known_cluster(
    access: &Access,
    name: &str,
    base: &mut Side,
    proposed: Result<ClusterPlans, Problems>,
) -> Comparison {
    let (old, mut new) = match (base.plans(name), proposed) {
        (old, Ok(new)) => (old.ok(), new),
        // Otherwise one broken cluster would fail every pull request, but for the one that mends it.
        (Err(old), Err(new)) if old == new => {
            let detail = format!("it does not render on the base branch either: {old}");
            return settled(name, vec![Danger::new(DangerKind::Unverified, detail)]);
        }
        (_, Err(problems)) => return settled(name, unrenderable(&problems)),
    };
    let known =
        old.as_ref().map(|old| old.spec.clone()).or_else(|| base.checkout.repository.cluster(name).ok());
    let Some(known) = known else {
        let reason = "its spec on the base branch cannot be read";
        return without_connection(&new, DangerKind::Unverified, reason);
    };
    let mut dangers = super::policies::forbidden_facts(&known, &new.spec);
    let wanted = std::mem::replace(&mut new.spec.connection, known.connection.clone());
    if wanted != known.connection {
        let [from, to] = [&known.connection, &wanted].map(describe);
        let detail = format!("from {from} to {to}, which is not contacted before the merge");
        dangers.push(Danger::new(DangerKind::Connection, detail));
    }
    if new.spec.decommission && !known.decommission {
        dangers.push(Danger::new(DangerKind::Decommission, "what provisions it will be deleted"));
    }
    let attribution = old.as_ref().map(|old| Attribution::new(old, &new));
    let is_touched =
        attribution.is_none_or(|changes| access.scopes(&new).iter().any(|scope| changes.touches(*scope)));
    if !is_touched {
        dangers.extend(super::policies::new_results(old.as_ref(), &new));
    }
    match (is_touched, dangers.is_empty()) {
        (true, _) => Comparison::ToPreview(Box::new(Question { base: old, proposed: new, dangers })),
        (false, true) => Comparison::Untouched,
        (false, false) => settled(name, dangers),
    }
}

fn describe(connection: &Connection) -> String {
    match connection {
        Connection::Context(context) => format!("the context {context}"),
        Connection::InCluster => "the management cluster's own account".into(),
        Connection::Secret { namespace, name, key } => format!("the key {key} of Secret/{namespace}/{name}"),
        Connection::ClusterApi { namespace, name, secret, key } => {
            format!(
                "the Cluster API cluster {namespace}/{name}, by the key {key} of Secret/{namespace}/{secret}"
            )
        }
    }
}

/// Asks the clusters that have to be asked, with dry runs only.
pub(super) async fn complete(review: &mut Review, all: Vec<Comparison>, access: &Access, deadline: Instant) {
    let answer = async |comparison| match comparison {
        Comparison::Untouched => None,
        Comparison::Settled(review) => Some(review),
        Comparison::ToPreview(question) => Some(question.ask(access, deadline).await),
    };
    let answers = futures::stream::iter(all).map(answer).buffer_unordered(CLUSTERS_AT_ONCE);
    for answer in answers.collect::<Vec<_>>().await {
        review.untouched += usize::from(answer.is_none());
        review.clusters.extend(answer);
    }
    review.clusters.sort_by(|a, b| a.name.cmp(&b.name));
}
