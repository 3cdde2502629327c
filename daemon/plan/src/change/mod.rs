//! What will happen to one object, in a form that is safe to show.

mod bootstrap;
mod masking;

use std::sync::Arc;

use phasegate_manifest::{Body, Json, ObjectId, Secrecy, remove_pointer, yaml};
use serde::Serialize;
use serde_json::Value;

pub use masking::{Exposure, redact};

use crate::names::{MANAGED_LABEL, RESTART_POINTER};
use crate::{Phase, Plan, Record};

/// What is done to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// It does not exist yet.
    Create,
    /// It is changed in place.
    Update,
    /// It is deleted and created again, since it cannot be changed in place.
    Recreate,
    /// Only its pods are replaced, since their configuration changes.
    Restart,
    /// It left git.
    Delete,
    /// A guard stops its deletion or recreation.
    Held,
}

impl Action {
    /// As in the JSON output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Recreate => "recreate",
            Self::Restart => "restart",
            Self::Delete => "delete",
            Self::Held => "held",
        }
    }
}

/// One line of a plan or of its result.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// The object that changes.
    pub id: ObjectId,
    /// What is done to it, or would be.
    pub action: Action,
    /// [`Phase::Prune`] for an object that left git.
    pub phase: Phase,
    /// For an object that left git, the one that last had it.
    pub component: String,
    /// Whether the server accepted it, in a dry run or for real.
    pub verified: bool,
    /// Whether the cluster moved away from git, rather than git from the cluster.
    pub drift: bool,
    /// The other managers whose values it overwrites.
    pub displaces: Vec<String>,
    /// Why it is held or unverified.
    pub note: Option<String>,
    /// Why the server refuses it.
    pub error: Option<String>,
    /// What it does to a node's config, as in `changes file /etc/motd`.
    pub bootstrap: Vec<String>,
    /// Masked, and without what the server keeps for itself.
    pub before: Option<Arc<Body>>,
    /// Masked likewise. `None` for a delete.
    pub after: Option<Arc<Body>>,
}

impl Change {
    /// An unverified change to a step, with nothing to show yet.
    pub fn of_step(plan: &Plan, step: usize, action: Action, record: Option<&Record>) -> Self {
        let own = &plan.steps[step];
        let drift =
            record.is_some_and(|record| record.hash.as_ref() == Some(&own.hash)) && action != Action::Restart;
        Self { drift, ..Self::new(own.id().clone(), action, plan.phase(step), &own.object.component.name) }
    }

    /// An unverified change with nothing to show yet.
    pub fn new(id: ObjectId, action: Action, phase: Phase, component: &str) -> Self {
        let component = component.to_owned();
        let (note, error, before, after) = (None, None, None, None);
        Self {
            id,
            action,
            phase,
            component,
            verified: false,
            drift: false,
            displaces: Vec::new(),
            note,
            error,
            bootstrap: Vec::new(),
            before,
            after,
        }
    }

    /// Sets what is shown. The two sides are compared first and masked after, so a changed secret shows as changed.
    #[must_use]
    pub fn showing(mut self, before: Option<&Value>, after: Option<&Value>, exposure: Exposure) -> Self {
        after.into_iter().for_each(|after| self.name_bootstrap_parts(before, after));
        let (before, after) = masking::mask(before.map(content), after.map(content), exposure);
        let [before, after] = [before, after].map(|side| side.map(|side| Arc::new(side.into())));
        Self { before, after, ..self }
    }

    /// Shows a step as git defines it, for an object that does not exist or whose live values may not be shown.
    #[must_use]
    pub fn showing_source(self, plan: &Plan, step: usize) -> Self {
        let object = &plan.steps[step].object;
        match Exposure::of(&object.id, object.secrecy != Secrecy::Plain) {
            Exposure::Open if object.generated.is_empty() => {
                Self { after: Some(object.body.clone()), ..self }
            }
            exposure => {
                let mut body = object.body.unpack().into_owned();
                for pointer in &object.generated {
                    phasegate_manifest::set_pointer(&mut body, pointer, "(generated)".into());
                }
                self.showing(None, Some(&body), exposure)
            }
        }
    }

    /// A unified diff of the two sides as YAML, without file headers, after a comment for each part of a node's config.
    pub fn diff(&self) -> String {
        let [before, after] = [&self.before, &self.after]
            .map(|side| side.as_ref().map(|body| yaml::emit(&body.unpack())).unwrap_or_default());
        let parts: String = self.bootstrap.iter().map(|part| format!("# bootstrap: {part}\n")).collect();
        parts
            + &similar::TextDiff::from_lines(&before, &after)
                .unified_diff()
                .missing_newline_hint(false)
                .to_string()
    }
}

/// How a dry run's answer differs from the live object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Difference {
    /// Writing it would change nothing.
    None,
    /// Only in who owns the fields.
    Ownership,
    /// Only in the mark that restarts its pods.
    Restart,
    /// In a field's value.
    Content,
}

impl Difference {
    /// Leaves out the status and the server's own bookkeeping.
    pub fn between(live: &Value, answer: &Value) -> Self {
        if content(live) != content(answer) || live.label(MANAGED_LABEL) != answer.label(MANAGED_LABEL) {
            Self::Content
        } else if live.pointer(RESTART_POINTER) != answer.pointer(RESTART_POINTER) {
            Self::Restart
        } else if crate::Managers::our_fields(live) != crate::Managers::our_fields(answer) {
            Self::Ownership
        } else {
            Self::None
        }
    }

    /// Whether a ConfigMap or Secret would hold other data.
    pub fn in_data(live: &Value, answer: &Value) -> bool {
        ["data", "binaryData"].iter().any(|field| !live[field].entries().eq(answer[field].entries()))
    }
}

/// An object without what the server, its controllers and we keep in it for our own use.
fn content(object: &Value) -> Value {
    const BOOKKEEPING: [&str; 11] = [
        "/status",
        "/metadata/uid",
        "/metadata/resourceVersion",
        "/metadata/generation",
        "/metadata/creationTimestamp",
        "/metadata/managedFields",
        "/metadata/selfLink",
        "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration",
        "/metadata/annotations/deployment.kubernetes.io~1revision",
        "/metadata/annotations/deprecated.daemonset.template.generation",
        RESTART_POINTER,
    ];
    let mut content = object.clone();
    BOOKKEEPING.iter().for_each(|pointer| drop(remove_pointer(&mut content, pointer)));
    for pointer in ["/metadata/annotations", "/spec/template/metadata/annotations"] {
        if content.pointer(pointer).is_some_and(|map| map.entries().next().is_none()) {
            remove_pointer(&mut content, pointer);
        }
    }
    content
}
