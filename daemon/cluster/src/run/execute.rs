//! The half of a pass that writes.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use phasegate_manifest::{Problem, Problems, Secrecy};
use phasegate_plan::{Cause, Health, Outcome, Record, Standing, Step, facts};
use serde_json::Value;
use tokio::time::Instant;

use super::context::Context;
use super::examine::Verdict;
use super::write::Write;
use super::{Fight, Run};
use crate::inventory::Inventory;
use crate::{ClusterError, Session};

/// During a rollout, what is only nice to keep is saved this often.
const SAVE_EVERY: Duration = Duration::from_secs(2);

impl Run {
    pub(crate) async fn execute(&mut self, session: &mut Session) -> Result<Outcome, ClusterError> {
        refuse_sealed(self.plan.steps.iter())?;
        if self.refused {
            return Ok(self.outcome(session));
        }
        let is_news = self.write_ahead(session);
        // Most clusters of a fleet get nothing from a commit but its name. For those, one save will do.
        let is_idle = self.leaving.is_empty() && self.slots.iter().all(|slot| slot.finding.is_none());
        if is_news && !is_idle {
            session.save().await?;
        }
        self.clear_the_way(session).await?;
        self.write_due(session).await?;
        self.prune(session).await?;
        let outcome = self.outcome(session);
        if outcome.is_converged() && self.slots.iter().all(|slot| slot.health.is_none()) {
            session.inventory.head.converged_at.get_or_insert_with(jiff::Timestamp::now);
        }
        if outcome.settled || is_news && is_idle || session.saved_at.elapsed() >= SAVE_EVERY {
            session.save().await?;
        } else if session.inventory.is_dirty() {
            self.wake_by(session.saved_at + SAVE_EVERY);
        }
        Ok(outcome)
    }

    /// Records all that a crash must not lose. True if any of it is new, and so has to be saved before any write.
    fn write_ahead(&self, session: &mut Session) -> bool {
        let has_begun = self.has_begun(session);
        let inventory = &mut session.inventory;
        let (subject, before) = (&self.plan.subject, inventory.head.clone());
        let head = &mut inventory.head;
        if head.revision.as_ref() != Some(&subject.revision) || !has_begun {
            (head.revision, head.plan) = (Some(subject.revision.clone()), Some(self.digest.clone()));
            head.converged_at = None;
        }
        // A cluster that is made again under the same name is a new one.
        head.facts =
            if subject.decommission { Value::Null } else { facts::recorded(&subject.facts, &head.facts) };
        let mut is_news = *head != before;
        for (at, (step, slot)) in
            self.plan.steps.iter().zip(&self.slots).enumerate().filter(|(at, _)| !self.is_suspended(*at))
        {
            let recorded = inventory.get(step.id());
            let is_placed = |record: &Record| {
                record.phase == step.phase
                    && record.component == step.object.component.name
                    && record.doubt.is_none()
                    && !record.departing
            };
            if slot.finding.is_none() && recorded.is_some_and(is_placed) {
                continue;
            }
            let placed = Record::new(step.phase, &step.object.component.name);
            let mut record = recorded.map_or(placed.clone(), |old| Record {
                phase: placed.phase,
                component: placed.component.clone(),
                doubt: None,
                departing: false,
                ..old.clone()
            });
            if self.standing(at) == Standing::Due && slot.change.is_some() {
                record.unproven |= !Health::is_instant(step);
                record.encrypted |= step.object.secrecy != Secrecy::Plain;
            }
            is_news |= recorded != Some(&record);
            inventory.put(step.id(), record);
        }
        is_news | self.record_doubts(inventory) | self.record_restarts(session)
    }

    async fn write_due(&mut self, session: &mut Session) -> Result<(), ClusterError> {
        let plan = self.plan.clone();
        let mut schedule = self.schedule(&plan);
        let Session { api, discovery, live, lease, options, inventory, fights, .. } = session;
        let cx = Context {
            api,
            discovery,
            live,
            lease: lease.as_ref(),
            plan: &plan,
            concurrency: options.concurrency,
        };
        let mut under_way = FuturesUnordered::new();
        loop {
            if under_way.is_empty() {
                let is_down = |at: usize| {
                    self.slots[at]
                        .failure
                        .as_ref()
                        .is_some_and(|failure| failure.rejection.cause == Cause::WebhookDown)
                };
                schedule.free_registrations(is_down);
            }
            while under_way.len() < cx.concurrency
                && let Some(at) = schedule.take()
            {
                under_way.extend(self.write_for(cx, at).map(|write| async move { (at, write.send().await) }));
            }
            let Some((at, result)) = under_way.next().await else { return Ok(()) };
            match result {
                Ok(written) => {
                    let id = plan.steps[at].id();
                    if self.slots[at].change.as_ref().is_some_and(|change| change.drift) {
                        fights.insert(id.clone(), Fight::after_repair(fights.get(id)));
                    }
                    self.note_write(cx, inventory, at, written.as_ref());
                    schedule.advance(at, self.standing(at));
                }
                Err(setback) => self.fail(inventory, at, setback.into_rejection()?),
            }
        }
    }

    pub(super) fn write_for<'a>(&self, cx: Context<'a>, at: usize) -> Option<Write<'a>> {
        let finding = self.slots[at].finding.as_ref()?;
        let (live, circumstances) = (finding.live.clone(), finding.circumstances.clone());
        Some(Write {
            cx,
            step: &cx.plan.steps[at],
            live,
            circumstances,
            recreate: matches!(finding.verdict, Verdict::Recreate),
        })
    }

    fn note_write(&mut self, cx: Context<'_>, inventory: &mut Inventory, at: usize, written: Option<&Value>) {
        let (step, slot) = (&cx.plan.steps[at], &mut self.slots[at]);
        (slot.written, self.last_write) = (true, Some(Instant::now()));
        let Some(written) = written else {
            slot.finding.iter_mut().for_each(|finding| finding.verdict = Verdict::Terminating);
            slot.basis = cx.live.get(step.id());
            return self.wake_by(Instant::now());
        };
        let is_change = slot.change.is_some();
        slot.change.iter_mut().for_each(|change| (change.verified, change.note) = (true, None));
        self.settle(
            inventory,
            cx.live,
            at,
            written,
            !phasegate_plan::Managers::our_owners(written).is_empty(),
        );
        if inventory.get(step.id()).is_some_and(|record| record.unproven) {
            self.prove(inventory, cx.live, at);
        }
        for affected in step.affects.iter().filter(|_| is_change) {
            inventory.edit(cx.plan.steps[*affected].id(), |record| record.recheck = true);
        }
        if is_change && (step.is_agent || !step.affects.is_empty()) {
            self.wake_by(Instant::now());
        }
    }
}

/// A step that holds ciphertext in place of a value must never be written.
pub(super) fn refuse_sealed<'a>(steps: impl Iterator<Item = &'a Arc<Step>>) -> Result<(), Problems> {
    let sealed = steps.filter(|step| matches!(step.object.secrecy, Secrecy::Sealed { .. }));
    let refusal = |step: &Arc<Step>| -> Problem {
        step.object
            .origin
            .problem(format!("{} needs a value that is encrypted", step.id()))
            .remedy("set SOPS_AGE_KEY_FILE")
    };
    Problems(sealed.map(refusal).collect()).or(())
}
