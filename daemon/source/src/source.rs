//! A repository, whether it is a directory or a URL.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use git2::Repository;
use phasegate_manifest::{Files, RepoPath};

use crate::git::{Endpoint, Remote, WorkingTree, history};
use crate::{Credentials, SourceError, TrustedKeys, WatchGuard, watch};

/// How to reach a repository and which part of it to show.
#[derive(Clone, Debug)]
pub struct SourceOptions {
    /// The root within a monorepo.
    pub path: Option<String>,
    /// Where fetched commits are kept. Without one they last as long as the source and its snapshots.
    pub cache_dir: Option<PathBuf>,
    /// For a remote, or for a directory's `origin`.
    pub credentials: Credentials,
    /// How long a server may stay silent, while connecting or afterwards.
    pub timeout: Duration,
}

impl Default for SourceOptions {
    fn default() -> Self {
        let credentials = Credentials::default();
        Self { path: None, cache_dir: None, credentials, timeout: Duration::from_secs(30) }
    }
}

/// The files at one revision. Cheap to clone, and readable whatever happens to the source afterwards.
#[derive(Clone)]
pub struct Snapshot {
    /// A commit's full SHA. For a working tree: HEAD's, the same with `-dirty`, or `working-tree`.
    pub revision: String,
    /// A working tree's files are not copied, so they show later edits.
    pub files: Files,
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Snapshot({})", self.revision)
    }
}

/// What merging a pull request would give.
#[derive(Clone, Debug)]
pub enum Merge {
    /// It merges cleanly.
    Merged {
        /// The SHA of its last commit.
        head: String,
        /// Its revision is `head` too, since no merge commit is made.
        snapshot: Snapshot,
    },
    /// It conflicts with its base.
    Conflict {
        /// The SHA of its last commit.
        head: String,
        /// Sorted, and from the top of the git repository.
        paths: Vec<String>,
    },
}

/// Where snapshots come from. Every method may block.
pub struct Source(Kind);

enum Kind {
    Remote(Arc<Remote>),
    WorkingTree(Box<WorkingTree>),
}

impl Source {
    /// A directory means its working tree, and a URL its commits. Nothing is fetched yet.
    pub fn open(repo: &str, options: SourceOptions) -> Result<Self, SourceError> {
        let endpoint = if Path::new(repo).is_dir() { None } else { Endpoint::parse(repo)? };
        let root = RepoPath::new(options.path.as_deref().unwrap_or_default()).map_err(|error| {
            SourceError::BadPath { place: "the repository".into(), reason: error.to_string() }
        })?;
        Ok(Self(match endpoint {
            Some(endpoint) if endpoint.password.is_some() => return Err(SourceError::PasswordInUrl),
            Some(endpoint) => Kind::Remote(Arc::new(Remote::open(endpoint, root, &options)?)),
            None => Kind::WorkingTree(Box::new(WorkingTree::open(Path::new(repo), &root, options)?)),
        }))
    }

    /// A directory's `origin` in place of its working tree, with the same root. A URL stays as it is.
    pub fn into_remote(self) -> Result<Self, SourceError> {
        match self.0 {
            Kind::WorkingTree(tree) => Ok(Self(Kind::Remote(tree.origin()?))),
            remote => Ok(Self(remote)),
        }
    }

    /// Asks the remote, or a directory's `origin`, which branch its `HEAD` is.
    pub fn default_branch(&self) -> Result<String, SourceError> {
        match &self.0 {
            Kind::Remote(remote) => remote.default_branch(),
            Kind::WorkingTree(tree) => tree.origin()?.default_branch(),
        }
    }

    /// Fetches, then resolves a branch, a tag or a SHA of four digits or more. A full SHA that is already
    /// cached needs no network. `None` is the remote's default branch, or a directory's working tree.
    pub fn snapshot(&self, rev: Option<&str>) -> Result<Snapshot, SourceError> {
        match &self.0 {
            Kind::Remote(remote) => remote.snapshot(rev),
            Kind::WorkingTree(tree) => tree.snapshot(rev),
        }
    }

    /// Like [`Self::snapshot`] without the network: a branch or tag is where it was when last fetched.
    pub fn cached(&self, rev: Option<&str>) -> Result<Snapshot, SourceError> {
        match &self.0 {
            Kind::Remote(remote) => remote.cached(rev),
            Kind::WorkingTree(tree) => tree.snapshot(rev),
        }
    }

    /// Up to `limit` SHAs, **starting with `sha` itself** and following first parents. No network.
    pub fn ancestors(&self, sha: &str, limit: usize) -> Result<Vec<String>, SourceError> {
        self.with_repository(|repository, place| history::ancestors(repository, place, sha, limit))
    }

    /// Whether `descendant` is `ancestor` or contains it, through any parent. No network.
    pub fn is_ancestor(&self, ancestor: &str, descendant: &str) -> Result<bool, SourceError> {
        self.with_repository(|repository, place| {
            history::is_ancestor(repository, place, ancestor, descendant)
        })
    }

    /// Fetches `head_ref`, such as `refs/pull/7/head`, and merges it into `base_sha` in memory. A directory's
    /// `origin` is fetched into the cache, so the checkout may be shallow and is never written to.
    pub fn merge_preview(&self, base_sha: &str, head_ref: &str) -> Result<Merge, SourceError> {
        match &self.0 {
            Kind::Remote(remote) => remote.merge_preview(base_sha, head_ref),
            Kind::WorkingTree(tree) => tree.origin()?.merge_preview(base_sha, head_ref),
        }
    }

    /// The fingerprint of the trusted key that signed a commit, or else [`SourceError::NotTrusted`]. No network.
    ///
    /// It vouches for the commit alone: a working tree may change after the check, or hold ignored files.
    pub fn verify(&self, sha: &str, keys: &TrustedKeys) -> Result<String, SourceError> {
        self.with_repository(|repository, place| keys.verify(repository, place, sha))
    }

    /// Whether it was opened on a directory.
    pub fn is_working_tree(&self) -> bool {
        matches!(self.0, Kind::WorkingTree(_))
    }

    /// The root of a working tree.
    pub fn directory(&self) -> Option<&Path> {
        match &self.0 {
            Kind::Remote(_) => None,
            Kind::WorkingTree(tree) => Some(tree.root()),
        }
    }

    /// The URL, or a directory's `origin`, without any credential that was written in it.
    pub fn remote_url(&self) -> Option<String> {
        match &self.0 {
            Kind::Remote(remote) => Some(remote.url().to_owned()),
            Kind::WorkingTree(tree) => tree.origin_endpoint().ok().map(|endpoint| endpoint.url),
        }
    }

    /// Calls `on_change`, on a thread of its own, once after each burst of edits to a working tree.
    pub fn watch(&self, on_change: impl Fn() + Send + 'static) -> Result<WatchGuard, SourceError> {
        match &self.0 {
            Kind::Remote(remote) => Err(SourceError::NotAWorkingTree(remote.url().to_owned())),
            Kind::WorkingTree(tree) => watch::watch(tree.root(), on_change),
        }
    }

    /// `read` is also given the name by which errors call the repository.
    fn with_repository<T>(
        &self,
        read: impl FnOnce(&Repository, &str) -> Result<T, SourceError>,
    ) -> Result<T, SourceError> {
        match &self.0 {
            Kind::Remote(remote) => read(&remote.store().repository()?, remote.url()),
            Kind::WorkingTree(tree) => read(&tree.repository()?, &tree.place()),
        }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Remote(remote) => write!(f, "Source({})", remote.url()),
            Kind::WorkingTree(tree) => write!(f, "Source({})", tree.place()),
        }
    }
}
