//! An object's content, kept small.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::sync::OnceLock;

use serde_json::Value;

use crate::json::digest_of_json;
use crate::{Json, limits};

/// Compact JSON, which takes a tenth of the memory of a tree of maps.
///
/// It dereferences to that tree, which is then built and **kept**. That suits the few objects that are read again
/// and again. Code that visits every object calls [`Self::unpack`] instead.
pub struct Body {
    json: Box<str>,
    api_version: Box<str>,
    tree: OnceLock<Value>,
}

impl Body {
    /// The tree, without keeping it.
    pub fn unpack(&self) -> Cow<'_, Value> {
        self.tree.get().map_or_else(|| Cow::Owned(self.parse()), Cow::Borrowed)
    }

    /// Empty if it has none.
    pub fn api_version(&self) -> &str {
        &self.api_version
    }

    /// The [`digest`](crate::digest) of the tree.
    pub fn digest(&self) -> String {
        digest_of_json(self.json.as_bytes())
    }

    /// Whether the tree is being kept.
    pub fn holds_tree(&self) -> bool {
        self.tree.get().is_some()
    }

    fn parse(&self) -> Value {
        serde_json::from_str(&self.json).expect("what does not read back as JSON keeps its tree")
    }
}

impl From<Value> for Body {
    fn from(value: Value) -> Self {
        let json = serde_json::to_string(&value).unwrap_or_default().into();
        let api_version = value["apiVersion"].text().into();
        Self { json, api_version, tree: if reads_back(&value, 0) { OnceLock::new() } else { value.into() } }
    }
}

/// serde_json refuses deep nesting, may read a fraction back as its neighbour, and takes some keys for its own.
fn reads_back(value: &Value, depth: usize) -> bool {
    match value {
        _ if depth > limits::NESTING => false,
        Value::Number(number) => !number.is_f64(),
        Value::Array(items) => items.iter().all(|item| reads_back(item, depth + 1)),
        Value::Object(map) => {
            map.iter().all(|(key, item)| !key.starts_with("$serde_json::") && reads_back(item, depth + 1))
        }
        _ => true,
    }
}

impl Deref for Body {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.tree.get_or_init(|| self.parse())
    }
}

impl PartialEq for Body {
    fn eq(&self, other: &Self) -> bool {
        self.json == other.json
    }
}

// It lets an `Arc` compare addresses first.
impl Eq for Body {}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.json)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::digest;

    #[test]
    fn every_value_comes_back_as_it_went_in() {
        let nested = |depth| (0..depth).fold(json!(1), |inner, _| json!([inner]));
        let ordinary = json!({"apiVersion": "v1", "a": [u64::MAX, i64::MIN, "\u{0}é\"", null, {}]});
        let reserved = [json!(1), json!("[]")].map(|inner| json!({"$serde_json::private::RawValue": inner}));
        let fractions = [json!(2.225_073_858_507_201e-308), json!(0.1 + 0.2)];
        for value in [ordinary, nested(100), nested(200)].into_iter().chain(fractions).chain(reserved) {
            let body = Body::from(value.clone());
            assert_eq!((&*body.unpack(), body.digest()), (&value, digest(&value)));
            assert_eq!(*body, value);
        }
    }

    #[test]
    fn only_dereferencing_keeps_the_tree() {
        let body = Body::from(json!({"apiVersion": "v1"}));
        assert_eq!((body.unpack()["apiVersion"].text(), body.holds_tree()), ("v1", false));
        assert_eq!((body["apiVersion"].text(), body.holds_tree()), ("v1", true));
    }
}
