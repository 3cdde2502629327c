//! Deleting and releasing what left git.

use std::collections::BTreeMap;

use phasegate_manifest::ObjectId;
use phasegate_plan::prune::{Fate, Hold, is_custom, rank};
use phasegate_plan::{Fingerprint, Managers, Standing};
use serde_json::Value;
use tokio::time::Instant;

use super::Run;
use super::context::{CONFLICT_ATTEMPTS, Context, is_terminating};
use super::departures::Leaving;
use super::failure::{Failure, Setback};
use crate::{ClusterError, Session};

impl Run {
    /// Whether every step has come far enough for the old objects to go.
    pub(super) fn may_prune(&self) -> bool {
        let enough = if self.options.no_wait { Standing::Written } else { Standing::Healthy };
        (0..self.slots.len()).all(|at| self.standing(at) >= enough)
    }

    pub(super) async fn prune(&mut self, session: &mut Session) -> Result<(), ClusterError> {
        if self.due_departures().next().is_none() || !self.may_prune() {
            return Ok(());
        }
        // Of two inventories that drop an object at once, each says so before it looks, so one sees the other go.
        let shared = self
            .due_departures()
            .filter(|(_, leaving)| matches!(leaving.fate, Some(Fate::Release(Hold::Shared(_)))));
        let shared: Vec<_> = shared.map(|(id, _)| id).collect();
        if !shared.is_empty() {
            shared.iter().for_each(|id| session.inventory.edit(id, |record| record.departing = true));
            session.save().await?;
        }
        if self.last_write.is_some() || !shared.is_empty() {
            self.decide_fates(session).await?;
        }
        let mut ranks: BTreeMap<_, Vec<ObjectId>> = BTreeMap::new();
        for (id, leaving) in
            self.leaving.iter().filter(|(_, leaving)| !matches!(leaving.fate, Some(Fate::Hold(_))))
        {
            ranks
                .entry(leaving.doomed().map(|live| rank(id, &leaving.record, live)))
                .or_default()
                .push(id.clone());
        }
        for ids in ranks.into_values() {
            let due = self
                .due_departures()
                .map(|(id, _)| id)
                .filter(|id| ids.binary_search(id).is_ok())
                .cloned()
                .collect();
            self.carry_out(session, due).await?;
            let holds_the_rest = |id: &ObjectId| {
                let leaving = &self.leaving[id];
                leaving.doomed().is_some()
                    && (!leaving.is_done || is_custom(id) && session.live.get(id).is_some())
            };
            if ids.iter().any(holds_the_rest) {
                break;
            }
        }
        Ok(())
    }

    pub(super) fn due_departures(&self) -> impl Iterator<Item = (&ObjectId, &Leaving)> {
        self.leaving.iter().filter(|(_, leaving)| {
            matches!(leaving.fate, Some(Fate::Delete | Fate::Release(_) | Fate::Forget))
                && !leaving.is_done
                && leaving.failure.as_ref().is_none_or(Failure::is_due)
        })
    }

    pub(super) async fn carry_out(
        &mut self,
        session: &mut Session,
        ids: Vec<ObjectId>,
    ) -> Result<(), ClusterError> {
        let plan = self.plan.clone();
        let cx = Context::new(session, &plan);
        let work = ids.into_iter().map(|id| {
            let leaving = &self.leaving[&id];
            async move { Ok((dismiss(cx, &id, leaving).await, id)) }
        });
        for (result, id) in cx.all(work.collect()).await? {
            let Some(leaving) = self.leaving.get_mut(&id) else { continue };
            match result {
                Ok(()) => {
                    (leaving.is_done, leaving.failure) = (true, None);
                    // A create that went unanswered may yet bring it back, and only its record would tell.
                    if session.expects_late_writes() && (leaving.live.is_none() || leaving.doomed().is_some())
                    {
                        let deleted = leaving.doomed().map(Fingerprint::of);
                        session.inventory.edit(&id, |record| {
                            (record.hash, record.live, record.departing) = (None, deleted, true)
                        });
                    } else {
                        session.inventory.remove(&id);
                    }
                    self.last_write = Some(Instant::now());
                }
                Err(setback) => leaving.fail(&id, setback)?,
            }
        }
        Ok(())
    }
}

pub(super) async fn dismiss(cx: Context<'_>, id: &ObjectId, leaving: &Leaving) -> Result<(), Setback> {
    let Some(decided) = &leaving.live else { return Ok(()) };
    match &leaving.fate {
        Some(Fate::Delete) => delete(cx, id, decided).await,
        Some(Fate::Release(Hold::Shared(_))) => Ok(()),
        // Once it is out of the inventory, nothing would free it before its owner is deleted.
        _ if !Managers::our_owners(decided).is_empty() => cx.disown(id, None).await,
        _ => Ok(()),
    }
}

/// A status update is no reason to think again. Any other change is, and the next pass does.
async fn delete(cx: Context<'_>, id: &ObjectId, decided: &Value) -> Result<(), Setback> {
    let is_as_decided = |live: &Value| {
        Managers::include_us(live)
            && ["uid", "labels", "annotations"]
                .iter()
                .all(|field| live["metadata"][field] == decided["metadata"][field])
    };
    let mut live = decided.clone();
    for _ in 0..CONFLICT_ATTEMPTS {
        if is_terminating(&live) {
            return Ok(());
        }
        match cx.delete(id, &live).await {
            Err(Setback::Conflict) => {}
            result => return result,
        }
        match cx.get(id, "").await? {
            None => return Ok(()),
            Some(fresh) if is_as_decided(&fresh) => live = fresh,
            Some(_) => break,
        }
    }
    Err(Setback::Conflict)
}
