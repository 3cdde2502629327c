//! An object on its way through a build, and the namespace it belongs in.

use std::sync::{Arc, LazyLock};

use phasegate_manifest::{
    Component, Document, Object, ObjectId, Problem, Problems, identify, kinds, resources,
};
use serde_json::Value;

use super::helm::Hook;

const SERVER_METADATA: [&str; 6] =
    ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"];
const SERVER_ANNOTATIONS: [&str; 3] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
];

static NO_COMPONENT: LazyLock<Arc<Component>> = LazyLock::new(Arc::default);

/// Its body is shared until something changes it. Its component is filled in last.
#[derive(Clone)]
pub(super) struct Draft {
    pub(super) object: Object,
    /// Whether the object's own text gave it a namespace.
    pub(super) names_namespace: bool,
    pub(super) hook: Option<Hook>,
}

impl Draft {
    /// With lists flattened. `namespace` is the component's.
    pub(super) fn all(documents: Vec<Document>, namespace: Option<&str>) -> Result<Vec<Self>, Problems> {
        let mut problems = Problems::default();
        let drafts = resources(documents).into_iter().map(|document| Self::new(document, namespace));
        let drafts = drafts.filter_map(|draft| problems.collect(draft)).collect();
        problems.or(drafts)
    }

    fn new(Document { mut value, origin }: Document, namespace: Option<&str>) -> Result<Self, Problem> {
        let id = identify(&value, &origin)?;
        strip_server_fields(&mut value);
        let names_namespace = id.namespace().is_some();
        let wanted = home(&id, names_namespace, kinds::is_namespaced(id.group_kind()), namespace);
        let id = put_in(wanted, &id, &mut value);
        Ok(Self { object: Object::new(id, value, origin, NO_COMPONENT.clone()), names_namespace, hook: None })
    }

    /// Gives it a patched body, which has the id `id`.
    pub(super) fn replace(&mut self, id: ObjectId, mut body: Value, namespace: Option<&str>) {
        if id.namespace() != self.object.id.namespace() {
            self.names_namespace = id.namespace().is_some();
        }
        let wanted = home(&id, self.names_namespace, kinds::is_namespaced(id.group_kind()), namespace);
        self.object.id = put_in(wanted, &id, &mut body);
        self.object.body = Arc::new(body.into());
    }

    /// Puts the object in a component's namespace, as far as its kind is built in.
    pub(super) fn place(&mut self, namespace: Option<&str>) {
        self.place_as(kinds::is_namespaced(self.object.id.group_kind()), namespace);
    }

    pub(super) fn place_as(&mut self, is_namespaced: Option<bool>, namespace: Option<&str>) {
        if home(&self.object.id, self.names_namespace, is_namespaced, namespace) != self.object.id.namespace()
        {
            let id = self.object.id.clone();
            let wanted = home(&id, self.names_namespace, is_namespaced, namespace);
            self.object.id = self.object.edit(|body| put_in(wanted, &id, body));
        }
    }

    pub(super) fn is_crd(&self) -> bool {
        self.object.id.group_kind() == "CustomResourceDefinition.apiextensions.k8s.io"
    }
}

/// The namespace that an object belongs in, given its component's.
fn home<'a>(
    id: &'a ObjectId,
    names_namespace: bool,
    is_namespaced: Option<bool>,
    namespace: Option<&'a str>,
) -> Option<&'a str> {
    match is_namespaced {
        Some(false) => None,
        _ if names_namespace => id.namespace(),
        Some(true) => namespace.or(Some("default")),
        None => namespace,
    }
}

/// Returns the id that the object then has.
fn put_in(namespace: Option<&str>, id: &ObjectId, body: &mut Value) -> ObjectId {
    if namespace.is_some() && namespace == id.namespace() {
        return id.clone();
    }
    if let Some(metadata) = body["metadata"].as_object_mut() {
        metadata.remove("namespace");
        metadata.extend(namespace.map(|namespace| ("namespace".to_owned(), namespace.into())));
    }
    ObjectId::new(id.group_kind(), namespace, id.name())
}

/// So that the output of `kubectl get -o yaml` can be committed as it is.
fn strip_server_fields(body: &mut Value) {
    let Some(body) = body.as_object_mut() else { return };
    body.remove("status");
    let Some(Value::Object(metadata)) = body.get_mut("metadata") else { return };
    metadata.retain(|field, _| !SERVER_METADATA.contains(&field.as_str()));
    if let Some(Value::Object(annotations)) = metadata.get_mut("annotations")
        && !annotations.is_empty()
    {
        annotations.retain(|key, _| !SERVER_ANNOTATIONS.contains(&key.as_str()));
        if annotations.is_empty() {
            metadata.remove("annotations");
        }
    }
}
