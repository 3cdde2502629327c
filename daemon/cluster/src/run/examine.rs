//! Finding out by dry run what writing one step would do.

use phasegate_manifest::{ObjectId, Secrecy, set_pointer};
use phasegate_plan::{
    Action, Cause, Change, Circumstances, Difference, Intent, Managers, Record, Rejection, Step,
};
use serde_json::Value;

use super::bystanders::Bystanders;
use super::context::{CONFLICT_ATTEMPTS, Context, exposure, is_terminating};
use super::failure::Setback;
use super::write::create_request;
use super::{Mode, Trust};
use crate::ClusterError;

pub(super) enum Verdict {
    Unchanged,
    Write,
    Recreate,
    /// It is being deleted, and will be created once it is gone.
    Terminating,
    /// It differs, and must not or cannot be written.
    Leave,
    Rejected(Rejection),
}

pub(super) struct Finding {
    pub(super) verdict: Verdict,
    pub(super) live: Option<Value>,
    pub(super) circumstances: Circumstances,
    /// `None` if nothing that users see would change.
    pub(super) change: Option<Change>,
    /// Whether a ConfigMap or Secret gets other data.
    pub(super) data_changes: bool,
    /// The deploy tools that have written it.
    pub(super) deployers: Vec<String>,
    /// What the dry run of an update returned, until the policies have seen it.
    pub(super) answer: Option<Value>,
    pub(super) violations: Vec<phasegate_plan::Violation>,
}

/// One step to examine.
pub(super) struct Case<'a> {
    pub(super) cx: Context<'a>,
    pub(super) bystanders: &'a Bystanders<'a>,
    pub(super) mode: Mode,
    pub(super) at: usize,
    pub(super) record: Option<&'a Record>,
    /// Whether a list has shown that it does not exist.
    pub(super) is_absent: bool,
    pub(super) restart: Option<String>,
}

impl Case<'_> {
    pub(super) async fn examine(self) -> Result<(usize, Box<Finding>), ClusterError> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let recorded_fields = self.record.and_then(|record| Some(record.live.as_ref()?.fields.clone()));
            let circumstances =
                Circumstances { restart: self.restart.clone(), recorded_fields, ..Circumstances::default() };
            let mut finding = Finding {
                verdict: Verdict::Write,
                live: None,
                circumstances,
                change: None,
                data_changes: false,
                deployers: Vec::new(),
                answer: None,
                violations: Vec::new(),
            };
            match self.fill_in(&mut finding, attempt).await {
                Ok(()) => {}
                Err(Setback::Conflict) if attempt < CONFLICT_ATTEMPTS => continue,
                Err(setback) => {
                    finding.verdict = Verdict::Rejected(setback.into_rejection()?);
                    let gets_other_data =
                        |live: &Value| Difference::in_data(live, &Intent::guess(self.step(), live));
                    finding.data_changes = finding.live.as_ref().is_some_and(gets_other_data);
                    let exists = finding.live.is_some()
                        || self.record.is_some_and(|record| record.hash.is_some()) && !self.is_absent;
                    let action = if exists { Action::Update } else { Action::Create };
                    let change = self.unverified(action, finding.live.as_ref());
                    // Of an object that we may not read, nobody knows that it has drifted.
                    let is_forbidden = self.cx.live.forbidden(self.step().id().group_kind()).is_some();
                    finding.change = Some(Change { drift: change.drift && !is_forbidden, ..change });
                }
            }
            self.admit(&mut finding);
            return Ok((self.at, Box::new(finding)));
        }
    }

    pub(super) fn step(&self) -> &Step {
        &self.cx.plan.steps[self.at]
    }

    pub(super) fn change(&self, action: Action) -> Change {
        Change::of_step(self.cx.plan, self.at, action, self.record)
    }

    pub(super) fn may_show(&self, live: &Value) -> bool {
        self.mode != Mode::Preview(Trust::Stranger) || self.record.is_some() && Managers::include_us(live)
    }

    /// Without the server's answer, the best guess is git's text laid over the live object.
    pub(super) fn unverified(&self, action: Action, live: Option<&Value>) -> Change {
        match live.filter(|live| self.may_show(live)) {
            Some(live) => {
                let guess = Intent::guess(self.step(), live);
                self.change(action).showing(Some(live), Some(&guess), exposure(self.step(), self.record))
            }
            None => self.change(action).showing_source(self.cx.plan, self.at),
        }
    }

    async fn fill_in(&self, finding: &mut Finding, attempt: usize) -> Result<(), Setback> {
        let (cx, step) = (self.cx, self.step());
        if let Some(rejection) = cx.live.unlisted(step.id().group_kind()) {
            return Err(rejection.clone().into());
        }
        if !self.is_absent || attempt > 1 {
            finding.live = cx.get_with_managers(step).await?;
        }
        let live = finding.live.clone();
        let action = if live.is_some() { Action::Update } else { Action::Create };
        let (verdict, action, note) = match &live {
            _ if matches!(step.object.secrecy, Secrecy::Sealed { .. }) => {
                (Verdict::Leave, action, "an encrypted input feeds it")
            }
            Some(live) if is_terminating(live) => {
                (Verdict::Terminating, Action::Create, "it is being deleted, and will be created again")
            }
            Some(live) if !self.may_show(live) => (
                Verdict::Leave,
                action,
                "it exists outside the inventory, so its live values are not compared",
            ),
            Some(live) => return self.update(finding, live, attempt).await,
            None => return self.create(finding).await,
        };
        let change = self.unverified(action, live.as_ref().filter(|_| action == Action::Update));
        (finding.verdict, finding.change) = (verdict, Some(Change { note: Some(note.into()), ..change }));
        Ok(())
    }

    /// Only a preview dry-runs a create: in an apply the write itself tells, and harms nothing if it fails.
    async fn create(&self, finding: &mut Finding) -> Result<(), Setback> {
        let (cx, step) = (self.cx, self.step());
        let mut change = self.unverified(Action::Create, None);
        if self.mode != Mode::Apply {
            let resource = cx.resource(step)?;
            finding.circumstances.owner = cx.owner(step, None).await?;
            let mut body = Intent::new(step, None, &finding.circumstances).body;
            let dry_run = |body: &Value| {
                create_request(&resource.path(step.api_version(), &resource.identify(body)), body).dry_run()
            };
            match cx.apply(&body, dry_run).await {
                // A missing namespace hides every other mistake, so one that always exists stands in for it.
                Err(Setback::Rejected(missing))
                    if missing.cause == Cause::Premature && self.has_planned_namespace() =>
                {
                    set_pointer(&mut body, "/metadata/namespace", "default".into());
                    match cx.apply(&body, dry_run).await {
                        Ok(_) => {}
                        Err(Setback::Rejected(invalid)) if invalid.cause == Cause::Invalid => {
                            return Err(invalid.into());
                        }
                        Err(Setback::Fatal(error)) => return Err(error.into()),
                        Err(_) => return Err(missing.into()),
                    }
                }
                result => drop(result?),
            }
            change.verified = true;
        }
        finding.change = Some(change);
        Ok(())
    }

    fn has_planned_namespace(&self) -> bool {
        let namespace = self.step().id().namespace().map(|name| ObjectId::new("Namespace", None, name));
        namespace.is_some_and(|id| self.cx.plan.find(&id).is_some())
    }
}
