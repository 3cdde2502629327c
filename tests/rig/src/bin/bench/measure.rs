//! What one run of one program costs.

use std::ffi::OsStr;
use std::process::{Command, Stdio};
use std::time::Instant;

use phasegate_rig::{AuditMark, ControlPlane, Scratch, User};

#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub wall_seconds: Option<f64>,
    pub cpu_seconds: Option<f64>,
    pub peak_megabytes: Option<f64>,
    pub requests: Option<f64>,
}

/// Runs a program under GNU time, with an empty home so that no cache of an earlier run helps it.
pub fn program(plane: Option<&ControlPlane>, expected_code: i32, words: &[&dyn AsRef<OsStr>]) -> Sample {
    try_program(plane, expected_code, words).unwrap_or_else(|complaint| panic!("{complaint}"))
}

/// [`program`], for one that may fail. The error ends with what it said.
pub fn try_program(
    plane: Option<&ControlPlane>,
    expected_code: i32,
    words: &[&dyn AsRef<OsStr>],
) -> Result<Sample, String> {
    let home = Scratch::new();
    let mut command = Command::new("time");
    command.args(["--quiet", "--format=%U %S %M", "--output"]).arg(home.join("usage")).args(words);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("HOME", home.path());
    command
        .envs(plane.map(|plane| ("KUBECONFIG", plane.kubeconfig())))
        .stdin(Stdio::null())
        .stdout(Stdio::null());
    let (mark, started) = (plane.map(ControlPlane::audit_mark), Instant::now());
    let output = command.output().expect("GNU time is on PATH");
    let wall_seconds = Some(started.elapsed().as_secs_f64());
    if output.status.code() != Some(expected_code) {
        return Err(format!("{command:?}, {}: {}", output.status, String::from_utf8_lossy(&output.stderr)));
    }
    let usage = std::fs::read_to_string(home.join("usage")).expect("time wrote its figures");
    let usage: Vec<f64> = usage.split_whitespace().map(|figure| figure.parse().expect("a number")).collect();
    let requests = plane.zip(mark).map(|(plane, mark)| requests_since(plane, mark, |_, _| true));
    Ok(Sample {
        wall_seconds,
        cpu_seconds: Some(usage[0] + usage[1]),
        peak_megabytes: Some(usage[2] / 1024.0),
        requests,
    })
}

/// The contender's requests whose verb and resource count.
pub fn requests_since(plane: &ControlPlane, mark: AuditMark, counts: impl Fn(&str, &str) -> bool) -> f64 {
    plane
        .audit_since(mark)
        .iter()
        .filter(|entry| entry.is_by(User::Product) && counts(&entry.verb, &entry.resource))
        .count() as f64
}
