//! The guards that have to ask the cluster: whether a delete would harm an object that stays.

use phasegate_manifest::ObjectId;
use phasegate_plan::prune::{Contents, Departure, Fate, Hold, kept, may_refer_to};
use phasegate_plan::{Action, Cause, Rejection, references};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::Run;
use super::context::{Context, is_terminating};
use super::failure::Setback;
use crate::discovery::Resource;
use crate::inventory::{Inventory, Neighbours};
use crate::live::Tracking;
use crate::query::Query;
use crate::{ClusterError, Session};

/// An object that is left as it is, and what its live version refers to.
pub(super) type User = (ObjectId, Result<Vec<ObjectId>, Rejection>);

/// Serves one round of decisions, for which the other inventories are read at most once.
pub(super) struct Bystanders<'a> {
    run: &'a Run,
    cx: Context<'a>,
    inventory: &'a Inventory,
    neighbours: OnceCell<Neighbours>,
}

impl<'a> Bystanders<'a> {
    pub(super) fn new(run: &'a Run, session: &'a Session) -> Self {
        let cx = Context::new(session, &run.plan);
        Self { run, cx, inventory: &session.inventory, neighbours: OnceCell::new() }
    }

    pub(super) async fn neighbours(&self) -> Result<&Neighbours, ClusterError> {
        self.neighbours.get_or_try_init(|| self.inventory.neighbours(self.cx.api)).await
    }

    /// Why an object that passes its own guards may not be deleted, for good or to be recreated.
    pub(super) async fn objection(&self, id: &ObjectId, live: &Value) -> Result<Option<Hold>, Setback> {
        let Neighbours { listed, damaged } = self.neighbours().await?;
        let shared = listed.get(id).cloned().map(Hold::Shared).or(damaged.clone().map(Hold::MaybeShared));
        let Some(contents) = Contents::of(id, live).filter(|_| shared.is_none()) else { return Ok(shared) };
        let theirs = listed.iter().filter(|(id, _)| contents.include(id)).min();
        let staying = match theirs {
            Some((id, cluster)) => Some((id.clone(), Hold::Shared(cluster.clone()))),
            None => self.staying_among(&contents).await?,
        };
        Ok(staying.map(|(id, hold)| Hold::Contains(id, Box::new(hold))))
    }

    /// The inventory would not do: an object that asks to be kept leaves it.
    async fn staying_among(&self, contents: &Contents<'_>) -> Result<Option<(ObjectId, Hold)>, Setback> {
        let cx = self.cx;
        for (id, _) in self.inventory.records().filter(|(id, _)| contents.include(id)) {
            match cx.discovery.resource(id.group_kind()) {
                Err(rejection) if rejection.cause != Cause::UnknownKind => return Err(rejection.into()),
                _ => {}
            }
        }
        let query = |resource: &Resource| {
            let all = Tracking::labelled(resource).query;
            match contents {
                Contents::Namespace(name) => {
                    resource.namespaced.then(|| Query { namespace: Some((*name).to_owned()), ..all })
                }
                Contents::Kind(kind, stored) => (resource.kind == *kind)
                    .then(|| Query { api_version: resource.version_or_preferred(stored).to_owned(), ..all }),
            }
        };
        let queries = cx.discovery.all().filter(|resource| resource.manageable).filter_map(query);
        let found = cx.all(queries.map(|query| self.staying_in(query)).collect()).await?;
        Ok(found.into_iter().flatten().min_by(|(a, _), (b, _)| a.cmp(b)))
    }

    async fn staying_in(&self, query: Query) -> Result<Vec<(ObjectId, Hold)>, ClusterError> {
        query.applied_by_us(self.cx.api, |id, live| self.why_it_stays(&id, live).map(|hold| (id, hold))).await
    }

    /// For an object of ours that is not in git. `live` needs only its metadata.
    fn why_it_stays(&self, id: &ObjectId, live: &Value) -> Option<Hold> {
        if is_terminating(live) {
            return None;
        }
        let leaving = self.run.leaving.get(id).map(|leaving| &leaving.record);
        let Some(record) = leaving.or(self.inventory.get(id)) else { return kept(id, live) };
        if self.run.suspended.contains(&record.component) {
            return Some(Hold::Suspended(record.component.clone()));
        }
        match (Departure { id, record, live, is_desired_uid: false, shared_with: None }).fate(self.cx.plan) {
            Fate::Hold(hold) | Fate::Release(hold) => Some(hold),
            Fate::Delete | Fate::Forget => None,
        }
    }

    /// Reads those of `left_alone` that may refer to one of `doomed`. Git is no guide to what they hold now.
    pub(super) async fn users(
        &self,
        left_alone: &[ObjectId],
        doomed: &[&ObjectId],
    ) -> Result<Vec<User>, ClusterError> {
        let suspects = left_alone.iter().filter(|user| doomed.iter().any(|id| may_refer_to(user, id)));
        let reads = suspects.map(|user| async move {
            let named = match self.cx.get(user, "").await {
                Ok(live) => Ok(live.map(|live| references(user, &live)).unwrap_or_default()),
                Err(setback) => Err(setback.into_rejection()?),
            };
            Ok((user.clone(), named))
        });
        let mut users = self.cx.all(reads.collect()).await?;
        users.sort_by(|(a, _), (b, _)| a.cmp(b));
        Ok(users)
    }
}

/// The hold on an object that one of `users` refers to.
pub(super) fn in_use(users: &[User], id: &ObjectId) -> Result<Option<Hold>, Rejection> {
    for (user, named) in users.iter().filter(|(user, _)| may_refer_to(user, id)) {
        let unknown = |rejection: &Rejection| {
            Rejection::new(rejection.cause, format!("{user} may still use it, and cannot be read"))
        };
        if named.as_ref().map_err(unknown)?.contains(id) {
            return Ok(Some(Hold::InUse(user.clone())));
        }
    }
    Ok(None)
}

impl Run {
    /// The recorded objects that do not follow git: those that are suspended, and those whose recreation is held.
    pub(super) fn left_alone(&self, inventory: &Inventory) -> Vec<ObjectId> {
        let is_held = |at: usize| self.slots[at].change.as_ref().is_some_and(|it| it.action == Action::Held);
        let steps = (0..self.slots.len()).filter(|at| self.is_suspended(*at) || is_held(*at));
        let desired = steps.map(|at| self.plan.steps[at].id()).filter(|id| inventory.get(id).is_some());
        let dropped = inventory.records().filter(|(id, record)| {
            self.suspended.contains(&record.component) && self.plan.find(id).is_none()
        });
        desired.chain(dropped.map(|(id, _)| id)).cloned().collect()
    }
}
