//! What goes into and comes out of a [`Forge`](crate::Forge).

use jiff::Timestamp;
use secrecy::SecretString;

/// A pull request, or GitLab's merge request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullRequest {
    /// The number that people see (GitLab's `iid`).
    pub number: u64,
    /// Open, closed or merged.
    pub state: PullState,
    /// The branch it is to be merged into.
    pub base_branch: String,
    /// Its last commit.
    pub head_sha: String,
    /// The ref in the *base* repository to fetch the head from, for forks too. It can lag or lead
    /// `head_sha` by a moment, so check what the fetch brought.
    pub head_ref: String,
    /// The head is not a branch of this repository, so its author may have no write access:
    /// a fork, a deleted fork, or a push to Gitea's `refs/for/`.
    pub fork: bool,
    /// Whether its author marked it as not ready.
    pub draft: bool,
    /// Its page.
    pub url: String,
    /// When anything about it last changed, a comment included.
    pub updated_at: Timestamp,
}

/// What has become of a pull request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PullState {
    /// It can still be merged.
    Open,
    /// Closed without merging.
    Closed,
    /// Its change is on the base branch.
    Merged {
        /// The commit that brought the change to the base branch: the merge commit, the squashed
        /// commit, or the last one of a rebase or fast-forward.
        commit: String,
        /// When it was merged.
        at: Timestamp,
    },
}

/// A comment of ours.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    /// The forge's, by which it is edited.
    pub id: u64,
    /// As the forge stored it, which may be without carriage returns and trailing space.
    pub body: String,
}

/// What a write had to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    /// There was none.
    Created,
    /// There was one that said something else.
    Updated,
    /// There was one that said the same, so nothing was sent.
    Unchanged,
}

/// A commit status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    /// The name that a branch rule requires, such as `phasegate/plan`.
    pub context: String,
    /// What a branch rule looks at.
    pub state: StatusState,
    /// Any text: it is put on one line and cut to what the forge takes.
    pub description: String,
    /// Where the status links to.
    pub url: Option<String>,
}

/// The states that all the forges have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatusState {
    /// There is no result yet.
    Pending,
    /// It passed.
    Success,
    /// On reading, also the states that we never set, such as `error` and `canceled`.
    Failure,
}

/// How to sign in to the forge.
#[derive(Clone, Debug)]
pub enum Credentials {
    /// Any access token, including a GitHub installation token and Actions' `GITHUB_TOKEN`.
    Token(SecretString),
    /// A GitHub App that is installed on the repository.
    GitHubApp {
        /// Its App id or its client id.
        id: String,
        /// The text of its PEM private key.
        key: SecretString,
    },
}

/// A user name and password for git over HTTPS.
#[derive(Clone, Debug)]
pub struct GitLogin {
    /// The one that the forge wants for this kind of token.
    pub username: &'static str,
    /// The token.
    pub password: SecretString,
}
