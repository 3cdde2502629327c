//! The transformers, whether a kustomization's fields ask for them or a file with `apiVersion: builtin` does.

mod affix;
mod aimed;
mod images;
mod metadata;
mod namespace;
mod patches;
mod replicas;
mod value_add;

use std::rc::Rc;

use phasegate_manifest::{Json, Origin, Problem, Problems};
use serde_json::Value;

use self::affix::Affix;
use self::images::Images;
use self::metadata::Pairs;
use self::namespace::Namespace;
use self::patches::Patches;
use self::replicas::Replicas;
use self::value_add::ValueAdd;
use crate::config::{Config, FieldSpec};
use crate::context::Context;
use crate::generator::add_hashes;
use crate::node::Node;
use crate::objects::Objects;
use crate::provenance::Provenance;
use crate::replacement::Replacements;
use crate::site::Site;

pub(crate) trait Transform {
    /// `cause` is the setting that asked for it.
    fn apply(&self, objects: &mut Objects, context: &mut Context, cause: &Origin) -> Result<(), Problem>;
}

pub(crate) struct Step {
    transform: Box<dyn Transform>,
    cause: Origin,
    /// What `transformerAnnotations` records: once for each transformer that kustomize would have run.
    records: Vec<Rc<Provenance>>,
}

impl Step {
    pub(crate) fn run(&self, objects: &mut Objects, context: &mut Context) -> Result<(), Problem> {
        self.transform.apply(objects, context, &self.cause)?;
        if !self.records.is_empty() {
            context.budget.spend(size_of_val(&self.records[..]) * objects.len(), &self.cause)?;
            for resource in objects.records_mut() {
                resource.transformed_by.extend_from_slice(&self.records);
                resource.stringify_annotations();
            }
        }
        Ok(())
    }

    /// A validator is a transformer that must change nothing.
    pub(crate) fn validate(&self, objects: &Objects, context: &mut Context) -> Result<(), Problem> {
        let mut after = objects.clone();
        self.transform.apply(&mut after, context, &self.cause)?;
        if !objects.iter().map(|resource| &resource.body).eq(after.iter().map(|resource| &resource.body)) {
            return Err(self
                .cause
                .problem("this validator changes objects")
                .remedy("list it under `transformers`"));
        }
        Ok(())
    }
}

/// In kustomize's fixed order, whatever the order of the fields.
pub(crate) fn of_kustomization(
    root: &Node,
    config: &Config,
    site: &Site,
    context: &mut Context,
    file: Option<&Provenance>,
) -> Result<Vec<Step>, Problems> {
    let mut steps = Vec::new();
    let mut add = |kind: &str, times: usize, cause: &Node, transform: Box<dyn Transform>| {
        let record = file.map(|file| Rc::new(file.plugin(&format!("{kind}Transformer"), &Value::Null)));
        let records = std::iter::repeat_n(record, times).flatten().collect();
        steps.extend((times > 0).then(|| Step { transform, cause: cause.origin.clone(), records }));
    };
    let specs = |section: &str| config.section(section).to_vec();
    let once_if_set = |node: &Node| {
        usize::from(
            !node.value.text().is_empty()
                || !node.value.items().is_empty()
                || node.value.entries().next().is_some(),
        )
    };

    let field = root.get("patchesStrategicMerge");
    if once_if_set(&field) > 0 {
        add(
            "PatchStrategicMerge",
            1,
            &field,
            Box::new(Patches::strategic(&field.list()?, &field, site, context)?),
        );
    }
    for entry in root.get("patches").list()? {
        add("Patch", 1, &entry, Box::new(Patches::either(&entry, site, context)?));
    }
    let field = root.get("namespace");
    add(
        "Namespace",
        once_if_set(&field),
        &field,
        Box::new(Namespace::new(field.text()?, specs("namespace"))),
    );
    let field = root.get("namePrefix");
    add(
        "Prefix",
        once_if_set(&field),
        &field,
        Box::new(Affix::new(field.text()?, String::new(), specs("namePrefix"))),
    );
    let field = root.get("nameSuffix");
    add(
        "Suffix",
        once_if_set(&field),
        &field,
        Box::new(Affix::new(String::new(), field.text()?, specs("nameSuffix"))),
    );
    for entry in root.get("labels").list()? {
        add("Label", 1, &entry, Box::new(Pairs::labels(&entry, config)?));
    }
    let field = root.get("commonLabels");
    add(
        "Label",
        once_if_set(&field).max(once_if_set(&root.get("labels"))),
        &field,
        Box::new(Pairs::new(&field, specs("commonLabels"))?),
    );
    let field = root.get("commonAnnotations");
    add(
        "Annotations",
        once_if_set(&field),
        &field,
        Box::new(Pairs::new(&field, specs("commonAnnotations"))?),
    );
    for entry in root.get("patchesJson6902").list()? {
        add("PatchJson6902", 1, &entry, Box::new(Patches::operations(&entry, "patch", site, context)?));
    }
    for entry in root.get("replicas").list()? {
        add("ReplicaCount", 1, &entry, Box::new(Replicas::read(&entry, specs("replicas"))?));
    }
    let entries = [root.get("images").list()?, root.get("imageTags").list()?].concat();
    add("ImageTag", entries.len(), &root.get("images"), Box::new(Images::read(&entries, specs("images"))?));
    let field = root.get("replacements");
    add("Replacement", once_if_set(&field), &field, Box::new(Replacements::read(&field, site, context)?));
    Ok(steps)
}

