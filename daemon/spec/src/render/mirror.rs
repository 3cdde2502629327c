//! `imageMirror`: every image of a cluster, pulled from one registry.

use phasegate_manifest::{Json, Object, Origin, Problem, escape_pointer, set_pointer};
use serde_json::Value;

/// A registry's host, and perhaps a path in it.
#[derive(Clone, Debug)]
pub(crate) struct Mirror(String);

impl Mirror {
    pub(crate) fn parse(text: &str, origin: &Origin) -> Result<Self, Problem> {
        let prefix = text.trim_end_matches('/');
        let (host, path) = prefix.split_once('/').unwrap_or((prefix, "none"));
        let is_made_of = |text: &str, marks: &str| {
            !text.is_empty() && text.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9') || marks.contains(c))
        };
        if is_host(host) && is_made_of(host, ".-:[]") && path.split('/').all(|part| is_made_of(part, "._-")) {
            return Ok(Self(format!("{prefix}/")));
        }
        Err(origin
            .problem("`imageMirror` is not a registry")
            .remedy("write it as in `registry.example.com/mirror`, in lower case and with no scheme"))
    }

    /// Pods are recognised by their shape, so those in custom resources move too.
    pub(super) fn apply(&self, object: &mut Object) {
        let mut moves = Vec::new();
        if object.id.kind() != "CustomResourceDefinition" {
            self.find(&object.body.unpack(), &mut String::new(), &mut moves);
        }
        if !moves.is_empty() {
            object.edit(|body| {
                moves.into_iter().for_each(|(at, image)| _ = set_pointer(body, &at, image.into()))
            });
        }
    }

    fn find(&self, value: &Value, pointer: &mut String, moves: &mut Vec<(String, String)>) {
        let items = value.items().iter().enumerate().map(|(index, item)| (index.to_string(), item));
        let parts = items.chain(value.entries().map(|(key, value)| (escape_pointer(key), value)));
        for (key, part) in parts.filter(|(_, part)| part.is_object() || part.is_array()) {
            let length = pointer.len();
            pointer.extend(["/", &key]);
            let field = match key.as_str() {
                "containers" | "initContainers" | "ephemeralContainers" => Some("/image"),
                "volumes" => Some("/image/reference"),
                _ => None,
            };
            for (index, item) in part.items().iter().enumerate() {
                if let Some(field) = field
                    && let Some(moved) = item.pointer(field).and_then(|image| self.moved(image.text()))
                {
                    moves.push((format!("{pointer}/{index}{field}"), moved));
                }
            }
            self.find(part, pointer, moves);
            pointer.truncate(length);
        }
    }

    /// The registry stays in the path, so that two images of one name cannot collide.
    fn moved(&self, image: &str) -> Option<String> {
        // Istio's injector replaces the image `auto`.
        if image.trim().is_empty() || image == "auto" || image.starts_with(&self.0) {
            return None;
        }
        let (registry, name) = match image.split_once('/').filter(|(host, _)| is_host(host)) {
            Some(("index.docker.io", name)) => ("docker.io", name),
            other => other.unwrap_or(("docker.io", image)),
        };
        let library = if registry == "docker.io" && !name.contains('/') { "library/" } else { "" };
        Some(format!("{}{}/{library}{name}", self.0, registry.replace(':', "-")))
    }
}

fn is_host(text: &str) -> bool {
    text == "localhost" || text.contains(['.', ':']) && !text.ends_with(':')
}
