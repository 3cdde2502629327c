//! The daemon on a converged cluster: how soon it writes, and what it costs while nothing happens.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use jiff::Timestamp;
use phasegate_rig::{ControlPlane, Daemon, Port, Process, available};
use serde_json::json;

use crate::measure::{Sample, requests_since};
use crate::results::Results;
use crate::usage::{cpu_seconds, peak_megabytes};
use crate::workload::{CHANGED, Workload};

pub const SECRET: &str = "for the benchmark";
/// Under the number of quick repairs at which the daemon backs off.
const TRIALS: usize = 3;
const IDLE: Duration = Duration::from_secs(10);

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
    play_deployment_controller(&plane);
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

pub fn play_deployment_controller(plane: &ControlPlane) {
    for deployment in plane.list("Deployment.apps").iter().filter(|it| it["status"]["replicas"].is_null()) {
        let [namespace, name] =
            ["namespace", "name"].map(|key| deployment["metadata"][key].as_str().expect("text"));
        let path = format!("/apis/apps/v1/namespaces/{namespace}/deployments/{name}/status");
        let patch = json!({"status": available(deployment)});
        assert!(plane.request("PATCH", &path, Some(("application/merge-patch+json", &patch))).is_success());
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

pub fn deliver_push(port: &Port) {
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
