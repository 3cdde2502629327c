//! The built-in APIs that `helm install` would learn from the cluster.
//!
//! `helm template` knows no `GROUP/VERSION/KIND`, and not `apiregistration.k8s.io`. A chart that asks for one
//! would fall back to an API that servers have dropped.

use std::collections::BTreeSet;

/// The stable kinds, each from the minor version of Kubernetes that first serves it; 0 is 1.21 or earlier.
const STABLE: &[(u16, &str, &str)] = &[
    (0, "v1", "Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node Pod PodTemplate"),
    (0, "v1", "PersistentVolume PersistentVolumeClaim ReplicationController ResourceQuota"),
    (0, "v1", "Secret Service ServiceAccount"),
    (0, "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration"),
    (0, "apiextensions.k8s.io/v1", "CustomResourceDefinition"),
    (0, "apiregistration.k8s.io/v1", "APIService"),
    (0, "apps/v1", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"),
    (0, "authentication.k8s.io/v1", "TokenReview"),
    (0, "authorization.k8s.io/v1", "LocalSubjectAccessReview SelfSubjectAccessReview"),
    (0, "authorization.k8s.io/v1", "SelfSubjectRulesReview SubjectAccessReview"),
    (0, "autoscaling/v1", "HorizontalPodAutoscaler"),
    (0, "batch/v1", "CronJob Job"),
    (0, "certificates.k8s.io/v1", "CertificateSigningRequest"),
    (0, "coordination.k8s.io/v1", "Lease"),
    (0, "discovery.k8s.io/v1", "EndpointSlice"),
    (0, "events.k8s.io/v1", "Event"),
    (0, "networking.k8s.io/v1", "Ingress IngressClass NetworkPolicy"),
    (0, "node.k8s.io/v1", "RuntimeClass"),
    (0, "policy/v1", "PodDisruptionBudget"),
    (0, "rbac.authorization.k8s.io/v1", "ClusterRole ClusterRoleBinding Role RoleBinding"),
    (0, "scheduling.k8s.io/v1", "PriorityClass"),
    (0, "storage.k8s.io/v1", "CSIDriver CSINode StorageClass VolumeAttachment"),
    (23, "autoscaling/v2", "HorizontalPodAutoscaler"),
    (24, "storage.k8s.io/v1", "CSIStorageCapacity"),
    (28, "authentication.k8s.io/v1", "SelfSubjectReview"),
    (29, "flowcontrol.apiserver.k8s.io/v1", "FlowSchema PriorityLevelConfiguration"),
    (30, "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding"),
    (33, "networking.k8s.io/v1", "IPAddress ServiceCIDR"),
    (34, "resource.k8s.io/v1", "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice"),
    (34, "storage.k8s.io/v1", "VolumeAttributesClass"),
];

/// `GROUP/VERSION` and `GROUP/VERSION/KIND` for a version such as `v1.34.3`, or else for the newest.
pub(super) fn built_in(kubernetes_version: Option<&str>) -> BTreeSet<String> {
    let minor = kubernetes_version.and_then(|version| version.split('.').nth(1)?.parse::<u16>().ok());
    let mut apis = BTreeSet::new();
    for (_, api, kinds) in STABLE.iter().filter(|(since, ..)| minor.is_none_or(|minor| *since <= minor)) {
        apis.insert((*api).to_owned());
        apis.extend(kinds.split(' ').map(|kind| format!("{api}/{kind}")));
    }
    apis
}
