use std::time::Duration;

/// Why a call failed. No variant holds a credential, but `message` is the forge's own text.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Error {
    /// A setting or an argument cannot work. Nothing was sent.
    #[error("{0}")]
    Invalid(String),
    /// No connection could be made, so the forge has not seen the request.
    #[error("{request}: cannot connect: {cause}")]
    Unreachable { request: String, cause: String },
    /// The request may have arrived, but no whole answer came back in time.
    #[error("{request}: no answer: {cause}")]
    Interrupted { request: String, cause: String },
    /// Until `retry_in` has passed, calls fail like this without sending anything.
    #[error("the forge's rate limit is used up for another {} s", retry_in.as_secs().max(1))]
    RateLimited { retry_in: Duration },
    /// The forge answered with an error status.
    #[error("{request}: {status} {message}{}", remedy(*status))]
    Refused { request: String, status: u16, message: String },
    /// The answer is not what the forge's API documents, or is past a limit.
    #[error("{request}: {problem}")]
    Unusable { request: String, problem: String },
}

impl Error {
    /// Whether the same call may succeed later with nobody changing a setting.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unreachable { .. } | Self::Interrupted { .. } | Self::RateLimited { .. } => true,
            // GitLab answers 409 while another update to the same commit is under way.
            Self::Refused { status, .. } => matches!(status, 408 | 409 | 500..),
            Self::Invalid(_) | Self::Unusable { .. } => false,
        }
    }
}

fn remedy(status: u16) -> &'static str {
    match status {
        401 => " (check that the credentials are right and have not expired)",
        403 => " (check the credentials' scopes against docs/forges.md)",
        404 => " (check --forge-url and --forge-repo, and that the credentials can see the repository)",
        _ => "",
    }
}

/// An error with its causes, since reqwest's own text is only "error sending request".
pub(crate) fn with_causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
