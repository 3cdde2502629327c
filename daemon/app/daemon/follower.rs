//! Following the branch, and reading each new revision as far as the clusters' specs.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use phasegate_source::Snapshot;
use phasegate_spec::{ClusterSpec, Waves};
use tokio::sync::watch;

use super::Daemon;
use super::rendering::Rendering;
use crate::checkout::Checkout;
use crate::error::{Error, blocking};

/// What the head has for the fleet.
#[derive(Clone, Default)]
pub struct Intake {
    pub head: Option<String>,
    /// Why the head as a whole is of no use. The waves and the specs are then the last good ones.
    pub refusal: Option<String>,
    /// Why there may be newer commits that the daemon cannot see.
    pub git_problem: Option<String>,
    pub waves: Waves,
    pub clusters: BTreeMap<String, Offer>,
}

#[derive(Clone)]
pub struct Offer {
    /// The newest that could be read.
    pub spec: Arc<ClusterSpec>,
    pub rendering: Rendering,
    /// Whether the head changed the spec, which makes it likely that the head is about this cluster.
    pub is_edited: bool,
}

pub struct Follower {
    daemon: Arc<Daemon>,
    intake: Intake,
    problem: Option<String>,
    unreadable: BTreeMap<String, String>,
    /// The head whose history has been searched for specs.
    searched: Option<String>,
}

impl Follower {
    pub fn new(daemon: Arc<Daemon>) -> Self {
        Self { daemon, intake: Intake::default(), problem: None, unreadable: BTreeMap::new(), searched: None }
    }

    pub async fn run(mut self, interval: Duration, intakes: watch::Sender<Arc<Intake>>) {
        loop {
            self.poll().await;
            intakes.send_replace(Arc::new(self.intake.clone()));
            drop(tokio::time::timeout(interval, self.daemon.poll.notified()).await);
        }
    }

    async fn poll(&mut self) {
        let revisions = self.daemon.revisions.clone();
        let (snapshot, git_problem) = match revisions.head().await {
            Ok(snapshot) => (Some(snapshot), None),
            Err(error) if self.intake.head.is_none() => {
                (revisions.cached_head().await.ok(), Some(error.to_string()))
            }
            Err(error) => (None, Some(error.to_string())),
        };
        // What failed is tried again, since helm may only have timed out, or a key may be trusted by now.
        let has_failed = self.intake.refusal.is_some()
            || self.intake.clusters.values().any(|offer| offer.rendering.has_failed());
        let is_new = |snapshot: &Snapshot| {
            self.intake.head.as_ref() != Some(&snapshot.revision) || revisions.follows_working_tree()
        };
        if let Some(snapshot) = snapshot.filter(|snapshot| has_failed || is_new(snapshot)) {
            self.take(snapshot).await;
        }
        let problem = git_problem.clone().or(self.intake.refusal.clone());
        match &problem {
            _ if problem == self.problem => {}
            Some(error) => {
                tracing::error!(%error, "cannot take the branch's head; staying at the last good commit")
            }
            None => tracing::info!("the branch can be read again"),
        }
        (self.problem, self.intake.git_problem) = (problem, git_problem);
        self.daemon.board.set_head(self.intake.head.as_deref(), self.problem.as_deref(), &self.unreadable);
    }

    async fn take(&mut self, snapshot: Snapshot) {
        let revision = snapshot.revision.clone();
        let is_same = self.intake.head.replace(revision.clone()).as_ref() == Some(&revision);
        if !is_same {
            tracing::info!(%revision, "new revision");
        }
        let is_retry =
            is_same && self.intake.refusal.is_none() && !self.daemon.revisions.follows_working_tree();
        match self.read(snapshot).await {
            Ok((checkout, waves, specs)) => {
                (self.intake.waves, self.intake.refusal) = (waves, None);
                self.offer(&checkout, specs, is_retry).await;
            }
            Err(error) => self.refuse(&revision, &error).await,
        }
    }

    async fn read(&self, snapshot: Snapshot) -> Result<(Arc<Checkout>, Waves, Specs), Error> {
        let checkout = self.daemon.revisions.checkout(snapshot).await?;
        blocking(move || {
            let repository = &checkout.repository;
            let waves = Waves::read(repository.files())?;
            let spec = |name: String| (name.clone(), repository.cluster(&name).map_err(Error::from));
            let specs = repository.cluster_names().into_iter().map(spec).collect();
            Ok((checkout, waves, specs))
        })
        .await
    }

    /// A cluster whose file is gone is no longer managed, and nothing in it is deleted.
    async fn offer(&mut self, checkout: &Arc<Checkout>, specs: Specs, is_retry: bool) {
        let revision = &checkout.revision;
        let (mut before, was_unreadable) =
            (std::mem::take(&mut self.intake.clusters), std::mem::take(&mut self.unreadable));
        let unknown = specs.iter().filter(|(name, spec)| spec.is_err() && !before.contains_key(*name));
        let unknown: Vec<_> = unknown.map(|(name, _)| name.clone()).collect();
        let mut older = if unknown.is_empty() {
            BTreeMap::new()
        } else {
            self.older_specs(revision, Some(unknown)).await
        };
        for (name, spec) in specs {
            let offer = match (spec, before.remove(&name)) {
                (Ok(_), Some(offer)) if is_retry && !offer.rendering.has_failed() => offer,
                (Ok(spec), last) => {
                    let (checkout, name) = (checkout.clone(), name.clone());
                    Offer {
                        is_edited: last.is_none_or(|last| last.spec.merged != spec.merged),
                        spec: Arc::new(spec),
                        rendering: Rendering::new(revision, move || Ok(checkout.plans(&name)?)),
                    }
                }
                (Err(error), last) => {
                    match last.map(|offer| offer.spec).or_else(|| older.remove(&name).map(Arc::new)) {
                        Some(spec) => {
                            Offer { spec, rendering: Rendering::failed(revision, &error), is_edited: false }
                        }
                        None => {
                            if was_unreadable.get(&name) != Some(&error.to_string()) {
                                tracing::error!(cluster = name, %revision, %error, "the cluster's spec cannot be read");
                            }
                            self.unreadable.insert(name, error.to_string());
                            continue;
                        }
                    }
                }
            };
            self.intake.clusters.insert(name, offer);
        }
    }

    /// Has every cluster stay where it is.
    async fn refuse(&mut self, revision: &str, error: &Error) {
        let rendering = Rendering::failed(revision, error);
        if self.intake.clusters.is_empty() {
            let offer = |(name, spec)| {
                (name, Offer { spec: Arc::new(spec), rendering: rendering.clone(), is_edited: false })
            };
            self.intake.clusters = self.older_specs(revision, None).await.into_iter().map(offer).collect();
        }
        self.intake.clusters.values_mut().for_each(|offer| offer.rendering = rendering.clone());
        self.intake.refusal = Some(error.to_string());
    }

    /// After a restart, an older commit still says how to reach a cluster, which knows its own revision.
    async fn older_specs(
        &mut self,
        revision: &str,
        names: Option<Vec<String>>,
    ) -> BTreeMap<String, ClusterSpec> {
        if self.searched.replace(revision.to_owned()).as_deref() == Some(revision) {
            return BTreeMap::new();
        }
        let specs = self.daemon.revisions.last_readable(revision, names).await;
        specs.inspect_err(|error| tracing::debug!(%error, "no older commit can be read")).unwrap_or_default()
    }
}

type Specs = BTreeMap<String, Result<ClusterSpec, Error>>;
