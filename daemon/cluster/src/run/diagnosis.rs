//! Looking further than a reconciliation does, for a person who asks what is wrong.

use std::collections::BTreeSet;

use phasegate_manifest::Json;
use phasegate_plan::{Open, Step};
use serde_json::Value;

use super::Run;
use super::context::safe_text;
use crate::api::{Request, escape};
use crate::{ClusterError, Session};

const WORKLOADS: [&str; 5] =
    ["Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "Job.batch"];
const WORKLOADS_ASKED: usize = 20;
const PODS_READ: usize = 500;

impl Run {
    /// The server's words for each kind of the plan that our role may not list.
    pub fn forbidden(&self, session: &Session) -> Vec<String> {
        let kinds: BTreeSet<_> = self.plan.steps.iter().map(|step| step.id().group_kind()).collect();
        let refusals = kinds.into_iter().filter_map(|kind| session.live.forbidden(kind));
        refusals.map(|refusal| refusal.message.clone()).collect()
    }

    /// Adds to each unhealthy workload what is wrong with its pods, of which its own status has only counts.
    pub async fn diagnose(&self, session: &Session, unhealthy: &mut [Open]) {
        let workloads = unhealthy.iter_mut().filter(|open| WORKLOADS.contains(&open.id.group_kind()));
        let diagnoses = workloads.take(WORKLOADS_ASKED).map(async |open| {
            let step = &self.plan.steps[self.plan.find(&open.id)?];
            let cause = cause(session, step).await;
            let cause = cause.unwrap_or_else(|error| Some(format!("its pods cannot be read: {error}")))?;
            let cause = safe_text(&self.plan, step, session.inventory.get(step.id()), None, &cause);
            open.detail = format!("{}; {cause}", open.detail);
            Some(())
        });
        futures::future::join_all(diagnoses).await;
    }
}

async fn cause(session: &Session, step: &Step) -> Result<Option<String>, ClusterError> {
    let Ok(resource) = session.discovery.resource(step.id().group_kind()) else { return Ok(None) };
    let Some(live) = session.api.get(&resource.path(step.api_version(), step.id())).await? else {
        return Ok(None);
    };
    // A quota or Pod Security refuses the pod itself, so there is none to look at.
    if let Some(refusal) = condition(&live, "ReplicaFailure", "True") {
        return Ok(Some(refusal["message"].text().to_owned()));
    }
    let labels = live["spec"]["template"]["metadata"]["labels"].entries();
    let selector: Vec<_> = labels.map(|(key, value)| format!("{key}={}", value.text())).collect();
    let namespace = escape(step.id().namespace().unwrap_or_default());
    let request = Request::get(format!("/api/v1/namespaces/{namespace}/pods"))
        .query("labelSelector", &selector.join(","))
        .query("limit", &PODS_READ.to_string());
    let pods = session.api.send(request).await?;
    let mut pods: Vec<_> = pods["items"].items().iter().collect();
    pods.retain(|pod| pod["metadata"]["deletionTimestamp"].is_null());
    // The newest are those of the rollout in hand.
    pods.sort_by_key(|pod| std::cmp::Reverse(pod["metadata"]["creationTimestamp"].text()));
    Ok(pods.iter().find_map(|pod| Some(format!("pod {}: {}", pod["metadata"]["name"].text(), trouble(pod)?))))
}

/// A container's own last words are left out, since they may hold anything that it was given.
fn trouble(pod: &Value) -> Option<String> {
    if let Some(unscheduled) = condition(pod, "PodScheduled", "False") {
        return Some(in_words(unscheduled));
    }
    let containers = ["initContainerStatuses", "containerStatuses"].map(|list| pod["status"][list].items());
    containers.into_iter().flatten().find_map(|container| {
        let (name, state) = (container["name"].text(), &container["state"]);
        let exits = [state, &container["lastState"]].map(|state| &state["terminated"]);
        let exit = exits.into_iter().find(|exit| exit["exitCode"].count() != 0).map(|exit| {
            format!("exited with {} ({})", exit["exitCode"], exit["reason"].as_str().unwrap_or("Error"))
        });
        let what = match (state["waiting"]["reason"].text(), exit) {
            _ if container["ready"] == true || state["terminated"]["exitCode"] == 0 => return None,
            ("CrashLoopBackOff", Some(exit)) => format!("is in CrashLoopBackOff, and last {exit}"),
            ("", Some(exit)) => exit,
            ("", None) => "is running and not ready".to_owned(),
            _ => format!("is in {}", in_words(&state["waiting"])),
        };
        Some(format!("the container {name} {what}"))
    })
}

fn condition<'a>(object: &'a Value, kind: &str, status: &str) -> Option<&'a Value> {
    object["status"]["conditions"].items().iter().find(|one| one["type"] == kind && one["status"] == status)
}

fn in_words(cause: &Value) -> String {
    let parts: Vec<_> = ["reason", "message"].iter().filter_map(|part| cause[part].as_str()).collect();
    parts.join(": ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::trouble;

    #[test]
    fn a_pod_is_described_by_the_first_thing_that_holds_it_up() {
        let of = |status| trouble(&json!({"status": status}));
        let container = |state, last| {
            of(json!({
                "initContainerStatuses": [{"name": "init", "state": {"terminated": {"exitCode": 0}}}],
                "containerStatuses": [{"name": "fine", "ready": true}, {"name": "web", "state": state, "lastState": last}],
            }))
            .unwrap()
        };
        let killed =
            json!({"terminated": {"exitCode": 137, "reason": "OOMKilled", "message": "its last words"}});
        assert_eq!(
            container(
                json!({"waiting": {"reason": "CrashLoopBackOff", "message": "back-off"}}),
                killed.clone()
            ),
            "the container web is in CrashLoopBackOff, and last exited with 137 (OOMKilled)"
        );
        assert_eq!(container(killed, json!({})), "the container web exited with 137 (OOMKilled)");
        assert_eq!(
            container(json!({"waiting": {"reason": "ErrImagePull", "message": "not found"}}), json!({})),
            "the container web is in ErrImagePull: not found"
        );
        assert_eq!(
            container(json!({"running": {}}), json!({})),
            "the container web is running and not ready"
        );
        let unscheduled = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/2 nodes"});
        assert_eq!(of(json!({"conditions": [unscheduled]})).unwrap(), "Unschedulable: 0/2 nodes");
        assert_eq!(of(json!({"containerStatuses": [{"name": "web", "ready": true}]})), None);
    }
}
