//! Signed-in requests, conditional reads and paging.

use std::collections::HashMap;
use std::ops::ControlFlow;

use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use url::Url;

use crate::app::App;
use crate::message::{Answer, Request};
use crate::transport::Transport;
use crate::{Credentials, Error, Kind, Location};

const MAX_PAGES: usize = 200;
const MAX_CACHED_ANSWERS: usize = 2000;
const MAX_CACHED_BYTES: usize = 32 << 20;

enum Login {
    Token(SecretString),
    App(Box<App>),
}

pub(crate) struct Session {
    transport: Transport,
    login: Login,
    /// Answers that came with an ETag. Each is confirmed by a 304 before it is used.
    cache: Mutex<HashMap<Url, Answer>>,
}

impl Session {
    pub(crate) fn new(
        location: &Location,
        credentials: Credentials,
        transport: Transport,
    ) -> Result<Self, Error> {
        let login = match credentials {
            Credentials::Token(token) => {
                let token = token.expose_secret().trim_start_matches('\u{feff}').trim();
                if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
                    let problem = "PHASEGATE_FORGE_TOKEN must be one word of printable ASCII";
                    return Err(Error::Invalid(problem.into()));
                }
                Login::Token(token.into())
            }
            Credentials::GitHubApp { id, key } if location.kind() == Kind::GitHub => {
                Login::App(Box::new(App::new(&id, &key, location.clone(), transport.independent())?))
            }
            Credentials::GitHubApp { .. } => {
                let kind = location.kind();
                return Err(Error::Invalid(format!(
                    "--github-app-id does not work with {kind}: set PHASEGATE_FORGE_TOKEN"
                )));
            }
        };
        Ok(Self { transport, login, cache: Mutex::default() })
    }

    pub(crate) fn app(&self) -> Option<&App> {
        match &self.login {
            Login::App(app) => Some(app),
            Login::Token(_) => None,
        }
    }

    pub(crate) async fn send(&self, request: &Request) -> Result<Answer, Error> {
        match &self.login {
            Login::Token(token) => self.transport.send(request, token).await,
            Login::App(app) => match self.transport.send(request, &app.token().await?).await {
                Err(Error::Refused { status: 401, .. }) => {
                    app.forget_token().await;
                    self.transport.send(request, &app.token().await?).await
                }
                result => result,
            },
        }
    }

    pub(crate) async fn get(&self, url: Url) -> Result<Answer, Error> {
        let known = self.cache.lock().await.get(&url).cloned();
        let etag = known.as_ref().and_then(|known| known.etag.clone());
        let request = Request { etag, ..Request::get(url) };
        let answer = self.send(&request).await?;
        if let Some(known) = known.filter(|_| answer.not_modified) {
            return Ok(known);
        }
        if answer.etag.is_some() {
            let mut cache = self.cache.lock().await;
            let bytes = cache.values().chain([&answer]).map(|answer| answer.body.len()).sum::<usize>();
            // Starting afresh costs one round of full reads, and sheds what is no longer asked for.
            if bytes > MAX_CACHED_BYTES || cache.len() >= MAX_CACHED_ANSWERS {
                cache.clear();
            }
            cache.insert(request.url, answer.clone());
        }
        Ok(answer)
    }

    /// Hands each item of a list to `visit`, until it breaks off or the list ends.
    pub(crate) async fn walk<T: DeserializeOwned>(
        &self,
        mut url: Url,
        (size_parameter, page_size): (&str, usize),
        mut visit: impl FnMut(T) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        url.query_pairs_mut().append_pair(size_parameter, &page_size.to_string());
        for _ in 0..MAX_PAGES {
            let answer = self.get(url.clone()).await?;
            if answer.json::<Vec<serde::de::IgnoredAny>>()?.len() >= page_size && answer.next_query.is_none()
            {
                // A full last page keeps its ETag when another page appears behind it.
                self.cache.lock().await.remove(&url);
            }
            let stopped = answer.json::<Vec<T>>()?.into_iter().try_for_each(&mut visit).is_break();
            match answer.next_query {
                Some(query) if !stopped => url.set_query(Some(&query)),
                _ => return Ok(()),
            }
        }
        Err(Request::get(url).unusable(format!("the list has more than {MAX_PAGES} pages")))
    }
}
