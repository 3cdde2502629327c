//! Keeping secret values out of diffs and error messages.

use std::collections::BTreeSet;

use phasegate_manifest::{Json, MASK, ObjectId, Redactor};
use serde_json::Value;

const BEFORE: &str = "*** (before)";
const AFTER: &str = "*** (after)";
const OPEN_IN_SECRET: [&str; 5] = ["apiVersion", "kind", "metadata", "type", "immutable"];

/// How much of an object may be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exposure {
    /// All of it.
    Open,
    /// Everything but a Secret's values.
    Secret,
    /// No value at all, since a decrypted one could be anywhere in it.
    PathsOnly,
}

impl Exposure {
    /// `encrypted` says whether an encrypted input fed the object, now or at its last write.
    pub fn of(id: &ObjectId, encrypted: bool) -> Self {
        match id.group_kind() {
            _ if encrypted => Self::PathsOnly,
            "Secret" => Self::Secret,
            _ => Self::Open,
        }
    }
}

pub(super) fn mask(
    mut before: Option<Value>,
    mut after: Option<Value>,
    exposure: Exposure,
) -> (Option<Value>, Option<Value>) {
    let (mut no_before, mut no_after) = (Value::Null, Value::Null);
    let (old, new) = (before.as_mut().unwrap_or(&mut no_before), after.as_mut().unwrap_or(&mut no_after));
    match exposure {
        Exposure::Open => {}
        Exposure::Secret => {
            mask_copies(old, new);
            // Not only `data` and `stringData`: what stands under a misspelling of them is as secret.
            let fields = old.entries().chain(new.entries()).map(|(field, _)| field.clone());
            let hidden: BTreeSet<_> =
                fields.filter(|field| !OPEN_IN_SECRET.contains(&field.as_str())).collect();
            hidden.iter().for_each(|field| mask_pair(old.get_mut(field), new.get_mut(field)));
        }
        Exposure::PathsOnly => {
            let identity = ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"];
            let kept = [&*old, &*new].map(|side| identity.map(|pointer| side.pointer(pointer).cloned()));
            mask_pair(
                Some(&mut *old).filter(|side| !side.is_null()),
                Some(&mut *new).filter(|side| !side.is_null()),
            );
            for (side, kept) in [old, new].into_iter().zip(kept) {
                for (pointer, value) in identity.iter().zip(kept) {
                    side.pointer_mut(pointer).zip(value).into_iter().for_each(|(slot, value)| *slot = value);
                }
            }
        }
    }
    (before, after)
}

/// Tools other than kubectl also keep a copy of what they applied in an annotation.
fn mask_copies(old: &mut Value, new: &mut Value) {
    let mut redactor = Redactor::default();
    [&*old, &*new].into_iter().for_each(|side| redactor.add_secret(side));
    for annotations in
        [old, new].into_iter().filter_map(|side| side.pointer_mut("/metadata/annotations")?.as_object_mut())
    {
        for value in annotations.values_mut() {
            let is_copy = value.text().starts_with('{') || value.text().starts_with("H4sI");
            *value = if is_copy { MASK.into() } else { redactor.redact(value.text()).into() };
        }
    }
}

fn mask_pair(old: Option<&mut Value>, new: Option<&mut Value>) {
    match (old, new) {
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            new.iter_mut()
                .filter(|(key, _)| !old.contains_key(*key))
                .for_each(|(_, value)| mask_all(value, MASK));
            old.iter_mut().for_each(|(key, value)| mask_pair(Some(value), new.get_mut(key)));
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            (0..old.len().max(new.len())).for_each(|at| mask_pair(old.get_mut(at), new.get_mut(at)));
        }
        (Some(old), Some(new)) if old != new => {
            mask_all(old, BEFORE);
            mask_all(new, AFTER);
        }
        (old, new) => old.into_iter().chain(new).for_each(|value| mask_all(value, MASK)),
    }
}

fn mask_all(value: &mut Value, mask: &str) {
    match value {
        Value::Object(map) => map.values_mut().for_each(|child| mask_all(child, mask)),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_all(item, mask)),
        leaf => *leaf = mask.into(),
    }
}

/// The server's or a controller's words about an object, without the secret values that they may quote.
/// `versions` are the object as desired and, where known, as it is live.
pub fn redact(text: &str, exposure: Exposure, versions: &[&Value], decrypted: &Redactor) -> String {
    let mut redactor = Redactor::default();
    for version in versions.iter().filter(|_| exposure != Exposure::Open) {
        redactor.add_secret(version);
        if exposure == Exposure::PathsOnly {
            let content = version.entries().filter(|(field, _)| {
                !matches!(field.as_str(), "apiVersion" | "kind" | "metadata" | "status")
            });
            let metadata = ["labels", "annotations"].map(|field| &version["metadata"][field]);
            content
                .map(|(_, value)| value)
                .chain(metadata)
                .for_each(|value| add_leaves(&mut redactor, value));
        }
    }
    decrypted.redact(&redactor.redact(text))
}

fn add_leaves(redactor: &mut Redactor, value: &Value) {
    match value {
        Value::Object(map) => map.values().for_each(|child| add_leaves(redactor, child)),
        Value::Array(items) => items.iter().for_each(|item| add_leaves(redactor, item)),
        Value::String(text) => redactor.add(text),
        Value::Number(number) => redactor.add(&number.to_string()),
        _ => {}
    }
}
