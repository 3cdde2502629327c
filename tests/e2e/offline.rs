//! The commands that need no cluster.

use phasegate_manifest::yaml::{self, Dialect};
use phasegate_rig::{ControlPlane, Process, Scratch, repository_root};
use serde_json::json;

use crate::support::{actions, config_map, phasegate};

#[test]
fn a_new_repository_is_valid_and_applies_anywhere() {
    let (plane, directory) = (ControlPlane::builder().context("dev").start(), Scratch::new());
    phasegate(["init", "fleet"]).current_dir(directory.path()).run().expect_success();
    let command = |arguments: &[&'static str]| {
        phasegate(arguments.to_vec())
            .env("PHASEGATE_REPO", directory.join("fleet"))
            .env("KUBECONFIG", plane.kubeconfig())
    };

    assert_eq!(command(&["validate"]).run().expect_success().stdout, "valid: 1 cluster, 2 objects\n");
    assert!(command(&["render", "dev"]).run().expect_success().stdout.contains("greeting: Hello from dev"));
    let coloured = command(&["diff"]).env("CLICOLOR_FORCE", "1").run().expect_code(1).stdout;
    assert!(coloured.contains("\x1b[32m+  greeting: Hello from dev\x1b[0m"), "{coloured}");
    assert!(
        !command(&["diff"]).env("CLICOLOR_FORCE", "1").env("NO_COLOR", "1").run().stdout.contains('\x1b')
    );
    let applied = command(&["apply", "-o", "json"]).run().expect_success();
    assert_eq!(
        actions(&applied),
        ["create Namespace/phasegate-hello", "create ConfigMap/phasegate-hello/hello"]
    );

    directory.write("fleet/clusters/dev.yaml", "# mine");
    phasegate(["init", "fleet"]).current_dir(directory.path()).run().expect_code(2);
    assert_eq!(std::fs::read_to_string(directory.join("fleet/clusters/dev.yaml")).unwrap(), "# mine");
}

#[test]
fn explain_says_why_and_which_layer() {
    let explain = |arguments: &[&'static str]| {
        phasegate(["explain", "production"])
            .args(arguments)
            .current_dir(repository_root().join("repo-layout"))
            .run()
    };
    let web = explain(&["Deployment.apps/shop/web"]).expect_success().stdout;
    for expected in [
        "components/shop/web.yaml:",
        "patched by layers/env/production.yaml:",
        "waits until the CNI's node agent is ready",
        "waits until cluster DNS is ready",
    ] {
        assert!(web.contains(expected), "{web}");
    }
    let json = explain(&["-o", "json"]).expect_success().json();
    let replicas =
        json["values"].as_array().unwrap().iter().find(|value| value["path"] == "/vars/replicas").unwrap();
    assert!(replicas["source"].as_str().unwrap().starts_with("layers/env/production.yaml:"), "{replicas}");
    let namesakes = explain(&["web"]).expect_code(2).stderr;
    assert!(
        namesakes.contains("did you mean ConfigMap/shop/web or Deployment.apps/shop/web or"),
        "{namesakes}"
    );
    assert!(explain(&["-o", "mermaid"]).expect_success().stdout.contains("{{\"every CRD is Established\"}}"));
    assert!(
        explain(&["Deployment/shop/web"])
            .expect_code(2)
            .stderr
            .contains("did you mean Deployment.apps/shop/web?")
    );
}

#[test]
fn build_prints_what_kustomize_prints_and_evaluates_nothing() {
    let directory = Scratch::new();
    directory.write(
        "base/kustomization.yaml",
        "resources: [web.yaml]\nconfigMapGenerator: [{name: web, literals: ['a=${{ b }}']}]\n",
    );
    directory.write("base/web.yaml", crate::support::deployment("web", "web:1"));
    directory.write(
        "overlay/kustomization.yaml",
        "resources: [../base]\nnamePrefix: eu-\nimages: [{name: web, newTag: '2'}]\n",
    );
    let objects = |command: Process| {
        let printed =
            command.args(["build", "overlay"]).current_dir(directory.path()).run().expect_success().stdout;
        yaml::parse("printed", printed, Dialect::Kubectl)
            .unwrap()
            .documents
            .into_iter()
            .map(|one| one.value)
            .collect::<Vec<_>>()
    };
    let built = objects(phasegate([]));
    assert_eq!(built[0]["data"]["a"], "${{ b }}");
    assert_eq!(built, objects(Process::new("kustomize")));
}

