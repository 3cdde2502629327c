//! One patch with the objects that it is for, and what kustomize does around applying it.

use phasegate_manifest::patch::{Patch, Rules, Schema, Target};
use phasegate_manifest::{Document, Json, Origin, Problem, remove_pointer, set_pointer, yaml};
use serde_json::{Value, json};

use crate::context::Context;
use crate::id::Id;
use crate::linked;
use crate::objects::Objects;
use crate::resource::{History, Resource, check_shape, identify, stringify};

/// kustomize keeps an object's history in its annotations, so while it has any, a JSON patch can add to the
/// annotations without creating them, and a merge that clears them clears the history. This stands in for it.
const HISTORY_MARK: &str = "internal.config.kubernetes.io/previousNames";

pub(super) struct Aimed {
    patch: Patch,
    aim: Aim,
    is_strategic: bool,
    rebuilds_maps: bool,
    remembers_id: bool,
    /// The fields that a strategic merge leaves alone.
    fixed: Vec<&'static str>,
    bytes: usize,
}

enum Aim {
    /// Any number of objects, even none.
    Selected(Target),
    /// The one object that has had the patch's own id.
    Named(Id),
}

impl Aimed {
    pub(crate) fn operations(
        Document { mut value, origin }: Document,
        target: Target,
        remembers_id: bool,
    ) -> Result<Self, Problem> {
        for operation in value.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
            operation.entry("value").or_insert(Value::Null);
        }
        let bytes = yaml::measure(&value).0;
        Ok(Self {
            patch: Patch::parse(value, origin)?,
            aim: Aim::Selected(target),
            is_strategic: false,
            rebuilds_maps: true,
            remembers_id,
            fixed: Vec::new(),
            bytes,
        })
    }

    /// Where kustomize `copies_metadata`, a `null` label or annotation becomes the text "null" and removes nothing.
    pub(crate) fn strategic(
        Document { mut value, origin }: Document,
        target: Option<Target>,
        copies_metadata: bool,
        context: &Context,
    ) -> Result<Self, Problem> {
        check_shape(&value, &origin)?;
        stringify(&mut value, "annotations", &origin, copies_metadata);
        for field in ["labels", "annotations"].into_iter().filter(|_| copies_metadata) {
            stringify(&mut value, field, &origin, true);
            if value["metadata"][field].entries().next().is_none() {
                remove_pointer(&mut value, &format!("/metadata/{field}"));
            }
        }
        let aim = target.map_or_else(|| Aim::Named(identify(&value, &context.openapi)), Aim::Selected);
        let (fixed, bytes) =
            (vec!["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"], yaml::measure(&value).0);
        let rebuilds_maps = replaces_a_map(&value);
        Ok(Self {
            patch: Patch::parse(value, origin)?,
            aim,
            rebuilds_maps,
            is_strategic: true,
            remembers_id: false,
            fixed,
            bytes,
        })
    }

    /// Lets a strategic merge change the fields at these pointers.
    pub(crate) fn freeing(mut self, fields: &[&str]) -> Self {
        self.fixed.retain(|field| !fields.contains(field));
        Self { remembers_id: !fields.is_empty(), ..self }
    }

    pub(crate) fn apply(
        &self,
        objects: &mut Objects,
        context: &mut Context,
        cause: &Origin,
    ) -> Result<(), Problem> {
        let places = self.places(objects)?;
        // A shared component often aims at whatever of a kind there may be, but a name that misses is a slip.
        if let Aim::Selected(target) = &self.aim
            && places.is_empty()
            && target.only_name().is_some()
        {
            context.warnings.push(
                cause
                    .problem(format!("the target {target} matches no object"))
                    .remedy("correct it, or remove the patch"),
            );
        }
        context.openapi.note_use(self.is_strategic && !places.is_empty());
        let mut deleted = Vec::new();
        for place in places {
            let (openapi, origin) = (&context.openapi, self.patch.origin());
            if !objects.edit(place, openapi, origin, |resource| self.apply_to(resource, openapi.schema()))? {
                deleted.push(place);
            }
            context.budget.spend(self.bytes, origin)?;
            if self.patch.copies() {
                context.budget.copy(&objects[place].body, 1, origin)?;
            }
        }
        objects.remove(&deleted);
        Ok(())
    }

    fn places(&self, objects: &Objects) -> Result<Vec<usize>, Problem> {
        let id = match &self.aim {
            Aim::Selected(target) => return Ok(objects.select(target)),
            Aim::Named(id) => id,
        };
        let places = objects.ever(Some(&id.name), |other| other == id);
        let problem = |message| self.patch.origin().problem(message);
        match places.len() {
            1 => Ok(places),
            0 => Err(problem(format!("there is no {} {id} to patch", id.gvk.api_version()))
                .remedy("give the patch the object's apiVersion, kind, name and namespace, or a `target`")),
            _ => Err(problem(format!("{id} could be any of {}", objects.locate(&places)))
                .remedy("use its current name, or a `target`")),
        }
    }

    /// False if the patch deletes the object.
    fn apply_to(&self, resource: &mut Resource, schema: &Schema) -> Result<bool, Problem> {
        if self.remembers_id {
            resource.remember_id();
        }
        let has_history =
            !resource.history.ids.is_empty() || resource.history.needs_hash || resource.made_by.is_some();
        if has_history {
            resource.set_metadata("annotations", HISTORY_MARK, "");
        }
        let fixed: Vec<_> =
            self.fixed.iter().map(|pointer| (pointer, resource.body.pointer(pointer).cloned())).collect();
        let rules = Rules::Kustomize { schema, source: resource.is_as_written.then_some(&resource.origin) };
        let Some(body) = self.patch.apply_by(rules, resource.body.take())? else {
            resource.body = json!({"kind": resource.id.gvk.kind, "metadata": {"name": resource.id.name}});
            return Ok(false);
        };
        resource.body = body;
        for (pointer, value) in fixed {
            match value.filter(|value| !value.is_null() && value != "") {
                Some(value) => drop(set_pointer(&mut resource.body, pointer, value)),
                None => drop(remove_pointer(&mut resource.body, pointer)),
            }
        }
        if resource.remove_annotation(HISTORY_MARK).is_none() && self.is_strategic {
            resource.history = History::default();
        }
        if !self.is_strategic {
            resource.is_as_written = false;
            resource.stringify_annotations();
        }
        if self.rebuilds_maps {
            resource.links.clear();
        }
        linked::spread(resource)?;
        Ok(true)
    }
}

fn replaces_a_map(patch: &Value) -> bool {
    patch["$patch"] == "replace" || patch.entries().any(|(_, field)| replaces_a_map(field))
}
