//! Names the commit in `--version`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// `git archive` writes the commit here: see .gitattributes.
const ARCHIVED: &str = "$Format:%H$";

fn main() {
    println!("cargo::rerun-if-env-changed=PHASEGATE_COMMIT");
    let commit = env::var("PHASEGATE_COMMIT")
        .ok()
        .filter(|commit| !commit.is_empty())
        .or_else(|| ARCHIVED.get(..12).filter(|_| !ARCHIVED.starts_with('$')).map(str::to_owned))
        .or_else(checked_out);
    let commit = commit.as_deref().unwrap_or("unknown commit");
    println!("cargo::rustc-env=PHASEGATE_VERSION={} ({commit})", env!("CARGO_PKG_VERSION"));
}

fn checked_out() -> Option<String> {
    // Without this, sources that were copied into another repository would take its commit.
    fs::metadata(".git").ok()?;
    let commit = git(&["rev-parse", "--short=12", "HEAD"])?;
    let changes = git(&["status", "--porcelain", "--", "daemon", "Cargo.toml", "Cargo.lock"])?;

    // A change to these links the binary again anyway. A commit alone does so only for a release.
    let crates = fs::read_dir("daemon").ok()?.flatten().map(|entry| entry.path().join("src"));
    let mut watched: Vec<PathBuf> = crates.chain(["daemon/app".into(), "Cargo.lock".into()]).collect();
    if env::var("PROFILE").is_ok_and(|profile| profile == "release") {
        let heads = ["HEAD", "refs/heads", "packed-refs", "reftable"];
        watched.extend(
            heads.iter().filter_map(|name| git(&["rev-parse", "--git-path", name])).map(PathBuf::from),
        );
    }
    // Cargo takes a missing path for one that always changes.
    for path in watched.iter().filter(|path| Path::exists(path)) {
        println!("cargo::rerun-if-changed={}", path.display());
    }
    Some(if changes.is_empty() { commit } else { format!("{commit}-dirty") })
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").arg("--no-optional-locks").args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
