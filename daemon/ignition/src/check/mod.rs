//! What Ignition requires of single entries. Versions 2 and 3 share most of it.

mod disks;
mod luks;
mod resources;
mod units;

use crate::format::Version;
use crate::node::Node;
use crate::report::Report;

/// Setuid, setgid and sticky.
pub(crate) const SPECIAL_MODE_BITS: i64 = 0o7000;

pub(crate) struct Checker<'a> {
    pub version: Version,
    pub report: &'a mut Report,
}

impl Checker<'_> {
    pub(crate) fn require(&mut self, map: &Node, key: &str) {
        if map[key].is_hollow() || map[key].value() == "" {
            self.report.error(&map.at(key), "is missing", "it is required");
        }
    }

    /// For the fields in which Ignition does not take `""` for absent, as an empty variable may leave them.
    fn not_empty(&mut self, value: &Node) {
        if value.value() == "" {
            self.report.error(&value.place, "is empty", "fill it in or remove it");
        }
    }

    /// Passes if `value` is absent.
    pub(crate) fn one_of(&mut self, value: &Node, allowed: &[&str]) {
        if value.has_text() && !allowed.contains(&value.text()) {
            self.report.error(&value.place, "has an unknown value", format!("use {}", allowed.join(", ")));
        }
    }

    /// Passes if `value` is absent.
    fn at_most(&mut self, value: &Node, bytes: usize) {
        if value.text().len() > bytes {
            self.report.error(&value.place, "is too long", format!("use at most {bytes} bytes"));
        }
    }

    /// Passes if `path` is absent.
    pub(crate) fn path(&mut self, path: &Node) {
        match path.text().strip_prefix('/') {
            None if path.has_text() => self.report.error(&path.place, "is not absolute", "start it with `/`"),
            Some(rest) if !self.version.is_v2() && !is_simplified(rest) => {
                let remedy = "remove `.`, `..`, doubled slashes and a slash at the end";
                self.report.error(&path.place, "is not a simplified path", remedy);
            }
            _ => {}
        }
    }

    fn required_path(&mut self, map: &Node, key: &str) {
        self.require(map, key);
        self.path(&map[key]);
    }

    /// A file, a directory or a link.
    pub(crate) fn node(&mut self, node: &Node) {
        self.required_path(node, "path");
        for owner in [&node["user"], &node["group"]] {
            if owner["id"].is_set() && owner["name"].has_text() {
                self.report.error(&owner.place, "has both an `id` and a `name`", "keep one of the two");
            }
        }
        let mode = &node["mode"];
        match mode.integer().unwrap_or_default() {
            ..0 | 0o10000.. => self.report.error(&mode.place, "is not a valid mode", "use 0000 to 07777"),
            bits if bits & SPECIAL_MODE_BITS != 0
                && !self.version.is_v2()
                && self.version < Version(3, 6) =>
            {
                let fault = "has setuid, setgid or sticky bits, which have no effect before Ignition 3.6";
                self.report.warn(&mode.place, fault, "remove them, or use a later version");
            }
            _ => {}
        }
    }

    pub(crate) fn accounts(&mut self, config: &Node) {
        for path in ["passwd.users", "passwd.groups"] {
            config.all(path).into_iter().for_each(|account| self.require(account, "name"));
        }
    }
}

fn is_simplified(relative: &str) -> bool {
    relative.is_empty() || relative.split('/').all(|segment| !matches!(segment, "" | "." | ".."))
}
