//! What a URL asks of an API server.

use std::collections::HashMap;

use reqwest::Url;
use serde_json::Value;

#[derive(Clone)]
pub(super) struct Route {
    /// Such as `apps/v1/deployments`.
    pub resource: String,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub query: HashMap<String, String>,
}

impl Route {
    /// `None` unless it names a collection or an object.
    pub fn parse(path_and_query: &str) -> Option<Self> {
        let url = Url::parse(&format!("https://localhost{path_and_query}")).ok()?;
        let segments: Vec<_> = url.path_segments()?.collect();
        let (version, rest) = match segments.as_slice() {
            ["api", version, rest @ ..] => (version.to_string(), rest),
            ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
            _ => return None,
        };
        let (namespace, plural, name) = match rest {
            [plural] => (None, plural, None),
            [plural, name] => (None, plural, Some(name)),
            ["namespaces", namespace, plural] => (Some(namespace), plural, None),
            ["namespaces", namespace, plural, name] => (Some(namespace), plural, Some(name)),
            _ => return None,
        };
        Some(Self {
            resource: format!("{version}/{plural}"),
            namespace: namespace.map(ToString::to_string),
            name: name.map(ToString::to_string),
            query: url.query_pairs().into_owned().collect(),
        })
    }

    pub fn is_watch(&self) -> bool {
        self.query.contains_key("watch")
    }

    /// Whether a list or a watch of this collection takes an object in.
    pub fn selects(&self, namespace: &Option<String>, name: &str, labels: &Value) -> bool {
        let has_label = |term: &str| match term.split_once('=') {
            Some((key, value)) => labels[key] == value,
            None => labels[term].is_string(),
        };
        let has_name = |selector: &String| selector.strip_prefix("metadata.name=") == Some(name);
        (self.namespace.is_none() || self.namespace == *namespace)
            && self.query.get("fieldSelector").is_none_or(has_name)
            && self.query.get("labelSelector").is_none_or(|selector| selector.split(',').all(has_label))
    }
}
