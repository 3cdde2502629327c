//! Against the real git, sshd, Gitea and helm.

mod air_gap;
mod cache;
mod capabilities;
mod commits;
mod helm;
mod merges;
mod servers;
mod signatures;
mod vendor_bases;
mod vendor_charts;
mod vendoring;
mod working_tree;

use std::fmt::Display;

use phasegate_manifest::RepoPath;
use phasegate_rig::GitRepo;
use phasegate_source::{Snapshot, Source, SourceOptions};

fn path(text: &str) -> RepoPath {
    RepoPath::new(text).unwrap()
}

#[track_caller]
fn read(snapshot: &Snapshot, file: &str) -> String {
    snapshot.files.read_text(&path(file)).unwrap()
}

/// A repository with one pushed commit, whose `file` holds `one`.
fn pushed() -> GitRepo {
    let repo = GitRepo::new();
    repo.write("file", "one").commit_and_push("one");
    repo
}

fn open(repo: &str) -> Source {
    Source::open(repo, SourceOptions::default()).unwrap()
}

/// Asserts that `result` is an error that says each of `parts`, and returns its message.
#[track_caller]
fn assert_says<T>(result: Result<T, impl Display>, parts: &[&str]) -> String {
    let Err(error) = result else { panic!("expected an error that says {parts:?}") };
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "expected {parts:?} in: {message}");
    message
}
