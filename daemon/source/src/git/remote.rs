//! The commits of a remote, by way of the cache.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use git2::{Oid, Repository};
use phasegate_manifest::RepoPath;

use super::commit_tree::{self, CommitTree};
use super::fetch::{Connector, Fetched};
use super::store::{self, Cache, Store};
use super::{Endpoint, history, merge};
use crate::{Merge, Snapshot, SourceError, SourceOptions, lock};

/// Bytes that one pull request may bring.
const PULL_REQUEST_BYTES: usize = 512 << 20;

pub(crate) struct Remote {
    connector: Arc<Connector>,
    cache: Arc<Cache>,
    root: RepoPath,
    /// Held only to clone or replace it, so that reading the cache never waits for the network.
    store: Mutex<Arc<Store>>,
    /// Held during a fetch for a snapshot. Pull requests have a lock of their own, and so delay none.
    following: Mutex<()>,
    previewing: Mutex<()>,
}

impl Remote {
    pub(crate) fn open(
        endpoint: Endpoint,
        root: RepoPath,
        options: &SourceOptions,
    ) -> Result<Self, SourceError> {
        let cache = Cache::open(options.cache_dir.as_deref(), &endpoint.url)?;
        let known_hosts = options.credentials.known_hosts_file.as_deref().filter(|_| endpoint.is_ssh);
        let ssh_home = known_hosts.map(|file| cache.ssh_home(file)).transpose()?;
        let (credentials, timeout) = (options.credentials.clone(), options.timeout);
        let connector = Arc::new(Connector { endpoint, credentials, timeout, ssh_home });
        let store = Mutex::new(cache.latest()?);
        Ok(Self { connector, cache, root, store, following: Mutex::default(), previewing: Mutex::default() })
    }

    pub(crate) fn url(&self) -> &str {
        &self.connector.endpoint.url
    }

    pub(crate) fn store(&self) -> Arc<Store> {
        lock(&self.store).clone()
    }

    pub(crate) fn snapshot(&self, rev: Option<&str>) -> Result<Snapshot, SourceError> {
        if rev.is_some_and(history::is_full_sha)
            && !self.store().is_worn_out()
            && let Ok(snapshot) = self.cached(rev)
        {
            return Ok(snapshot);
        }
        self.fetching(|store| self.read(store, self.fetch(store, rev, usize::MAX)?))
    }

    pub(crate) fn cached(&self, rev: Option<&str>) -> Result<Snapshot, SourceError> {
        let (store, rev) = (self.store(), rev.unwrap_or("HEAD"));
        let repository = store.repository()?;
        let names = [rev.to_owned(), format!("refs/heads/{rev}"), format!("refs/tags/{rev}")];
        let mut names = names.iter().filter(|_| !history::is_full_sha(rev));
        let commit = match names.find_map(|name| store::recall(&repository, name)) {
            Some(commit) => commit,
            None => match self.find(&store, &repository, rev) {
                Err(SourceError::UnknownRevision { place, rev }) => {
                    return Err(SourceError::NotCached { endpoint: place, rev });
                }
                result => result?,
            },
        };
        self.read(&store, commit)
    }

    pub(crate) fn default_branch(&self) -> Result<String, SourceError> {
        let branch = match self.connector.fetch(&self.store(), None, usize::MAX)? {
            Fetched::Reference { name, .. } => name.strip_prefix("refs/heads/").map(str::to_owned),
            Fetched::Everything => None,
        };
        branch.ok_or_else(|| SourceError::NoDefaultBranch(self.url().to_owned()))
    }

    pub(crate) fn merge_preview(&self, base_sha: &str, head_ref: &str) -> Result<Merge, SourceError> {
        let _previewing = lock(&self.previewing);
        let preview = |store: &Arc<Store>| {
            let base = match self.find(store, &store.repository()?, base_sha) {
                Err(SourceError::UnknownRevision { .. }) => self.fetch(store, Some(base_sha), usize::MAX)?,
                result => result?,
            };
            let head = self.fetch(store, Some(head_ref), PULL_REQUEST_BYTES)?;
            merge::preview(store, base, head, head_ref, &self.root)
        };
        match preview(&self.store()) {
            // A store of its own, since replacing the shared one would make snapshots wait.
            Err(SourceError::Damaged { .. }) => preview(&Cache::open(None, self.url())?.latest()?),
            result => result,
        }
    }

    /// Runs `fetch` on the store, or on a new one if that is damaged. The old one is given up only once the new
    /// one works, since it may be all there is while the remote is down.
    fn fetching<T>(&self, fetch: impl Fn(&Arc<Store>) -> Result<T, SourceError>) -> Result<T, SourceError> {
        let _following = lock(&self.following);
        let old = self.store();
        if !old.is_worn_out() {
            match fetch(&old) {
                Err(error @ SourceError::Damaged { .. }) => {
                    tracing::warn!(%error, "fetching everything again")
                }
                result => return result,
            }
        }
        let new = old.successor()?;
        if let Some(known_hosts) =
            self.connector.ssh_home.as_ref().and(self.connector.credentials.known_hosts_file.as_ref())
        {
            // The damage may be that the whole cache was deleted.
            self.cache.ssh_home(known_hosts)?;
        }
        let result = fetch(&new);
        match result {
            Ok(_) => std::mem::replace(&mut *lock(&self.store), new).retire(),
            Err(_) => new.retire(),
        }
        result
    }

    fn fetch(&self, store: &Arc<Store>, rev: Option<&str>, most_bytes: usize) -> Result<Oid, SourceError> {
        let fetched = self.connector.fetch(store, rev, most_bytes)?;
        let (repository, rev) = (store.repository()?, rev.unwrap_or("HEAD"));
        let (name, commit) = match fetched {
            Fetched::Everything => {
                let commit = self.find(store, &repository, rev)?;
                (commit.to_string(), commit)
            }
            Fetched::Reference { name, target } => {
                let object = repository.find_object(target, None).map_err(|error| store.damaged(&error))?;
                let not_a_commit =
                    |_| SourceError::UnknownRevision { place: self.url().into(), rev: rev.into() };
                (name, object.peel_to_commit().map_err(not_a_commit)?.id())
            }
        };
        store.remember(&repository, &name, commit)?;
        if rev == "HEAD" {
            store.remember(&repository, rev, commit)?;
        }
        Ok(commit)
    }

    fn find(&self, store: &Store, repository: &Repository, sha: &str) -> Result<Oid, SourceError> {
        history::find(repository, self.url(), sha).map_err(|error| match error {
            SourceError::Git { reason, .. } => store.damaged(&git2::Error::from_str(&reason)),
            error => error,
        })
    }

    fn read(&self, store: &Arc<Store>, commit: Oid) -> Result<Snapshot, SourceError> {
        let repository = store.repository()?;
        let tree = repository.find_commit(commit).and_then(|commit| Ok(commit.tree()?.id()));
        let tree = tree.map_err(|error| store.damaged(&error))?;
        if store.unchecked.load(Ordering::Relaxed) {
            commit_tree::read_all(&repository, tree, &self.root).map_err(|error| store.damaged(&error))?;
            store.unchecked.store(false, Ordering::Relaxed);
        }
        CommitTree::new(repository, tree, Some(store.clone())).snapshot(commit, &self.root)
    }
}
