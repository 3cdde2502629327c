//! What users' scripts rely on. These lists only grow: a release that fails here breaks its promise.

use phasegate_manifest::yaml::{self, Dialect};
use phasegate_rig::{GitRepo, http_get, repository_root};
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

/// The sample sets every field of clusters and of `fleet.yaml`. Neither it nor what it renders is ever edited.
#[test]
fn a_repository_in_the_first_format_still_renders_the_same_objects() {
    let (sample, repo) = (repository_root().join("tests/e2e/format-1"), GitRepo::new());
    repo.copy_dir(sample.join("repository"), "");
    let run = |arguments: &[&str]| {
        phasegate(arguments.iter().copied()).current_dir(repo.path()).run().expect_success()
    };
    let validated = run(&["validate"]).to_string();
    assert!(validated.contains("few-replicas"), "the policy no longer warns: {validated}");
    for cluster in ["shop", "nodes", "facts"] {
        let frozen = std::fs::read_to_string(sample.join(format!("rendered/{cluster}.yaml"))).unwrap();
        let frozen = yaml::parse(cluster, frozen, Dialect::Kubectl).unwrap().documents;
        let frozen: Value = frozen.into_iter().map(|document| document.value).collect();
        assert_eq!(run(&["render", cluster, "-o", "json"]).json(), frozen, "{cluster}");
    }
}

/// For a test that has a converged daemon anyway.
pub fn assert_promised_routes(site: &Site) {
    let get = |route: &str| http_get(&format!("http://{}{route}", site.port)).unwrap();
    for route in ["/", "/healthz", "/readyz", "/metrics", "/api/v1/status"] {
        assert!(get(route).is_success(), "{route} is gone");
    }
    // It takes only POST, and what is not a route at all gets 404.
    assert_eq!([get("/webhook").code, get("/absent").code], [405, 404]);
    let status = get("/api/v1/status").json();
    assert_fields(&status, "version head problem waves clusters drift");
    assert_fields(
        &status["clusters"][0],
        "name condition health revision offered problem wave hold pin has_head phases open",
    );
}

#[track_caller]
fn assert_fields(object: &Value, fields: &str) {
    for field in fields.split_whitespace() {
        assert!(object.get(field).is_some(), "{field} is gone from {object}");
    }
}
