//! Telling a takeover that only swaps tracking marks from one that changes the object.

use phasegate_manifest::Json;
use phasegate_plan::names::MANAGED_LABEL;
use phasegate_plan::{Action, Change};
use serde_json::Value;

/// The labels and annotations by which Helm, Flux and Argo CD know their own, and that nothing else selects on.
const MARKS: [&str; 9] = [
    "app.kubernetes.io/managed-by",
    "argocd.argoproj.io/instance",
    "argocd.argoproj.io/tracking-id",
    "helm.toolkit.fluxcd.io/name",
    "helm.toolkit.fluxcd.io/namespace",
    "kustomize.toolkit.fluxcd.io/name",
    "kustomize.toolkit.fluxcd.io/namespace",
    "meta.helm.sh/release-name",
    "meta.helm.sh/release-namespace",
];

/// Whether the server confirmed that the object gains our label, loses such marks, and is otherwise as it was.
pub(crate) fn is_plain_takeover(change: &Change) -> bool {
    let (Some(before), Some(after)) = (change.before.as_deref(), change.after.as_deref()) else {
        return false;
    };
    let is_marked = |object: &Value| object.label(MANAGED_LABEL).is_some();
    let without_marks = |object: &Value| {
        let mut object = object.clone();
        for field in ["labels", "annotations"] {
            let is_dropped = |key: &str| MARKS.contains(&key) && after["metadata"][field].get(key).is_none();
            let rest = object["metadata"][field]
                .entries()
                .filter(|(key, _)| *key != MANAGED_LABEL && !is_dropped(key));
            let rest = rest.map(|(key, value)| (key.clone(), value.clone())).collect();
            phasegate_manifest::set_pointer(&mut object, &format!("/metadata/{field}"), Value::Object(rest));
        }
        object
    };
    change.action == Action::Update
        && change.verified
        && !change.drift
        && !is_marked(before)
        && is_marked(after)
        && without_marks(before) == without_marks(after)
}
