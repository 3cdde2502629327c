//! Deleting what left git, and nothing else.

use phasegate_rig::{ControlPlane, eventually};
use serde_json::json;

use super::{CLAIM, annotated, crd, custom, service};
use crate::support::{Site, actions, config_map, namespace};

fn uid(site: &Site, id: &str) -> serde_json::Value {
    site.get(id)["metadata"]["uid"].clone()
}

#[test]
fn only_what_left_git_and_is_still_ours_is_deleted() {
    let site = Site::on(ControlPlane::builder().with_controllers());
    site.put("base", &config_map("base", "")).apply();
    a_new_api_version_or_component_is_the_same_object(&site);
    a_renamed_service_keeps_its_address(&site);
    an_object_with_only_a_name_is_pruned(&site);
    an_object_that_only_has_our_label_is_not_ours(&site);
    a_terminating_object_is_created_again_once_it_is_gone(&site);
    what_an_owner_would_take_along_is_freed_first(&site);
}

#[test]
fn what_is_dangerous_to_delete_is_held() {
    let site = Site::new();
    site.put("base", &config_map("base", "")).apply();
    keep_annotations_are_honoured(&site);
    an_error_is_never_an_empty_set(&site);
    a_mass_removal_stays_held_until_it_is_confirmed(&site);
    protected_kinds_need_their_exact_id(&site);
}

fn a_new_api_version_or_component_is_the_same_object(site: &Site) {
    let scaler = |version: &str| {
        format!(
            "apiVersion: autoscaling/{version}\nkind: HorizontalPodAutoscaler\nmetadata: {{name: web}}\nspec: {{maxReplicas: 2, scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: web}}}}\n"
        )
    };
    let ids = ["HorizontalPodAutoscaler.autoscaling/default/web", "ConfigMap/default/moves"];
    site.put("moving", &(scaler("v1") + &config_map("moves", "stays: a, goes: b"))).apply();
    let before = ids.map(|id| uid(site, id));
    site.drop_file("moving")
        .spec("  other: {path: other}")
        .repo
        .write("other/moved.yaml", scaler("v2") + &config_map("moves", "stays: a"));
    site.apply();
    assert_eq!(ids.map(|id| uid(site, id)), before);
    assert_eq!(site.get(ids[1])["data"], json!({"stays": "a"}));
    site.spec("").apply();
}

fn a_renamed_service_keeps_its_address(site: &Site) {
    let pinned = |name: &str| {
        service(name, "type: NodePort, clusterIP: 10.96.0.53, ports: [{port: 53, nodePort: 30053}]")
    };
    site.put("pinned", &pinned("before")).apply();
    assert_eq!(
        site.put("pinned", &pinned("after")).apply_as_predicted(),
        ["create Service/default/after", "delete Service/default/before"]
    );
    assert_eq!(site.get("Service/default/after")["spec"]["clusterIP"], "10.96.0.53");
}

fn an_object_with_only_a_name_is_pruned(site: &Site) {
    site.put("bare", "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: bare}\n").apply();
    assert_eq!(site.drop_file("bare").apply_as_predicted(), ["delete ServiceAccount/default/bare"]);
}

