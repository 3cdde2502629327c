//! What a fleet costs. The management cluster is real, and the others are simulated.

use phasegate_rig::{ControlPlane, Daemon, GitRepo, Kubeconfig, Process, SimulatedFleet, User};
use serde_json::json;

use crate::fleet_support::repairs;
use crate::support::{config_map, logged, phasegate};

const CLUSTERS: usize = 6;
const LAYER: &str = "components:
  app: {path: app.yaml}
  machines: {path: machines.yaml, target: management}
";

/// `ulimit` is the shell's arguments for the limit on open files.
fn start(ulimit: &str, repo: &GitRepo, kubeconfig: &Kubeconfig) -> Daemon {
    Process::new("sh")
        .args(["-c", &format!(r#"ulimit {ulimit} && exec "$@""#), "sh", env!("CARGO_BIN_EXE_phasegate")])
        .args(["run", "--repo", &repo.url(), "--listen=127.0.0.1:0", "--interval=300ms"])
        .args(["--management-context=management", "--request-timeout=1h", "--timeout=1h"])
        .env("KUBECONFIG", kubeconfig.path())
        .spawn()
}

#[test]
fn clusters_share_their_watches_on_the_management_cluster_and_a_commit_costs_the_others_one_write() {
    let management = ControlPlane::builder().context("management").start();
    let names: Vec<_> = (0..CLUSTERS).map(|number| format!("c{number}")).collect();
    let simulated = SimulatedFleet::start(&management, names.clone());
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let silent = Kubeconfig::new(
        "silent",
        &format!("http://{}", listener.local_addr().unwrap()),
        &management.ca_bundle(),
        "unused",
    );
    let kubeconfig =
        Kubeconfig::merge([management.kubeconfig_for(User::Product), &simulated.kubeconfig(&names), &silent]);
    let repo = GitRepo::new();
    repo.write("layers/base.yaml", LAYER)
        .write("app.yaml", config_map("app", "size: '${{ vars.size }}'"))
        .write(
            "machines.yaml",
            config_map("'${{ cluster.name }}'", "a: git") + &config_map("common", "a: git"),
        );
    for name in &names {
        repo.write(&format!("clusters/{name}.yaml"), "layers: [base]\nvars: {size: small}\n");
    }
    let first = repo.commit_and_push("Add the clusters");
    // Too few for the watches, unless the daemon raises it.
    let daemon = start("-Sn 24", &repo, &kubeconfig);
    let converge = |revision: &str| {
        daemon.wait_until("both inventories of each cluster have converged", || {
            let lines = logged(&daemon, "converged");
            let count = |name: &String| {
                lines.iter().filter(|line| line["cluster"] == *name && line["revision"] == revision).count()
            };
            names.iter().all(|name| count(name) >= 2)
        });
    };
    converge(&first);

    for name in ["c0", "c5", "common"] {
        repairs(&daemon, &management, &format!("ConfigMap/default/{name}"), "a", "git");
    }
    management.delete("ConfigMap/default/c3");
    daemon.wait_until("it is made again", || management.get("ConfigMap/default/c3"));
    let audit = management.audit();
    let watches: Vec<_> = audit.iter().filter(|it| it.is_by(User::Product) && it.verb == "watch").collect();
    // One is for the objects and one for the suspensions. On a busy machine either may have been started again.
    assert!((2..CLUSTERS).contains(&watches.len()), "{watches:#?}");

    let mark = management.audit_mark();
    let second = repo.replace("clusters/c0.yaml", "small", "large").commit_and_push("Change one cluster");
    converge(&second);
    let app = |cluster| simulated.get(cluster, "/api/v1/namespaces/default/configmaps/app").unwrap().0;
    assert_eq!(
        [app("c0")["data"].take(), app("c1")["data"].take()],
        [json!({"size": "large"}), json!({"size": "small"})]
    );
    let writes = management.product_writes_since(mark);
    let saves: Vec<_> = writes.iter().filter(|write| write.resource == "secrets").collect();
    assert_eq!(saves.len(), CLUSTERS, "{saves:#?}");

    // One watch carries every cluster's suspension, and each heeds its own.
    phasegate(["suspend", "c2", "--repo", &repo.url(), "--management-context=management"])
        .env("KUBECONFIG", kubeconfig.path())
        .run()
        .expect_success();
    daemon.wait_until("both its inventories are suspended", || logged(&daemon, "suspended").len() == 2);
    repairs(&daemon, &management, "ConfigMap/default/c4", "a", "git");

    // More clusters than there are turns never answer, and come first.
    for number in 0..40 {
        repo.write(
            &format!("clusters/a{number}.yaml"),
            "connection: {context: silent}\ncomponents: {app: {path: app.yaml}}\nvars: {size: small}\n",
        );
    }
    repo.replace("app.yaml", "size:", "weight:").commit_and_push("Add clusters that hang");
    daemon.wait_until("the others go on", || app("c5")["data"] == json!({"weight": "small"}));
    assert!(!daemon.terminate().expect_success().stderr.contains("open files"));

    start("-n 80", &repo, &kubeconfig).wait_for_log("the limit on open files is too low");
}
