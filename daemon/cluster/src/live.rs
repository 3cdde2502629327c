//! What we know of our objects in a cluster, from one list and one watch for each kind.

use std::collections::HashMap;
use std::sync::Arc;

use phasegate_manifest::{GroupKind, ObjectId, digest, remove_pointer};
use phasegate_plan::names::MANAGED_LABEL;
use phasegate_plan::{Fingerprint, Health, Managers, Rejection, is_unready_node};
use serde_json::Value;
use tokio::sync::Notify;

use crate::discovery::Resource;
use crate::mirror::Projection;
use crate::query::Query;
use crate::view::View;
use crate::{Api, ClusterError};

/// One object, as little of it as will do.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Seen {
    /// Stays as it is through updates that change only the status.
    pub(crate) fingerprint: Fingerprint,
    pub(crate) sight: Sight,
    /// The uids in the ownerReferences that we set.
    pub(crate) owners: Vec<String>,
    /// For a kind with a status and no generation, a digest of everything else.
    content: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Sight {
    MetadataOnly,
    /// By the standard rules. Thousands may be starting at once, and a verdict is far smaller than its object.
    Judged(Health),
    /// Of a kind with rules of its own.
    Whole(Arc<Value>),
}

/// How one kind is to be tracked.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tracking {
    pub(crate) query: Query,
    pub(crate) keep_whole: bool,
}

impl Tracking {
    pub(crate) fn labelled(resource: &Resource) -> Self {
        let selector = Some(("labelSelector", format!("{MANAGED_LABEL}=true")));
        Self { query: Query { selector, metadata_only: true, ..Query::all(resource) }, keep_whole: false }
    }
}

#[derive(Clone, PartialEq)]
struct Summary {
    keep_whole: bool,
}

impl Projection for Summary {
    type Kept = Arc<Seen>;

    fn keep(
        &self,
        id: &ObjectId,
        mut object: Value,
        is_whole: bool,
        previous: Option<&Arc<Seen>>,
    ) -> Arc<Seen> {
        let (fingerprint, owners) = (Fingerprint::of(&object), Managers::our_owners(&object));
        for noise in ["/metadata/managedFields", "/metadata/resourceVersion"] {
            remove_pointer(&mut object, noise);
        }
        let health = (is_whole && !self.keep_whole).then(|| Health::of(id, &object));
        let status = remove_pointer(&mut object, "/status");
        let content = (status.is_some() && fingerprint.shape.is_none()).then(|| digest(&object));
        let same_as = |previous: &&Arc<Seen>| {
            let same_digest = content.is_some()
                && previous.content == content
                && previous.fingerprint.fields == fingerprint.fields;
            same_digest || previous.fingerprint.is_same_content(&fingerprint)
        };
        let fingerprint =
            previous.filter(same_as).map_or(fingerprint.clone(), |previous| previous.fingerprint.clone());
        let sight = match (is_whole, health) {
            (false, _) => Sight::MetadataOnly,
            (true, Some(health)) => Sight::Judged(health),
            (true, None) => {
                object["status"] = status.unwrap_or_default();
                Sight::Whole(Arc::new(object))
            }
        };
        Arc::new(Seen { fingerprint, sight, owners, content })
    }
}

#[derive(Clone, PartialEq)]
struct Unready;

impl Projection for Unready {
    type Kept = bool;

    fn keep(&self, _: &ObjectId, node: Value, _: bool, _: Option<&bool>) -> bool {
        is_unready_node(&node)
    }
}

pub(crate) struct Live {
    api: Api,
    changed: Arc<Notify>,
    kinds: HashMap<GroupKind, View<Summary>>,
    /// Kinds that could not be listed. Nothing is known of them, which is not the same as their being empty.
    unlisted: HashMap<GroupKind, Rejection>,
    last_wanted: Vec<GroupKind>,
    nodes: Option<View<Unready>>,
}

impl Live {
    pub(crate) fn new(api: &Api, changed: &Arc<Notify>) -> Self {
        Self {
            api: api.clone(),
            changed: changed.clone(),
            kinds: HashMap::new(),
            unlisted: HashMap::new(),
            last_wanted: Vec::new(),
            nodes: None,
        }
    }

