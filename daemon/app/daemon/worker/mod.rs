//! Looking after one inventory of one cluster: keeping it, or standing by while another writer does.

mod assignment;
mod keeper;
mod link;
mod renderings;
mod standby;

use std::sync::Arc;
use std::time::Duration;

use futures::TryFutureExt;
use phasegate_cluster::{Bulletin, ClusterError, Head, Identity};
use phasegate_plan::Scope;
use phasegate_spec::{Connection, Progress};
use tokio::sync::watch;
use tokio::time::Instant;

pub use self::assignment::Assignment;
use self::keeper::Keeper;
use self::link::Link;
use super::Daemon;
use super::board::{Condition, Standing};
use super::journal::Journal;
use crate::rollout::{self, Progresses};

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(10);

pub struct Worker {
    daemon: Arc<Daemon>,
    identity: Identity,
    journal: Journal,
    progresses: watch::Sender<Progresses>,
    link: Link,
    keeper: Keeper,
    /// Whether another writer may have moved the cluster on since this worker last kept it.
    has_stood_by: bool,
    backoff: Duration,
    glance_at: Instant,
}

/// Where a pass leaves things.
struct Pass {
    standing: Standing,
    /// When to look again, where no watch would tell.
    again_after: Option<Duration>,
}

impl Worker {
    pub fn new(
        daemon: Arc<Daemon>,
        identity: Identity,
        progresses: watch::Sender<Progresses>,
        connection: &Connection,
    ) -> Self {
        Self {
            journal: Journal::new(&daemon, identity.clone()),
            link: Link::new(daemon.access.clone(), identity.clone(), connection),
            keeper: Keeper::new(daemon.clone(), identity.clone()),
            has_stood_by: false,
            backoff: FIRST_BACKOFF,
            glance_at: Instant::now(),
            daemon,
            identity,
            progresses,
        }
    }

    /// Works until the sender of its assignments is dropped, and then releases the Lease.
    pub async fn run(mut self, mut assignments: watch::Receiver<Assignment>) {
        let (mut stop, daemon) = (assignments.clone(), self.daemon.clone());
        let work = async {
            let mut is_silent = false;
            loop {
                // A cluster that does not answer would only keep a turn waiting, and its backoff paces it.
                let needs_turn = !is_silent && !assignments.borrow().is_urgent;
                let attempt = async {
                    let assignment = assignments.borrow_and_update().clone();
                    (self.pass(&assignment).await, assignment)
                };
                let (result, assignment) =
                    if needs_turn { daemon.turns.take(attempt).await } else { attempt.await };
                is_silent = matches!(result, Err(ClusterError::Unreachable { .. }));
                let Pass { standing, again_after } = match result {
                    Ok(pass) => {
                        self.backoff = FIRST_BACKOFF;
                        pass
                    }
                    Err(error) => self.recover(&assignment, &error),
                };
                let is_converged = standing.condition == Condition::Converged;
                let is_news = |now: &Assignment| {
                    *now != assignment && !(is_converged && now.asks_the_same_as(&assignment))
                };
                let offered = standing.offered.clone().or(Some(assignment.head.revision.to_string()));
                self.journal.publish(&self.daemon.board, Standing { offered, ..standing });
                // A newer commit cancels any wait.
                tokio::select! {
                    Ok(()) = assignments.wait_for(is_news).map_ok(drop) => {}
                    () = self.wait(again_after) => {}
                }
            }
        };
        tokio::select! {
            () = work => {}
            () = async { while stop.changed().await.is_ok() {} } => {}
        }
        self.report(None);
        self.daemon.board.set_standing(&self.identity, None);
        self.link.close().await;
    }

    async fn wait(&mut self, again_after: Option<Duration>) {
        let (session, management_changed) = self.link.watches();
        match (session, again_after) {
            (Some(session), None) => tokio::select! {
                () = self.keeper.wait(session) => {}
                () = management_changed => {}
            },
            _ => drop(tokio::time::timeout(again_after.unwrap_or(self.backoff), management_changed).await),
        }
    }

