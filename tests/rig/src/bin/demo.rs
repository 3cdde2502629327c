//! The tour that `deploy/demo` gives: the daemon brings up two clusters, follows a push, and repairs drift.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Instant;

use phasegate_rig::{
    ControlPlane, Daemon, GitRepo, Gitea, Kubeconfig, Port, Process, Scratch, User, has_condition,
    repository_root,
};
use serde_json::json;

const WEB: &str = "Deployment.apps/shop/web";

/// Fields drop in order, so the daemon goes before what it uses.
struct Demo {
    daemon: Daemon,
    staging: ControlPlane,
    production: ControlPlane,
    repo: GitRepo,
    kubeconfig: Kubeconfig,
    port: Port,
    cache: Scratch,
}

fn main() {
    if std::env::args().any(|argument| argument == "--empty") {
        lend_empty_clusters();
    }
    let demo = Demo::start();
    demo.converge();
    demo.push();
    demo.repair_drift();
    if std::env::args().any(|argument| argument == "--keep") {
        demo.keep();
    } else {
        heading("Stopping. With --keep, everything stays up for you to try");
        demo.daemon.terminate().expect_success();
    }
}

/// What the manual's walks need: clusters with working nodes, and a forge.
fn lend_empty_clusters() -> ! {
    heading("Starting the empty clusters dev and production, and Gitea, on loopback");
    let planes = ["dev", "production"]
        .map(|name| std::thread::spawn(|| ControlPlane::builder().context(name).with_ready_nodes().start()))
        .map(|starting| starting.join().expect("the control plane starts"));
    let kubeconfig = Kubeconfig::merge(planes.iter().map(|plane| plane.kubeconfig_for(User::Admin)));
    let gitea = Gitea::start();
    let user = gitea.create_user("demo");
    let repo = user.create_repo("fleet");
    print_environment(&kubeconfig);
    println!("  export PHASEGATE_FORGE=gitea PHASEGATE_FORGE_TOKEN={}", user.token);
    println!("\nThen follow docs/getting-started.md. Its repository is {}", repo.url());
    println!(
        "The account is {}. Its password is the token for git, and {} in a browser.",
        user.name,
        Gitea::PASSWORD
    );
    loop {
        std::thread::park();
    }
}

fn print_environment(kubeconfig: &Kubeconfig) {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let tools = std::env::split_paths(&path).next().unwrap_or_default();
    heading("Everything stays up until Ctrl-C. In another terminal");
    println!("  export KUBECONFIG='{}'", kubeconfig.path().display());
    println!("  export PATH='{}':'{}':\"$PATH\"", binaries().display(), tools.display());
}

impl Demo {
    fn start() -> Self {
        heading("Starting two empty clusters on loopback");
        println!("etcd, the API server, the controller manager and the scheduler are real.");
        println!("The kubelet and the programs inside the pods are played.");
        let [staging, production] = ["staging", "production"]
            .map(|name| std::thread::spawn(|| ControlPlane::builder().context(name).with_nodes().start()))
            .map(|starting| starting.join().expect("the control plane starts"));
        kubectl(&staging, "get nodes");

        heading("Pushing a copy of repo-layout, and starting the daemon on it");
        let repo = GitRepo::new();
        // There is no management cluster here to make `edge`.
        repo.copy_dir(repository_root().join("repo-layout"), "").remove("clusters/edge.yaml");
        repo.commit_and_push("Describe the fleet");
        let (kubeconfig, port, cache) =
            (Kubeconfig::of(&[&staging, &production]), Port::reserve(), Scratch::new());
        println!("$ phasegate run --repo {} --branch main --interval 2s", repo.url());
        let daemon = phasegate("run", &repo, &kubeconfig)
            .args(["--branch", "main", "--interval", "2s", "--listen", &port.to_string(), "--cache-dir"])
            .arg(cache.path())
            .spawn();
        Self { daemon, staging, production, repo, kubeconfig, port, cache }
    }

    fn converge(&self) {
        self.wait("both clusters run the shop", || {
            [&self.staging, &self.production].iter().all(|plane| {
                plane.get(WEB).is_some_and(|web| has_condition(&web, "Available"))
                    && plane.get("Storefront.shop.example.com/shop/main").is_some()
            })
        });
        heading("The repository gives no order. This is the one in staging's audit log");
        print_first_writes(&self.staging);
        kubectl(&self.staging, "get nodes");
        kubectl(&self.staging, "get daemonsets,deployments --all-namespaces");
    }

