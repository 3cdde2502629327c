//! Paths that cannot leave the repository.

use std::fmt;

use crate::FileError;

/// A `/`-separated path below the repository's root, with no `.` or `..`. The default is the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RepoPath(String);

impl RepoPath {
    /// A path that starts at the root.
    pub fn new(path: &str) -> Result<Self, FileError> {
        Self::default().join(path)
    }

    /// A path that starts at this directory.
    pub fn join(&self, relative: &str) -> Result<Self, FileError> {
        let outside = || FileError::Outside(relative.to_owned());
        if relative.starts_with('/') {
            return Err(outside());
        }
        let mut segments: Vec<&str> = self.segments().collect();
        for segment in relative.split('/') {
            match segment {
                "" | "." => {}
                ".." => drop(segments.pop().ok_or_else(outside)?),
                name => segments.push(name),
            }
        }
        Ok(Self(segments.join("/")))
    }

    /// The root is its own parent.
    #[must_use]
    pub fn parent(&self) -> Self {
        Self(self.0.rsplit_once('/').map_or("", |(parent, _)| parent).to_owned())
    }

    /// The last segment, which is empty for the root.
    pub fn file_name(&self) -> &str {
        self.segments().next_back().unwrap_or_default()
    }

    /// From the root down. The root itself has none.
    pub fn segments(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split('/').filter(|segment| !segment.is_empty())
    }

    /// Whether this is `directory` or lies below it.
    pub fn is_within(&self, directory: &Self) -> bool {
        let mut own = self.segments();
        directory.segments().all(|segment| own.next() == Some(segment))
    }

    /// Empty for the root.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_empty() { "." } else { &self.0 })
    }
}
