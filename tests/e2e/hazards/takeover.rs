//! Adopting what another tool deployed.

use phasegate_rig::{ControlPlane, Process, Scratch, eventually, has_condition};
use serde_json::{Value, json};

use super::{CLAIM, annotated, service};
use crate::support::{Site, changes, config_map, deployment};

fn app(name: &str, data: &str, env: &str) -> String {
    let workload =
        deployment(name, "web:1").replace("  replicas: 1\n", "") + &format!("          env: [{env}]\n");
    config_map(name, data) + &service(name, "type: NodePort, ports: [{port: 80}]") + &workload
}

fn helm_install(site: &Site, name: &str, manifests: &str, flag: &str) {
    let chart = Scratch::new();
    chart.write("Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n");
    chart.write("templates/all.yaml", manifests);
    let helm =
        Process::new("helm").env("KUBECONFIG", site.plane.kubeconfig_for(phasegate_rig::User::Admin).path());
    helm.args(["install", name, flag, "--kube-context", "test"]).arg(chart.path()).run().expect_success();
}

/// Flux and Argo CD cannot run here, so their writes are made with their manager names and tracking marks.
fn deploy_with(site: &Site, tool: &str, manifests: &str) {
    let marked = |marks: &str| {
        manifests
            .replace("metadata: {name", &format!("metadata: {{{marks}, name"))
            .replace("\nmetadata:\n", &format!("\nmetadata:\n  {marks}\n"))
    };
    let flux = marked(
        "labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux-system}",
    );
    let argo = marked("annotations: {argocd.argoproj.io/tracking-id: 'apps:/:'}");
    match tool {
        "client-side" => drop(site.kubectl_with(&["apply"], manifests)),
        "create" => drop(site.kubectl_with(&["create"], manifests)),
        "server-side" => drop(site.kubectl_with(&["apply", "--server-side"], manifests)),
        "helm3" => helm_install(site, tool, manifests, "--server-side=false"),
        "helm4" => helm_install(site, tool, manifests, "--server-side=true"),
        "flux" => drop(
            site.kubectl_with(&["apply", "--server-side", "--field-manager=kustomize-controller"], &flux),
        ),
        "argo" => drop(site.kubectl_with(&["apply", "--field-manager=argocd-controller"], &argo)),
        _ => drop(site.kubectl_with(&["apply", "--server-side", "--field-manager=argocd-controller"], &argo)),
    }
}

#[test]
fn a_takeover_restarts_nothing_and_a_field_that_leaves_git_really_goes() {
    let site = Site::on(ControlPlane::builder().with_ready_nodes());
    let tools =
        ["client-side", "create", "server-side", "helm3", "helm4", "flux", "argo", "argo-server-side"];
    let (data, env) = ("stays: a, goes: b", "{name: STAYS, value: a}, {name: GOES, value: b}");
    let workload = |tool: &str| site.get(&format!("Deployment.apps/default/{tool}"));
    for tool in tools {
        deploy_with(
            &site,
            tool,
            &app(tool, data, env).replace("spec:\n  selector", "spec:\n  replicas: 2\n  selector"),
        );
        site.put(tool, &app(tool, data, env));
    }
    site.plane.kubectl(["rollout", "restart", "deployment/client-side"]).expect_success();
    site.plane.kubectl(["annotate", "configmap/helm3", "note=by-hand"]).expect_success();
    let is_steady = |live: Value| {
        live["status"]["observedGeneration"] == live["metadata"]["generation"]
            && live["status"]["updatedReplicas"] == 2
            && live["status"]["replicas"] == 2
    };
    eventually("all have rolled out", || {
        tools.iter().all(|tool| is_steady(workload(tool)) && has_condition(&workload(tool), "Available"))
    });
    let specs = || {
        tools.map(|tool| {
            (workload(tool)["spec"].clone(), site.get(&format!("Service/default/{tool}"))["spec"].clone())
        })
    };
    let (before, replica_sets) = (specs(), site.plane.list("ReplicaSet.apps").len());

    let text = site.command(["diff"]).run().expect_code(1).stdout;
    assert!(text.ends_with("24 to update (24 taken over with no other change)\n"), "{text}");
    let diff = site.diff().stdout;
    for mark in
        ["kustomize.toolkit.fluxcd.io/name", "argocd.argoproj.io/tracking-id", "meta.helm.sh/release-name"]
    {
        assert!(diff.contains(&format!("-    {mark}:")), "{diff}");
    }
    assert_eq!(site.apply_as_predicted().len(), 3 * tools.len());
    assert_eq!(specs(), before);
    assert_eq!(site.plane.list("ReplicaSet.apps").len(), replica_sets);
    assert_eq!(site.get("ConfigMap/default/helm3")["metadata"]["annotations"], json!({"note": "by-hand"}));

    tools.iter().for_each(|tool| _ = site.put(tool, &app(tool, "stays: a", "{name: STAYS, value: a}")));
    site.apply_as_predicted();
    for tool in tools {
        assert_eq!(site.get(&format!("ConfigMap/default/{tool}"))["data"], json!({"stays": "a"}), "{tool}");
        assert_eq!(
            workload(tool)["spec"]["template"]["spec"]["containers"][0]["env"],
            json!([{"name": "STAYS", "value": "a"}]),
            "{tool}"
        );
        assert_eq!(workload(tool)["spec"]["replicas"], 2, "{tool}");
    }

    deploy_with(&site, "flux", &app("flux", "stays: a", "{name: STAYS, value: a}"));
    let warned = site.apply().stderr;
    assert!(
        warned.contains("Deployment.apps/default/flux is still being written by kustomize-controller"),
        "{warned}"
    );
}

