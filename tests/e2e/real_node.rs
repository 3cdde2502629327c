//! The image and the manifests of `deploy/`, on a real kubelet. `real_node/` is the repository that it follows.

use phasegate_rig::{
    AuditEntry, GitHttpsServer, GitRepo, Process, RealNode, Scratch, corpus, eventually, http_get,
    repository_root,
};
use serde_json::Value;

const ACCOUNT: &str = "system:serviceaccount:phasegate-system:phasegate";
const SPEC: &str = "clusters/management.yaml";

#[test]
fn the_installed_daemon_brings_up_its_own_node_and_then_replaces_itself() {
    let Some(dns) = corpus("addons/coredns") else { return };
    RealNode::run(|node| {
        build_images(node);
        let repo = GitRepo::new();
        let server = GitHttpsServer::start(&repo);
        repo.copy_dir(repository_root().join("tests/e2e/real_node"), "");
        repo.copy_dir(repository_root().join("deploy"), "deploy");
        // There is no resolver to forward to.
        repo.copy_dir(dns, "components/dns")
            .replace("components/dns/coredns.yaml", "        forward . /etc/resolv.conf\n", "")
            .replace("components/dns/coredns.yaml", "        loop\n", "");
        repo.write("install/kustomization.yaml", installation("../deploy/host-network", &server.url()));
        let first = repo.commit_and_push("Describe the management cluster");

        assert!(!node.is_ready(), "the node is ready without a CNI");
        install(node, &repo, &server);
        customer_reads(node, "first greeting");
        converged(node, &first);
        assert!(node.is_ready());
        assert!(node.plane.get("Offer.shop.example.com/shop/opening").is_some());
        assert_brought_up_in_order(&node.plane.audit());
        let pod = only_pod(node);
        assert_eq!(pod["status"]["podIP"], RealNode::ADDRESS);
        assert_eq!(node.plane.list("ReplicaSet.apps/phasegate-system").len(), 1, "taking over restarted it");

        repo.replace(SPEC, "first greeting", "second greeting").commit_and_push("Change the app");
        customer_reads(node, "second greeting");

        // On the pod network it meets the restricted Pod Security level, and finds git through cluster DNS.
        repo.write("install/kustomization.yaml", installation("../deploy", &node.expose(&server.url())));
        repo.commit_and_push("Move the daemon to the pod network");
        eventually(
            "a pod on the pod network has taken its place",
            || matches!(&node.plane.list("Pod/phasegate-system")[..], [only] if only["spec"]["hostNetwork"] != true),
        );

        // A commit that breaks the daemon leaves the old pod there to take its fix.
        repo.replace("install/kustomization.yaml", "newTag: test", "newTag: absent")
            .commit_and_push("Break it");
        eventually("the new pod has no image", || {
            let pods = node.plane.list("Pod/phasegate-system");
            pods.iter()
                .any(|pod| pod["status"]["containerStatuses"][0]["state"].to_string().contains("ImagePull"))
        });
        repo.replace("install/kustomization.yaml", "newTag: absent", "newTag: test");
        let last = repo.replace(SPEC, "second greeting", "third greeting").commit_and_push("Change the app");
        converged(node, &last);
        customer_reads(node, "third greeting");
        let namespace = node.plane.get("Namespace/phasegate-system").unwrap();
        assert_eq!(namespace["metadata"]["labels"]["pod-security.kubernetes.io/enforce"], "restricted");
        assert_eq!(only_pod(node)["status"]["containerStatuses"][0]["restartCount"], 0);
    });
}