fn an_object_that_only_has_our_label_is_not_ours(site: &Site) {
    let endpoints = eventually("the Endpoints exist", || site.plane.get("Endpoints/default/after"));
    assert_eq!(endpoints["metadata"]["labels"]["phasegate.dev/managed"], "true");
    site.put("replaced", &config_map("replaced", "")).apply();
    site.plane.delete("ConfigMap/default/replaced");
    let copy =
        json!({"name": "replaced", "namespace": "default", "labels": {"phasegate.dev/managed": "true"}});
    site.plane.create("someone", &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": copy}));
    site.plane.delete("Secret/phasegate-system/cluster.0");
    assert_eq!(site.drop_file("replaced").spec("prune: {confirm: ['*']}").apply_as_predicted(), [""; 0]);
    assert_eq!(uid(site, "Endpoints/default/after"), endpoints["metadata"]["uid"]);

    site.spec("").put("taken", &config_map("taken", "")).apply();
    site.plane.merge_patch(
        "someone",
        "ConfigMap/default/taken",
        &json!({"metadata": {"managedFields": [{}]}}),
    );
    assert_eq!(site.drop_file("taken").apply_as_predicted(), [""; 0]);
    assert!(
        site.plane.get("ConfigMap/default/replaced").is_some()
            && site.plane.get("ConfigMap/default/taken").is_some()
    );
}

fn a_terminating_object_is_created_again_once_it_is_gone(site: &Site) {
    let id = "ConfigMap/default/base";
    let before =
        site.plane.merge_patch("controller", id, &json!({"metadata": {"finalizers": ["example.com/slow"]}}));
    site.plane.delete(id);
    assert_eq!(actions(&site.diff().expect_code(1)), [format!("create {id}")]);
    assert!(site.command(["apply", "--timeout", "4s"]).run().expect_code(2).stderr.contains("timed out"));
    site.plane.merge_patch("controller", id, &json!({"metadata": {"finalizers": null}}));
    site.apply();
    assert_ne!(uid(site, id), before["metadata"]["uid"]);
}

fn what_an_owner_would_take_along_is_freed_first(site: &Site) {
    let owned = |manifest: &str, more: &str| {
        annotated(manifest, &format!("phasegate.dev/owner: ConfigMap/default/owner, {more}"))
    };
    let owner = |value: &str| {
        annotated(&config_map("owner", &format!("v: {value}")), "phasegate.dev/recreate: allow")
            + "immutable: true\n"
    };
    let children =
        ["ConfigMap/default/desired", "ConfigMap/default/never", "PersistentVolumeClaim/default/data"];
    site.put("owner", &owner("one")).put("desired", &owned(&config_map("desired", ""), ""));
    site.put("leaving", &(owned(&config_map("never", ""), "phasegate.dev/prune: never") + &owned(CLAIM, "")))
        .apply();
    let before = children.map(|id| uid(site, id));

    site.put("owner", &owner("two")).apply();
    for child in children {
        assert_eq!(
            site.get(child)["metadata"]["ownerReferences"][0]["uid"],
            uid(site, "ConfigMap/default/owner"),
            "{child}"
        );
    }
    site.drop_file("owner").drop_file("leaving").apply();
    assert!(site.plane.get("ConfigMap/default/owner").is_none());
    assert_eq!(children.map(|id| uid(site, id)), before);
    for child in children.map(|id| site.get(id)["metadata"].clone()) {
        assert!(child["ownerReferences"].is_null() && child["deletionTimestamp"].is_null(), "{child}");
    }
}

fn keep_annotations_are_honoured(site: &Site) {
    let marks = [
        "phasegate.dev/prune: never",
        "kustomize.toolkit.fluxcd.io/prune: disabled",
        "argocd.argoproj.io/sync-options: 'Replace=true,Prune=false'",
        "argocd.argoproj.io/sync-options: Delete=confirm",
        "helm.sh/resource-policy: keep",
    ];
    let kept =
        marks.iter().enumerate().map(|(n, mark)| annotated(&config_map(&format!("kept{n}"), ""), mark));
    site.put("kept", &(kept.collect::<String>() + &namespace("phasegate-system"))).apply();
    let applied = site
        .drop_file("kept")
        .spec("prune: {confirm: ['*', Namespace/phasegate-system]}")
        .apply_as_predicted();
    assert!(applied.len() == 6 && applied.iter().all(|action| action.starts_with("held")), "{applied:?}");
    assert!((0..5).all(|n| site.plane.get(&format!("ConfigMap/default/kept{n}")).is_some()));
    assert_eq!(actions(&site.spec("").diff().expect_success()), [""; 0]);
}

fn an_error_is_never_an_empty_set(site: &Site) {
    let mark = site.plane.audit_mark();
    site.put("base", "a: [").try_apply().expect_code(2);
    site.repo.remove("app");
    site.try_apply().expect_code(2);
    site.repo.write("clusters/test.yaml", "components: {}\n");
    assert_eq!(actions(&site.apply()), ["held ConfigMap/default/base"]);
    assert_eq!(site.managed_writes_since(mark).len(), 0);
    site.spec("").put("base", &config_map("base", "")).apply();
}

fn a_mass_removal_stays_held_until_it_is_confirmed(site: &Site) {
    let many = |prefix: &str, count: usize| {
        (0..count).map(|n| config_map(&format!("{prefix}{n}"), "")).collect::<String>()
    };
    let count = |action: &str| site.apply_as_predicted().iter().filter(|one| one.starts_with(action)).count();
    site.put("old", &many("old", 12)).apply();
    site.drop_file("old");
    assert_eq!(count("held"), 12);
    site.put("new", &many("new", 30));
    assert_eq!(count("held"), 12);
    site.spec("prune: {confirm: ['ConfigMap/*/old1*']}");
    assert_eq!(count("delete"), 3);
    site.spec("prune: {confirm: ['ConfigMap/*']}").put("new", &many("new", 28));
    assert_eq!(count("delete"), 11);
}

fn protected_kinds_need_their_exact_id(site: &Site) {
    let flux = |manifest: String| manifest.replace("example.com", "helm.toolkit.fluxcd.io");
    let allowed = annotated(&namespace("allowed"), "phasegate.dev/prune: allow");
    let release = flux(crd("HelmRelease", &[("v2", "")], "") + &custom("HelmRelease", "v2", "app", ""));
    site.spec("").put("protected", &format!("{release}{CLAIM}{}{allowed}", namespace("team"))).apply();
    let expected = [
        "held CustomResourceDefinition.apiextensions.k8s.io/helmreleases.helm.toolkit.fluxcd.io",
        "held HelmRelease.helm.toolkit.fluxcd.io/default/app",
        "delete Namespace/allowed",
        "held Namespace/team",
        "held PersistentVolumeClaim/default/data",
    ];
    assert_eq!(site.drop_file("protected").spec("prune: {confirm: ['*']}").apply_as_predicted(), expected);
}
