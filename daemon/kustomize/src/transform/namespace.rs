//! `namespace`.

use phasegate_manifest::{Origin, Problem};
use serde_json::Value;

use super::Transform;
use crate::config::field_spec::{Fault, set_scalar};
use crate::config::{FieldSpec, Missing};
use crate::context::Context;
use crate::node::Node;
use crate::objects::Objects;
use crate::resource::Resource;

pub(super) struct Namespace {
    namespace: String,
    specs: Vec<FieldSpec>,
    unset_only: bool,
    /// The field and value that mark the subjects of a role binding that move too. Others move as references.
    subjects: Option<(&'static str, &'static str)>,
}

impl Namespace {
    pub(crate) fn new(namespace: String, specs: Vec<FieldSpec>) -> Self {
        Self { namespace, specs, unset_only: false, subjects: Some(("name", "default")) }
    }

    pub(crate) fn of_plugin(plugin: &Node, specs: Vec<FieldSpec>) -> Result<Self, Problem> {
        let usual = Self::new(plugin.get("metadata").get("namespace").text()?, specs);
        let mode = plugin.get("setRoleBindingSubjects");
        let subjects = match mode.text()?.as_str() {
            "" | "defaultOnly" => usual.subjects,
            "allServiceAccounts" => Some(("kind", "ServiceAccount")),
            "none" => None,
            _ => {
                return Err(mode
                    .problem("unknown `setRoleBindingSubjects`")
                    .remedy("use defaultOnly, allServiceAccounts or none"));
            }
        };
        Ok(Self { unset_only: plugin.get("unsetOnly").flag()?, subjects, ..usual })
    }

    pub(crate) fn move_object(&self, resource: &mut Resource) -> Result<(), Problem> {
        let is_binding = |kind: &str| matches!(kind, "RoleBinding" | "ClusterRoleBinding");
        let malformed = |resource: &Resource, fault| {
            resource.origin.problem(format!("a namespace in {} {fault}", resource.id)).remedy("correct it")
        };
        if !resource.id.is_cluster_scoped() {
            self.set(&mut resource.body["metadata"]["namespace"])
                .map_err(|fault| malformed(resource, fault))?;
        }
        if let Some((field, value)) = self.subjects.filter(|_| is_binding(&resource.id.gvk.kind)) {
            let subjects =
                resource.body.get_mut("subjects").and_then(Value::as_array_mut).into_iter().flatten();
            let moved = subjects
                .filter(|subject| subject[field] == value)
                .try_for_each(|subject| self.set(&mut subject["namespace"]));
            moved.map_err(|fault| malformed(resource, fault))?;
        }
        for spec in &self.specs {
            let is_handled = match spec.path() {
                "metadata/namespace" => true,
                "metadata/name" => resource.body["apiVersion"] != "v1",
                "subjects/namespace" => is_binding(&spec.gvk().kind),
                _ => false,
            };
            if !is_handled {
                spec.visit(resource, Missing::Text, |field| self.set(field))?;
            }
        }
        Ok(())
    }

    fn set(&self, field: &mut Value) -> Result<(), Fault> {
        let is_kept = self.unset_only && !field.is_null() && field != "";
        if is_kept { Ok(()) } else { set_scalar(field, self.namespace.as_str().into()) }
    }
}

impl Transform for Namespace {
    fn apply(&self, objects: &mut Objects, context: &mut Context, cause: &Origin) -> Result<(), Problem> {
        if self.namespace.is_empty() {
            return Ok(());
        }
        context.budget.spend(self.namespace.len() * objects.len(), cause)?;
        objects.edit_all(&context.openapi, cause, |resource| {
            resource.remember_id();
            self.move_object(resource)
        })?;
        objects.check_unique(cause)
    }
}
