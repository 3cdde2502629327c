//! A parsed document to a [`Node`] that holds only known fields, each of the right type.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use phasegate_manifest::nearest;
use phasegate_manifest::yaml::{self, Dialect};
use serde_json::{Map, Value, json};

use crate::format::Format;
use crate::node::{Data, Node, Place, camel_case};
use crate::report::Report;
use crate::schema::{Empty, Field, Fields, Kind};

/// `None` if a value has the wrong type.
pub(crate) fn read(
    value: &Value,
    place: Place,
    fields: Fields,
    format: Format,
    report: &mut Report,
) -> Option<Node> {
    report.step(|report| Reader { format, report }.single(value, place, Kind::Map(fields)))?
}

struct Reader<'a> {
    format: Format,
    report: &'a mut Report,
}

impl Reader<'_> {
    fn is_json(&self) -> bool {
        matches!(self.format, Format::Ignition(_))
    }

    fn spelling(&self, field: &Field) -> String {
        if self.is_json() { camel_case(field.name) } else { field.name.to_owned() }
    }

    fn single(&mut self, value: &Value, place: Place, kind: Kind) -> Option<Node> {
        let data = match (kind, value) {
            (Kind::Map(fields), Value::Object(entries)) => Some(Data::Map(self.map(entries, &place, fields))),
            (Kind::Text, Value::String(_)) | (Kind::Flag, Value::Bool(_)) => Some(Data::Leaf(value.clone())),
            (Kind::Integer, _) if value.is_i64() => Some(Data::Leaf(value.clone())),
            _ if self.is_json() => None,
            (Kind::Text, Value::Bool(_) | Value::Number(_)) => {
                Some(Data::Leaf(as_written(value, &place).into()))
            }
            (Kind::Flag, Value::String(word)) => yaml_1_1_flag(word).map(|flag| Data::Leaf(flag.into())),
            _ => None,
        };
        if data.is_none() {
            let (fault, remedy) = match kind {
                Kind::Text => ("is not a string", "quote it, or start a block with `|`"),
                Kind::Integer => ("is not an integer", "write a whole number without quotes"),
                Kind::Flag => ("is not a boolean", "write `true` or `false` without quotes"),
                Kind::Map(_) => ("is not a map", "write it as `key: value` lines"),
            };
            self.report.error(&place, fault, remedy);
        }
        Some(Node { data: data?, place })
    }

    fn list(&mut self, value: &Value, place: Place, kind: Kind) -> Option<Node> {
        let Value::Array(items) = value else {
            self.report.error(&place, "is not a list", "start each item with `- `");
            return None;
        };
        let written = items.iter().enumerate().filter(|(_, item)| !item.is_null());
        let items = written.filter_map(|(index, item)| self.single(item, place.item(index), kind)).collect();
        Some(Node { data: Data::List(items), place })
    }

    fn map(&mut self, entries: &Map<String, Value>, place: &Place, fields: Fields) -> BTreeMap<String, Node> {
        let mut known = BTreeMap::new();
        for (key, value) in entries {
            let named = fields.iter().find(|field| self.spelling(field) == *key);
            let Some(field) = named.filter(|field| field.exists_in(self.format)) else {
                self.unknown(key, place, fields, named.is_some());
                continue;
            };
            let node = match (value, field.list) {
                (Value::Null, _) => None,
                (_, Some(_)) => self.list(value, place.key(key), field.kind),
                (_, None) => self.single(value, place.key(key), field.kind),
            };
            let node = node.and_then(|node| match field.empty {
                Empty::Unset if node.value() == false || node.value() == 0 || node.value() == "" => None,
                Empty::Present if node.is_hollow() => Some(Node::leaf(json!({}), &node.place)),
                _ => Some(node).filter(|node| !node.is_hollow()),
            });
            known.extend(node.map(|node| (field.name.to_owned(), node)));
        }
        known
    }

    fn unknown(&mut self, key: &str, place: &Place, fields: Fields, exists_elsewhere: bool) {
        let usable = fields.iter().filter(|field| field.exists_in(self.format));
        let names: Vec<String> = usable.map(|field| self.spelling(field)).collect();
        let remedy = match nearest(key, names.iter().map(String::as_str)) {
            _ if exists_elsewhere => "it needs a later version or another variant".to_owned(),
            Some(name) => format!("did you mean `{name}`?"),
            None => "remove it, or check its indentation".to_owned(),
        };
        // A slip in quoting or indentation turns a line of a file into a key.
        let is_name =
            key.len() <= 32 && key.chars().all(|c| c.is_ascii_alphabetic() || matches!(c, '_' | '-'));
        if is_name {
            self.report.warn(&place.key(key), "is an unknown key and is left unused", remedy);
        } else {
            let line = Place { origin: place.origin.child(key), path: place.path.clone() };
            self.report.warn(&line, "has an unknown key, which is left unused", remedy);
        }
    }
}

/// Where a string is due, `1.10` and `0644` stay as they are. A value that an expression or a decryption
/// produced is not in the file's text.
fn as_written(value: &Value, place: &Place) -> String {
    let means_value = |text: &&str| {
        yaml::parse("", *text, Dialect::Spec)
            .is_ok_and(|parsed| parsed.documents.first().is_some_and(|document| document.value == *value))
    };
    place.origin.scalar_as_written().filter(means_value).map_or_else(|| value.to_string(), str::to_owned)
}

/// A parsed string cannot hold the bytes of a `!!binary` value, so they are read from the file's text.
pub(crate) fn inline_bytes(inline: &Node) -> Vec<u8> {
    let binary = || {
        let written: String = inline.place.origin.scalar_as_written()?.split_whitespace().collect();
        BASE64_STANDARD.decode(written).ok().filter(|bytes| String::from_utf8_lossy(bytes) == inline.text())
    };
    let is_lossy = inline.text().contains(char::REPLACEMENT_CHARACTER);
    is_lossy.then(binary).flatten().unwrap_or_else(|| inline.text().into())
}

fn yaml_1_1_flag(word: &str) -> Option<bool> {
    match word.to_ascii_lowercase().as_str() {
        "y" | "yes" | "on" => Some(true),
        "n" | "no" | "off" => Some(false),
        _ => None,
    }
}
