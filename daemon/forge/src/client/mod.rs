//! [`Forge`] for any dialect, with a file for each thing that it reads or writes.

mod comments;
mod pulls;
mod statuses;

use std::{marker::PhantomData, sync::Arc};

use jiff::Timestamp;
use serde::Deserialize;
use tokio::sync::Mutex;
use url::Url;

use crate::dialect::Dialect;
use crate::message::{Answer, Request};
use crate::session::Session;
use crate::transport::Transport;
use crate::{
    Call, Comment, Credentials, Error, Forge, GitLogin, Location, PullRequest, Status, Timing, Written,
};

pub(crate) struct Client<D> {
    location: Location,
    repository: Url,
    session: Session,
    timing: Timing,
    /// Our user id, once known.
    author: Mutex<Option<i64>>,
    /// Held from looking for a comment until it is written, so that two callers cannot both create it.
    doubts: Mutex<comments::Doubts>,
    dialect: PhantomData<D>,
}

impl<D: Dialect> Client<D> {
    pub(crate) fn open(
        location: Location,
        credentials: Credentials,
        timing: Timing,
    ) -> Result<Arc<dyn Forge>, Error> {
        Ok(Arc::new(Self {
            repository: D::repository(&location),
            session: Session::new(&location, credentials, Transport::new(D::HEADERS, timing)?)?,
            location,
            timing,
            author: Mutex::default(),
            doubts: Mutex::default(),
            dialect: PhantomData,
        }))
    }

    /// Sends the write that `request` makes for the repository's address, following a rename.
    async fn write(&self, request: impl Fn(&Url) -> Request) -> Result<Answer, Error> {
        #[derive(Deserialize)]
        struct Repository {
            id: u64,
        }
        let result = self.session.send(&request(&self.repository)).await;
        if let Err(Error::Refused { status: 405, .. }) = result {
            let Repository { id } = self.session.get(self.repository.clone()).await?.json()?;
            if let Some(moved) = D::repository_by_id(&self.location, id) {
                return self.session.send(&request(&moved)).await;
            }
        }
        result
    }
}

impl<D: Dialect> Forge for Client<D> {
    fn open_pull_requests<'a>(&'a self, branch: &'a str) -> Call<'a, Vec<PullRequest>> {
        Box::pin(self.list_open(branch))
    }

    fn merged_pull_requests<'a>(&'a self, branch: &'a str, since: Timestamp) -> Call<'a, Vec<PullRequest>> {
        Box::pin(self.list_merged(branch, since))
    }

    fn pull_request(&self, number: u64) -> Call<'_, PullRequest> {
        Box::pin(self.read_pull(number))
    }

    fn comment_limit(&self) -> usize {
        D::COMMENT_LIMIT
    }

    fn comment<'a>(&'a self, number: u64, marker: &'a str) -> Call<'a, Option<Comment>> {
        Box::pin(self.find_comment(number, marker))
    }

    fn put_comment<'a>(&'a self, number: u64, marker: &'a str, body: &'a str) -> Call<'a, Written> {
        Box::pin(self.write_comment(number, marker, body))
    }

    fn status<'a>(&'a self, sha: &'a str, context: &'a str) -> Call<'a, Option<Status>> {
        Box::pin(self.read_status(sha, context))
    }

    fn set_status<'a>(&'a self, sha: &'a str, status: &'a Status) -> Call<'a, Written> {
        Box::pin(self.write_status(sha, status))
    }

    fn git_login<'a>(&'a self, git_url: &'a str) -> Call<'a, Option<GitLogin>> {
        Box::pin(async move {
            let Some(app) = self.session.app().filter(|_| self.location.serves(git_url)) else {
                return Ok(None);
            };
            Ok(Some(GitLogin { username: "x-access-token", password: app.token().await? }))
        })
    }
}