fn build_images(node: &RealNode) {
    let (deploy, context) = (repository_root().join("deploy"), Scratch::new());
    Process::new(deploy.join("stage-image"))
        .arg(context.path())
        .env("BINARY", env!("CARGO_BIN_EXE_phasegate"))
        .env("RUSTUP_HOME", option_env!("RUSTUP_HOME").unwrap_or(concat!(env!("HOME"), "/.rustup")))
        .env("CARGO_HOME", option_env!("CARGO_HOME").unwrap_or(concat!(env!("HOME"), "/.cargo")))
        .run()
        .expect_success();
    node.build_image("localhost/phasegate:test", &deploy.join("Containerfile"), context.path());
    node.build_image_of("localhost/busybox:1", "busybox");
    node.build_image_of("docker.io/coredns/coredns:1.13.1", "coredns");
}

/// The kustomization that docs/installing.md has people write.
fn installation(base: &str, url: &str) -> String {
    format!(
        "resources: [{base}]
images:
  - {{name: phasegate, newName: localhost/phasegate, newTag: test}}
configMapGenerator:
  - name: phasegate
    namespace: phasegate-system
    behavior: merge
    literals:
      - PHASEGATE_REPO={url}
      - PHASEGATE_INTERVAL=500ms
      - PHASEGATE_GIT_TOKEN_FILE=/etc/phasegate/git-token
      - PHASEGATE_GIT_CA_FILE=/etc/phasegate/git-ca.crt
"
    )
}

fn install(node: &RealNode, repo: &GitRepo, server: &GitHttpsServer) {
    node.plane.kubectl(["create", "namespace", "phasegate-system"]);
    node.plane
        .kubectl_command()
        .args(["--namespace=phasegate-system", "create", "secret", "generic", "phasegate"])
        .arg("--from-file=git-token=/dev/stdin")
        .arg(format!("--from-file=git-ca.crt={}", server.ca_file().display()))
        .stdin(server.token())
        .run()
        .expect_success();
    node.plane.kubectl(["apply", "-k", repo.path().join("install").to_str().unwrap()]);
}

/// As the daemon tells it through its own Service.
fn converged(node: &RealNode, revision: &str) {
    let service = node.plane.get("Service/phasegate-system/phasegate").unwrap();
    let url = format!("http://{}/api/v1/status", service["spec"]["clusterIP"].as_str().unwrap());
    eventually("the daemon has converged", || {
        let cluster = http_get(&url)?.json()["clusters"][0].take();
        let is_done = cluster["revision"] == revision && cluster["health"] == "healthy";
        is_done.then_some(()).ok_or(cluster.to_string())
    });
}

fn customer_reads(node: &RealNode, greeting: &str) {
    eventually(&format!("a pod reads {greeting:?} from a Service, by name"), || {
        node.logs("shop", "customer").lines().any(|line| line == greeting)
    });
}

fn only_pod(node: &RealNode) -> Value {
    eventually("the daemon has one pod", || match &node.plane.list("Pod/phasegate-system")[..] {
        [only] => Some(only.clone()),
        _ => None,
    })
}

fn assert_brought_up_in_order(audit: &[AuditEntry]) {
    let first = |what: &str, matches: &dyn Fn(&AuditEntry) -> bool| {
        let found = audit.iter().filter(|entry| entry.is_write() && entry.succeeded() && matches(entry));
        (what.to_owned(), found.map(|entry| entry.received).min().unwrap_or_else(|| panic!("never: {what}")))
    };
    let written = |resource: &str, name: &str| {
        first(&format!("its account wrote {name}"), &|entry| {
            entry.user == ACCOUNT && entry.resource == resource && entry.name == name
        })
    };
    let ready = |name: &str, field: &str| {
        first(&format!("{name} is ready"), &|entry| entry.name == name && entry.status[field] == 1)
    };
    let steps = [
        written("customresourcedefinitions", "offers.shop.example.com"),
        written("daemonsets", "cni"),
        ready("cni", "numberReady"),
        written("deployments", "coredns"),
        ready("coredns", "readyReplicas"),
        written("deployments", "web"),
    ];
    assert!(steps.is_sorted_by_key(|(_, at)| at), "out of order: {steps:#?}");
}
