//! The names that phasegate reads and writes in a cluster.

/// The field manager of everything that we apply.
pub const MANAGER: &str = "phasegate";
/// The field manager of the labels and owner that we add to an object that someone else created.
pub(crate) const LINK_MANAGER: &str = "phasegate-link";
/// Set to `"true"` on everything that we apply. It names no cluster, since clusters may share an object.
pub const MANAGED_LABEL: &str = "phasegate.dev/managed";
/// Holds the inventories and Leases.
pub const STATE_NAMESPACE: &str = "phasegate-system";

pub(crate) const PHASE: &str = "phasegate.dev/phase";
pub(crate) const DEPENDS_ON: &str = "phasegate.dev/depends-on";
pub(crate) const PRUNE: &str = "phasegate.dev/prune";
pub(crate) const RECREATE: &str = "phasegate.dev/recreate";
pub(crate) const IF_EXISTS: &str = "phasegate.dev/if-exists";
pub(crate) const OWNER: &str = "phasegate.dev/owner";
/// The pod template's annotation whose change restarts a workload, as a JSON pointer.
pub(crate) const RESTART_POINTER: &str = "/spec/template/metadata/annotations/phasegate.dev~1restart";

/// The kind of a CRD.
pub const CRD: &str = "CustomResourceDefinition.apiextensions.k8s.io";
pub(crate) const API_SERVICE: &str = "APIService.apiregistration.k8s.io";
pub(crate) const MUTATING_WEBHOOKS: &str = "MutatingWebhookConfiguration.admissionregistration.k8s.io";
pub(crate) const VALIDATING_WEBHOOKS: &str = "ValidatingWebhookConfiguration.admissionregistration.k8s.io";
/// The group of webhook configurations and admission policies.
pub const ADMISSION_GROUP: &str = "admissionregistration.k8s.io";
pub(crate) const RBAC_GROUP: &str = "rbac.authorization.k8s.io";
pub(crate) const JOB: &str = "Job.batch";
