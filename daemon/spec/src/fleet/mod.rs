//! fleet.yaml, and the decisions that concern several clusters at once.

mod fields;
mod rollout;
mod share;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::Duration;

use phasegate_manifest::yaml::{self, Dialect};
use phasegate_manifest::{
    Document, Files, Json, LabelSelector, Location, Origin, Problem, Problems, RepoPath,
};
use serde_json::{Value, json};

pub(crate) use self::fields::FLEET;
use self::fields::SELECTOR;
pub use self::rollout::{Member, Progress, Rollout, Stage};
pub use self::share::share;
use crate::shape::Check;

const NAMES: [&str; 2] = ["fleet.yaml", "fleet.yml"];
const LONGEST_SOAK: Duration = Duration::from_secs(366 * 24 * 3600);

/// The order in which clusters take a commit. With none, all take it at once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Waves(Vec<Wave>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Wave {
    name: String,
    selector: LabelSelector,
    max_concurrent: Option<usize>,
    soak: Duration,
}

impl Waves {
    /// Reads fleet.yaml, if there is one.
    pub fn read(files: &Files) -> Result<Self, Problems> {
        let Some(path) = find(files)? else { return Ok(Self::default()) };
        let text = files.read_text(&path).map_err(|error| error.at(Location::file(&path)))?;
        let mut documents = yaml::parse(path.as_str(), text, Dialect::Spec)?.documents.into_iter();
        // A file that was cut short must not send a commit to every cluster at once.
        let empty = || {
            Problem::at(Location::file(&path), "the file is empty")
                .remedy("write `waves: []` if that is meant")
        };
        let Document { mut value, origin } = documents.next().ok_or_else(empty)?;
        if !value.is_object() {
            return Err(origin.problem("the file must be a map").remedy("start it with `waves:`").into());
        }
        let mut problems = Problems::default();
        problems.0.extend(
            documents.next().map(|second| {
                second.origin.problem("a second document").remedy("list every wave in the first")
            }),
        );
        for (field, expected) in [("apiVersion", "phasegate.dev/v1"), ("kind", "Fleet")] {
            if !value[field].is_null() && value[field] != expected {
                problems.push(
                    origin
                        .child(field)
                        .problem(format!("`{field}` must be `{expected}` here"))
                        .remedy("leave it out"),
                );
            }
        }
        let locate = |pointer: &str| origin.at(pointer);
        Check { origin: &locate, evaluated: true, problems: &mut problems }.value(&FLEET, &mut value, "");
        if !problems.0.is_empty() {
            return Err(problems);
        }
        let mut waves = Vec::<Wave>::new();
        for (index, fields) in value["waves"].items().iter().enumerate() {
            let origin = origin.at(&format!("/waves/{index}"));
            let Some(wave) = Wave::read(fields, &origin, &mut problems) else { continue };
            if waves.iter().any(|earlier| earlier.name == wave.name) {
                problems.push(
                    origin
                        .child("name")
                        .problem(format!("two waves are named `{}`", wave.name))
                        .remedy("rename one"),
                );
            }
            waves.push(wave);
        }
        problems.or(Self(waves))
    }

    /// Whether every cluster takes a commit at once.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In the order in which they take a commit.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|wave| wave.name.as_str())
    }

    /// The first wave that matches. `None` for a cluster that comes after them all.
    pub fn name_for(&self, labels: &BTreeMap<String, String>) -> Option<&str> {
        self.names().nth(self.position(labels))
    }

    fn position(&self, labels: &BTreeMap<String, String>) -> usize {
        let labels = json!(labels);
        self.0.iter().position(|wave| wave.selector.matches(&labels)).unwrap_or(self.0.len())
    }
}

fn find(files: &Files) -> Result<Option<RepoPath>, Problem> {
    let mut found = None;
    for name in NAMES {
        let path = RepoPath::new(name)?;
        if files.kind(&path)?.is_some() && found.replace(path.clone()).is_some() {
            return Err(
                Problem::at(Location::file(path), format!("{} exists too", NAMES[0])).remedy("keep one")
            );
        }
    }
    Ok(found)
}

impl Wave {
    fn read(fields: &Value, origin: &Origin, problems: &mut Problems) -> Option<Self> {
        let name = fields["name"].as_str().filter(|name| !name.trim().is_empty());
        let name = name.ok_or_else(|| origin.problem("the wave has no `name`").remedy("give it one"));
        let selector = match &fields["selector"] {
            Value::Null => Err("the wave has no `selector`; `{}` matches every cluster".to_owned()),
            Value::String(text) => LabelSelector::parse(text),
            structured => LabelSelector::from_value(structured),
        };
        let selector = selector.map_err(|reason| {
            origin
                .child("selector")
                .problem(reason)
                .remedy("write it as in `{matchLabels: {env: prod}}` or `env=prod`")
        });
        if selector.is_ok() && fields["selector"].is_object() {
            // A selector's reader passes over a field of a requirement that it does not know.
            let origin = &|pointer: &str| origin.child("selector").at(pointer);
            Check { origin, evaluated: true, problems }.value(&SELECTOR, &mut fields["selector"].clone(), "");
        }
        let max_concurrent = Some(&fields["maxConcurrent"]).filter(|limit| !limit.is_null()).map(|limit| {
            limit
                .as_u64()
                .and_then(|limit| usize::try_from(limit).ok())
                .filter(|limit| *limit > 0)
                .ok_or_else(|| {
                    origin
                        .child("maxConcurrent")
                        .problem("`maxConcurrent` must be a whole number above 0")
                        .remedy("write it without quotes, or leave it out for no limit")
                })
        });
        let soak = fields["soak"].as_str().filter(|text| *text != "0").map_or(Some(Duration::ZERO), duration);
        let soak = soak.ok_or_else(|| {
            origin
                .child("soak")
                .problem("`soak` is not a duration of up to a year")
                .remedy("write it as in `90s`, `10m` or `1h30m`")
        });
        let (name, selector, max_concurrent, soak) = (
            problems.collect(name),
            problems.collect(selector),
            problems.collect(max_concurrent.transpose()),
            problems.collect(soak),
        );
        Some(Self {
            name: name?.to_owned(),
            selector: selector?,
            max_concurrent: max_concurrent?,
            soak: soak?,
        })
    }
}

fn duration(text: &str) -> Option<Duration> {
    let signed =
        text.parse::<jiff::Span>().ok()?.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?;
    Duration::try_from(signed).ok().filter(|duration| *duration <= LONGEST_SOAK)
}
