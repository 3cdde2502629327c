//! The one-shot commands, each contender on a fresh API server.

use phasegate_rig::{ControlPlane, Process, Scratch, User};
use serde_json::json;

use crate::measure::{program, try_program};
use crate::results::Results;
use crate::workload::{CLUSTER, Workload};

/// How validation, the API server and etcd each refuse a Secret for its size.
const TOO_LARGE: [&str; 3] = ["data: Too long", "Request entity too large", "request is too large"];

pub fn plane() -> ControlPlane {
    ControlPlane::builder().context(CLUSTER).start()
}

pub fn bare(workload: &Workload, results: &mut Results) {
    let (plane, scratch) = (plane(), Scratch::new());
    let rendered = Process::new(crate::phasegate())
        .args(["render", CLUSTER, "-o", "json", "--repo"])
        .arg(workload.repo.path());
    let job = json!({"url": plane.url(), "token": plane.token(User::Product), "ca": plane.ca_bundle(), "objects": rendered.run().expect_success().json()});
    let this = std::env::current_exe().expect("this program has a path");
    results.add(
        "bare client, first",
        program(
            Some(&plane),
            0,
            &[&this, &crate::bare::COMMAND, &scratch.write("job.json", job.to_string())],
        ),
    );
}

pub fn kubectl(workload: &Workload, results: &mut Results) {
    let (plane, manifests) = (plane(), workload.manifests());
    let run = |verb: &str, code| {
        program(
            Some(&plane),
            code,
            &[
                &"kubectl",
                &"--context",
                &CLUSTER,
                &verb,
                &"--server-side",
                &"--force-conflicts",
                &"-f",
                &manifests,
            ],
        )
    };
    results.add("kubectl apply, first", run("apply", 0));
    results.add("kubectl apply, unchanged", run("apply", 0));
    workload.change();
    results.add("kubectl diff, one change", run("diff", 1));
}

pub fn helm(workload: &Workload, results: &mut Results) {
    let (plane, chart) = (plane(), workload.repo.path().join("chart"));
    for (work, verb) in [("helm install", "install"), ("helm upgrade, one change", "upgrade")] {
        match try_program(Some(&plane), 0, &[&"helm", &"--kube-context", &CLUSTER, &verb, &"bench", &chart]) {
            Ok(sample) => results.add(work, sample),
            Err(complaint) if TOO_LARGE.iter().any(|words| complaint.contains(words)) => {
                return results.add_refusal(work, "fails: the release is too large for a Secret");
            }
            Err(complaint) => panic!("{complaint}"),
        }
        workload.change();
    }
}

pub fn phasegate(workload: &Workload, results: &mut Results) {
    let (plane, binary, repo) = (plane(), crate::phasegate(), workload.repo.path());
    let apply =
        || program(Some(&plane), 0, &[&binary, &"apply", &"--no-wait", &"--timeout=1h", &"--repo", &repo]);
    results.add("phasegate apply, first", apply());
    results.add("phasegate apply, unchanged", apply());
    workload.change();
    results
        .add("phasegate diff, one change", program(Some(&plane), 1, &[&binary, &"diff", &"--repo", &repo]));
    results.add("phasegate apply, one change", apply());
}
