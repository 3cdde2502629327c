//! A merged spec as a flat list, for `explain`.

use phasegate_manifest::{Json, Location, MASK, escape_pointer, pointer_segments};
use serde_json::Value;

use super::ClusterSpec;
use crate::facts::api_server::{DERIVED, POINTER as API_SERVER};
use crate::merge::appends;

/// One value of a merged spec, and the file and line that set it.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    /// A JSON pointer into the merged spec.
    pub pointer: String,
    /// With its expressions evaluated. A patch to a Secret is masked.
    pub value: Value,
    /// Its file is `default` if no file set it.
    pub location: Location,
}

impl ClusterSpec {
    /// Every value, sorted by pointer. A list is one value, unless layers append to it.
    pub fn settings(&self) -> Vec<Setting> {
        let mut settings = Vec::new();
        self.add_settings(&self.merged, &mut Vec::new(), &mut settings);
        let (defaulted, is_hosted) = (&self.described.defaulted, self.sets_api_server());
        settings.retain_mut(|setting| {
            let is_within =
                |pointer: &String| format!("{}/", setting.pointer).starts_with(&format!("{pointer}/"));
            if DERIVED.iter().any(|field| is_within(&format!("{API_SERVER}/{field}"))) {
                return false;
            }
            let is_default = defaulted.iter().any(is_within);
            if is_default {
                setting.location = Location::file("default");
            }
            !is_default || is_hosted
        });
        settings
    }

    /// The API server's defaults are noise in a cluster whose files never mention it.
    fn sets_api_server(&self) -> bool {
        self.stack
            .0
            .iter()
            .any(|file| file.value.pointer(API_SERVER).is_some_and(|options| !options.is_null()))
    }

    fn add_settings<'a>(&self, value: &'a Value, path: &mut Vec<&'a str>, settings: &mut Vec<Setting>) {
        let pointer: String = path.iter().map(|key| format!("/{}", escape_pointer(key))).collect();
        let setting = |pointer: String, value: &Value| {
            let mut value = value.clone();
            if is_in_secret_patch(&self.merged, &pointer) && value.get("patch").is_some() {
                value["patch"] = MASK.into();
            }
            Setting { location: self.locate(&pointer), pointer, value }
        };
        match value {
            Value::Object(map) if !map.is_empty() || path.len() == 1 => {
                for (key, value) in map {
                    path.push(key);
                    self.add_settings(value, path, settings);
                    path.pop();
                }
            }
            Value::Array(items) if appends(path) => {
                settings
                    .extend(items.iter().zip(0..).map(|(item, n)| setting(format!("{pointer}/{n}"), item)));
            }
            _ => settings.push(setting(pointer, value)),
        }
    }
}

pub(super) fn is_in_secret_patch(spec: &Value, pointer: &str) -> bool {
    let segments: Vec<_> = pointer_segments(pointer).take(4).collect();
    let ["components", name, "patches", index] =
        segments.iter().map(AsRef::as_ref).collect::<Vec<&str>>()[..]
    else {
        return false;
    };
    let entry = &spec["components"][name]["patches"][index.parse().unwrap_or(usize::MAX)];
    let parts = [&entry["target"], &entry["patch"]].into_iter().chain(entry["patch"].items());
    parts.into_iter().any(|part| part["kind"] == "Secret" || part["path"].text().starts_with("/stringData"))
}
