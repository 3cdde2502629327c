//! Which format a document is in, and which version of Ignition it leads to.

use std::fmt;

use phasegate_manifest::{Document, Json};

use crate::Transpiler;
use crate::node::Place;
use crate::report::Report;

/// A version of Ignition's specification: major and minor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(pub u8, pub u8);

impl Version {
    pub(crate) fn is_v2(self) -> bool {
        self.0 == 2
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.0", self.0, self.1)
    }
}

/// Each holds its own minor version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Fcos(u8),
    Flatcar(u8),
    /// Ignition 3 as JSON, which needs no transpiling.
    Ignition(u8),
    Clc,
}

impl Format {
    pub(crate) fn version(self) -> Version {
        match self {
            Self::Fcos(minor @ ..=2) | Self::Ignition(minor) => Version(3, minor),
            Self::Fcos(minor) => Version(3, minor - 1),
            Self::Flatcar(minor) => Version(3, minor + 3),
            Self::Clc => Version(2, 3),
        }
    }

    pub(crate) fn detect(document: &Document, transpiler: Transpiler, report: &mut Report) -> Option<Self> {
        let (value, place) = (&document.value, Place::document(&document.origin));
        let has_variant = !value["variant"].is_null();
        let (place, fault, remedy) = match (transpiler, value["ignition"]["version"].as_str()) {
            _ if !value.is_object() => (place, "is not a map".to_owned(), "write it as `key: value` lines"),
            (Transpiler::Clc, None) if !has_variant => return Some(Self::Clc),
            (Transpiler::Clc, _) => (
                if has_variant { place.key("variant") } else { place.key("ignition").key("version") },
                "is not part of a Container Linux Config".to_owned(),
                "use the transpiler `butane` for Butane and for Ignition 3",
            ),
            (Transpiler::Butane, Some(version)) if !has_variant => match minor_of(version, 3, 6) {
                Some(minor) => return Some(Self::Ignition(minor)),
                None => (
                    place.key("ignition").key("version"),
                    "is an unsupported version of Ignition".to_owned(),
                    "use 3.0.0 to 3.6.0, or a Container Linux Config for 2.3.0",
                ),
            },
            (Transpiler::Butane, _) => return Self::butane(document, &place, report),
        };
        report.error(&place, fault, remedy);
        None
    }

    fn butane(document: &Document, place: &Place, report: &mut Report) -> Option<Self> {
        let (variant, version) = (&document.value["variant"], &document.value["version"]);
        let (format, newest): (fn(u8) -> Self, u8) = match variant.text() {
            "fcos" => (Self::Fcos, 7),
            "flatcar" => (Self::Flatcar, 1),
            _ => {
                let fault = if variant.is_null() { "is missing" } else { "is an unsupported variant" };
                let remedy = "use `fcos` or `flatcar`, or the transpiler `clc` for a Container Linux Config";
                report.error(&place.key("variant"), fault, remedy);
                return None;
            }
        };
        let minor = minor_of(version.text(), 1, newest);
        if minor.is_none() {
            let number = version.text().strip_suffix("-experimental").unwrap_or(version.text());
            let is_version = number.split('.').map(|part| part.parse::<u8>().is_ok()).eq([true; 3]);
            let fault = match (version.is_null(), is_version) {
                (true, _) => "is missing".to_owned(),
                (_, true) => {
                    format!("is {}, an unsupported version of the variant {}", version.text(), variant.text())
                }
                _ => "is not a version with three parts".to_owned(),
            };
            report.error(&place.key("version"), fault, format!("use 1.0.0 to 1.{newest}.0"));
        }
        minor.map(format)
    }
}

fn minor_of(version: &str, major: u8, newest: u8) -> Option<u8> {
    (0..=newest).find(|minor| Version(major, *minor).to_string() == version)
}
