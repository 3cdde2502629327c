//! The annotations that `buildMetadata` asks for.

use std::fmt::Write;

use phasegate_manifest::{Json, Problem};
use serde_json::Value;

use crate::Remote;
use crate::node::Node;
use crate::resource::Resource;

const ORIGIN: &str = "config.kubernetes.io/origin";
const TRANSFORMATIONS: &str = "alpha.config.kubernetes.io/transformations";

/// A file, by the route that led to it, and the plugin in it if one is meant.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Provenance {
    path: String,
    repository: String,
    reference: String,
    plugin: Option<[String; 3]>,
}

impl Provenance {
    pub(crate) fn follow(&self, entry: &str) -> Self {
        if let Ok(Some(Remote::Repository { url, reference, path })) = Remote::parse(entry) {
            let (path, reference) = (path.as_str().into(), reference.unwrap_or_default());
            return Self { path, repository: url, reference, plugin: None };
        }
        let mut segments: Vec<&str> = Vec::new();
        for segment in self.path.split('/').chain(entry.split('/')) {
            match segment {
                "" | "." => {}
                ".." if segments.last().is_some_and(|last| *last != "..") => drop(segments.pop()),
                segment => segments.push(segment),
            }
        }
        Self { path: segments.join("/"), ..self.clone() }
    }

    pub(crate) fn plugin(&self, kind: &str, metadata: &Value) -> Self {
        let plugin = [kind, metadata["name"].text(), metadata["namespace"].text()].map(str::to_owned);
        Self { plugin: Some(plugin), ..self.clone() }
    }

    fn to_yaml(&self) -> String {
        let mut text = String::new();
        let mut line = |key: &str, value: &str| {
            let is_plain =
                phasegate_manifest::yaml::resolve(value, phasegate_manifest::yaml::Dialect::Kubectl)
                    .is_some_and(|read| read == value);
            let quote = if is_plain { "" } else { "\"" };
            if !value.is_empty() {
                let _ = writeln!(text, "{key}: {quote}{value}{quote}");
            }
        };
        line("path", if self.plugin.is_none() { &self.path } else { "" });
        line("repo", &self.repository);
        line("ref", &self.reference);
        if let Some([kind, name, namespace]) = &self.plugin {
            line("configuredIn", &self.path);
            line("configuredBy:\n  apiVersion", "builtin");
            line("  kind", kind);
            line("  name", name);
            line("  namespace", namespace);
        }
        text
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct BuildMetadata {
    origins: bool,
    transformations: bool,
    managed_by: bool,
}

impl BuildMetadata {
    pub(crate) fn read(node: &Node) -> Result<Self, Problem> {
        let options = node.each(Node::text)?;
        let has = |option: &str| options.iter().any(|given| given == option);
        Ok(Self {
            origins: has("originAnnotations"),
            transformations: has("transformerAnnotations"),
            managed_by: has("managedByLabel"),
        })
    }

    pub(crate) fn needs_provenance(self) -> bool {
        self.origins || self.transformations
    }

    pub(crate) fn write(self, resource: &mut Resource) {
        resource.remove_annotation(ORIGIN);
        resource.remove_annotation(TRANSFORMATIONS);
        if let Some(made_by) = resource.made_by.take().filter(|_| self.origins) {
            resource.set_metadata("annotations", ORIGIN, &made_by.to_yaml());
        }
        if self.transformations && !resource.transformed_by.is_empty() {
            let items = resource
                .transformed_by
                .iter()
                .map(|step| format!("- {}\n", step.to_yaml().trim_end().replace('\n', "\n  ")));
            resource.set_metadata("annotations", TRANSFORMATIONS, &items.collect::<String>());
        }
        if self.managed_by {
            resource.set_metadata("labels", "app.kubernetes.io/managed-by", "kustomize-v5.8.1");
        }
    }
}
