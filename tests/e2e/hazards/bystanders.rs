//! Deletes that would harm an object other than their own.

use phasegate_rig::{Output, eventually};

use super::{CLAIM, annotated, crd, custom, reader, within};
use crate::support::{Site, actions, changes, config_map, namespace};

const WIDGETS: &str = "CustomResourceDefinition.apiextensions.k8s.io/widgets.example.com";

#[test]
fn a_delete_takes_nothing_from_an_object_that_stays() {
    let site = Site::new();
    let ballast = (0..12).map(|at| config_map(&format!("ballast-{at}"), ""));
    site.put("ballast", &ballast.collect::<String>()).apply();
    a_namespace_stays_while_something_in_it_does(&site);
    a_crd_stays_while_an_object_of_its_kind_does(&site);
    what_a_suspended_workload_uses_stays(&site);
    what_a_workload_with_a_held_recreation_uses_stays(&site);
    what_another_inventory_lists_is_neither_recreated_nor_taken_along(&site);
    a_field_that_admission_makes_immutable_is_changed_by_recreation(&site);
}

/// Why an apply held an object, which must not be on its way out.
fn why_held(site: &Site, applied: &Output, id: &str) -> String {
    let change = changes(applied).into_iter().find(|change| change["id"] == id && change["action"] == "held");
    let change = change.unwrap_or_else(|| panic!("{id} is not held: {:?}", actions(applied)));
    assert!(site.get(id)["metadata"]["deletionTimestamp"].is_null());
    change["note"].as_str().unwrap().to_owned()
}

fn a_namespace_stays_while_something_in_it_does(site: &Site) {
    let (claim, kept) = ("PersistentVolumeClaim/shop/data", "ConfigMap/shop/kept");
    let never = annotated(&config_map("kept", ""), "phasegate.dev/prune: never");
    site.put("shop", &(namespace("shop") + &within("shop", CLAIM) + &within("shop", &never))).apply();
    site.drop_file("shop").spec("prune: {confirm: [Namespace/shop]}");
    // The second time, only the cluster knows of the kept object.
    for _ in 0..2 {
        assert!(why_held(site, &site.apply(), "Namespace/shop").contains(kept));
    }
    site.plane.delete(kept);
    assert!(why_held(site, &site.apply(), "Namespace/shop").contains(claim));
    site.spec(&format!("prune: {{confirm: [Namespace/shop, {claim}]}}"));
    assert_eq!(site.apply_as_predicted(), ["delete Namespace/shop".into(), format!("delete {claim}")]);
}

fn a_crd_stays_while_an_object_of_its_kind_does(site: &Site) {
    let (definition, id) = (crd("Widget", &[("v1", "")], ""), "Widget.example.com/default/kept");
    let kept =
        annotated(&custom("Widget", "v1", "kept", ""), "kustomize.toolkit.fluxcd.io/reconcile: disabled");
    site.spec("").put("widgets", &(definition.clone() + &kept)).apply();
    let rescoped = annotated(&definition.replace("Namespaced", "Cluster"), "phasegate.dev/recreate: allow");
    site.spec(&format!("prune: {{confirm: [{WIDGETS}]}}"));
    assert!(why_held(site, &site.put("widgets", &rescoped).apply(), WIDGETS).contains(id));
    assert!(why_held(site, &site.drop_file("widgets").apply(), WIDGETS).contains(id));
    site.plane.delete(id);
    assert_eq!(actions(&site.apply()), [format!("delete {WIDGETS}")]);
}

