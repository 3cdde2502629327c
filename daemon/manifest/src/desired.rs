//! What rendering hands to planning: the objects that one cluster should hold.

use std::sync::Arc;

use serde_json::Value;

use crate::{Body, Location, ObjectId, Origin, Redactor};

/// Everything that belongs in one inventory.
#[derive(Clone, Debug, Default)]
pub struct Desired {
    /// No two have the same id.
    pub objects: Vec<Object>,
    /// The entries of `prune.confirm`.
    pub confirmations: Vec<Confirmation>,
    /// Every value that was decrypted on the way.
    pub decrypted: Redactor,
}

/// One object as git defines it.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    /// Where the kind is neither built in nor defined in the same render, the cluster has the last word on
    /// whether it has a namespace.
    pub id: ObjectId,
    /// Shared between clusters that render it alike. Its `metadata` is a map.
    pub body: Arc<Body>,
    /// The document that it was made from.
    pub origin: Origin,
    /// The first of the components that define it.
    pub component: Arc<Component>,
    /// Other components that define it identically.
    pub also_in: Vec<Arc<Component>>,
    /// The patches of the spec that changed it.
    pub patched_by: Vec<Origin>,
    /// JSON pointers to fields that are set at creation and then left to others.
    pub ignored: Vec<String>,
    /// JSON pointers to fields that a chart makes up at random. They keep their live value.
    pub generated: Vec<String>,
    /// Objects that must be healthy first, beyond those that its annotation names.
    pub after: Vec<ObjectId>,
    /// Whether it may be deleted and created again, whatever its annotation says.
    pub recreatable: bool,
    /// The spec's rule for it, in place of the usual ones.
    pub health: Option<Arc<HealthRule>>,
    /// Decides what of it may be shown.
    pub secrecy: Secrecy,
}

impl Object {
    /// An object with no rule attached.
    pub fn new(id: ObjectId, body: Value, origin: Origin, component: Arc<Component>) -> Self {
        Self {
            id,
            body: Arc::new(body.into()),
            origin,
            component,
            also_in: Vec::new(),
            patched_by: Vec::new(),
            ignored: Vec::new(),
            generated: Vec::new(),
            after: Vec::new(),
            recreatable: false,
            health: None,
            secrecy: Secrecy::Plain,
        }
    }

    /// Changes a copy of the body, which takes its place.
    pub fn edit<T>(&mut self, edit: impl FnOnce(&mut Value) -> T) -> T {
        let mut body = self.body.unpack().into_owned();
        let result = edit(&mut body);
        self.body = Arc::new(body.into());
        result
    }

    /// Every component that defines it.
    pub fn components(&self) -> impl Iterator<Item = &Arc<Component>> {
        std::iter::once(&self.component).chain(&self.also_in)
    }
}

/// What planning needs to know of a component.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Component {
    /// Its key under `components`.
    pub name: String,
    /// Components that must be healthy first, each with the line that says so.
    pub depends_on: Vec<(String, Location)>,
    /// Whether a changed ConfigMap or Secret restarts the workloads that use it. By default only in `network`.
    pub restart_on_change: Option<bool>,
}

/// An entry of `prune.confirm`: an id, perhaps with `*` wildcards.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Confirmation {
    /// As written.
    pub pattern: String,
    /// For the warning when it matches nothing.
    pub location: Location,
}

/// CEL expressions over `self`, the live object, that replace the usual health rules.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HealthRule {
    /// True once the object is ready.
    pub healthy: String,
    /// True if waiting will not help.
    pub failed: Option<String>,
    /// For the error when an expression cannot be evaluated.
    pub location: Location,
}

/// Whether an encrypted input fed an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Secrecy {
    /// None did.
    Plain,
    /// The body holds decrypted values.
    Decrypted,
    /// The body holds placeholders and must never be applied.
    Sealed {
        /// A digest of the encrypted inputs.
        ciphertext: String,
    },
}
