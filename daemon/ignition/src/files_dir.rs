//! The directory that `local` paths start at, and cannot leave.

use phasegate_manifest::{Entry, FileError, Files, Problems, RepoPath, limits};

use crate::node::{Node, Place};
use crate::report::Report;

/// Bytes of local files that one run may embed.
const EMBEDDED_BYTES: usize = 32 << 20;

/// Where `local`, `contents_local`, `ssh_authorized_keys_local` and `trees` are read from.
#[derive(Clone, Copy)]
pub struct FilesDir<'a> {
    /// The tree that holds the directory.
    pub files: &'a Files,
    /// The directory, at which a config's local paths start.
    pub root: &'a RepoPath,
    /// Turns a file as it is stored into what goes on the node, as by decrypting it.
    pub open: Open<'a>,
}

type Open<'a> = &'a dyn Fn(&RepoPath, Vec<u8>) -> Result<Vec<u8>, Problems>;

impl<'a> FilesDir<'a> {
    /// One whose files are embedded as they are.
    pub fn new(files: &'a Files, root: &'a RepoPath) -> Self {
        Self { files, root, open: &|_, contents| Ok(contents) }
    }
}

/// One thing in a tree.
pub(crate) enum Member {
    Directory,
    File { contents: Vec<u8>, executable: bool },
    Symlink { target: String },
}

#[derive(Debug, thiserror::Error)]
enum LocalError {
    #[error("needs a files directory; name one (`--files-dir` on the command line)")]
    NoFilesDir,
    #[error("leads outside the files directory; move the file into it")]
    Outside,
    #[error("names `{0}`, which is not in the files directory; paths start there and are case-sensitive")]
    Missing(RepoPath),
    #[error("takes the embedded files past {} MiB; fetch large files by URL", EMBEDDED_BYTES >> 20)]
    TooMuch,
    #[error("has more than {} levels of directories; flatten it", limits::INCLUDE_DEPTH)]
    TooDeep,
    #[error("cannot be read: {0}")]
    File(FileError),
    #[error("cannot be read: {0}")]
    Unopened(Problems),
}

impl From<FileError> for LocalError {
    fn from(error: FileError) -> Self {
        match error {
            FileError::Outside(_) | FileError::LinkOutside(_) => Self::Outside,
            other => Self::File(other),
        }
    }
}

/// Reads from the files directory, if there is one. Each method takes the field that names a path, and blames it.
pub(crate) struct LocalFiles<'a> {
    directory: Option<FilesDir<'a>>,
    embedded_bytes: usize,
}

impl<'a> LocalFiles<'a> {
    pub(crate) fn new(directory: Option<FilesDir<'a>>) -> Self {
        Self { directory, embedded_bytes: 0 }
    }

    pub(crate) fn read(&mut self, local: &Node, report: &mut Report) -> Option<Vec<u8>> {
        let contents = self.resolve(local.text()).and_then(|(directory, path)| self.embed(directory, &path));
        blame(contents, &local.place, report)
    }

    pub(crate) fn read_text(&mut self, local: &Node, report: &mut Report) -> Option<String> {
        let text = String::from_utf8(self.read(local, report)?).ok();
        if text.is_none() {
            report.error(&local.place, "names a file that is not UTF-8 text", "save it as UTF-8");
        }
        // Neither systemd nor sshd expects a byte order mark.
        text.map(|text| text.trim_start_matches('\u{feff}').to_owned())
    }

    /// The directory and all below it, parents first, each with its path from the directory.
    pub(crate) fn tree(&mut self, local: &Node, report: &mut Report) -> Vec<(RepoPath, Member)> {
        let mut members = Vec::new();
        let walked = self
            .resolve(local.text())
            .and_then(|(directory, path)| self.walk(directory, &path, RepoPath::default(), &mut members));
        blame(walked, &local.place, report).map_or_else(Vec::new, |()| members)
    }

    fn resolve(&self, local: &str) -> Result<(FilesDir<'a>, RepoPath), LocalError> {
        let directory = self.directory.ok_or(LocalError::NoFilesDir)?;
        let root = directory.files.canonical(directory.root)?;
        let relative = RepoPath::new(local.trim_start_matches('/'))?;
        match directory.files.canonical(&root.join(relative.as_str())?) {
            Ok(path) if path.is_within(&root) => Ok((directory, path)),
            Ok(_) => Err(LocalError::Outside),
            Err(FileError::Missing(_)) => Err(LocalError::Missing(relative)),
            Err(error) => Err(error.into()),
        }
    }

    fn embed(&mut self, directory: FilesDir, path: &RepoPath) -> Result<Vec<u8>, LocalError> {
        if self.embedded_bytes <= EMBEDDED_BYTES {
            let contents = directory.files.read(path)?;
            self.embedded_bytes += contents.len();
            if self.embedded_bytes <= EMBEDDED_BYTES {
                return (directory.open)(path, contents).map_err(LocalError::Unopened);
            }
        }
        Err(LocalError::TooMuch)
    }

    fn walk(
        &mut self,
        directory: FilesDir,
        path: &RepoPath,
        relative: RepoPath,
        members: &mut Vec<(RepoPath, Member)>,
    ) -> Result<(), LocalError> {
        if relative.segments().count() > limits::INCLUDE_DEPTH {
            return Err(LocalError::TooDeep);
        }
        members.push((relative.clone(), Member::Directory));
        for child in directory.files.list(path)? {
            let name = relative.join(child.file_name())?;
            match directory.files.entry(&child)? {
                Entry::Symlink { target } => members.push((name, Member::Symlink { target })),
                Entry::Submodule => return Err(FileError::Submodule(child).into()),
                Entry::Directory => self.walk(directory, &child, name, members)?,
                Entry::File { executable, .. } => {
                    let contents = self.embed(directory, &child)?;
                    members.push((name, Member::File { contents, executable }));
                }
            }
        }
        Ok(())
    }
}

fn blame<T>(result: Result<T, LocalError>, place: &Place, report: &mut Report) -> Option<T> {
    result.map_err(|error| report.error(place, error.to_string(), "")).ok()
}
