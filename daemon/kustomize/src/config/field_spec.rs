//! A field of some kinds of object, which a transformer changes.

use std::sync::Arc;

use phasegate_manifest::{Origin, Problem, limits};
use serde_json::{Map, Value};

use crate::id::Gvk;
use crate::node::Node;
use crate::resource::Resource;

#[derive(Clone)]
pub(crate) struct FieldSpec(Arc<Parts>);

struct Parts {
    gvk: Gvk,
    path: String,
    keys: Vec<String>,
    create: bool,
    /// `None` for kustomize's own.
    origin: Option<Origin>,
}

/// What a transformer puts where a field is missing, if the field spec lets it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Missing {
    Skip,
    Text,
    Map,
}

/// Why a field cannot be changed: the end of a sentence about it.
pub(crate) type Fault = String;

impl FieldSpec {
    pub(crate) fn new(gvk: Gvk, path: &str, create: bool, origin: Option<Origin>) -> Self {
        Self(Arc::new(Parts { gvk, path: path.into(), keys: split(path, '/'), create, origin }))
    }

    pub(crate) fn read(node: &Node) -> Result<Self, Problem> {
        node.expect(&["group", "version", "kind", "path", "create"])?;
        if node.get("path").text()?.matches('/').count() >= limits::NESTING {
            return Err(node
                .problem(format!("this path is more than {} levels deep", limits::NESTING))
                .remedy("shorten it"));
        }
        Ok(Self::new(
            Gvk::read(node)?,
            &node.get("path").text()?,
            node.get("create").flag()?,
            Some(node.origin.clone()),
        ))
    }

    pub(crate) fn gvk(&self) -> &Gvk {
        &self.0.gvk
    }

    pub(crate) fn path(&self) -> &str {
        &self.0.path
    }

    /// Calls `change` on each value at the path, through every item of the lists on the way.
    pub(crate) fn visit(
        &self,
        resource: &mut Resource,
        missing: Missing,
        change: impl FnMut(&mut Value) -> Result<(), Fault>,
    ) -> Result<(), Problem> {
        if self.gvk().selects(&resource.id.gvk) {
            self.visit_any_kind(resource, missing, change)
        } else {
            Ok(())
        }
    }

    pub(crate) fn visit_any_kind(
        &self,
        resource: &mut Resource,
        missing: Missing,
        mut change: impl FnMut(&mut Value) -> Result<(), Fault>,
    ) -> Result<(), Problem> {
        let missing = if self.0.create { missing } else { Missing::Skip };
        descend(&mut resource.body, &self.0.keys, missing, &mut change).map_err(|fault| {
            let origin = self
                .0
                .keys
                .iter()
                .fold(resource.origin.clone(), |origin, key| origin.child(key.trim_end_matches("[]")));
            let problem = origin.problem(format!("`{}` of {} {fault}", self.path(), resource.id));
            problem.remedy(match &self.0.origin {
                Some(spec) => format!("correct the object, or the path at {}", spec.location()),
                None => "correct the object".into(),
            })
        })
    }
}

fn descend(
    value: &mut Value,
    keys: &[String],
    missing: Missing,
    change: &mut dyn FnMut(&mut Value) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let Some((key, rest)) = keys.split_first() else { return change(value) };
    let map = match value {
        Value::Null => return Ok(()),
        Value::Array(items) => {
            return items.iter_mut().try_for_each(|item| descend(item, keys, missing, change));
        }
        Value::Object(map) => map,
        _ => return Err("leads through a value that is neither a map nor a list".into()),
    };
    let list = key.strip_suffix("[]");
    let key = list.unwrap_or(key);
    if key.is_empty() || key == "*" || key.starts_with('[') || key.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!("has `{key}` where a field's name should be"));
    }
    if missing != Missing::Skip && list.is_none() && !map.contains_key(key) {
        map.insert(key.into(), Value::Null);
    }
    let Some(field) = map.get_mut(key) else { return Ok(()) };
    if field.is_null() {
        *field = match missing {
            _ if list.is_some() => Value::Array(Vec::new()),
            Missing::Skip => Value::Null,
            Missing::Text if rest.is_empty() => "".into(),
            _ => Map::new().into(),
        };
    }
    descend(field, rest, missing, change)
}

/// Splits a path at each separator that no backslash escapes.
pub(crate) fn split(path: &str, separator: char) -> Vec<String> {
    let mut keys: Vec<String> = Vec::new();
    for part in path.strip_prefix(separator).unwrap_or(path).split(separator) {
        match keys.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => {
                last.pop();
                last.push(separator);
                last.push_str(part);
            }
            None => keys.push(part.into()),
        }
    }
    keys
}

/// Adds field specs to a list. As in kustomize, one is dropped if the list has its path for a kind that it covers.
pub(crate) fn extend(list: &mut Vec<FieldSpec>, more: &[FieldSpec]) -> Result<(), Problem> {
    for new in more {
        match list.iter().find(|old| old.path() == new.path() && new.gvk().selects(old.gvk())) {
            None => list.push(new.clone()),
            Some(old) if old.0.create == new.0.create => {}
            Some(old) => {
                let location = new.0.origin.as_ref().or(old.0.origin.as_ref()).map(Origin::location);
                let problem =
                    Problem::new(format!("`{}` is already configured with another `create`", new.path()));
                return Err(Problem { location, ..problem }.remedy("make the two agree, or remove this one"));
            }
        }
    }
    Ok(())
}

/// For a change that takes only a scalar.
pub(crate) fn set_scalar(field: &mut Value, value: Value) -> Result<(), Fault> {
    if field.is_object() || field.is_array() {
        return Err("is a map or a list, not a single value".into());
    }
    *field = value;
    Ok(())
}
