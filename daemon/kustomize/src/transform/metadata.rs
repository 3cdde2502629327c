//! `labels`, `commonLabels` and `commonAnnotations`.

use std::collections::BTreeMap;

use phasegate_manifest::{Origin, Problem};
use serde_json::Value;

use super::Transform;
use crate::config::{Config, FieldSpec, Missing, field_spec};
use crate::context::Context;
use crate::id::Gvk;
use crate::linked;
use crate::node::Node;
use crate::objects::Objects;

pub(super) struct Pairs {
    pairs: BTreeMap<String, String>,
    specs: Vec<FieldSpec>,
}

impl Pairs {
    pub(crate) fn new(pairs: &Node, specs: Vec<FieldSpec>) -> Result<Self, Problem> {
        Ok(Self { pairs: pairs.pairs()?, specs })
    }

    /// An entry of `labels`.
    pub(crate) fn labels(entry: &Node, config: &Config) -> Result<Self, Problem> {
        entry.expect(&["pairs", "includeSelectors", "includeTemplates", "fields"])?;
        let mut specs = entry.get("fields").each(FieldSpec::read)?;
        field_spec::extend(&mut specs, config.section("labels"))?;
        let (selectors, templates) =
            (entry.get("includeSelectors").flag()?, entry.get("includeTemplates").flag()?);
        if selectors {
            field_spec::extend(&mut specs, config.section("commonLabels"))?;
        } else {
            field_spec::extend(&mut specs, if templates { config.section("templateLabels") } else { &[] })?;
            field_spec::extend(&mut specs, &[FieldSpec::new(Gvk::default(), "metadata/labels", true, None)])?;
        }
        Self::new(&entry.get("pairs"), specs)
    }
}

impl Transform for Pairs {
    fn apply(&self, objects: &mut Objects, context: &mut Context, cause: &Origin) -> Result<(), Problem> {
        if self.pairs.is_empty() {
            return Ok(());
        }
        let bytes: usize = self
            .pairs
            .iter()
            .map(|(key, value)| size_of::<(String, Value)>() + key.len() + value.len())
            .sum();
        objects.edit_all(&context.openapi, cause, |resource| {
            let (mut copies, mut added) = (0, BTreeMap::<_, Vec<_>>::new());
            for spec in &self.specs {
                spec.visit(resource, Missing::Map, |field| {
                    copies += 1;
                    match field {
                        Value::Null => {}
                        Value::Object(map) => {
                            for (key, value) in &self.pairs {
                                if map.insert(key.clone(), value.as_str().into()).is_none() {
                                    added.entry(key).or_default().push(spec.clone());
                                }
                            }
                        }
                        _ => return Err("is not a map".into()),
                    }
                    Ok(())
                })?;
            }
            linked::spread(resource)?;
            linked::link(resource, &self.pairs, added);
            context.budget.spend(bytes * copies, cause)
        })
    }
}
