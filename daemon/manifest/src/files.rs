//! A repository's files, whether they are in a commit, on disk or in memory.

use std::io;
use std::sync::Arc;

use crate::yaml::{self, Dialect, Parsed};
use crate::{Location, Problem, RepoPath, limits};

/// What a [`Tree`] holds at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "named as in git")]
pub enum Entry {
    File { bytes: u64, executable: bool },
    Directory,
    Symlink { target: String },
    Submodule,
}

/// Raw access to files. A tree never follows links: [`Files`] does, and keeps them inside the root.
pub trait Tree: Send + Sync {
    /// `None` if nothing is there. Every directory above `path` is known to be a real directory.
    fn entry(&self, path: &RepoPath) -> io::Result<Option<Entry>>;
    /// Called only for a path whose entry is a file.
    fn read(&self, file: &RepoPath) -> io::Result<Vec<u8>>;
    /// The names in a directory, in any order.
    fn list(&self, directory: &RepoPath) -> io::Result<Vec<String>>;
}

/// What a path leads to once links are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "named as in a file system")]
pub enum FileKind {
    File,
    Directory,
}

/// Why a path could not be read.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum FileError {
    #[error("`{0}` does not exist; paths start at the repository's root and are case-sensitive")]
    Missing(RepoPath),
    #[error("`{0}` leaves the repository; use a relative path that stays inside it")]
    Outside(String),
    #[error("the symbolic link `{0}` leaves the repository; copy its target in")]
    LinkOutside(RepoPath),
    #[error("`{0}` is a loop of symbolic links; remove one")]
    LinkLoop(RepoPath),
    #[error("`{0}` is a git submodule, which is not fetched; copy its files in")]
    Submodule(RepoPath),
    #[error("`{0}` is a directory; name a file")]
    NotAFile(RepoPath),
    #[error("`{0}` is a file; name a directory")]
    NotADirectory(RepoPath),
    #[error("`{0}` is larger than {limit} MiB; split it", limit = limits::FILE_BYTES >> 20)]
    TooLarge(RepoPath),
    #[error("`{0}` is not UTF-8 text; save it as UTF-8")]
    NotText(RepoPath),
    #[error("cannot read `{0}`: {1}")]
    Io(RepoPath, io::Error),
}

impl FileError {
    /// Blames the place that named the path.
    pub fn at(self, location: Location) -> Problem {
        Problem::at(location, self.to_string())
    }
}

impl From<FileError> for Problem {
    fn from(error: FileError) -> Self {
        Problem::new(error.to_string())
    }
}

/// A [`Tree`] with links resolved and limits enforced. Cheap to clone.
#[derive(Clone)]
pub struct Files {
    tree: Arc<dyn Tree>,
}

impl Files {
    /// Nothing is read until it is asked for.
    pub fn new(tree: impl Tree + 'static) -> Self {
        Self { tree: Arc::new(tree) }
    }

