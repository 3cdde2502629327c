//! Ignition 3: its fields, its rules, and how two configs combine.

mod merge;
pub(crate) mod schema;
mod validate;

use std::collections::HashMap;

use serde_json::Value;

pub(crate) use merge::merge;
pub(crate) use validate::validate;

use crate::check::SPECIAL_MODE_BITS;
use crate::format::Version;
use crate::node::Node;
use crate::report::Report;

/// A valid config with no shorthand left in it.
pub(crate) struct Config {
    pub root: Node,
    pub version: Version,
}

impl Config {
    pub(crate) fn validated(root: Node, version: Version, report: &mut Report) -> Option<Self> {
        report.step(|report| validate(&root, version, report))?;
        Some(Self { root, version })
    }

    /// Two valid configs can add up to an invalid one, so the result is checked again.
    pub(crate) fn extended_by(self, child: Self, report: &mut Report) -> Option<Self> {
        warn_of_inherited_gzip(&self.root, &child.root, report);
        let version = self.version.max(child.version);
        Self::validated(merge(self.lifted_to(version), child.lifted_to(version)), version, report)
    }

    /// Mode bits that had no effect in the config's own version must not gain one.
    fn lifted_to(mut self, version: Version) -> Node {
        if [Version(3, 4), Version(3, 6)].iter().any(|change| self.version < *change && *change <= version) {
            for path in ["storage.files.mode", "storage.directories.mode"] {
                for mode in self.root.all_mut(path) {
                    *mode = Node::leaf(mode.integer().map(|bits| bits & !SPECIAL_MODE_BITS), &mode.place);
                }
            }
        }
        self.root
    }

    pub(crate) fn to_json(&self) -> Value {
        let mut json = self.root.to_json();
        json["ignition"]["version"] = self.version.to_string().into();
        json
    }
}

/// Embedded contents are gzipped without being asked, so nothing in the parent's text shows that a child which
/// replaces only `source` will have its file gunzipped.
fn warn_of_inherited_gzip(parent: &Node, child: &Node, report: &mut Report) {
    let inherited: HashMap<&str, &Node> = parent
        .all("storage.files")
        .into_iter()
        .map(|file| (file["path"].text(), &file["contents"]))
        .collect();
    let is_embedded_gzip = |contents: &&Node| {
        contents["compression"].text() == "gzip" && contents["source"].text().starts_with("data:")
    };
    for file in child.all("storage.files") {
        let (source, compression) = (&file["contents"]["source"], &file["contents"]["compression"]);
        if source.is_set()
            && !compression.is_set()
            && inherited.get(file["path"].text()).is_some_and(is_embedded_gzip)
        {
            let fault = "inherits `compression: gzip` from the contents that it replaces";
            report.warn(&source.place, fault, "set `compression` to `\"\"` or `gzip` beside it");
        }
    }
}
