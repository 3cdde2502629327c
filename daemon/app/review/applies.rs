//! After the merge: a status for each cluster's apply, and the same news in the pull request's comment.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use phasegate_forge::{PullRequest, PullState};
use phasegate_report::{Arrival, Progress};
use tokio::time::Instant;

use super::Reviewer;
use super::arrival::{Members, arrival, members};
use super::stamp::{MOST_OUTCOME, Stamped};
use super::statuses::{advance, label};
use super::trouble::Trouble;
use crate::daemon::Daemon;
use crate::daemon::board::Fleet;
use crate::error::{Error, blocking};

/// How long a commit that is not live everywhere is followed.
const FOLLOWED_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);
/// A forge's list can lag, and its clock can differ from ours.
const OVERLAP: SignedDuration = SignedDuration::from_mins(15);
/// A rollout changes the board many times a second.
const SHORTEST_PASS_INTERVAL: Duration = Duration::from_millis(500);

type Clusters = BTreeMap<String, Arrival>;

struct Commit {
    since: Timestamp,
    /// The pull requests that it merged, each with what its comment was last told.
    pulls: BTreeMap<u64, (PullRequest, Option<String>)>,
    /// By cluster, its status as far as that has been read or set.
    said: BTreeMap<String, Option<Arrival>>,
    /// By revision, whether that is this commit or comes after it.
    contained_in: HashMap<String, bool>,
    is_done: bool,
}

struct Applies<'a> {
    reviewer: &'a Reviewer,
    daemon: &'a Daemon,
    started: Timestamp,
    commits: BTreeMap<String, Commit>,
    head: String,
    /// The head's clusters.
    members: Members,
}

pub(super) async fn follow(reviewer: &Reviewer, daemon: &Daemon, branch: &str, interval: Duration) {
    let (commits, head, members) = Default::default();
    let mut applies = Applies { reviewer, daemon, started: Timestamp::now(), commits, head, members };
    let (mut board, mut since) = (daemon.board.subscribe(), Timestamp::now() - FOLLOWED_FOR);
    let (mut list_at, mut listed_for) = (Instant::now(), None);
    let mut listing = Trouble::new("cannot list the merged pull requests");
    let mut telling = Trouble::new("cannot report what was applied");
    loop {
        let head = board.borrow().head.clone();
        if list_at <= Instant::now() || listed_for != head {
            (list_at, listed_for) = (Instant::now() + interval, head);
            let (asked_at, merged) = (Timestamp::now(), reviewer.forge().merged_pull_requests(branch, since));
            if let Some(pulls) = listing.note(merged.await.map_err(Error::from)) {
                since = asked_at - OVERLAP;
                pulls.into_iter().for_each(|pull| applies.add(pull));
            }
        }
        let fleet = board.borrow_and_update().clone();
        if telling.note(applies.tell(&fleet).await).is_none() {
            tokio::time::sleep_until(list_at).await;
        }
        tokio::time::sleep(SHORTEST_PASS_INTERVAL).await;
        tokio::select! {
            () = tokio::time::sleep_until(list_at) => {}
            () = daemon.hooks.merges.notified() => list_at = Instant::now(),
            _ = board.changed() => {}
        }
    }
}

impl Commit {
    fn new(since: Timestamp) -> Self {
        let (pulls, said, contained_in) = Default::default();
        Self { since, pulls, said, contained_in, is_done: false }
    }
}