    /// Tracks these kinds, listing those that are new.
    pub(crate) async fn track(&mut self, wanted: Vec<Tracking>) -> Result<(), ClusterError> {
        let is_as_wanted = |mirror: &View<Summary>, tracking: &Tracking| {
            *mirror.query() == tracking.query && mirror.projection().keep_whole == tracking.keep_whole
        };
        // A refused commit and the last good one take turns, so a kind is dropped only after both passed it over.
        let spared = std::mem::replace(
            &mut self.last_wanted,
            wanted.iter().map(|tracking| tracking.query.resource.kind.clone()).collect(),
        );
        self.kinds.retain(|kind, mirror| {
            let tracking = wanted.iter().find(|tracking| tracking.query.resource.kind == *kind);
            !mirror.is_defunct()
                && tracking.map_or(spared.contains(kind), |tracking| is_as_wanted(mirror, tracking))
        });
        self.unlisted.clear();
        let (api, changed) = (&self.api, &self.changed);
        let missing =
            wanted.into_iter().filter(|tracking| !self.kinds.contains_key(&tracking.query.resource.kind));
        let lists = missing.map(|Tracking { query, keep_whole }| async move {
            (query.resource.kind.clone(), View::list(api, query, Summary { keep_whole }, changed).await)
        });
        for (kind, listed) in futures::future::join_all(lists.collect::<Vec<_>>()).await {
            match listed {
                Ok(mirror) => drop(self.kinds.insert(kind, mirror)),
                Err(ClusterError::Status { code, status, .. }) => {
                    drop(self.unlisted.insert(kind, Rejection::from_status(code, &status)))
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Whether discovery is out of date about a kind that we track.
    pub(crate) fn has_lost_a_kind(&self) -> bool {
        !self.unlisted.is_empty() || self.kinds.values().any(|mirror| mirror.is_defunct())
    }

    pub(crate) fn follow(&mut self) {
        self.kinds.values_mut().for_each(View::follow);
        self.nodes.iter_mut().for_each(View::follow);
    }

    pub(crate) fn unlisted(&self, kind: &str) -> Option<&Rejection> {
        self.unlisted.get(kind)
    }

    /// Why our role may not list a kind.
    pub(crate) fn forbidden(&self, kind: &str) -> Option<&Rejection> {
        self.unlisted(kind).filter(|rejection| rejection.cause == phasegate_plan::Cause::Denied)
    }

    /// `None` for an object that does not exist or does not carry our label.
    pub(crate) fn get(&self, id: &ObjectId) -> Option<Arc<Seen>> {
        self.kinds.get(id.group_kind())?.get(id)
    }

    /// As last seen, even if it has been deleted since.
    pub(crate) fn last(&self, id: &ObjectId) -> Option<Arc<Seen>> {
        self.kinds.get(id.group_kind())?.last(id)
    }

    /// The fingerprint by which the watch knows `object`, which a change of status alone has not moved.
    pub(crate) fn fingerprint_of(&self, id: &ObjectId, object: &Value) -> Fingerprint {
        let summary = Summary { keep_whole: false };
        summary.keep(id, object.clone(), true, self.get(id).as_ref()).fingerprint.clone()
    }

    /// Notes what a request for `id` returned.
    pub(crate) fn note(&self, id: &ObjectId, object: Option<&Value>) {
        let Some(mirror) = self.kinds.get(id.group_kind()) else { return };
        match object.filter(|object| object["metadata"]["labels"][MANAGED_LABEL] == "true") {
            Some(object) => mirror.note(object.clone()),
            None => mirror.note_gone(id),
        }
    }

    /// Reads the status of every object of a kind that was listed by its metadata.
    pub(crate) async fn list_whole(&self, kind: &str) -> Result<(), ClusterError> {
        let Some(mirror) = self.kinds.get(kind) else { return Ok(()) };
        let query = Query { metadata_only: false, ..mirror.query().clone() };
        query.list(&self.api, |object| mirror.note(object)).await.map(drop)
    }

    /// The objects that we gave an ownerReference to `uid`.
    pub(crate) fn owned_by(&self, uid: &str) -> Vec<ObjectId> {
        self.kinds
            .values()
            .flat_map(|mirror| mirror.matching(|seen| seen.owners.iter().any(|owner| owner == uid)))
            .collect()
    }

    /// Nodes are many and busy, so they are watched only while the CNI's node agent is waited for.
    pub(crate) async fn track_nodes(&mut self, wanted: bool) -> Result<(), ClusterError> {
        if !wanted {
            self.nodes = None;
        } else if self.nodes.is_none() {
            let query = Query::all(&Resource::core("Node", "nodes", false));
            self.nodes = Some(View::list(&self.api, query, Unready, &self.changed).await?);
        }
        Ok(())
    }

    pub(crate) fn unready_nodes(&self) -> i64 {
        self.nodes.as_ref().map_or(0, |nodes| nodes.matching(|is_unready| *is_unready).len() as i64)
    }
}
