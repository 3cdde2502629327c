use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::{Dialect, status_body, with_query};
use crate::location::join;
use crate::message::one_line;
use crate::{Error, Location, PullRequest, PullState, Status, StatusState};

const STATUS_FIELD_LIMIT: usize = 255;

pub(crate) struct GitLab;

impl Dialect for GitLab {
    type Pull = MergeRequest;

    const COMMENT_LIMIT: usize = 1_000_000;
    const PULLS: &str = "merge_requests";
    const BASE: &str = "target_branch";
    const OPEN: &[(&str, &str)] = &[("state", "opened"), ("order_by", "created_at"), ("sort", "asc")];
    const MERGED: &[(&str, &str)] = &[("state", "merged"), ("order_by", "updated_at"), ("sort", "desc")];

    fn repository(location: &Location) -> Url {
        join(&location.api(), ["projects", location.repo()])
    }

    fn repository_by_id(location: &Location, id: u64) -> Option<Url> {
        Some(join(&location.api(), ["projects", &id.to_string()]))
    }

    fn comments(repository: &Url, number: u64) -> Url {
        join(repository, [Self::PULLS, &number.to_string(), "notes"])
    }

    fn list_comments(repository: &Url, number: u64) -> Url {
        with_query(Self::comments(repository, number), &[("order_by", "created_at"), ("sort", "asc")])
    }

    fn edit_comment(repository: &Url, number: u64, id: u64) -> (Method, Url) {
        (Method::PUT, join(&Self::comments(repository, number), [id.to_string().as_str()]))
    }

    fn list_statuses(repository: &Url, sha: &str, context: &str) -> Url {
        with_query(join(repository, ["repository", "commits", sha, "statuses"]), &[("name", context)])
    }

    fn fit(status: &Status) -> Status {
        Status {
            description: one_line(&status.description, STATUS_FIELD_LIMIT),
            url: status.url.clone().filter(|url| url.len() <= STATUS_FIELD_LIMIT),
            ..status.clone()
        }
    }

    fn is_set(current: &Status, wanted: &Status) -> bool {
        // A status is a job here, and a pending job cannot become pending, even with other words.
        current == wanted || [current.state, wanted.state] == [StatusState::Pending; 2]
    }

    fn status_body(status: &Status) -> Value {
        status_body(status, "name", "failed")
    }

    /// A fork's commit has no pipeline here and is on no branch, so GitLab must be given a ref to make one for.
    /// Naming one from the start would keep every other status out of its commit's own pipeline.
    fn status_body_after(refusal: &Error, sha: &str, status: &Status) -> Option<Value> {
        let Error::Refused { status: 404, message, .. } = refusal else { return None };
        let mut body = Self::status_body(status);
        body["ref"] = sha.into();
        message.contains("References for commit").then_some(body)
    }
}

#[derive(Deserialize)]
pub(crate) struct MergeRequest {
    iid: u64,
    state: String,
    #[serde(default)]
    draft: bool,
    web_url: String,
    /// Null until GitLab has prepared a new merge request.
    sha: Option<String>,
    target_branch: String,
    /// Null once a fork is deleted.
    source_project_id: Option<u64>,
    target_project_id: u64,
    updated_at: Timestamp,
    merged_at: Option<Timestamp>,
    merge_commit_sha: Option<String>,
    squash_commit_sha: Option<String>,
}

impl From<MergeRequest> for PullRequest {
    fn from(request: MergeRequest) -> Self {
        let head_sha = request.sha.unwrap_or_default();
        let state = match request.state.as_str() {
            // It is locked while being merged.
            "opened" | "locked" => PullState::Open,
            "merged" => PullState::Merged {
                // A fast-forward makes no merge commit.
                commit: request.merge_commit_sha.or(request.squash_commit_sha).unwrap_or(head_sha.clone()),
                at: request.merged_at.unwrap_or(request.updated_at),
            },
            _ => PullState::Closed,
        };
        Self {
            number: request.iid,
            state,
            base_branch: request.target_branch,
            head_sha,
            head_ref: format!("refs/merge-requests/{}/head", request.iid),
            fork: request.source_project_id != Some(request.target_project_id),
            draft: request.draft,
            url: request.web_url,
            updated_at: request.updated_at,
        }
    }
}
