//! The requests that examining, writing and pruning share.

use futures::{StreamExt, TryStreamExt};
use phasegate_manifest::{Json, ObjectId, Secrecy};
use phasegate_plan::names::MANAGER;
use phasegate_plan::{Cause, Exposure, Managers, Plan, Record, Rejection, Step, drop_nulls, redact};
use serde_json::{Value, json};

use super::failure::Setback;
use crate::api::Request;
use crate::discovery::{Discovery, Resource};
use crate::lease::Lease;
use crate::live::Live;
use crate::{Api, ClusterError, Session};

/// How often a write is made again from a fresh read when the object changes under it.
pub(super) const CONFLICT_ATTEMPTS: usize = 8;

/// The parts of a session that concurrent requests may share.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) api: &'a Api,
    pub(super) discovery: &'a Discovery,
    pub(super) live: &'a Live,
    pub(super) lease: Option<&'a Lease>,
    pub(super) plan: &'a Plan,
    pub(super) concurrency: usize,
}

impl<'a> Context<'a> {
    pub(super) fn new(session: &'a Session, plan: &'a Plan) -> Self {
        let Session { api, discovery, live, lease, options, .. } = session;
        Self { api, discovery, live, lease: lease.as_ref(), plan, concurrency: options.concurrency }
    }

    /// Runs the work a bounded number at a time, and stops at the first error.
    pub(super) async fn all<T>(
        self,
        work: Vec<impl Future<Output = Result<T, ClusterError>>>,
    ) -> Result<Vec<T>, ClusterError> {
        futures::stream::iter(work).buffer_unordered(self.concurrency).try_collect().await
    }

    /// The live object, in `api_version` if that is served.
    pub(super) async fn get(self, id: &ObjectId, api_version: &str) -> Result<Option<Value>, Setback> {
        let resource = match self.discovery.resource(id.group_kind()) {
            Err(rejection) if rejection.cause == Cause::UnknownKind => return Ok(None),
            resource => resource?,
        };
        if resource.namespaced != id.namespace().is_some() {
            return Ok(None);
        }
        let object = self.api.get(&resource.path(api_version, id)).await?;
        self.live.note(id, object.as_ref());
        Ok(object)
    }

    /// A step's live object with its managers. One that predates field tracking shows them only to an apply.
    pub(super) async fn get_with_managers(self, step: &Step) -> Result<Option<Value>, Setback> {
        let mut live = self.get(step.id(), step.api_version()).await?;
        if let Some(live) = live.as_mut().filter(|live| live["metadata"]["managedFields"].is_null()) {
            let path = self.discovery.resource(step.id().group_kind())?.path(step.api_version(), step.id());
            let nothing = json!({"apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": {"name": step.id().name()}});
            match self.api.send(Request::apply(&path, MANAGER, &nothing).dry_run()).await {
                Ok(answer) => live["metadata"]["managedFields"] = answer["metadata"]["managedFields"].clone(),
                // The dry run of the real body will say what is wrong.
                Err(ClusterError::Status { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(live)
    }

    /// The resource of a step, provided that the cluster serves it in the step's version.
    pub(super) fn resource(self, step: &Step) -> Result<&'a Resource, Rejection> {
        let resource = self.discovery.resource(step.id().group_kind())?;
        if !resource.serves(step.api_version()) {
            let message = format!(
                "the cluster serves {} as {}, not {}",
                step.id().kind(),
                resource.versions.join(" or "),
                step.api_version()
            );
            return Err(Rejection::new(Cause::Invalid, message));
        }
        Ok(resource)
    }

    /// A request that changes the cluster.
    pub(super) async fn write(self, request: Request) -> Result<Value, Setback> {
        Ok(self.api.send_through(self.lease.map(Lease::fence), request).await?)
    }

    /// Sends a body, and again without its nulls if the kind's schema has no place for them.
    pub(super) async fn apply(
        self,
        body: &Value,
        request: impl Fn(&Value) -> Request,
    ) -> Result<Value, Setback> {
        let first = self.write(request(body)).await;
        let mut stripped = match &first {
            Err(Setback::Rejected(rejection))
                if rejection.cause == Cause::Invalid && rejection.message.contains("null") =>
            {
                body.clone()
            }
            _ => return first,
        };
        if drop_nulls(&mut stripped) { self.write(request(&stripped)).await } else { first }
    }

    /// The live owner of a step, read now: a reference to a uid that is gone gets the object collected.
    pub(super) async fn owner(self, step: &Step, live: Option<&Value>) -> Result<Option<Value>, Setback> {
        let Some(id) = &step.directives.owner else { return Ok(None) };
        let planned = self.plan.find(id).map(|at| self.plan.steps[at].api_version());
        let owner = self.get(id, planned.unwrap_or_default()).await?.filter(|owner| !is_terminating(owner));
        if owner.is_none() && (planned.is_some() || live.is_none()) {
            return Err(Rejection::new(Cause::Premature, format!("its owner {id} does not exist")).into());
        }
        Ok(owner)
    }

    /// Deletes exactly the object that was read, after freeing what we made it the owner of.
    pub(super) async fn delete(self, id: &ObjectId, live: &Value) -> Result<(), Setback> {
        for dependent in self.live.owned_by(live["metadata"]["uid"].text()) {
            self.disown(&dependent, live["metadata"]["uid"].as_str()).await?;
        }
        let path = self.discovery.resource(id.group_kind())?.path(live["apiVersion"].text(), id);
        match self.api.send_through(self.lease.map(Lease::fence), Request::delete(&path, live)).await {
            Ok(answer) => self.live.note(id, Some(&answer).filter(|answer| has_finalizers(answer))),
            Err(ClusterError::Status { code: 404, status, .. }) if status["details"]["name"].is_string() => {
                self.live.note(id, None)
            }
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// Takes the ownerReferences that we set, or the one to `uid`, off an object.
    pub(super) async fn disown(self, id: &ObjectId, uid: Option<&str>) -> Result<(), Setback> {
        let Some(live) = self.get(id, "").await? else { return Ok(()) };
        let ours = Managers::our_owners(&live);
        let stays = |reference: &&Value| {
            !ours.iter().any(|own| reference["uid"] == *own && uid.is_none_or(|uid| uid == own))
        };
        let references = live["metadata"]["ownerReferences"].items();
        let remaining: Value = references.iter().filter(stays).cloned().collect();
        if remaining.items().len() < references.len() {
            let path = self.discovery.resource(id.group_kind())?.path("", id);
            let freed =
                self.write(Request::replace_metadata(&path, &live, "ownerReferences", &remaining)).await?;
            self.live.note(id, Some(&freed));
        }
        Ok(())
    }
}

pub(super) fn is_terminating(live: &Value) -> bool {
    !live["metadata"]["deletionTimestamp"].is_null()
}

fn has_finalizers(answer: &Value) -> bool {
    is_terminating(answer) && !answer["metadata"]["finalizers"].items().is_empty()
}

/// Live values stay hidden until a write without encrypted inputs has replaced them.
pub(super) fn exposure(step: &Step, record: Option<&Record>) -> Exposure {
    Exposure::of(
        step.id(),
        step.object.secrecy != Secrecy::Plain || record.is_some_and(|record| record.encrypted),
    )
}

/// The server's or a controller's words about a step, safe to show.
pub(super) fn safe_text(
    plan: &Plan,
    step: &Step,
    record: Option<&Record>,
    live: Option<&Value>,
    text: &str,
) -> String {
    let body = step.object.body.unpack();
    let versions: Vec<&Value> = [&*body].into_iter().chain(live).collect();
    redact(text, exposure(step, record), &versions, &plan.decrypted)
}
