//! One object on its way through a build, with the names that it has had.

use std::borrow::Cow;
use std::rc::Rc;

use phasegate_manifest::yaml::as_written;
use phasegate_manifest::{Document, Json, Origin, Problem};
use serde_json::Value;

use crate::id::{Gvk, Id};
use crate::linked::{self, Link};
use crate::openapi::OpenApi;
use crate::provenance::Provenance;

/// kustomize's own mark for a generated object, which people also write by hand.
const NEEDS_HASH: &str = "internal.config.kubernetes.io/needsHashSuffix";

#[derive(Clone)]
pub(crate) struct Resource {
    /// Its `metadata` is a map.
    pub body: Value,
    pub origin: Origin,
    pub id: Id,
    pub history: History,
    /// A JSON patch makes kustomize forget the source's quotes and blanks.
    pub is_as_written: bool,
    pub links: Vec<Link>,
    /// The vars that take their value from it.
    pub vars: Vec<String>,
    pub made_by: Option<Rc<Provenance>>,
    pub transformed_by: Vec<Rc<Provenance>>,
}

/// What kustomize keeps in annotations while it builds.
#[derive(Clone, Default)]
pub(crate) struct History {
    /// Oldest first.
    pub ids: Vec<Id>,
    pub prefixes: Vec<String>,
    pub suffixes: Vec<String>,
    pub needs_hash: bool,
}

impl Resource {
    pub(crate) fn new(Document { value, origin }: Document, openapi: &OpenApi) -> Result<Self, Problem> {
        check_shape(&value, &origin)?;
        let mut resource = Self {
            body: value,
            origin,
            id: Id::default(),
            history: History::default(),
            is_as_written: true,
            links: Vec::new(),
            vars: Vec::new(),
            made_by: None,
            transformed_by: Vec::new(),
        };
        resource.history.needs_hash =
            resource.remove_annotation(NEEDS_HASH).is_some_and(|mark| mark == "enabled");
        resource.id = identify(&resource.body, openapi);
        Ok(resource)
    }

    /// Oldest first, ending with the current one.
    pub(crate) fn ids(&self) -> impl Iterator<Item = &Id> {
        self.history.ids.iter().chain([&self.id])
    }

    pub(crate) fn original_id(&self) -> &Id {
        self.history.ids.first().unwrap_or(&self.id)
    }

    /// Records the current id, so that what refers to it still finds this object after a change.
    pub(crate) fn remember_id(&mut self) {
        self.history.ids.push(self.id.clone());
    }

    /// As written, which may be empty, and need not be for a kind that has no namespace.
    pub(crate) fn stated_namespace(&self) -> Cow<'_, str> {
        scalar_text(&self.body["metadata"]["namespace"])
    }

    pub(crate) fn stringify_annotations(&mut self) {
        linked::unlink(self, "metadata/annotations");
        let unwritten = (!self.is_as_written).then(|| Origin::whole_file(""));
        stringify(&mut self.body, "annotations", unwritten.as_ref().unwrap_or(&self.origin), true);
    }

    /// Sets a label or an annotation.
    pub(crate) fn set_metadata(&mut self, field: &str, key: &str, value: &str) {
        let map = &mut self.body["metadata"][field];
        if !map.is_object() {
            *map = Value::Null;
        }
        map[key] = value.into();
    }

    pub(crate) fn remove_annotation(&mut self, key: &str) -> Option<Value> {
        self.body.get_mut("metadata")?.get_mut("annotations")?.as_object_mut()?.remove(key)
    }
}

pub(crate) fn identify(body: &Value, openapi: &OpenApi) -> Id {
    let gvk = Gvk::new(body["apiVersion"].text(), &scalar_text(&body["kind"]));
    openapi.id(gvk, &scalar_text(&body["metadata"]["name"]), &scalar_text(&body["metadata"]["namespace"]))
}

/// What kustomize asks of a resource, a strategic merge patch or a plugin.
pub(crate) fn check_shape(body: &Value, origin: &Origin) -> Result<(), Problem> {
    if !body.is_object() {
        return Err(origin
            .problem("this document is not a Kubernetes object")
            .remedy("give it apiVersion, kind and metadata.name"));
    }
    for (field, value) in [("kind", &body["kind"]), ("metadata.name", &body["metadata"]["name"])] {
        if scalar_text(value).is_empty() {
            let origin = origin.at(&format!("/{}", field.replace('.', "/")));
            return Err(origin.problem(format!("this document has no {field}")).remedy("add it"));
        }
    }
    Ok(())
}

/// Turns the values of the labels or the annotations into strings, as kustomize does whenever it copies them.
pub(crate) fn stringify(body: &mut Value, field: &str, origin: &Origin, nulls_too: bool) {
    let map =
        body.get_mut("metadata").and_then(|metadata| metadata.get_mut(field)).and_then(Value::as_object_mut);
    for (key, value) in map.into_iter().flatten().filter(|(_, value)| nulls_too || !value.is_null()) {
        if !value.is_string() || value.text().starts_with(|c: char| c.is_ascii_digit()) {
            *value = as_written(value, &origin.child("metadata").child(field).child(key)).into_owned().into();
        }
    }
}

/// Empty for null, a map or a list.
pub(crate) fn scalar_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Bool(_) | Value::Number(_) => value.to_string().into(),
        other => other.text().into(),
    }
}

/// The objects in a file's documents: lists unpacked, and empty maps left out.
pub(crate) fn unpack(documents: Vec<Document>) -> Vec<Document> {
    let mut documents = phasegate_manifest::resources(documents);
    documents.retain(|Document { value, .. }| {
        !value.is_null() && value.as_object().is_none_or(|map| !map.is_empty())
    });
    documents
}