    /// `None` if nothing is there.
    pub fn kind(&self, path: &RepoPath) -> Result<Option<FileKind>, FileError> {
        match self.resolve(path) {
            Ok((_, Entry::Directory)) => Ok(Some(FileKind::Directory)),
            Ok(_) => Ok(Some(FileKind::File)),
            Err(FileError::Missing(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// What is at a path itself: a link there is not followed, and may lead anywhere.
    pub fn entry(&self, path: &RepoPath) -> Result<Entry, FileError> {
        let (parent, Entry::Directory) = self.resolve(&path.parent())? else {
            return Err(FileError::Missing(path.clone()));
        };
        let entry = self.tree.entry(&parent.join(path.file_name())?);
        entry
            .map_err(|error| FileError::Io(path.clone(), error))?
            .ok_or_else(|| FileError::Missing(path.clone()))
    }

    /// The path with every link in it replaced by its target.
    pub fn canonical(&self, path: &RepoPath) -> Result<RepoPath, FileError> {
        Ok(self.resolve(path)?.0)
    }

    /// Follows links, and refuses a file past the size limit without reading it.
    pub fn read(&self, path: &RepoPath) -> Result<Vec<u8>, FileError> {
        match self.resolve(path)? {
            (_, Entry::File { bytes, .. }) if bytes > limits::FILE_BYTES => {
                Err(FileError::TooLarge(path.clone()))
            }
            (real, Entry::File { .. }) => {
                self.tree.read(&real).map_err(|error| FileError::Io(path.clone(), error))
            }
            _ => Err(FileError::NotAFile(path.clone())),
        }
    }

    /// Refuses anything but UTF-8.
    pub fn read_text(&self, path: &RepoPath) -> Result<String, FileError> {
        String::from_utf8(self.read(path)?).map_err(|_| FileError::NotText(path.clone()))
    }

    /// The documents' origins name the file as `path` does.
    pub fn read_yaml(&self, path: &RepoPath, dialect: Dialect) -> Result<Parsed, Problem> {
        yaml::parse(path.as_str(), self.read_text(path)?, dialect)
    }

    /// The paths in a directory, sorted.
    pub fn list(&self, directory: &RepoPath) -> Result<Vec<RepoPath>, FileError> {
        let (real, Entry::Directory) = self.resolve(directory)? else {
            return Err(FileError::NotADirectory(directory.clone()));
        };
        let mut names = self.tree.list(&real).map_err(|error| FileError::Io(directory.clone(), error))?;
        names.sort();
        names.iter().map(|name| directory.join(name)).collect()
    }

    fn resolve(&self, path: &RepoPath) -> Result<(RepoPath, Entry), FileError> {
        let mut remaining: Vec<String> = path.segments().rev().map(str::to_owned).collect();
        let (mut real, mut found) = (RepoPath::default(), Entry::Directory);
        let mut links = 0;
        while let Some(segment) = remaining.pop() {
            if found != Entry::Directory {
                return Err(FileError::Missing(path.clone()));
            }
            let next = real.join(&segment).map_err(|_| FileError::LinkOutside(path.clone()))?;
            if segment == ".." || next == real {
                real = next;
                continue;
            }
            match self.tree.entry(&next).map_err(|error| FileError::Io(path.clone(), error))? {
                None => return Err(FileError::Missing(path.clone())),
                Some(Entry::Submodule) => return Err(FileError::Submodule(next)),
                Some(Entry::Symlink { target }) if target.starts_with('/') => {
                    return Err(FileError::LinkOutside(next));
                }
                Some(Entry::Symlink { .. }) if links == limits::SYMLINKS => {
                    return Err(FileError::LinkLoop(next));
                }
                Some(Entry::Symlink { target }) => {
                    links += 1;
                    remaining.extend(target.split('/').rev().map(str::to_owned));
                }
                Some(entry) => (real, found) = (next, entry),
            }
        }
        Ok((real, found))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::MemoryTree;

    fn read(path: &str) -> Result<String, FileError> {
        let tree = MemoryTree::from_iter([("a/b/file", "text")])
            .with_symlink("a/inside", "../a/b")
            .with_symlink("a/up", "../..")
            .with_symlink("absolute", "/etc")
            .with_symlink("loop", "loop");
        Files::new(tree).read_text(&RepoPath::new(path)?)
    }

    #[test]
    fn links_are_followed_inside_the_repository_only() {
        assert_eq!(read("a/inside/./file").unwrap(), "text");
        assert!(matches!(read("a/up/file"), Err(FileError::LinkOutside(_))));
        assert!(matches!(read("absolute/file"), Err(FileError::LinkOutside(_))));
        assert!(matches!(read("loop"), Err(FileError::LinkLoop(_))));
        assert!(matches!(read("a/../../file"), Err(FileError::Outside(_))));
        assert!(matches!(read("/a/b/file"), Err(FileError::Outside(_))));
        assert!(matches!(read("a/b/file/below"), Err(FileError::Missing(_))));
    }
}
