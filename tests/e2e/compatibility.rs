//! What users' scripts rely on. These lists only grow: a release that fails here breaks its promise.

use serde_json::Value;

use crate::support::{Site, config_map, phasegate};

const COMMON: &str = "repo rev path kubeconfig management-context trusted-keys output timeout request-timeout \
    concurrency log-level log-format";
const FORGE: &str =
    "forge forge-url forge-repo github-app-id github-app-key-file plan-forks plan-memory report-name";
const COMMANDS: [(&str, &[&str]); 15] = [
    ("init", &[]),
    ("validate", &[]),
    ("render", &[]),
    ("build", &["load-restrictor"]),
    ("explain", &[]),
    ("diff", &["verify"]),
    ("apply", &["verify yes no-wait break-glass"]),
    ("run", &["branch interval listen cache-dir notify-after", FORGE]),
    ("comment", &["pr", FORGE]),
    ("status", &[]),
    ("suspend", &["component reason for"]),
    ("resume", &["component keep-pin"]),
    ("promote", &[]),
    ("vendor", &[]),
    ("ignition", &["transpiler files-dir additional"]),
];

#[test]
fn every_promised_command_flag_and_variable_is_there() {
    for (command, own) in COMMANDS {
        let help = phasegate([command, "--help"]).run().expect_success().stdout;
        let words: Vec<_> = help.split(|c: char| c.is_whitespace() || "=]".contains(c)).collect();
        for flag in own.iter().chain(&[COMMON]).flat_map(|flags| flags.split_whitespace()) {
            for promised in
                [format!("--{flag}"), format!("PHASEGATE_{}", flag.to_uppercase().replace('-', "_"))]
            {
                assert!(words.contains(&promised.as_str()), "{command} has lost {promised}");
            }
        }
    }
}

#[test]
fn every_promised_field_of_the_json_output_is_there() {
    let site = Site::new();
    site.put("a", &config_map("a", "v: one"));
    for report in [site.diff().json(), site.apply().json()] {
        assert_fields(&report, "revision clusters");
        assert_fields(&report["clusters"][0], "name error warnings policies unfinished changes");
        assert_fields(
            &report["clusters"][0]["changes"][0],
            "id action phase component verified drift note error diff",
        );
    }
    site.put("a", &config_map("a", "v: two"));
    let status = site.command(["status", "-o", "json"]).run().json();
    assert_fields(&status, "revision waves clusters");
    assert_fields(
        &status["clusters"][0],
        "name error revision convergedAt state health problem wave hold pin paused provisioning suspended \
         suspendedComponents drift pending held unhealthy waiting",
    );
    assert_fields(&status["clusters"][0]["pending"][0], "id action by note error");
    let explanation = site.command(["explain", "test", "-o", "json"]).run().json();
    assert_fields(&explanation, "cluster objects values");
    assert_fields(&explanation["values"][0], "path value source");
}

#[track_caller]
fn assert_fields(object: &Value, fields: &str) {
    for field in fields.split_whitespace() {
        assert!(object.get(field).is_some(), "{field} is gone from {object}");
    }
}
