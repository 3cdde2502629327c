//! The manual's walk on one cluster: moving Flux's example over, finding a fault, rolling back, uninstalling.
//!
//! Flux does not run. Its objects are written under its manager and labels, its CRDs and those of the example's
//! operators have no schema, and `helm create` stands in for the podinfo chart.

use phasegate_manifest::yaml::{self, Dialect};
use phasegate_rig::{ControlPlane, Process, User, corpus, eventually};
use serde_json::{Value, json};

use crate::support::{Site, actions, config_map, phasegate};

const RELEASE: &str = "HelmRelease.helm.toolkit.fluxcd.io/podinfo/podinfo";
const PODINFO: &str = "Deployment.apps/podinfo/podinfo";
const KINDS: [(&str, &str, &str, &str, &str); 6] = [
    ("helm.toolkit.fluxcd.io", "v2", "HelmRelease", "helmreleases", "Namespaced"),
    ("source.toolkit.fluxcd.io", "v1", "HelmRepository", "helmrepositories", "Namespaced"),
    ("source.toolkit.fluxcd.io", "v1", "OCIRepository", "ocirepositories", "Namespaced"),
    ("cert-manager.io", "v1", "ClusterIssuer", "clusterissuers", "Cluster"),
    ("gateway.networking.k8s.io", "v1", "GatewayClass", "gatewayclasses", "Cluster"),
    ("gateway.networking.k8s.io", "v1", "Gateway", "gateways", "Namespaced"),
];
const COMPONENTS: &str = "components:
  infra-controllers: {path: ./infrastructure/controllers}
  infra-configs: {path: ./infrastructure/configs, dependsOn: [infra-controllers]}
  apps: {path: ./apps/staging, dependsOn: [infra-configs]}
";

#[test]
fn fluxs_example_is_moved_over_broken_rolled_back_and_left_running() {
    let Some(example) = corpus("kustomize/flux2-kustomize-helm-example") else { return };
    let site = Site::on(ControlPlane::builder().with_ready_nodes());
    site.repo.copy_dir(example, "").write("clusters/test.yaml", COMPONENTS);
    deploy_as_flux_would(&site);
    let pods = || {
        let pods = site.plane.list("Pod").into_iter().filter(|pod| pod["metadata"]["namespace"] == "podinfo");
        pods.map(|pod| pod["metadata"]["uid"].clone()).collect::<Vec<_>>()
    };
    let original = eventually("podinfo runs", || Some(pods()).filter(|pods| !pods.is_empty()));

    the_kustomizations_are_taken_over(&site);
    the_release_becomes_a_component(&site);
    status_says_why_a_rollout_is_stuck(&site);
    a_pin_can_outlast_a_suspension(&site);
    a_narrow_role_is_an_error_and_no_drift(&site);
    waves_hold_a_commit_and_not_an_edit(&site);

    site.plane.kubectl(["delete", "namespace", "phasegate-system"]).expect_success();
    assert!(site.plane.get("Secret/phasegate-system/cluster.0").is_none());
    assert!(original.iter().all(|pod| pods().contains(pod)), "the first pod still runs");
    assert_eq!(actions(&site.diff().expect_success()), [""; 0], "every object is as it was");
}

