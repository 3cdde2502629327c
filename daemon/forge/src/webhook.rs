//! Verifying a webhook delivery, and saying what it is about.

use base64::{Engine, prelude::BASE64_STANDARD as BASE64};
use reqwest::header::HeaderMap;
use ring::hmac;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use crate::Error;

/// What a delivery is about. Take it as a hint to look now: it can be late, replayed, or for
/// another repository that shares the secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A branch was moved, made or deleted.
    Push {
        /// Without `refs/heads/`.
        branch: String,
    },
    /// It was opened, pushed to, edited, closed or merged.
    PullRequest {
        /// The number that people see.
        number: u64,
    },
    /// A ping, a tag, a comment or anything else.
    Other,
}

/// Why a delivery is turned away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Rejection {
    #[error("the body is larger than {} MiB", Webhook::MAX_BODY >> 20)]
    TooLarge,
    #[error("the signature is missing or does not match PHASEGATE_WEBHOOK_SECRET")]
    BadSignature,
    #[error("the body is not the event that the headers name")]
    Malformed,
}

impl Rejection {
    /// The HTTP status to answer with.
    pub fn status(self) -> u16 {
        match self {
            Self::TooLarge => 413,
            Self::BadSignature => 401,
            Self::Malformed => 400,
        }
    }
}

/// Verifies deliveries from any of the forges, and needs no [`Forge`](crate::Forge).
#[derive(Clone, Debug)]
pub struct Webhook {
    secret: SecretString,
}

impl Webhook {
    /// Stop reading a body past this many bytes, and answer with [`Rejection::TooLarge`].
    pub const MAX_BODY: usize = 5 << 20;

    /// Space around the secret is dropped. An empty one is refused, since anyone can sign with it.
    pub fn new(secret: &SecretString) -> Result<Self, Error> {
        match secret.expose_secret().trim_start_matches('\u{feff}').trim() {
            "" | "whsec_" => Err(Error::Invalid("PHASEGATE_WEBHOOK_SECRET is empty".into())),
            secret => Ok(Self { secret: secret.into() }),
        }
    }

    /// Checks the signature in constant time, and only then parses the body.
    pub fn receive(&self, headers: &HeaderMap, body: &[u8]) -> Result<Event, Rejection> {
        if body.len() > Self::MAX_BODY {
            return Err(Rejection::TooLarge);
        }
        let signed = self.has_hmac(headers, body)
            || self.has_gitlab_token(headers)
            || self.has_gitlab_signature(headers, body).unwrap_or(false);
        if !signed {
            return Err(Rejection::BadSignature);
        }
        classify(headers, body).ok_or(Rejection::Malformed)
    }

    fn key(&self) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, self.secret.expose_secret().as_bytes())
    }

    fn has_hmac(&self, headers: &HeaderMap, body: &[u8]) -> bool {
        first(headers, &["x-forgejo-signature", "x-gitea-signature"])
            .or_else(|| first(headers, &["x-hub-signature-256"])?.strip_prefix("sha256="))
            .and_then(|tag| hex::decode(tag).ok())
            .is_some_and(|tag| hmac::verify(&self.key(), body, &tag).is_ok())
    }

    /// The header is the secret itself. Comparing their HMACs hides its length as well.
    fn has_gitlab_token(&self, headers: &HeaderMap) -> bool {
        let expected = hmac::sign(&self.key(), self.secret.expose_secret().as_bytes());
        let token = headers.get("x-gitlab-token");
        token.is_some_and(|token| hmac::verify(&self.key(), token.as_bytes(), expected.as_ref()).is_ok())
    }

    /// GitLab's signing token, which follows the Standard Webhooks specification.
    fn has_gitlab_signature(&self, headers: &HeaderMap, body: &[u8]) -> Option<bool> {
        let key = BASE64.decode(self.secret.expose_secret().strip_prefix("whsec_")?).ok()?;
        let key = hmac::Key::new(hmac::HMAC_SHA256, &key);
        let (id, time) = (first(headers, &["webhook-id"])?, first(headers, &["webhook-timestamp"])?);
        let message = [format!("{id}.{time}.").as_bytes(), body].concat();
        // There are two while a key is replaced. Each costs a pass over the body.
        let entries = first(headers, &["webhook-signature"])?.split(' ').take(4);
        let mut tags = entries.filter_map(|entry| BASE64.decode(entry.strip_prefix("v1,")?).ok());
        Some(tags.any(|tag| hmac::verify(&key, &message, &tag).is_ok()))
    }
}

fn first<'a>(headers: &'a HeaderMap, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| headers.get(*name)?.to_str().ok())
}

#[derive(Deserialize)]
struct Payload {
    #[serde(rename = "ref")]
    git_ref: Option<String>,
    #[serde(alias = "object_attributes")]
    pull_request: Option<Numbered>,
}

#[derive(Deserialize)]
struct Numbered {
    #[serde(alias = "iid")]
    number: u64,
}

fn classify(headers: &HeaderMap, body: &[u8]) -> Option<Event> {
    // A new GitHub webhook sends a form until it is told to send JSON.
    let payload = || match url::form_urlencoded::parse(body).next() {
        Some((name, json)) if name == "payload" => serde_json::from_str::<Payload>(&json).ok(),
        _ => serde_json::from_slice(body).ok(),
    };
    let name = first(headers, &["x-forgejo-event", "x-gitea-event", "x-github-event", "x-gitlab-event"]);
    Some(match name {
        Some("push" | "Push Hook") => match payload()?.git_ref?.strip_prefix("refs/heads/") {
            Some(branch) => Event::Push { branch: branch.to_owned() },
            None => Event::Other,
        },
        Some("pull_request" | "Merge Request Hook") => {
            Event::PullRequest { number: payload()?.pull_request?.number }
        }
        _ => Event::Other,
    })
}
