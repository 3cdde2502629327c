//! Reading settings as Go's JSON decoder does: field names ignore case, and `null` is the same as absent.

use std::collections::BTreeMap;

use phasegate_manifest::{Document, Json, Origin, Problem, nearest};
use serde_json::Value;

/// A value in a kustomization or in one of the files that configure it.
#[derive(Clone)]
pub(crate) struct Node<'a> {
    pub value: &'a Value,
    pub origin: Origin,
    name: &'a str,
    /// kustomize refuses unknown fields and unquoted numbers in some files, and not in others.
    strict: bool,
}

impl<'a> Node<'a> {
    pub(crate) fn strict(document: &'a Document) -> Self {
        Self { value: &document.value, origin: document.origin.clone(), name: "this file", strict: true }
    }

    pub(crate) fn lenient(document: &'a Document) -> Self {
        Self { strict: false, ..Self::strict(document) }
    }

    pub(crate) fn is_set(&self) -> bool {
        !self.value.is_null()
    }

    /// Of the files that are read strictly, only a kustomization holds inline YAML.
    pub(crate) fn is_in_kustomization(&self) -> bool {
        self.strict
    }

    pub(crate) fn get(&self, field: &'a str) -> Self {
        let found = self
            .value
            .as_object()
            .and_then(|map| map.iter().rfind(|(key, _)| key.eq_ignore_ascii_case(field)));
        let (name, value) = found.map_or((field, &Value::Null), |(key, value)| (key, value));
        Self { value, origin: self.origin.child(name), name, strict: self.strict }
    }

    /// Checks that this is a map of the given fields.
    pub(crate) fn expect(&self, fields: &[&str]) -> Result<&Self, Problem> {
        if self.is_set() && !self.value.is_object() {
            return Err(self.mistyped("a map").remedy(format!("its fields are {}", fields.join(", "))));
        }
        let is_known = |key: &str| fields.iter().any(|field| field.eq_ignore_ascii_case(key));
        match self.value.entries().find(|(key, _)| self.strict && !is_known(key)) {
            None => Ok(self),
            Some((key, _)) => {
                let remedy = match nearest(key, fields.iter().copied()) {
                    Some(field) => format!("did you mean `{field}`?"),
                    None => format!("use {}", fields.join(", ")),
                };
                Err(self.origin.child(key).problem(format!("unknown field `{key}`")).remedy(remedy))
            }
        }
    }

    pub(crate) fn text(&self) -> Result<String, Problem> {
        match self.value {
            Value::Null => Ok(String::new()),
            Value::String(text) => Ok(text.clone()),
            Value::Bool(_) | Value::Number(_) if !self.strict => Ok(self.value.to_string()),
            Value::Bool(_) | Value::Number(_) => Err(self.mistyped("a string").remedy("quote it")),
            Value::Array(_) => {
                Err(self.mistyped("a string").remedy("write one value, or start a block of text with `|`"))
            }
            Value::Object(_) => {
                Err(self.mistyped("a string").remedy("quote it, or start a block of text with `|`"))
            }
        }
    }

    pub(crate) fn flag(&self) -> Result<bool, Problem> {
        let flag = if self.is_set() { self.value.as_bool() } else { Some(false) };
        flag.ok_or_else(|| self.mistyped("true or false").remedy("write it without quotes"))
    }

    pub(crate) fn integer(&self) -> Result<i64, Problem> {
        let integer = if self.is_set() { self.value.as_i64() } else { Some(0) };
        integer.ok_or_else(|| self.mistyped("a whole number").remedy("write it without quotes"))
    }

    pub(crate) fn list(&self) -> Result<Vec<Self>, Problem> {
        if self.is_set() && !self.value.is_array() {
            return Err(self.mistyped("a list").remedy("start each entry with `- `"));
        }
        let item = |(index, value)| Self { value, origin: self.origin.child(index), ..*self };
        Ok(self.value.items().iter().enumerate().map(item).collect())
    }

    /// Reads each entry of a list.
    pub(crate) fn each<T, E: From<Problem>>(
        &self,
        read: impl FnMut(&Self) -> Result<T, E>,
    ) -> Result<Vec<T>, E> {
        self.list()?.iter().map(read).collect()
    }

    /// A map of strings, such as labels.
    pub(crate) fn pairs(&self) -> Result<BTreeMap<String, String>, Problem> {
        if self.is_set() && !self.value.is_object() {
            return Err(self.mistyped("a map").remedy("write `key: value` lines"));
        }
        let text = |name, value| Self { value, origin: self.origin.child(name), name, ..*self }.text();
        self.value.entries().map(|(key, value)| Ok((key.clone(), text(key, value)?))).collect()
    }

    pub(crate) fn problem(&self, message: impl Into<String>) -> Problem {
        self.origin.problem(message)
    }

    fn mistyped(&self, expected: &str) -> Problem {
        self.problem(format!("expected {expected} in `{}`", self.name))
    }
}
