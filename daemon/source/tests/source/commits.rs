use std::os::unix::fs::symlink;

use phasegate_manifest::FileError;
use phasegate_rig::{GitRepo, Scratch};
use phasegate_source::{Source, SourceOptions};

use crate::{assert_says, open, path, pushed, read};

#[test]
fn a_revision_is_a_branch_a_tag_or_a_sha_and_by_default_the_remotes_head() {
    let repo = pushed();
    let first = repo.head();
    repo.git(["tag", "--annotate", "--message=v1", "v1"]);
    let second = repo.write("file", "two").commit_and_push("two");
    let side = repo.branch("team/side").write("file", "side").commit_and_push("side");
    repo.git(["push", "--quiet", "--tags"]);
    for (rev, sha, text) in [
        (None, &second, "two"),
        (Some("main"), &second, "two"),
        (Some("refs/heads/team/side"), &side, "side"),
        (Some("v1"), &first, "one"),
        (Some(first.as_str()), &first, "one"),
        (Some(&side[..8]), &side, "side"),
    ] {
        let snapshot = open(&repo.url()).snapshot(rev).unwrap();
        assert_eq!((&snapshot.revision, read(&snapshot, "file").as_str()), (sha, text), "{rev:?}");
    }
}

#[test]
fn a_tag_cannot_stand_in_for_a_branch_of_the_same_name() {
    let repo = pushed();
    let main = repo.head();
    repo.write("file", "unreviewed").commit("unreviewed");
    repo.git(["push", "--quiet", "origin", "HEAD:refs/tags/main"]);
    assert_eq!(open(&repo.url()).snapshot(Some("main")).unwrap().revision, main);
}

#[test]
fn a_branch_or_tag_cannot_stand_in_for_the_commit_that_it_is_named_after() {
    for kind in ["heads", "tags"] {
        let repo = pushed();
        let pinned = repo.head();
        repo.write("file", "unreviewed").commit("unreviewed");
        let impostor = format!("refs/{kind}/{pinned}");
        repo.git(["push", "--quiet", "origin", &format!("HEAD:{impostor}")]);
        assert_eq!(open(&repo.url()).snapshot(Some(&pinned)).unwrap().revision, pinned);

        let source = open(&repo.url());
        assert_eq!(source.snapshot(Some(&impostor)).unwrap().revision, repo.head());
        assert_eq!(source.cached(Some(&pinned)).unwrap().revision, pinned);
    }
}

#[test]
fn a_force_push_is_followed_and_the_old_snapshot_outlives_it_and_the_source() {
    let repo = pushed();
    let source = open(&repo.url());
    let old = source.snapshot(None).unwrap();
    repo.write("file", "rewritten").git(["commit", "--quiet", "--all", "--amend", "--message=rewritten"]);
    repo.force_push();
    let new = source.snapshot(None).unwrap();
    assert!(!source.is_ancestor(&old.revision, &new.revision).unwrap());
    drop(source);
    assert_eq!([read(&old, "file"), read(&new, "file")], ["one", "rewritten"]);
}

#[test]
fn a_branch_that_vanished_is_an_error_and_its_name_can_become_a_prefix() {
    let repo = pushed();
    repo.git(["push", "--quiet", "origin", "HEAD:refs/heads/live"]);
    let source = open(&repo.url());
    source.snapshot(Some("live")).unwrap();
    repo.git(["push", "--quiet", "origin", ":live"]);
    assert_says(source.snapshot(Some("live")), &[&repo.url(), "no branch, tag or commit `live`"]);
    assert_eq!(source.cached(Some("live")).unwrap().revision, repo.head());
    repo.git(["push", "--quiet", "origin", "HEAD:refs/heads/live/eu"]);
    assert_eq!(source.snapshot(Some("live/eu")).unwrap().revision, repo.head());
}

