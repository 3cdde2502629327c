//! The order of the output.

use std::cmp::Reverse;

use phasegate_manifest::Problem;

use crate::id::Gvk;
use crate::node::Node;
use crate::resource::Resource;

const FIRST: [&str; 22] = [
    "Namespace",
    "ResourceQuota",
    "StorageClass",
    "CustomResourceDefinition",
    "ServiceAccount",
    "PodSecurityPolicy",
    "Role",
    "ClusterRole",
    "RoleBinding",
    "ClusterRoleBinding",
    "ConfigMap",
    "Secret",
    "Endpoints",
    "Service",
    "LimitRange",
    "PriorityClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Deployment",
    "StatefulSet",
    "CronJob",
    "PodDisruptionBudget",
];
const LAST: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

pub(crate) enum Order {
    AsGathered,
    ByKind { first: Vec<String>, last: Vec<String> },
}

impl Order {
    /// Reads `sortOptions`.
    pub(crate) fn read(node: &Node) -> Result<Self, Problem> {
        let (order, kinds) =
            (node.expect(&["order", "legacySortOptions"])?.get("order"), node.get("legacySortOptions"));
        match order.text()?.as_str() {
            "fifo" if kinds.is_set() => Err(kinds
                .problem("`legacySortOptions` needs `order: legacy`")
                .remedy("remove one of the two")),
            "fifo" => Ok(Self::AsGathered),
            other if other != "legacy" && node.is_set() => {
                Err(order.problem("unknown sort order").remedy("set `order` to legacy or fifo"))
            }
            _ if kinds.expect(&["orderFirst", "orderLast"])?.is_set() => Ok(Self::ByKind {
                first: kinds.get("orderFirst").each(Node::text)?,
                last: kinds.get("orderLast").each(Node::text)?,
            }),
            _ => Ok(Self::ByKind {
                first: FIRST.map(String::from).into(),
                last: LAST.map(String::from).into(),
            }),
        }
    }

    pub(crate) fn sort(&self, resources: &mut [Resource]) {
        let Self::ByKind { first, last } = self else { return };
        let alone = |kind: &str| first.iter().chain(last).any(|listed| listed == kind);
        resources.sort_by_cached_key(|resource| {
            let gvk = &resource.id.gvk;
            let is_namespace = gvk.kind == "Namespace" && gvk.group.is_empty() && alone("Namespace");
            let name = format!("{}|{}", or(&resource.stated_namespace(), "~X"), resource.id.name);
            (rank(&gvk.kind, first, last), Reverse(is_namespace), spelling(gvk), name)
        });
    }
}

/// The default order of kinds, which also orders the entries of a configuration.
pub(crate) fn kind_key(gvk: &Gvk) -> (usize, String) {
    (rank(&gvk.kind, &FIRST, &LAST), spelling(gvk))
}

fn rank(kind: &str, first: &[impl AsRef<str>], last: &[impl AsRef<str>]) -> usize {
    let among_last =
        last.iter().rposition(|listed| listed.as_ref() == kind).map(|place| first.len() + 1 + place);
    among_last.or_else(|| first.iter().rposition(|listed| listed.as_ref() == kind)).unwrap_or(first.len())
}

fn spelling(gvk: &Gvk) -> String {
    format!("{}_{}_{}", or(&gvk.group, "~G"), or(&gvk.version, "~V"), or(&gvk.kind, "~K"))
}

fn or<'a>(text: &'a str, if_empty: &'a str) -> &'a str {
    if text.is_empty() { if_empty } else { text }
}
