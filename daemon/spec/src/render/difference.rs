//! Where two values differ.

use phasegate_manifest::{Object, escape_pointer};
use serde_json::Value;

/// Pointers to the innermost parts that differ. A list is one part unless both have the same length.
pub(super) fn pointers(a: &Value, b: &Value) -> Vec<String> {
    let below = |key: String, a, b| pointers(a, b).into_iter().map(move |rest| format!("/{key}{rest}"));
    match (a, b) {
        _ if a == b => Vec::new(),
        (Value::Object(left), Value::Object(right)) => {
            let keys = left.keys().chain(right.keys().filter(|key| !left.contains_key(*key)));
            keys.flat_map(|key| match (left.get(key), right.get(key)) {
                (Some(a), Some(b)) => below(escape_pointer(key), a, b).collect(),
                _ => vec![format!("/{}", escape_pointer(key))],
            })
            .collect()
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).enumerate().flat_map(|(index, (a, b))| below(index.to_string(), a, b)).collect()
        }
        _ => vec![String::new()],
    }
}

/// [`pointers`] for two objects.
pub(super) fn between(a: &Object, b: &Object) -> Vec<String> {
    if a.body == b.body { Vec::new() } else { pointers(&a.body.unpack(), &b.body.unpack()) }
}

/// A field in which two definitions of an object differ, other than one that a chart makes up.
pub(super) fn first(a: &Object, b: &Object) -> Option<String> {
    let is_made_up = |pointer: &String| a.generated.contains(pointer) && b.generated.contains(pointer);
    between(a, b).into_iter().find(|pointer| !is_made_up(pointer))
}
