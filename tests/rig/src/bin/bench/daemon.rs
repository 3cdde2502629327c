//! The daemon on a converged cluster: how soon it writes, and what it costs while nothing happens.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use jiff::Timestamp;
use phasegate_rig::{ControlPlane, Daemon, Port, Process};
use serde_json::json;

use crate::measure::{Sample, requests_since};
use crate::results::Results;
use crate::workload::{CHANGED, Workload};

const SECRET: &str = "for the benchmark";
/// Under the number of quick repairs at which the daemon backs off.
const TRIALS: usize = 3;
const IDLE: Duration = Duration::from_secs(10);
const CLOCK_TICKS_PER_SECOND: f64 = 100.0;

pub fn run(workload: &Workload, results: &mut Results) {
    let (plane, port) = (crate::online::plane(), Port::reserve());
    let command = |verb: &str| {
        Process::new(crate::phasegate())
            .args([verb, "--repo", &workload.repo.url()])
            .env("KUBECONFIG", plane.kubeconfig())
    };
    command("apply")
        .args(["--no-wait", "--timeout=1h"])
        .timeout(Duration::from_secs(3600))
        .run()
        .expect_success();
    play_deployment_controller(&plane, workload);
    let daemon = command("run")
        .args(["--interval", "1h", "--listen", &port.to_string()])
        .env("PHASEGATE_WEBHOOK_SECRET", SECRET)
        .spawn();
    daemon.wait_for_log("converged");

    for _ in 0..TRIALS {
        workload.change();
        results.add("daemon, webhook to write", time_to_write(&plane, &daemon, || deliver_push(&port)));
        let drift = || drop(plane.merge_patch("someone", CHANGED, &json!({"data": {"VERSION": "edited"}})));
        results.add("daemon, drift to write", time_to_write(&plane, &daemon, drift));
    }

    let (mark, before) = (plane.audit_mark(), cpu_seconds(&daemon));
    std::thread::sleep(IDLE);
    let requests =
        Some(requests_since(&plane, mark, |verb, resource| verb != "watch" && resource != "leases"));
    let (cpu_seconds, peak_megabytes) = (Some(cpu_seconds(&daemon) - before), Some(peak_megabytes(&daemon)));
    results
        .add("daemon, idle for 10 s", Sample { wall_seconds: None, cpu_seconds, peak_megabytes, requests });
}

fn play_deployment_controller(plane: &ControlPlane, workload: &Workload) {
    let available = json!([{"type": "Available", "status": "True"}]);
    let status = json!({"status": {"observedGeneration": 1, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2, "availableReplicas": 2, "conditions": available}});
    for (namespace, name) in workload.deployments() {
        let path = format!("/apis/apps/v1/namespaces/{namespace}/deployments/{name}/status");
        assert!(plane.request("PATCH", &path, Some(("application/merge-patch+json", &status))).is_success());
    }
}

/// Until the API server receives the daemon's write, by the server's audit log.
fn time_to_write(plane: &ControlPlane, daemon: &Daemon, cause: impl FnOnce()) -> Sample {
    // Reading the audit log takes CPU, so the daemon is left to finish before and after.
    let rest = || std::thread::sleep(Duration::from_secs(2));
    rest();
    let (mark, started) = (plane.audit_mark(), Timestamp::now());
    cause();
    rest();
    let write = daemon.wait_until("it writes", || {
        plane.product_writes_since(mark).into_iter().find(|entry| entry.name == "app-0")
    });
    Sample { wall_seconds: Some(write.received.duration_since(started).as_secs_f64()), ..Sample::default() }
}

fn deliver_push(port: &Port) {
    let body = r#"{"ref":"refs/heads/main"}"#;
    let head = format!(
        "POST /webhook HTTP/1.0\r\nX-Gitlab-Event: Push Hook\r\nX-Gitlab-Token: {SECRET}\r\nContent-Length: {}",
        body.len()
    );
    let (mut stream, mut answer) =
        (TcpStream::connect(port.to_string()).expect("the daemon listens"), String::new());
    stream
        .write_all(format!("{head}\r\n\r\n{body}").as_bytes())
        .and_then(|()| stream.read_to_string(&mut answer))
        .expect("it answers");
    assert!(answer.contains(" 202 "), "{answer}");
}

fn cpu_seconds(daemon: &Daemon) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", daemon.id())).expect("the daemon runs");
    stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().expect("ticks")).sum::<f64>()
        / CLOCK_TICKS_PER_SECOND
}

fn peak_megabytes(daemon: &Daemon) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", daemon.id())).expect("the daemon runs");
    let kilobytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<f64>().ok());
    kilobytes.expect("a peak") / 1024.0
}
