//! What becomes of the objects that left git.

mod contents;
mod guards;

use std::cmp::Reverse;

use phasegate_manifest::{Json, ObjectId, kinds};
use serde_json::Value;

pub use contents::Contents;
pub use guards::{Hold, confirms, kept, recreation_hold};

use crate::names::{ADMISSION_GROUP, API_SERVICE, RBAC_GROUP};
use crate::{Managers, Phase, Plan, Pods, Record};

/// What becomes of an object that left git.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// No guard objects.
    Delete,
    /// It stays in the cluster and in the inventory.
    Hold(Hold),
    /// It stays in the cluster and leaves the inventory.
    Release(Hold),
    /// It leaves the inventory without a word: it is gone, or was never ours to delete.
    Forget,
}

/// An object that is in the inventory and no longer in git.
pub struct Departure<'a> {
    /// As the inventory lists it.
    pub id: &'a ObjectId,
    /// What the inventory remembers of it.
    pub record: &'a Record,
    /// As the server has it now, since its annotations may ask to keep it.
    pub live: &'a Value,
    /// Whether it is also a desired object under another id.
    pub is_desired_uid: bool,
    /// Another cluster whose inventory on this API server lists it.
    pub shared_with: Option<&'a str>,
}

impl Departure<'_> {
    /// By the guards that need no other live object.
    pub fn fate(&self, plan: &Plan) -> Fate {
        if !Managers::include_us(self.live) || self.is_desired_uid {
            return Fate::Forget;
        }
        let shared = self.shared_with.map(|cluster| Hold::Shared(cluster.to_owned()));
        match shared.or_else(|| guards::kept(self.id, self.live)) {
            Some(reason) => Fate::Release(reason),
            None => guards::held(plan, self).map_or(Fate::Delete, Fate::Hold),
        }
    }
}

/// Whether removing `departing` of `total` recorded objects looks more like an accident than a decision.
pub fn is_mass_removal(plan: &Plan, departing: usize, total: usize) -> bool {
    !plan.subject.decommission && (plan.steps.is_empty() || total > 10 && departing * 2 > total)
}

/// Deletes go in the order of this key: the reverse of creation, so that nothing loses what it needs to shut down.
pub fn rank(id: &ObjectId, record: &Record, live: &Value) -> impl Ord + Copy + use<> {
    let is_cluster = id.group_kind() == guards::CAPI_CLUSTER;
    let within_phase = match id.group_kind() {
        _ if id.group() == ADMISSION_GROUP => 0,
        API_SERVICE => 0,
        _ if is_custom(id) => 1,
        _ if Pods::of(id, live).is_some() => 2,
        "Namespace" => 4,
        _ => 3,
    };
    (!is_cluster, Reverse::<Phase>(record.phase), within_phase)
}

/// Whether later deletes wait until it is gone: its finalizers may need the controller that goes next.
pub fn is_custom(id: &ObjectId) -> bool {
    kinds::is_namespaced(id.group_kind()).is_none()
}

/// Whether [`references`](crate::references) could find `named` in `user`, going by their ids alone.
pub fn may_refer_to(user: &ObjectId, named: &ObjectId) -> bool {
    let names_others = matches!(user.group(), "apps" | "batch" | RBAC_GROUP)
        || matches!(user.group_kind(), "Pod" | "ReplicationController" | "PersistentVolumeClaim" | "Secret")
        || is_custom(user);
    names_others && !is_custom(named) && named.namespace().is_none_or(|name| user.namespace() == Some(name))
}

/// Whether a departing Service holds an address or a node port that a desired one asks for.
pub fn holds_address_of(departing: &Value, desired: &Value) -> bool {
    let addresses = |service: &Value| -> Vec<Value> {
        let spec = &service["spec"];
        let node_ports = spec["ports"].items().iter().map(|port| &port["nodePort"]);
        let all = spec["clusterIPs"]
            .items()
            .iter()
            .chain([&spec["clusterIP"], &spec["healthCheckNodePort"]])
            .chain(node_ports);
        all.filter(|address| address.count() > 0 || !matches!(address.text(), "" | "None")).cloned().collect()
    };
    let is_service = |object: &Value| object["apiVersion"] == "v1" && object["kind"] == "Service";
    is_service(departing)
        && is_service(desired)
        && addresses(desired).iter().any(|address| addresses(departing).contains(address))
}
