//! GitHub, GitLab and Gitea behind one trait.
//!
//! ```text
//! git URL + flags → Location ─┐
//!                 Credentials ─┴→ connect → Arc<dyn Forge>: pull requests, our comment, statuses
//! secret → Webhook::receive(headers, body) → Event
//! ```
//!
//! Inside, a call goes `client` (what to read and write, in a `dialect`'s words) → `session`
//! (signing in, ETags, pages) → `transport` (retries, limits) → `throttle` (rate limits).

#![warn(missing_docs, unreachable_pub)]

mod app;
mod client;
mod dialect;
mod error;
mod location;
mod message;
mod model;
mod session;
mod throttle;
mod timing;
mod transport;
mod webhook;

use std::{pin::Pin, sync::Arc};

use jiff::Timestamp;

use client::Client;
pub use error::Error;
pub use location::{Kind, Location, Overrides};
pub use model::{Comment, Credentials, GitLogin, PullRequest, PullState, Status, StatusState, Written};
pub use timing::Timing;
pub use webhook::{Event, Rejection, Webhook};

/// A call in progress: await it.
pub type Call<'a, T> = Pin<Box<dyn Future<Output = Result<T, Error>> + Send + 'a>>;

/// One repository on a forge.
///
/// Share one value: it holds the rate limit and the cached answers, and sends one request at a time.
/// A call retries by itself and may wait out a rate limit, which can take minutes, so keep it off the
/// path of a sync. Any call may be dropped midway, and any failed call repeated.
pub trait Forge: Send + Sync {
    /// The open pull requests against `branch`, by number. Drafts and forks are included.
    fn open_pull_requests<'a>(&'a self, branch: &'a str) -> Call<'a, Vec<PullRequest>>;

    /// The pull requests merged into `branch` at or after `since`, by number.
    fn merged_pull_requests<'a>(&'a self, branch: &'a str, since: Timestamp) -> Call<'a, Vec<PullRequest>>;

    /// One pull request in any state. One that does not exist is [`Error::Refused`] with 404.
    fn pull_request(&self, number: u64) -> Call<'_, PullRequest>;

    /// The most characters in a comment, marker included. That many bytes therefore fit too.
    fn comment_limit(&self) -> usize;

    /// The oldest comment that these credentials wrote and that *starts* with `marker`.
    ///
    /// A marker can be the opening of an HTML comment, such as `<!-- phasegate `, so that the rest
    /// of that line can say which commits the report is for.
    fn comment<'a>(&'a self, number: u64, marker: &'a str) -> Call<'a, Option<Comment>>;

    /// Creates that comment or edits it in place, unless it already says `body`.
    ///
    /// `body` must start with `marker` and fit [`comment_limit`](Self::comment_limit). It is sent as
    /// it is, so escaping mentions and GitLab's `/commands` is the caller's job.
    fn put_comment<'a>(&'a self, number: u64, marker: &'a str, body: &'a str) -> Call<'a, Written>;

    /// The latest status of `context` on a commit, given by its full hash, whoever set it.
    fn status<'a>(&'a self, sha: &'a str, context: &'a str) -> Call<'a, Option<Status>>;

    /// Sets a status, unless the commit already has it. On GitLab a pending status keeps its first
    /// description until it succeeds or fails.
    fn set_status<'a>(&'a self, sha: &'a str, status: &'a Status) -> Call<'a, Written>;

    /// A GitHub App's current installation token, to fetch `git_url` with. Ask before each fetch:
    /// it is cached, renewed in time, and never waits behind the other calls.
    ///
    /// `None` without an App, or if `git_url` is not this forge over HTTP(S).
    fn git_login<'a>(&'a self, git_url: &'a str) -> Call<'a, Option<GitLogin>>;
}

/// Checks the form of the credentials and sends nothing, so a forge that is down stops no start.
pub fn connect(location: Location, credentials: Credentials) -> Result<Arc<dyn Forge>, Error> {
    let timing = Timing::of(location.kind());
    connect_with(location, credentials, timing)
}

/// [`connect`] with other waits.
pub fn connect_with(
    location: Location,
    credentials: Credentials,
    timing: Timing,
) -> Result<Arc<dyn Forge>, Error> {
    match location.kind() {
        Kind::GitHub => Client::<dialect::GitHub>::open(location, credentials, timing),
        Kind::GitLab => Client::<dialect::GitLab>::open(location, credentials, timing),
        Kind::Gitea => Client::<dialect::Gitea>::open(location, credentials, timing),
    }
}
