//! Sending requests to one API server, with time-outs and backoff.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use http::{Response, header};
use http_body_util::BodyExt;
use kube::client::Body;
use phasegate_manifest::Json;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::ClusterError;
use crate::fence::Fence;
pub(crate) use crate::request::{Request, escape};
use crate::view::Commons;

const ATTEMPTS: u32 = 4;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(10);

/// A client for one API server. Cheap to clone.
#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    endpoint: Arc<str>,
    pub(crate) timeout: Duration,
    commons: Option<Arc<Commons>>,
    is_retired: Arc<AtomicBool>,
}

impl Api {
    pub(crate) fn new(mut config: kube::Config, timeout: Duration) -> Result<Self, ClusterError> {
        config.default_retry = false;
        config.connect_timeout = Some(timeout.min(Duration::from_secs(5)));
        config.headers.push((
            header::USER_AGENT,
            header::HeaderValue::from_static(concat!("phasegate/", env!("CARGO_PKG_VERSION"))),
        ));
        let endpoint: Arc<str> = config.cluster_url.to_string().trim_end_matches('/').into();
        let unusable = |error| {
            ClusterError::Configuration(format!(
                "cannot set up a client for {endpoint}: {}",
                root_cause(&error)
            ))
        };
        let client = crate::transport::client(config).map_err(unusable)?;
        Ok(Self { client, endpoint, timeout, commons: None, is_retired: Arc::default() })
    }

    /// Has all who read through it and its clones share their lists and watches.
    pub(crate) fn shared(self) -> Self {
        Self { commons: Some(Arc::default()), ..self }
    }

    pub(crate) fn commons(&self) -> Option<&Commons> {
        self.commons.as_deref()
    }

    /// Keeps a shared client from being handed out again. Those who have it may go on using it.
    pub fn retire(&self) {
        self.is_retired.store(true, Ordering::Relaxed);
    }

    /// Also true once the server has refused its credentials or has not answered.
    pub(crate) fn is_retired(&self) -> bool {
        self.is_retired.load(Ordering::Relaxed)
    }

    /// Names the server in messages.
    pub fn endpoint(&self) -> &str {
        &self.endpoint
    }

    /// Retries what is cut off or turned away for load. Every write has a precondition or is an apply, so
    /// sending one twice is safe.
    pub(crate) async fn send(&self, request: Request) -> Result<Value, ClusterError> {
        self.send_through(None, request).await
    }

    /// [`Self::send`], with every attempt passing the fence of a Lease.
    pub(crate) async fn send_through(
        &self,
        fence: Option<&Fence>,
        request: Request,
    ) -> Result<Value, ClusterError> {
        self.exchange(fence, request).await.map(Value::Object)
    }

    /// [`Self::send_through`], for an answer that is not to be read as one tree.
    pub(crate) async fn exchange<T: DeserializeOwned>(
        &self,
        fence: Option<&Fence>,
        request: Request,
    ) -> Result<T, ClusterError> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let mut pause = FIRST_BACKOFF * 2u32.pow(attempt - 1);
            let exchange = async {
                let response = self.open(&request).await?;
                let retry_after = response
                    .headers()
                    .get(header::RETRY_AFTER)
                    .and_then(|value| value.to_str().ok()?.parse().ok());
                pause = retry_after.map_or(pause, Duration::from_secs).min(LONGEST_RETRY_AFTER);
                self.read(&request, response).await
            };
            let result = match fence {
                Some(fence) => fence.pass(self.in_time(exchange)).await,
                None => self.in_time(exchange).await,
            };
            match result {
                Err(error) if attempt < ATTEMPTS && is_worth_repeating(&request, &error) => {
                    tokio::time::sleep(pause).await
                }
                Err(error @ (ClusterError::Unauthorized { .. } | ClusterError::Unreachable { .. })) => {
                    self.retire();
                    return Err(error);
                }
                result => return result,
            }
        }
    }

    /// `None` only if the server says that this very object does not exist. A 404 for its kind is an error.
    pub(crate) async fn get(&self, path: &str) -> Result<Option<Value>, ClusterError> {
        match self.send(Request::get(path)).await {
            Err(ClusterError::Status { code: 404, status, .. }) if status["details"]["name"].is_string() => {
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    /// The body of a successful response, as it arrives.
    pub(crate) async fn stream(&self, request: Request) -> Result<Body, ClusterError> {
        self.in_time(async {
            let response = self.open(&request).await?;
            if response.status().is_success() {
                return Ok(response.into_body());
            }
            self.read::<Value>(&request, response).await?;
            Err(self.unreachable("it did not start the watch"))
        })
        .await
    }

    pub(crate) fn unreachable(&self, reason: impl Into<String>) -> ClusterError {
        ClusterError::Unreachable { endpoint: self.endpoint.to_string(), reason: reason.into() }
    }

    async fn in_time<T>(
        &self,
        work: impl Future<Output = Result<T, ClusterError>>,
    ) -> Result<T, ClusterError> {
        let late = |_| Err(self.unreachable(format!("no answer within {}s", self.timeout.as_secs())));
        tokio::time::timeout(self.timeout, work).await.unwrap_or_else(late)
    }

    async fn open(&self, request: &Request) -> Result<Response<Body>, ClusterError> {
        self.client.send(request.to_http()?).await.map_err(|error| self.unreachable(root_cause(&error)))
    }

    async fn read<T: DeserializeOwned>(
        &self,
        request: &Request,
        response: Response<Body>,
    ) -> Result<T, ClusterError> {
        let code = response.status();
        let bytes = response
            .into_body()
            .collect()
            .await
            .map_err(|error| self.unreachable(root_cause(&error)))?
            .to_bytes();
        if code.is_success() {
            return serde_json::from_slice(&bytes)
                .map_err(|_| self.unreachable("its answer is not JSON; is it a Kubernetes API server?"));
        }
        if code == 401 {
            return Err(ClusterError::Unauthorized { endpoint: self.endpoint.to_string() });
        }
        let status = serde_json::from_slice(&bytes).ok().filter(Value::is_object).unwrap_or_else(
            || json!({"message": String::from_utf8_lossy(&bytes[..bytes.len().min(300)]).trim()}),
        );
        Err(ClusterError::Status { request: request.describe(), code: code.as_u16(), status })
    }
}

fn is_worth_repeating(request: &Request, error: &ClusterError) -> bool {
    match error {
        // To a read this is mostly etcd's trouble. To a write it is mostly a webhook's, or the manifest's.
        ClusterError::Status { code: 500, status, .. } => {
            request.is_read() && !status["message"].text().contains("webhook")
        }
        error => {
            matches!(error, ClusterError::Unreachable { .. }) || matches!(error.code(), Some(429 | 502..=504))
        }
    }
}

pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}
