//! Applying the admission rules alone, without a Lease or a record. The API server asks no webhook about them.

use std::sync::Arc;

use phasegate_manifest::ObjectId;
use phasegate_plan::names::ADMISSION_GROUP;
use phasegate_plan::{Change, Outcome, Plan};

use super::context::{Context, safe_text};
use super::examine::Verdict;
use super::execute::refuse_sealed;
use super::failure::Setback;
use super::prune::dismiss;
use super::{Mode, Run, RunOptions};
use crate::{ClusterError, Session};

impl Run {
    /// The server's refusal of other objects stops nothing, since the webhook is what refuses them. A policy's does.
    pub(crate) async fn apply_admission_rules(
        session: &mut Session,
        plan: Arc<Plan>,
    ) -> Result<Outcome, ClusterError> {
        refuse_sealed(plan.steps.iter().filter(|step| step.is_admission_rule()))?;
        let mut run = Self::new(plan, RunOptions::default());
        session.inventory.is_in_doubt = true;
        run.survey(session, Mode::Apply).await?;
        let mut outcome =
            Outcome { settled: true, refused: run.is_denied(session, Mode::Apply), ..Outcome::default() };
        if !outcome.refused {
            outcome.changes = run.write_admission_rules(session).await?;
            outcome.changes.extend(run.delete_admission_rules(session).await?);
        }
        run.add_violations(&mut outcome);
        let is_concerned = |id: &ObjectId| outcome.refused || id.group() == ADMISSION_GROUP;
        outcome.violations.retain(|violation| is_concerned(&violation.id));
        outcome.open.retain(|open| is_concerned(&open.id));
        Ok(outcome)
    }

    async fn write_admission_rules(&self, session: &Session) -> Result<Vec<Change>, ClusterError> {
        let (cx, mut changes) = (Context::new(session, &self.plan), Vec::new());
        for (at, step) in self.plan.steps.iter().enumerate().filter(|(_, step)| step.is_admission_rule()) {
            // One that is not in the inventory would be leaked if it left git before the next full apply.
            let (slot, record @ Some(_)) = (&self.slots[at], session.inventory.get(step.id())) else {
                continue;
            };
            let is_left =
                slot.finding.as_ref().is_some_and(|finding| matches!(finding.verdict, Verdict::Leave));
            let refusal = match self.write_for(cx, at).filter(|_| !is_left) {
                Some(write) => refusal(write.send().await)?,
                None => None,
            };
            let error = refusal.map(|text| safe_text(&self.plan, step, record, None, &text));
            changes.extend(slot.change.clone().map(|change| Change { error, ..*change }));
        }
        Ok(changes)
    }

    async fn delete_admission_rules(&self, session: &Session) -> Result<Vec<Change>, ClusterError> {
        let (cx, mut changes) = (Context::new(session, &self.plan), Vec::new());
        for (id, leaving) in self.due_departures() {
            if id.group() == ADMISSION_GROUP && leaving.doomed().is_some() {
                let error = refusal(dismiss(cx, id, leaving).await)?.map(|text| leaving.safe_text(id, &text));
                changes.extend(leaving.change(id).map(|change| Change { error, ..change }));
            }
        }
        Ok(changes)
    }
}

/// The server's words, if it refused a write.
fn refusal<T>(result: Result<T, Setback>) -> Result<Option<String>, ClusterError> {
    result.err().map(|setback| Ok(setback.into_rejection()?.message)).transpose()
}
