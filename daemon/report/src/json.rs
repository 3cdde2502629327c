//! The JSON of `diff` and `apply`. Users script against it: add fields, but change none.

use phasegate_plan::Change;
use serde_json::{Value, json};

use crate::{ClusterReport, Report};

/// The whole report, without unchanged objects.
pub fn json(report: &Report) -> Value {
    json!({"revision": report.revision, "clusters": report.clusters.iter().map(cluster).collect::<Value>()})
}

fn cluster(ClusterReport { name, error, outcome }: &ClusterReport) -> Value {
    let policies: Value = outcome.violations.iter().map(crate::violation_json).collect();
    let changes: Value = outcome.changes.iter().map(change).collect();
    json!({"name": name, "error": error, "changes": changes, "unfinished": outcome.open, "warnings": outcome.warnings, "policies": policies})
}

fn change(change: &Change) -> Value {
    json!({
        "id": change.id,
        "action": change.action,
        "phase": change.phase,
        "component": change.component,
        "verified": change.verified,
        "diff": change.diff(),
        "drift": change.drift,
        "note": change.note,
        "error": change.error,
    })
}
