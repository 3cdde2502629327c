//! The names and syntax of systemd and networkd units.

use std::collections::HashMap;

use super::Checker;
use crate::node::Node;

const UNIT_TYPES: [&str; 12] = [
    "service",
    "socket",
    "device",
    "mount",
    "automount",
    "swap",
    "target",
    "path",
    "timer",
    "snapshot",
    "slice",
    "scope",
];

/// Ignition refuses a line that is not shorter than this.
const LINE_BYTES: usize = 2048;

impl Checker<'_> {
    pub(crate) fn systemd_units(&mut self, units: &[Node]) {
        let by_name: HashMap<&str, &Node> = units.iter().map(|unit| (unit["name"].text(), unit)).collect();
        for unit in units {
            self.unit(unit, &UNIT_TYPES);
            let name = unit["name"].text();
            let definition = match template_of(name).and_then(|template| by_name.get(template.as_str())) {
                Some(template) if !unit["contents"].has_text() => &template["contents"],
                _ => &unit["contents"],
            };
            let is_enabled = unit["enabled"].is_true() || unit["enable"].is_true();
            if is_enabled && definition.has_text() && is_installable(definition.text()) == Ok(false) {
                let fault =
                    format!("has no [Install] section, so enabling `{}` does nothing", name.escape_debug());
                self.report.warn(&definition.place, fault, "add one with `WantedBy=`");
            }
        }
    }

    pub(crate) fn unit(&mut self, unit: &Node, types: &[&str]) {
        self.unit_file(unit, types);
        unit["dropins"].items().iter().for_each(|dropin| self.unit_file(dropin, &["conf"]));
    }

    fn unit_file(&mut self, file: &Node, extensions: &[&str]) {
        if !file["name"].text().rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
        {
            let remedy = format!("end it in .{}", extensions.join(", ."));
            self.report.error(&file.at("name"), "has no valid extension", remedy);
        }
        if let Err((line, fault)) = is_installable(file["contents"].text()) {
            let fault = format!("is not a valid unit: its line {line} {fault}");
            self.report.error(&file.at("contents"), fault, "end a line with `\\` to continue it");
        }
    }
}

/// `getty@.service` for `getty@tty1.service`.
fn template_of(name: &str) -> Option<String> {
    let (prefix, instance) = name.split_once('@')?;
    Some(format!("{prefix}@.{}", instance.rsplit_once('.')?.1))
}

/// Whether a unit sets anything under `[Install]`, or its first wrong line.
fn is_installable(contents: &str) -> Result<bool, (usize, &'static str)> {
    let (mut section, mut installable, mut continued) = (None, false, false);
    for (number, whole) in (1..).zip(contents.lines()) {
        let line = whole.trim();
        if whole.len() >= LINE_BYTES {
            return Err((number, "is too long"));
        }
        if continued || line.is_empty() || line.starts_with(['#', ';']) {
            // Holds no name of a section or a setting.
        } else if let Some(header) = line.strip_prefix('[') {
            section = Some(header.strip_suffix(']').ok_or((number, "is not a whole section header"))?);
        } else if section.is_some() && !line.contains('=') {
            return Err((number, "has no `=`"));
        } else {
            installable |= section == Some("Install");
        }
        continued = whole.ends_with('\\');
    }
    Ok(installable)
}
