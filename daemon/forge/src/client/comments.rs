use std::{collections::HashMap, ops::ControlFlow, time::Duration};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};
use url::Url;

use super::Client;
use crate::dialect::Dialect;
use crate::location::join;
use crate::message::{Effect, Request};
use crate::{Comment, Error, Written};

const CREATES_PER_CALL: u32 = 2;

/// The pull requests and markers whose create got no clear answer, and until when it might still
/// be carried out. `None` is a call that was dropped midway, at a time nobody noted.
pub(super) type Doubts = HashMap<(u64, String), Option<Instant>>;

#[derive(Deserialize)]
struct Note {
    id: u64,
    body: Option<String>,
    /// Null for a deleted account.
    #[serde(alias = "author")]
    user: Option<User>,
}

#[derive(Deserialize)]
struct User {
    /// Gitea's built-in users have negative ids.
    id: i64,
}

impl<D: Dialect> Client<D> {
    pub(super) async fn find_comment(&self, number: u64, marker: &str) -> Result<Option<Comment>, Error> {
        if marker.trim().is_empty() {
            return Err(Error::Invalid("a comment's marker cannot be empty".into()));
        }
        let author = self.author().await?;
        let mut found = None;
        let visit = |note: Note| match (note.user, note.body) {
            // Only at the start: a reply that quotes the report holds the marker too.
            (Some(user), Some(body)) if user.id == author && body.starts_with(marker) => {
                found = Some(Comment { id: note.id, body });
                ControlFlow::Break(())
            }
            _ => ControlFlow::Continue(()),
        };
        self.session.walk(D::list_comments(&self.repository, number), D::PAGE, visit).await?;
        Ok(found)
    }

    /// No forge takes an idempotency key. So after a create with no clear answer, this keeps looking
    /// for the comment for as long as the forge could still be making it, and only then sends another.
    pub(super) async fn write_comment(
        &self,
        number: u64,
        marker: &str,
        body: &str,
    ) -> Result<Written, Error> {
        check_body(marker, body, D::COMMENT_LIMIT)?;
        let mut doubts = self.doubts.lock().await;
        let key = (number, marker.to_owned());
        let mut creates = 0;
        loop {
            let looked_at = Instant::now();
            if let Some(comment) = self.find_comment(number, marker).await? {
                doubts.remove(&key);
                let written = self.edit(number, &comment, body).await?;
                return Ok(if creates > 0 { Written::Created } else { written });
            }
            if let Some(doubt) = doubts.get_mut(&key) {
                let until = *doubt.get_or_insert(looked_at + self.timing.settle);
                if looked_at < until {
                    sleep_until(until.min(Instant::now() + self.timing.settle / 10)).await;
                    continue;
                }
            }

            doubts.insert(key.clone(), None);
            creates += 1;
            let result = self.create(number, body).await;
            let Some(doubt) = result.as_ref().err().and_then(|error| self.doubt_after(error)) else {
                doubts.remove(&key);
                return result;
            };
            doubts.insert(key.clone(), Some(Instant::now() + doubt));
            if creates == CREATES_PER_CALL {
                return result;
            }
        }
    }

    /// For how long a create that failed like this may yet show up, if at all.
    fn doubt_after(&self, error: &Error) -> Option<Duration> {
        match error {
            // The forge is done with the request, but its replicas may lag.
            Error::Refused { status: 500, .. } => Some(self.timing.backoff * 4),
            // These can come from a proxy that gave up on a forge that is still at work.
            Error::Refused { status: 408 | 501.., .. } => Some(self.timing.settle),
            Error::Interrupted { .. } | Error::Unusable { .. } => Some(self.timing.settle),
            _ => None,
        }
    }

    async fn create(&self, number: u64, body: &str) -> Result<Written, Error> {
        let request = |repository: &Url| {
            Request::post(Effect::Create, D::comments(repository, number), json!({ "body": body }))
        };
        let note: Note = self.write(request).await?.json()?;
        // Whoever the forge says wrote it is whom to look for, or each refresh would post another.
        if let Some(user) = note.user {
            *self.author.lock().await = Some(user.id);
        }
        Ok(Written::Created)
    }

    async fn edit(&self, number: u64, comment: &Comment, body: &str) -> Result<Written, Error> {
        // Forges drop carriage returns and trailing space when they store a comment.
        let stored = |text: &str| text.trim_end().replace('\r', "");
        if stored(&comment.body) == stored(body) {
            return Ok(Written::Unchanged);
        }
        let request = |repository: &Url| {
            let (method, url) = D::edit_comment(repository, number, comment.id);
            Request { method, ..Request::post(Effect::Set, url, json!({ "body": body })) }
        };
        self.write(request).await?;
        Ok(Written::Updated)
    }

    async fn author(&self) -> Result<i64, Error> {
        let mut author = self.author.lock().await;
        let id = match *author {
            Some(id) => id,
            None => self.ask_who_we_are().await?,
        };
        Ok(*author.insert(id))
    }

    async fn ask_who_we_are(&self) -> Result<i64, Error> {
        let user = self.session.send(&Request::get(join(&self.location.api(), ["user"]))).await;
        match (user, D::graphql(&self.location)) {
            // An installation token, which Actions' GITHUB_TOKEN is too, may only ask GraphQL.
            (Err(Error::Refused { status: 403, .. }), Some(url)) => {
                let request =
                    Request::post(Effect::Read, url, json!({ "query": "{ viewer { databaseId } }" }));
                let answer: Value = self.session.send(&request).await?.json()?;
                let id = answer["data"]["viewer"]["databaseId"].as_i64();
                id.ok_or_else(|| request.unusable("GitHub does not say whose token this is"))
            }
            (user, _) => Ok(user?.json::<User>()?.id),
        }
    }
}

fn check_body(marker: &str, body: &str, limit: usize) -> Result<(), Error> {
    if !body.trim_end().starts_with(marker) {
        return Err(Error::Invalid("a comment must start with its marker, to be found again".into()));
    }
    match body.chars().count() {
        length if length > limit => {
            Err(Error::Invalid(format!("the comment has {length} characters, and the forge takes {limit}")))
        }
        _ => Ok(()),
    }
}