#[test]
fn build_reads_a_directory_without_a_kustomization_as_a_component_does() {
    let directory = Scratch::new();
    let build = || phasegate(["build", "app", "-o", "json"]).current_dir(directory.path()).run();
    directory.write("app/README.md", "No manifest.");
    directory.write("app/.hidden.yaml", "[");
    assert!(build().expect_code(2).stderr.contains("no object is defined here"));

    let sealed = "ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]";
    directory.write("app/a.yaml", config_map("a", "v: '${{ vars.v }}'") + &config_map("b", "v: one"));
    directory.write("app/again.yml", config_map("b", "v: one") + "status: {}\n");
    directory.write("app/below/kustomization.yaml", "resources: [c.yaml]\nnamePrefix: eu-\n");
    directory.write("app/below/c.yaml", config_map("c", "v: two"));
    directory.write(
        "app/sealed.yaml",
        config_map("d", &format!("v: '{sealed}'")) + &format!("sops: {{mac: '{sealed}'}}\n"),
    );
    let built = build().expect_success().json();
    let built = built.as_array().unwrap().iter().map(|one| json!([one["metadata"], one["data"]["v"]]));
    let expected = [("a", "${{ vars.v }}"), ("b", "one"), ("eu-c", "two"), ("d", sealed)];
    assert_eq!(Vec::from_iter(built), expected.map(|(name, value)| json!([{"name": name}, value])));

    directory.write("app/again.yml", config_map("b", "v: other"));
    let refused = build().expect_code(2).stderr;
    assert!(
        refused.contains("again.yml:2") && refused.contains("ConfigMap/b is defined differently"),
        "{refused}"
    );
}

#[test]
fn an_empty_variable_counts_as_unset_unless_that_drops_a_safeguard() {
    let directory = Scratch::new();
    phasegate(["init", "."]).current_dir(directory.path()).run().expect_success();
    let with_all_empty = |arguments: &[&str]| {
        let help = phasegate([arguments[0], "--help"]).run().stdout;
        let names: Vec<_> =
            help.split([' ', '\n', '=', ']']).filter(|word| word.starts_with("PHASEGATE_")).collect();
        assert!(names.contains(&"PHASEGATE_TIMEOUT"), "{help}");
        let command = phasegate(arguments.iter().copied()).current_dir(directory.path());
        let command = command.env("KUBECONFIG", directory.path().join("absent"));
        names.into_iter().fold(command, |command, name| command.env(name, "")).run()
    };
    let rendered = phasegate(["render", "dev"]).current_dir(directory.path()).run().expect_success().stdout;
    assert_eq!(with_all_empty(&["render", "dev"]).expect_success().stdout, rendered);
    for (line, variable) in [
        ("apply", "PHASEGATE_TRUSTED_KEYS"),
        ("run --listen 127.0.0.1:0", "PHASEGATE_TRUSTED_KEYS"),
        ("promote dev --rev main", "PHASEGATE_TRUSTED_KEYS"),
        ("comment --pr 1", "PHASEGATE_TRUSTED_KEYS"),
        ("resume dev", "PHASEGATE_COMPONENT"),
    ] {
        let refused = with_all_empty(&Vec::from_iter(line.split(' '))).expect_code(2).stderr;
        assert!(refused.contains(&format!("{variable} is empty")), "{line}: {refused}");
    }
    let overridden = with_all_empty(&["apply", "--trusted-keys", "absent.pub"]).expect_code(2).stderr;
    assert!(overridden.contains("absent.pub"), "{overridden}");
}
