//! Which differences between a pull request and a cluster are the pull request's doing.

use std::collections::HashSet;

use phasegate_manifest::{Confirmation, FactName, ObjectId, Secrecy};
use phasegate_plan::prune::confirms;
use phasegate_plan::{Action, Change, Difference, Phase, Plan, Scope, Step};
use phasegate_report::{Cause, Danger, DangerKind};

use crate::checkout::ClusterPlans;

const SCOPES: [Scope; 2] = [Scope::Provision, Scope::Cluster];

/// One cluster as the base and as the pull request render it, both without decryption.
pub(super) struct Attribution<'a> {
    base: &'a ClusterPlans,
    proposed: &'a ClusterPlans,
    /// What is added, removed or rendered otherwise.
    changed: HashSet<&'a ObjectId>,
    /// The same by kind and name, for the kinds whose scope only the cluster knows.
    changed_names: HashSet<(&'a str, &'a str)>,
    /// Those in which an encrypted input changes or goes.
    resealed_components: HashSet<&'a str>,
    /// The entries of `prune.confirm` that only one side has.
    confirmations: Vec<&'a Confirmation>,
}

impl<'a> Attribution<'a> {
    pub(super) fn new(base: &'a ClusterPlans, proposed: &'a ClusterPlans) -> Self {
        let (mut changed, mut confirmations) = (Vec::new(), Vec::new());
        for (one, other) in [(base, proposed), (proposed, base)] {
            changed.extend(SCOPES.iter().flat_map(|scope| steps_not_in(one.of(*scope), other.of(*scope))));
            confirmations.extend(confirmations_not_in(one, other));
        }
        let sealed = changed.iter().filter(|step| is_sealed(step));
        Self {
            base,
            proposed,
            resealed_components: sealed.map(|step| step.object.component.name.as_str()).collect(),
            changed_names: changed.iter().map(|step| (step.id().group_kind(), step.id().name())).collect(),
            changed: changed.iter().map(|step| step.id()).collect(),
            confirmations,
        }
    }

    /// Whether applying it to one inventory could do anything that applying the base does not.
    pub(super) fn touches(&self, scope: Scope) -> bool {
        let (old, new) = (self.base.of(scope), self.proposed.of(scope));
        !self.confirmations.is_empty()
            || old.subject.decommission != new.subject.decommission
            || scope == Scope::Cluster && !stated(old).eq(stated(new))
            || old.steps.len() != new.steps.len()
            || steps_not_in(old, new).next().is_some()
    }

    /// `None` if the change is the pull request's doing.
    pub(super) fn cause(&self, change: &Change) -> Option<Cause> {
        let (id, step) = (&change.id, find(self.proposed, &change.id));
        let is_leaving = change.phase == Phase::Prune;
        // Without the key, a generated Secret has another name than it has in the cluster.
        let may_be_sealed = is_leaving && !change.verified && change.error.is_none();
        let is_caused = self.changed.contains(id)
            || step.is_none() && !is_leaving && self.changed_names.contains(&(id.group_kind(), id.name()))
            || is_leaving && self.was_rescoped(id)
            || step.is_some_and(|(plan, step)| {
                step.restarts_with.iter().any(|config| self.changed.contains(plan.steps[*config].id()))
            })
            || may_be_sealed && self.resealed_components.contains(change.component.as_str())
            || is_leaving && self.base.spec.decommission != self.proposed.spec.decommission
            || matches!(change.action, Action::Delete | Action::Recreate | Action::Held)
                && !may_be_sealed
                && self.confirmations.iter().any(|entry| confirms(entry, id));
        (!is_caused).then(|| match change.action {
            _ if may_be_sealed || step.is_some_and(|(_, step)| is_sealed(step)) => Cause::Encrypted,
            Action::Held => Cause::EarlierHold,
            _ if change.drift => Cause::Drift,
            _ => Cause::Rollout,
        })
    }

    /// Whether it is a removed object that the render had put in a namespace, and the cluster keeps in none.
    fn was_rescoped(&self, id: &ObjectId) -> bool {
        id.namespace().is_none() && self.changed_names.contains(&(id.group_kind(), id.name()))
    }

    /// What the changes alone do not show.
    pub(super) fn dangers(&self, changes: &[Change]) -> Vec<Danger> {
        let has_new_data = |change: &&Change| match (&change.before, &change.after) {
            (Some(before), Some(after)) => Difference::in_data(before, after),
            _ => false,
        };
        let new_data: HashSet<_> = changes.iter().filter(has_new_data).map(|change| &change.id).collect();
        let danger = |change: &Change| match change.action {
            Action::Delete => {
                let (_, step) = find(self.base, &change.id)?;
                (step.phase == Phase::Network).then(|| Danger::to(&change.id, DangerKind::Network, ""))
            }
            Action::Update => {
                let (plan, step) = find(self.proposed, &change.id)?;
                let restarts = step.restarts_with.iter().any(|at| new_data.contains(plan.steps[*at].id()));
                restarts.then(|| Danger::to(&change.id, DangerKind::Restart, ""))
            }
            _ => None,
        };
        let confirmation = |entry: &&Confirmation| {
            let verb = if self.proposed.cluster.confirmations.contains(entry) { "now" } else { "no longer" };
            Danger::new(DangerKind::Confirmation, format!("{} may {verb} be deleted", entry.pattern))
        };
        self.confirmations.iter().map(confirmation).chain(changes.iter().filter_map(danger)).collect()
    }
}

/// A plan's facts, wherever they are written.
fn stated(plan: &Plan) -> impl Iterator<Item = (FactName, &String, &Option<String>)> {
    plan.subject.facts.iter().map(|(name, fact)| (*name, &fact.value, &fact.allowed_from))
}

fn steps_not_in<'a>(one: &'a Plan, other: &'a Plan) -> impl Iterator<Item = &'a Step> {
    one.steps
        .iter()
        .map(|step| &**step)
        .filter(|step| other.find(step.id()).is_none_or(|at| other.steps[at].hash != step.hash))
}

fn confirmations_not_in<'a>(
    one: &'a ClusterPlans,
    other: &'a ClusterPlans,
) -> impl Iterator<Item = &'a Confirmation> {
    let others: HashSet<_> = other.cluster.confirmations.iter().map(|entry| &entry.pattern).collect();
    one.cluster.confirmations.iter().filter(move |entry| !others.contains(&entry.pattern))
}

fn find<'a>(plans: &'a ClusterPlans, id: &ObjectId) -> Option<(&'a Plan, &'a Step)> {
    SCOPES.iter().map(|scope| &**plans.of(*scope)).find_map(|plan| Some((plan, &*plan.steps[plan.find(id)?])))
}

fn is_sealed(step: &Step) -> bool {
    matches!(step.object.secrecy, Secrecy::Sealed { .. })
}
