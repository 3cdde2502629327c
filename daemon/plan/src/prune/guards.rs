//! The reasons not to delete an object, one small guard for each.

use std::fmt;

use phasegate_manifest::{Confirmation, Json, ObjectId};
use serde_json::Value;

use super::{Contents, Departure};
use crate::names::{CRD, PRUNE, STATE_NAMESPACE};
use crate::{Doubt, Plan, Scope, Step};

pub(super) const CAPI_CLUSTER: &str = "Cluster.cluster.x-k8s.io";

/// Why an object is not deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hold {
    /// The annotation or label that asks to keep it.
    Annotated(&'static str),
    /// Phasegate keeps its own state in it.
    OwnState,
    /// The other cluster that lists it.
    Shared(String),
    /// Another cluster, whose inventory cannot be read in full.
    MaybeShared(String),
    /// What deleting it would take along.
    Protected(&'static str),
    /// An object that is still in git, and would be deleted along with it.
    Holds(ObjectId),
    /// An object that would be deleted along with it, and why that one stays.
    Contains(ObjectId, Box<Hold>),
    /// An object that does not follow git at present, and still refers to it.
    InUse(ObjectId),
    /// Its component.
    Suspended(String),
    /// It is in the management cluster, where a delete may tear a cluster down.
    Provision,
    /// Its absence from git may be a mistake.
    Doubted(Doubt),
}

impl Hold {
    /// Whether the object passes its own guards, and so counts towards a mass removal.
    pub fn only_defers(&self) -> bool {
        matches!(
            self,
            Self::MaybeShared(_) | Self::Contains(..) | Self::InUse(_) | Self::Doubted(Doubt::MassRemoval)
        )
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const CONFIRM: &str = "list it under prune.confirm to delete it";
        match self {
            Self::Annotated(key) => write!(f, "{key} asks to keep it"),
            Self::OwnState => f.write_str("it holds phasegate's inventory"),
            Self::Shared(cluster) => write!(f, "the inventory of {cluster} lists it too"),
            Self::MaybeShared(cluster) => {
                write!(
                    f,
                    "the inventory of {cluster} is damaged and may list it; apply that cluster to rebuild it"
                )
            }
            Self::Protected(loss) => {
                write!(f, "deleting it {loss}; list its exact id under prune.confirm to delete it")
            }
            Self::Holds(id) => write!(f, "deleting it would delete {id}, which is still in git"),
            Self::Contains(id, why) => write!(f, "deleting it would delete {id}, which stays ({why})"),
            Self::InUse(id) => write!(f, "{id} is left as it is for now, and still uses it"),
            Self::Suspended(component) => write!(f, "the component {component} is suspended"),
            Self::Provision => write!(f, "it provisions a cluster; {CONFIRM}"),
            Self::Doubted(Doubt::MassRemoval) => {
                write!(f, "most of the inventory left git at once; {CONFIRM}")
            }
            Self::Doubted(Doubt::Recovered) => {
                write!(f, "it was found after the inventory was lost; {CONFIRM}")
            }
        }
    }
}

/// A reason that no confirmation lifts.
pub fn kept(id: &ObjectId, object: &Value) -> Option<Hold> {
    const KEEP: [(&str, &[&str]); 5] = [
        (PRUNE, &["never"]),
        ("kustomize.toolkit.fluxcd.io/prune", &["disabled"]),
        ("kustomize.toolkit.fluxcd.io/reconcile", &["disabled"]),
        (
            "argocd.argoproj.io/sync-options",
            &["Prune=false", "Prune=confirm", "Delete=false", "Delete=confirm"],
        ),
        ("helm.sh/resource-policy", &["keep"]),
    ];
    let asks = |(key, values): &&(&str, &[&str])| {
        let mut options =
            object.annotation(key).into_iter().chain(object.label(key)).flat_map(|text| text.split(','));
        options.any(|option| values.iter().any(|value| value.eq_ignore_ascii_case(option.trim())))
    };
    let is_own_state = id.group_kind() == "Namespace" && id.name() == STATE_NAMESPACE;
    is_own_state
        .then_some(Hold::OwnState)
        .or_else(|| KEEP.iter().find(asks).map(|(key, _)| Hold::Annotated(key)))
}

pub(super) fn held(plan: &Plan, departure: &Departure<'_>) -> Option<Hold> {
    let hold = guarded(plan, departure.id, departure.live).or(departure.record.doubt.map(Hold::Doubted));
    hold.filter(|_| !is_confirmed(plan, departure.id))
        .or_else(|| holds_desired(plan, departure.id, departure.live))
}

/// For a Namespace or a CRD, the first desired object that would go with it.
fn holds_desired(plan: &Plan, id: &ObjectId, live: &Value) -> Option<Hold> {
    let contents = Contents::of(id, live)?;
    plan.steps.iter().map(|step| step.id()).find(|other| contents.include(other)).cloned().map(Hold::Holds)
}

/// Why an object may not be deleted in order to be created again.
pub fn recreation_hold(plan: &Plan, step: &Step, live: &Value) -> Option<Hold> {
    let (id, body) = (step.id(), &step.object.body);
    kept(id, body)
        .or_else(|| kept(id, live))
        .or_else(|| guarded(plan, id, body).filter(|_| !is_confirmed(plan, id)))
        .or_else(|| holds_desired(plan, id, live))
}

fn guarded(plan: &Plan, id: &ObjectId, object: &Value) -> Option<Hold> {
    let is_shared_ground = matches!(id.group_kind(), "Namespace" | CRD);
    if object.annotation(PRUNE) == Some("allow") || plan.subject.decommission && !is_shared_ground {
        return None;
    }
    loss(id).map(Hold::Protected).or((plan.subject.scope == Scope::Provision).then_some(Hold::Provision))
}

fn loss(id: &ObjectId) -> Option<&'static str> {
    match id.group_kind() {
        "Namespace" => Some("deletes everything in it"),
        CRD => Some("deletes every object of its kind"),
        "PersistentVolume" | "PersistentVolumeClaim" => Some("can delete data"),
        CAPI_CLUSTER => Some("deletes a cluster"),
        "HelmRelease.helm.toolkit.fluxcd.io"
        | "Kustomization.kustomize.toolkit.fluxcd.io"
        | "Application.argoproj.io"
        | "ApplicationSet.argoproj.io" => Some("uninstalls what it deployed"),
        _ => None,
    }
}

fn is_confirmed(plan: &Plan, id: &ObjectId) -> bool {
    plan.confirmations.iter().any(|confirmation| confirms(confirmation, id))
}

/// A protected kind needs its exact id; for the rest, `*` stands for any text.
pub fn confirms(Confirmation { pattern, .. }: &Confirmation, id: &ObjectId) -> bool {
    let Some((prefix, tail)) = pattern.split_once('*').filter(|_| loss(id).is_none()) else {
        return pattern == id.as_str();
    };
    let (middle, suffix) = tail.rsplit_once('*').unwrap_or(("", tail));
    let rest = id.as_str().strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix));
    rest.and_then(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}
