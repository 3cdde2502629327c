//! Why a repository could not be read.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Every message names the endpoint or path, and none holds a credential.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum SourceError {
    #[error("the repository's URL holds a password; remove it and set PHASEGATE_GIT_TOKEN instead")]
    PasswordInUrl,
    #[error(
        "the repository's URL is not valid: {0}; write https://HOST/PATH, USER@HOST:PATH or file:///PATH"
    )]
    BadUrl(String),
    #[error("`{0}` is not a directory; name a working tree, or a repository's URL")]
    NotADirectory(PathBuf),
    #[error("`{0}` is a bare repository, which has no working tree; write file://{0} to read its commits")]
    Bare(PathBuf),
    #[error("`{0}` is not in a git repository, so it has no commits; leave the revision out")]
    NotARepository(PathBuf),
    #[error("`{0}` has no remote named origin to fetch pull requests from; name the repository by its URL")]
    NoOrigin(PathBuf),
    #[error("{0} is not a working tree, so it cannot be watched")]
    NotAWorkingTree(String),
    #[error("cannot use the path within {place}: {reason}")]
    BadPath { place: String, reason: String },
    #[error("cannot fetch from {endpoint}: {reason}; check the URL and that the server is up")]
    Unreachable { endpoint: String, reason: String },
    #[error("{endpoint} sent nothing for {timeout:?}; check the server and the network between")]
    Timeout { endpoint: String, timeout: Duration },
    #[error("cannot authenticate to {endpoint}: {reason}")]
    Credential { endpoint: String, reason: String },
    #[error(
        "the host key of {endpoint}, {fingerprint}, is not in {known_hosts}; check the fingerprint with the \
         server's owner, then add the output of ssh-keyscan to that file or set PHASEGATE_GIT_KNOWN_HOSTS_FILE"
    )]
    UnknownHostKey { endpoint: String, fingerprint: String, known_hosts: String },
    #[error("cannot trust {endpoint}: {reason}; set PHASEGATE_GIT_CA_FILE to the PEM file of its authority")]
    Untrusted { endpoint: String, reason: String },
    #[error("{place} has no branch, tag or commit `{rev}`; check the name, or push it")]
    UnknownRevision { place: String, rev: String },
    #[error("`{rev}` matches several commits of {place}; write more of it")]
    AmbiguousRevision { place: String, rev: String },
    #[error("{0} has no default branch; push a commit to it, or name a branch")]
    NoDefaultBranch(String),
    #[error("`{rev}` of {endpoint} is not in the cache; it can be read once it has been fetched")]
    NotCached { endpoint: String, rev: String },
    #[error("{0} names its objects by SHA-256, which libgit2 cannot read; use a SHA-1 repository")]
    Sha256(String),
    #[error(
        "{0} keeps its references in a reftable, which libgit2 cannot read; \
         run `git refs migrate --ref-format=files` there, or serve it over https or ssh"
    )]
    Reftable(String),
    #[error("cannot merge `{head_ref}`: {reason}")]
    Unmergeable { head_ref: String, reason: String },
    #[error("{place}: {reason}")]
    BadTrustedKeys { place: String, reason: String },
    #[error("revision {revision} is not trusted: {reason}")]
    NotTrusted { revision: String, reason: String },
    #[error("the cache of {endpoint} is damaged: {reason}; the next fetch replaces it")]
    Damaged { endpoint: String, reason: String },
    #[error("cannot use the cache in `{path}`: {reason}; name a writable directory with --cache-dir")]
    Cache { path: PathBuf, reason: String },
    #[error("cannot read the repository {place}: {reason}; run `git fsck` there")]
    Git { place: String, reason: String },
    #[error(
        "the repository {0} belongs to another user; if you trust it, list it under git's safe.directory"
    )]
    NotOwned(String),
    #[error("cannot watch `{path}`: {reason}")]
    Watch { path: PathBuf, reason: String },
    #[error("cannot read `{path}`: {error}")]
    Io { path: PathBuf, error: io::Error },
}

impl SourceError {
    pub(crate) fn io(path: &Path, error: io::Error) -> Self {
        Self::Io { path: path.to_owned(), error }
    }

    pub(crate) fn git(place: &str, error: &git2::Error) -> Self {
        if error.code() == git2::ErrorCode::Owner {
            return Self::NotOwned(place.to_owned());
        }
        Self::unsupported_format(place, error)
            .unwrap_or_else(|| Self::Git { place: place.to_owned(), reason: printable(error.message()) })
    }

    /// libgit2 has no codes for these, only messages.
    pub(crate) fn unsupported_format(place: &str, error: &git2::Error) -> Option<Self> {
        let message = error.message();
        if message.contains("'sha256'") {
            return Some(Self::Sha256(place.to_owned()));
        }
        message.contains("extensions.refstorage").then(|| Self::Reftable(place.to_owned()))
    }
}

/// Text that a server or another program wrote, on one line and without terminal escapes.
pub(crate) fn printable(text: &str) -> String {
    text.trim().replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use git2::{Error, ErrorClass, ErrorCode};

    #[test]
    fn a_repository_of_another_user_is_not_taken_for_a_damaged_one() {
        let error = super::SourceError::git(
            "`fleet`",
            &Error::new(ErrorCode::Owner, ErrorClass::Config, "not owned"),
        );
        assert!(error.to_string().ends_with("list it under git's safe.directory"), "{error}");
    }
}
