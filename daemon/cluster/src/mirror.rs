//! A local copy of one collection: listed once, then kept current by a watch.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use http_body_util::BodyExt;
use phasegate_manifest::{Json, ObjectId};
use serde_json::Value;
use tokio::io::AsyncBufReadExt;
use tokio::task::AbortHandle;
use tokio::time::Instant;

use crate::audience::Audience;
use crate::query::Query;
use crate::{Api, ClusterError};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);

/// What a mirror keeps of an object.
pub(crate) trait Projection: Clone + PartialEq + Send + Sync + 'static {
    type Kept: Clone + PartialEq + Send;

    /// `is_whole` is false for an item of a metadata-only list.
    fn keep(&self, id: &ObjectId, object: Value, is_whole: bool, previous: Option<&Self::Kept>)
    -> Self::Kept;
}

struct Entry<T> {
    version: u64,
    /// A deleted object stays until the next list, so that a late answer cannot bring it back.
    exists: bool,
    kept: T,
}

struct State<T> {
    entries: HashMap<ObjectId, Entry<T>>,
    /// Where the watch resumes.
    version: String,
    /// The version of the last list. What is no newer, and was not in it, has been deleted.
    listed_at: u64,
    is_defunct: bool,
}

struct Shared<P: Projection> {
    api: Api,
    query: Query,
    projection: P,
    audience: Audience,
    state: Mutex<State<P::Kept>>,
}

pub(crate) struct Mirror<P: Projection> {
    shared: Arc<Shared<P>>,
    watch: OnceLock<AbortHandle>,
}

impl<P: Projection> Mirror<P> {
    pub(crate) async fn list(api: &Api, query: Query, projection: P) -> Result<Self, ClusterError> {
        let state = Mutex::new(State {
            entries: HashMap::new(),
            version: String::new(),
            listed_at: 0,
            is_defunct: false,
        });
        let shared =
            Arc::new(Shared { api: api.clone(), query, projection, audience: Audience::default(), state });
        shared.list().await?;
        Ok(Self { shared, watch: OnceLock::new() })
    }

    /// Starts the watch, from the list's version, so nothing in between is missed.
    pub(crate) fn follow(&self) {
        self.watch.get_or_init(|| tokio::spawn(self.shared.clone().follow()).abort_handle());
    }

    /// Told whenever the watch changes what is kept.
    pub(crate) fn audience(&self) -> &Audience {
        &self.shared.audience
    }

    pub(crate) fn query(&self) -> &Query {
        &self.shared.query
    }

    pub(crate) fn projection(&self) -> &P {
        &self.shared.projection
    }

    /// Whether the kind, or this version of it, has gone from the cluster.
    pub(crate) fn is_defunct(&self) -> bool {
        self.shared.state().is_defunct
    }

    pub(crate) fn get(&self, id: &ObjectId) -> Option<P::Kept> {
        self.shared.state().entries.get(id).filter(|entry| entry.exists).map(|entry| entry.kept.clone())
    }

    /// The object as it was last seen, even if it has been deleted since.
    pub(crate) fn last(&self, id: &ObjectId) -> Option<P::Kept> {
        self.shared.state().entries.get(id).map(|entry| entry.kept.clone())
    }

    pub(crate) fn matching(&self, is_wanted: impl Fn(&P::Kept) -> bool) -> Vec<ObjectId> {
        let state = self.shared.state();
        state
            .entries
            .iter()
            .filter(|(_, entry)| entry.exists && is_wanted(&entry.kept))
            .map(|(id, _)| id.clone())
            .collect()
    }

    /// Notes an object that a request returned, which may be ahead of the watch or behind it. True if it is news.
    pub(crate) fn note(&self, object: Value) -> bool {
        self.shared.note(object, true, true)
    }

    pub(crate) fn note_gone(&self, id: &ObjectId) -> bool {
        self.shared.state().entries.get_mut(id).is_some_and(|entry| std::mem::take(&mut entry.exists))
    }
}