#[test]
fn a_takeover_and_a_change_can_come_in_one_commit() {
    let site = Site::new();
    a_named_port_is_renumbered_and_a_value_becomes_a_reference(&site);
    what_the_server_filled_in_is_not_taken(&site);
    keys_applied_as_string_data_go(&site);
}

fn a_named_port_is_renumbered_and_a_value_becomes_a_reference(site: &Site) {
    let version = |port: u16, source: &str| {
        let container = format!(
            "          ports: [{{name: http, containerPort: {port}}}]\n          env: [{{name: A, {source}}}]\n"
        );
        service("web", &format!("ports: [{{name: http, port: {port}}}]"))
            + &deployment("web", "web:1")
            + &container
    };
    site.kubectl_with(&["apply"], &version(80, "value: plain"));
    site.put("web", &version(8080, "valueFrom: {fieldRef: {fieldPath: metadata.name}}"));
    assert!(changes(&site.diff()).iter().all(|change| change["verified"] == true));
    site.apply_as_predicted();
    let container =
        site.get("Deployment.apps/default/web")["spec"]["template"]["spec"]["containers"][0].clone();
    assert_eq!(
        (container["ports"].as_array().unwrap().len(), &container["env"][0]["value"]),
        (1, &Value::Null)
    );
    assert_eq!(site.get("Service/default/web")["spec"]["ports"].as_array().unwrap().len(), 1);
}

/// An object older than field tracking has all of its fields put down to `before-first-apply`.
fn what_the_server_filled_in_is_not_taken(site: &Site) {
    let migration = super::job("migrate", "migrate:1", "");
    let manifests = |data: &str| {
        format!(
            "{CLAIM}{}{}{migration}{}",
            deployment("old", "old:1").replace("  replicas: 1\n", ""),
            service("old", "type: NodePort, ports: [{port: 80}]"),
            config_map("old", data)
        )
    };
    site.kubectl_with(&["create"], &manifests("stays: a, goes: b"));
    let bound = json!({"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}, "spec": {"volumeName": "volume-1"}});
    site.plane.merge_patch("controller", "PersistentVolumeClaim/default/data", &bound);
    let restarted = json!({"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "then"}}}, "replicas": 4});
    site.plane.merge_patch("operator", "Deployment.apps/default/old", &json!({"spec": restarted}));
    let ids = [
        "PersistentVolumeClaim/default/data",
        "Deployment.apps/default/old",
        "Service/default/old",
        "Job.batch/default/migrate",
        "ConfigMap/default/old",
    ];
    for id in ids {
        site.plane.merge_patch("upgrade", id, &json!({"metadata": {"managedFields": [{}]}}));
    }
    let before = ids.map(|id| site.get(id));

    site.put("old", &annotated(&manifests("stays: a"), "note: new")).apply_as_predicted();
    for (id, before) in ids.iter().zip(&before) {
        assert_eq!(
            (&site.get(id)["spec"], &site.get(id)["metadata"]["finalizers"]),
            (&before["spec"], &before["metadata"]["finalizers"]),
            "{id}"
        );
    }
    assert_eq!(site.get(ids[0])["metadata"]["annotations"]["pv.kubernetes.io/bind-completed"], "yes");
    assert_eq!(site.get(ids[4])["data"], json!({"stays": "a"}));
}

fn keys_applied_as_string_data_go(site: &Site) {
    let secret = |name: &str, keys: &str| {
        format!("---\napiVersion: v1\nkind: Secret\nmetadata: {{name: {name}}}\nstringData: {{{keys}}}\n")
    };
    site.kubectl_with(&["apply", "--server-side"], &secret("applied", "stays: a, goes: b"));
    site.kubectl_with(&["apply"], &secret("patched", "stays: a, goes: b"));
    site.put("secrets", &(secret("applied", "stays: a") + &secret("patched", "stays: a")))
        .apply_as_predicted();
    for name in ["applied", "patched"] {
        let live = site.get(&format!("Secret/default/{name}"));
        assert_eq!(
            (&live["data"], &live["metadata"]["annotations"]),
            (&json!({"stays": "YQ=="}), &Value::Null)
        );
    }
}
