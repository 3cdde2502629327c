//! What an API server would look up to judge one object, taken from the same render.

use std::borrow::Cow;
use std::collections::HashMap;

use phasegate_manifest::{GroupKind, Object, ObjectId};
use phasegate_plan::names::CRD;
use phasegate_plan::{defined_kind, normalised, plurals};
use serde_json::{Value, json};

use crate::defaults::{self, NAME_LABEL};

#[derive(Default)]
pub(crate) struct Surroundings {
    /// Each with what the server would make of it.
    namespaces: HashMap<String, (Object, Value)>,
    definitions: HashMap<GroupKind, Object>,
    pub(crate) parameters: Vec<Object>,
}

impl Surroundings {
    pub(crate) fn new(objects: &[Object], param_kinds: &[&str]) -> Self {
        let mut found = Self::default();
        for object in objects {
            match object.id.group_kind() {
                "Namespace" => {
                    let completed = defaults::completed(object, normalised(object), None);
                    found.namespaces.insert(object.id.name().to_owned(), (object.clone(), completed));
                }
                CRD => drop(found.definitions.insert(defined_kind(&object.body), object.clone())),
                _ => {}
            }
            if param_kinds.contains(&object.id.group_kind()) {
                found.parameters.push(object.clone());
            }
        }
        found
    }

    pub(crate) fn definition(&self, group_kind: &str) -> Option<&Object> {
        self.definitions.get(group_kind)
    }

    pub(crate) fn namespace(&self, name: &str) -> Option<&Object> {
        Some(&self.namespaces.get(name)?.0)
    }

    /// Of one that is not in git only the name is known.
    pub(crate) fn namespace_object(&self, name: &str) -> Cow<'_, Value> {
        let bare = || Cow::Owned(json!({"metadata": {"name": name, "labels": {NAME_LABEL: name}}}));
        self.namespaces.get(name).map_or_else(bare, |(_, completed)| Cow::Borrowed(completed))
    }

    pub(crate) fn namespace_labels(&self, name: &str) -> Cow<'_, Value> {
        match self.namespace_object(name) {
            Cow::Borrowed(namespace) => Cow::Borrowed(&namespace["metadata"]["labels"]),
            Cow::Owned(mut namespace) => Cow::Owned(namespace["metadata"]["labels"].take()),
        }
    }

    /// What the resource of an object may be called.
    pub(crate) fn resources(&self, id: &ObjectId) -> Vec<String> {
        plurals(id, self.definition(id.group_kind()).map(|crd| &**crd.body))
    }
}
