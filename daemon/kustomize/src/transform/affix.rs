//! `namePrefix` and `nameSuffix`.

use phasegate_manifest::{Origin, Problem};

use super::Transform;
use crate::config::field_spec::set_scalar;
use crate::config::{FieldSpec, Missing};
use crate::context::Context;
use crate::objects::Objects;
use crate::resource::scalar_text;

pub(super) struct Affix {
    prefix: String,
    suffix: String,
    specs: Vec<FieldSpec>,
}

impl Affix {
    pub(crate) fn new(prefix: String, suffix: String, specs: Vec<FieldSpec>) -> Self {
        Self { prefix, suffix, specs }
    }
}

impl Transform for Affix {
    fn apply(&self, objects: &mut Objects, context: &mut Context, cause: &Origin) -> Result<(), Problem> {
        let Self { prefix, suffix, specs } = self;
        context.budget.spend((prefix.len() + suffix.len()) * specs.len() * objects.len(), cause)?;
        objects.edit_all(&context.openapi, cause, |resource| {
            let gvk = resource.original_id().gvk.clone();
            if matches!(
                (gvk.group.as_str(), gvk.kind.as_str()),
                (_, "CustomResourceDefinition" | "Namespace") | ("apiregistration.k8s.io", "APIService")
            ) {
                return Ok(());
            }
            for spec in specs.iter().filter(|spec| spec.gvk().selects(&gvk)) {
                if spec.path() == "metadata/name" && !(prefix.is_empty() && suffix.is_empty()) {
                    resource.remember_id();
                    resource.history.prefixes.extend((!prefix.is_empty()).then(|| prefix.clone()));
                    resource.history.suffixes.extend((!suffix.is_empty()).then(|| suffix.clone()));
                }
                spec.visit(resource, Missing::Text, |field| {
                    set_scalar(field, format!("{prefix}{}{suffix}", scalar_text(field)).into())
                })?;
            }
            Ok(())
        })
    }
}
