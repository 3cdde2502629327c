//! The ways into a cluster that go round the usual pass, and must stop at a policy all the same.

use phasegate_rig::Daemon;
use serde_json::{Value, json};

use crate::support::{Site, actions, config_map, converged, logged};

const MACHINES: &str = "  machines: {path: machines, target: management}";
const HOOKS: &str = "ValidatingWebhookConfiguration.admissionregistration.k8s.io/hooks";

/// Only the live object tells whether a write passes.
const ZONES_STAY: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: zones}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: ['*'], apiVersions: ['*'], operations: [UPDATE, DELETE], resources: ['*']}]
  validations:
    - expression: object != null && object.metadata.?labels.?zone == oldObject.metadata.?labels.?zone
      message: the zone stays
";

#[test]
fn a_denial_that_needs_live_state_stops_every_way_of_writing() {
    let site = Site::new();
    a_forbidden_fact_stops_a_first_provision_object(&site);
    site.repo.write("policies/zones.yaml", ZONES_STAY);
    breaking_glass_breaks_no_policy(&site);
    a_denial_in_one_inventory_stops_the_other(&site);
}

fn in_zone(zone: &str, manifest: &str) -> String {
    manifest.replace("metadata: {", &format!("metadata: {{labels: {{zone: {zone}}}, "))
}

/// Whether both of the cluster's workers have turned a commit down.
fn both_deny(daemon: &Daemon, revision: &str) -> bool {
    let denied = format!("a policy denies {}", &revision[..7]);
    let says_so = |line: &&Value| line["error"].as_str().is_some_and(|error| error.contains(&denied));
    logged(daemon, "failed").iter().filter(says_so).count() >= 2
}

/// The management cluster has no record of the facts yet.
fn a_forbidden_fact_stops_a_first_provision_object(site: &Site) {
    let is_written = || site.plane.get("ConfigMap/default/machine").is_some();
    site.put("base", &config_map("base", "")).spec("networking: {services: 10.96.0.0/16}").apply();
    site.spec(&format!("{MACHINES}\nnetworking: {{services: 10.97.0.0/16}}"));
    let revision =
        site.repo.write("machines/all.yaml", config_map("machine", "")).commit_and_push("Renumber");
    let daemon = site.daemon_command().args(["--management-context", "test"]).spawn();
    daemon.wait_until("both have decided", || both_deny(&daemon, &revision) || is_written());
    assert!(!is_written());
    daemon.terminate().expect_success();
    site.spec("");
}

fn breaking_glass_breaks_no_policy(site: &Site) {
    let hooks = "apiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingWebhookConfiguration\nmetadata: {name: hooks}\n";
    let denial = || {
        let output = site.command(["apply", "--break-glass"]).run().expect_code(2);
        assert!(output.stderr.contains("the zone stays"), "{output}");
        output.stderr
    };
    let label = |zone: &str| {
        site.plane.merge_patch("person", HOOKS, &json!({"metadata": {"labels": {"zone": zone}}}))
    };
    site.put("hooks", &in_zone("west", hooks)).apply();
    let mark = site.plane.audit_mark();
    site.put("hooks", &in_zone("east", hooks));
    assert!(denial().contains("nothing was written"));
    site.drop_file("hooks");
    assert!(denial().contains("nothing was written"));
    site.put("hooks", &in_zone("west", hooks));
    label("north");
    denial();
    assert_eq!(site.managed_writes_since(mark).len(), 0);
    label("west");
}

fn a_denial_in_one_inventory_stops_the_other(site: &Site) {
    let write = |zones: [&str; 2], note: &str| {
        let map = |name: &str, zone: &str| in_zone(zone, &config_map(name, &format!("note: {note}")));
        site.put("inside", &map("inside", zones[0]))
            .repo
            .write("machines/all.yaml", map("machine", zones[1]));
        site.repo.commit_and_push("Change both")
    };
    let notes = || {
        ["inside", "machine"]
            .map(|name| site.get(&format!("ConfigMap/default/{name}"))["data"]["note"].clone())
    };
    site.spec(MACHINES);
    let good = write(["west", "west"], "good");
    let daemon = site.daemon_command().args(["--management-context", "test"]).spawn();
    converged(&daemon, &good);
    daemon.wait_until("both are written", || {
        ["inside", "machine"]
            .iter()
            .all(|name| site.plane.get(&format!("ConfigMap/default/{name}")).is_some())
    });
    for zones in [["east", "west"], ["west", "east"]] {
        let revision = write(zones, "denied");
        daemon
            .wait_until("both have decided", || both_deny(&daemon, &revision) || notes() != ["good", "good"]);
        assert_eq!(notes(), ["good", "good"]);
    }
    write(["west", "west"], "better");
    daemon.wait_until("both move on", || notes() == ["better", "better"]);
    daemon.terminate().expect_success();

    // A denied repair is not the commit's fault.
    site.plane.merge_patch(
        "person",
        "ConfigMap/default/inside",
        &json!({"metadata": {"labels": {"zone": "north"}}}),
    );
    site.repo.write("machines/more.yaml", config_map("more", ""));
    let applied = site.command(["apply", "--management-context", "test", "-o", "json"]).run().expect_code(2);
    assert!(site.plane.get("ConfigMap/default/more").is_some(), "{:?}", actions(&applied));
}
