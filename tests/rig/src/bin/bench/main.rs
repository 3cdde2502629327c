//! The benchmark: phasegate beside kubectl, Helm, kustomize and a bare client. `tests/bench` runs it.

mod bare;
mod chart;
mod daemon;
mod fleet;
mod measure;
mod offline;
mod online;
mod results;
mod spread;
mod usage;
mod workload;

use std::path::PathBuf;
use std::time::Duration;

use results::Results;
use workload::Workload;

const USAGE: &str = "usage: tests/bench [--rounds N] [--apps N] [--chart FILE] [bare kubectl helm phasegate daemon build validate]
       tests/bench [--clusters N,N] [--provisioned] [--idle SECONDS] fleet";
/// Those that have rounds.
const PARTS: [&str; 7] = ["bare", "kubectl", "helm", "phasegate", "daemon", "build", "validate"];

fn main() {
    let mut arguments = std::env::args().skip(1);
    let (mut rounds, mut apps, mut chart, mut parts) = (3, 500, None, Vec::new());
    let mut fleet = fleet::Options::default();
    let number = |text: &str| text.parse().ok().filter(|number: &usize| *number > 0).expect(USAGE);
    while let Some(argument) = arguments.next() {
        let mut value = || arguments.next().expect(USAGE);
        match argument.as_str() {
            bare::COMMAND => return bare::send_all(),
            "--rounds" => rounds = number(&value()),
            "--apps" => apps = number(&value()),
            "--chart" => chart = Some(value()),
            "--clusters" => fleet.sizes = value().split(',').map(number).collect(),
            "--provisioned" => fleet.is_provisioned = true,
            "--idle" => fleet.idle = Duration::from_secs(number(&value()) as u64),
            "fleet" => parts.push("fleet"),
            part => parts.push(*PARTS.iter().find(|known| **known == part).expect(USAGE)),
        }
    }
    let mut results = Results::default();
    // Contenders take turns within a round, so that a machine that slows down slows them all.
    for round in 1..=rounds {
        for part in PARTS.into_iter().filter(|part| parts.is_empty() || parts.contains(part)) {
            eprintln!("round {round} of {rounds}: {part}");
            match part {
                "bare" => online::bare(&Workload::new(apps), &mut results),
                "kubectl" => online::kubectl(&Workload::new(apps), &mut results),
                "helm" => online::helm(&Workload::new(apps), &mut results),
                "phasegate" => online::phasegate(&Workload::new(apps), &mut results),
                "daemon" => daemon::run(&Workload::new(apps), &mut results),
                "build" => offline::build(&mut results),
                _ => offline::validate(&Workload::new(apps), &mut results),
            }
        }
    }
    if !results.is_empty() {
        println!(
            "{apps} apps, {rounds} rounds: the median, with the least and the most.\n\n{}\n{}",
            results.table(),
            results.ratios()
        );
    }
    if let Some(file) = chart {
        std::fs::write(file, chart::svg(&results)).expect("the chart can be written");
    }
    if parts.is_empty() || parts.contains(&"fleet") {
        println!("{}", fleet::run(&fleet));
    }
}

/// The `phasegate` that cargo built beside this program.
fn phasegate() -> PathBuf {
    std::env::current_exe().expect("this program has a path").with_file_name("phasegate")
}
