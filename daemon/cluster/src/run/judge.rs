//! What a rejection means for a commit: excused, retried, or reason to write nothing.

use std::time::Duration;

use phasegate_manifest::ObjectId;
use phasegate_plan::{Cause, Health, Plan, Rejection};

use super::context::safe_text;
use super::examine::{Finding, Verdict};
use super::failure::Failure;
use super::{Mode, Run, Slot};
use crate::Session;
use crate::inventory::Inventory;

/// How long the API server may take to act on a new CRD schema, policy or role.
const TAKES_EFFECT_WITHIN: Duration = Duration::from_secs(5);

impl Run {
    /// A rejection that this same commit may cure only makes the step unverified.
    pub(super) fn judge(&mut self, session: &Session, mode: Mode, at: usize) {
        let Some(Finding { verdict: Verdict::Rejected(rejection), .. }) = self.slots[at].finding.as_deref()
        else {
            return;
        };
        let (rejection, step) = (rejection.clone(), &self.plan.steps[at]);
        let is_readable = session.live.unlisted(step.id().group_kind()).is_none();
        let is_deferred = rejection.cause == Cause::UnknownKind && mode != Mode::Apply;
        let is_excused = is_deferred || self.may_yet_cure(&rejection, at);
        let slot = &mut self.slots[at];
        let Some(finding) =
            slot.finding.as_mut().filter(|_| is_excused && (is_readable || mode != Mode::Apply))
        else {
            return self.fail(&session.inventory, at, rejection);
        };
        let note = safe_text(
            &self.plan,
            step,
            session.inventory.get(step.id()),
            finding.live.as_ref(),
            &rejection.message,
        ) + &namespace_remedy(&self.plan, at, &rejection);
        slot.change.iter_mut().for_each(|change| change.note = Some(note.clone()));
        (finding.verdict, slot.excused) = (Verdict::Write, Some(Box::new(rejection)));
    }

    pub(super) fn fail(&mut self, inventory: &Inventory, at: usize, rejection: Rejection) {
        let is_final = (rejection.is_permanent() || rejection.cause == Cause::Premature)
            && !self.may_yet_cure(&rejection, at);
        let (step, slot) = (&self.plan.steps[at], &mut self.slots[at]);
        let live = slot.finding.as_ref().and_then(|finding| finding.live.as_ref());
        let mut text = safe_text(&self.plan, step, inventory.get(step.id()), live, &rejection.message);
        text += &namespace_remedy(&self.plan, at, &rejection);
        if rejection.is_permanent() {
            text = format!("{}: {text}", rejection.location(&step.object));
        }
        if rejection.is_about_immutability() && !step.directives.recreate {
            text += "; annotate it with phasegate.dev/recreate: allow to delete and create it";
        }
        slot.finding.iter_mut().for_each(|finding| finding.verdict = Verdict::Rejected(rejection.clone()));
        slot.failure = Some(Box::new(Failure::new(rejection, text, is_final, slot.failure.as_deref())));
    }

    /// Whether something that this run has still to do, or has only just done, may make the server accept a step.
    fn may_yet_cure(&self, rejection: &Rejection, at: usize) -> bool {
        let is_recent = self.last_write.is_some_and(|last| last.elapsed() < TAKES_EFFECT_WITHIN);
        let is_under_way = |(other, slot): &(usize, &Slot)| {
            let is_pending = slot
                .finding
                .as_ref()
                .is_some_and(|finding| matches!(finding.verdict, Verdict::Write | Verdict::Recreate));
            let is_starting = matches!(slot.health, Some(Health::Progressing(_)))
                && (slot.written || self.plan.is_awaited(*other));
            is_pending && slot.failure.is_none() && slot.change.is_some()
                || is_starting
                || slot.written && is_recent
        };
        let mut others = self.slots.iter().enumerate().filter(is_under_way);
        others.any(|(other, _)| rejection.may_be_cured_by(&self.plan, at, other))
            || self.leaving.values().any(|leaving| {
                leaving.obstructs(&self.plan.steps[at], Some(rejection)) && (!leaving.is_done || is_recent)
            })
    }

    /// A repair that fails, or a kind that cannot even be read, is no reason to stop the rest of a commit.
    pub(super) fn is_refused_update(&self, session: &Session, at: usize) -> bool {
        let slot = &self.slots[at];
        let is_rejected = |finding: &Finding| {
            let may_exist = finding.live.is_some() || slot.basis.is_some();
            may_exist
                && matches!(&finding.verdict, Verdict::Rejected(rejection) if rejection.cause != Cause::Premature)
        };
        slot.finding.as_deref().is_some_and(is_rejected)
            && session.inventory.is_changed_in_git(&self.plan.steps[at])
    }
}

/// Helm and Argo CD can create a namespace on the side, so a repository that comes from them may lack it.
fn namespace_remedy(plan: &Plan, at: usize, rejection: &Rejection) -> String {
    let is_lacking = |name: &&str| {
        rejection.message == format!("namespaces \"{name}\" not found")
            && plan.find(&ObjectId::new("Namespace", None, name)).is_none()
    };
    let lacking = plan.steps[at].id().namespace().filter(is_lacking);
    lacking.map(|name| format!("; add the Namespace {name} to a component")).unwrap_or_default()
}
