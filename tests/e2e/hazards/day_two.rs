//! Jobs as gates, health rules, restarts on request, and suspension.

use std::time::Duration;

use phasegate_rig::{ControlPlane, consistently, eventually};
use serde_json::json;

use super::{annotated, crd, custom, job, reader};
use crate::support::{Site, actions, config_map, converged, deployment, logged};

#[test]
fn jobs_and_custom_resources_gate_what_depends_on_them() {
    let site = Site::on(ControlPlane::builder().with_ready_nodes());
    a_migration_runs_before_its_app_and_again_only_when_it_changes(&site);
    a_health_rule_decides_for_a_custom_resource(&site);
    a_component_can_ask_for_restarts(&site);
}

fn a_migration_runs_before_its_app_and_again_only_when_it_changes(site: &Site) {
    let release = |migration: &str, ttl: &str, app: &str| {
        let gated = annotated(&deployment("app", app), "phasegate.dev/depends-on: Job.batch/default/migrate");
        site.put(
            "release",
            &(annotated(&job("migrate", migration, ttl), "phasegate.dev/recreate: allow") + &gated),
        )
        .command(["apply"])
        .run()
    };
    let image = || {
        site.get("Deployment.apps/default/app")["spec"]["template"]["spec"]["containers"][0]["image"].clone()
    };
    release("migrate:1", "", "app:1").expect_success();
    let failed = release("migrate-fails:2", "", "app:2").expect_code(2);
    assert!(failed.stderr.contains("waits until Job.batch/default/migrate is healthy"), "{failed}");
    assert_eq!(image(), "app:1");

    release("migrate:3", "ttlSecondsAfterFinished: 0", "app:3").expect_success();
    assert_eq!(image(), "app:3");
    eventually("the Job is removed", || site.plane.get("Job.batch/default/migrate").is_none());
    site.assert_settled();
    assert!(
        release("migrate:4", "ttlSecondsAfterFinished: 0", "app:3")
            .expect_success()
            .stdout
            .contains("1 created")
    );
}

fn a_health_rule_decides_for_a_custom_resource(site: &Site) {
    site.spec("health:\n  - {target: {kind: Database}, healthy: self.status.phase == 'Up', failed: self.status.phase == 'Lost'}");
    let user =
        annotated(&config_map("user", ""), "phasegate.dev/depends-on: Database.example.com/default/db");
    site.put("db", &(crd("Database", &[("v1", "")], "") + &custom("Database", "v1", "db", "") + &user));
    for (phase, code) in [("Lost", 2), ("Up", 0)] {
        let apply = site.command(["apply"]).spawn();
        apply.wait_for_log("waits until Database.example.com/default/db is healthy");
        assert!(site.plane.get("ConfigMap/default/user").is_none());
        let set = |phase: &str| {
            site.plane.merge_patch(
                "operator",
                "Database.example.com/default/db",
                &json!({"status": {"phase": phase}}),
            )
        };
        apply.wait_until("it is written", || site.plane.get("Database.example.com/default/db"));
        set(phase);
        apply.wait().expect_code(code);
        set("Starting");
    }
    assert!(site.plane.get("ConfigMap/default/user").is_some());
}

fn a_component_can_ask_for_restarts(site: &Site) {
    let app = |name: &str, value: &str| config_map(name, &format!("v: {value}")) + &reader(name, name);
    let both = |value: &str| {
        site.put("quiet", &app("quiet", value)).repo.write("eager/all.yaml", app("eager", value))
    };
    site.spec("  eager: {path: eager, restartOnChange: true}");
    both("one");
    site.apply();
    for value in ["two", "one"] {
        both(value);
        let before = site.get("Deployment.apps/default/eager")["spec"]["template"].clone();
        let expected = [
            "update ConfigMap/default/quiet",
            "update ConfigMap/default/eager",
            "restart Deployment.apps/default/eager",
        ];
        assert_eq!(site.apply_as_predicted(), expected);
        assert_ne!(site.get("Deployment.apps/default/eager")["spec"]["template"], before);
    }
    site.plane.merge_patch("someone", "ConfigMap/default/eager", &json!({"data": {"v": "drifted"}}));
    assert_eq!(site.apply_as_predicted(), ["update ConfigMap/default/eager"]);
}

#[test]
fn a_suspension_outlasts_commits_and_restarts_and_lets_a_person_apply() {
    let site = Site::new();
    let write = |value: &str| {
        site.put("a", &config_map("a", &format!("v: {value}")))
            .repo
            .write("other/b.yaml", config_map("b", &format!("v: {value}")));
        &site
    };
    let values =
        || ["a", "b"].map(|name| site.get(&format!("ConfigMap/default/{name}"))["data"]["v"].clone());
    let revision = write("one").spec("  other: {path: other}").repo.commit_and_push("Start");
    let daemon = site.daemon();
    converged(&daemon, &revision);

    site.command(["suspend", "test", "--reason", "an incident"]).run().expect_success();
    daemon.wait_until("it lets go", || !logged(&daemon, "suspended").is_empty());
    assert_eq!(actions(&write("by-hand").apply()).len(), 2);
    let revision = write("two").repo.commit_and_push("While suspended");
    daemon.terminate().expect_success();
    let daemon = site.daemon();
    daemon.wait_until("it finds the suspension", || !logged(&daemon, "suspended").is_empty());
    consistently(Duration::from_secs(1), "the fix by hand stays", || values() == ["by-hand", "by-hand"]);
    assert!(site.command(["status"]).run().stdout.contains("an incident"));
    site.command(["resume", "test"]).run().expect_success();
    converged(&daemon, &revision);
    assert_eq!(values(), ["two", "two"]);

    site.command(["suspend", "test", "--component", "othre"]).run().expect_code(2);
    site.command(["suspend", "test", "--component", "other"]).run().expect_success();
    daemon.wait_for_log("the component other is suspended");
    write("three").push_and_converge(&daemon);
    assert_eq!(values(), ["three", "two"]);
    site.command(["suspend", "test", "--component", "other", "--for", "1s"]).run().expect_success();
    daemon.wait_until("the suspension runs out", || values() == ["three", "three"]);
}
