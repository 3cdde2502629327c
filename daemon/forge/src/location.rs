//! Which forge a repository is on, and what it is called there.

use std::{fmt, str::FromStr};

use url::Url;

use crate::Error;

/// The API that a forge speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Enterprise Cloud and Enterprise Server too.
    GitHub,
    /// Hosted or self-managed.
    GitLab,
    /// Forgejo too.
    Gitea,
}

impl Kind {
    fn of_host(host: &str) -> Option<Self> {
        match host {
            "codeberg.org" => Some(Self::Gitea),
            _ if host.ends_with(".ghe.com") => Some(Self::GitHub),
            _ => host.split('.').next()?.parse().ok(),
        }
    }
}

impl FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.to_ascii_lowercase().as_str() {
            "github" => Ok(Self::GitHub),
            "gitlab" => Ok(Self::GitLab),
            "gitea" | "forgejo" => Ok(Self::Gitea),
            _ => Err(invalid("--forge must be github, gitlab or gitea")),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::GitHub => "github",
            Self::GitLab => "gitlab",
            Self::Gitea => "gitea",
        })
    }
}

/// What the operator said outright. Each field wins over the git URL.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overrides<'a> {
    /// `--forge`
    pub kind: Option<Kind>,
    /// `--forge-url`
    pub url: Option<&'a str>,
    /// `--forge-repo`
    pub repo: Option<&'a str>,
}

/// A repository on a forge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    kind: Kind,
    site: Url,
    repo: String,
}

impl Location {
    /// Reads an https, ssh or scp-like git URL. Anything else, such as a directory, tells nothing,
    /// and the overrides must then say it all. An error names the flag to set, and never quotes a
    /// URL, which may hold a password.
    pub fn infer(git_url: &str, overrides: Overrides<'_>) -> Result<Self, Error> {
        let remote = Remote::parse(git_url.trim());
        let given_site = overrides.url.map(parse_site).transpose()?;
        let mut site = given_site
            .clone()
            .or_else(|| remote.as_ref().map(|remote| remote.origin.clone()))
            .ok_or_else(|| invalid("the repository's address names no forge: set --forge-url"))?;
        let host = site.host_str().unwrap_or_default();
        let kind = overrides.kind.or_else(|| Kind::of_host(host)).ok_or_else(|| {
            Error::Invalid(format!("cannot tell which forge {host} is: set --forge github|gitlab|gitea"))
        })?;

        let mut path = remote.as_ref().map_or("", |remote| &remote.path);
        if remote.as_ref().is_some_and(|remote| remote.over_http) {
            if given_site.is_some() {
                path = path.strip_prefix(&format!("{}/", site.path().trim_matches('/'))).unwrap_or(path);
            } else if kind == Kind::Gitea {
                // Gitea has no subgroups, so what comes before OWNER/NAME is where it is served.
                if let Some((root_end, _)) = path.rmatch_indices('/').nth(1) {
                    site.set_path(&path[..root_end]);
                    path = &path[root_end + 1..];
                }
            }
        }
        let repo = overrides.repo.map_or(path, repo_path);
        if !is_repo_name(kind, repo) {
            return Err(invalid(match overrides.repo {
                Some(_) => "--forge-repo must be OWNER/NAME, or GROUP/SUBGROUP/NAME on GitLab",
                None => "the repository's address does not end in OWNER/NAME: set --forge-repo",
            }));
        }
        Ok(Self { kind, site, repo: repo.to_owned() })
    }

    /// As it was given, or inferred from the host.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The site's root, with no credentials and no trailing slash.
    pub fn site(&self) -> &str {
        self.site.as_str().trim_end_matches('/')
    }

    /// `OWNER/NAME`; on GitLab the owner may have subgroups.
    pub fn repo(&self) -> &str {
        &self.repo
    }

    /// The root of the REST API.
    pub fn api(&self) -> Url {
        let host = self.site.host_str().unwrap_or_default();
        let path = match self.kind {
            Kind::GitHub if host == "github.com" || host.ends_with(".ghe.com") => {
                let mut api = self.site.clone();
                api.set_host(Some(&format!("api.{host}"))).expect("a domain takes another label");
                return api;
            }
            Kind::GitHub => ["api", "v3"],
            Kind::GitLab => ["api", "v4"],
            Kind::Gitea => ["api", "v1"],
        };
        join(&self.site, path)
    }

    /// Whether `git_url` is this site over HTTP(S), and so may be given its credentials.
    pub(crate) fn serves(&self, git_url: &str) -> bool {
        Url::parse(git_url).is_ok_and(|url| url.origin() == self.site.origin())
    }
}

/// `base` with more path segments, each one escaped.
pub(crate) fn join<'a>(base: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = base.clone();
    url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(segments);
    url
}

struct Remote {
    origin: Url,
    path: String,
    over_http: bool,
}

impl Remote {
    fn parse(address: &str) -> Option<Self> {
        let url = if address.contains("://") {
            Url::parse(address).ok()?
        } else {
            // Git's rule for `host:path`: a colon before any slash. One letter is a Windows drive.
            let (host, path) = address.split_once(':')?;
            if host.contains('/') || host.len() < 2 {
                return None;
            }
            Url::parse(&format!("ssh://{host}/{path}")).ok()?
        };
        let host = url.host_str()?.to_ascii_lowercase();
        let (origin, over_http) = match url.scheme() {
            "http" | "https" => (url.origin().ascii_serialization(), true),
            "ssh" | "git+ssh" | "ssh+git" | "git" => (format!("https://{host}"), false),
            _ => return None,
        };
        let origin = canonical(Url::parse(&origin).ok()?);
        Some(Self { origin, path: repo_path(url.path()).to_owned(), over_http })
    }
}

/// The public sites have several names, and answer only over HTTPS.
fn canonical(site: Url) -> Url {
    let public = match site.host_str() {
        Some("github.com" | "www.github.com" | "ssh.github.com" | "api.github.com") => "https://github.com",
        Some("gitlab.com" | "www.gitlab.com" | "altssh.gitlab.com") => "https://gitlab.com",
        _ => return site,
    };
    Url::parse(public).expect("a literal URL")
}

fn parse_site(text: &str) -> Result<Url, Error> {
    let mut site = Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .filter(|url| url.query().is_none() && url.fragment().is_none())
        .ok_or_else(|| invalid("--forge-url must be the site's root, such as https://git.example.com"))?;
    if !site.username().is_empty() || site.password().is_some() {
        return Err(invalid("--forge-url must hold no credentials: set PHASEGATE_FORGE_TOKEN"));
    }
    // CI systems hand out the API's root, which says the same.
    let path = site.path().trim_end_matches('/').to_owned();
    let root = ["/api/v1", "/api/v3", "/api/v4"].iter().find_map(|api| path.strip_suffix(api));
    site.set_path(root.unwrap_or(&path));
    Ok(canonical(site))
}

fn repo_path(path: &str) -> &str {
    let path = path.trim().trim_matches('/');
    path.strip_suffix(".git").unwrap_or(path)
}

fn is_repo_name(kind: Kind, repo: &str) -> bool {
    let is_name = |part: &str| {
        !matches!(part, "" | "." | "..")
            && part.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.' | '+'))
    };
    let parts = repo.split('/').count();
    repo.split('/').all(is_name) && (parts == 2 || (parts > 2 && kind == Kind::GitLab))
}

fn invalid(message: &str) -> Error {
    Error::Invalid(message.to_owned())
}
