//! What a config holds, by name and without contents.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use phasegate_manifest::{Json, digest, remove_pointer};
use serde_json::Value;

use crate::data_url;

/// One named part of a config.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    /// `file`, `directory`, `link`, `unit` (with its drop-ins), `networkd unit`, or `section` for all the rest.
    pub kind: String,
    /// A path, a unit's name, or a section such as `passwd.users`.
    pub name: String,
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

/// How a part differs between two configs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Only the newer config has it.
    Added,
    /// Both have it, with other contents or settings.
    Changed,
    /// Only the older config has it.
    Removed,
}

/// A digest of each part of a config. How contents are encoded or compressed does not count.
///
/// Show names, not digests: a digest lets anyone test a guess at a short secret.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Summary {
    /// In hex.
    pub digests: BTreeMap<Part, String>,
}

const NAMED: [(&str, &str, &str); 5] = [
    ("/storage/files", "file", "path"),
    ("/storage/directories", "directory", "path"),
    ("/storage/links", "link", "path"),
    ("/systemd/units", "unit", "name"),
    ("/networkd/units", "networkd unit", "name"),
];

impl Summary {
    /// Summarises Ignition JSON of any version.
    pub fn of(config: &Value) -> Self {
        let mut rest = config.clone();
        digest_contents(&mut rest);
        // Ignition 2 can list one name many times.
        let mut parts: BTreeMap<Part, Vec<Value>> = BTreeMap::new();
        let mut add = |kind: &str, name, value: &Value| {
            parts.entry(Part { kind: kind.into(), name }).or_default().push(value.clone())
        };
        for (pointer, kind, key) in NAMED {
            for item in remove_pointer(&mut rest, pointer).unwrap_or_default().items() {
                add(kind, item[key].text().to_owned(), item);
            }
        }
        for (section, fields) in rest.entries() {
            fields.entries().for_each(|(field, value)| add("section", format!("{section}.{field}"), value));
        }
        Self { digests: parts.into_iter().map(|(part, values)| (part, digest(&values.into()))).collect() }
    }

    /// A digest of the whole, in hex, for the name of a Secret. It outlasts a change of the gzip encoder or of
    /// the order of files, neither of which should replace a machine.
    pub fn digest(&self) -> String {
        digest(&self.digests.iter().map(|(part, digest)| (part.to_string(), digest.as_str())).collect())
    }

    /// The parts that differ from those of `before`, sorted.
    pub fn changes_since(&self, before: &Self) -> Vec<(Change, Part)> {
        let parts: BTreeSet<&Part> = self.digests.keys().chain(before.digests.keys()).collect();
        let change = |part: &Part| match (before.digests.get(part), self.digests.get(part)) {
            (None, _) => Some(Change::Added),
            (_, None) => Some(Change::Removed),
            (old, new) => (old != new).then_some(Change::Changed),
        };
        parts.into_iter().filter_map(|part| Some((change(part)?, part.clone()))).collect()
    }
}

impl fmt::Debug for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.digests.keys()).finish()
    }
}

/// Replaces each data URL by a digest of the bytes that it puts on the node.
fn digest_contents(value: &mut Value) {
    let embedded = data_url::decode(value["source"].text());
    let contents = match value["compression"].text() {
        "" => embedded,
        "gzip" => embedded.and_then(|compressed| data_url::gunzip(&compressed)),
        _ => None,
    };
    match value {
        Value::Array(items) => items.iter_mut().for_each(digest_contents),
        Value::Object(fields) => match contents {
            Some(contents) => {
                fields.remove("compression");
                fields.insert("source".to_owned(), digest(&BASE64_STANDARD.encode(contents).into()).into());
            }
            None => fields.values_mut().for_each(digest_contents),
        },
        _ => {}
    }
}
