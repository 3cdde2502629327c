//! The half of a pass that only reads: what differs, and whether the server would take it.

use futures::{StreamExt, TryStreamExt, stream};
use phasegate_plan::Record;
use tokio::time::Instant;

use super::context::Context;
use super::examine::{Case, Verdict};
use super::{Mode, Run, tracking};
use crate::{ClusterError, Session};

impl Run {
    pub(crate) async fn survey(&mut self, session: &mut Session, mode: Mode) -> Result<(), ClusterError> {
        (self.wake, self.surveyed_at) = (None, Instant::now());
        self.track(session).await?;
        self.suspended = session.control()?.components.into_keys().collect();
        self.note_health(session, mode).await?;

        let doubtful: Vec<_> =
            (0..self.slots.len()).filter(|at| self.needs_examining(session, *at)).collect();
        let mut rejected = self.examine(session, mode, &doubtful).await?;
        let restarting = self.mark_restarts(session);
        rejected.retain(|at| !restarting.contains(at));
        rejected.extend(self.examine(session, mode, &restarting).await?);
        self.find_departures(session).await?;
        self.weigh_removal(session).await?;
        // Only now is it known what else this commit changes.
        rejected.into_iter().for_each(|at| self.judge(session, mode, at));

        self.refused =
            !self.has_begun(session) && (0..self.slots.len()).any(|at| self.is_refused_update(session, at));
        self.refused |= self.is_denied(session, mode);
        Ok(())
    }

    fn needs_examining(&mut self, session: &Session, at: usize) -> bool {
        let step = &self.plan.steps[at];
        let (record, seen) = (session.inventory.get(step.id()), session.live.get(step.id()));
        // Its owner can be deleted or replaced without any change to the object itself.
        let owner = step.directives.owner.as_ref().filter(|owner| self.plan.find(owner).is_some());
        let is_orphaned = owner.zip(seen.as_ref()).is_some_and(|(owner, seen)| {
            session.live.get(owner).is_none_or(|owner| !seen.owners.contains(&owner.fingerprint.uid))
        });
        let seen = seen.as_ref().map(|seen| &seen.fingerprint);
        let is_suspended = self.is_suspended(at);
        let slot = &mut self.slots[at];
        if is_suspended {
            *slot = super::Slot::default();
            return false;
        }
        if slot.rests_until.is_some_and(|until| until > Instant::now()) {
            return false;
        }
        if slot.rests_until.take().is_some() {
            slot.warning = None;
        }
        let has_moved = match (&slot.basis, seen) {
            (Some(basis), Some(seen)) => !basis.fingerprint.is_same_content(seen),
            (basis, seen) => basis.is_some() != seen.is_some(),
        };
        if let Some(failure) = &slot.failure {
            return failure.is_due() || has_moved;
        }
        if let Some(finding) = &slot.finding {
            // No watch tells when an object without our label is gone.
            return has_moved || seen.is_none() && matches!(finding.verdict, Verdict::Terminating);
        }
        let is_done = |record: &Record| match seen {
            Some(seen) => !slot.verify && !is_orphaned && record.vouches_for(&step.hash, seen),
            None => step.is_job() && !record.unproven && record.hash.as_ref() == Some(&step.hash),
        };
        !record.is_some_and(is_done) || session.live.unlisted(step.id().group_kind()).is_some()
    }

    /// Returns the steps that the server rejected.
    async fn examine(
        &mut self,
        session: &mut Session,
        mode: Mode,
        steps: &[usize],
    ) -> Result<Vec<usize>, ClusterError> {
        let plan = self.plan.clone();
        let cx = Context { lease: None, ..Context::new(session, &plan) };
        let absent = tracking::absent(cx, steps).await?;
        let bystanders = &super::bystanders::Bystanders::new(self, session);
        let case = |at: usize| {
            let record = session.inventory.get(plan.steps[at].id());
            let restart = self.owed_restart(session, at);
            Case { cx, bystanders, mode, at, record, is_absent: absent.contains(&at), restart }.examine()
        };
        // A future takes kilobytes, so only those under way exist.
        let findings: Vec<_> =
            stream::iter(steps.to_vec()).map(case).buffer_unordered(cx.concurrency).try_collect().await?;
        let rejected = findings
            .iter()
            .filter(|(_, finding)| matches!(finding.verdict, Verdict::Rejected(_)))
            .map(|(at, _)| *at)
            .collect();
        findings.into_iter().for_each(|(at, finding)| self.take_in(session, at, finding));
        Ok(rejected)
    }
}