fn what_a_suspended_workload_uses_stays(site: &Site) {
    let release = |config: &str| {
        let container = format!("{{name: a, image: a, envFrom: [{{configMapRef: {{name: {config}}}}}]}}");
        let job =
            format!("{{spec: {{template: {{spec: {{restartPolicy: Never, containers: [{container}]}}}}}}}}");
        let nightly = format!(
            "{{apiVersion: batch/v1, kind: CronJob, metadata: {{name: nightly}}, spec: {{schedule: '@daily', jobTemplate: {job}}}}}"
        );
        site.repo.write("jobs/nightly.yaml", nightly);
        site.put("config", &config_map(config, ""))
    };
    site.spec("  jobs: {path: jobs}").put("unused", &config_map("unused", ""));
    release("config-1").apply();
    site.command(["suspend", "test", "--component", "jobs"]).run().expect_success();
    let applied = release("config-2").drop_file("unused").apply();
    assert!(why_held(site, &applied, "ConfigMap/default/config-1").contains("CronJob.batch/default/nightly"));
    assert!(site.plane.get("ConfigMap/default/unused").is_none());

    site.repo.commit_and_push("Rename the configuration");
    let daemon = site.daemon();
    daemon.wait_for_log("ConfigMap/default/config-1 is held");
    site.command(["resume", "test", "--component", "jobs"]).run().expect_success();
    daemon.wait_until("the hold ends", || site.plane.get("ConfigMap/default/config-1").is_none());
    daemon.terminate().expect_success();
}

fn what_a_workload_with_a_held_recreation_uses_stays(site: &Site) {
    let release = |version: &str| {
        let workload = reader("fixed", version).replace("{app: fixed}", &format!("{{app: {version}}}"));
        let workload = annotated(&workload, "phasegate.dev/recreate: allow, phasegate.dev/prune: never");
        site.spec("").put("fixed", &(config_map(version, "") + &workload)).apply()
    };
    release("one");
    assert!(
        why_held(site, &release("two"), "ConfigMap/default/one").contains("Deployment.apps/default/fixed")
    );
    site.drop_file("fixed").apply();
}

fn what_another_inventory_lists_is_neither_recreated_nor_taken_along(site: &Site) {
    const PROVISION: &str = "  machines: {path: machines, target: management}";
    let apply =
        || site.command(["apply", "--management-context", "test", "-o", "json"]).run().expect_success();
    let share = |value: &str| {
        let shared =
            annotated(&config_map("shared", &format!("v: {value}")), "phasegate.dev/recreate: allow");
        let shared = shared + "immutable: true\n";
        site.put("shared", &shared).repo.write("machines/shared.yaml", shared);
    };
    site.put("pool", &namespace("pool")).apply();
    site.spec(PROVISION).repo.write("machines/pool.yaml", within("pool", &config_map("machine", "")));
    share("one");
    apply();

    share("two");
    site.drop_file("pool").spec(&format!("{PROVISION}\nprune: {{confirm: [Namespace/pool, '*']}}"));
    let applied = apply();
    assert!(why_held(site, &applied, "ConfigMap/default/shared").contains("lists it too"));
    assert_eq!(site.get("ConfigMap/default/shared")["data"]["v"], "one");
    assert!(why_held(site, &applied, "Namespace/pool").contains("ConfigMap/pool/machine"));
    site.drop_file("shared").spec("").apply();
}

fn a_field_that_admission_makes_immutable_is_changed_by_recreation(site: &Site) {
    const POLICY: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: templates}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [UPDATE], resources: [configmaps], resourceNames: [template]}]
  validations: [{expression: object.data == oldObject.data, message: data is immutable}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: templates}
spec: {policyName: templates, validationActions: [Deny]}
";
    let template = |value: &str| config_map("template", &format!("v: {value}"));
    site.put("policy", POLICY).put("template", &template("one")).apply();
    site.put("template", &template("two"));
    let refused =
        eventually("the policy is in force", || Some(site.diff()).filter(|diff| diff.code == Some(2)));
    assert!(refused.stderr.contains("phasegate.dev/recreate: allow"), "{refused}");
    let applied = site.put("template", &annotated(&template("two"), "phasegate.dev/recreate: allow")).apply();
    assert!(actions(&applied).contains(&"recreate ConfigMap/default/template".into()), "{applied}");
}
