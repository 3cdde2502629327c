//! The commands that need no cluster.

use phasegate_manifest::yaml::{self, Dialect};
use phasegate_rig::{ControlPlane, Process, Scratch, repository_root};

use crate::support::{actions, phasegate};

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
