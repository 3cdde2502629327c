//! Files on disk.

use std::fs::{self, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use phasegate_manifest::{Entry, RepoPath, Tree, limits};

use crate::SourceError;

/// The one bit that git records, so that a working tree and its commit agree.
const OWNER_MAY_EXECUTE: u32 = 0o100;

/// A [`Tree`] that shows a directory as it is at each read, without git's own `.git`.
#[derive(Clone, Debug)]
pub struct Directory {
    root: PathBuf,
    submodules: Vec<PathBuf>,
}

impl Directory {
    /// Fails unless `path` is a directory, or a link to one.
    pub fn open(path: &Path) -> Result<Self, SourceError> {
        match path.canonicalize() {
            Ok(root) if root.is_dir() => Ok(Self { root, submodules: Vec::new() }),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(SourceError::io(path, error)),
            _ => Err(SourceError::NotADirectory(path.to_owned())),
        }
    }

    /// One that is not checked out is an empty directory, which must not pass for a component with no objects.
    pub(crate) fn with_submodules(self, submodules: Vec<PathBuf>) -> Self {
        Self { submodules, ..self }
    }

    /// Absolute, with no symbolic link in it.
    pub fn path(&self) -> &Path {
        &self.root
    }
}

impl Tree for Directory {
    fn entry(&self, path: &RepoPath) -> io::Result<Option<Entry>> {
        if path.file_name() == ".git" {
            return Ok(None);
        }
        let path = self.root.join(path.as_str());
        let metadata = match fs::symlink_metadata(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            result => result?,
        };
        Ok(Some(if metadata.is_dir() {
            let is_absent = self.submodules.contains(&path) && fs::read_dir(&path)?.next().is_none();
            if is_absent { Entry::Submodule } else { Entry::Directory }
        } else if metadata.is_symlink() {
            Entry::Symlink { target: fs::read_link(&path)?.to_string_lossy().into_owned() }
        } else {
            // A socket or a FIFO too: lying beside manifests it is harmless, so only reading it is an error.
            Entry::File { bytes: metadata.len(), executable: metadata.mode() & OWNER_MAY_EXECUTE != 0 }
        }))
    }

    fn read(&self, file: &RepoPath) -> io::Result<Vec<u8>> {
        let path = self.root.join(file.as_str());
        let metadata = fs::symlink_metadata(&path)?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is a FIFO, a socket or a device, not a regular file"));
        }
        // The flags and the bound hold even if the file is swapped or grows after that check.
        let file =
            OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW).open(path)?;
        let mut content = Vec::with_capacity(metadata.len().min(limits::FILE_BYTES) as usize + 1);
        if file.take(limits::FILE_BYTES + 1).read_to_end(&mut content)? as u64 > limits::FILE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(content)
    }

    fn list(&self, directory: &RepoPath) -> io::Result<Vec<String>> {
        fs::read_dir(self.root.join(directory.as_str()))?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .filter(|name| !matches!(name, Ok(name) if name == ".git"))
            .collect()
    }
}
