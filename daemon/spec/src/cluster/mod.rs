//! From a cluster's file and its layers to one checked spec.

pub(crate) mod bootstrap;
pub(crate) mod component;
mod connection;
mod dependencies;
pub(crate) mod fields;
pub(crate) mod file;
pub(crate) mod layers;
mod resolve;
pub(crate) mod rules;
mod settings;
pub(crate) mod stack;

use std::collections::BTreeMap;

use phasegate_manifest::{Facts, Json, Location, Origin, Problem, Problems};
use serde_json::{Value, json};

use self::component::ComponentSpec;
pub use self::connection::Connection;
use self::rules::Rules;
pub use self::settings::Setting;
use self::stack::Stack;
use crate::facts::{self, Described};
use crate::render::Mirror;
use crate::shape::{Check, Shape};
use crate::substitute::Templates;

/// A cluster with its layers merged and its expressions evaluated.
#[derive(Clone, Debug)]
pub struct ClusterSpec {
    /// That of its file, unless it sets one.
    pub name: String,
    /// What waves select it by.
    pub labels: BTreeMap<String, String>,
    /// How it is reached.
    pub connection: Connection,
    /// Whether its objects in the management cluster are to be deleted.
    pub decommission: bool,
    /// What expressions see as `cluster`. It always has `name`, `labels` and `vars`.
    pub merged: Value,
    /// Those that are switched on, by name.
    pub(crate) components: Vec<ComponentSpec>,
    pub(crate) rules: Rules,
    pub(crate) mirror: Option<Mirror>,
    described: Described,
    stack: Stack,
}

impl ClusterSpec {
    pub(crate) fn new(name: &str, stack: Stack, templates: &Templates) -> Result<Self, Problems> {
        let mut merged = stack.merge();
        merged["name"] = name.into();
        for field in ["labels", "vars"] {
            if merged[field].is_null() {
                merged[field] = json!({});
            }
        }
        let (mut described, mut problems) = (Described::default(), Problems::default());
        resolve::resolve(&mut merged, &stack, templates, |merged| {
            let origin = |pointer: &str| stack.origin(pointer);
            check_shapes(merged, true, &stack, &mut problems);
            described = facts::complete(merged, &origin, &mut problems);
        })?;
        if let Err(mistyped) = check_results(&mut merged, &stack) {
            return Err(Problems([problems.0, mistyped.0].concat()));
        }

        let components: Vec<_> = merged["components"]
            .entries()
            .filter(|(_, fields)| component::is_on(fields))
            .filter_map(|(name, _)| problems.collect(ComponentSpec::read(name, &merged, &stack)))
            .collect();
        problems.collect(dependencies::refuse_cycles(components.iter().map(|component| &*component.planned)));
        let rules = Rules::read(&merged, &stack, &mut problems);
        let mirror = merged["imageMirror"]
            .as_str()
            .and_then(|mirror| problems.collect(Mirror::parse(mirror, &stack.origin("/imageMirror"))));
        let Some(connection) = problems.collect(Connection::read(&merged["connection"], name, &stack)) else {
            return Err(problems);
        };
        let labels = merged["labels"].entries();
        problems.or(Self {
            name: name.to_owned(),
            labels: labels
                .filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned())))
                .collect(),
            connection,
            decommission: merged["decommission"] == true,
            merged,
            components,
            rules,
            mirror,
            described,
            stack,
        })
    }

    /// The file and line that set the value at a JSON pointer into `merged`, or else its nearest ancestor.
    pub fn locate(&self, pointer: &str) -> Location {
        self.origin(pointer).location()
    }

    /// As [`locate`](Self::locate), without the cost of finding the line.
    pub fn origin(&self, pointer: &str) -> Origin {
        self.stack.origin(pointer)
    }

    /// Those that a later commit may not freely change.
    pub fn facts(&self) -> &Facts {
        &self.described.facts
    }

    /// The files that were merged, lowest first; the last is the cluster's own.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.stack.0.iter().map(|file| file.origin.file())
    }

    /// Whether it asks anything of the management cluster.
    pub fn provisions(&self) -> bool {
        self.decommission || self.components.iter().any(|component| component.is_provision)
    }

    /// The names of the components that are switched on.
    pub fn component_names(&self) -> impl Iterator<Item = &str> {
        self.components.iter().map(|component| component.planned.name.as_str())
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = &Problem> {
        self.stack.0.iter().flat_map(|file| &file.warnings).chain(&self.described.warnings)
    }
}

/// Each file was checked alone, but an expression could have become anything.
fn check_results(merged: &mut Value, stack: &Stack) -> Result<(), Problems> {
    let components = merged.get_mut("components").and_then(Value::as_object_mut).into_iter().flatten();
    let switched_off: Vec<(String, Value)> = components
        .filter(|(_, fields)| !component::is_on(fields))
        .map(|(name, fields)| (name.clone(), fields.take()))
        .collect();
    let mut problems = Problems::default();
    check_shapes(merged, false, stack, &mut problems);
    switched_off.into_iter().for_each(|(name, fields)| merged["components"][name] = fields);
    problems.or(())
}

/// Checks either the facts or all the other fields.
fn check_shapes(merged: &mut Value, of_facts: bool, stack: &Stack, problems: &mut Problems) {
    let (Shape::Fields(fields), origin) = (fields::SPEC, |pointer: &str| stack.origin(pointer)) else {
        return;
    };
    let mut check = Check { origin: &origin, evaluated: true, problems };
    for (field, shape, _) in fields.iter().filter(|(field, ..)| facts::FIELDS.contains(field) == of_facts) {
        merged.get_mut(field).into_iter().for_each(|value| check.value(shape, value, &format!("/{field}")));
    }
}
