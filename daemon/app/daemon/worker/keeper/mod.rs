//! Keeping an inventory at the right revision: the pinned one, the head, or else the one that it is at.

mod assessment;
mod counterpart;

use std::sync::Arc;
use std::time::Duration;

use phasegate_cluster::{ClusterError, Identity, Run, RunOptions, Session};
use phasegate_plan::{Outcome, Plan, Scope};
use phasegate_report::short_revision;
use tokio::time::Instant;

use self::counterpart::Counterpart;
use super::Assignment;
use super::renderings::{Newest, Older};
use crate::daemon::Daemon;
use crate::daemon::board::{Condition, Standing};
use crate::daemon::journal::Journal;

/// Others' CRDs and webhooks can change what the server makes of an object, so all are dry-run once an hour.
const VERIFY_EVERY: Duration = Duration::from_secs(60);
const VERIFY_PARTS: usize = 60;

pub struct Keeper {
    daemon: Arc<Daemon>,
    identity: Identity,
    verify_at: Instant,
    work: Work,
}

#[derive(Default)]
struct Work {
    /// The run whose writes have begun. It goes on repairing drift until another takes its place.
    current: Option<Run>,
    /// A newer run that the server has not accepted yet.
    candidate: Option<Run>,
    /// Has to pass the candidate too.
    counterpart: Option<Counterpart>,
    /// The plan that was last made a candidate.
    taken: Option<Arc<Plan>>,
    /// Why the revision that it should be at cannot be taken.
    problem: Option<String>,
    warnings: Vec<String>,
    /// When the current run counts as failed, if it has not converged by then.
    deadline: Option<Instant>,
    /// `None` until there is something to judge it by.
    is_healthy: Option<bool>,
    head: Newest,
    pinned: Older,
    own: Older,
}

impl Keeper {
    pub fn new(daemon: Arc<Daemon>, identity: Identity) -> Self {
        Self { daemon, identity, verify_at: Instant::now() + VERIFY_EVERY, work: Work::default() }
    }

    /// True if it had a run.
    pub fn forget(&mut self) -> bool {
        let Work { current, candidate, .. } = std::mem::take(&mut self.work);
        current.is_some() || candidate.is_some()
    }

    pub fn is_healthy(&self) -> Option<bool> {
        self.work.is_healthy
    }

    /// Returns when another pass is due.
    pub async fn wait(&mut self, session: &mut Session) {
        let Work { current, candidate, deadline, head, pinned, own, .. } = &mut self.work;
        let runs: Vec<_> = current.iter().chain(&*candidate).collect();
        let deadline = deadline.filter(|deadline| *deadline > Instant::now());
        tokio::select! {
            () = session.changed(&runs) => {}
            () = tokio::time::sleep_until(deadline.map_or(self.verify_at, |deadline| deadline.min(self.verify_at))) => {}
            () = head.changed() => {}
            () = pinned.changed() => {}
            () = own.changed() => {}
        }
        if self.verify_at <= Instant::now() {
            self.verify_at = Instant::now() + VERIFY_EVERY;
            current.iter_mut().for_each(|run| run.verify_share(VERIFY_PARTS));
        }
    }

