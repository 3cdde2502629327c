//! `ValueAddTransformer`: one value, by default the directory's name, put into fields or file paths.

use phasegate_manifest::patch::Target;
use phasegate_manifest::{Origin, Problem, Problems};

use super::Transform;
use super::namespace::Namespace;
use crate::config::field_spec::{set_scalar, split};
use crate::context::Context;
use crate::id::selector;
use crate::node::Node;
use crate::objects::Objects;
use crate::replacement::FieldPath;
use crate::resource::{Resource, scalar_text};
use crate::site::Site;

pub(super) struct ValueAdd {
    value: String,
    destinations: Vec<Destination>,
}

struct Destination {
    select: Target,
    path: String,
    /// Where in a file path the value goes, counted from 1. Without one it replaces the field.
    position: usize,
    origin: Origin,
}

impl ValueAdd {
    pub(crate) fn read(plugin: &Node, site: &Site, context: &mut Context) -> Result<Self, Problems> {
        let mut value = plugin.get("value").text()?;
        if value.is_empty() {
            value = site.directory.file_name().into();
        }
        if value.is_empty() {
            Err(plugin
                .problem("the repository's root has no name to use as the value")
                .remedy("set `value`"))?;
        }
        let mut destinations = plugin.get("targets").each(Destination::read)?;
        let file = plugin.get("targetFilePath");
        if file.is_set() && destinations.is_empty() {
            destinations =
                Node::lenient(&context.settings(site, &file)?).get("targets").each(Destination::read)?;
        } else if file.is_set() || destinations.is_empty() {
            Err(plugin
                .problem("a ValueAddTransformer needs either `targets` or `targetFilePath`")
                .remedy("set one of them"))?;
        }
        Ok(Self { value, destinations })
    }

    fn add(
        &self,
        resource: &mut Resource,
        Destination { path, position, origin, .. }: &Destination,
    ) -> Result<(), Problem> {
        if path == "metadata/namespace" {
            return Namespace::new(self.value.clone(), Vec::new()).move_object(resource);
        }
        let added = FieldPath::of_keys(split(path, '/')).visit(&mut resource.body, true, &mut |field, _| {
            set_scalar(
                field,
                if *position == 0 {
                    self.value.clone()
                } else {
                    insert(&scalar_text(field), *position, &self.value)
                }
                .into(),
            )
        });
        added.map(drop).map_err(|fault| {
            origin.problem(format!("`{path}` of {} {fault}", resource.id)).remedy("correct `fieldPath`")
        })
    }
}

impl Destination {
    fn read(node: &Node) -> Result<Self, Problem> {
        let position = node.get("filePathPosition");
        let position = usize::try_from(position.integer()?)
            .map_err(|_| position.problem("a position cannot be negative").remedy("count from 1"))?;
        Ok(Self {
            select: selector(&node.get("selector"))?,
            path: node.get("fieldPath").text()?,
            position,
            origin: node.origin.clone(),
        })
    }
}

impl Transform for ValueAdd {
    fn apply(&self, objects: &mut Objects, context: &mut Context, cause: &Origin) -> Result<(), Problem> {
        for destination in &self.destinations {
            for place in objects.select(&destination.select) {
                context.budget.spend(self.value.len(), cause)?;
                objects.edit(place, &context.openapi, cause, |resource| self.add(resource, destination))?;
            }
        }
        Ok(())
    }
}

fn insert(path: &str, position: usize, part: &str) -> String {
    let mut parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    parts.insert(parts.len().min(position - 1), part);
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
}
