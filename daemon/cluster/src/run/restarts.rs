//! Restarting the workloads whose configuration a commit changes.
//!
//! A restart is recorded before the configuration is written, so neither a crash nor a suspension loses it. It lapses
//! if that write is called off.

use phasegate_manifest::{Json, digest};
use phasegate_plan::Step;
use serde_json::{Value, json};

use super::Run;
use crate::Session;

impl Run {
    /// Marks the workloads whose configuration this commit changes. Returns those to be examined again.
    pub(super) fn mark_restarts(&mut self, session: &Session) -> Vec<usize> {
        let (plan, mut marked) = (self.plan.clone(), Vec::new());
        for (at, step) in plan.steps.iter().enumerate().filter(|(_, step)| !step.restarts_with.is_empty()) {
            let causes: Vec<_> =
                step.restarts_with.iter().filter_map(|config| self.cause(session, step, *config)).collect();
            let slot = &self.slots[at];
            let exists = slot.finding.as_ref().is_none_or(|finding| finding.live.is_some());
            self.slots[at].restart = match (&slot.restart, causes.is_empty()) {
                (None, false) if exists => Some(digest(&causes.into())),
                (Some(_), true) if self.recorded_restart(session, at).is_none() => None,
                _ => continue,
            };
            marked.extend((!self.is_suspended(at)).then_some(at));
        }
        marked
    }

    /// What tells this change of a workload's ConfigMap or Secret from any other, if it is about to get other data.
    fn cause(&self, session: &Session, workload: &Step, config: usize) -> Option<Value> {
        let (slot, id) = (&self.slots[config], self.plan.steps[config].id());
        let finding = slot.finding.as_ref()?;
        let is_new = finding.live.is_none()
            && session.inventory.get(id).is_none()
            && session.live.get(workload.id()).is_some();
        // Undoing a drift restores what the pods most likely started with.
        let from_git = slot.change.as_ref().is_some_and(|change| !change.drift);
        let version = finding.live.as_ref().map(|live| live["metadata"]["resourceVersion"].text());
        (from_git && (finding.data_changes || is_new))
            .then(|| json!([id, version, self.plan.subject.revision]))
    }

    /// The mark of the restart that a step is owed, by this run or an earlier one.
    pub(super) fn owed_restart(&self, session: &Session, at: usize) -> Option<String> {
        self.slots[at].restart.clone().or_else(|| self.recorded_restart(session, at))
    }

    fn recorded_restart(&self, session: &Session, at: usize) -> Option<String> {
        let step = &self.plan.steps[at];
        let record = session.inventory.get(step.id())?;
        let needs_no_write = |config: &usize| {
            let step = &self.plan.steps[*config];
            session.live.unlisted(step.id().group_kind()).is_none()
                && (self.is_suspended(*config) || !session.inventory.is_changed_in_git(step))
        };
        let has_lapsed = || {
            step.restarts_with.iter().all(needs_no_write)
                && record.restart_basis == Some(self.config_versions(session, step))
        };
        record.restart.clone().filter(|_| !has_lapsed())
    }

    /// A digest that changes with any write to a workload's configuration.
    fn config_versions(&self, session: &Session, workload: &Step) -> String {
        let ids = workload.restarts_with.iter().map(|config| self.plan.steps[*config].id());
        let versions =
            ids.filter_map(|id| Some(json!([id, session.live.get(id)?.fingerprint.resource_version])));
        digest(&versions.collect())
    }

    /// True if any is new.
    pub(super) fn record_restarts(&self, session: &mut Session) -> bool {
        let mut is_news = false;
        for (step, slot) in self.plan.steps.iter().zip(&self.slots).filter(|(_, slot)| slot.restart.is_some())
        {
            let versions = self.config_versions(session, step);
            session.inventory.edit(step.id(), |record| {
                // One that is owed already keeps its basis, since its own cause may have been written.
                if record.restart.is_none() {
                    record.restart_basis = Some(versions);
                }
                is_news |= std::mem::replace(&mut record.restart, slot.restart.clone()) != slot.restart;
            });
        }
        is_news
    }
}
