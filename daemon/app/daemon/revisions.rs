//! The revisions that the daemon works from. None becomes a [`Checkout`] without passing the signature check.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use phasegate_source::{Snapshot, Source, WatchGuard};
use phasegate_spec::{ClusterSpec, Inputs};

use super::rendering::Rendering;
use crate::checkout::{Checkout, Groundwork};
use crate::error::{Error, blocking};
use crate::trust;

/// How far back to look for a commit that says how to reach a cluster.
const HISTORY: usize = 100;

/// Cheap to clone.
#[derive(Clone)]
pub struct Revisions {
    pub source: Arc<Source>,
    pub branch: Option<String>,
    inputs: Inputs,
    trusted_keys: Option<PathBuf>,
    /// Older commits that are being rendered, so that the clusters of a held wave share the work.
    in_use: Arc<Mutex<HashMap<String, Weak<Checkout>>>>,
    /// That of the revision that was read last.
    groundwork: Arc<Mutex<Groundwork>>,
}

impl Revisions {
    pub fn new(
        source: Source,
        branch: Option<String>,
        inputs: Inputs,
        trusted_keys: Option<PathBuf>,
    ) -> Self {
        Self {
            source: Arc::new(source),
            branch,
            inputs,
            trusted_keys,
            in_use: Arc::default(),
            groundwork: Arc::default(),
        }
    }

    /// Whether the files can change while the revision stays the same.
    pub fn follows_working_tree(&self) -> bool {
        self.source.is_working_tree() && self.branch.is_none()
    }

    pub fn watch(&self, on_change: impl Fn() + Send + 'static) -> Result<Option<WatchGuard>, Error> {
        Ok(self.follows_working_tree().then(|| self.source.watch(on_change)).transpose()?)
    }

    pub async fn head(&self) -> Result<Snapshot, Error> {
        self.with(|this| Ok(this.source.snapshot(this.branch.as_deref())?)).await
    }

    /// Where the branch was when it was last fetched.
    pub async fn cached_head(&self) -> Result<Snapshot, Error> {
        self.with(|this| Ok(this.source.cached(this.branch.as_deref())?)).await
    }

    pub async fn checkout(&self, snapshot: Snapshot) -> Result<Arc<Checkout>, Error> {
        self.with(|this| this.admit(snapshot)).await
    }

    /// A cluster at a commit other than the head, which is fetched if need be.
    pub fn rendering(&self, revision: &str, cluster: &str) -> Rendering {
        let (this, sha, cluster) = (self.clone(), revision.to_owned(), cluster.to_owned());
        Rendering::new(revision, move || {
            let in_use = || this.in_use.lock().unwrap_or_else(PoisonError::into_inner);
            let shared = in_use().get(&sha).and_then(Weak::upgrade);
            let checkout = shared.map_or_else(|| this.admit(this.source.snapshot(Some(&sha))?), Ok)?;
            in_use().retain(|_, checkout| checkout.strong_count() > 0);
            in_use().insert(sha.clone(), Arc::downgrade(&checkout));
            Ok(checkout.plans(&cluster)?)
        })
    }

    /// Whether taking `head` could undo a commit that another replica has seen and this one has not.
    pub async fn may_be_stale(&self, head: &str, applied: &str) -> bool {
        let (head, applied) = (head.to_owned(), applied.to_owned());
        let is_commit = applied.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_current = self.with(move |this| {
            Ok(this.source.is_ancestor(&applied, &head).unwrap_or(false)
                || this.source.snapshot(this.branch.as_deref())?.revision == head)
        });
        is_commit && !is_current.await.unwrap_or(false)
    }

    /// For a start on a broken commit: the newest readable spec of some clusters, or of each cluster there last was.
    pub async fn last_readable(
        &self,
        revision: &str,
        mut wanted: Option<Vec<String>>,
    ) -> Result<BTreeMap<String, ClusterSpec>, Error> {
        let revision = revision.trim_end_matches("-dirty").to_owned();
        self.with(move |this| {
            let mut specs = BTreeMap::new();
            for sha in this.source.ancestors(&revision, HISTORY)? {
                let snapshot = this.source.cached(Some(&sha)).ok();
                let Some(checkout) = snapshot.and_then(|snapshot| this.admit(snapshot).ok()) else {
                    continue;
                };
                let names = wanted.get_or_insert_with(|| checkout.repository.cluster_names());
                specs.extend(
                    names
                        .iter()
                        .filter_map(|name| Some((name.clone(), checkout.repository.cluster(name).ok()?))),
                );
                names.retain(|name| !specs.contains_key(name));
                if names.is_empty() {
                    break;
                }
            }
            Ok(specs)
        })
        .await
    }

    fn admit(&self, snapshot: Snapshot) -> Result<Arc<Checkout>, Error> {
        let snapshot = trust::admit(&self.source, snapshot, self.trusted_keys.as_deref())?;
        let groundwork = || self.groundwork.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = groundwork().clone();
        let checkout = Checkout::after(earlier, snapshot, &self.inputs)?;
        *groundwork() = checkout.groundwork();
        Ok(Arc::new(checkout))
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(Self) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let this = self.clone();
        blocking(move || work(this)).await
    }
}
