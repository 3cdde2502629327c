//! The pods that an object makes, and the other objects that they name.

use phasegate_manifest::{Json, ObjectId};
use serde_json::Value;

/// The pod template of a workload.
#[derive(Clone, Copy)]
pub struct Pods<'a> {
    /// A PodSpec.
    pub spec: &'a Value,
    /// The pods' own, which Services select.
    pub labels: &'a Value,
}

impl<'a> Pods<'a> {
    /// Found by shape, so that a custom workload with a pod template counts too.
    pub fn of(id: &ObjectId, body: &'a Value) -> Option<Self> {
        let template = match id.group_kind() {
            "Pod" => body,
            "CronJob.batch" => &body["spec"]["jobTemplate"]["spec"]["template"],
            _ => &body["spec"]["template"],
        };
        let spec = &template["spec"];
        spec["containers"].is_array().then(|| Self { spec, labels: &template["metadata"]["labels"] })
    }

    /// Init containers included.
    pub fn containers(self) -> impl Iterator<Item = &'a Value> {
        self.spec["initContainers"].items().iter().chain(self.spec["containers"].items())
    }

    pub(crate) fn on_host_network(self) -> bool {
        self.spec["hostNetwork"] == true
    }

    /// A node agent of a CNI has to tell the container runtime about itself, in `cni/net.d`.
    pub(crate) fn installs_cni_config(self) -> bool {
        let is_config =
            |volume: &Value| volume["hostPath"]["path"].text().trim_end_matches('/').ends_with("cni/net.d");
        self.on_host_network() && self.spec["volumes"].items().iter().any(is_config)
    }

    pub(crate) fn tolerations(self) -> &'a [Value] {
        self.spec["tolerations"].items()
    }

    pub(crate) fn account(self) -> &'a str {
        self.spec["serviceAccountName"].as_str().or(self.spec["serviceAccount"].as_str()).unwrap_or("default")
    }

    /// The ConfigMaps and Secrets that the containers read, as `(kind, name)`.
    pub(crate) fn configuration(self) -> Vec<(&'static str, &'a str)> {
        let mut named = Vec::new();
        for volume in self.spec["volumes"].items() {
            named.extend([
                ("ConfigMap", &volume["configMap"]["name"]),
                ("Secret", &volume["secret"]["secretName"]),
            ]);
            for source in volume["projected"]["sources"].items() {
                named.extend([
                    ("ConfigMap", &source["configMap"]["name"]),
                    ("Secret", &source["secret"]["name"]),
                ]);
            }
        }
        for container in self.containers() {
            for from in container["envFrom"].items() {
                named.extend([
                    ("ConfigMap", &from["configMapRef"]["name"]),
                    ("Secret", &from["secretRef"]["name"]),
                ]);
            }
            for from in container["env"].items().iter().map(|variable| &variable["valueFrom"]) {
                named.extend([
                    ("ConfigMap", &from["configMapKeyRef"]["name"]),
                    ("Secret", &from["secretKeyRef"]["name"]),
                ]);
            }
        }
        named.into_iter().filter_map(|(kind, name)| Some((kind, name.as_str()?))).collect()
    }
}

/// The accounts, configuration, claims, classes and roles that an object names.
pub fn references(id: &ObjectId, body: &Value) -> Vec<ObjectId> {
    let local = |kind: &str, name: &Value| Some(ObjectId::new(kind, id.namespace(), name.as_str()?));
    let global = |kind: &str, name: &Value| Some(ObjectId::new(kind, None, name.as_str()?));
    let storage = |claim: &Value| global("StorageClass.storage.k8s.io", &claim["spec"]["storageClassName"]);
    let mut named = Vec::new();
    if let Some(pods) = Pods::of(id, body) {
        named.push(local("ServiceAccount", &pods.account().into()));
        named.extend(pods.configuration().into_iter().map(|(kind, name)| local(kind, &name.into())));
        named.extend(
            pods.spec["imagePullSecrets"].items().iter().map(|secret| local("Secret", &secret["name"])),
        );
        for volume in pods.spec["volumes"].items() {
            named.push(local("PersistentVolumeClaim", &volume["persistentVolumeClaim"]["claimName"]));
            named.push(storage(&volume["ephemeral"]["volumeClaimTemplate"]));
            // What a driver needs in order to mount the volume.
            named.push(local("Secret", &volume["csi"]["nodePublishSecretRef"]["name"]));
            named.push(local("Secret", &volume["azureFile"]["secretName"]));
            named.extend(volume.entries().map(|(_, source)| local("Secret", &source["secretRef"]["name"])));
        }
        for claim in pods.spec["resourceClaims"].items() {
            named.push(local("ResourceClaim.resource.k8s.io", &claim["resourceClaimName"]));
            named.push(local("ResourceClaimTemplate.resource.k8s.io", &claim["resourceClaimTemplateName"]));
        }
        named.extend(body["spec"]["volumeClaimTemplates"].items().iter().map(storage));
        named.push(global("PriorityClass.scheduling.k8s.io", &pods.spec["priorityClassName"]));
        named.push(global("RuntimeClass.node.k8s.io", &pods.spec["runtimeClassName"]));
    }
    match (id.kind(), id.group(), body["roleRef"]["kind"].text()) {
        ("PersistentVolumeClaim", "", _) => {
            named.extend([storage(body), global("PersistentVolume", &body["spec"]["volumeName"])])
        }
        // The token controller deletes a token whose account does not exist.
        ("Secret", "", _) => {
            named.push(local(
                "ServiceAccount",
                &body["metadata"]["annotations"]["kubernetes.io/service-account.name"],
            ));
        }
        (_, crate::names::RBAC_GROUP, "Role") => {
            named.push(local("Role.rbac.authorization.k8s.io", &body["roleRef"]["name"]))
        }
        (_, crate::names::RBAC_GROUP, "ClusterRole") => {
            named.push(global("ClusterRole.rbac.authorization.k8s.io", &body["roleRef"]["name"]));
        }
        _ => {}
    }
    named.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_refers_to_the_secrets_that_mount_its_volumes() {
        let pod = serde_json::json!({"spec": {"containers": [], "volumes": [
            {"csi": {"nodePublishSecretRef": {"name": "csi"}}},
            {"azureFile": {"secretName": "azure"}},
            {"name": "disk", "iscsi": {"secretRef": {"name": "chap"}}},
        ]}});
        let named = references(&ObjectId::new("Pod", Some("shop"), "web"), &pod);
        let secrets: Vec<_> = named.iter().filter(|id| id.kind() == "Secret").map(ObjectId::name).collect();
        assert_eq!(secrets, ["csi", "azure", "chap"]);
    }
}
