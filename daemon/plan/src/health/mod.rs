//! Whether a live object is healthy: the kstatus rules, rules for common add-ons, and the user's own.

mod addons;
mod workloads;

use phasegate_expression::Expression;
use phasegate_manifest::{HealthRule, Json, ObjectId, kinds};
use serde_json::Value;

use crate::Step;
use crate::names::{API_SERVICE, CRD, JOB};

/// The state of a live object, with the reason unless it is healthy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    /// What waits for it may go ahead.
    Healthy,
    /// It may yet become healthy.
    Progressing(String),
    /// It will not become healthy by waiting.
    Failed(String),
}

/// The first thing that is not as it should be.
type Check = Result<(), Health>;

impl Health {
    /// By the rules that need nothing but the object.
    pub fn of(id: &ObjectId, live: &Value) -> Self {
        let check =
            up_to_date(live).and_then(|()| standard_conditions(live)).and_then(|()| by_kind(id, live));
        check.err().unwrap_or(Self::Healthy)
    }

    /// By the rules for a step. `unready_nodes` matters only to the CNI's node agent.
    pub fn of_step(step: &Step, live: &Value, unready_nodes: i64) -> Self {
        let check = match &step.object.health {
            Some(rule) => up_to_date(live).and_then(|()| by_rule(rule, live)),
            None if step.is_agent => {
                up_to_date(live).and_then(|()| workloads::node_agent(live, unready_nodes))
            }
            None => return Self::of(step.id(), live),
        };
        check.err().unwrap_or(Self::Healthy)
    }

    /// Whether [`Health::of`] is not the whole answer for a step.
    pub fn is_special(step: &Step) -> bool {
        step.is_agent || step.object.health.is_some()
    }

    /// Whether a step is healthy as soon as it exists.
    pub fn is_instant(step: &Step) -> bool {
        let id = step.id();
        let has_rule = matches!(id.group(), "apps" | "policy")
            || matches!(
                id.group_kind(),
                "Pod" | "ReplicationController" | "PersistentVolumeClaim" | JOB | CRD | API_SERVICE
            );
        !has_rule && !Self::is_special(step) && kinds::is_namespaced(id.group_kind()).is_some()
    }
}

/// Whether a Node is not Ready.
pub fn is_unready_node(node: &Value) -> bool {
    condition(&node["status"], "Ready")["status"] != "True"
}

fn by_kind(id: &ObjectId, live: &Value) -> Check {
    let status = &live["status"];
    match id.group_kind() {
        "Deployment.apps" => workloads::deployment(live),
        "StatefulSet.apps" => workloads::stateful_set(live),
        "DaemonSet.apps" => workloads::daemon_set(live),
        "ReplicaSet.apps" | "ReplicationController" => workloads::replica_set(live),
        JOB => workloads::job(live),
        "Pod" => workloads::pod(live),
        "PersistentVolumeClaim" => require(status["phase"] == "Bound", || "not bound".into()),
        CRD => {
            fail_if(condition(status, "NamesAccepted"), "False")?;
            is_true(live, status, "Established")
        }
        API_SERVICE => is_true(live, status, "Available"),
        _ => addons::check(id, live).unwrap_or_else(|| match condition(status, "Ready") {
            Value::Null => Ok(()),
            _ => is_true(live, status, "Ready"),
        }),
    }
}

fn by_rule(rule: &HealthRule, live: &Value) -> Check {
    let holds = |source: &str| {
        Expression::compile(source).and_then(|expression| expression.evaluate(&[("self", live)]))
    };
    if rule.failed.as_deref().is_some_and(|failed| holds(failed).is_ok_and(|value| value == true)) {
        return Err(Health::Failed(format!("the `failed` rule at {} holds", rule.location)));
    }
    // A status that is not written yet makes most rules an error, which is a reason to wait.
    match holds(&rule.healthy) {
        Ok(value) => {
            require(value == true, || format!("the health rule at {} does not hold yet", rule.location))
        }
        Err(error) => require(false, || format!("the health rule at {}: {error}", rule.location)),
    }
}

fn up_to_date(live: &Value) -> Check {
    require(live["metadata"]["deletionTimestamp"].is_null(), || "being deleted".into())?;
    require(is_current(live, &live["status"]), || "its controller has not seen the change yet".into())
}

/// Whether a status or a condition is about the object's present generation, if it says.
fn is_current(live: &Value, holder: &Value) -> bool {
    holder["observedGeneration"]
        .as_i64()
        .is_none_or(|observed| observed >= live["metadata"]["generation"].count())
}

fn standard_conditions(live: &Value) -> Check {
    let reconciling = condition(&live["status"], "Reconciling");
    require(reconciling["status"] != "True", || explain(reconciling, "reconciling"))?;
    fail_if(condition(&live["status"], "Stalled"), "True")
}

fn condition<'a>(holder: &'a Value, kind: &str) -> &'a Value {
    holder["conditions"].items().iter().find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

fn is_true(live: &Value, holder: &Value, kind: &str) -> Check {
    let found = condition(holder, kind);
    require(found["status"] == "True" && is_current(live, found), || explain(found, &format!("not {kind}")))
}

fn fail_if(condition: &Value, status: &str) -> Check {
    if condition["status"] == status { Err(Health::Failed(explain(condition, "failed"))) } else { Ok(()) }
}

fn explain(condition: &Value, state: &str) -> String {
    let detail = [&condition["message"], &condition["reason"]]
        .into_iter()
        .map(Json::text)
        .find(|text| !text.is_empty());
    detail.map_or_else(|| state.to_owned(), |detail| format!("{state}: {detail}"))
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Check {
    if holds { Ok(()) } else { Err(Health::Progressing(otherwise())) }
}

#[cfg(test)]
mod tests;