    /// The session holds the Lease.
    pub async fn reconcile(
        &mut self,
        session: &mut Session,
        assignment: &Assignment,
        pin: Option<&str>,
        journal: &mut Journal,
    ) -> Result<Standing, ClusterError> {
        let (head, stored) = (&*assignment.head.revision, session.head().revision.clone());
        let has_begun =
            [&stored, &session.head().attempted].iter().any(|revision| revision.as_deref() == Some(head));
        let takes_head = pin.is_none() && (assignment.hold.is_none() || has_begun);
        if takes_head && assignment.has_waves {
            session.report_attempt(head).await?;
        }
        let mut is_rendering = self.aim(assignment, pin, takes_head);
        let mut outcome = self.try_candidate(session).await?;
        let mut lost = None;
        let aimed_at =
            pin.or(takes_head.then_some(head)).or(stored.as_deref()).unwrap_or_default().to_owned();
        let work = &mut self.work;
        if outcome.is_none() {
            // The cluster knows its own revision after a restart, or if another writer has moved it on.
            if work.taken.is_none() || work.candidate.is_some() {
                work.current.take_if(|run| Some(&run.plan().subject.revision) != stored.as_ref());
            }
            match stored
                .as_ref()
                .filter(|_| work.current.is_none() && (!is_rendering || work.problem.is_some()))
            {
                Some(revision) => {
                    match work.own.get(&self.daemon.revisions, revision, &self.identity.cluster) {
                        Some(Ok(plans)) => {
                            work.current =
                                Some(Run::new(plans.of(self.identity.scope).clone(), RunOptions::default()))
                        }
                        Some(Err(error)) => {
                            lost = Some(format!(
                                "drift is not repaired, since the cluster's own revision is of no use: {error}"
                            ))
                        }
                        None => is_rendering = true,
                    }
                }
                None => work.own = Older::default(),
            }
            if let Some(run) = &mut work.current {
                outcome = Some(session.advance(run).await?);
            }
        }
        let Some(outcome) = outcome else {
            if is_rendering && lost.is_none() && (work.problem.is_none() || work.is_healthy.is_none()) {
                return Ok(journal.last().clone());
            }
            let problem = work.problem.clone().or(lost);
            work.is_healthy = Some(false);
            session.report_problem(problem.clone()).await?;
            let condition = if problem.is_some() { Condition::Failed } else { Condition::Connecting };
            session.report_failure(&aimed_at, problem.as_deref()).await?;
            return Ok(Standing {
                condition,
                revision: stored,
                problem: problem.or(assignment.hold.clone()),
                ..Standing::default()
            });
        };
        let mut standing = self.assess(session, assignment, outcome, journal).await?;
        if is_rendering {
            // An earlier commit's failure must not be taken for the head's.
            standing.offered = journal.last().offered.clone();
        } else {
            session.report_failure(&aimed_at, standing.problem.as_deref()).await?;
        }
        Ok(standing)
    }

    /// Makes the revision that it should be at the candidate, unless it has been. True while that is being rendered.
    fn aim(&mut self, assignment: &Assignment, pin: Option<&str>, takes_head: bool) -> bool {
        let (work, Identity { cluster, scope }) = (&mut self.work, &self.identity);
        if !takes_head {
            work.head = Newest::default();
        }
        if pin.is_none() {
            work.pinned = Older::default();
        }
        let (revision, rendered) = match pin {
            Some(pin) => (pin, work.pinned.get(&self.daemon.revisions, pin, cluster)),
            None if takes_head => (&*assignment.head.revision, work.head.get(&assignment.head)),
            None => {
                (work.candidate, work.taken, work.problem) = (None, None, None);
                return false;
            }
        };
        match &rendered {
            Some(Ok(plans)) => {
                let plan = plans.of(*scope);
                work.warnings = plans
                    .warnings
                    .iter()
                    .filter(|_| *scope == Scope::Cluster)
                    .map(ToString::to_string)
                    .collect();
                work.problem = None;
                if !work.taken.replace(plan.clone()).is_some_and(|taken| taken.is_same_as(plan)) {
                    work.candidate = Some(Run::new(plan.clone(), RunOptions::default()));
                }
                work.counterpart =
                    work.candidate.is_some().then(|| Counterpart::of(plans, work.counterpart.take()));
            }
            Some(Err(problem)) => {
                (work.candidate, work.taken, work.problem) = (None, None, Some(problem.clone()))
            }
            None if work.taken.take_if(|taken| taken.subject.revision != revision).is_some() => {
                work.candidate = None
            }
            None => {}
        }
        rendered.is_none()
    }

    /// The candidate's outcome, if it has become the current run.
    async fn try_candidate(&mut self, session: &mut Session) -> Result<Option<Outcome>, ClusterError> {
        let work = &mut self.work;
        let Some(run) = &mut work.candidate else { return Ok(None) };
        let revision = run.plan().subject.revision.clone();
        let is_taken = run.has_begun(session) && session.head().revision.as_ref() == Some(&revision);
        let refusal = |refuser: &str, why: String| {
            Some(format!("{refuser} {}, so none of it was written: {why}", short_revision(&revision)))
        };
        if let Some(counterpart) = work.counterpart.as_mut().filter(|_| !is_taken)
            && let Some(denial) = counterpart.denial(&self.daemon, self.identity.scope, session.head()).await
        {
            work.problem = refusal("a policy denies", denial);
            return Ok(None);
        }
        let tried = session.advance(run).await?;
        if tried.refused {
            work.problem = match tried.denial() {
                Some(denial) => refusal("a policy denies", denial),
                None => refusal("the server refuses", tried.trouble().unwrap_or_default()),
            };
            return Ok(None);
        }
        (work.current, work.problem, work.own) = (work.candidate.take(), None, Older::default());
        work.deadline = Some(Instant::now() + self.daemon.timeout);
        Ok(Some(tried))
    }
}
