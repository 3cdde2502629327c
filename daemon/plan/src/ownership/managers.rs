//! The entries of an object's `managedFields`.

use phasegate_manifest::{Json, digest};
use serde_json::Value;

use super::fields::FieldSet;
use crate::names::{LINK_MANAGER, MANAGER};

/// The managers whose fields are a manifest that someone deployed. Exact names: `kubectl-rollout` is none of them.
const DEPLOYERS: [&str; 10] = [
    "argocd-application-controller",
    "argocd-controller",
    "before-first-apply",
    "helm",
    "helm-controller",
    "kubectl",
    "kubectl-client-side-apply",
    "kubectl-create",
    "kubectl-last-applied",
    "kustomize-controller",
];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry<'a> {
    pub(super) raw: &'a Value,
    pub(super) fields: FieldSet,
}

impl<'a> Entry<'a> {
    pub(super) fn manager(&self) -> &'a str {
        self.raw["manager"].text()
    }

    pub(super) fn is_ours(&self) -> bool {
        is_applied_by(self.raw, MANAGER)
    }

    pub(super) fn is_deployer(&self) -> bool {
        is_deployer(self.raw)
    }

    /// An edit, as opposed to an apply, which would declare that the manager wants the fields kept.
    pub(super) fn is_edit(&self) -> bool {
        self.raw["subresource"].is_null() && self.raw["operation"] == "Update"
    }
}

/// Who manages the fields of one live object.
pub struct Managers<'a> {
    pub(super) entries: Vec<Entry<'a>>,
}

impl<'a> Managers<'a> {
    /// Parses every field set, which the functions that take `live` do not.
    pub fn of(live: &'a Value) -> Self {
        Self {
            entries: entries(live)
                .iter()
                .map(|raw| Entry { raw, fields: FieldSet::parse(&raw["fieldsV1"]) })
                .collect(),
        }
    }

    /// Whether we have applied the object. Our label alone proves nothing, since controllers copy labels.
    pub fn include_us(live: &Value) -> bool {
        entries(live).iter().any(|entry| is_applied_by(entry, MANAGER))
    }

    /// The fields that we own, in the server's spelling.
    pub(crate) fn our_fields(live: &Value) -> &Value {
        let ours = |manager| entries(live).iter().find(|entry| is_applied_by(entry, manager));
        ours(MANAGER).or_else(|| ours(LINK_MANAGER)).map_or(&Value::Null, |entry| &entry["fieldsV1"])
    }

    /// The fields of the deploy tools that wrote the object, in the server's spelling.
    pub(crate) fn deployed_fields(live: &Value) -> Vec<&Value> {
        entries(live).iter().filter(|entry| is_deployer(entry)).map(|entry| &entry["fieldsV1"]).collect()
    }

    /// The uids in the ownerReferences that we set.
    pub fn our_owners(live: &Value) -> Vec<String> {
        let keys = Self::our_fields(live)["f:metadata"]["f:ownerReferences"].entries();
        let references =
            keys.filter_map(|(key, _)| serde_json::from_str::<Value>(key.strip_prefix("k:")?).ok());
        references.map(|reference| reference["uid"].text().to_owned()).collect()
    }

    /// The other managers that lose a field on the way to `after`.
    pub fn displaced(&self, after: &Value) -> Vec<String> {
        let after = Managers::of(after);
        let loses = |entry: &&Entry<'_>| {
            !entry.is_ours()
                && !after
                    .entries
                    .iter()
                    .any(|kept| kept.manager() == entry.manager() && kept.fields == entry.fields)
        };
        self.entries.iter().filter(loses).map(|entry| entry.manager().to_owned()).collect()
    }

    /// The managers, other than us, of `spec.replicas`.
    pub fn scalers(&self) -> Vec<&'a str> {
        let scales =
            |entry: &&Entry<'_>| !entry.is_ours() && entry.fields.get(&["f:spec", "f:replicas"]).is_some();
        self.entries.iter().filter(scales).map(Entry::manager).collect()
    }

    pub(super) fn union(&self, included: impl Fn(&Entry<'_>) -> bool) -> FieldSet {
        let mut union = FieldSet::default();
        self.entries.iter().filter(|entry| included(entry)).for_each(|entry| union.add(&entry.fields));
        union
    }
}

pub(super) fn fields_digest(fields: &FieldSet) -> String {
    digest(&fields.to_json())
}

fn entries(live: &Value) -> &[Value] {
    live["metadata"]["managedFields"].items()
}

fn is_deployer(entry: &Value) -> bool {
    entry["subresource"].is_null() && DEPLOYERS.contains(&entry["manager"].text())
}

fn is_applied_by(entry: &Value, manager: &str) -> bool {
    entry["manager"] == manager && entry["operation"] == "Apply" && entry["subresource"].is_null()
}