    async fn pass(&mut self, assignment: &Assignment) -> Result<Pass, ClusterError> {
        if self.link.point_at(&assignment.connection).await {
            self.keeper.forget();
        }
        let pause = self.link.refresh().await?;
        let interruption = self.link.interruption();
        if !assignment.is_ours {
            self.link.close().await;
            return self.stand_by(assignment, None, pause).await;
        }
        let kept = tokio::select! {
            kept = self.keep(assignment, pause.clone()) => kept,
            () = interruption => return Ok(Pass { standing: self.journal.last().clone(), again_after: Some(Duration::ZERO) }),
        };
        match kept {
            Err(error @ ClusterError::LeaseHeld(_)) => {
                // What it watched is of no use while it stands by.
                if self.keeper.forget() {
                    self.link.close().await;
                }
                self.stand_by(assignment, Some(error.to_string()), pause).await
            }
            standing => Ok(Pass { standing: standing?, again_after: None }),
        }
    }

    async fn keep(
        &mut self,
        assignment: &Assignment,
        pause: Option<String>,
    ) -> Result<Standing, ClusterError> {
        let Self { daemon, identity, journal, progresses, link, keeper, has_stood_by, .. } = self;
        let session = link.session().await?;
        let control = session.control()?;
        let progress = |head: &Head| {
            rollout::progress(&Bulletin { head: head.clone(), control: control.clone() }, pause.is_some())
        };
        let pin =
            control.pin.as_ref().or(assignment.pin.as_ref().filter(|_| identity.scope == Scope::Cluster));
        let stop = pause.clone().map(Some).or(control.suspension.clone().map(|suspension| suspension.reason));
        if stop.is_some() || !assignment.is_used && pin.is_none() && !session.manages_anything() {
            session.release().await?;
            // A person may apply anything meanwhile, so everything is decided anew afterwards.
            keeper.forget();
            report(progresses, identity, Some(progress(session.head())));
            let (condition, revision, problem) = match stop {
                Some(reason) => (Condition::Suspended, session.head().revision.clone(), reason),
                None => (Condition::Converged, Some(assignment.head.revision.to_string()), None),
            };
            return Ok(Standing { condition, revision, problem, ..Standing::default() });
        }
        session.hold_lease().await?;
        journal.holds_lease(session.api());
        let head = &*assignment.head.revision;
        if let Some(applied) =
            session.head().revision.as_deref().filter(|applied| *has_stood_by && *applied != head)
            && daemon.revisions.may_be_stale(head, applied).await
        {
            daemon.poll.notify_one();
            return Err(ClusterError::NotProvisioned(
                "the cluster may be ahead of this replica, which waits for git".into(),
            ));
        }
        *has_stood_by = false;
        let standing = keeper.reconcile(session, assignment, pin.map(String::as_str), journal).await?;
        // What is stored was true when somebody last looked, which may be before a restart.
        let mut progress = progress(session.head());
        progress.healthy_since.take_if(|_| keeper.is_healthy() != Some(true));
        let is_known = keeper.is_healthy().is_some() || progress.attempted.as_deref() == Some(head);
        report(progresses, identity, is_known.then_some(progress));
        Ok(standing)
    }

    fn recover(&mut self, assignment: &Assignment, error: &ClusterError) -> Pass {
        self.backoff = (self.backoff * 2).min(LONGEST_BACKOFF);
        self.link.note(error);
        self.glance_at = Instant::now();
        let is_unmade = self.link.is_unmade();
        // A cluster that does not exist yet has to get its turn in order to be made.
        self.report(is_unmade.then(Progress::default));
        let condition = if matches!(error, ClusterError::NotProvisioned(_)) {
            Condition::Connecting
        } else {
            Condition::Failed
        };
        let standing = Standing {
            condition,
            problem: Some(error.to_string()),
            offered: Some(assignment.head.revision.to_string()),
            reported: None,
            ..self.journal.last().clone()
        };
        // Announcing the failure is for the replica that keeps the cluster.
        let standing = if assignment.is_ours { standing } else { standby::standing(standing, None) };
        Pass { standing, again_after: Some(self.backoff) }
    }

    fn report(&self, progress: Option<Progress>) {
        report(&self.progresses, &self.identity, progress);
    }
}

fn report(progresses: &watch::Sender<Progresses>, identity: &Identity, progress: Option<Progress>) {
    progresses.send_if_modified(|all| {
        let before = match &progress {
            Some(progress) => all.insert(identity.clone(), progress.clone()),
            None => all.remove(identity),
        };
        before != progress
    });
}
