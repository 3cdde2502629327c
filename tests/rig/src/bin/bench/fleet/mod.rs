//! One daemon with many clusters, a few of them real. It fails unless every cluster gets every change.

mod figures;
mod members;
mod pull_request;
mod repository;

use std::cell::Cell;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use phasegate_rig::{Daemon, Port, Process, eventually_within, http_get};

use self::figures::Figures;
use self::members::{MANAGEMENT, Members};
use crate::daemon::{SECRET, deliver_push, play_deployment_controller};
use crate::usage;
use crate::workload::Workload;

const TRIALS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(900);

pub struct Options {
    pub sizes: Vec<usize>,
    /// Whether each cluster has its kubeconfig, and an object of its own, in a management cluster.
    pub is_provisioned: bool,
    pub idle: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { sizes: vec![100, 1000], is_provisioned: false, idle: Duration::from_secs(30) }
    }
}

/// Returns markdown.
pub fn run(options: &Options) -> String {
    let mut figures = Figures::default();
    for size in options.sizes.iter().copied() {
        figures.begin(size);
        let members = Members::start(size);
        figures.add("Real API servers", 0, [members.real.len() as f64]);
        figures.add("Simulated API servers", 0, [(size - members.real.len()) as f64]);
        let workload = repository::create(&members, options.is_provisioned);
        if options.is_provisioned {
            members.register();
        }
        Subject::start(&members, &workload, options.is_provisioned).measure(options.idle, &mut figures);
        pull_request::measure(&members, &workload, &mut figures);
    }
    let reached = if options.is_provisioned { "a simulated management cluster" } else { "one kubeconfig" };
    format!(
        "One daemon, {} apps in each cluster, reached through {reached}, and idle for {:?}. A commit's figures are the \
         median of {TRIALS}, with the least and the most.\n\n{}",
        repository::APPS,
        options.idle,
        figures.table()
    )
}

/// The daemon that is measured.
struct Subject<'a> {
    members: &'a Members,
    workload: &'a Workload,
    daemon: Daemon,
    port: Port,
    most_files: Cell<f64>,
    most_threads: Cell<f64>,
}

