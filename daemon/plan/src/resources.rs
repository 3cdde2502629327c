//! What the API server calls a kind's resource, worked out without asking it.

use phasegate_manifest::{GroupKind, Json, ObjectId, kinds};
use serde_json::Value;

/// The kind that a CRD defines.
pub fn defined_kind(definition: &Value) -> GroupKind {
    let spec = &definition["spec"];
    GroupKind::new(spec["group"].text(), spec["names"]["kind"].text())
}

/// What the resource of an object may be called, the likeliest first. Without its CRD every regular plural counts,
/// since a policy or a webhook that is wrongly taken not to match would be passed over.
pub fn plurals(id: &ObjectId, definition: Option<&Value>) -> Vec<String> {
    if let Some(definition) = definition {
        return vec![definition["spec"]["names"]["plural"].text().to_owned()];
    }
    let kind = id.kind().to_lowercase();
    let usual = match kind.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies"),
        None if kind == "endpoints" => kind.clone(),
        None if kind.ends_with(['s', 'x']) || kind.ends_with("ch") || kind.ends_with("sh") => {
            format!("{kind}es")
        }
        None => format!("{kind}s"),
    };
    if kinds::is_namespaced(id.group_kind()).is_some() {
        return vec![usual];
    }
    let changed = [("y", "ies"), ("is", "es"), ("ex", "ices")];
    let changed =
        changed.iter().filter_map(|(end, plural)| Some(format!("{}{plural}", kind.strip_suffix(end)?)));
    [usual].into_iter().chain(["s", "es", ""].map(|end| format!("{kind}{end}"))).chain(changed).collect()
}
