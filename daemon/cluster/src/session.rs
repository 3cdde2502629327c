//! A connection to one inventory of one cluster, and everything that is known about it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use phasegate_manifest::ObjectId;
use phasegate_plan::{Open, Outcome, Plan};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::control::ControlWatch;
use crate::discovery::Discovery;
use crate::inventory::Inventory;
use crate::lease::{Candidate, Lease};
use crate::live::Live;
use crate::run::{Fight, Mode, Run, Trust};
use crate::{Api, ClusterError, Control, Head, Identity};

/// A rollout is a storm of events. They are taken in batches this far apart.
const SHORTEST_PASS_INTERVAL: Duration = Duration::from_millis(20);

/// In characters. It shares a Secret with a page of the inventory.
const LONGEST_PROBLEM: usize = 8000;

/// Discovery is not read again sooner than this.
pub(crate) const DISCOVERY_IS_FRESH: Duration = Duration::from_millis(40);

/// What a process sets alike for all of its sessions.
#[derive(Clone, Debug)]
pub struct SessionOptions {
    /// Names this process in the Lease.
    pub holder: String,
    /// Requests under way at one time.
    pub concurrency: usize,
    /// Whether to know the health of every object, and not only of those that were changed.
    pub all_health: bool,
}

/// Compares plans with a cluster and, while it holds the Lease, applies them.
pub struct Session {
    pub(crate) api: Api,
    pub(crate) options: SessionOptions,
    pub(crate) discovery: Discovery,
    pub(crate) discovered_at: Instant,
    pub(crate) live: Live,
    pub(crate) inventory: Inventory,
    pub(crate) lease: Option<Lease>,
    pub(crate) fights: HashMap<ObjectId, Fight>,
    pub(crate) saved_at: Instant,
    pub(crate) identity: Identity,
    candidate: Candidate,
    control: ControlWatch,
    changed: Arc<Notify>,
    passed_at: Instant,
}

impl Session {
    /// Writes nothing. Fails if the cluster was applied under another name.
    pub async fn open(api: Api, identity: Identity, options: SessionOptions) -> Result<Self, ClusterError> {
        let changed = Arc::new(Notify::new());
        let (discovery, inventory, control) = tokio::try_join!(
            Discovery::read(&api),
            Inventory::load(&api, &identity),
            ControlWatch::read(&api, &identity, &changed)
        )?;
        Ok(Self {
            live: Live::new(&api, &changed),
            candidate: Candidate::new(identity.state_name(), options.holder.clone()),
            lease: None,
            fights: HashMap::new(),
            saved_at: Instant::now(),
            discovered_at: Instant::now(),
            passed_at: Instant::now(),
            api,
            options,
            discovery,
            inventory,
            identity,
            control,
            changed,
        })
    }

    /// The client, for requests that have nothing to do with the inventory.
    pub fn api(&self) -> &Api {
        &self.api
    }

    /// As this session knows it, which may be ahead of what is saved.
    pub fn head(&self) -> &Head {
        &self.inventory.head
    }

    /// A denial for each fact that may not follow those last applied.
    pub fn forbidden_facts(&self, facts: &phasegate_manifest::Facts) -> Vec<phasegate_plan::Violation> {
        use phasegate_plan::facts::{Earlier, forbidden};
        forbidden(&self.identity.cluster, facts, Earlier::Applied(&self.head().facts))
    }

    /// Whether the inventory lists anything.
    pub fn manages_anything(&self) -> bool {
        self.inventory.records().next().is_some()
    }

    /// The suspensions and the pin as last seen. It sends no request.
    pub fn control(&self) -> Result<Control, ClusterError> {
        self.control.get()
    }

    /// Suspends, resumes or pins. It needs no Lease.
    pub async fn edit_control(&self, edit: impl Fn(&mut Control)) -> Result<Control, ClusterError> {
        Control::edit(&self.api, &self.identity, edit).await
    }

    /// What applying a plan would do. It writes nothing and needs no Lease.
    pub async fn preview(&mut self, run: &mut Run, trust: Trust) -> Result<Outcome, ClusterError> {
        // A preview's conclusions must never reach a stored inventory.
        self.inventory.is_in_doubt = true;
        run.survey(self, Mode::Preview(trust)).await?;
        Ok(run.outcome(self))
    }

