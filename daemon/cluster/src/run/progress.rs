//! The health of a run's steps, from what the watches have brought.

use std::collections::BTreeMap;

use phasegate_plan::{Health, Open, Plan, Schedule, Standing, State, Step};

use super::context::{Context, safe_text};
use super::examine::Verdict;
use super::failure::Setback;
use super::{Mode, Run};
use crate::inventory::Inventory;
use crate::live::{Live, Sight};
use crate::{ClusterError, Session};

impl Run {
    /// Looks at every step that was changed and has not been seen healthy since.
    pub(super) async fn note_health(
        &mut self,
        session: &mut Session,
        mode: Mode,
    ) -> Result<(), ClusterError> {
        let plan = self.plan.clone();
        let is_unproven = |at: &usize| {
            let step = &plan.steps[*at];
            session
                .inventory
                .get(step.id())
                .is_some_and(|record| record.unproven && record.hash.as_ref() == Some(&step.hash))
        };
        let unproven: Vec<_> = (0..self.slots.len())
            .filter(|at| self.slots[*at].finding.is_none())
            .filter(is_unproven)
            .collect();
        let needs_nodes = |(at, step): (usize, &Step)| {
            step.is_agent
                && (unproven.contains(&at)
                    || session.options.all_health && !self.is_healthy_now(&session.live, at))
        };
        let needs_nodes = plan.steps.iter().map(AsRef::as_ref).enumerate().any(needs_nodes);
        session.live.track_nodes(needs_nodes).await?;

        // After a restart, nothing but their metadata is known. A Job may be gone by the time it is asked for.
        let waits_for_all = mode == Mode::Apply && !self.options.no_wait;
        let matters = |at: &&usize| waits_for_all || plan.is_awaited(**at) || plan.steps[**at].is_job();
        let is_unread =
            |step: &&Step| session.live.get(step.id()).is_some_and(|seen| seen.sight == Sight::MetadataOnly);
        let unread = unproven.iter().filter(matters).map(|at| &*plan.steps[*at]).filter(is_unread);
        read_whole(Context::new(session, &plan), unread.collect()).await?;

        self.slots.iter_mut().for_each(|slot| slot.health = None);
        unproven.into_iter().for_each(|at| self.prove(&mut session.inventory, &session.live, at));
        Ok(())
    }

    /// Notes the health of an unproven step, and records it once that is good.
    pub(super) fn prove(&mut self, inventory: &mut Inventory, live: &Live, at: usize) {
        let id = self.plan.steps[at].id();
        let health = self
            .health_now(live, at, live.unready_nodes())
            .unwrap_or_else(|| Health::Progressing("not seen yet".into()));
        if health == Health::Healthy {
            inventory.edit(id, |record| record.unproven = false);
        }
        self.slots[at].health = Some(health).filter(|health| *health != Health::Healthy);
    }

    fn is_healthy_now(&self, live: &Live, at: usize) -> bool {
        self.health_now(live, at, 0).is_none_or(|health| health == Health::Healthy)
    }

    fn health_now(&self, live: &Live, at: usize, unready_nodes: i64) -> Option<Health> {
        let step = &self.plan.steps[at];
        // A Job's TTL may remove it between two passes, and its last event says how it ended.
        let seen = if step.is_job() { live.last(step.id()) } else { live.get(step.id()) }?;
        match &seen.sight {
            Sight::MetadataOnly => None,
            Sight::Judged(health) => Some(health.clone()),
            Sight::Whole(object) => Some(Health::of_step(step, object, unready_nodes)),
        }
    }

    pub(super) fn standing(&self, at: usize) -> Standing {
        let slot = &self.slots[at];
        match slot.finding.as_ref().map(|finding| &finding.verdict) {
            Some(Verdict::Write | Verdict::Recreate)
                if slot.failure.as_ref().is_none_or(|failure| failure.is_due()) =>
            {
                Standing::Due
            }
            Some(Verdict::Leave) => Standing::Healthy,
            Some(_) => Standing::Stalled,
            None if slot.health.is_some() && !self.is_suspended(at) => Standing::Written,
            None => Standing::Healthy,
        }
    }

    /// Which steps may be written, as they stand now. `plan` is this run's.
    pub(super) fn schedule<'a>(&self, plan: &'a Plan) -> Schedule<'a> {
        Schedule::new(plan, (0..self.slots.len()).map(|at| self.standing(at)).collect())
    }

    pub(crate) fn unhealthy(&self, session: &Session) -> Vec<Open> {
        let exists = |at: &usize| session.live.get(self.plan.steps[*at].id()).is_some();
        let unready_nodes = session.live.unready_nodes();
        let assess =
            |at| self.open_for(&session.inventory, at, &self.health_now(&session.live, at, unready_nodes)?);
        (0..self.slots.len()).filter(exists).filter_map(assess).collect()
    }

    /// `None` for a healthy step.
    pub(super) fn open_for(&self, inventory: &Inventory, at: usize, health: &Health) -> Option<Open> {
        let (state, detail) = match health {
            Health::Healthy => return None,
            Health::Progressing(detail) => (State::Progressing, detail),
            Health::Failed(detail) => (State::Failed, detail),
        };
        let step = &self.plan.steps[at];
        let detail = safe_text(&self.plan, step, inventory.get(step.id()), None, detail);
        Some(Open { id: step.id().clone(), phase: self.plan.phase(at), state, detail })
    }
}

/// An object that cannot be read stays unproven, and examining it says why.
async fn read_whole(cx: Context<'_>, steps: Vec<&Step>) -> Result<(), ClusterError> {
    let mut by_kind: BTreeMap<&str, Vec<&Step>> = BTreeMap::new();
    steps.into_iter().for_each(|step| by_kind.entry(step.id().group_kind()).or_default().push(step));
    let reads = by_kind.into_iter().map(|(kind, steps)| async move {
        let read = async {
            if steps.len() > super::tracking::FEW {
                return Ok(cx.live.list_whole(kind).await?);
            }
            for step in steps {
                cx.get(step.id(), step.api_version()).await?;
            }
            Ok(())
        };
        read.await.or_else(|setback: Setback| setback.into_rejection().map(drop))
    });
    cx.all(reads.collect()).await.map(drop)
}
