//! Names and labels that the API server would refuse, found offline.

use phasegate_manifest::{Json, Object, Problem};
use serde_json::Value;

use crate::names::RBAC_GROUP;
use crate::profile::Definition;

const LABEL_LENGTH: usize = 63;

/// `definition` is the CRD of its kind, if the same render has it.
pub(crate) fn check_name(object: &Object, definition: Option<&Definition>) -> Result<(), Problem> {
    let Object { id, body, origin, .. } = object;
    let (limit, dots) = match id.group_kind() {
        "Namespace" | "Service" | "StatefulSet.apps" => (LABEL_LENGTH, false),
        "Job.batch" => (LABEL_LENGTH, true),
        "CronJob.batch" => (52, true),
        _ => (definition.and_then(|crd| own_limit(crd, body.api_version())).unwrap_or(253).min(253), true),
    };
    if id.name().len() > limit {
        return too_long(object, "/metadata/name", "the name", limit);
    }
    if id.namespace().is_some_and(|namespace| namespace.len() > LABEL_LENGTH) {
        return too_long(object, "/metadata/namespace", "the namespace", LABEL_LENGTH);
    }
    // These take any path segment as a name. An aggregated API may too, so an unknown group is left to its server.
    let is_free_form = definition.is_none()
        && (matches!(id.group(), RBAC_GROUP | "certificates.k8s.io")
            || matches!(
                id.kind(),
                "IPAddress" | "PodDisruptionBudget" | "Event" | "CSIDriver" | "APIService"
            )
            || phasegate_manifest::kinds::is_namespaced(id.group_kind()).is_none());
    if !is_free_form && !is_dns_name(id.name(), dots) {
        let allowed = if dots {
            "lower-case letters, digits, `-` and `.`"
        } else {
            "lower-case letters, digits and `-`"
        };
        let problem =
            origin.at("/metadata/name").problem(format!("{id}: the name is not valid for a {}", id.kind()));
        return Err(problem.remedy(format!("use {allowed}, with a letter or digit at each end")));
    }
    Ok(())
}

pub(crate) fn check_metadata(object: &Object, body: &Value) -> Result<(), Problem> {
    let Object { id, origin, .. } = object;
    for field in ["labels", "annotations"] {
        let map = &body["metadata"][field];
        let origin = || origin.at("/metadata").child(field);
        if !map.is_null() && !map.is_object() {
            return Err(origin()
                .problem(format!("{id}: {field} is not a map"))
                .remedy("write `key: value` pairs"));
        }
        for (key, value) in map.entries() {
            if !value.is_string() && !value.is_null() {
                return Err(origin()
                    .child(key)
                    .problem(format!("{id}: the value of {key} is not a string"))
                    .remedy("quote it"));
            }
            if field == "labels" && value.text().len() > LABEL_LENGTH {
                let pointer = format!("/metadata/labels/{}", phasegate_manifest::escape_pointer(key));
                return too_long(object, &pointer, &format!("the value of the label {key}"), LABEL_LENGTH);
            }
        }
    }
    Ok(())
}

fn too_long(
    Object { id, origin, .. }: &Object,
    pointer: &str,
    what: &str,
    limit: usize,
) -> Result<(), Problem> {
    Err(origin
        .at(pointer)
        .problem(format!("{id}: {what} is longer than {limit} characters"))
        .remedy("shorten it"))
}

fn own_limit(definition: &Definition, api_version: &str) -> Option<usize> {
    let name = api_version.rsplit('/').next()?;
    definition.name_limits.iter().find(|(version, _)| version == name).map(|(_, limit)| *limit)
}

fn is_dns_name(name: &str, dots: bool) -> bool {
    let is_label = |label: &str| {
        !label.is_empty()
            && !label.starts_with('-')
            && !label.ends_with('-')
            && label.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
    };
    if dots { name.split('.').all(is_label) } else { is_label(name) }
}

#[cfg(test)]
mod tests {
    use crate::tests::plan_of;

    const CRD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.a.example}
spec:
  group: a.example
  scope: Cluster
  names: {kind: Thing, plural: things}
  versions:
    - {name: v1}
    - {name: v2, schema: {openAPIV3Schema: {properties: {metadata: {properties: {name: {maxLength: 5}}}}}}}
";

    #[test]
    fn a_custom_resource_has_the_limits_of_its_definition() {
        let error = |crd: &str, version: &str, name: &str| {
            let text = format!(
                "{crd}---\n{{apiVersion: a.example/{version}, kind: Thing, metadata: {{name: {name}}}}}"
            );
            plan_of(&text).err().map(|problems| problems.to_string()).unwrap_or_default()
        };
        assert_eq!(error(CRD, "v1", &"a".repeat(253)), "");
        assert!(error("", "v1", &"a".repeat(254)).contains("longer than 253"));
        assert!(error(CRD, "v2", "abcdef").contains("longer than 5"));
        assert!(error(CRD, "v1", "Upper").contains("not valid for a Thing"));
    }
}
