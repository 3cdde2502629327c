//! Files held in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use crate::{Entry, RepoPath, Tree};

/// A [`Tree`] collected from `(path, content)` pairs.
#[derive(Clone, Debug, Default)]
pub struct MemoryTree {
    entries: BTreeMap<String, (Entry, Vec<u8>)>,
}

impl MemoryTree {
    /// The target need not exist.
    #[must_use]
    pub fn with_symlink(mut self, path: &str, target: &str) -> Self {
        self.entries.insert(path.to_owned(), (Entry::Symlink { target: target.to_owned() }, Vec::new()));
        self
    }

    /// Adds a file whose executable bit is set.
    #[must_use]
    pub fn with_executable(mut self, path: &str, content: &str) -> Self {
        let entry = Entry::File { bytes: content.len() as u64, executable: true };
        self.entries.insert(path.to_owned(), (entry, content.into()));
        self
    }

    fn below(&self, directory: &RepoPath) -> impl Iterator<Item = &str> {
        let prefix: String = directory.segments().map(|segment| format!("{segment}/")).collect();
        self.entries.range(prefix.clone()..).map_while(move |(path, _)| path.strip_prefix(&prefix))
    }
}

impl<P: Into<String>, C: Into<Vec<u8>>> FromIterator<(P, C)> for MemoryTree {
    fn from_iter<I: IntoIterator<Item = (P, C)>>(files: I) -> Self {
        let entry = |(path, content): (P, C)| {
            let content = content.into();
            (path.into(), (Entry::File { bytes: content.len() as u64, executable: false }, content))
        };
        Self { entries: files.into_iter().map(entry).collect() }
    }
}

impl Tree for MemoryTree {
    fn entry(&self, path: &RepoPath) -> io::Result<Option<Entry>> {
        let file = self.entries.get(path.as_str()).map(|(entry, _)| entry.clone());
        Ok(file.or_else(|| self.below(path).next().map(|_| Entry::Directory)))
    }

    fn read(&self, file: &RepoPath) -> io::Result<Vec<u8>> {
        self.entries
            .get(file.as_str())
            .map(|(_, content)| content.clone())
            .ok_or(io::ErrorKind::NotFound.into())
    }

    fn list(&self, directory: &RepoPath) -> io::Result<Vec<String>> {
        let names: BTreeSet<_> = self.below(directory).filter_map(|path| path.split('/').next()).collect();
        Ok(names.into_iter().map(str::to_owned).collect())
    }
}