impl Applies<'_> {
    fn add(&mut self, pull: PullRequest) {
        let PullState::Merged { commit, at } = &pull.state else { return };
        let commit = self.commits.entry(commit.clone()).or_insert_with(|| Commit::new(*at));
        commit.is_done &= commit.pulls.contains_key(&pull.number);
        commit.pulls.entry(pull.number).or_insert((pull, None));
    }

    /// One commit's trouble holds up no other.
    async fn tell(&mut self, fleet: &Fleet) -> Result<(), Error> {
        let Some(head) = &fleet.head else { return Ok(()) };
        if *head != self.head {
            (self.members, self.head) = (members(self.daemon, fleet, head).await?, head.clone());
        }
        let mut commits = std::mem::take(&mut self.commits);
        commits.retain(|sha, commit| sha == head || commit.since > Timestamp::now() - FOLLOWED_FOR);
        commits.entry(head.clone()).or_insert_with(|| Commit::new(Timestamp::now()));
        let mut due: Vec<_> = commits.iter_mut().filter(|(_, commit)| !commit.is_done).collect();
        due.sort_by_key(|(_, commit)| std::cmp::Reverse(commit.since));
        let mut result = Ok(());
        for (sha, commit) in due {
            result = result.and(self.tell_of(sha, commit, fleet, head).await);
        }
        self.commits = commits;
        result
    }

    async fn tell_of(&self, sha: &str, commit: &mut Commit, fleet: &Fleet, head: &str) -> Result<(), Error> {
        let standings = fleet.inventories.values().map(|own| own.reported.as_deref().unwrap_or(own));
        let standings = standings.flat_map(|one| one.revision.iter().chain(&one.offered));
        let revisions: Vec<_> = standings.map(String::as_str).chain([head]).collect();
        for revision in revisions {
            if !commit.contained_in.contains_key(revision)
                && let Some(answer) = self.contains(revision, sha).await
            {
                commit.contained_in.insert(revision.to_owned(), answer);
            }
        }
        let contains = |revision: &str| commit.contained_in.get(revision) == Some(&true);
        if !contains(head) {
            return Ok(());
        }
        // What was merged before we came has had no report, and gets none.
        if sha != head
            && commit.said.is_empty()
            && commit.since < self.started
            && !self.has_comment(commit).await?
        {
            commit.is_done = true;
            return Ok(());
        }
        commit.said.retain(|cluster, _| self.members.contains_key(cluster));
        for (cluster, scopes) in &self.members {
            advance(self.reviewer, sha, cluster, &mut commit.said, arrival(fleet, cluster, scopes, contains))
                .await?;
        }
        let waiting = || Arrival { progress: Progress::Pending, detail: "Waiting".into() };
        let clusters: Clusters = commit
            .said
            .iter()
            .map(|(name, said)| (name.clone(), said.clone().unwrap_or_else(waiting)))
            .collect();
        let digest = digest(&clusters);
        for (pull, told) in commit.pulls.values_mut() {
            if told.as_ref() != Some(&digest) {
                self.comment(sha, pull, clusters.clone()).await?;
                *told = Some(digest.clone());
            }
        }
        commit.is_done = sha != head && clusters.values().all(|one| one.progress == Progress::Live);
        Ok(())
    }

    /// `None` until both have been fetched.
    async fn contains(&self, revision: &str, sha: &str) -> Option<bool> {
        let (source, revision, sha) =
            (self.daemon.revisions.source.clone(), revision.to_owned(), sha.to_owned());
        blocking(move || Ok(source.is_ancestor(&sha, &revision)?)).await.ok()
    }

    async fn has_comment(&self, commit: &Commit) -> Result<bool, Error> {
        for number in commit.pulls.keys() {
            if self.reviewer.stamped(*number).await?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn comment(&self, sha: &str, pull: &PullRequest, mut clusters: Clusters) -> Result<(), Error> {
        let (reviewer, _writing) = (self.reviewer, self.reviewer.writing.lock().await);
        let is_recent = matches!(pull.state, PullState::Merged { at, .. } if at >= self.started);
        let comment = reviewer.stamped(pull.number).await?;
        let Some(comment) = comment.or_else(|| (is_recent && !reviewer.skips(pull)).then(Stamped::default))
        else {
            return Ok(());
        };
        // A plan for another head, or one made as the merge landed, does not say which clusters it concerns.
        let is_stale = comment.head != pull.head_sha || self.contains(&comment.base, sha).await == Some(true);
        let named = comment.clusters.as_ref().filter(|_| !is_stale);
        clusters.retain(|name, _| named.is_none_or(|named| named.contains(name)));
        let applied = digest(&clusters);
        if comment.applied != applied {
            let outcome = phasegate_report::merged(sha, &clusters, MOST_OUTCOME);
            let body = Stamped { applied, ..comment }.write(&reviewer.marker, &outcome);
            reviewer.forge().put_comment(pull.number, &reviewer.marker, &body).await?;
        }
        Ok(())
    }
}

fn digest(clusters: &Clusters) -> String {
    phasegate_manifest::digest(&clusters.iter().map(|(name, one)| format!("{name} {}", label(one))).collect())
}
