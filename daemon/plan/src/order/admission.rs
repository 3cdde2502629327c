//! Webhooks, conversion webhooks and APIServices: who answers them, and which objects go through them.

use phasegate_manifest::{Json, LabelSelector};
use serde_json::{Value, json};

use super::catalog::Catalog;
use crate::names::{ADMISSION_GROUP, API_SERVICE};
use crate::profile::Role;

/// One place where the API server is told to call out.
#[derive(Clone, Debug)]
pub(crate) struct Registration {
    /// The object that says so.
    pub(crate) at: usize,
    pub(crate) service: Option<usize>,
    pub(crate) backends: Vec<usize>,
    /// The objects whose writes go through it.
    pub(crate) covers: Vec<usize>,
    /// Whether it could refuse our own Lease and inventory while it is down.
    pub(crate) blocks_state: bool,
}

pub(crate) fn registrations(catalog: &Catalog<'_>) -> Vec<Registration> {
    let register = |at: usize, service: &Value, covered: &dyn Fn(usize) -> bool| {
        let service = catalog.find("Service", service["namespace"].as_str(), service["name"].text());
        let backends = service.map(|service| catalog.behind(service)).unwrap_or_default();
        let covers = (0..catalog.objects.len()).filter(|other| covered(*other)).collect();
        Registration { at, service, backends, covers, blocks_state: false }
    };
    let mut found = Vec::new();
    for (at, (object, profile)) in catalog.objects.iter().zip(&catalog.profiles).enumerate() {
        match &profile.role {
            Role::Registration(body) if object.id.group_kind() != API_SERVICE => {
                found.extend(body["webhooks"].items().iter().map(|hook| {
                    let webhook = Webhook::new(hook);
                    let registration = register(at, &hook["clientConfig"]["service"], &|other| {
                        webhook.matches(catalog, other)
                    });
                    Registration { blocks_state: webhook.blocks_state(), ..registration }
                }))
            }
            Role::Registration(body) if body["spec"]["service"].is_object() => {
                let spec = &body["spec"];
                let served = format!("{}/{}", spec["group"].text(), spec["version"].text());
                found.push(register(at, &spec["service"], &|other| {
                    *catalog.profiles[other].api_version == served
                }));
            }
            Role::Definition(definition) if let Some(service) = &definition.converter => {
                found.push(register(at, service, &|other| catalog.definition(other) == Some(at)));
            }
            _ => {}
        }
    }
    found
}

struct Webhook<'a> {
    body: &'a Value,
    /// `None` selects everything. So does a selector that the server will reject anyway.
    namespaces: Option<LabelSelector>,
    objects: Option<LabelSelector>,
}

impl<'a> Webhook<'a> {
    fn new(body: &'a Value) -> Self {
        let selector = |field: &str| {
            body.get(field)
                .filter(|value| value.is_object())
                .and_then(|value| LabelSelector::from_value(value).ok())
        };
        Self { body, namespaces: selector("namespaceSelector"), objects: selector("objectSelector") }
    }

    fn matches(&self, catalog: &Catalog<'_>, at: usize) -> bool {
        let id = &catalog.objects[at].id;
        // The API server never sends these to a webhook, so that a broken one can be repaired.
        if id.group() == ADMISSION_GROUP {
            return false;
        }
        let definition = catalog.definition(at).and_then(|crd| catalog.profiles[crd].definition());
        let plurals = definition.map_or_else(|| crate::plurals(id, None), |crd| vec![crd.plural.clone()]);
        if !plurals.iter().any(|plural| self.has_rule_for(id.group(), plural, id.namespace().is_some())) {
            return false;
        }
        let namespace = if id.group_kind() == "Namespace" { Some(id.name()) } else { id.namespace() };
        let namespace_labels = namespace.map(|name| {
            let declared = catalog.find("Namespace", None, name);
            let mut labels = declared.map(|at| catalog.profiles[at].labels.to_map()).unwrap_or_default();
            labels["kubernetes.io/metadata.name"] = name.into();
            labels
        });
        self.selects(namespace_labels.as_ref(), &catalog.profiles[at].labels.to_map())
    }

    fn blocks_state(&self) -> bool {
        let namespace = json!({"kubernetes.io/metadata.name": crate::names::STATE_NAMESPACE});
        self.body["failurePolicy"] != "Ignore"
            && (self.has_rule_for("", "secrets", true)
                || self.has_rule_for("coordination.k8s.io", "leases", true))
            && self.selects(Some(&namespace), &json!({}))
    }

    fn selects(&self, namespace_labels: Option<&Value>, labels: &Value) -> bool {
        self.namespaces
            .as_ref()
            .zip(namespace_labels)
            .is_none_or(|(selector, labels)| selector.matches(labels))
            && self.objects.as_ref().is_none_or(|selector| selector.matches(labels))
    }

    fn has_rule_for(&self, group: &str, plural: &str, namespaced: bool) -> bool {
        let lists = |list: &Value, wanted: &[&str]| {
            list.items().iter().any(|item| item == "*" || wanted.contains(&item.text()))
        };
        // To the API server, `pods/*` takes in `pods` itself.
        let is_named = |item: &Value| [plural, "*"].contains(&item.text().trim_end_matches("/*"));
        self.body["rules"].items().iter().any(|rule| {
            lists(&rule["apiGroups"], &[group])
                && rule["resources"].items().iter().any(is_named)
                && lists(&rule["operations"], &["CREATE", "UPDATE"])
                && rule["scope"] != if namespaced { "Cluster" } else { "Namespaced" }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_for_every_subresource_matches_the_resource_too() {
        let matches = |resource: &&str| {
            let hook = json!({"rules": [{"apiGroups": [""], "operations": ["*"], "resources": [resource]}]});
            Webhook::new(&hook).has_rule_for("", "pods", true)
        };
        let all = ["pods", "pods/*", "pods/exec", "*", "*/*", "*/scale", "services/*"];
        assert_eq!(all.into_iter().filter(matches).collect::<Vec<_>>(), ["pods", "pods/*", "*", "*/*"]);
    }
}
