//! `kubernetes.apiServer`: its fields, their defaults, and what expressions get from them.

mod arguments;
mod check;
mod duration;
mod fields;

use phasegate_manifest::set_pointer;
use serde_json::{Value, json};

pub(super) use self::arguments::add_arguments;
pub(super) use self::check::check;
pub(crate) use self::fields::SHAPE;

pub(crate) const POINTER: &str = "/kubernetes/apiServer";
/// The fields that follow from the others, and that no file can set.
pub(crate) const DERIVED: [&str; 3] = ["flags", "files", "secrets"];

/// Fills only what is absent, and returns the pointers to it. A spec without `kubernetes` gets nothing.
pub(super) fn fill_defaults(spec: &mut Value) -> Vec<String> {
    // Each with the option that must be in use for the default to apply.
    let defaults = [
        ("", "/requests/maxNonMutatingInflight", json!(400)),
        ("", "/requests/maxMutatingInflight", json!(200)),
        ("", "/enableAnonymousAuthentication", json!(false)),
        ("", "/eventTTL", json!("1h")),
        ("", "/logging/verbosity", json!(2)),
        ("", "/defaultNotReadyTolerationSeconds", json!(300)),
        ("", "/defaultUnreachableTolerationSeconds", json!(300)),
        ("", "/directory", json!("/etc/kubernetes/apiserver")),
        ("/auditWebhook", "/auditWebhook/batchMaxSize", json!(30)),
        ("/auditWebhook", "/auditWebhook/version", json!("audit.k8s.io/v1")),
        // Without a policy the server audits nothing. This one sends no bodies, and so no Secret's values.
        (
            "/auditWebhook",
            "/auditPolicy",
            json!({"omitStages": ["RequestReceived"], "rules": [{"level": "Metadata"}]}),
        ),
        ("/authentication/webhook", "/authentication/webhook/version", json!("v1beta1")),
        ("/authentication/webhook", "/authentication/webhook/cacheTTL", json!("2m")),
        ("/authorization/webhook", "/authorization/webhook/version", json!("v1beta1")),
        ("/authorization/webhook", "/authorization/webhook/cacheAuthorizedTTL", json!("5m")),
        ("/authorization/webhook", "/authorization/webhook/cacheUnauthorizedTTL", json!("30s")),
        ("/resourcesToStoreInETCDEvents/0", "/etcdEventsServers", json!(["https://etcd-events:2379"])),
    ];
    let mut filled = Vec::new();
    for (option, field, default) in defaults {
        let is_set =
            |field: &str| spec.pointer(&format!("{POINTER}{field}")).is_some_and(|value| !value.is_null());
        let applies = if option.is_empty() { spec["kubernetes"].is_object() } else { is_set(option) };
        let pointer = format!("{POINTER}{field}");
        if applies && !is_set(field) && set_pointer(spec, &pointer, default) {
            filled.push(pointer);
        }
    }
    filled
}
