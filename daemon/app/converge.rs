//! One reconciliation of one cluster, from start to finish.

use std::collections::BTreeMap;
use std::time::Duration;

use phasegate_cluster::{ClusterError, Run, RunOptions, Session};
use phasegate_plan::{Outcome, Scope};
use phasegate_report::ClusterReport;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::access::Access;
use crate::checkout::ClusterPlans;
use crate::{policies, shutdown};

const RETRY_AFTER: Duration = Duration::from_millis(500);

/// Told how an apply is getting on.
pub trait Observer: Sync {
    fn progress(&self, cluster: &str, outcome: &Outcome);
    /// Something that holds up the whole cluster, said once.
    fn obstacle(&self, cluster: &str, obstacle: &str);
}

pub struct Convergence<'a> {
    access: &'a Access,
    plans: &'a ClusterPlans,
    observer: &'a dyn Observer,
    sessions: BTreeMap<Scope, Session>,
    /// By the order of the runs. `provision` has a second run, to wait for its health last.
    outcomes: Vec<Outcome>,
    obstacle: Option<String>,
}

impl<'a> Convergence<'a> {
    pub fn new(access: &'a Access, plans: &'a ClusterPlans, observer: &'a dyn Observer) -> Self {
        Self { access, plans, observer, sessions: BTreeMap::new(), outcomes: Vec::new(), obstacle: None }
    }

    /// Whatever goes wrong is in the report, and the Leases are released in any case.
    pub async fn run(
        mut self,
        options: RunOptions,
        deadline: Instant,
        stop: &CancellationToken,
    ) -> ClusterReport {
        let ended =
            stop.run_until_cancelled(tokio::time::timeout_at(deadline, self.all_scopes(options))).await;
        futures::future::join_all(self.sessions.values_mut().map(shutdown::release)).await;
        let mut outcome = merged(self.outcomes);
        let unfinished = |how: &str| {
            Some(
                [how.to_owned()]
                    .into_iter()
                    .chain(self.obstacle.clone().or_else(|| outcome.trouble()))
                    .collect::<Vec<_>>()
                    .join(": "),
            )
        };
        let error = match ended {
            Some(Ok(Ok(()))) if outcome.refused => policies::refusal(&outcome)
                .or_else(|| unfinished("nothing was written, because the server refuses an update")),
            Some(Ok(Ok(()))) => outcome.trouble(),
            Some(Ok(Err(error))) => Some(error.to_string()),
            Some(Err(_)) => unfinished("timed out"),
            None => unfinished("interrupted"),
        };
        outcome.warnings.extend(self.plans.warnings_for(&outcome));
        ClusterReport { name: self.plans.spec.name.clone(), error, outcome }
    }

    /// A Cluster is healthy only once it has a CNI, so the wait for what provisions it has to come last.
    async fn all_scopes(&mut self, options: RunOptions) -> Result<(), ClusterError> {
        let scopes = self.access.scopes(self.plans);
        for scope in &scopes {
            self.open(*scope).await?;
            self.access.refuse_paused(*scope, &self.plans.spec.connection).await?;
            let no_wait = options.no_wait || Some(scope) != scopes.last();
            if !self.settle(*scope, RunOptions { no_wait, ..options }).await? {
                return Ok(());
            }
        }
        if scopes.len() > 1 && !options.no_wait {
            self.settle(Scope::Provision, RunOptions::default()).await?;
            // It has mostly only waited, but what it did do, such as end a hold, must be reported.
            let Outcome { open, mut changes, .. } = self.outcomes.pop().unwrap_or_default();
            changes.retain(|change| change.action != phasegate_plan::Action::Held);
            self.outcomes[0].changes.retain(|earlier| changes.iter().all(|later| later.id != earlier.id));
            self.outcomes.push(Outcome { open, changes, settled: true, ..Outcome::default() });
        }
        Ok(())
    }

    /// A cluster that this same apply provisions takes a while to answer. Any other should answer at once.
    async fn open(&mut self, scope: Scope) -> Result<(), ClusterError> {
        loop {
            match self.access.open_for(self.plans, scope).await {
                Err(error) if error.is_transient() && scope == Scope::Cluster && self.plans.provisions() => {
                    self.wait_out(&error).await
                }
                Err(error @ ClusterError::Status { code: 429 | 500.., .. }) => self.wait_out(&error).await,
                session => {
                    self.sessions.extend(session?.map(|session| (scope, session)));
                    return Ok(());
                }
            }
        }
    }

    /// True if the scope converged.
    async fn settle(&mut self, scope: Scope, options: RunOptions) -> Result<bool, ClusterError> {
        let mut run = Run::new(self.plans.of(scope).clone(), options);
        let place = self.outcomes.len();
        self.outcomes.push(Outcome::default());
        loop {
            let Some(session) = self.sessions.get_mut(&scope) else { return Ok(true) };
            match session.advance(&mut run).await {
                Err(error @ ClusterError::Unauthorized { .. }) => {
                    self.wait_out(&error).await;
                    // Connecting again reads the credentials again.
                    let session = self.access.open_for(self.plans, scope).await.ok().flatten();
                    self.sessions.extend(session.map(|session| (scope, session)));
                }
                Err(error) if error.is_transient() => self.wait_out(&error).await,
                outcome => {
                    (self.outcomes[place], self.obstacle) = (outcome?, None);
                    self.show_progress();
                    if self.outcomes[place].settled {
                        return Ok(self.outcomes[place].is_converged());
                    }
                    if let Some(session) = self.sessions.get_mut(&scope) {
                        session.changed(&[&run]).await;
                    }
                }
            }
        }
    }

    async fn wait_out(&mut self, error: &ClusterError) {
        let obstacle = match error {
            ClusterError::LeaseHeld(holder) if holder.starts_with("phasegate run ") => {
                format!("{error}; to apply by hand, run `phasegate suspend {}` first", self.plans.spec.name)
            }
            _ => error.to_string(),
        };
        if self.obstacle.as_ref() != Some(&obstacle) {
            self.observer.obstacle(&self.plans.spec.name, &obstacle);
        }
        self.obstacle = Some(obstacle);
        tokio::time::sleep(RETRY_AFTER).await;
    }

    fn show_progress(&self) {
        let cluster = &self.plans.spec.name;
        match self.outcomes.as_slice() {
            // A first apply's outcome is as large as its plan, so it is not copied for nothing.
            [only] => self.observer.progress(cluster, only),
            several => self.observer.progress(cluster, &merged(several.to_vec())),
        }
    }
}

fn merged(outcomes: Vec<Outcome>) -> Outcome {
    let join = |mut all: Outcome, next| {
        all.append(next);
        all
    };
    outcomes.into_iter().reduce(join).unwrap_or_default()
}
