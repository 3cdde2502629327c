//! The kinds that a cluster serves, and their URLs.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use phasegate_manifest::{GroupKind, Json, ObjectId};
use phasegate_plan::{Cause, Rejection};
use serde_json::{Value, json};

use crate::api::{Request, escape};
use crate::query::Query;
use crate::{Api, ClusterError};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Resource {
    pub(crate) kind: GroupKind,
    plural: String,
    pub(crate) namespaced: bool,
    /// As `apiVersion`s, the preferred one first.
    pub(crate) versions: Vec<String>,
    /// Whether objects of the kind can be applied, listed and deleted.
    pub(crate) manageable: bool,
}

impl Resource {
    /// A kind of the core group that is needed whatever discovery says.
    pub(crate) fn core(kind: &str, plural: &str, namespaced: bool) -> Self {
        Self {
            kind: kind.into(),
            plural: plural.into(),
            namespaced,
            versions: vec!["v1".into()],
            manageable: true,
        }
    }

    /// `wanted` if it is served, or else the preferred version.
    pub(crate) fn version_or_preferred<'a>(&'a self, wanted: &'a str) -> &'a str {
        if self.serves(wanted) { wanted } else { &self.versions[0] }
    }

    pub(crate) fn serves(&self, api_version: &str) -> bool {
        self.versions.iter().any(|served| served == api_version)
    }

    pub(crate) fn collection(&self, api_version: &str, namespace: Option<&str>) -> String {
        let root = if api_version.contains('/') { "apis" } else { "api" };
        let namespace =
            namespace.map(|namespace| format!("/namespaces/{}", escape(namespace))).unwrap_or_default();
        format!("/{root}/{api_version}{namespace}/{}", self.plural)
    }

    pub(crate) fn path(&self, api_version: &str, id: &ObjectId) -> String {
        format!(
            "{}/{}",
            self.collection(self.version_or_preferred(api_version), id.namespace()),
            escape(id.name())
        )
    }

    pub(crate) fn identify(&self, object: &Value) -> ObjectId {
        ObjectId::new(
            self.kind.as_str(),
            object["metadata"]["namespace"].as_str(),
            object["metadata"]["name"].text(),
        )
    }
}

type Resources = HashMap<GroupKind, Resource>;

#[derive(Default)]
pub(crate) struct Discovery {
    resources: Arc<Resources>,
    /// Groups whose APIService does not answer. Their kinds are unknown, which is not the same as absent.
    stale: HashSet<String>,
}

impl Discovery {
    pub(crate) async fn read(api: &Api) -> Result<Self, ClusterError> {
        let fetch = |path| api.send(Request::get(path).accept(AGGREGATED));
        let mut discovery = Self::default();
        for document in <[Value; 2]>::from(tokio::try_join!(fetch("/api"), fetch("/apis"))?) {
            if document["kind"] != "APIGroupDiscoveryList" {
                let message = format!(
                    "{} has no aggregated discovery; Kubernetes 1.27 or later is needed",
                    api.endpoint()
                );
                return Err(ClusterError::Configuration(message));
            }
            for group in document["items"].items() {
                group["versions"]
                    .items()
                    .iter()
                    .for_each(|version| discovery.add(group["metadata"]["name"].text(), version));
            }
        }
        Ok(Self { resources: intern(discovery.resources), ..discovery })
    }

    /// Adds the established CRDs that discovery left out, as it does while an API server starts. Without this,
    /// their objects would pass for gone.
    pub(crate) async fn complete(&mut self, api: &Api) -> Result<(), ClusterError> {
        let Ok(definitions) = self.resource(phasegate_plan::names::CRD).cloned() else { return Ok(()) };
        let name = |resource: &Resource| {
            Some(format!("{}.{}", resource.plural, resource.kind.as_str().split_once('.')?.1))
        };
        let (known, mut ids): (HashSet<_>, _) = (self.all().filter_map(name).collect(), Vec::new());
        let query = Query { metadata_only: true, ..Query::all(&definitions) };
        match query.list(api, |definition| ids.push(definitions.identify(&definition))).await {
            Err(error) if error.code() != Some(403) => return Err(error),
            _ => ids.retain(|id| !known.contains(id.name())),
        }
        for id in ids {
            let definition = api.get(&definitions.path("", &id)).await?.unwrap_or_default();
            let (spec, status) = (&definition["spec"], &definition["status"]);
            let is_established =
                |condition: &Value| condition["type"] == "Established" && condition["status"] == "True";
            if !status["conditions"].items().iter().any(is_established) {
                continue;
            }
            let resources = json!([{
                "resource": status["acceptedNames"]["plural"],
                "responseKind": {"kind": status["acceptedNames"]["kind"]},
                "scope": spec["scope"],
                "verbs": ["list", "patch", "delete"],
            }]);
            for version in spec["versions"].items().iter().filter(|version| version["served"] == true) {
                self.add(spec["group"].text(), &json!({"version": version["name"], "resources": resources}));
            }
        }
        Ok(())
    }

    fn add(&mut self, group: &str, version: &Value) {
        if version["freshness"] == "Stale" {
            self.stale.insert(group.to_owned());
            return;
        }
        let api_version = format!("{group}/{}", version["version"].text()).trim_start_matches('/').to_owned();
        for entry in version["resources"].items() {
            let Some(kind) = entry["responseKind"]["kind"].as_str().map(|kind| GroupKind::new(group, kind))
            else {
                continue;
            };
            let resource =
                Arc::make_mut(&mut self.resources).entry(kind.clone()).or_insert_with(|| Resource {
                    kind,
                    plural: entry["resource"].text().to_owned(),
                    namespaced: entry["scope"] == "Namespaced",
                    versions: Vec::new(),
                    manageable: ["list", "patch", "delete"]
                        .iter()
                        .all(|verb| entry["verbs"].items().iter().any(|known| known == verb)),
                });
            resource.versions.push(api_version.clone());
        }
    }

    /// `UnknownKind` means that no object of the kind can exist.
    pub(crate) fn resource(&self, kind: &str) -> Result<&Resource, Rejection> {
        let group = kind.split_once('.').map_or("", |(_, group)| group);
        self.resources.get(kind).ok_or_else(|| match self.stale.contains(group) {
            true => Rejection::new(Cause::Unavailable, format!("the APIService for {group} does not answer")),
            false => Rejection::new(Cause::UnknownKind, format!("the cluster does not have the kind {kind}")),
        })
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Resource> {
        self.resources.values()
    }
}

/// The clusters of a fleet mostly serve the same kinds, so one copy does for them all.
fn intern(resources: Arc<Resources>) -> Arc<Resources> {
    static IN_USE: Mutex<Vec<Weak<Resources>>> = Mutex::new(Vec::new());
    let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
    in_use.retain(|known| known.strong_count() > 0);
    let same = in_use.iter().filter_map(Weak::upgrade).find(|known| *known == resources);
    same.unwrap_or_else(|| {
        in_use.push(Arc::downgrade(&resources));
        resources
    })
}
