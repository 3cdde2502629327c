//! Asking the repository's policies about each write, now that it is known what the write replaces.

use std::collections::BTreeMap;

use phasegate_manifest::ObjectId;
use phasegate_plan::{Action, Change, Exposure, Intent, LiveWrite, Open, Outcome, Phase, State, Violation};
use serde_json::Value;

use super::context::exposure;
use super::examine::{Case, Finding, Verdict};
use super::{Mode, Run, Trust};
use crate::Session;

impl Case<'_> {
    /// What is denied is left alone, also where the rest of its commit is already in place.
    pub(super) fn admit(&self, finding: &mut Finding) {
        let (rulings, step) = (&self.cx.plan.rulings, &self.cx.plan.steps[self.at]);
        let answer = finding.answer.take();
        let review = |live: &Value, result: Option<&Value>| {
            let exposure = exposure(step, self.record);
            let is_confidential = !self.may_show(live) || is_confidential(self.mode, exposure);
            let update = result.map(|result| (&step.object, result));
            let write = LiveWrite { id: step.id(), live, update, exposure, is_confidential };
            rulings.live.iter().flat_map(|rules| rules.review(&write)).collect::<Vec<_>>()
        };
        let created = || rulings.on_creating(step.id()).to_vec();
        let is_held = finding.change.as_ref().is_some_and(|change| change.action == Action::Held);
        finding.violations = match (&finding.verdict, &finding.live) {
            _ if rulings.live.is_none() || is_held => return,
            (Verdict::Unchanged, _) => return,
            // It could not be read, so nothing is known of it, and it will not be written.
            (Verdict::Rejected(_), None)
                if self.record.is_some_and(|it| it.hash.is_some()) && !self.is_absent =>
            {
                return;
            }
            (Verdict::Terminating, _) | (_, None) => created(),
            (Verdict::Recreate, Some(live)) => [review(live, None), created()].concat(),
            (_, Some(live)) => review(live, Some(&answer.unwrap_or_else(|| Intent::guess(step, live)))),
        };
        if finding.violations.iter().any(Violation::denies) {
            finding.verdict = Verdict::Leave;
        }
    }
}

/// A pull request brings its own policies, and so could ask anything of what they are shown.
fn is_confidential(mode: Mode, exposure: Exposure) -> bool {
    mode == Mode::Preview(Trust::Stranger) && exposure != Exposure::Open
}

impl Run {
    /// Judges the deletes, and says whether a policy stops the whole commit. A denied repair does not.
    pub(super) fn is_denied(&mut self, session: &Session, mode: Mode) -> bool {
        let (rulings, subject) = (&self.plan.rulings, &self.plan.subject);
        if !subject.decommission {
            self.on_facts = session.forbidden_facts(&subject.facts);
        }
        self.on_deletes
            .retain(|violation| self.leaving.get(&violation.id).is_some_and(|leaving| leaving.is_done));
        for (id, leaving) in self.leaving.iter().filter(|(_, leaving)| !leaving.is_done) {
            let (Some(rules), Some(live)) = (&rulings.live, leaving.doomed()) else { continue };
            let exposure = leaving.exposure(id);
            let write = LiveWrite {
                id,
                live,
                update: None,
                exposure,
                is_confidential: is_confidential(mode, exposure),
            };
            self.on_deletes.extend(rules.review(&write));
        }
        let has_begun = self.has_begun(session);
        let changed_in_git = self.plan.steps.iter().zip(&self.slots).filter(|(step, slot)| {
            !has_begun && !slot.violations.is_empty() && session.inventory.is_changed_in_git(step)
        });
        let of_writes = changed_in_git.flat_map(|(_, slot)| &slot.violations);
        rulings
            .certain
            .iter()
            .chain(&self.on_facts)
            .chain(&self.on_deletes)
            .chain(of_writes)
            .any(Violation::denies)
    }

    fn violations(&self) -> impl Iterator<Item = &Violation> {
        let of_writes = self.slots.iter().flat_map(|slot| &slot.violations);
        self.plan.rulings.certain.iter().chain(&self.on_facts).chain(of_writes).chain(&self.on_deletes)
    }

    /// Adds the violations, and marks what is denied as failed.
    pub(super) fn add_violations(&self, outcome: &mut Outcome) {
        outcome.violations = self.violations().cloned().collect();
        Violation::tidy(&mut outcome.violations);
        let denials = outcome.violations.iter().filter(|violation| violation.denies());
        let denied: BTreeMap<&ObjectId, String> = denials
            .map(|denial| (&denial.id, format!("policy {} denies it: {}", denial.policy, denial.message)))
            .collect();
        outcome.changes.iter_mut().filter(|change| denied.contains_key(&change.id)).for_each(Change::deny);
        outcome.open.retain(|open| !denied.contains_key(&open.id));
        for (id, detail) in denied {
            let phase = self.plan.find(id).map_or(Phase::Prune, |at| self.plan.phase(at));
            outcome.open.push(Open { id: id.clone(), phase, state: State::Failed, detail });
        }
    }
}
