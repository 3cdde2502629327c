//! Deleting, ahead of the writes, the departing objects that would make one of them fail.

use phasegate_manifest::ObjectId;
use phasegate_plan::names::{ADMISSION_GROUP, MANAGER};
use phasegate_plan::{Intent, Standing};
use serde_json::Value;

use super::Run;
use super::context::Context;
use super::departures::Leaving;
use super::examine::{Finding, Verdict};
use super::failure::Setback;
use crate::api::Request;
use crate::{ClusterError, Session};

impl Run {
    pub(super) async fn clear_the_way(&mut self, session: &mut Session) -> Result<(), ClusterError> {
        let mut obstacles = self.replaced_services(session).await?;
        let is_blamed = |leaving: &Leaving| {
            let mut pending =
                self.plan.steps.iter().zip(&self.slots).filter(|(_, slot)| slot.finding.is_some());
            pending.any(|(step, slot)| {
                leaving.obstructs(
                    step,
                    slot.excused.as_deref().or(slot.failure.as_ref().map(|failure| &failure.rejection)),
                )
            })
        };
        let rules =
            self.due_departures().filter(|(id, leaving)| id.group() == ADMISSION_GROUP && is_blamed(leaving));
        obstacles.extend(rules.map(|(id, _)| id.clone()));
        self.carry_out(session, obstacles).await
    }

    /// The departing Services whose address is wanted by one that nothing else keeps from being written now.
    /// Any sooner, and nothing would answer on that address meanwhile.
    async fn replaced_services(&mut self, session: &Session) -> Result<Vec<ObjectId>, ClusterError> {
        let is_service = |id: &ObjectId| id.group_kind() == "Service";
        let departing: Vec<_> = self.due_departures().filter(|(id, _)| is_service(id)).collect();
        if departing.is_empty() {
            return Ok(Vec::new());
        }
        let (plan, mut replaced, mut rejected) = (&*self.plan, Vec::new(), Vec::new());
        let schedule = self.schedule(plan);
        let is_next =
            |at: usize| self.standing(at) == Standing::Due && schedule.blockers(at).next().is_none();
        for (at, step) in
            plan.steps.iter().enumerate().filter(|(at, step)| is_service(step.id()) && is_next(*at))
        {
            let (ids, holders): (Vec<_>, Vec<_>) = departing
                .iter()
                .filter(|(_, leaving)| leaving.obstructs(step, None))
                .filter_map(|(id, leaving)| Some(((*id).clone(), leaving.doomed()?)))
                .unzip();
            if !ids.is_empty() {
                match self.try_successor(Context::new(session, plan), at, &holders).await {
                    Ok(()) => replaced.extend(ids),
                    Err(setback) => rejected.push((at, setback.into_rejection()?)),
                }
            }
        }
        rejected.into_iter().for_each(|(at, rejection)| self.fail(&session.inventory, at, rejection));
        replaced.sort();
        replaced.dedup();
        Ok(replaced)
    }

    /// Dry-runs a Service without the node ports that `holders` will free. One that is to be recreated has had its own.
    async fn try_successor(&self, cx: Context<'_>, at: usize, holders: &[&Value]) -> Result<(), Setback> {
        let step = &cx.plan.steps[at];
        let is_write = |finding: &&Finding| matches!(finding.verdict, Verdict::Write);
        let Some(finding) = self.slots[at].finding.as_deref().filter(is_write) else { return Ok(()) };
        let mut body = Intent::new(step, None, &finding.circumstances).body;
        holders.iter().for_each(|holder| Intent::drop_node_ports(&mut body, holder));
        let path = cx.resource(step)?.path(step.api_version(), step.id());
        match cx.apply(&body, |body| Request::apply(&path, MANAGER, body).dry_run()).await {
            // An address that is still taken may be among those about to be freed.
            Err(Setback::Rejected(rejection)) if rejection.is_about_a_taken_address() => Ok(()),
            answer => answer.map(drop),
        }
    }
}
