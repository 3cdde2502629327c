//! Which kinds a run has to know about, and which of its objects exist.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use phasegate_manifest::ObjectId;
use phasegate_plan::Health;
use phasegate_plan::names::CRD;

use super::Run;
use super::context::Context;
use crate::discovery::{Discovery, Resource};
use crate::live::Tracking;
use crate::query::Query;
use crate::{ClusterError, Session};

/// Up to this many objects of a kind are looked up one by one, and more by a list.
pub(super) const FEW: usize = 4;

impl Run {
    /// Brings discovery, the plan's scopes and the tracked kinds up to date.
    pub(super) async fn track(&mut self, session: &mut Session) -> Result<(), ClusterError> {
        if session.discovered_at.elapsed() > crate::session::DISCOVERY_IS_FRESH
            && self.doubts_discovery(session)
        {
            session.discovery = Discovery::read(&session.api).await?;
            session.discovered_at = tokio::time::Instant::now();
        }
        if let Some(plan) = self.plan.rescoped(|kind| Some(session.discovery.resource(kind).ok()?.namespaced))
        {
            let mut rescoped = Self::new(Arc::new(plan?), self.options);
            // Steps keep their places, so what has been done to the others still stands.
            for (at, slot) in std::mem::take(&mut self.slots).into_iter().enumerate() {
                if self.plan.steps[at].id() == rescoped.plan.steps[at].id() {
                    rescoped.slots[at] = slot;
                }
            }
            *self = rescoped;
        }
        let is_unknown = |id: &ObjectId| {
            self.plan.find(id).is_none() && session.discovery.resource(id.group_kind()).is_err()
        };
        if !session.inventory.is_whole || session.inventory.records().any(|(id, _)| is_unknown(id)) {
            session.discovery.complete(&session.api).await?;
        }
        if !session.inventory.is_whole {
            let found = session.inventory.recover(&session.api, &session.discovery).await?;
            self.warnings.extend((found > 0).then(|| {
                format!("the inventory was lost or damaged; {found} objects were found again in the cluster")
            }));
        }
        let wanted = self.kinds(session);
        session.live.track(wanted).await
    }

    /// Whether something is about to be tried that the known kinds would not allow.
    fn doubts_discovery(&self, session: &Session) -> bool {
        let is_unserved = |at: usize| {
            let (step, slot) = (&self.plan.steps[at], &self.slots[at]);
            slot.failure.as_ref().is_none_or(|failure| failure.is_due())
                && !session
                    .discovery
                    .resource(step.id().group_kind())
                    .is_ok_and(|resource| resource.serves(step.api_version()))
        };
        let changed_a_kind = |at: usize| {
            self.slots[at].written
                && self.plan.steps[at].id().group_kind() == CRD
                && self.last_write > Some(session.discovered_at)
        };
        session.live.has_lost_a_kind()
            || (0..self.slots.len()).any(|at| is_unserved(at) || changed_a_kind(at))
            || session.inventory.records().any(|(id, _)| {
                self.plan.find(id).is_none() && session.discovery.resource(id.group_kind()).is_err()
            })
    }

    fn kinds(&self, session: &Session) -> Vec<Tracking> {
        let mut kinds: BTreeMap<&str, Tracking> = BTreeMap::new();
        for step in self.plan.steps.iter() {
            let Ok(resource) = session.discovery.resource(step.id().group_kind()) else { continue };
            let tracking = kinds.entry(step.id().group_kind()).or_insert_with(|| {
                let mut tracking = Tracking::labelled(resource);
                tracking.query.api_version = resource.version_or_preferred(step.api_version()).to_owned();
                tracking.query.metadata_only =
                    !session.options.all_health || Health::is_instant(step) || step.id().group_kind() == CRD;
                tracking
            });
            tracking.keep_whole |= Health::is_special(step);
        }
        for (id, _) in session.inventory.records() {
            if let Ok(resource) = session.discovery.resource(id.group_kind()) {
                kinds.entry(id.group_kind()).or_insert_with(|| Tracking::labelled(resource));
            }
        }
        kinds.into_values().collect()
    }
}

/// Those of the steps that surely do not exist. Without our label, an object shows only in a list of its whole kind.
pub(super) async fn absent(cx: Context<'_>, steps: &[usize]) -> Result<HashSet<usize>, ClusterError> {
    let mut unseen: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for at in steps {
        let id = cx.plan.steps[*at].id();
        if cx.live.get(id).is_none() {
            unseen.entry(id.group_kind()).or_default().push(*at);
        }
    }
    let many = unseen.into_iter().filter(|(_, steps)| steps.len() > FEW);
    let lists = many
        .filter_map(|(kind, steps)| Some(absent_of_kind(cx, cx.discovery.resource(kind).ok()?, steps)))
        .collect();
    Ok(cx.all(lists).await?.into_iter().flatten().collect())
}

async fn absent_of_kind(
    cx: Context<'_>,
    resource: &Resource,
    mut steps: Vec<usize>,
) -> Result<Vec<usize>, ClusterError> {
    let id = |at: &usize| cx.plan.steps[*at].id();
    let namespace =
        id(&steps[0]).namespace().filter(|first| steps.iter().all(|at| id(at).namespace() == Some(first)));
    let query =
        Query { namespace: namespace.map(str::to_owned), metadata_only: true, ..Query::all(resource) };
    let mut existing: HashSet<ObjectId> = HashSet::new();
    match query.list(cx.api, |object| _ = existing.insert(resource.identify(&object))).await {
        Ok(_) => steps.retain(|at| !existing.contains(id(at))),
        // Each will be asked for by name, and get its own error.
        Err(ClusterError::Status { .. }) => steps.clear(),
        Err(error) => return Err(error),
    }
    Ok(steps)
}
