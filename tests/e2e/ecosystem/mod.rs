//! How the binary fits in with installers, shells, editors, CI and company networks, and whether its manual is true.

mod command_lines;
mod installing;
mod manual;
mod network;
mod schemas;
mod shells;

use std::path::Path;

use phasegate_manifest::yaml::{self, Dialect};
use phasegate_rig::{Process, Scratch};
use serde_json::Value;

use crate::support::phasegate;

fn read(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn documents(text: &str) -> Vec<Value> {
    let parsed = yaml::parse("example", text, Dialect::Spec).unwrap_or_else(|problem| panic!("{problem}"));
    parsed.documents.into_iter().map(|document| document.value).collect()
}

/// A directory as `init` leaves it.
fn starter() -> Scratch {
    let directory = Scratch::new();
    phasegate(["init"]).current_dir(directory.path()).run().expect_success();
    directory
}

/// Every command that `--help` lists.
fn commands() -> Vec<String> {
    let help = phasegate(["--help"]).run().expect_success().stdout;
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names: Vec<_> = names.filter(|name| !["", "help"].contains(name)).map(str::to_owned).collect();
    assert!(names.iter().any(|name| name == "apply"), "{help}");
    names
}

/// `program`, in a mount namespace of its own where `substitute` stands for the system's file `replaced`.
/// `None`, visibly, where that cannot be had.
fn seeing(substitute: &Path, replaced: &str, program: impl AsRef<Path>) -> Option<Process> {
    let script = r#"mount --bind "$1" "$2" && shift 2 && exec "$@""#;
    let start = || Process::new("unshare").args(["--map-root-user", "--mount", "sh", "-c", script, "sh"]);
    let trial = start().arg(substitute).args([replaced, "true"]).run();
    if trial.code != Some(0) {
        phasegate_rig::skip(&format!("cannot stand in for {replaced}: {}", trial.stderr.trim()));
        return None;
    }
    Some(start().arg(substitute).arg(replaced).arg(program.as_ref()))
}
