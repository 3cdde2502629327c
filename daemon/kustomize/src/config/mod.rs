//! Which fields each transformer changes: kustomize's defaults, plus `configurations` and `crds`.

mod crds;
mod defaults;
pub(crate) mod field_spec;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use phasegate_manifest::Problem;

pub(crate) use self::field_spec::{FieldSpec, Missing};
use crate::id::Gvk;
use crate::node::Node;
use crate::order::kind_key;

/// The sections of a file under `configurations` that are plain lists of field specs.
const SECTIONS: [&str; 10] = [
    "namePrefix",
    "nameSuffix",
    "namespace",
    "commonLabels",
    "labels",
    "templateLabels",
    "commonAnnotations",
    "varReference",
    "images",
    "replicas",
];

#[derive(Clone, Default)]
pub(crate) struct Config {
    sections: BTreeMap<&'static str, Vec<FieldSpec>>,
    /// For each kind, the fields that name an object of that kind.
    pub name_references: Vec<(Gvk, Vec<FieldSpec>)>,
}

impl Config {
    pub(crate) fn defaults() -> Arc<Self> {
        static DEFAULTS: LazyLock<Arc<Config>> = LazyLock::new(|| Arc::new(defaults::config().sorted()));
        DEFAULTS.clone()
    }

    pub(crate) fn read(node: &Node) -> Result<Self, Problem> {
        node.expect(&[&SECTIONS[..], &["nameReference"]].concat())?;
        let sections = SECTIONS.iter().map(|name| Ok((*name, node.get(name).each(FieldSpec::read)?)));
        let name_references = node.get("nameReference").each(|entry| {
            entry.expect(&["group", "version", "kind", "fieldSpecs"])?;
            Ok::<_, Problem>((Gvk::read(entry)?, entry.get("fieldSpecs").each(FieldSpec::read)?))
        })?;
        Ok(Self { sections: sections.collect::<Result<_, Problem>>()?, name_references }.sorted())
    }

    pub(crate) fn section(&self, name: &str) -> &[FieldSpec] {
        self.sections.get(name).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn merged(&self, other: &Self) -> Result<Self, Problem> {
        let mut merged = self.clone();
        for (name, specs) in &other.sections {
            field_spec::extend(merged.sections.entry(name).or_default(), specs)?;
        }
        for (gvk, specs) in &other.name_references {
            match merged.name_references.iter_mut().find(|(known, _)| known == gvk) {
                Some((_, known)) => field_spec::extend(known, specs)?,
                None => merged.name_references.push((gvk.clone(), specs.clone())),
            }
        }
        Ok(merged.sorted())
    }

    /// Merges into what a kustomization has gathered. Most have only the defaults, which costs nothing.
    pub(crate) fn gather(gathered: &mut Option<Arc<Self>>, other: &Arc<Self>) -> Result<(), Problem> {
        *gathered = Some(match gathered.as_ref() {
            Some(own) if Arc::ptr_eq(own, other) => return Ok(()),
            Some(own) => Arc::new(own.merged(other)?),
            None if Arc::ptr_eq(other, &Self::defaults()) => other.clone(),
            None => Arc::new(Self::default().merged(other)?),
        });
        Ok(())
    }

    fn sorted(mut self) -> Self {
        self.sections.values_mut().for_each(|specs| specs.sort_by_cached_key(|spec| kind_key(spec.gvk())));
        self.name_references.sort_by_cached_key(|(gvk, _)| kind_key(gvk));
        self
    }
}
