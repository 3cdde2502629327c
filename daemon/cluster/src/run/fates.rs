//! Deciding what becomes of the objects that left git.

use std::collections::HashSet;
use std::time::Duration;

use phasegate_manifest::{Json, ObjectId};
use phasegate_plan::prune::{Departure, Fate, Hold, is_mass_removal};
use phasegate_plan::{Doubt, Record, Step};
use tokio::time::Instant;

use super::Run;
use super::bystanders::{Bystanders, in_use};
use super::departures::lingers;
use super::failure::Setback;
use crate::inventory::Inventory;
use crate::{ClusterError, Session};

/// No watch tells when the reason for holding an object on another's account has passed.
const LOOK_AT_BYSTANDERS_EVERY: Duration = Duration::from_secs(30);

/// What the fates were last decided on.
pub(super) struct Grounds {
    at: Instant,
    left_alone: Vec<ObjectId>,
}

impl Run {
    /// Whether a fate may have changed though its own object has not.
    pub(super) fn are_fates_stale(&self, inventory: &Inventory) -> bool {
        let Some(grounds) = self.grounds.as_ref().filter(|_| !self.leaving.is_empty()) else { return false };
        let is_stale = |fate: &Fate| match fate {
            Fate::Hold(Hold::MaybeShared(_)) => true,
            Fate::Hold(Hold::Contains(..) | Hold::InUse(_)) => {
                grounds.at.elapsed() >= LOOK_AT_BYSTANDERS_EVERY
            }
            _ => false,
        };
        self.leaving.values().filter_map(|leaving| leaving.fate.as_ref()).any(is_stale)
            || grounds.left_alone != self.left_alone(inventory)
    }

    /// Reads the other inventories anew, since one of them may have come to list an object meanwhile.
    pub(super) async fn decide_fates(&mut self, session: &Session) -> Result<(), ClusterError> {
        let left_alone = self.left_alone(&session.inventory);
        for (id, fate) in self.fates(session, &left_alone).await? {
            let Some(leaving) = self.leaving.get_mut(&id) else { continue };
            leaving.fate = fate.as_ref().ok().cloned();
            match fate {
                // Nothing is tried for a held object, so nothing else would end an earlier failure to read it.
                Ok(Fate::Hold(_)) => leaving.failure = None,
                Ok(_) => {}
                Err(setback) => leaving.fail(&id, setback)?,
            }
        }
        self.grounds = Some(Grounds { at: Instant::now(), left_alone });
        Ok(())
    }

    async fn fates(
        &self,
        session: &Session,
        left_alone: &[ObjectId],
    ) -> Result<Vec<(ObjectId, Result<Fate, Setback>)>, ClusterError> {
        let open = self.leaving.iter().filter(|(_, leaving)| !leaving.is_done);
        let open: Vec<_> =
            open.filter_map(|(id, leaving)| Some((id, &leaving.record, leaving.live.as_ref()?))).collect();
        if open.is_empty() {
            return Ok(Vec::new());
        }
        let bystanders = Bystanders::new(self, session);
        let listed = &bystanders.neighbours().await?.listed;
        let uid = |step: &Step| Some(session.live.get(step.id())?.fingerprint.uid.clone());
        let desired_uids: HashSet<_> = self.plan.steps.iter().filter_map(|step| uid(step)).collect();
        let mut own_fates = Vec::new();
        for (id, record, live) in open {
            let is_desired_uid = desired_uids.contains(live["metadata"]["uid"].text());
            let shared_with = listed.get(id).map(String::as_str);
            own_fates.push((
                id,
                live,
                Departure { id, record, live, is_desired_uid, shared_with }.fate(&self.plan),
            ));
        }

        let doomed: Vec<_> =
            own_fates.iter().filter(|(.., fate)| *fate == Fate::Delete).map(|(id, ..)| *id).collect();
        let users = bystanders.users(left_alone, &doomed).await?;
        let mut fates = Vec::new();
        for (id, live, fate) in own_fates {
            let hold = match (fate == Fate::Delete).then(|| in_use(&users, id)) {
                None => Ok(None),
                Some(Ok(None)) => bystanders.objection(id, live).await,
                Some(in_use) => in_use.map_err(Setback::from),
            };
            fates.push((id.clone(), hold.map(|hold| hold.map_or(fate, Fate::Hold))));
        }
        Ok(fates)
    }

    /// Puts a mass removal in doubt. It is weighed only before its plan's first write, so what is decided later
    /// counts too: an object of a suspended component, or one that the server failed to return.
    pub(super) async fn weigh_removal(&mut self, session: &Session) -> Result<(), ClusterError> {
        self.doubted.clear();
        if self.has_begun(session) {
            return Ok(());
        }
        // What is in doubt already was counted when it left, and what has never been written cannot be removed.
        let counts = |(id, record): &(&ObjectId, &Record)| {
            record.doubt.is_none()
                && (record.hash.is_some() || session.live.get(id).is_some() && !lingers(session, id, record))
        };
        let applied = || session.inventory.records().filter(counts).map(|(id, _)| id);
        let departing: Vec<_> = applied().filter(|id| self.plan.find(id).is_none()).collect();
        let is_removed = |id: &&&ObjectId| match self.leaving.get(**id).and_then(|it| it.fate.as_ref()) {
            None | Some(Fate::Delete) => true,
            Some(Fate::Hold(hold)) => hold.only_defers(),
            Some(Fate::Release(_) | Fate::Forget) => false,
        };
        let removed = departing.iter().filter(is_removed).count();
        if departing.is_empty() || !is_mass_removal(&self.plan, removed, applied().count()) {
            return Ok(());
        }
        self.doubted = departing.into_iter().cloned().collect();
        let mut is_news = false;
        for leaving in self.leaving.values_mut().filter(|leaving| leaving.record.doubt.is_none()) {
            (leaving.record.doubt, is_news) = (Some(Doubt::MassRemoval), true);
        }
        if is_news { self.decide_fates(session).await } else { Ok(()) }
    }

    /// A hold has to outlast the commit that caused it. True if any is new.
    pub(super) fn record_doubts(&self, inventory: &mut Inventory) -> bool {
        let weighed = self.doubted.iter().map(|id| (id, Some(Doubt::MassRemoval)));
        let mut is_news = false;
        for (id, doubt) in weighed.chain(self.leaving.iter().map(|(id, leaving)| (id, leaving.record.doubt)))
        {
            inventory.edit(id, |record| is_news |= std::mem::replace(&mut record.doubt, doubt) != doubt);
        }
        is_news
    }
}
