//! The ways in which a kustomization names something outside its repository.

use std::fmt;

use phasegate_manifest::RepoPath;
use phasegate_manifest::vendor::Upstream;

/// A remote base or file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Remote {
    /// One file, served over HTTP.
    File {
        /// As written, with its query.
        url: String,
    },
    /// A kustomization in another git repository.
    Repository {
        /// As `git clone` takes it.
        url: String,
        /// A branch, tag or commit. `None` for the default branch.
        reference: Option<String>,
        /// The kustomization's directory in that repository.
        path: RepoPath,
    },
}

impl Remote {
    /// Reads an entry of `resources` or `components`. `Ok(None)` if it is a local path.
    ///
    /// kustomize tells a file from a repository by fetching it. Here the URL decides: it is a file if it ends in
    /// `.yaml`, `.yml` or `.json`, or is a forge's raw file or release download.
    pub fn parse(entry: &str) -> Result<Option<Self>, String> {
        let (address, query) = entry.split_once('?').unwrap_or((entry, ""));
        if names_a_file(address) {
            return Ok(Self::file(entry));
        }
        let Some((host, rest)) = split_host(strip_prefix(address, "git::").unwrap_or(address)) else {
            return Ok(None);
        };
        let (repository, path) = split_repository(rest, host == "file://");
        if repository.is_empty() || host.starts_with('-') {
            return Err("this URL names no repository".into());
        }
        let path = RepoPath::new(path.trim_start_matches('/'))
            .map_err(|_| "the path in this URL leaves its repository".to_owned())?;
        let parameter = |name: &str| {
            let mut pairs = url::form_urlencoded::parse(query.as_bytes());
            pairs.find(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.into_owned())
        };
        let reference = parameter("ref").or_else(|| parameter("version"));
        Ok(Some(Self::Repository { url: format!("{host}{repository}"), reference, path }))
    }

    /// Reads an entry that can only be a file, such as a patch's `path`. `None` if it is a local path.
    pub fn file(entry: &str) -> Option<Self> {
        is_http(entry).then(|| Self::File { url: entry.to_owned() })
    }
}

impl From<&Remote> for Upstream {
    fn from(remote: &Remote) -> Self {
        match remote.clone() {
            Remote::File { url } => Self::File { url },
            Remote::Repository { url, reference, path } => {
                Self::Git { url, rev: reference.unwrap_or_default(), path: path.as_str().to_owned() }
            }
        }
    }
}

/// Without any credentials that the URL holds.
impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::File { url } | Self::Repository { url, .. }) = self;
        match url.split_once("://").filter(|_| is_http(url)) {
            Some((scheme, rest)) => {
                let authority = rest.split('/').next().unwrap_or_default();
                write!(f, "{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])?;
            }
            None => f.write_str(url)?,
        }
        if let Self::Repository { reference, path, .. } = self {
            if !path.as_str().is_empty() {
                write!(f, "//{path}")?;
            }
            reference.iter().try_for_each(|reference| write!(f, "?ref={reference}"))?;
        }
        Ok(())
    }
}

fn strip_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.split_at_checked(prefix.len())
        .filter(|(start, _)| start.eq_ignore_ascii_case(prefix))
        .map(|(_, rest)| rest)
}

fn is_http(entry: &str) -> bool {
    ["https://", "http://"].iter().any(|scheme| strip_prefix(entry, scheme).is_some())
}

fn names_a_file(address: &str) -> bool {
    let address = address.to_ascii_lowercase();
    let downloads =
        [".githubusercontent.com/", "/releases/download/", "/releases/latest/download/", "/-/raw/"];
    is_http(&address)
        && ([".yaml", ".yml", ".json"].iter().any(|extension| address.ends_with(extension))
            || downloads.iter().any(|marker| address.contains(marker)))
}

/// Everything up to the repository's path, in the spelling that git takes, and the rest.
fn split_host(address: &str) -> Option<(String, &str)> {
    let mut schemes = ["ssh://", "https://", "http://", "file://"].into_iter();
    let (scheme, rest) =
        schemes.find_map(|scheme| Some((scheme, strip_prefix(address, scheme)?))).unwrap_or(("", address));
    if scheme == "file://" {
        return Some((scheme.into(), rest));
    }
    let is_user = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let (user, rest) =
        rest.split_at(rest.find('@').filter(|at| is_user(&rest[..*at])).map_or(0, |at| at + 1));
    if let Some(path) = strip_prefix(rest, "github.com/").or_else(|| strip_prefix(rest, "github.com:")) {
        let is_ssh = scheme == "ssh://" || (scheme.is_empty() && !user.is_empty());
        return Some((
            if is_ssh { format!("{user}github.com:") } else { format!("https://{user}github.com/") },
            path,
        ));
    }
    let end = match (scheme, user) {
        ("", "") => return None,
        // `app@v2/base` is a directory, and `git@host:org/repo` is not.
        ("", _) => {
            rest.find([':', '/']).filter(|end| rest[*end..].starts_with(':') || rest.contains(".git"))? + 1
        }
        _ => rest.find('/').map_or(rest.len(), |slash| slash + 1),
    };
    Some((format!("{scheme}{user}{}", &rest[..end]), &rest[end..]))
}

fn split_repository(path: &str, is_local: bool) -> (&str, &str) {
    let slash_after = |start: usize| path[start..].find('/').map_or(path.len(), |slash| start + slash);
    let git_suffix = path.find(".git/").or(path.strip_suffix(".git").map(str::len));
    let end = match (path.find("_git/"), path.find("//"), git_suffix, path.find('/')) {
        (Some(azure), ..) => slash_after(azure + "_git/".len()),
        (_, Some(separator), ..) => separator,
        (_, _, Some(suffix), _) => suffix + ".git".len(),
        _ if is_local => path.len(),
        (.., Some(after_owner)) => slash_after(after_owner + 1),
        _ => 0,
    };
    path.split_at(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(entry: &str) -> String {
        Remote::parse(entry).unwrap().map_or("local".into(), |remote| match remote {
            Remote::File { .. } => format!("file {remote}"),
            Remote::Repository { .. } => remote.to_string(),
        })
    }

    #[test]
    fn every_spelling_splits_into_repository_path_and_ref() {
        for (entry, expected) in [
            ("github.com/o/r/a/b?ref=v1", "https://github.com/o/r//a/b?ref=v1"),
            (
                "git::https://example.com/g/s/r.git/a?version=x%2Fy&timeout=9",
                "https://example.com/g/s/r.git//a?ref=x/y",
            ),
            ("https://me:token@example.com/g/s/r//a", "https://example.com/g/s/r//a"),
            ("ssh://git@github.com/o/r", "git@github.com:o/r"),
            ("ssh://git@example.com:2222/o/r/a", "ssh://git@example.com:2222/o/r//a"),
            ("git@example.com:o/r.git//a?ref=main", "git@example.com:o/r.git//a?ref=main"),
            ("https://example.com/o/p/_git/r/a", "https://example.com/o/p/_git/r//a"),
            ("file:///srv/a/b//c", "file:///srv/a/b//c"),
            ("https://example.com/a/install.YAML?x=1", "file https://example.com/a/install.YAML?x=1"),
            ("../base", "local"),
            ("app@v2/base", "local"),
            ("example.com/o/r", "local"),
        ] {
            assert_eq!(shown(entry), expected);
        }
    }

    #[test]
    fn a_url_without_a_repository_or_that_leaves_it_is_refused() {
        for entry in ["https://example.com", "https://example.com/o", "github.com/o/r//../x"] {
            assert!(Remote::parse(entry).is_err(), "{entry}");
        }
    }
}
