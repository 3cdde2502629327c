//! All that ordering reads of one object.
//!
//! Ordering sees profiles and never bodies. So two renders whose profiles are equal have the same order, and most
//! edits, such as a new image or a new setting, leave a profile as it was.

use std::sync::Arc;

use phasegate_manifest::{Body, GroupKind, Json, Object, ObjectId, Problems};
use serde_json::Value;

use crate::names::{API_SERVICE, CRD, MUTATING_WEBHOOKS, RBAC_GROUP, VALIDATING_WEBHOOKS};
use crate::pods::{Pods, references};
use crate::{Directives, name_limits, scale_target};

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Profile {
    pub(crate) api_version: Box<str>,
    pub(crate) directives: Directives,
    pub(crate) labels: Labels,
    /// The objects that it names.
    pub(crate) references: Box<[ObjectId]>,
    /// The Secret that a controller makes for it, as for a Certificate.
    pub(crate) secret_name: Option<Box<str>>,
    pub(crate) has_owner_references: bool,
    pub(crate) role: Role,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Workload(Box<Workload>),
    Service {
        selector: Labels,
        is_dns: bool,
    },
    /// The ServiceAccounts among its subjects, each as namespace and name.
    Binding(Box<[(String, String)]>),
    Autoscaler(ObjectId),
    Definition(Box<Definition>),
    /// A webhook configuration or an APIService. They are few, and nearly all of one matters.
    Registration(Arc<Body>),
    None,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Workload {
    pub(crate) labels: Labels,
    pub(crate) account: Box<str>,
    /// The ConfigMaps and Secrets that it reads, each as kind and name.
    pub(crate) configuration: Box<[(&'static str, Box<str>)]>,
    pub(crate) on_host_network: bool,
    pub(crate) installs_cni_config: bool,
    /// Whether its tolerations say that it runs before nodes are ready.
    pub(crate) starts_early: bool,
    pub(crate) listens_on_53: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Definition {
    pub(crate) kind: GroupKind,
    pub(crate) plural: String,
    /// The versions whose schema limits the length of a name.
    pub(crate) name_limits: Vec<(String, usize)>,
    /// The `service` of its conversion webhook, if it converts by one.
    pub(crate) converter: Option<Value>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Labels(Box<[(Box<str>, Box<str>)]>);

impl Profile {
    /// Adds what is wrong with the object's labels and annotations to `problems`.
    pub(crate) fn read(object: &Object, problems: &mut Problems) -> Self {
        let body = object.body.unpack();
        let secret_name = body["spec"]["secretName"].as_str().map(Box::from);
        let directives = Directives::read(object, &body, problems);
        problems.collect(name_limits::check_metadata(object, &body));
        Self {
            api_version: object.body.api_version().into(),
            directives,
            labels: Labels::of(&body["metadata"]["labels"]),
            references: references(&object.id, &body).into(),
            secret_name,
            has_owner_references: !body["metadata"]["ownerReferences"].items().is_empty(),
            role: Role::of(object, &body),
        }
    }

    pub(crate) fn workload(&self) -> Option<&Workload> {
        if let Role::Workload(workload) = &self.role { Some(workload) } else { None }
    }

    pub(crate) fn definition(&self) -> Option<&Definition> {
        if let Role::Definition(definition) = &self.role { Some(definition) } else { None }
    }
}

impl Role {
    fn of(object: &Object, body: &Value) -> Self {
        let (id, spec) = (&object.id, &body["spec"]);
        match id.group_kind() {
            CRD => Self::Definition(Box::new(Definition::of(body))),
            MUTATING_WEBHOOKS | VALIDATING_WEBHOOKS | API_SERVICE => Self::Registration(object.body.clone()),
            "Service" => {
                // The kubelet is given DNS's address ahead of time, so it is pinned or is the one in `kube-system`.
                let is_pinned = !matches!(spec["clusterIP"].text(), "" | "None");
                let is_dns =
                    has_53(&spec["ports"], "port") && (is_pinned || id.namespace() == Some("kube-system"));
                Self::Service { selector: Labels::of(&spec["selector"]), is_dns }
            }
            _ if id.group() == RBAC_GROUP => {
                let accounts = body["subjects"].items().iter().filter(|one| one["kind"] == "ServiceAccount");
                let place = |account: &Value| {
                    let namespace = account["namespace"].as_str().or(id.namespace()).unwrap_or_default();
                    (namespace.to_owned(), account["name"].text().to_owned())
                };
                Self::Binding(accounts.map(place).collect())
            }
            _ => match (scale_target(id, body), Pods::of(id, body)) {
                (Some(target), _) => Self::Autoscaler(target),
                (None, Some(pods)) => Self::Workload(Box::new(Workload::of(id, pods))),
                (None, None) => Self::None,
            },
        }
    }
}

impl Workload {
    fn of(id: &ObjectId, pods: Pods<'_>) -> Self {
        let starts_early = |toleration: &Value| match toleration["key"].text() {
            "node.cloudprovider.kubernetes.io/uninitialized" | "node.kubernetes.io/network-unavailable" => {
                true
            }
            // Most DaemonSets tolerate everything, so this says something only of other workloads.
            "" | "node.kubernetes.io/not-ready" => {
                id.kind() != "DaemonSet" && toleration["effect"] != "NoExecute"
            }
            _ => false,
        };
        Self {
            labels: Labels::of(pods.labels),
            account: pods.account().into(),
            configuration: pods.configuration().into_iter().map(|(kind, name)| (kind, name.into())).collect(),
            on_host_network: pods.on_host_network(),
            installs_cni_config: pods.installs_cni_config(),
            starts_early: pods.tolerations().iter().any(starts_early),
            listens_on_53: pods.containers().any(|one| has_53(&one["ports"], "containerPort")),
        }
    }
}

impl Definition {
    fn of(crd: &Value) -> Self {
        let spec = &crd["spec"];
        let name_limit = |version: &Value| {
            let limit =
                version.pointer("/schema/openAPIV3Schema/properties/metadata/properties/name/maxLength")?;
            Some((version["name"].text().to_owned(), usize::try_from(limit.as_u64()?).ok()?))
        };
        let conversion = &spec["conversion"];
        Self {
            kind: crate::defined_kind(crd),
            plural: spec["names"]["plural"].text().to_owned(),
            name_limits: spec["versions"].items().iter().filter_map(name_limit).collect(),
            converter: (conversion["strategy"] == "Webhook")
                .then(|| conversion["webhook"]["clientConfig"]["service"].clone()),
        }
    }
}

impl Labels {
    fn of(map: &Value) -> Self {
        Self(
            map.entries()
                .filter_map(|(key, value)| Some((key.as_str().into(), value.as_str()?.into())))
                .collect(),
        )
    }

    /// As a Service's selector, where an empty one selects nothing.
    pub(crate) fn select(&self, labels: &Self) -> bool {
        !self.0.is_empty() && self.0.iter().all(|label| labels.0.contains(label))
    }

    pub(crate) fn to_map(&self) -> Value {
        self.0.iter().map(|(key, value)| (&**key, &**value)).collect()
    }
}

fn has_53(ports: &Value, field: &str) -> bool {
    ports.items().iter().any(|port| port[field] == 53)
}
