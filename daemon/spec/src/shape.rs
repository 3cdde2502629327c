//! Checks a value against a table of fields, and reports every mismatch.

use phasegate_manifest::{Origin, Problem, Problems, escape_pointer, nearest, pointer_segments};
use serde_json::Value;

use crate::substitute::has_expression;

/// `null` fits every shape outside a list, since it drops what a lower layer set.
pub(crate) enum Shape {
    Any,
    Bool,
    /// From the first bound to the second.
    Integer(i64, i64),
    /// An unquoted number or boolean is taken as it was written, so `1.30` stays `1.30`.
    Text,
    List(&'static Shape),
    /// Any keys.
    Map(&'static Shape),
    Fields(&'static [Field]),
    /// Text whose reader refuses all but these words.
    Choice(&'static [&'static str]),
    /// Checked here as the first. Its reader, which can say more, refuses what fits none of the others.
    Narrowed(&'static Shape, &'static [Shape]),
}

/// A name, its shape, and what an editor says of it.
pub(crate) type Field = (&'static str, Shape, &'static str);

pub(crate) struct Check<'a> {
    pub(crate) origin: &'a dyn Fn(&str) -> Origin,
    /// Before evaluation an expression may still become anything.
    pub(crate) evaluated: bool,
    pub(crate) problems: &'a mut Problems,
}

impl Check<'_> {
    pub(crate) fn value(&mut self, shape: &Shape, value: &mut Value, pointer: &str) {
        let below = |key: &str| format!("{pointer}/{}", escape_pointer(key));
        match (shape, &mut *value) {
            (Shape::Any, _) | (_, Value::Null) => {}
            (Shape::Choice(_), _) => self.value(&Shape::Text, value, pointer),
            (Shape::Narrowed(wide, _), _) => self.value(wide, value, pointer),
            (Shape::Bool, Value::Bool(_)) | (Shape::Text, Value::String(_)) => {}
            (Shape::Integer(least, most), Value::Number(number))
                if number.as_i64().is_some_and(|number| (*least..=*most).contains(&number)) => {}
            (_, Value::String(text)) if !self.evaluated && has_expression(text) => {}
            (Shape::Text, Value::Bool(_) | Value::Number(_)) => self.quote(value, pointer),
            (Shape::List(item), Value::Array(items)) => {
                for (index, value) in items.iter_mut().enumerate() {
                    match value {
                        Value::Null => self.mismatch(item, &below(&index.to_string())),
                        _ => self.value(item, value, &below(&index.to_string())),
                    }
                }
            }
            (Shape::Map(Shape::Any), Value::Object(_)) => {}
            (Shape::Map(item), Value::Object(map)) => {
                map.iter_mut().for_each(|(key, value)| self.value(item, value, &below(key)));
            }
            (Shape::Fields(fields), Value::Object(map)) => {
                for (key, value) in map {
                    match fields.iter().find(|(name, ..)| name == key) {
                        Some((_, shape, _)) => self.value(shape, value, &below(key)),
                        None => self.problems.push(
                            (self.origin)(&below(key))
                                .problem(format!("unknown field `{key}`"))
                                .remedy(suggestion(key, fields.iter().map(|(name, ..)| *name))),
                        ),
                    }
                }
            }
            _ => self.mismatch(shape, pointer),
        }
    }

    fn quote(&mut self, value: &mut Value, pointer: &str) {
        let origin = (self.origin)(pointer);
        match origin.scalar_as_written().filter(|_| !self.evaluated) {
            Some(written) => *value = written.into(),
            None if value.is_f64() => self.problems.push(
                origin
                    .problem(format!("{} is a number, which loses its trailing zeros", describe(pointer)))
                    .remedy("quote it where it is defined"),
            ),
            None => *value = value.to_string().into(),
        }
    }

    fn mismatch(&mut self, shape: &Shape, pointer: &str) {
        let expected = match shape {
            Shape::Bool => "`true` or `false`",
            Shape::Integer(least, most) => &format!("a whole number from {least} to {most}"),
            Shape::Narrowed(wide, _) => return self.mismatch(wide, pointer),
            Shape::Any | Shape::Text | Shape::Choice(_) => "a string",
            Shape::List(_) => "a list",
            Shape::Map(_) | Shape::Fields(_) => "a map",
        };
        let problem: Problem =
            (self.origin)(pointer).problem(format!("{} must be {expected}", describe(pointer)));
        self.problems.push(match shape {
            Shape::Integer(..) => problem.remedy("write one, without quotes"),
            Shape::List(_) => problem.remedy("write it as `[a, b]`, or one `- item` a line"),
            Shape::Fields(fields) => problem.remedy(suggestion("", fields.iter().map(|(name, ..)| *name))),
            _ => problem,
        });
    }
}

/// A pointer as users would name the field: `components.shop.path`.
pub(crate) fn describe(pointer: &str) -> String {
    format!("`{}`", pointer_segments(pointer).collect::<Vec<_>>().join("."))
}

/// The nearest of the known names, or else the first few of them.
pub(crate) fn suggestion<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 20;
    let known: Vec<&str> = known.into_iter().collect();
    match nearest(written, known.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "none is defined".to_owned(),
        None if known.len() > LISTED => format!("use one of {}, …", known[..LISTED].join(", ")),
        None => format!("use one of {}", known.join(", ")),
    }
}
