//! A request to a forge, and its answer.

use std::{fmt, sync::Arc};

use reqwest::{Method, header::HeaderValue};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::Error;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Read,
    /// A write that does no harm when it arrives twice.
    Set,
    /// A write that is sent again only when it is known not to have been carried out.
    Create,
}

pub(crate) struct Request {
    pub effect: Effect,
    pub method: Method,
    pub url: Url,
    pub body: Option<Value>,
    /// Asks for 304 if the answer still has this tag.
    pub etag: Option<HeaderValue>,
}

impl Request {
    pub(crate) fn get(url: Url) -> Self {
        Self { effect: Effect::Read, method: Method::GET, url, body: None, etag: None }
    }

    pub(crate) fn post(effect: Effect, url: Url, body: Value) -> Self {
        Self { effect, method: Method::POST, url, body: Some(body), etag: None }
    }

    pub(crate) fn unusable(&self, problem: impl Into<String>) -> Error {
        Error::Unusable { request: self.to_string(), problem: problem.into() }
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, &self.url[..url::Position::AfterPath])
    }
}

#[derive(Clone)]
pub(crate) struct Answer {
    /// What was asked, for errors.
    pub request: String,
    pub not_modified: bool,
    pub etag: Option<HeaderValue>,
    /// The query of the next page's link.
    pub next_query: Option<String>,
    pub body: Arc<[u8]>,
}

impl Answer {
    pub(crate) fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(&self.body).map_err(|error| {
            // serde quotes the values it dislikes, and an answer can hold a token.
            let text = error.to_string();
            let detail = match () {
                () if text.starts_with("missing field") => &text,
                () if error.is_data() => "a value has the wrong type",
                () => "it is not JSON",
            };
            let problem = format!("unexpected answer: {detail} (check --forge and --forge-url)");
            Error::Unusable { request: self.request.clone(), problem }
        })
    }
}

/// The query of the `rel="next"` entry in a `Link` header.
///
/// The rest of the link is dropped, and the query put on the address we asked. So a link cannot
/// send the token elsewhere, and paging works where the forge knows itself by another name.
pub(crate) fn next_query(link: &str) -> Option<String> {
    link.split('<').find_map(|entry| {
        let (target, parameters) = entry.split_once('>')?;
        let mut parameters = parameters.split([';', ',']).map(str::trim);
        let is_next = parameters.any(|parameter| matches!(parameter, "rel=\"next\"" | "rel=next"));
        is_next.then(|| target.split_once('?').map_or("", |(_, query)| query).to_owned())
    })
}

/// A forge's explanation of an error, on one short line and without `token`.
pub(crate) fn explanation(body: &[u8], token: &str) -> Option<String> {
    let json: Value = serde_json::from_slice(body).ok()?;
    let parts = ["message", "error", "error_description", "errors"].into_iter().filter_map(|key| {
        let value = json.get(key).filter(|value| !value.is_null())?;
        Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    });
    let text = parts.collect::<Vec<_>>().join(": ").replace(token, "***");
    Some(one_line(&text, 300)).filter(|text| !text.is_empty())
}

/// `text` on one line of at most `limit` characters.
pub(crate) fn one_line(text: &str, limit: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line = words.collect::<Vec<_>>().join(" ");
    if line.chars().count() <= limit {
        return line;
    }
    line.chars().take(limit - 1).chain(['…']).collect()
}
