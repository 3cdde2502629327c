//! The daemon.

use std::time::Duration;

use phasegate_rig::{GitHttpsServer, GitSshServer, Outage, User, consistently};
use serde_json::json;

use crate::support::{Site, config_map, converged, deployment, logged, namespace};

const A: &str = "ConfigMap/default/a";

fn assert_repairs(site: &Site, daemon: &phasegate_rig::Daemon, value: &str) {
    site.plane.merge_patch("someone", A, &json!({"data": {"v": "edited"}}));
    daemon.wait_until("the edit is undone", || site.get(A)["data"]["v"] == value);
}

#[test]
fn drift_is_repaired_from_watches_and_an_idle_daemon_asks_for_nothing() {
    let site = Site::new();
    let revision =
        site.put("a", &(config_map("a", "v: git") + &config_map("b", ""))).repo.commit_and_push("Start");
    let daemon = site.daemon_command().env("PHASEGATE_INTERVAL", "1h").spawn();
    converged(&daemon, &revision);
    crate::compatibility::assert_promised_routes(&site);

    assert_repairs(&site, &daemon, "git");
    site.plane.delete("ConfigMap/default/b");
    daemon.wait_until("the deleted object is back", || site.plane.get("ConfigMap/default/b"));
    site.plane.apply("rival", &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "default"}, "data": {"v": "theirs", "own": "stays"}}));
    daemon
        .wait_until("the field is taken back", || site.get(A)["data"] == json!({"v": "git", "own": "stays"}));
    site.plane.merge_patch("someone", A, &json!({"metadata": {"labels": null}}));
    daemon.wait_until("the label is back", || site.get(A)["metadata"]["labels"].is_object());
    daemon.wait_until("all four are logged", || logged(&daemon, "repaired drift").len() == 4);
    assert_eq!(logged(&daemon, "repaired drift")[2]["by"], "rival");

    let mark = site.plane.audit_mark();
    let requests = || site.plane.audit_since(mark).into_iter().filter(|one| one.is_by(User::Product));
    daemon.wait_until("the Lease is renewed twice", || {
        requests().filter(|one| one.resource == "leases").count() >= 2
    });
    let idle = site.plane.audit_mark();
    let is_idle = || {
        site.plane
            .audit_since(idle)
            .iter()
            .all(|one| !one.is_by(User::Product) || one.resource == "leases" || one.verb == "watch")
    };
    consistently(Duration::from_secs(2), "only the Lease is touched", is_idle);

    daemon.terminate().expect_success();
    assert!(
        site.get("Lease.coordination.k8s.io/phasegate-system/cluster")["spec"]["holderIdentity"].is_null()
    );
}

#[test]
fn a_newer_commit_cancels_a_wait_and_prunes() {
    let site = Site::new();
    site.put("a", &config_map("a", "v: one"))
        .put("stuck", &(deployment("stuck", "stuck:1") + &namespace("old")))
        .repo
        .commit_and_push("Start");
    let daemon = site.daemon();
    daemon.wait_until("the Deployment is written", || site.plane.get("Deployment.apps/default/stuck"));
    assert_repairs(&site, &daemon, "one");

    site.put("a", &config_map("a", "v: two")).repo.remove("app/stuck.yaml");
    site.push_and_converge(&daemon);
    assert_eq!(site.get(A)["data"]["v"], "two");
    assert!(site.plane.get("Deployment.apps/default/stuck").is_none());
    assert!(site.get("Namespace/old")["metadata"]["deletionTimestamp"].is_null());
    daemon.wait_for_log("Namespace/old is held");
}

#[test]
fn the_last_good_commit_is_kept_through_bad_commits_outages_and_restarts() {
    let site = Site::new();
    let good = site
        .put("a", &config_map("a", "v: good"))
        .put("b", &config_map("b", ""))
        .repo
        .commit_and_push("Start");
    let server = GitHttpsServer::start(&site.repo);
    let start = || {
        let command = site.daemon_command().env("PHASEGATE_REPO", server.url());
        command
            .env("PHASEGATE_GIT_TOKEN", server.token())
            .env("PHASEGATE_GIT_CA_FILE", server.ca_file())
            .spawn()
    };
    let daemon = start();
    converged(&daemon, &good);

    site.put("a", &config_map("a", "v: bad"))
        .put("b", &config_map("b", "'not a key': x"))
        .repo
        .commit_and_push("Refused");
    assert!(daemon.wait_for_log("the server refuses").contains("staying at the last good commit"));
    let status = daemon.wait_until("status has the daemon's report", || {
        Some(site.command(["status"]).run().stdout).filter(|status| status.contains("the server refuses"))
    });
    assert!(status.contains("  rejected  ") && !status.contains(" is rejected: "), "said once: {status}");
    assert_repairs(&site, &daemon, "good");

    site.put("b", "a: [").repo.write("clusters/test.yaml", "component: {}").commit_and_push("Broken");
    assert!(daemon.wait_for_log("does not render").contains("clusters/test.yaml:1"));
    assert_repairs(&site, &daemon, "good");

    server.set_outage(Some(Outage::Unavailable));
    daemon.wait_for_log("cannot take the branch's head");
    assert_repairs(&site, &daemon, "good");
    daemon.terminate().expect_success();
    let daemon = start();
    assert_repairs(&site, &daemon, "good");

    server.set_outage(None);
    site.spec("")
        .put("b", &config_map("b", ""))
        .put("a", &config_map("a", "v: fixed"))
        .push_and_converge(&daemon);
    assert_eq!(site.get(A)["data"]["v"], "fixed");
    assert!(!daemon.log().contains(server.token()));
}

#[test]
fn a_branch_is_followed_over_ssh_and_a_second_writer_waits() {
    let site = Site::new();
    let revision = site.put("a", &config_map("a", "v: one")).repo.commit_and_push("Start");
    let server = GitSshServer::start(&site.repo);
    let command = site
        .daemon_command()
        .env("PHASEGATE_REPO", server.url())
        .env("PHASEGATE_GIT_SSH_KEY_FILE", server.key_file());
    let daemon = command.env("PHASEGATE_GIT_KNOWN_HOSTS_FILE", server.known_hosts_file()).spawn();
    converged(&daemon, &revision);

    let apply = site.put("a", &config_map("a", "v: two")).command(["apply"]).spawn();
    apply.wait_for_log("the Lease is held by phasegate run on");
    apply.wait_for_log("to apply by hand, run `phasegate suspend test` first");
    assert_eq!(site.get(A)["data"]["v"], "one");
    daemon.terminate().expect_success();
    apply.wait().expect_success();
    assert_eq!(site.get(A)["data"]["v"], "two");
}

#[test]
fn a_working_tree_is_followed_without_a_commit() {
    let site = Site::new();
    site.put("a", &config_map("a", "v: one"));
    let daemon = site.command(["run", "--interval", "1h", "--listen", "127.0.0.1:0"]).spawn();
    daemon.wait_until("it is applied", || site.plane.get(A));
    site.put("a", &config_map("a", "v: two"));
    daemon.wait_until("the edit is applied", || site.get(A)["data"]["v"] == "two");

    site.put("a", "a: [");
    daemon.wait_for_log("does not render");
    assert_repairs(&site, &daemon, "two");
}
