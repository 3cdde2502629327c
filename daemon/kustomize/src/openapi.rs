//! What kustomize knows of kinds: by default Kubernetes 1.21, or else the file that `openapi` names.

use std::collections::HashSet;
use std::sync::LazyLock;

use phasegate_manifest::Json;
use phasegate_manifest::patch::Schema;
use serde_json::Value;

use crate::id::{Gvk, Id, NO_NAMESPACE};

pub(crate) const VERSION: &str = "v1.21.2";

static BUILTIN: LazyLock<Schema> = LazyLock::new(|| Schema::from_table(include_str!("merge-keys.txt")));

/// One build has one schema: the first that a kustomization asks for.
#[derive(Default)]
pub(crate) struct OpenApi {
    pub is_chosen: bool,
    custom: Option<Schema>,
    /// A custom schema replaces the built-in one, unless a patch has already loaded that.
    builtin_is_loaded: bool,
    cluster_scoped: HashSet<Gvk>,
}

impl OpenApi {
    pub(crate) fn use_custom(&mut self, document: &Value) {
        let mut schema = if self.builtin_is_loaded { BUILTIN.clone() } else { Schema::default() };
        schema.add_definitions(&document["definitions"]);
        self.custom = Some(schema);
        let (mut namespaced, mut all) = (HashSet::new(), HashSet::new());
        for (path, operations) in document["paths"].entries() {
            let part =
                |field: &str| operations["get"]["x-kubernetes-group-version-kind"][field].text().to_owned();
            let gvk = Gvk { group: part("group"), version: part("version"), kind: part("kind") };
            if path.contains("namespaces/{namespace}") { &mut namespaced } else { &mut all }.insert(gvk);
        }
        self.cluster_scoped = &all - &namespaced;
    }

    pub(crate) fn note_use(&mut self, is_used: bool) {
        self.builtin_is_loaded |= is_used;
    }

    pub(crate) fn schema(&self) -> &Schema {
        self.custom.as_ref().unwrap_or(&BUILTIN)
    }

    pub(crate) fn id(&self, gvk: Gvk, name: &str, namespace: &str) -> Id {
        let namespace = match namespace {
            _ if is_builtin_and_cluster_scoped(&gvk) || self.cluster_scoped.contains(&gvk) => NO_NAMESPACE,
            "" => "default",
            namespace => namespace,
        };
        Id { gvk, name: name.into(), namespace: namespace.into() }
    }
}

fn is_builtin_and_cluster_scoped(Gvk { group, version, kind }: &Gvk) -> bool {
    let is_v1_or_beta = matches!(version.as_str(), "v1" | "v1beta1");
    match (group.as_str(), kind.as_str()) {
        ("", "ComponentStatus" | "Namespace" | "Node" | "NodeProxyOptions" | "PersistentVolume") => {
            version == "v1"
        }
        ("policy", "PodSecurityPolicy")
        | ("flowcontrol.apiserver.k8s.io", "FlowSchema" | "PriorityLevelConfiguration") => {
            version == "v1beta1"
        }
        (
            "admissionregistration.k8s.io",
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration",
        )
        | ("apiextensions.k8s.io", "CustomResourceDefinition")
        | ("apiregistration.k8s.io", "APIService")
        | ("certificates.k8s.io", "CertificateSigningRequest")
        | ("networking.k8s.io", "IngressClass")
        | ("node.k8s.io", "RuntimeClass")
        | ("rbac.authorization.k8s.io", "ClusterRole" | "ClusterRoleBinding")
        | ("scheduling.k8s.io", "PriorityClass")
        | ("storage.k8s.io", "CSIDriver" | "CSINode" | "StorageClass" | "VolumeAttachment") => is_v1_or_beta,
        _ => false,
    }
}
