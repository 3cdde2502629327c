//! What proves us to a git server, and the server to us.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fmt, fs};

use secrecy::SecretString;

/// Files are read when they are needed, so a rotated one is picked up by the next fetch.
#[derive(Clone, Debug, Default)]
pub struct Credentials {
    /// Sent as the password over HTTP, to the repository's own host only.
    pub token: Option<Token>,
    /// By default the one in the URL, or else one that GitHub, GitLab and Gitea all accept.
    pub username: Option<String>,
    /// By default the SSH agent's keys, then those in `~/.ssh`.
    pub ssh_key_file: Option<PathBuf>,
    /// By default `~/.ssh/known_hosts`.
    pub known_hosts_file: Option<PathBuf>,
    /// PEM certificates to trust, beside the system's or those in `SSL_CERT_FILE`.
    pub ca_file: Option<PathBuf>,
}

impl Credentials {
    /// Reads the `PHASEGATE_GIT_*` variables. An empty one counts as unset.
    pub fn from_env() -> Self {
        Self {
            token: Token::from_env("PHASEGATE_GIT_TOKEN"),
            username: variable("PHASEGATE_GIT_USERNAME"),
            ssh_key_file: variable("PHASEGATE_GIT_SSH_KEY_FILE").map(PathBuf::from),
            known_hosts_file: variable("PHASEGATE_GIT_KNOWN_HOSTS_FILE").map(PathBuf::from),
            ca_file: variable("PHASEGATE_GIT_CA_FILE").map(PathBuf::from),
        }
    }
}

/// A secret that is looked up each time a server asks for it.
#[derive(Clone)]
pub struct Token(Arc<dyn Fn() -> Result<SecretString, String> + Send + Sync>);

impl Token {
    /// One that never changes. Space around it is dropped.
    pub fn fixed(token: &str) -> Self {
        let token = SecretString::from(token.trim());
        Self::provided(move || Ok(token.clone()))
    }

    /// One that is read from a file each time.
    pub fn file(path: &Path) -> Self {
        let path = path.to_owned();
        Self::provided(move || match fs::read_to_string(&path) {
            Ok(text) => Ok(text.trim_start_matches('\u{feff}').trim().into()),
            Err(error) => Err(format!("cannot read the token in `{}`: {error}", path.display())),
        })
    }

    /// For a token that expires, such as a GitHub App's. `provide` runs on a thread of its own and may block.
    pub fn provided(provide: impl Fn() -> Result<SecretString, String> + Send + Sync + 'static) -> Self {
        Self(Arc::new(provide))
    }

    /// The variable `name`, or else the file that `name_FILE` names.
    pub fn from_env(name: &str) -> Option<Self> {
        let in_file = || variable(&format!("{name}_FILE")).map(|path| Self::file(Path::new(&path)));
        variable(name).map(|token| Self::fixed(&token)).or_else(in_file)
    }

    /// The secret as it is now, or why it cannot be read.
    pub fn get(&self) -> Result<SecretString, String> {
        (self.0)()
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token")
    }
}

pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
