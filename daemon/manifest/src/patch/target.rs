//! Which objects a patch applies to.

use std::fmt;

use serde_json::Value;

use super::Pattern;
use crate::{GroupKind, Json, LabelSelector, Object, Origin, Problem, kinds, nearest};

const FIELDS: [&str; 7] =
    ["group", "version", "kind", "name", "namespace", "labelSelector", "annotationSelector"];

/// A kustomize selector: regular expressions that must match whole names, and label selectors.
#[derive(Clone, Debug, Default)]
pub struct Target {
    group: Pattern,
    version: Pattern,
    kind: Pattern,
    name: Pattern,
    namespace: Pattern,
    labels: LabelSelector,
    annotations: LabelSelector,
    description: String,
}

impl Target {
    /// Reads a `target` map. `origin` is the map's own.
    pub fn parse(value: &Value, origin: &Origin) -> Result<Self, Problem> {
        if !value.is_object() {
            return Err(origin
                .problem("a target must be a map")
                .remedy("write it as in `{kind: Deployment, name: web}`"));
        }
        let mut target = Self::default();
        for (field, value) in value.entries() {
            let problem = |message: String| origin.child(field).problem(message);
            if !FIELDS.contains(&field.as_str()) {
                let remedy = match nearest(field, FIELDS).filter(|_| field != "apiVersion") {
                    Some(known) => format!("did you mean `{known}`?"),
                    None => format!("use {}", FIELDS.join(", ")),
                };
                return Err(problem(format!("a target has no field `{field}`")).remedy(remedy));
            }
            if !value.is_string() && !value.is_null() {
                return Err(problem(format!("`{field}` must be a string")).remedy("quote it"));
            }
            let pattern = || {
                Pattern::whole(value.text())
                    .map_err(|message| problem(message).remedy("write `.*` for any text"))
            };
            let selector = || LabelSelector::parse(value.text()).map_err(problem);
            match field.as_str() {
                "group" => target.group = pattern()?,
                "version" => target.version = pattern()?,
                "kind" => target.kind = pattern()?,
                "name" => target.name = pattern()?,
                "namespace" => target.namespace = pattern()?,
                "labelSelector" => target.labels = selector()?,
                _ => target.annotations = selector()?,
            }
        }
        target.description = describe(FIELDS.map(|field| (field, value[field].text())));
        Ok(target)
    }

    /// The object that `body` names. What it leaves out matches anything.
    pub(super) fn naming(body: &Value) -> Self {
        let (api_version, kind) = (body["apiVersion"].text(), body["kind"].text());
        let (group, version) = split_api_version(api_version);
        let (name, namespace) = (body["metadata"]["name"].text(), body["metadata"]["namespace"].text());
        let given = |text: &str| if text.is_empty() { Pattern::default() } else { Pattern::literal(text) };
        Self {
            group: if api_version.is_empty() { Pattern::default() } else { Pattern::literal(group) },
            version: given(version),
            kind: given(kind),
            name: given(name),
            namespace: given(namespace),
            description: describe(FIELDS.into_iter().zip([group, version, kind, name, namespace])),
            ..Self::default()
        }
    }

    /// An object that names no namespace is in `default`, unless its kind has none.
    pub fn matches(&self, body: &Value) -> bool {
        let namespace = || match body["metadata"]["namespace"].text() {
            "" => {
                let kind = GroupKind::of(body["apiVersion"].text(), body["kind"].text());
                if kinds::is_namespaced(kind.as_str()) == Some(false) { "" } else { "default" }
            }
            namespace => namespace,
        };
        let (group, version) = split_api_version(body["apiVersion"].text());
        self.matches_name(body["metadata"]["name"].text())
            && self.matches_type(group, version, body["kind"].text())
            && self.matches_labels(body)
            && self.matches_namespace(namespace())
    }

    /// [`Self::matches`], reading the body only if the id does not rule it out.
    pub fn matches_object(&self, Object { id, body, .. }: &Object) -> bool {
        self.kind.matches(id.kind()) && self.matches_name(id.name()) && self.matches(&body.unpack())
    }

    /// By the `name` pattern alone, so that an object's earlier names can be tried too.
    pub fn matches_name(&self, name: &str) -> bool {
        self.name.matches(name)
    }

    /// By the `namespace` pattern alone.
    pub fn matches_namespace(&self, namespace: &str) -> bool {
        self.namespace.matches(namespace)
    }

    /// By the `group`, `version` and `kind` patterns alone.
    pub fn matches_type(&self, group: &str, version: &str, kind: &str) -> bool {
        self.kind.matches(kind) && self.group.matches(group) && self.version.matches(version)
    }

    /// Both the label selector and the annotation selector.
    pub fn matches_labels(&self, body: &Value) -> bool {
        self.labels.matches(&body["metadata"]["labels"])
            && self.annotations.matches(&body["metadata"]["annotations"])
    }

    /// The one name that can match, so that it can be looked up.
    pub fn only_name(&self) -> Option<&str> {
        self.name.only_match()
    }
}

/// As it would be written: `{kind: Deployment, name: web}`.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{}}}", self.description)
    }
}

fn describe<'a>(fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let set = fields.into_iter().filter(|(_, value)| !value.is_empty());
    set.map(|(field, value)| format!("{field}: {value}")).collect::<Vec<_>>().join(", ")
}

fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}
