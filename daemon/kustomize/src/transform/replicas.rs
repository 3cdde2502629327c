//! `replicas`.

use phasegate_manifest::{Origin, Problem};

use super::Transform;
use crate::config::field_spec::set_scalar;
use crate::config::{FieldSpec, Missing};
use crate::context::Context;
use crate::node::Node;
use crate::objects::Objects;

pub(super) struct Replicas {
    name: String,
    count: i64,
    specs: Vec<FieldSpec>,
}

impl Replicas {
    pub(crate) fn read(entry: &Node, specs: Vec<FieldSpec>) -> Result<Self, Problem> {
        entry.expect(&["name", "count"])?;
        Ok(Self { name: entry.get("name").text()?, count: entry.get("count").integer()?, specs })
    }
}

impl Transform for Replicas {
    fn apply(&self, objects: &mut Objects, context: &mut Context, cause: &Origin) -> Result<(), Problem> {
        let mut found = false;
        for spec in &self.specs {
            for place in objects.ever(Some(&self.name), |id| spec.gvk().selects(&id.gvk)) {
                found = true;
                objects.edit(place, &context.openapi, cause, |resource| {
                    spec.visit(resource, Missing::Text, |field| set_scalar(field, self.count.into()))
                })?;
            }
        }
        if !found {
            let problem = cause.problem(format!("no object with replicas is named `{}`", self.name));
            return Err(
                problem.remedy("correct the name, or add its kind to `replicas` under `configurations`")
            );
        }
        Ok(())
    }
}
