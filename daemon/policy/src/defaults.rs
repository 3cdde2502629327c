//! What an API server fills in before a policy sees an object: the common defaults of built-in kinds, and
//! those of a CRD in the same render.

use phasegate_manifest::{Json, MASK, Object, Secrecy};
use serde_json::{Map, Value, json};

pub(crate) const NAME_LABEL: &str = "kubernetes.io/metadata.name";
/// More than an API server stores of one object.
const SCHEMA_DEFAULT_BYTES: usize = 2 << 20;

/// `body` is what would be sent for `source`, or what the live object would become.
pub(crate) fn completed(source: &Object, mut body: Value, definition: Option<&Object>) -> Value {
    let kind = source.id.group_kind();
    fill(&mut body, &of_kind(kind, source.id.name()));
    if let Some(pod) = pod_spec(kind).and_then(|pointer| body.pointer_mut(pointer)) {
        complete_pod(pod);
    }
    match kind {
        "Service" => {
            for port in each(&mut body, "/spec/ports") {
                let defaults = json!({"protocol": "TCP", "targetPort": port["port"]});
                fill(port, &defaults);
            }
        }
        "PersistentVolumeClaim" => {
            quote_quantities(&mut body, &["/spec/resources/requests", "/spec/resources/limits"])
        }
        "ResourceQuota" => quote_quantities(&mut body, &["/spec/hard"]),
        "Secret" => restore_string_data(source, &mut body),
        _ => {}
    }
    let version = source.body.api_version().rsplit('/').next().unwrap_or_default();
    let versions = definition.map_or(&[][..], |crd| crd.body["spec"]["versions"].items());
    if let Some(served) = versions.iter().find(|served| served["name"] == version) {
        follow_schema(&mut body, &served["schema"]["openAPIV3Schema"], &mut { SCHEMA_DEFAULT_BYTES });
    }
    body
}

fn of_kind(kind: &str, name: &str) -> Value {
    let rolling = json!({"type": "RollingUpdate"});
    let spec = match kind {
        "Namespace" => return json!({"metadata": {"labels": {NAME_LABEL: name}}}),
        "Secret" => return json!({"type": "Opaque"}),
        "Deployment.apps" => {
            json!({"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600, "strategy": rolling})
        }
        "StatefulSet.apps" => {
            json!({"replicas": 1, "revisionHistoryLimit": 10, "podManagementPolicy": "OrderedReady", "updateStrategy": rolling})
        }
        "DaemonSet.apps" => json!({"revisionHistoryLimit": 10, "updateStrategy": rolling}),
        "ReplicaSet.apps" | "ReplicationController" => json!({"replicas": 1}),
        "Job.batch" => json!({"backoffLimit": 6, "parallelism": 1, "suspend": false}),
        "CronJob.batch" => {
            json!({"concurrencyPolicy": "Allow", "suspend": false, "successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1})
        }
        "Service" => json!({"type": "ClusterIP", "sessionAffinity": "None"}),
        "PersistentVolumeClaim" => json!({"volumeMode": "Filesystem"}),
        "HorizontalPodAutoscaler.autoscaling" => json!({"minReplicas": 1}),
        _ => return Value::Null,
    };
    json!({"spec": spec})
}

fn pod_spec(kind: &str) -> Option<&'static str> {
    match kind {
        "Pod" => Some("/spec"),
        "PodTemplate" => Some("/template/spec"),
        "CronJob.batch" => Some("/spec/jobTemplate/spec/template/spec"),
        "Deployment.apps"
        | "StatefulSet.apps"
        | "DaemonSet.apps"
        | "ReplicaSet.apps"
        | "ReplicationController"
        | "Job.batch" => Some("/spec/template/spec"),
        _ => None,
    }
}

fn complete_pod(pod: &mut Value) {
    let defaults = json!({
        "restartPolicy": "Always", "dnsPolicy": "ClusterFirst", "schedulerName": "default-scheduler",
        "securityContext": {}, "terminationGracePeriodSeconds": 30,
    });
    fill(pod, &defaults);
    for list in ["/containers", "/initContainers"] {
        for container in each(pod, list) {
            let image = container["image"].text();
            let name = image.split('@').next().and_then(|name| name.rsplit('/').next()).unwrap_or_default();
            let floats = name.ends_with(":latest") || !name.contains(':') && !image.contains('@');
            let pull_policy = if image.contains(MASK) {
                MASK
            } else if floats {
                "Always"
            } else {
                "IfNotPresent"
            };
            fill(container, &json!({"imagePullPolicy": pull_policy, "resources": {}}));
            each(container, "/ports").for_each(|port| fill(port, &json!({"protocol": "TCP"})));
            quote_quantities(container, &["/resources/requests", "/resources/limits"]);
        }
    }
}

/// A server never shows `stringData` to a policy, so one that reads it can only be about what git holds.
fn restore_string_data(source: &Object, body: &mut Value) {
    let is_sealed = matches!(source.secrecy, Secrecy::Sealed { .. });
    for (key, text) in source.body.unpack()["stringData"].entries() {
        fill(body, &json!({"stringData": {key: text}}));
        // The base64 of a placeholder would pass for a value.
        let encoded = body.get_mut("data").and_then(|data| data.get_mut(key));
        encoded
            .filter(|_| is_sealed && text.text().contains(MASK))
            .into_iter()
            .for_each(|value| *value = MASK.into());
    }
}

/// `cpu: 1` reaches a policy as `"1"`.
fn quote_quantities(value: &mut Value, maps: &[&str]) {
    for pointer in maps {
        let quantities =
            value.pointer_mut(pointer).and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut);
        quantities.filter(|it| it.is_number()).for_each(|number| *number = number.to_string().into());
    }
}

fn each<'a>(value: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    value.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
}

fn fill(value: &mut Value, defaults: &Value) {
    let Value::Object(map) = value else { return };
    for (key, default) in defaults.entries() {
        fill(map.entry(key).or_insert_with(|| default.clone()), default);
    }
}

/// `room` bounds what is added, since the defaults of nested lists multiply.
fn follow_schema(value: &mut Value, schema: &Value, room: &mut usize) {
    match value {
        _ if !schema.is_object() => {}
        Value::Array(items) => items.iter_mut().for_each(|item| follow_schema(item, &schema["items"], room)),
        Value::Object(map) => {
            for (key, property) in schema["properties"].entries() {
                if map.get(key).is_some_and(Value::is_null) && property["nullable"] != true {
                    map.remove(key);
                }
                if let Some(default) = property.get("default").filter(|_| *room > 0 && !map.contains_key(key))
                {
                    *room = room.saturating_sub(default.to_string().len());
                    map.insert(key.clone(), default.clone());
                }
            }
            for (key, child) in map {
                follow_schema(
                    child,
                    schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]),
                    room,
                );
            }
        }
        _ => {}
    }
}
