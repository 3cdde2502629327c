//! The main job, done by the binary in `PHASEGATE_BINARY`. tests/install names each installed one there.

use std::path::PathBuf;

use phasegate_rig::{ControlPlane, ForwardProxy, GitHttpsServer, GitRepo, Process};

use super::seeing;
use super::shells::unheard;

#[test]
fn an_installed_binary_starts_a_repository_applies_it_and_follows_it() {
    let binary =
        std::env::var_os("PHASEGATE_BINARY").map_or(env!("CARGO_BIN_EXE_phasegate").into(), PathBuf::from);
    let (plane, repo, proxy) =
        (ControlPlane::builder().context("dev").start(), GitRepo::new(), ForwardProxy::start());
    let within = |command: Process| command.current_dir(repo.path()).env("KUBECONFIG", plane.kubeconfig());
    let run = |argument| within(Process::new(&binary)).arg(argument).run().expect_success().stdout;
    let greeting = || plane.get("ConfigMap/phasegate-hello/hello").unwrap()["data"]["greeting"].clone();

    assert!(run("--version").starts_with(concat!("phasegate ", env!("CARGO_PKG_VERSION"), " (")));
    run("init");
    assert_eq!(run("validate"), "valid: 1 cluster, 2 objects\n");
    within(unheard(&binary)).arg("diff").run().expect_code(1);
    run("apply");
    assert_eq!(greeting(), "Hello from dev");
    repo.replace("clusters/dev.yaml", "Hello from dev", "Hello again").commit_and_push("Greet again");
    for line in ["apply", "status", "suspend dev", "resume dev"] {
        within(unheard(&binary)).args(line.split(' ')).run().expect_success();
    }
    assert_eq!(greeting(), "Hello again");

    let git = GitHttpsServer::start(&repo);
    let untrusting =
        Process::new(&binary).args(["validate", "--repo", &git.url()]).env("HTTPS_PROXY", proxy.url());
    assert!(untrusting.run().expect_code(2).stderr.contains("cannot trust"));
    proxy.take_tunnels();

    // No variable names the git server's CA. A built-in OpenSSL has to find the system's bundle by itself.
    let daemon = seeing(git.ca_file(), "/etc/ssl/certs/ca-certificates.crt", &binary)
        .unwrap_or_else(|| Process::new(&binary).env("SSL_CERT_FILE", git.ca_file()));
    let daemon = within(daemon)
        .args([
            "run",
            "--repo",
            &git.url(),
            "--branch",
            "main",
            "--interval",
            "200ms",
            "--listen",
            "127.0.0.1:0",
        ])
        .env("PHASEGATE_GIT_TOKEN", git.token())
        .env("HTTPS_PROXY", proxy.url())
        .spawn();
    repo.replace("clusters/dev.yaml", "Hello again", "Hello by proxy").commit_and_push("Greet by proxy");
    daemon.wait_until("the commit is applied", || greeting() == "Hello by proxy");
    daemon.terminate().expect_success();
    let tunnels = proxy.take_tunnels();
    for url in [git.url(), plane.url()] {
        assert!(tunnels.iter().any(|target| url.contains(target)), "{url} is not among {tunnels:?}");
    }

    repo.replace("clusters/dev.yaml", "Hello by proxy", "Hello unheard");
    let daemon = within(unheard(&binary)).args(["run", "--listen", "127.0.0.1:0"]).spawn();
    daemon.wait_until("the working tree is applied", || greeting() == "Hello unheard");
    daemon.terminate().expect_success();
}