/// A plugin changes only the fields that it lists: it does not get the defaults.
pub(crate) fn of_plugin(
    plugin: &Node,
    site: &Site,
    context: &mut Context,
    file: Option<&Provenance>,
) -> Result<Step, Problems> {
    let kind = plugin.value["kind"].text();
    let specs = plugin.get("fieldSpecs").each(FieldSpec::read)?;
    let text = |field| plugin.get(field).text();
    let transform: Box<dyn Transform> = match kind {
        "PrefixTransformer" | "SuffixTransformer" | "PrefixSuffixTransformer" => {
            if !plugin.get("fieldSpecs").is_set() {
                Err(plugin
                    .problem(format!("this {kind} has no `fieldSpecs`"))
                    .remedy("add one with `path: metadata/name`"))?;
            }
            let part = |word: &str, field| if kind.contains(word) { text(field) } else { Ok(String::new()) };
            Box::new(Affix::new(part("Prefix", "prefix")?, part("Suffix", "suffix")?, specs))
        }
        "NamespaceTransformer" => Box::new(Namespace::of_plugin(plugin, specs)?),
        "LabelTransformer" => Box::new(Pairs::new(&plugin.get("labels"), specs)?),
        "AnnotationsTransformer" => Box::new(Pairs::new(&plugin.get("annotations"), specs)?),
        "ImageTagTransformer" => Box::new(Images::read(&[plugin.get("imageTag")], specs)?),
        "ReplicaCountTransformer" => Box::new(Replicas::read(&plugin.get("replica"), specs)?),
        "PatchTransformer" => Box::new(Patches::either(plugin, site, context)?),
        "PatchJson6902Transformer" => Box::new(Patches::operations(plugin, "jsonOp", site, context)?),
        "PatchStrategicMergeTransformer" => {
            let inline = Some(plugin.get("patches")).filter(|inline| !inline.value.text().is_empty());
            Box::new(Patches::strategic(
                &[plugin.get("paths").list()?, Vec::from_iter(inline)].concat(),
                plugin,
                site,
                context,
            )?)
        }
        "ReplacementTransformer" => Box::new(Replacements::read(&plugin.get("replacements"), site, context)?),
        "ValueAddTransformer" => Box::new(ValueAdd::read(plugin, site, context)?),
        "HashTransformer" => Box::new(Hashes),
        _ => Err(plugin
            .get("kind")
            .problem(format!("`{kind}` is not a built-in transformer"))
            .remedy("check its spelling, or list a generator under `generators`"))?,
    };
    let records = file.map(|file| Rc::new(file.plugin(kind, &plugin.value["metadata"])));
    Ok(Step { transform, cause: plugin.origin.clone(), records: records.into_iter().collect() })
}

struct Hashes;

impl Transform for Hashes {
    fn apply(&self, objects: &mut Objects, context: &mut Context, cause: &Origin) -> Result<(), Problem> {
        add_hashes(objects, &context.openapi, cause)
    }
}
