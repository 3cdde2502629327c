//! Reading and editing untyped objects.

use std::borrow::Cow;

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

/// Reads that treat a missing or mistyped value as empty, as Kubernetes treats an absent field.
pub trait Json {
    /// The string, or `""`.
    fn text(&self) -> &str;
    /// The list's items, or none.
    fn items(&self) -> &[Value];
    /// The map's entries, or none.
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;
    /// The integer, or 0.
    fn count(&self) -> i64;
    /// An object's annotation.
    fn annotation(&self, key: &str) -> Option<&str>;
    /// An object's label.
    fn label(&self, key: &str) -> Option<&str>;
}

impl Json for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn count(&self) -> i64 {
        self.as_i64().unwrap_or_default()
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }

    fn label(&self, key: &str) -> Option<&str> {
        self["metadata"]["labels"][key].as_str()
    }
}

/// 128 bits of the SHA-256 of a value's JSON, in hex. Keys are sorted, so their order does not count.
pub fn digest(value: &Value) -> String {
    digest_of_json(&serde_json::to_vec(value).unwrap_or_default())
}

pub(crate) fn digest_of_json(json: &[u8]) -> String {
    hex::encode(&Sha256::digest(json)[..16])
}

/// A key as one segment of a JSON pointer.
pub fn escape_pointer(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

/// The keys and indexes that a JSON pointer names.
pub fn pointer_segments(pointer: &str) -> impl Iterator<Item = Cow<'_, str>> {
    pointer.split('/').skip(1).map(|segment| match segment.contains('~') {
        true => segment.replace("~1", "/").replace("~0", "~").into(),
        false => segment.into(),
    })
}

/// Removes and returns the value at a JSON pointer.
pub fn remove_pointer(root: &mut Value, pointer: &str) -> Option<Value> {
    let (parent, last) = pointer.split_at(pointer.rfind('/')?);
    let key = pointer_segments(last).next()?;
    match root.pointer_mut(parent)? {
        Value::Object(map) => map.remove(key.as_ref()),
        Value::Array(items) => {
            key.parse().ok().filter(|index| *index < items.len()).map(|index| items.remove(index))
        }
        _ => None,
    }
}

/// Sets the value at a JSON pointer, adding missing maps. False if a scalar or a list's end is in the way.
pub fn set_pointer(root: &mut Value, pointer: &str, value: Value) -> bool {
    let mut node = root;
    for segment in pointer_segments(pointer) {
        if node.is_null() {
            *node = Value::Object(Map::new());
        }
        node = match node {
            Value::Object(map) => map.entry(segment).or_insert(Value::Null),
            Value::Array(items) => match segment.parse().ok().and_then(|index: usize| items.get_mut(index)) {
                Some(item) => item,
                None => return false,
            },
            _ => return false,
        };
    }
    *node = value;
    true
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    // Inventories store digests, so a dependency that turned on key order would make everything look changed.
    #[test]
    fn the_digest_is_that_of_the_sorted_json() {
        assert_eq!(digest(&json!({"b": 2, "a": 1})), "43258cff783fe7036d8a43033f830adf");
    }

    #[test]
    fn pointers_are_set_and_removed_through_escapes() {
        let mut value = json!({"list": [1], "text": "x"});
        assert!(set_pointer(&mut value, "/a/b~1c", json!(1)));
        assert!(!set_pointer(&mut value, "/list/1", json!(1)));
        assert!(!set_pointer(&mut value, "/text/a", json!(1)));
        assert_eq!(value["a"], json!({"b/c": 1}));
        assert_eq!(remove_pointer(&mut value, "/a/b~1c"), Some(json!(1)));
        assert_eq!(remove_pointer(&mut value, "/list/3"), None);
    }
}
