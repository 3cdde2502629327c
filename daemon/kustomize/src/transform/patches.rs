//! `patches`, and its older spellings `patchesStrategicMerge` and `patchesJson6902`.

use phasegate_manifest::yaml::Dialect;
use phasegate_manifest::{Document, Json, Origin, Problem, Problems};

use super::Transform;
use super::aimed::Aimed;
use crate::context::Context;
use crate::id::selector;
use crate::kustomization::is_inline;
use crate::node::Node;
use crate::objects::Objects;
use crate::resource::unpack;
use crate::site::Site;

pub(super) struct Patches(Vec<Aimed>);

impl Patches {
    /// An entry of `patches`.
    pub(crate) fn either(entry: &Node, site: &Site, context: &mut Context) -> Result<Self, Problems> {
        let documents = load(entry, "patch", true, site, context)?;
        let target = Some(entry.get("target")).filter(Node::is_set).as_ref().map(selector).transpose()?;
        if documents.first().is_some_and(|first| first.value.is_array()) {
            let target =
                target.ok_or_else(|| entry.problem("a JSON patch needs a `target`").remedy("add one"))?;
            return Ok(Self(
                documents
                    .into_iter()
                    .take(1)
                    .map(|first| Aimed::operations(first, target.clone(), true))
                    .collect::<Result<_, _>>()?,
            ));
        }
        let documents = unpack(documents);
        if documents.len() > 1 && target.is_some() {
            Err(entry
                .problem("a `target` takes one patch, and here are several")
                .remedy("give each its own entry, or remove `target`"))?;
        }
        let mut free = Vec::new();
        for (option, field) in [("allowNameChange", "/metadata/name"), ("allowKindChange", "/kind")] {
            free.extend(entry.get("options").get(option).flag()?.then_some(field));
        }
        let aimed = documents.into_iter().map(|document| {
            Ok(Aimed::strategic(document, target.clone(), target.is_some(), context)?.freeing(&free))
        });
        Ok(Self(aimed.collect::<Result<_, Problem>>()?))
    }

    /// An entry of `patchesJson6902`, whose text is in `field`.
    pub(crate) fn operations(
        entry: &Node,
        field: &'static str,
        site: &Site,
        context: &mut Context,
    ) -> Result<Self, Problems> {
        if entry.get("target").get("name").text()?.is_empty() {
            Err(entry
                .get("target")
                .problem("this patch needs a `target` with a `name`")
                .remedy("add one, or move it to `patches`"))?;
        }
        let first = load(entry, field, false, site, context)?
            .into_iter()
            .next()
            .filter(|first| !first.value.items().is_empty());
        let first = first.ok_or_else(|| {
            entry.problem("this is not a list of JSON patch operations").remedy("move it to `patches`")
        })?;
        Ok(Self(vec![Aimed::operations(first, selector(&entry.get("target"))?, false)?]))
    }

    /// The entries of `patchesStrategicMerge`: paths, or the patches themselves.
    pub(crate) fn strategic(
        entries: &[Node],
        field: &Node,
        site: &Site,
        context: &mut Context,
    ) -> Result<Self, Problems> {
        let mut aimed = Vec::new();
        for entry in entries {
            let documents = match entry.text()? {
                text if is_inline(&text) => context.inline(entry, &text, Dialect::Kustomize)?,
                path => context.documents(&site.file(context.loader, &path, entry)?, Dialect::Kustomize)?,
            };
            for document in unpack(documents) {
                aimed.push(Aimed::strategic(document, None, true, context)?);
            }
        }
        if aimed.is_empty() {
            Err(field.problem("these patches are all empty").remedy("remove them"))?;
        }
        Ok(Self(aimed))
    }
}

/// Where kustomize `trims` an inline patch, a block of text at its end loses its last line break.
fn load(
    entry: &Node,
    field: &'static str,
    trims: bool,
    site: &Site,
    context: &mut Context,
) -> Result<Vec<Document>, Problems> {
    let (inline, path) =
        (entry.expect(&["path", "patch", "target", "options"])?.get(field), entry.get("path"));
    match (inline.text()?.as_str(), path.text()?.as_str()) {
        (text, "") if !text.trim().is_empty() => {
            context.inline(&inline, if trims { text.trim_end() } else { text }, dialect(text))
        }
        ("", file) if !file.is_empty() => {
            let file = site.file(context.loader, file, &path)?;
            let text =
                context.loader.files().read_text(&file).map_err(|error| error.at(path.origin.location()))?;
            context.documents(&file, dialect(&text))
        }
        _ => Err(entry
            .problem(format!("a patch needs either `path` or `{field}`"))
            .remedy("set one of them")
            .into()),
    }
}

/// kustomize reads a JSON patch with another YAML library, for which `yes` is true.
fn dialect(patch: &str) -> Dialect {
    let mut lines = patch.trim_start_matches('\u{feff}').lines().map(str::trim);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with('#') && !line.starts_with("---"));
    if first.is_some_and(|line| line.starts_with(['-', '['])) { Dialect::Kubectl } else { Dialect::Kustomize }
}

impl Transform for Patches {
    fn apply(&self, objects: &mut Objects, context: &mut Context, cause: &Origin) -> Result<(), Problem> {
        self.0.iter().try_for_each(|aimed| aimed.apply(objects, context, cause))
    }
}
