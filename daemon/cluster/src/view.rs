//! One reader's hold on a mirror.
//!
//! The management cluster has an inventory for each cluster of a fleet. With a mirror each, every one of them would
//! hold the objects of all, and wake for them. So readers on a shared client share mirrors, and each is woken only
//! for the objects that it has looked at.

use std::any::Any;
use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared, WeakShared};
use phasegate_manifest::ObjectId;
use serde_json::Value;
use tokio::sync::Notify;

use crate::audience::Listener;
use crate::mirror::{Mirror, Projection};
use crate::query::Query;
use crate::{Api, ClusterError};

type Listing<P> = BoxFuture<'static, Result<Arc<Mirror<P>>, ClusterError>>;

pub(crate) struct View<P: Projection> {
    mirror: Arc<Mirror<P>>,
    listener: Arc<Listener>,
    /// Keeps the mirror in the [`Commons`].
    _listing: Option<Shared<Listing<P>>>,
}

impl<P: Projection> View<P> {
    /// `changed` is notified whenever something that this reader has looked at changes.
    pub(crate) async fn list(
        api: &Api,
        query: Query,
        projection: P,
        changed: &Arc<Notify>,
    ) -> Result<Self, ClusterError> {
        let listing = api.commons().map(|commons| commons.listing(api, &query, &projection));
        let mirror = match &listing {
            Some(listing) => listing.clone().await?,
            None => Arc::new(Mirror::list(api, query, projection).await?),
        };
        let listener = mirror.audience().admit(changed);
        if listing.is_none() {
            listener.heed_all();
        }
        Ok(Self { mirror, listener, _listing: listing })
    }

    /// Starts the watch, if it has not been.
    pub(crate) fn follow(&mut self) {
        self.mirror.follow();
    }

    pub(crate) fn get(&self, id: &ObjectId) -> Option<P::Kept> {
        self.listener.heed(id);
        self.mirror.get(id)
    }

    pub(crate) fn last(&self, id: &ObjectId) -> Option<P::Kept> {
        self.listener.heed(id);
        self.mirror.last(id)
    }

    pub(crate) fn matching(&self, is_wanted: impl Fn(&P::Kept) -> bool) -> Vec<ObjectId> {
        self.listener.heed_all();
        self.mirror.matching(is_wanted)
    }

    /// The other readers are told here, since the watch will no longer find it news.
    pub(crate) fn note(&self, object: Value) {
        let id = self.query().resource.identify(&object);
        if self.mirror.note(object) {
            self.audience().tell(&id, Some(&self.listener));
        }
    }

    pub(crate) fn note_gone(&self, id: &ObjectId) {
        if self.mirror.note_gone(id) {
            self.audience().tell(id, Some(&self.listener));
        }
    }
}

impl<P: Projection> Deref for View<P> {
    type Target = Mirror<P>;

    fn deref(&self) -> &Mirror<P> {
        &self.mirror
    }
}

/// The mirrors of a shared client, each as an [`Entry`]. One lasts for as long as it has a reader.
#[derive(Default)]
pub(crate) struct Commons(Mutex<Vec<Box<dyn Any + Send>>>);

struct Entry<P: Projection> {
    query: Query,
    projection: P,
    listing: WeakShared<Listing<P>>,
}

impl Commons {
    /// Those who ask while it is under way get the same mirror, or the same error.
    fn listing<P: Projection>(&self, api: &Api, query: &Query, projection: &P) -> Shared<Listing<P>> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_same = |entry: &Entry<P>| entry.query == *query && entry.projection == *projection;
        let known = entries.iter().filter_map(|entry| entry.downcast_ref()).find(|entry| is_same(entry));
        let is_of_use = |listing: &Shared<Listing<P>>| {
            listing.peek().is_none_or(|listed| listed.as_ref().is_ok_and(|mirror| !mirror.is_defunct()))
        };
        if let Some(listing) = known.and_then(|entry| entry.listing.upgrade()).filter(is_of_use) {
            return listing;
        }
        let is_outdated = |entry: &Entry<P>| is_same(entry) || entry.listing.upgrade().is_none();
        entries.retain(|entry| !entry.downcast_ref().is_some_and(is_outdated));
        let listing = followed(api.clone(), query.clone(), projection.clone()).boxed().shared();
        if let Some(listing) = listing.downgrade() {
            entries.push(Box::new(Entry { query: query.clone(), projection: projection.clone(), listing }));
        }
        listing
    }
}

/// A reader that comes later takes it for current, so it is watched from the start.
async fn followed<P: Projection>(
    api: Api,
    query: Query,
    projection: P,
) -> Result<Arc<Mirror<P>>, ClusterError> {
    let mirror = Mirror::list(&api, query, projection).await?;
    mirror.follow();
    Ok(Arc::new(mirror))
}
