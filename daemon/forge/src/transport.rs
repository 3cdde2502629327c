//! HTTP to one origin: one request at a time, bounded, and retried where that is safe.

use reqwest::header::{ETAG, HeaderMap, HeaderName, HeaderValue, IF_NONE_MATCH, LINK, LOCATION};
use reqwest::{Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;

use crate::error::with_causes;
use crate::message::{Answer, Effect, Request, explanation, next_query};
use crate::throttle::Throttle;
use crate::{Error, Timing};

const RETRIES: u32 = 3;
const MAX_REDIRECTS: usize = 5;
const MAX_ANSWER_MIB: usize = 32;

pub(crate) struct Transport {
    http: reqwest::Client,
    timing: Timing,
    /// Held for the whole of a request: GitHub counts concurrent ones against a client.
    throttle: Mutex<Throttle>,
}

impl Transport {
    pub(crate) fn new(headers: &[(&'static str, &'static str)], timing: Timing) -> Result<Self, Error> {
        // reqwest panics without a provider. This does nothing where one is installed.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is the binary's provider")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let header = |&(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value));
        let http = reqwest::Client::builder()
            .user_agent(concat!("phasegate/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers.iter().map(header).collect::<HeaderMap>())
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(timing.timeout / 3)
            .timeout(timing.timeout)
            .build()
            .map_err(|error| Error::Invalid(format!("cannot set up HTTPS: {}", with_causes(error))))?;
        Ok(Self { http, timing, throttle: Mutex::new(Throttle::new(timing)) })
    }

    /// A transport with the same settings that never waits for this one.
    pub(crate) fn independent(&self) -> Self {
        let throttle = Mutex::new(Throttle::new(self.timing));
        Self { http: self.http.clone(), timing: self.timing, throttle }
    }

    pub(crate) async fn send(&self, request: &Request, token: &SecretString) -> Result<Answer, Error> {
        let mut retries = 0;
        loop {
            let error = match self.attempt(request, token.expose_secret()).await {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            let repeat = match error {
                Error::RateLimited { retry_in } => retry_in <= self.timing.patience,
                Error::Unreachable { .. } => true,
                _ => error.is_transient() && request.effect != Effect::Create,
            };
            if !repeat || retries == RETRIES {
                return Err(error);
            }
            tracing::debug!(%error, "trying the forge again");
            tokio::time::sleep(self.timing.backoff * (1 << retries)).await;
            retries += 1;
        }
    }

    async fn attempt(&self, request: &Request, token: &str) -> Result<Answer, Error> {
        let write = request.effect != Effect::Read;
        let mut throttle = self.throttle.lock().await;
        throttle.wait(write).await?;
        let response = self.follow_redirects(request, token).await;
        if write {
            throttle.wrote();
        }
        let mut response = response?;
        let body = read_body(request, &mut response).await?;
        let (status, headers) = (response.status(), response.headers());
        if throttle.observe(status.as_u16(), headers, &body) {
            return Err(Error::RateLimited { retry_in: throttle.blocked_for() });
        }
        let not_modified = status == StatusCode::NOT_MODIFIED && request.etag.is_some();
        if !status.is_success() && !not_modified {
            let message = explanation(&body, token)
                .unwrap_or_else(|| status.canonical_reason().unwrap_or_default().to_owned());
            return Err(Error::Refused { request: request.to_string(), status: status.as_u16(), message });
        }
        Ok(Answer {
            request: request.to_string(),
            not_modified,
            etag: headers.get(ETAG).cloned(),
            next_query: headers.get_all(LINK).iter().find_map(|link| next_query(link.to_str().ok()?)),
            body: body.into(),
        })
    }

    /// A renamed repository redirects. reqwest would follow a 301 by turning a POST into a GET,
    /// which succeeds and writes nothing.
    async fn follow_redirects(&self, request: &Request, token: &str) -> Result<Response, Error> {
        let mut url = request.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut builder = self.http.request(request.method.clone(), url.clone()).bearer_auth(token);
            if let Some(body) = &request.body {
                builder = builder.json(body);
            }
            if let Some(etag) = &request.etag {
                builder = builder.header(IF_NONE_MATCH, etag);
            }
            let response = builder.send().await.map_err(|error| failure(request, error))?;
            if !matches!(response.status().as_u16(), 301 | 302 | 307 | 308) {
                return Ok(response);
            }
            let target = response.headers().get(LOCATION).and_then(|to| url.join(to.to_str().ok()?).ok());
            url = target.ok_or_else(|| request.unusable("redirected to no address"))?;
            if url.origin() != request.url.origin() {
                let origin = url.origin().ascii_serialization().replace(token, "***");
                return Err(request.unusable(format!(
                    "redirected to another site, {origin}: if that is the forge, set --forge-url to it"
                )));
            }
        }
        Err(request.unusable(format!("redirected more than {MAX_REDIRECTS} times")))
    }
}

async fn read_body(request: &Request, response: &mut Response) -> Result<Vec<u8>, Error> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| failure(request, error))? {
        if body.len() + chunk.len() > MAX_ANSWER_MIB << 20 {
            return Err(request.unusable(format!("the answer is larger than {MAX_ANSWER_MIB} MiB")));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

fn failure(request: &Request, error: reqwest::Error) -> Error {
    let request = request.to_string();
    if !error.is_connect() {
        return Error::Interrupted { request, cause: with_causes(error) };
    }
    let mut cause = with_causes(error);
    if cause.contains("UnknownIssuer") {
        cause.push_str(" (for a private CA, set SSL_CERT_FILE)");
    }
    Error::Unreachable { request, cause }
}
