//! The two kinds whose deletion takes other objects along, whatever the propagation policy.

use phasegate_manifest::{GroupKind, Json, ObjectId};
use serde_json::Value;

use crate::defined_kind;
use crate::names::CRD;

/// What goes with a Namespace or a CRD.
pub enum Contents<'a> {
    /// Every object in the namespace of this name.
    Namespace(&'a str),
    /// With the `apiVersion` in which they are stored, and so can be read without a conversion webhook.
    Kind(GroupKind, String),
}

impl<'a> Contents<'a> {
    /// `None` for any other object.
    pub fn of(id: &'a ObjectId, live: &Value) -> Option<Self> {
        let (spec, group) = (&live["spec"], live["spec"]["group"].text());
        match id.group_kind() {
            "Namespace" => Some(Self::Namespace(id.name())),
            CRD => {
                let stored = spec["versions"].items().iter().find(|version| version["storage"] == true);
                let api_version = format!("{group}/{}", stored.map_or("", |version| version["name"].text()));
                Some(Self::Kind(defined_kind(live), api_version))
            }
            _ => None,
        }
    }

    /// Whether an object is among them.
    pub fn include(&self, id: &ObjectId) -> bool {
        match self {
            Self::Namespace(name) => id.namespace() == Some(name),
            Self::Kind(kind, _) => id.group_kind() == kind.as_str(),
        }
    }
}