fn deploy_as_flux_would(site: &Site) {
    for (group, version, kind, plural, scope) in KINDS {
        let schema =
            json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let versions = json!([{"name": version, "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}}]);
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved"}},
            "spec": {"group": group, "names": {"kind": kind, "plural": plural}, "scope": scope, "versions": versions},
        });
        site.plane.apply("flux", &definition);
    }
    site.plane.kubectl(["wait", "--for=condition=Established", "crd", "--all"]).expect_success();
    for path in ["infrastructure/controllers", "infrastructure/configs", "apps/staging"] {
        let built = Process::new("kustomize").arg("build").arg(site.repo.path().join(path)).run();
        for document in yaml::parse(path, &built.expect_success().stdout, Dialect::Kubectl).unwrap().documents
        {
            let mut object = document.value;
            object["metadata"]["labels"]["kustomize.toolkit.fluxcd.io/name"] = "all".into();
            object["metadata"]["labels"]["kustomize.toolkit.fluxcd.io/namespace"] = "flux-system".into();
            site.plane.apply("kustomize-controller", &object);
        }
    }
    let conditions = ["Ready", "Accepted", "Programmed"].map(|kind| json!({"type": kind, "status": "True"}));
    for id in [
        "ClusterIssuer.cert-manager.io/letsencrypt",
        "GatewayClass.gateway.networking.k8s.io/envoy",
        "Gateway.gateway.networking.k8s.io/envoy-gateway-system/envoy",
    ] {
        site.plane.set_status("operator", id, &json!({"conditions": conditions}));
    }
    let helm = |line: &str| {
        let helm = Process::new("helm").env("KUBECONFIG", site.plane.kubeconfig_for(User::Admin).path());
        helm.args(line.split(' ')).current_dir(site.repo.path()).run().expect_success()
    };
    helm("create podinfo");
    helm("install podinfo ./podinfo --namespace podinfo");
}

fn the_kustomizations_are_taken_over(site: &Site) {
    site.plane.merge_patch("flux", RELEASE, &json!({"spec": {"suspend": true}}));
    site.repo.replace("apps/staging/podinfo-values.yaml", "podinfo.staging", "podinfo.example");
    let diff = site.command(["diff"]).run().expect_code(1).stdout;
    assert!(diff.ends_with("12 to update (11 taken over with no other change)\n"), "{diff}");
    assert!(diff.contains("update   Namespace/podinfo (taken over as it is)\n  update"), "{diff}");
    assert!(diff.contains("+      - podinfo.example"), "the real difference is shown: {diff}");
    site.command(["apply"]).run().expect_success();
    assert_eq!(site.get(RELEASE)["metadata"]["labels"], json!({"phasegate.dev/managed": "true"}));
    assert_eq!(site.get(RELEASE)["spec"]["suspend"], true);
}

/// The overlay keeps the base's Namespace, by a path that Flux allows and kustomize does not.
fn the_release_becomes_a_component(site: &Site) {
    let component = "  podinfo: {namespace: podinfo, helm: {chart: podinfo}}\n";
    site.repo.write("clusters/test.yaml", format!("{COMPONENTS}{component}"));
    site.repo.write("apps/staging/kustomization.yaml", "resources: [../base/podinfo/namespace.yaml]\n");
    let diff = site.command(["diff"]).run().expect_code(1).stdout;
    assert!(
        diff.ends_with("3 to update, 1 to delete, 1 held (3 taken over with no other change)\n"),
        "{diff}"
    );
    site.command(["apply"]).run().expect_success();
    assert!(site.plane.get(RELEASE).is_some(), "deleting it would have Flux uninstall the release");
    // The other two releases leave git but for their Namespaces, and then `flux uninstall` deletes the CRDs.
    let flux = ["crd/helmreleases.helm.toolkit.fluxcd.io", "crd/helmrepositories.source.toolkit.fluxcd.io"];
    for name in ["cert-manager", "envoy-gateway"] {
        let path = format!("infrastructure/controllers/{name}.yaml");
        site.repo.write(&path, site.repo.read(&path).split("\n---").next().unwrap());
    }
    site.command(["apply"]).run().expect_success();
    site.plane.kubectl(["delete"].into_iter().chain(flux)).expect_success();
    site.plane
        .kubectl(["delete", "secret", "-n", "podinfo", "-l", "owner=helm,name=podinfo"])
        .expect_success();
    let applied = site.command(["apply"]).run().expect_success().stdout;
    assert!(applied.ends_with("no changes\n"), "nothing is held any more: {applied}");
    site.repo.commit("Move over from Flux");
}

fn status_says_why_a_rollout_is_stuck(site: &Site) {
    site.repo.replace("podinfo/values.yaml", "repository: nginx", "repository: fails");
    let stuck = site.command(["apply", "--timeout", "60s"]).spawn();
    let status = eventually("status names the crashing container", || {
        Some(site.command(["status"]).run().stdout).filter(|status| status.contains("CrashLoopBackOff"))
    });
    assert!(status.contains(&format!("{PODINFO} is progressing: ")), "{status}");
    assert!(status.contains("; pod podinfo-") && status.contains("the container podinfo is in"), "{status}");
    let stopped = stuck.terminate().expect_code(2).stderr;
    assert!(stopped.contains("`phasegate status test` says what holds it up"), "{stopped}");
    site.repo.git(["checkout", "."]);

    site.repo.write("stray.yaml", config_map("stray", ""));
    let spec = site.repo.read("clusters/test.yaml") + "  stray: {path: stray.yaml, namespace: absent}\n";
    site.repo.write("clusters/test.yaml", spec);
    let diff = site.command(["diff"]).run().stdout;
    assert!(diff.contains("not found; add the Namespace absent to a component"), "{diff}");
    site.repo.remove("stray.yaml").git(["checkout", "."]);
    site.command(["apply"]).run().expect_success();
}

fn a_pin_can_outlast_a_suspension(site: &Site) {
    let run = |line: &str| site.command(line.split(' ')).run().expect_success();
    let (pin, short) = (site.repo.head(), &site.repo.head()[..7]);
    run("promote test --rev HEAD");
    let suspended = run("suspend test --for 2h");
    assert!(suspended.stdout.starts_with("suspended test until 2"), "{suspended}");
    assert!(suspended.stderr.contains(&format!("pinned to {short}")), "{suspended}");
    assert_eq!(run("resume test --keep-pin").stdout, "resumed test\n");
    let status = run("status -o json").json();
    assert_eq!(
        (&status["clusters"][0]["pin"], &status["clusters"][0]["suspended"]),
        (&pin.into(), &Value::Null)
    );
    assert_eq!(run("resume test").stdout, format!("resumed test, which is no longer pinned to {short}\n"));
}

fn a_narrow_role_is_an_error_and_no_drift(site: &Site) {
    let grant = "create rolebinding limited -n phasegate-system --clusterrole admin --user limited";
    site.plane.kubectl(grant.split(' ')).expect_success();
    let limited = |command| {
        let kubeconfig = site.plane.kubeconfig_for(User::Limited).path();
        phasegate([command, "-o", "json"]).current_dir(site.repo.path()).env("KUBECONFIG", kubeconfig).run()
    };
    let status = eventually("the binding has taken effect", || {
        Some(limited("status")).filter(|status| status.stderr.contains("takes a ClusterRoleBinding"))
    });
    let cluster = &status.expect_code(2).json()["clusters"][0];
    assert_eq!(
        json!([cluster["state"], cluster["health"], cluster["drift"]]),
        json!(["unknown", "unknown", []])
    );
    let changes = crate::support::changes(&limited("diff").expect_code(2));
    assert!(!changes.is_empty() && changes.iter().all(|change| change["drift"] == false), "{changes:?}");
}

fn waves_hold_a_commit_and_not_an_edit(site: &Site) {
    site.repo.write("fleet.yaml", "waves: [{name: first, selector: role=canary}]\n");
    site.repo.write("clusters/canary.yaml", "labels: {role: canary}\n");
    let status = || site.command(["status", "test"]).run().expect_success().stdout;
    let edited = status();
    assert!(edited.contains("in sync") && !edited.contains("first"), "{edited}");
    site.repo.commit("Add a canary");
    assert!(status().contains("waits for the wave first"));
    site.repo.remove("clusters/canary.yaml").remove("fleet.yaml");
}

#[test]
fn build_reads_outside_a_kustomization_only_when_told_to_as_kustomize_does() {
    let directory = phasegate_rig::Scratch::new();
    directory.write("shared/a.yaml", config_map("a", "k: v"));
    directory.write("shared/b.env", "b=1\n");
    let kustomization =
        "resources: [../shared/a.yaml]\nconfigMapGenerator: [{name: b, envs: [../shared/b.env]}]\n";
    directory.write("app/kustomization.yaml", kustomization);
    let build = |program: Process, flags: &[&str]| program.args(flags).current_dir(directory.path()).run();
    let refused = build(phasegate(["build", "app"]), &[]).expect_code(2).stderr;
    assert!(refused.contains("pass --load-restrictor LoadRestrictionsNone"), "{refused}");
    let [ours, theirs] = [phasegate([]), Process::new("kustomize")].map(|program| {
        let text = build(program, &["build", "app", "--load-restrictor", "LoadRestrictionsNone"]);
        let parsed = yaml::parse("output", &text.expect_success().stdout, Dialect::Kubectl).unwrap();
        parsed.documents.into_iter().map(|document| document.value).collect::<Vec<_>>()
    });
    assert_eq!((ours.len(), &ours), (2, &theirs));
}