impl<'a> Subject<'a> {
    fn start(members: &'a Members, workload: &'a Workload, is_provisioned: bool) -> Self {
        let port = Port::reserve();
        // That is the limit which most systems start a program with.
        let daemon = Process::new("sh")
            .args(["-c", r#"ulimit -Sn 1024 && exec "$@""#, "sh"])
            .arg(crate::phasegate())
            .args(["run", "--repo", &workload.repo.url(), "--interval=1h", "--listen", &port.to_string()])
            .args(is_provisioned.then(|| format!("--management-context={MANAGEMENT}")))
            .env("KUBECONFIG", members.kubeconfig.path())
            .env("PHASEGATE_WEBHOOK_SECRET", SECRET)
            .spawn();
        Self { members, workload, daemon, port, most_files: Cell::default(), most_threads: Cell::default() }
    }

    fn measure(self, idle: Duration, figures: &mut Figures) {
        let started = Instant::now();
        self.converge(|| self.members.real.iter().for_each(play_deployment_controller));
        figures.add("First convergence, s", 1, [started.elapsed().as_secs_f64()]);
        figures.add("First convergence: CPU, s", 1, [usage::cpu_seconds(&self.daemon)]);
        self.last_receipt(&self.members.names, "own", "v0");
        self.change_every_cluster(figures);
        self.change_one_cluster(figures);
        self.rest(idle, figures);
        figures.add("Peak memory, MB", 0, [usage::peak_megabytes(&self.daemon)]);
        figures.add("Most open files seen", 0, [self.most_files.get()]);
        figures.add("Most threads seen", 0, [self.most_threads.get()]);
        let log = self.daemon.log();
        let errors = log.lines().filter(|line| line.contains("ERROR")).inspect(|line| eprintln!("{line}"));
        figures.add("Errors logged", 0, [errors.count() as f64]);
        self.daemon.terminate().expect_success();
    }

    fn change_every_cluster(&self, figures: &mut Figures) {
        let trial = |trial| {
            self.workload.change();
            let (pushed, cpu_seconds) = self.roll_out();
            let last = self.last_receipt(&self.members.names, "app-0", &format!("v{trial}"));
            (last.duration_since(pushed).as_secs_f64(), cpu_seconds)
        };
        let (wall, cpu): (Vec<_>, Vec<_>) = (1..=TRIALS).map(trial).unzip();
        figures.add("Commit to every cluster: webhook to the last write, s", 2, wall);
        figures.add("Commit to every cluster: CPU, s", 2, cpu);
    }

    fn change_one_cluster(&self, figures: &mut Figures) {
        let (cluster, mut trials) = (self.members.singled_out(), Vec::new());
        let elsewhere = || self.members.count(Some(cluster), |requests| requests.others);
        for version in (1..=TRIALS).map(|trial| format!("v{trial}")) {
            repository::change_one(self.workload, cluster, &version);
            self.workload.repo.push();
            let (before, (pushed, cpu_seconds)) = (elsewhere(), self.roll_out());
            let written = self.last_receipt(&[cluster.to_owned()], "own", &version);
            trials.push([written.duration_since(pushed).as_secs_f64(), cpu_seconds, elsewhere() - before]);
        }
        let column = |nth: usize| trials.iter().map(move |trial| trial[nth]);
        figures.add("Commit to one cluster: webhook to the write, s", 2, column(0));
        figures.add("Commit to one cluster: CPU, s", 2, column(1));
        figures.add("Commit to one cluster: requests to all others, but for Leases", 0, column(2));
    }

    fn rest(&self, idle: Duration, figures: &mut Figures) {
        let totals = || {
            let (leases, others) =
                (self.members.count(None, |it| it.leases), self.members.count(None, |it| it.others));
            [usage::cpu_seconds(&self.daemon), leases, others]
        };
        let before = totals();
        std::thread::sleep(idle);
        let after = totals();
        figures.add("Idle: CPU, s", 2, [after[0] - before[0]]);
        figures.add("Idle: Lease renewals", 0, [after[1] - before[1]]);
        figures.add(
            "Idle: requests of the periodic verification, or any others but watches",
            0,
            [after[2] - before[2]],
        );
        figures.add("Idle: memory, MB", 0, [usage::megabytes(&self.daemon)]);
        figures.add("Idle: open files", 0, [usage::open_files(&self.daemon)]);
        figures.add("Idle: threads", 0, [usage::threads(&self.daemon)]);
    }

    /// Tells the daemon of the head. Returns when that was, and the CPU time until every cluster was on it.
    fn roll_out(&self) -> (Timestamp, f64) {
        let (before, pushed) = (usage::cpu_seconds(&self.daemon), Timestamp::now());
        deliver_push(&self.port);
        self.converge(|| {});
        (pushed, usage::cpu_seconds(&self.daemon) - before)
    }

    /// Waits until the daemon says that every cluster is healthy on the head.
    fn converge(&self, meanwhile: impl Fn()) {
        let (head, url) = (self.workload.repo.head(), format!("http://{}/api/v1/status", self.port));
        eventually_within(PATIENCE, "every cluster is healthy on the head", || {
            // Asking takes CPU from what is measured.
            std::thread::sleep(Duration::from_millis(250));
            self.most_files.update(|most| most.max(usage::open_files(&self.daemon)));
            self.most_threads.update(|most| most.max(usage::threads(&self.daemon)));
            meanwhile();
            let status = http_get(&url)?.json();
            let clusters = status["clusters"].as_array().filter(|all| all.len() == self.members.names.len());
            let mut clusters = clusters.ok_or("some are not on the board")?.iter();
            let behind = clusters
                .find(|it| it["health"] != "healthy" || it["revision"] != head || it["has_head"] != true);
            behind.map_or(Ok(()), |cluster| Err(cluster.to_string()))
        });
    }

    /// The clusters' own word that each has a change, and when the last got it.
    fn last_receipt(&self, clusters: &[String], config_map: &str, version: &str) -> Timestamp {
        let receipt = |cluster: &String| {
            let received = self.members.received(cluster, config_map, version);
            received.unwrap_or_else(|| panic!("{cluster} did not get {version} of {config_map}"))
        };
        clusters.iter().map(receipt).max().expect("a cluster")
    }
}
