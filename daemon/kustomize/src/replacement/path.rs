//! Dotted paths such as `spec.containers.[name=web].env.0.value` and `metadata.labels.[app.kubernetes.io/name]`.

use phasegate_manifest::patch::Pattern;
use phasegate_manifest::yaml::{self, Dialect};
use phasegate_manifest::{escape_pointer, limits};
use serde_json::{Map, Value, json};

use crate::config::field_spec::{Fault, split};
use crate::resource::scalar_text;

#[derive(Clone)]
pub(crate) struct FieldPath(Vec<Segment>);

#[derive(Clone)]
enum Segment {
    Key(String),
    Index(usize),
    /// The items whose `key` has `value`, or that are `value` if the key is empty.
    Where {
        key: String,
        value: String,
    },
    Every,
}

/// Gets a value, and whether it was created just now, in which case it is null.
pub(crate) type Change<'a> = &'a mut dyn FnMut(&mut Value, bool) -> Result<(), Fault>;

impl FieldPath {
    /// An empty path is the object's name.
    pub(crate) fn parse(path: &str) -> Self {
        let mut parts = split(if path.is_empty() { "metadata.name" } else { path }, '.').into_iter();
        let mut keys = Vec::new();
        while let Some(mut part) = parts.next() {
            if part.starts_with('[') && !part.ends_with(']') {
                while let Some(next) = (!part.ends_with(']')).then(|| parts.next()).flatten() {
                    part.extend([".", &next]);
                }
                if !part.contains('=') {
                    part = part.trim_matches(['[', ']']).into();
                }
            }
            keys.push(part);
        }
        Self::of_keys(keys)
    }

    /// A var may also write an index as in `ports[0]`.
    pub(crate) fn of_var(path: &str) -> Self {
        let indexed = |key: &str| {
            let (key, index) = key.strip_suffix(']')?.rsplit_once('[')?;
            let index = Segment::Index(index.parse().ok()?);
            Some(if key.is_empty() { vec![index] } else { vec![Segment::Key(key.into()), index] })
        };
        let segments = Self::parse(path).0.into_iter().flat_map(|segment| match &segment {
            Segment::Key(key) => indexed(key).unwrap_or(vec![segment]),
            _ => vec![segment],
        });
        Self(segments.collect())
    }

    pub(crate) fn of_keys(keys: Vec<String>) -> Self {
        let segment = |key: String| match key
            .strip_prefix('[')
            .and_then(|inside| inside.strip_suffix(']')?.split_once('='))
        {
            Some((key, value)) => Segment::Where { key: key.into(), value: value.into() },
            None if key == "*" => Segment::Every,
            None => key.parse().map_or(Segment::Key(key), Segment::Index),
        };
        Self(keys.into_iter().map(segment).collect())
    }

    pub(crate) fn is_annotation(&self) -> bool {
        matches!(&self.0[..], [Segment::Key(first), Segment::Key(second), _] if first == "metadata" && second == "annotations")
    }

    pub(crate) fn depth(&self) -> usize {
        self.0.len()
    }

    /// The one value that the path names, and its JSON pointer. Here `[key=value]` is an exact match.
    pub(crate) fn find<'a>(&self, root: &'a Value) -> Option<(&'a Value, String)> {
        let (value, pointer, rest) = self.follow(root);
        rest.0.is_empty().then_some((value, pointer))
    }

    /// The last value on the path that exists, its JSON pointer, and what is left of the path.
    pub(crate) fn follow<'a>(&self, root: &'a Value) -> (&'a Value, String, Self) {
        let (mut value, mut pointer) = (root, String::new());
        for (done, segment) in self.0.iter().enumerate() {
            let item = |index: usize| Some((value.get(index)?, index.to_string()));
            let step = match (segment, value) {
                (Segment::Key(key), _) if key.trim().is_empty() => continue,
                (Segment::Key(key), Value::Array(items)) if key == "-" => {
                    items.len().checked_sub(1).and_then(item)
                }
                (Segment::Key(key), _) => {
                    value.get(key.trim()).map(|field| (field, escape_pointer(key.trim())))
                }
                (Segment::Index(index), _) => item(*index),
                (Segment::Where { key, value }, Value::Array(items)) => items
                    .iter()
                    .position(|item| compared(item, key).is_some_and(|own| scalar_text(own) == *value))
                    .and_then(item),
                _ => None,
            };
            let Some((next, key)) = step else { return (value, pointer, Self(self.0[done..].into())) };
            (value, pointer) = (next, format!("{pointer}/{key}"));
        }
        (value, pointer, Self(Vec::new()))
    }

    /// Changes every value that the path names, and counts them. Here `[key=value]` is a regular expression that
    /// may match any part.
    pub(crate) fn visit(&self, root: &mut Value, create: bool, change: Change) -> Result<usize, Fault> {
        if self.depth() > limits::NESTING {
            return Err("is nested too deep".into());
        }
        visit(root, false, &self.0, create, change)
    }
}

fn compared<'a>(item: &'a Value, key: &str) -> Option<&'a Value> {
    if key.is_empty() { Some(item) } else { item.get(key) }
}

fn visit(
    value: &mut Value,
    is_new: bool,
    path: &[Segment],
    create: bool,
    change: Change,
) -> Result<usize, Fault> {
    let Some((segment, rest)) = path.split_first() else { return change(value, is_new).map(|()| 1) };
    if is_new {
        *value =
            if matches!(segment, Segment::Key(_) | Segment::Every) { Map::new().into() } else { json!([]) };
    }
    match (segment, value) {
        (Segment::Key(key), _) if key.starts_with('[') && key.ends_with(']') => {
            Err(format!("has `{key}`, which is not `[key=value]`"))
        }
        (Segment::Key(key), Value::Object(map)) => match map.get_mut(key) {
            Some(field) => visit(field, false, rest, create, change),
            None if create => visit(map.entry(key).or_insert(Value::Null), true, rest, create, change),
            None => Ok(0),
        },
        (Segment::Index(index), Value::Array(items)) => {
            let is_new = create && *index == items.len();
            items.extend(is_new.then_some(Value::Null));
            visit(items.get_mut(*index).ok_or(format!("has no item {index}"))?, is_new, rest, create, change)
        }
        (Segment::Every, Value::Array(items)) => {
            items.iter_mut().map(|item| visit(item, false, rest, create, change)).sum()
        }
        (Segment::Where { key, value }, Value::Array(items)) => {
            let matches = Pattern::anywhere(value)?;
            let rest = if key.is_empty() { &[] } else { rest };
            let chosen = items
                .iter_mut()
                .filter(|item| compared(item, key).is_some_and(|own| matches(&scalar_text(own))));
            let count =
                chosen.map(|item| visit(item, false, rest, create, change)).sum::<Result<usize, _>>()?;
            if count > 0 || !create {
                return Ok(count);
            }
            let value = yaml::resolve(value, Dialect::Kustomize).unwrap_or_default();
            visit(
                items.push_mut(if key.is_empty() { value } else { json!({key: value}) }),
                false,
                rest,
                create,
                change,
            )
        }
        (_, Value::Null) if !create => Ok(0),
        (Segment::Key(key), _) => Err(format!("has no map to hold `{key}`")),
        _ => Err("picks an item from something that is not a list".into()),
    }
}
