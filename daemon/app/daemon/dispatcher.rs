//! Telling each worker what it may do, given the head, the waves and the other replicas.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use phasegate_cluster::Identity;
use phasegate_plan::Scope;
use phasegate_spec::share;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Daemon;
use super::board::Place;
use super::follower::Intake;
use super::replicas::Replicas;
use super::worker::{Assignment, Worker};
use crate::open_files;
use crate::rollout::{self, Progresses};

/// In a large fleet many workers report at once, and one decision serves them all.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(20);
/// A decision costs more the larger the fleet, so the interval is at least this many times as long as it took.
const REST_FACTOR: u32 = 10;
/// A watch for each of a few kinds, and the connections that stay open for requests. Most clusters take more.
const FILES_PER_CLUSTER: usize = 16;
/// Up to this many clusters that a commit is about do not wait in line with those that only learn its name.
const FEW_EDITED: usize = 16;

pub struct Dispatcher {
    daemon: Arc<Daemon>,
    progresses: watch::Sender<Progresses>,
    places: BTreeMap<String, Place>,
    /// The clusters that are left to other replicas.
    elsewhere: BTreeSet<String>,
    /// A worker stops when its sender is dropped.
    assignments: BTreeMap<Identity, watch::Sender<Assignment>>,
    workers: JoinSet<()>,
    is_short_of_files: bool,
}

impl Dispatcher {
    pub fn new(daemon: Arc<Daemon>) -> Self {
        let (progresses, places, elsewhere, assignments, workers) = Default::default();
        Self { daemon, progresses, places, elsewhere, assignments, workers, is_short_of_files: false }
    }

    /// Returns once it is stopped and every worker has released its Lease.
    pub async fn run(
        mut self,
        mut intakes: watch::Receiver<Arc<Intake>>,
        mut replicas: watch::Receiver<Replicas>,
        stop: &CancellationToken,
    ) {
        let mut progresses = self.progresses.subscribe();
        stop.run_until_cancelled(async {
            let mut must_share = true;
            loop {
                // Either may have changed while the other woke us.
                must_share |= [intakes.has_changed(), replicas.has_changed()]
                    .into_iter()
                    .any(|has| has.unwrap_or(false));
                let (intake, started) = (intakes.borrow_and_update().clone(), Instant::now());
                if std::mem::take(&mut must_share) {
                    self.share(&intake, &replicas.borrow_and_update());
                    self.check_open_files(intake.clusters.len() - self.elsewhere.len());
                }
                let soak = self.dispatch(&intake).map_or(Duration::MAX, |end| {
                    end.duration_since(Timestamp::now()).try_into().unwrap_or_default()
                });
                while self.workers.try_join_next().is_some() {}
                let progress = async {
                    tokio::time::sleep(SHORTEST_INTERVAL.max(started.elapsed() * REST_FACTOR)).await;
                    drop(tokio::time::timeout(soak, progresses.changed()).await);
                };
                tokio::select! {
                    Ok(()) = intakes.changed() => must_share = true,
                    Ok(()) = replicas.changed() => must_share = true,
                    () = progress => {}
                }
            }
        })
        .await;
        self.assignments.clear();
        while self.workers.join_next().await.is_some() {}
    }

    fn share(&mut self, intake: &Intake, replicas: &[String]) {
        let clusters: Vec<_> = intake.clusters.keys().map(String::as_str).collect();
        let keepers = share(&clusters, &replicas.iter().map(String::as_str).collect::<Vec<_>>());
        let others = keepers.into_iter().filter(|(_, keeper)| *keeper != self.daemon.access.holder());
        self.elsewhere = others.map(|(cluster, _)| cluster.to_owned()).collect();
    }

    fn check_open_files(&mut self, clusters: usize) {
        let (limit, needed) = (open_files::limit(), clusters * FILES_PER_CLUSTER);
        if !std::mem::replace(&mut self.is_short_of_files, limit < needed) && limit < needed {
            let remedy = "raise the hard limit (ulimit -Hn, LimitNOFILE), or add replicas";
            tracing::warn!(clusters, limit, needed, "the limit on open files is too low; {remedy}");
        }
    }

    /// Returns when a soak ends.
    fn dispatch(&mut self, intake: &Intake) -> Option<Timestamp> {
        let specs: Vec<_> = intake.clusters.values().map(|offer| &*offer.spec).collect();
        let (mut places, mut rollout) =
            rollout::places(&intake.waves, intake.head.as_ref()?, &specs, &self.progresses.borrow());
        // Every cluster should say what is wrong with such a head, and not that it waits for it.
        let has_waves = !intake.waves.is_empty() && intake.refusal.is_none();
        if !has_waves {
            rollout.holds.clear();
            places.values_mut().for_each(|place| place.hold = None);
        }
        let is_rolling = has_waves && places.values().any(|place| !place.has_head && place.pin.is_none());
        let mut before = std::mem::take(&mut self.assignments);
        let mut clusters: Vec<_> = intake.clusters.iter().zip(places.values()).collect();
        // Clusters are rendered in the order in which their workers are woken.
        clusters.sort_by_key(|((_, offer), _)| !offer.is_edited);
        let are_few_edited = clusters.partition_point(|((_, offer), _)| offer.is_edited) <= FEW_EDITED;
        for ((name, offer), place) in clusters {
            if place.hold.is_some() && self.places.get(name).is_none_or(|last| last.hold != place.hold) {
                tracing::info!(cluster = name, revision = intake.head, reason = place.hold, "held back");
            }
            let (hold, scopes) = (rollout.holds.get(name), self.daemon.access.scopes_of(&offer.spec));
            for scope in [Scope::Provision, Scope::Cluster] {
                let identity = Identity { cluster: name.clone(), scope };
                let running = before.remove(&identity).filter(|sender| !sender.is_closed());
                let is_used = rollout::inventories(&offer.spec).any(|used| used == identity);
                // A cluster that is to be decommissioned is kept until its turn comes.
                let lingers =
                    scope == Scope::Cluster && running.is_some() && (hold.is_some() || place.pin.is_some());
                if !scopes.contains(&scope) && !lingers {
                    continue;
                }
                let assignment = Assignment {
                    connection: offer.spec.connection.clone(),
                    head: offer.rendering.clone(),
                    hold: hold.cloned(),
                    pin: place.pin.clone(),
                    is_used,
                    is_ours: !self.elsewhere.contains(name),
                    is_urgent: offer.is_edited && are_few_edited,
                    has_waves,
                    is_awaited: is_used
                        && place.hold.is_none()
                        && place.pin.is_none()
                        && (is_rolling || !place.has_head),
                    git_problem: intake.git_problem.clone(),
                };
                self.assign(identity, running, assignment);
            }
        }
        self.daemon.board.set_places(intake.waves.names().map(str::to_owned).collect(), &places);
        self.places = places;
        rollout.changes_at
    }

    fn assign(
        &mut self,
        identity: Identity,
        running: Option<watch::Sender<Assignment>>,
        assignment: Assignment,
    ) {
        let sender = running.unwrap_or_else(|| {
            let (sender, receiver) = watch::channel(assignment.clone());
            self.workers.spawn(
                Worker::new(
                    self.daemon.clone(),
                    identity.clone(),
                    self.progresses.clone(),
                    &assignment.connection,
                )
                .run(receiver),
            );
            sender
        });
        sender.send_if_modified(|last| std::mem::replace(last, assignment.clone()) != assignment);
        self.assignments.insert(identity, sender);
    }
}
