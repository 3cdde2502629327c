//! The health of what runs pods.

use phasegate_manifest::Json;
use serde_json::Value;

use super::{Check, Health, condition, explain, fail_if, is_true, require};

pub(super) fn deployment(live: &Value) -> Check {
    let (status, wanted) = (&live["status"], replicas(live));
    observed(live)?;
    let progress = condition(status, "Progressing");
    if progress["reason"] == "ProgressDeadlineExceeded" {
        return Err(Health::Failed(explain(progress, "past its progress deadline")));
    }
    at_least(
        status,
        wanted,
        &[("updatedReplicas", "updated"), ("readyReplicas", "ready"), ("availableReplicas", "available")],
    )?;
    no_surplus(status, wanted)?;
    let rolled_out = progress.is_null()
        || progress["reason"] == "NewReplicaSetAvailable"
        || live["spec"]["paused"] == true;
    require(rolled_out, || explain(progress, "rolling out"))?;
    is_true(live, status, "Available")
}

pub(super) fn stateful_set(live: &Value) -> Check {
    let (status, wanted, strategy) = (&live["status"], replicas(live), &live["spec"]["updateStrategy"]);
    observed(live)?;
    if strategy["type"] == "OnDelete" {
        return Ok(());
    }
    at_least(status, wanted, &[("readyReplicas", "ready")])?;
    no_surplus(status, wanted)?;
    at_least(
        status,
        wanted - strategy["rollingUpdate"]["partition"].count(),
        &[("updatedReplicas", "updated")],
    )
}

pub(super) fn daemon_set(live: &Value) -> Check {
    observed(live)?;
    let wanted = live["status"]["desiredNumberScheduled"].count();
    at_least(
        &live["status"],
        wanted,
        &[(updated_field(live), "updated"), ("numberReady", "ready"), ("numberAvailable", "available")],
    )
}

/// Nodes are NotReady until the agent runs on them, and a lost node stays so: neither may hold the cluster.
pub(super) fn node_agent(live: &Value, unready_nodes: i64) -> Check {
    observed(live)?;
    let status = &live["status"];
    let wanted = status["desiredNumberScheduled"].count();
    let ready = status["numberReady"].count().min(status[updated_field(live)].count());
    require(ready >= 1 && wanted - ready <= unready_nodes, || format!("{ready} of {wanted} pods ready"))
}

pub(super) fn replica_set(live: &Value) -> Check {
    observed(live)?;
    at_least(
        &live["status"],
        replicas(live),
        &[("readyReplicas", "ready"), ("availableReplicas", "available")],
    )?;
    no_surplus(&live["status"], replicas(live))
}

pub(super) fn job(live: &Value) -> Check {
    fail_if(condition(&live["status"], "Failed"), "True")?;
    is_true(live, &live["status"], "Complete")
}

pub(super) fn pod(live: &Value) -> Check {
    let status = &live["status"];
    let crashing = status["containerStatuses"]
        .items()
        .iter()
        .find(|one| one["state"]["waiting"]["reason"] == "CrashLoopBackOff");
    match (status["phase"].text(), crashing) {
        ("Succeeded", _) => Ok(()),
        ("Failed", _) => Err(Health::Failed(explain(status, "failed"))),
        (_, Some(container)) => {
            Err(Health::Failed(format!("the container {} keeps crashing", container["name"].text())))
        }
        _ => is_true(live, status, "Ready"),
    }
}

fn replicas(live: &Value) -> i64 {
    live["spec"]["replicas"].as_i64().unwrap_or(1)
}

/// With `OnDelete` no pod is updated until someone deletes it.
fn updated_field(daemon_set: &Value) -> &'static str {
    if daemon_set["spec"]["updateStrategy"]["type"] == "OnDelete" {
        "currentNumberScheduled"
    } else {
        "updatedNumberScheduled"
    }
}

fn observed(live: &Value) -> Check {
    require(live["status"]["observedGeneration"].is_number(), || "its controller has not seen it yet".into())
}

fn at_least(status: &Value, wanted: i64, counts: &[(&str, &str)]) -> Check {
    counts.iter().try_for_each(|(field, state)| {
        let count = status[field].count();
        require(count >= wanted, || format!("{count} of {wanted} pods {state}"))
    })
}

fn no_surplus(status: &Value, wanted: i64) -> Check {
    let surplus = status["replicas"].count() - wanted;
    require(surplus <= 0, || {
        format!("{surplus} old pod{} still running", if surplus == 1 { "" } else { "s" })
    })
}
