//! The things that a reviewer must not miss.

use phasegate_manifest::ObjectId;
use phasegate_plan::{Action, Change, Phase, Pods};
use serde_json::Value;

use super::{definitions, permissions};

/// One finding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Danger {
    /// The heading that it goes under.
    pub kind: DangerKind,
    /// `None` if it is about a whole cluster or the repository.
    pub object: Option<ObjectId>,
    /// Plain text. It may be empty where there is an object.
    pub detail: String,
}

/// One list gives the enum, its titles and what the tests go through, so no kind can be left out of any.
macro_rules! danger_kinds {
    ($($kind:ident => $title:literal,)*) => {
        /// In the order in which they are shown.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum DangerKind {
            $(#[doc = $title] $kind,)*
        }

        impl DangerKind {
            #[cfg(test)]
            pub(crate) const ALL: &[Self] = &[$(Self::$kind),*];

            pub(crate) fn title(self) -> &'static str {
                match self {
                    $(Self::$kind => $title,)*
                }
            }
        }
    };
}

danger_kinds! {
    Conflict => "Merge conflict",
    Unrenderable => "Does not render",
    Denied => "Denied by policy",
    Rejected => "Rejected by the server",
    Unchecked => "Could not be checked",
    Decommission => "Cluster torn down",
    RemovedCluster => "Cluster removed",
    Connection => "Connection changed",
    Confirmation => "Prune confirmations changed",
    Deletion => "Deletions",
    Recreation => "Deleted and created again",
    Held => "Held prunes",
    Network => "CNI changed",
    Definition => "CRD versions or fields dropped",
    Permissions => "RBAC widened",
    Restart => "Pod restarts",
    NewCluster => "New cluster",
    PolicyWarning => "Policy warnings",
    PolicyUnchecked => "Policies that could not be decided",
    Unverified => "Unverified",
    Warning => "Warnings",
}

impl DangerKind {
    /// Whether it fails the plan.
    pub fn fails(self) -> bool {
        self <= Self::Unchecked
    }
}

impl Danger {
    /// A danger to no one object.
    pub fn new(kind: DangerKind, detail: impl Into<String>) -> Self {
        Self { kind, object: None, detail: detail.into() }
    }

    /// A danger to one object.
    pub fn to(object: &ObjectId, kind: DangerKind, detail: impl Into<String>) -> Self {
        Self { object: Some(object.clone()), ..Self::new(kind, detail) }
    }
}

pub(super) fn of_change(change: &Change) -> Vec<Danger> {
    let [before, after] =
        [&change.before, &change.after].map(|side| side.as_ref().map_or(&Value::Null, |body| &***body));
    let note = change.note.clone().unwrap_or_default();
    let mut found = Vec::new();
    match change.rejection() {
        Some(error) => found.push((DangerKind::Rejected, error.to_owned())),
        None if !change.verified && change.error.is_none() => {
            found.push((DangerKind::Unverified, note.clone()))
        }
        None => {}
    }
    match change.action {
        Action::Delete => found.push((DangerKind::Deletion, String::new())),
        Action::Recreate => found.push((DangerKind::Recreation, String::new())),
        Action::Held => found.push((DangerKind::Held, note)),
        Action::Create | Action::Update | Action::Restart => {}
    }
    if change.action != Action::Held {
        found.extend((change.phase == Phase::Network).then(|| (DangerKind::Network, String::new())));
        found.extend(restarts_pods(change, before, after).then(|| (DangerKind::Restart, String::new())));
        found.extend(
            definitions::dropped(&change.id, before, after).map(|text| (DangerKind::Definition, text)),
        );
        found.extend(
            permissions::widened(&change.id, before, after).map(|text| (DangerKind::Permissions, text)),
        );
    }
    found.into_iter().map(|(kind, detail)| Danger::to(&change.id, kind, detail)).collect()
}

fn restarts_pods(change: &Change, before: &Value, after: &Value) -> bool {
    // These leave their running pods alone.
    let is_inert =
        matches!(change.id.group_kind(), "CronJob.batch" | "ReplicaSet.apps" | "ReplicationController")
            || after["spec"]["updateStrategy"]["type"] == "OnDelete";
    match (change.action, Pods::of(&change.id, before), Pods::of(&change.id, after)) {
        (Action::Restart, ..) | (Action::Recreate, Some(_), _) => true,
        (Action::Update, Some(old), Some(new)) if change.id.group_kind() == "Pod" => old.spec != new.spec,
        (Action::Update, Some(_), Some(_)) => {
            !is_inert && before["spec"]["template"] != after["spec"]["template"]
        }
        _ => false,
    }
}