impl<P: Projection> Drop for Mirror<P> {
    fn drop(&mut self) {
        self.watch.get().into_iter().for_each(AbortHandle::abort);
    }
}

impl<P: Projection> Shared<P> {
    fn state(&self) -> MutexGuard<'_, State<P::Kept>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// True if that changed anything.
    fn note(&self, object: Value, is_whole: bool, exists: bool) -> bool {
        let id = self.query.resource.identify(&object);
        let version = object["metadata"]["resourceVersion"].text().parse().unwrap_or_default();
        let mut state = self.state();
        let previous = state.entries.get(&id);
        if previous.map_or((1..=state.listed_at).contains(&version), |previous| previous.version > version) {
            return false;
        }
        let kept = self.projection.keep(&id, object, is_whole, previous.map(|previous| &previous.kept));
        let is_news = previous.is_none_or(|previous| previous.exists != exists || previous.kept != kept);
        state.entries.insert(id, Entry { version, exists, kept });
        is_news
    }

    async fn list(&self) -> Result<(), ClusterError> {
        // After etcd is restored from a backup, versions go backwards.
        self.state().entries.values_mut().for_each(|entry| entry.version = 0);
        self.state().listed_at = 0;
        let mut listed = HashSet::new();
        let note = |object: Value| {
            listed.insert(self.query.resource.identify(&object));
            self.note(object, !self.query.metadata_only, true);
        };
        let version = self.query.list(&self.api, note).await?;
        let (mut state, listed_at) = (self.state(), version.parse().unwrap_or_default());
        state.entries.retain(|id, entry| listed.contains(id) || entry.version > listed_at);
        (state.version, state.listed_at) = (version, listed_at);
        Ok(())
    }

    async fn follow(self: Arc<Self>) {
        let (mut backoff, mut must_list) = (FIRST_BACKOFF, false);
        loop {
            if must_list {
                let listed = self.list().await;
                must_list = listed.is_err();
                self.state().is_defunct = listed.is_err_and(|error| error.code() == Some(404));
                self.audience.tell_all();
            }
            let started = Instant::now();
            // A watch that merely broke off resumes. One that the server refused has missed events, and a server
            // that was away may be back with an etcd from a backup.
            if !must_list && let Err(error) = self.watch().await {
                tracing::debug!(kind = %self.query.resource.kind, %error, "listing again");
                must_list = true;
            }
            backoff = if started.elapsed() > LONGEST_BACKOFF {
                FIRST_BACKOFF
            } else {
                (backoff * 2).min(LONGEST_BACKOFF)
            };
            tokio::time::sleep(backoff).await;
        }
    }

    async fn watch(&self) -> Result<(), ClusterError> {
        let version = self.state().version.clone();
        let request = self
            .query
            .request()
            .query("watch", "true")
            .query("allowWatchBookmarks", "true")
            .query("resourceVersion", &version);
        let chunks =
            self.api.stream(request).await?.into_data_stream().map_err(std::io::Error::other).boxed();
        let mut lines = tokio_util::io::StreamReader::new(chunks).lines();
        // Bookmarks come about once a minute, so a longer silence is a connection that has stalled.
        while let Ok(Ok(Some(line))) = tokio::time::timeout(self.api.timeout * 3, lines.next_line()).await {
            let Ok(mut event) = serde_json::from_str::<Value>(&line) else { break };
            let object = event.get_mut("object").map(Value::take).unwrap_or_default();
            if event["type"] == "ERROR" {
                return Err(ClusterError::Status { request: "a watch".into(), code: 410, status: object });
            }
            self.state().version = object["metadata"]["resourceVersion"].text().to_owned();
            let id = self.query.resource.identify(&object);
            if event["type"] != "BOOKMARK" && self.note(object, true, event["type"] != "DELETED") {
                self.audience.tell(&id, None);
            }
        }
        Ok(())
    }
}