    fn push(&self) {
        heading("Pushing a commit that takes production from 3 replicas to 5");
        self.repo
            .replace("layers/env/production.yaml", "replicas: 3", "replicas: 5")
            .commit_and_push("Scale the shop");
        println!("{}", self.repo.git(["show", "--oneline", "--unified=1"]));
        self.wait("production has 5 ready replicas", || {
            self.production.get(WEB).is_some_and(|web| web["status"]["readyReplicas"] == 5)
        });
        kubectl(&self.production, "get deployment web --namespace shop");
    }

    fn repair_drift(&self) {
        heading("Changing production behind git's back");
        kubectl(&self.production, "scale deployment web --namespace shop --replicas 1");
        kubectl(&self.production, "delete service web --namespace shop");
        self.wait("the daemon has repaired both", || {
            let counts = self
                .production
                .get(WEB)
                .map(|web| json!([web["spec"]["replicas"], web["status"]["readyReplicas"]]));
            counts == Some(json!([5, 5])) && self.production.get("Service/shop/web").is_some()
        });
        kubectl(&self.production, "get deployment,service web --namespace shop");
        let status = phasegate("status", &self.repo, &self.kubeconfig).run().expect_success();
        print!("\n$ phasegate status\n{}", status.stdout);
    }

    fn keep(&self) {
        let planes = [&self.staging, &self.production];
        let kubeconfig = Kubeconfig::merge(planes.map(|plane| plane.kubeconfig_for(User::Admin)));
        print_environment(&kubeconfig);
        println!("  cd '{}'", self.repo.path().display());
        println!("  kubectl --context staging get pods --all-namespaces");
        println!("  $EDITOR layers/env/staging.yaml");
        println!("  phasegate diff");
        println!("  git commit --all --message 'Try a change' && git push");
        println!(
            "\nThe daemon listens on http://{} and caches in {}. Its log:",
            self.port,
            self.cache.path().display()
        );
        let mut shown = self.daemon.log().len();
        while self.daemon.is_running() {
            std::thread::sleep(std::time::Duration::from_millis(500));
            let log = self.daemon.log();
            print!("{}", log.get(shown..).unwrap_or_default());
            shown = log.len();
        }
        self.daemon.wait().expect_success();
    }

    fn wait(&self, description: &str, condition: impl FnMut() -> bool) {
        let start = Instant::now();
        self.daemon.wait_until(description, condition);
        println!("\nAfter {:.1} s, {description}.", start.elapsed().as_secs_f64());
    }
}

/// The directory that cargo built both this program and `phasegate` into.
fn binaries() -> PathBuf {
    std::env::current_exe().expect("this program has a path").parent().expect("a directory").to_owned()
}

fn phasegate(command: &str, repo: &GitRepo, kubeconfig: &Kubeconfig) -> Process {
    Process::new(binaries().join("phasegate"))
        .args([command, "--repo", &repo.url(), "--kubeconfig"])
        .arg(kubeconfig.path())
}

fn heading(text: &str) {
    println!("\n== {text}");
}

fn kubectl(plane: &ControlPlane, line: &str) {
    print!("\n$ kubectl --context {} {line}\n{}", plane.context(), plane.kubectl(line.split(' ')).stdout);
}

/// The daemon's first write of each object, leaving out its own records.
fn print_first_writes(plane: &ControlPlane) {
    let mut writes = plane.audit();
    let mut seen = HashSet::new();
    writes.retain(|entry| {
        let is_record = [&entry.namespace, &entry.name].iter().any(|name| *name == "phasegate-system");
        entry.is_by(User::Product)
            && entry.is_write()
            && entry.succeeded()
            && !is_record
            && seen.insert([&entry.resource, &entry.namespace, &entry.name].map(String::clone))
    });
    for write in &writes {
        let offset = write.received.duration_since(writes[0].received).as_secs_f64();
        let name = format!("{}/{}", write.namespace, write.name);
        println!("  {offset:5.2} s  {:32} {}", write.resource, name.trim_start_matches('/'));
    }
}