    /// Does all that can be done now without waiting, and says where that leaves the run.
    ///
    /// It first takes the Lease if need be. It may be cancelled at any point, and called again after an error.
    pub async fn advance(&mut self, run: &mut Run) -> Result<Outcome, ClusterError> {
        self.hold_lease().await?;
        run.survey(self, Mode::Apply).await?;
        let outcome = run.execute(self).await;
        self.passed_at = Instant::now();
        outcome
    }

    /// Applies only a plan's admission rules, with no Lease and no record, for when a dead webhook blocks both.
    pub async fn break_glass(&mut self, plan: Arc<Plan>) -> Result<Outcome, ClusterError> {
        Run::apply_admission_rules(self, plan).await
    }

    /// The objects of a run that are not healthy now, whether or not they were changed.
    pub fn unhealthy(&self, run: &Run) -> Vec<Open> {
        run.unhealthy(self)
    }

    /// Returns when the cluster has changed, or a retry in one of the runs is due.
    pub async fn changed(&mut self, runs: &[&Run]) {
        self.live.follow();
        self.control.follow();
        let due = runs
            .iter()
            .filter_map(|run| run.next_due())
            .min()
            .map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
        let expiry = self.control().ok().and_then(|control| control.next_expiry());
        let expiry = expiry.map_or(Duration::MAX, |at| {
            at.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default()
        });
        tokio::time::sleep_until(self.passed_at + SHORTEST_PASS_INTERVAL).await;
        drop(tokio::time::timeout(due.min(expiry), self.changed.notified()).await);
    }

    /// Records what the daemon cannot do at present, for `status` to show.
    pub async fn report_problem(&mut self, problem: Option<String>) -> Result<(), ClusterError> {
        let problem = problem.map(|text| text.chars().take(LONGEST_PROBLEM).collect());
        if self.inventory.head.problem == problem || self.inventory.head.revision.is_none() {
            return Ok(());
        }
        self.hold_lease().await?;
        self.inventory.head.problem = problem;
        self.save().await
    }

    /// Saves what is unsaved and lets go of the Lease, if it is held.
    pub async fn release(&mut self) -> Result<(), ClusterError> {
        let is_worth_saving = self.inventory.head.revision.is_some() && !self.inventory.is_in_doubt;
        let saved = if is_worth_saving && self.check_lease().is_ok() { self.save().await } else { Ok(()) };
        match self.lease.take() {
            Some(lease) => lease.release().await.and(saved),
            None => saved,
        }
    }

    /// Takes the Lease unless it is held already, and then reads the inventory again if that has changed.
    pub async fn hold_lease(&mut self) -> Result<(), ClusterError> {
        if self.check_lease().is_err() {
            self.lease = None;
            let was_as_stored = self.inventory.is_as_stored();
            self.inventory.is_in_doubt = true;
            // A writer that has to wait must know of a suspension by the time its turn comes.
            let acquired = self.candidate.acquire(&self.api, &self.changed).await;
            self.lease = Some(acquired.inspect_err(|_| self.control.follow())?);
            self.inventory.is_in_doubt = !(was_as_stored && self.inventory.is_current(&self.api).await?);
        }
        if self.inventory.is_in_doubt {
            self.inventory = Inventory::load(&self.api, &self.identity).await?;
        }
        Ok(())
    }

    pub(crate) fn check_lease(&self) -> Result<(), ClusterError> {
        self.lease.as_ref().map_or(Err(ClusterError::LeaseLost), Lease::check)
    }

    /// Whether a write that went unanswered may still create an object.
    pub(crate) fn expects_late_writes(&self) -> bool {
        self.lease.as_ref().is_some_and(|lease| lease.fence().unanswered().is_some())
    }

    pub(crate) async fn save(&mut self) -> Result<(), ClusterError> {
        if self.inventory.is_dirty() {
            self.check_lease()?;
            self.inventory.save(&self.api).await?;
            self.saved_at = Instant::now();
        }
        Ok(())
    }
}
