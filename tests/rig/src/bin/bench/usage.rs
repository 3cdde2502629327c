//! What a running program uses, as Linux tells it.

use phasegate_rig::Daemon;

const CLOCK_TICKS_PER_SECOND: f64 = 100.0;

pub fn cpu_seconds(daemon: &Daemon) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", daemon.id())).expect("the daemon runs");
    stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().expect("ticks")).sum::<f64>()
        / CLOCK_TICKS_PER_SECOND
}

pub fn peak_megabytes(daemon: &Daemon) -> f64 {
    status(daemon, "VmHWM:") / 1024.0
}

pub fn megabytes(daemon: &Daemon) -> f64 {
    status(daemon, "VmRSS:") / 1024.0
}

pub fn threads(daemon: &Daemon) -> f64 {
    status(daemon, "Threads:")
}

/// All but a dozen are connections.
pub fn open_files(daemon: &Daemon) -> f64 {
    std::fs::read_dir(format!("/proc/{}/fd", daemon.id())).expect("the daemon runs").count() as f64
}

fn status(daemon: &Daemon, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", daemon.id())).expect("the daemon runs");
    let figure =
        status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok());
    figure.expect("the daemon runs")
}
