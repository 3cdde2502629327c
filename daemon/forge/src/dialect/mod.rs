//! What differs between the forges: addresses, field names and limits. No dialect does any I/O.

mod gitea;
mod github;
mod gitlab;

use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use crate::location::join;
use crate::{Error, Location, PullRequest, Status, StatusState};
pub(crate) use {gitea::Gitea, github::GitHub, gitlab::GitLab};

/// The defaults are GitHub's API, which Gitea copies.
pub(crate) trait Dialect: Send + Sync + 'static {
    type Pull: DeserializeOwned + Into<PullRequest> + Send;

    const HEADERS: &[(&str, &str)] = &[("accept", "application/json")];
    /// The parameter that sets a page's size, and its largest value.
    const PAGE: (&str, usize) = ("per_page", 100);
    const COMMENT_LIMIT: usize;
    const PULLS: &str = "pulls";
    /// The parameter that picks pull requests by their base branch.
    const BASE: &str;
    /// The query for open pull requests, oldest first, so that a new one shifts no page.
    const OPEN: &[(&str, &str)];
    /// The query for (at least) the merged pull requests, last updated first.
    const MERGED: &[(&str, &str)];

    fn repository(location: &Location) -> Url {
        join(&location.api(), ["repos"].into_iter().chain(location.repo().split('/')))
    }

    /// The repository's address by its id, on a forge that refuses writes to a former name with 405.
    fn repository_by_id(_location: &Location, _id: u64) -> Option<Url> {
        None
    }

    /// Where to ask who we are when `GET /user` is forbidden.
    fn graphql(_location: &Location) -> Option<Url> {
        None
    }

    fn comments(repository: &Url, number: u64) -> Url {
        join(repository, ["issues", &number.to_string(), "comments"])
    }

    /// Oldest first.
    fn list_comments(repository: &Url, number: u64) -> Url {
        Self::comments(repository, number)
    }

    fn edit_comment(repository: &Url, _number: u64, id: u64) -> (Method, Url) {
        (Method::PATCH, join(repository, ["issues", "comments", &id.to_string()]))
    }

    /// A list that holds at least the latest status of this context.
    fn list_statuses(repository: &Url, sha: &str, _context: &str) -> Url {
        join(repository, ["commits", sha, "statuses"])
    }

    /// `status` as the forge can store it.
    fn fit(status: &Status) -> Status;

    /// Whether there is nothing to write to get from `current` to `wanted`.
    fn is_set(current: &Status, wanted: &Status) -> bool {
        current == wanted
    }

    fn status_body(status: &Status) -> Value {
        status_body(status, "context", "failure")
    }

    /// What to send in place of a status that was refused like this, if anything would be taken.
    fn status_body_after(_refusal: &Error, _sha: &str, _status: &Status) -> Option<Value> {
        None
    }
}

fn status_body(status: &Status, context_key: &str, failure: &str) -> Value {
    let state = match status.state {
        StatusState::Pending => "pending",
        StatusState::Success => "success",
        StatusState::Failure => failure,
    };
    let mut body = json!({ context_key: status.context, "state": state, "description": status.description });
    if let Some(url) = &status.url {
        body["target_url"] = json!(url);
    }
    body
}

fn with_query(mut url: Url, query: &[(&str, &str)]) -> Url {
    url.query_pairs_mut().extend_pairs(query);
    url
}
