use std::fs;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use phasegate_rig::{GitRepo, PATIENCE, Process, Scratch};
use phasegate_source::{Source, SourceOptions};

use crate::{assert_says, open, path, pushed, read};

#[test]
fn a_working_trees_revision_says_whether_its_own_part_differs_from_head() {
    let repo = GitRepo::new();
    repo.write("fleet/file", "one").write(".gitignore", "*.swp\n/scratch");
    let options = SourceOptions { path: Some("fleet".into()), ..Default::default() };
    let source = Source::open(repo.path().to_str().unwrap(), options).unwrap();
    let revision = || source.snapshot(None).unwrap().revision;
    assert_eq!(revision(), "working-tree");
    let head = repo.commit("one");
    repo.write("fleet-other/file", "").write("fleet/.file.swp", "").write("scratch/file", "");
    assert_eq!(revision(), head);
    assert_eq!(
        open(repo.path().join("scratch").to_str().unwrap()).snapshot(None).unwrap().revision,
        "working-tree"
    );
    repo.write("fleet/new/file", "");
    assert_eq!(revision(), format!("{head}-dirty"));
    repo.remove("fleet/new").write("fleet/file", "edited");
    assert_eq!(revision(), format!("{head}-dirty"));

    assert_eq!(read(&source.snapshot(None).unwrap(), "file"), "edited");
    assert_eq!(read(&source.snapshot(Some("main")).unwrap(), "file"), "one");
    assert_says(source.snapshot(Some("nope")), &["no branch, tag or commit `nope`"]);
    assert!(source.is_working_tree());
    assert_eq!(source.remote_url(), Some(repo.url()));
}

#[test]
fn gits_own_directory_is_hidden_and_a_bare_repository_is_refused() {
    let repo = pushed();
    let files = open(repo.path().to_str().unwrap()).snapshot(None).unwrap().files;
    assert_eq!(files.list(&path("")).unwrap(), [path("file")]);
    assert_says(files.read(&path(".git/config")), &["does not exist"]);
    assert_says(
        Source::open(repo.bare_path().to_str().unwrap(), SourceOptions::default()),
        &["bare", &repo.url()],
    );
}

#[test]
fn a_plain_directory_has_no_commits_a_fifo_is_an_error_and_so_is_vanishing() {
    let scratch = Scratch::new();
    scratch.write("fleet/file", "one");
    Process::new("mkfifo").arg(scratch.join("fleet/pipe.yaml")).run().expect_success();
    let source = open(scratch.join("fleet").to_str().unwrap());
    let snapshot = source.snapshot(None).unwrap();
    assert_eq!(snapshot.revision, "working-tree");
    assert_says(snapshot.files.read(&path("pipe.yaml")), &["pipe.yaml", "FIFO"]);
    assert_says(source.snapshot(Some("main")), &["not in a git repository"]);
    assert_eq!(source.remote_url(), None);
    fs::remove_dir_all(scratch.join("fleet")).unwrap();
    assert_says(source.snapshot(None), &["is not a directory"]);
}

#[test]
fn a_watch_hears_edits_but_not_reads_or_git_and_ends_with_its_guard() {
    let repo = pushed();
    let (source, (changed, changes)) = (open(repo.path().to_str().unwrap()), mpsc::channel());
    let guard = source.watch(move || changed.send(()).unwrap()).unwrap();
    read(&source.snapshot(None).unwrap(), "file");
    repo.commit("empty");
    assert_eq!(changes.recv_timeout(Duration::from_millis(500)), Err(RecvTimeoutError::Timeout));

    for file in 0..200 {
        repo.write(&format!("new/{file}"), "text");
    }
    changes.recv_timeout(PATIENCE).unwrap();
    drop(guard);
    assert!(changes.iter().count() < 20);
    assert_says(open(&repo.url()).watch(|| {}), &["not a working tree"]);
}

#[test]
fn a_submodule_that_is_not_checked_out_is_an_error_and_not_an_empty_directory() {
    let repo = pushed();
    repo.git(["update-index", "--add", "--cacheinfo", &format!("160000,{},module", repo.head())]);
    fs::create_dir(repo.path().join("module")).unwrap();
    let files = open(repo.path().to_str().unwrap()).snapshot(None).unwrap().files;
    assert_says(files.list(&path("module")), &["`module` is a git submodule"]);
    repo.write("module/file", "");
    assert_eq!(files.list(&path("module")).unwrap(), [path("module/file")]);
}

#[test]
fn a_checkout_that_belongs_to_another_user_is_refused_with_gits_remedy() {
    let repo = pushed();
    if std::os::unix::fs::chown(repo.path(), Some(65_534), None).is_err() {
        return phasegate_rig::skip("only root can give a directory away");
    }
    let source = open(repo.path().to_str().unwrap());
    assert_says(source.snapshot(Some("main")), &["belongs to another user", "safe.directory"]);
}
