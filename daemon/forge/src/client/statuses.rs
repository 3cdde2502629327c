use std::ops::ControlFlow;

use serde::Deserialize;
use serde_json::Value;

use super::Client;
use crate::dialect::Dialect;
use crate::location::join;
use crate::message::{Effect, Request};
use crate::{Error, Status, StatusState, Written};

/// A status in the words of any of the forges.
#[derive(Deserialize)]
struct Listed {
    id: u64,
    #[serde(alias = "name")]
    context: String,
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl From<Listed> for Status {
    fn from(listed: Listed) -> Self {
        Self {
            context: listed.context,
            state: match listed.state.as_str() {
                "success" => StatusState::Success,
                "created" | "pending" | "running" => StatusState::Pending,
                _ => StatusState::Failure,
            },
            description: listed.description.unwrap_or_default(),
            url: listed.target_url.filter(|url| !url.is_empty()),
        }
    }
}

impl<D: Dialect> Client<D> {
    pub(super) async fn read_status(&self, sha: &str, context: &str) -> Result<Option<Status>, Error> {
        if !matches!(sha.len(), 40 | 64) || !sha.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(Error::Invalid("a commit status needs the commit's full hash".into()));
        }
        let mut latest: Option<Listed> = None;
        let visit = |listed: Listed| {
            if listed.context == context && latest.as_ref().is_none_or(|latest| latest.id < listed.id) {
                latest = Some(listed);
            }
            ControlFlow::Continue(())
        };
        self.session.walk(D::list_statuses(&self.repository, sha, context), D::PAGE, visit).await?;
        Ok(latest.map(Status::from))
    }

    pub(super) async fn write_status(&self, sha: &str, status: &Status) -> Result<Written, Error> {
        let wanted = D::fit(status);
        let is_set = |current: &Option<Status>| current.as_ref().is_some_and(|now| D::is_set(now, &wanted));
        let before = self.read_status(sha, &wanted.context).await?;
        if is_set(&before) {
            return Ok(Written::Unchanged);
        }
        let post = |body: Value| {
            self.write(move |repository| {
                Request::post(Effect::Set, join(repository, ["statuses", sha]), body.clone())
            })
        };
        let mut result = post(D::status_body(&wanted)).await;
        if let Some(body) = result.as_ref().err().and_then(|error| D::status_body_after(error, sha, &wanted))
        {
            result = post(body).await;
        }
        match result {
            Ok(_) => {}
            // GitLab refuses the retry of a `pending` whose first answer was lost.
            Err(Error::Refused { status: 400, .. })
                if is_set(&self.read_status(sha, &wanted.context).await?) => {}
            Err(error) => return Err(error),
        }
        Ok(if before.is_some() { Written::Updated } else { Written::Created })
    }
}
