//! Putting a replacement's value into a field, or into the JSON or YAML that a field holds as text.

use phasegate_manifest::yaml::{self, Dialect};
use phasegate_manifest::{Problem, limits};
use serde_json::Value;

use super::FieldPath;
use crate::config::field_spec::Fault;
use crate::go_json;
use crate::node::Node;
use crate::resource::scalar_text;

/// A replacement's value.
pub(super) enum Copied {
    /// A scalar field takes only the text, and keeps its own type.
    Scalar {
        text: String,
        value: Value,
    },
    Tree(Value),
}

impl Copied {
    pub(crate) fn text(text: &str) -> Self {
        Self::Scalar { text: text.into(), value: plain(text) }
    }

    fn parts(&self) -> (&str, &Value) {
        match self {
            Self::Scalar { text, value } => (text, value),
            Self::Tree(value) => ("", value),
        }
    }
}

#[derive(Default)]
pub(super) struct Options {
    delimiter: String,
    index: i64,
    create: bool,
}

impl Options {
    pub(crate) fn read(node: &Node) -> Result<Self, Problem> {
        node.expect(&["delimiter", "index", "create", "encoding"])?;
        Ok(Self {
            delimiter: node.get("delimiter").text()?,
            index: node.get("index").integer()?,
            create: node.get("create").flag()?,
        })
    }

    /// The part of a source that the delimiter and the index name.
    pub(crate) fn pick(&self, source: Copied) -> Result<Copied, Fault> {
        match source {
            whole if self.delimiter.is_empty() => Ok(whole),
            Copied::Tree(_) => Err(NOT_TEXT.into()),
            Copied::Scalar { text, .. } => {
                let part =
                    usize::try_from(self.index).ok().and_then(|index| text.split(&self.delimiter).nth(index));
                part.map(|part| Copied::Scalar { text: part.into(), value: part.into() })
                    .ok_or(format!("has no part {}", self.index))
            }
        }
    }

    pub(crate) fn write(
        &self,
        body: &mut Value,
        path: &FieldPath,
        copied: &Copied,
        mut spend: impl FnMut(usize) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (bytes, height) = yaml::measure(copied.parts().1);
        if path.depth() + height > limits::NESTING {
            return Err("would be nested too deep".into());
        }
        if let (Value::String(text), pointer, inner) = path.follow(body)
            && inner.depth() > 0
            && let Some(rewritten) = self.write_within(text, &inner, copied, &mut || spend(bytes))?
        {
            phasegate_manifest::set_pointer(body, &pointer, rewritten.into());
            return Ok(());
        }
        let written = path.visit(body, self.create, &mut |field, is_new| {
            spend(bytes)?;
            if path.is_annotation() {
                *field = scalar_text(field).into_owned().into();
                return self.set(field, false, copied);
            }
            self.set(field, is_new, copied)
        })?;
        if written == 0 { Err("does not exist".into()) } else { Ok(()) }
    }

    /// `None` if `text` is not a document with that path. The delimiter does not apply here.
    fn write_within(
        &self,
        text: &str,
        path: &FieldPath,
        copied: &Copied,
        spend: &mut dyn FnMut() -> Result<(), Fault>,
    ) -> Result<Option<String>, Fault> {
        let parsed = yaml::parse("", text, Dialect::Spec).ok();
        let Some(mut document) = parsed.and_then(|parsed| parsed.documents.into_iter().next()) else {
            return Ok(None);
        };
        if !document.value.is_object() && !document.value.is_array() {
            return Ok(None);
        }
        let written = path.visit(&mut document.value, self.create, &mut |field, is_new| {
            spend()?;
            Self::default().set(field, is_new, copied)
        })?;
        Ok((written > 0).then(|| match text.trim_start().starts_with(['{', '[']) {
            true if text.contains('\n') && text.contains("  ") => go_json::indented(&document.value),
            true => go_json::compact(&document.value),
            false => yaml::rewrite(text, &document.value).trim().into(),
        }))
    }

    fn set(&self, field: &mut Value, is_new: bool, copied: &Copied) -> Result<(), Fault> {
        let (text, value) = copied.parts();
        if field.is_object() || field.is_array() || (is_new && matches!(copied, Copied::Tree(_))) {
            *field = if self.delimiter.is_empty() { value.clone() } else { return Err(NOT_TEXT.into()) };
            return Ok(());
        }
        let text =
            if self.delimiter.is_empty() { text.into() } else { self.splice(&scalar_text(field), text) };
        *field = match (&*field, plain(&text)) {
            (Value::String(_), _) => text.into(),
            (_, any) if is_new => any,
            (Value::Number(old), Value::Number(new)) if old.is_f64() || !new.is_f64() => new.into(),
            (Value::Bool(_), same @ Value::Bool(_)) | (Value::Null, same @ Value::Null) => same,
            _ => return Err("is not a string, and the value is not of its type".into()),
        };
        Ok(())
    }

    fn splice(&self, old: &str, part: &str) -> String {
        let mut parts: Vec<_> = old.split(&self.delimiter).collect();
        match usize::try_from(self.index) {
            Err(_) => parts.insert(0, part),
            Ok(index) if index >= parts.len() => parts.push(part),
            Ok(index) => parts[index] = part,
        }
        parts.join(&self.delimiter)
    }
}

const NOT_TEXT: &str = "is a map or a list, which a delimiter cannot split";

fn plain(text: &str) -> Value {
    yaml::resolve(text, Dialect::Kustomize).unwrap_or_else(|| text.into())
}
