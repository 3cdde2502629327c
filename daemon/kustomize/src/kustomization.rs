//! Finding and reading a kustomization file.

use phasegate_manifest::yaml::Dialect;
use phasegate_manifest::{
    Document, FileError, FileKind, Files, Json, Location, Origin, Problem, Problems, RepoPath,
};
use serde_json::Value;

use crate::Loader;
use crate::node::Node;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

const FIELDS: [&str; 34] = [
    "apiVersion",
    "kind",
    "metadata",
    "resources",
    "bases",
    "components",
    "crds",
    "openapi",
    "configurations",
    "namespace",
    "namePrefix",
    "nameSuffix",
    "labels",
    "commonLabels",
    "commonAnnotations",
    "patches",
    "patchesStrategicMerge",
    "patchesJson6902",
    "images",
    "imageTags",
    "replicas",
    "replacements",
    "vars",
    "sortOptions",
    "configMapGenerator",
    "secretGenerator",
    "generatorOptions",
    "generators",
    "transformers",
    "validators",
    "buildMetadata",
    "helmCharts",
    "helmGlobals",
    "helmChartInflationGenerator",
];

pub(crate) struct Kustomization {
    document: Document,
    pub file_name: String,
    pub is_component: bool,
}

pub(crate) fn find(files: &Files, directory: &RepoPath) -> Result<Vec<RepoPath>, FileError> {
    let mut found = Vec::new();
    for name in FILE_NAMES {
        let path = directory.join(name)?;
        if files.kind(&path)? == Some(FileKind::File) {
            found.push(path);
        }
    }
    Ok(found)
}

impl Kustomization {
    /// `named_by` is the entry that led here, if any.
    pub(crate) fn load(
        loader: &dyn Loader,
        directory: &RepoPath,
        named_by: Option<&Origin>,
        warnings: &mut Vec<Problem>,
    ) -> Result<Self, Problems> {
        let problem = |message| {
            Problem::at(named_by.map_or_else(|| Location::file(directory), Origin::location), message)
        };
        let path = match &find(loader.files(), directory).map_err(Problem::from)?[..] {
            [path] => path.clone(),
            [] => Err(problem(format!("`{directory}` has no kustomization.yaml"))
                .remedy("add one, or list the files one by one"))?,
            _ => {
                Err(problem(format!("`{directory}` has more than one kustomization file")).remedy("keep one"))?
            }
        };
        // kustomize reads this file as kubectl reads manifests, and only its first document.
        let parsed = loader.files().read_yaml(&path, Dialect::Kubectl)?;
        warnings.extend(parsed.warnings);
        let mut documents = parsed.documents.into_iter();
        let empty = || {
            Problem::at(Location::line(&path, 1), "the kustomization is empty")
                .remedy("write `resources: []`")
        };
        let mut document = documents.next().ok_or_else(empty)?;
        warnings.extend(documents.next().map(|second| {
            second.origin.problem("only a kustomization's first document is read").remedy("remove this one")
        }));
        evaluate_around_inline_yaml(loader, &mut document)?;

        let root = Node::strict(&document);
        root.expect(&FIELDS)?.get("metadata").expect(&["name", "namespace", "labels", "annotations"])?;
        let says_something = |field: &&str| root.get(field).is_set() && root.get(field).value != "";
        if !FIELDS[2..].iter().any(says_something) {
            return Err(empty().into());
        }
        let is_component = is_component(&root)?;
        for field in ["helmCharts", "helmChartInflationGenerator"] {
            if !root.get(field).list()?.is_empty() {
                Err(root
                    .get(field)
                    .problem(format!("`{field}` is not supported"))
                    .remedy("give the chart a component of its own, with `helm`"))?;
            }
        }
        Ok(Self { file_name: path.file_name().into(), is_component, document })
    }

    pub(crate) fn root(&self) -> Node<'_> {
        Node::strict(&self.document)
    }
}

fn is_component(root: &Node) -> Result<bool, Problem> {
    let (is_component, api_version) = match root.get("kind").text()?.as_str() {
        "" | "Kustomization" => (false, "kustomize.config.k8s.io/v1beta1"),
        "Component" => (true, "kustomize.config.k8s.io/v1alpha1"),
        _ => {
            return Err(root
                .get("kind")
                .problem("this is not a kustomization's kind")
                .remedy("write Kustomization or Component"));
        }
    };
    if !["", api_version].contains(&root.get("apiVersion").text()?.as_str()) {
        return Err(root
            .get("apiVersion")
            .problem("wrong apiVersion for this kind")
            .remedy(format!("write {api_version}")));
    }
    Ok(is_component)
}

/// Whether an entry that may be a path is a document instead.
pub(crate) fn is_inline(entry: &str) -> bool {
    entry.trim().contains('\n') || entry.trim_start().starts_with('{')
}

/// Inline patches and plugins are evaluated later, once parsed, so that no value is ever spliced into YAML text.
fn evaluate_around_inline_yaml(loader: &dyn Loader, document: &mut Document) -> Result<(), Problems> {
    let mut inline = Vec::new();
    for (field, entries) in document.value.entries() {
        for (index, entry) in entries.items().iter().enumerate() {
            match field.to_ascii_lowercase().as_str() {
                "patches" | "patchesjson6902" => {
                    let patches = entry
                        .entries()
                        .filter(|(key, value)| key.eq_ignore_ascii_case("patch") && value.is_string());
                    inline.extend(patches.map(|(key, _)| format!("/{field}/{index}/{key}")));
                }
                "patchesstrategicmerge" | "generators" | "transformers" | "validators"
                    if is_inline(entry.text()) =>
                {
                    inline.push(format!("/{field}/{index}"));
                }
                _ => {}
            }
        }
    }
    let texts: Vec<_> =
        inline.iter().map(|pointer| document.value.pointer_mut(pointer).map(Value::take)).collect();
    loader.evaluate(&mut document.value, &document.origin)?;
    for (pointer, text) in inline.iter().zip(texts) {
        phasegate_manifest::set_pointer(&mut document.value, pointer, text.unwrap_or_default());
    }
    Ok(())
}
