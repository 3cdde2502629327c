//! The admission request that an API server would make of a write.

use std::borrow::Cow;
use std::cell::OnceCell;

use phasegate_manifest::{Object, ObjectId, kinds};
use phasegate_plan::normalised;
use serde_json::{Value, json};

use crate::defaults;
use crate::surroundings::Surroundings;

/// The API group under which policies match a cluster's spec.
pub(crate) const SPEC_GROUP: &str = "phasegate.dev";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Create,
    Update,
    Delete,
}

impl Operation {
    pub(crate) const ALL: [Self; 3] = [Self::Create, Self::Update, Self::Delete];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
        }
    }
}

pub(crate) struct Request<'a> {
    pub(crate) id: &'a ObjectId,
    pub(crate) group: &'a str,
    pub(crate) version: &'a str,
    /// What its resource may be called, the likeliest first.
    pub(crate) resources: &'a [String],
    /// The CRD of its kind, if git has it.
    pub(crate) definition: Option<&'a Object>,
    /// `None` for a delete.
    pub(crate) source: Option<&'a Object>,
    /// What an update would make of the live object.
    pub(crate) result: Option<&'a Value>,
    pub(crate) old: Option<&'a Value>,
    pub(crate) surroundings: &'a Surroundings,
    /// Made only when a verdict is not remembered.
    object: OnceCell<Value>,
}

impl<'a> Request<'a> {
    pub(crate) fn new(
        id: &'a ObjectId,
        api_version: &'a str,
        resources: &'a [String],
        surroundings: &'a Surroundings,
    ) -> Self {
        Self {
            id,
            group: id.group(),
            version: api_version.rsplit('/').next().unwrap_or_default(),
            resources,
            definition: surroundings.definition(id.group_kind()),
            source: None,
            result: None,
            old: None,
            surroundings,
            object: OnceCell::new(),
        }
    }

    pub(crate) fn operation(&self) -> Operation {
        match (self.source, self.old) {
            (None, _) => Operation::Delete,
            (_, None) => Operation::Create,
            _ => Operation::Update,
        }
    }

    pub(crate) fn is_built_in(&self) -> bool {
        kinds::is_namespaced(self.id.group_kind()).is_some()
    }

    pub(crate) fn is_cluster_spec(&self) -> bool {
        self.group == SPEC_GROUP && self.id.kind() == "Cluster"
    }

    /// What expressions see as `object`.
    pub(crate) fn object(&self) -> Option<&Value> {
        let source = self.source?;
        if self.is_cluster_spec() {
            return Some(&source.body);
        }
        Some(self.object.get_or_init(|| {
            defaults::completed(
                source,
                self.result.map_or_else(|| normalised(source), Value::clone),
                self.definition,
            )
        }))
    }

    /// `None` if no namespace selector applies to it.
    pub(crate) fn namespace_labels(&self) -> Option<Cow<'_, Value>> {
        let labels = match self.id.namespace() {
            Some(name) => return Some(self.surroundings.namespace_labels(name)),
            None if self.id.group_kind() == "Namespace" => &self.object().or(self.old)?["metadata"]["labels"],
            None => return None,
        };
        Some(Cow::Borrowed(labels))
    }

    /// What expressions see as `request`.
    pub(crate) fn attributes(&self) -> Value {
        let Self { id, group, version, .. } = self;
        let kind = json!({"group": group, "version": version, "kind": id.kind()});
        let resource = json!({"group": group, "version": version, "resource": self.resources.first()});
        let mut request = json!({
            "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
            "name": id.name(), "operation": self.operation().name(), "dryRun": false,
        });
        if let Some(namespace) = id.namespace().or((id.group_kind() == "Namespace").then(|| id.name())) {
            request["namespace"] = namespace.into();
        }
        request
    }
}
