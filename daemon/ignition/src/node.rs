//! A config in which every value remembers where it was written.
//!
//! Expanding and merging move values around and mix two files, so a position cannot be looked up afterwards.

use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::LazyLock;

use phasegate_manifest::Origin;
use serde_json::Value;

/// Where a value was written, or the setting that it was generated from.
#[derive(Clone)]
pub(crate) struct Place {
    pub origin: Origin,
    /// As in `storage.files[0].mode`; empty for the document.
    pub path: String,
}

impl Place {
    pub(crate) fn document(origin: &Origin) -> Self {
        Self { origin: origin.clone(), path: String::new() }
    }

    pub(crate) fn key(&self, key: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self { origin: self.origin.child(key), path: format!("{}{dot}{key}", self.path) }
    }

    pub(crate) fn item(&self, index: usize) -> Self {
        Self { origin: self.origin.child(index), path: format!("{}[{index}]", self.path) }
    }
}

#[derive(Clone)]
pub(crate) enum Data {
    /// Written out as it is, even if it is an empty map.
    Leaf(Value),
    List(Vec<Node>),
    /// Keys are in snake case whatever the format.
    Map(BTreeMap<String, Node>),
}

/// Reads treat an absent value as an empty one, so they chain: `config["storage"]["files"].items()`.
#[derive(Clone)]
pub(crate) struct Node {
    pub data: Data,
    pub place: Place,
}

static ABSENT: LazyLock<Node> =
    LazyLock::new(|| Node::leaf(Value::Null, &Place::document(&Origin::whole_file(""))));

impl Index<&str> for Node {
    type Output = Node;

    fn index(&self, key: &str) -> &Node {
        match &self.data {
            Data::Map(entries) => entries.get(key).unwrap_or(&ABSENT),
            _ => &ABSENT,
        }
    }
}

impl Node {
    pub(crate) fn leaf(value: impl Into<Value>, place: &Place) -> Self {
        Self { data: Data::Leaf(value.into()), place: place.clone() }
    }

    /// Values that the setting at `place` stands for. Nulls are left out.
    pub(crate) fn generated(value: Value, place: &Place) -> Self {
        let data = match value {
            Value::Array(items) => {
                Data::List(items.into_iter().map(|item| Self::generated(item, place)).collect())
            }
            Value::Object(entries) => {
                let set = entries.into_iter().filter(|(_, value)| !value.is_null());
                Data::Map(set.map(|(key, value)| (key, Self::generated(value, place))).collect())
            }
            scalar => Data::Leaf(scalar),
        };
        Self { data, place: place.clone() }
    }

    pub(crate) fn value(&self) -> &Value {
        match &self.data {
            Data::Leaf(value) => value,
            _ => &Value::Null,
        }
    }

    pub(crate) fn is_set(&self) -> bool {
        !matches!(self.data, Data::Leaf(Value::Null))
    }

    pub(crate) fn text(&self) -> &str {
        self.value().as_str().unwrap_or_default()
    }

    pub(crate) fn has_text(&self) -> bool {
        !self.text().is_empty()
    }

    pub(crate) fn integer(&self) -> Option<i64> {
        self.value().as_i64()
    }

    pub(crate) fn is_true(&self) -> bool {
        self.value() == true
    }

    pub(crate) fn items(&self) -> &[Node] {
        match &self.data {
            Data::List(items) => items,
            _ => &[],
        }
    }

    /// Where `key` is, or where it is missing.
    pub(crate) fn at(&self, key: &str) -> Place {
        if self[key].is_set() { self[key].place.clone() } else { self.place.key(key) }
    }

    /// Every node at a dotted path. A list on the way, or at the end, stands for its items.
    pub(crate) fn all(&self, path: &str) -> Vec<&Node> {
        path.split('.').fold(vec![self], |nodes, key| {
            let children = nodes.into_iter().map(|node| &node[key]).filter(|child| child.is_set());
            children
                .flat_map(|child| match &child.data {
                    Data::List(items) => items.as_slice(),
                    _ => std::slice::from_ref(child),
                })
                .collect()
        })
    }

    /// Like [`Node::all`], for editing.
    pub(crate) fn all_mut(&mut self, path: &str) -> Vec<&mut Node> {
        path.split('.').fold(vec![self], |nodes, key| {
            let children = nodes.into_iter().filter_map(|node| node.entries()?.get_mut(key));
            children
                .flat_map(|child| match child {
                    Node { data: Data::List(items), .. } => items.as_mut_slice(),
                    other => std::slice::from_mut(other),
                })
                .collect()
        })
    }

    pub(crate) fn take(&mut self, key: &str) -> Node {
        self.entries().and_then(|entries| entries.remove(key)).unwrap_or_else(|| ABSENT.clone())
    }

    /// Does nothing if `node` is absent.
    pub(crate) fn insert(&mut self, key: &str, node: Node) {
        if let (Some(entries), true) = (self.entries(), node.is_set()) {
            entries.insert(key.to_owned(), node);
        }
    }

    pub(crate) fn set_default(&mut self, key: &str, value: impl Into<Value>) {
        if !self[key].is_set() {
            self.insert(key, Node::leaf(value, &self.place));
        }
    }

    /// Adds to the list under `key`, which need not exist.
    pub(crate) fn extend(&mut self, key: &str, more: impl IntoIterator<Item = Node>) {
        let place = self.at(key);
        let mut items = self.take(key).into_items();
        items.extend(more);
        self.insert(key, Node { data: Data::List(items), place });
    }

    pub(crate) fn into_items(self) -> Vec<Node> {
        match self.data {
            Data::List(items) => items,
            _ => Vec::new(),
        }
    }

    /// Ignition's spelling: keys in camel case, and no field that holds an empty map or list.
    pub(crate) fn to_json(&self) -> Value {
        match &self.data {
            Data::Leaf(value) => value.clone(),
            Data::List(items) => items.iter().map(Node::to_json).collect(),
            Data::Map(entries) => {
                let filled = entries.iter().filter(|(_, node)| !node.is_hollow());
                filled.map(|(key, node)| (camel_case(key), node.to_json())).collect()
            }
        }
    }

    pub(crate) fn is_hollow(&self) -> bool {
        match &self.data {
            Data::Leaf(value) => value.is_null(),
            Data::List(items) => items.is_empty(),
            Data::Map(entries) => entries.values().all(Node::is_hollow),
        }
    }

    fn entries(&mut self) -> Option<&mut BTreeMap<String, Node>> {
        match &mut self.data {
            Data::Map(entries) => Some(entries),
            _ => None,
        }
    }
}

pub(crate) fn camel_case(snake: &str) -> String {
    let mut words = snake.split('_');
    let mut camel = words.next().unwrap_or_default().to_owned();
    for word in words {
        let mut letters = if word == "mib" { "miB" } else { word }.chars();
        camel.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        camel.extend(letters);
    }
    camel
}