#[test]
fn what_is_not_there_is_named() {
    let (empty, repo) = (GitRepo::new(), pushed());
    assert_says(open(&empty.url()).snapshot(None), &["has no default branch"]);
    assert_says(
        open(&format!("{}-gone", repo.url())).snapshot(None),
        &["cannot fetch from file://", "-gone"],
    );
    let blob = repo.git(["rev-parse", "HEAD:file"]);
    for rev in ["0123abcd", &blob, &blob[..10], "main~1", "", "a b"] {
        assert_says(open(&repo.url()).snapshot(Some(rev)), &["no branch, tag or commit"]);
    }
    assert_says(open(&repo.url()).cached(None), &["not in the cache"]);
    assert_says(
        Source::open("no/such/place", SourceOptions::default()),
        &["`no/such/place` is not a directory"],
    );
    assert_says(Source::open("ftp://example.invalid/a", SourceOptions::default()), &["scheme `ftp`"]);
}

#[test]
fn a_password_in_the_url_is_refused_and_never_repeated() {
    for url in [
        "https://me:hunter2@example.invalid/a.git",
        "https://me:hunter2/x@example.invalid/a.git",
        "ssh://me:hunter2@example.invalid/a.git",
        "me:hunter2@example.invalid:a.git",
    ] {
        let message = assert_says(Source::open(url, SourceOptions::default()), &["the repository's URL"]);
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
fn a_path_within_a_monorepo_is_a_root_that_links_cannot_leave() {
    let repo = pushed();
    repo.write("fleet/real", "inside");
    symlink("real", repo.path().join("fleet/link")).unwrap();
    symlink("../file", repo.path().join("fleet/up")).unwrap();
    repo.git(["add", "--all"]);
    repo.git(["update-index", "--add", "--cacheinfo", &format!("160000,{},fleet/module", repo.head())]);
    repo.git(["commit", "--quiet", "--message=fleet"]);
    repo.push();
    let within = |root: &str| {
        Source::open(&repo.url(), SourceOptions { path: Some(root.into()), ..Default::default() })?
            .snapshot(None)
    };
    let snapshot = within("./fleet/").unwrap();
    assert_eq!(snapshot.files.list(&path("")).unwrap(), ["link", "module", "real", "up"].map(path));
    assert_eq!(read(&snapshot, "link"), "inside");
    assert!(matches!(snapshot.files.read(&path("up")), Err(FileError::LinkOutside(_))));
    assert!(matches!(snapshot.files.list(&path("module")), Err(FileError::Submodule(_))));
    assert_says(within("fleets"), &["`fleets` does not exist"]);
    assert_says(within("file"), &["`file` is a file"]);
    assert_says(within("../fleet"), &["leaves the repository"]);
}

#[test]
fn ancestors_follow_first_parents_and_ancestry_follows_all() {
    let repo = pushed();
    let first = repo.head();
    let side = repo.branch("side").write("other", "side").commit("side");
    repo.switch("main").git(["merge", "--quiet", "--no-ff", "--message=merge", "side"]);
    repo.push();
    let merge = repo.head();
    for source in [open(&repo.url()), open(repo.path().to_str().unwrap())] {
        source.snapshot(None).unwrap();
        assert_eq!(source.ancestors(&merge, 10).unwrap(), [merge.clone(), first.clone()]);
        assert_eq!(source.ancestors(&merge, 1).unwrap(), [merge.as_str()]);
        assert!(source.is_ancestor(&side, &merge).unwrap() && source.is_ancestor(&merge, &merge).unwrap());
        assert!(!source.is_ancestor(&merge, &side).unwrap());
        assert_says(source.is_ancestor(&"1".repeat(40), &merge), &["no branch, tag or commit"]);
    }
}

#[test]
fn formats_that_libgit2_cannot_read_are_named_and_their_working_trees_still_work() {
    for (format, cause) in [("--object-format=sha256", "SHA-256"), ("--ref-format=reftable", "reftable")] {
        let (git, directory) = (GitRepo::new(), Scratch::new());
        let place = directory.path().to_str().unwrap();
        directory.write("file", "one");
        git.git(["init", "--quiet", format, place]);
        git.git(["-C", place, "add", "file"]);
        git.git(["-C", place, "commit", "--quiet", "--message=one"]);
        assert_says(open(&format!("file://{place}")).snapshot(None), &[cause]);
        assert_says(open(place).snapshot(Some("HEAD")), &[cause]);
        let snapshot = open(place).snapshot(None).unwrap();
        assert_eq!([read(&snapshot, "file"), snapshot.revision], ["one", "working-tree"]);
    }
}
