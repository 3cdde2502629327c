//! Bringing a step's slot and record up to date with what was found of its object.

use std::time::Duration;

use phasegate_manifest::Secrecy;
use phasegate_plan::{Action, Record};
use serde_json::Value;
use tokio::time::Instant;

use super::examine::{Finding, Verdict};
use super::{Fight, Run};
use crate::Session;
use crate::inventory::Inventory;
use crate::live::Live;

const LOOK_FOR_OWNER_EVERY: Duration = Duration::from_secs(30);

impl Run {
    pub(super) fn take_in(&mut self, session: &mut Session, at: usize, mut finding: Box<Finding>) {
        let (step, slot) = (&self.plan.steps[at], &mut self.slots[at]);
        let id = step.id();
        let seen = session.live.get(id);
        let was_applied = session.inventory.get(id).is_some_and(|record| record.hash.is_some());
        if was_applied && !finding.deployers.is_empty() {
            let tools = finding.deployers.join(" and ");
            slot.warning =
                Some(format!("{id} is still being written by {tools}; stop that tool from managing it"));
        }
        (slot.basis, slot.verify, slot.excused) = (seen, false, None);
        let change = finding.change.take();
        if !slot.written || !matches!(finding.verdict, Verdict::Unchanged) {
            slot.violations = std::mem::take(&mut finding.violations);
        }
        let paused_until = session.fights.get(id).and_then(Fight::paused_until);
        if let (Some(change), Some(until)) = (change.as_ref().filter(|change| change.drift), paused_until) {
            let others = if change.displaces.is_empty() {
                "another writer".to_owned()
            } else {
                change.displaces.join(" and ")
            };
            slot.warning = Some(format!(
                "{others} keeps changing {id}, so repairs are slowing down; stop it, or list the field under `ignore`"
            ));
            (slot.rests_until, slot.finding, slot.failure) = (Some(until), None, None);
            return;
        }
        // The create that follows a delete is the second half of a recreation.
        let is_recreation =
            slot.change.as_ref().is_some_and(|change| change.action == Action::Recreate) && slot.written;
        if !is_recreation && (change.is_some() || !slot.written) {
            slot.change = change.map(Box::new);
        }
        match (&finding.verdict, &finding.live) {
            (Verdict::Unchanged, Some(live)) => {
                let has_owner = finding.circumstances.owner.is_some();
                self.settle(&mut session.inventory, &session.live, at, live, has_owner);
            }
            (Verdict::Rejected(_), _) => slot.finding = Some(finding),
            (Verdict::Terminating, _) if slot.basis.is_none() => {
                (slot.finding, slot.failure) = (Some(finding), None);
                self.wake_by(Instant::now() + Duration::from_secs(1));
            }
            _ => {
                // A create is not dry-run, so its last failure stands until it is written again.
                slot.failure.take_if(|_| finding.live.is_some());
                slot.finding = Some(finding);
            }
        }
    }

    /// Records that a step is in place, as `live`.
    pub(super) fn settle(
        &mut self,
        inventory: &mut Inventory,
        known: &Live,
        at: usize,
        live: &Value,
        has_owner: bool,
    ) {
        let (step, slot) = (&self.plan.steps[at], &mut self.slots[at]);
        let lost_owner = step.directives.owner.as_ref().filter(|_| !has_owner);
        if let Some(owner) = lost_owner {
            slot.warning = Some(format!("{}: its owner {owner} does not exist", step.id()));
            slot.rests_until = Some(Instant::now() + LOOK_FOR_OWNER_EVERY);
        }
        let mut record = inventory
            .get(step.id())
            .cloned()
            .unwrap_or_else(|| Record::new(step.phase, &step.object.component.name));
        (record.hash, record.live) = (Some(step.hash.clone()), Some(known.fingerprint_of(step.id(), live)));
        (record.recheck, record.restart, record.restart_basis) = (lost_owner.is_some(), None, None);
        record.encrypted = step.object.secrecy != Secrecy::Plain;
        inventory.put(step.id(), record);
        (slot.finding, slot.failure, slot.restart) = (None, None, None);
    }
}
