//! Spellings that client-side apply forgives and server-side apply does not.

use base64::prelude::{BASE64_STANDARD, Engine};
use phasegate_manifest::{Json, Object, ObjectId, kinds, remove_pointer, set_pointer};
use serde_json::Value;

use crate::names::{API_SERVICE, CRD, MANAGED_LABEL, MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS};

/// The object as we send it to create it.
pub fn normalised(Object { id, body, .. }: &Object) -> Value {
    let mut body = body.unpack().into_owned();
    // In a custom resource a null can be a value, as in a HelmRelease's `values`, so its server decides.
    if kinds::is_namespaced(id.group_kind()).is_some() {
        drop_nulls(&mut body);
        drop_empty_protocols(&mut body["spec"], id);
    } else {
        drop_nulls(&mut body["metadata"]);
    }
    for pointer in ["/status", "/metadata/ownerReferences", "/metadata/creationTimestamp"] {
        remove_pointer(&mut body, pointer);
    }
    fold_string_data(&mut body, id);
    drop_placeholder_bundles(&mut body, id);
    // The rules of an aggregated role belong to the controller that aggregates them.
    if id.kind() == "ClusterRole" && body["aggregationRule"].is_object() {
        remove_pointer(&mut body, "/rules");
    }
    set_pointer(
        &mut body,
        &format!("/metadata/labels/{}", phasegate_manifest::escape_pointer(MANAGED_LABEL)),
        "true".into(),
    );
    body.as_object_mut().into_iter().for_each(|map| map.retain(|_, value| !value.is_null()));
    body
}

/// Removes every null that is a map's value. False if there was none.
pub fn drop_nulls(value: &mut Value) -> bool {
    match value {
        Value::Object(map) => {
            let before = map.len();
            map.retain(|_, child| !child.is_null());
            let dropped = map.len() < before;
            map.values_mut().map(drop_nulls).filter(|dropped| *dropped).count() > 0 || dropped
        }
        Value::Array(items) => items.iter_mut().map(drop_nulls).filter(|dropped| *dropped).count() > 0,
        _ => false,
    }
}

/// An empty protocol is defaulted to TCP, and the next apply then sees two different ports.
fn drop_empty_protocols(value: &mut Value, id: &ObjectId) {
    match value {
        _ if id.group_kind() == CRD => {}
        Value::Object(map) => {
            for port in map.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten() {
                if port["protocol"] == "" {
                    remove_pointer(port, "/protocol");
                }
            }
            map.values_mut().for_each(|child| drop_empty_protocols(child, id));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| drop_empty_protocols(item, id)),
        _ => {}
    }
}

/// `stringData` is write-only, so what it sets could be neither owned nor compared.
fn fold_string_data(body: &mut Value, id: &ObjectId) {
    let is_text_map =
        body["stringData"].is_object() && body["stringData"].entries().all(|(_, value)| value.is_string());
    if id.group_kind() == "Secret" && is_text_map {
        for (key, text) in remove_pointer(body, "/stringData").unwrap_or_default().entries() {
            let pointer = format!("/data/{}", phasegate_manifest::escape_pointer(key));
            set_pointer(body, &pointer, BASE64_STANDARD.encode(text.text()).into());
        }
    }
}

/// Where a field of the manifest is in the normalised object.
pub(crate) fn stored_pointer(id: &ObjectId, pointer: &str) -> String {
    let key = pointer.strip_prefix("/stringData").filter(|_| id.group_kind() == "Secret");
    key.map_or_else(|| pointer.to_owned(), |key| format!("/data{key}"))
}

fn drop_placeholder_bundles(body: &mut Value, id: &ObjectId) {
    for pointer in bundle_pointers(id, body) {
        if body.pointer(&pointer).is_some_and(|bundle| matches!(bundle.text(), "" | "Cg==")) {
            remove_pointer(body, &pointer);
        }
    }
}

/// Where an object holds the CA certificates that an injector may fill in.
pub(crate) fn bundle_pointers(id: &ObjectId, body: &Value) -> Vec<String> {
    match id.group_kind() {
        MUTATING_WEBHOOKS | VALIDATING_WEBHOOKS => (0..body["webhooks"].items().len())
            .map(|at| format!("/webhooks/{at}/clientConfig/caBundle"))
            .collect(),
        API_SERVICE => vec!["/spec/caBundle".into()],
        CRD if body["spec"]["conversion"]["webhook"].is_object() => {
            vec!["/spec/conversion/webhook/clientConfig/caBundle".into()]
        }
        _ => Vec::new(),
    }
}
