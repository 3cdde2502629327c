//! Parser events to values, with anchors, merge keys and the limits.

use std::collections::HashMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use granit_parser::{Event, Parser, ScalarStyle, StrInput, Tag};
use serde_json::{Map, Value};

use super::{Dialect, Parsed, scalar};
use crate::origin::SourceText;
use crate::{Document, Origin, Problem, limits};

pub(super) fn build(source: &Arc<SourceText>, dialect: Dialect) -> Result<Parsed, Problem> {
    let mut builder = Builder {
        source,
        events: super::events(&source.text),
        dialect,
        line: 1,
        in_annotations: false,
        anchors: HashMap::new(),
        copied_bytes: 0,
        warnings: Vec::new(),
    };
    let mut documents = Vec::new();
    let mut index = 0;
    loop {
        match builder.next()? {
            Event::StreamEnd { .. } => return Ok(Parsed { documents, warnings: builder.warnings }),
            event if event.is_node() => {
                let value = builder.node(event, 0)?;
                if !value.is_null() {
                    documents.push(Document { value, origin: Origin::document(source, index) });
                }
                index += 1;
            }
            _ => {}
        }
    }
}

struct Builder<'a> {
    source: &'a SourceText,
    events: Parser<'a, StrInput<'a>>,
    dialect: Dialect,
    line: usize,
    /// Within the annotations of a document's own metadata.
    in_annotations: bool,
    anchors: HashMap<usize, Value>,
    copied_bytes: usize,
    warnings: Vec<Problem>,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<Event<'a>, Problem> {
        match self.events.next() {
            Some(Ok((event, span))) => {
                self.line = span.start.line();
                Ok(event)
            }
            Some(Err(error)) => {
                self.line = error.marker().line();
                Err(self
                    .problem(format!("invalid YAML: {}", error.info()))
                    .remedy(super::advice::for_syntax_error(&self.source.text, self.line)))
            }
            None => Err(self.problem("invalid YAML: the file ends too early")),
        }
    }

    fn problem(&self, message: impl Into<String>) -> Problem {
        Problem::at(self.source.locate(Some(self.line)), message)
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<Value, Problem> {
        self.check_depth(depth)?;
        let anchor = event.anchor_id();
        let value = match event {
            Event::Scalar { value, style, tag, .. } => self.scalar(&value, style, tag.as_deref())?,
            Event::SequenceStart { .. } => self.list(depth)?,
            Event::MappingStart { .. } => self.map(depth)?,
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, depth),
            _ => return Err(self.problem("invalid YAML: a value is missing")),
        };
        if let Some(anchor) = anchor {
            self.charge(measure(&value).0)?;
            self.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, Problem> {
        match tag.and_then(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:")).as_deref() {
            Some("binary") => {
                let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>());
                let bytes = bytes.map_err(|_| self.problem("a !!binary value is not base64"))?;
                return Ok(String::from_utf8_lossy(&bytes).into());
            }
            Some("int" | "float" | "bool" | "null") => {}
            _ if self.dialect == Dialect::Kustomize
                && matches!(style, ScalarStyle::Folded { .. })
                && !self.in_annotations =>
            {
                return Ok(scalar::refold(text).into());
            }
            _ if tag.is_some() || !matches!(style, ScalarStyle::Plain { .. }) => return Ok(text.into()),
            _ => {}
        }
        scalar::resolve(text, self.dialect).ok_or_else(|| {
            self.problem("infinity and NaN cannot be sent to Kubernetes").remedy("quote the value")
        })
    }

    fn list(&mut self, depth: usize) -> Result<Value, Problem> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd { .. } => {
                    items.shrink_to_fit();
                    return Ok(Value::Array(items));
                }
                event => items.push(self.node(event, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Value, Problem> {
        let mut entries = Map::new();
        let mut merged = Vec::new();
        loop {
            let event = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                break;
            }
            let is_merge = matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let key = self.key(event, depth)?;
            if !is_merge && entries.contains_key(&key) {
                self.repeated(&key)?;
            }
            if depth <= 1 {
                self.in_annotations = depth == 1 && key == "annotations";
            }
            let event = self.next()?;
            match self.node(event, depth + 1)? {
                Value::Array(maps) if is_merge => merged.extend(maps),
                map if is_merge => merged.push(map),
                value => drop(entries.insert(key, value)),
            }
        }
        for source in merged {
            let Value::Object(source) = source else {
                return Err(self.problem("`<<` needs a map or a list of maps"));
            };
            for (key, value) in source {
                entries.entry(key).or_insert(value);
            }
        }
        Ok(Value::Object(entries))
    }

    fn key(&mut self, event: Event<'a>, depth: usize) -> Result<String, Problem> {
        if let (Dialect::Spec, Some((text, _)), None) = (self.dialect, event.scalar(), event.anchor_id()) {
            return Ok(text.to_owned());
        }
        match self.node(event, depth + 1)? {
            Value::String(key) => Ok(key),
            key @ (Value::Bool(_) | Value::Number(_)) if self.dialect != Dialect::Kustomize => {
                Ok(key.to_string())
            }
            Value::Object(_) => Err(self
                .problem("a map is used as a key")
                .remedy("quote a value that starts with `{{`, or render the template first")),
            _ => Err(self.problem("a key is not a string").remedy("quote it")),
        }
    }

    fn repeated(&mut self, key: &str) -> Result<(), Problem> {
        let problem = self.problem(format!("the key `{key}` is repeated"));
        if self.dialect != Dialect::Kubectl {
            return Err(problem.remedy("remove one of the two"));
        }
        self.warnings.push(problem.remedy("this one wins; remove the other"));
        Ok(())
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<Value, Problem> {
        let Some((bytes, height)) = self.anchors.get(&anchor).map(measure) else {
            return Err(self.problem("an alias refers to the value that contains it"));
        };
        self.charge(bytes)?;
        self.check_depth(depth + height)?;
        Ok(self.anchors[&anchor].clone())
    }

    fn charge(&mut self, bytes: usize) -> Result<(), Problem> {
        self.copied_bytes += bytes;
        if self.copied_bytes > limits::ALIAS_BYTES {
            let message = format!("aliases expand to more than {} MiB", limits::ALIAS_BYTES >> 20);
            return Err(self.problem(message).remedy("use fewer aliases within anchored values"));
        }
        Ok(())
    }

    fn check_depth(&self, depth: usize) -> Result<(), Problem> {
        if depth > limits::NESTING {
            return Err(self
                .problem(format!("nested more than {} levels deep", limits::NESTING))
                .remedy("flatten it"));
        }
        Ok(())
    }
}

/// Roughly the bytes that a copy takes, and the levels below the value.
pub fn measure(value: &Value) -> (usize, usize) {
    const MAP_NODE_BYTES: usize = 640;
    let add = |(bytes, height): (usize, usize), (more, below): (usize, usize)| {
        (bytes + more, height.max(below + 1))
    };
    match value {
        Value::Array(items) => items.iter().map(measure).fold((size_of::<Value>(), 0), add),
        Value::Object(map) => map
            .values()
            .map(measure)
            .fold((MAP_NODE_BYTES + map.keys().map(String::len).sum::<usize>(), 0), add),
        Value::String(text) => (size_of::<Value>() + text.len(), 0),
        _ => (size_of::<Value>(), 0),
    }
}
