//! A kustomization's directory, and what its entries may lead to from there.

use phasegate_manifest::{FileError, FileKind, Problem, RepoPath};

use crate::node::Node;
use crate::provenance::Provenance;
use crate::{Loader, Remote};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    /// With links resolved.
    pub directory: RepoPath,
    /// The root of the repository or vendored copy that it is in, which no base may leave.
    repository: RepoPath,
    /// Only if `buildMetadata` asks for it.
    pub provenance: Option<Provenance>,
}

/// What an entry of `resources` names.
pub(crate) enum Entry {
    File(RepoPath),
    Base(Site),
}

impl Site {
    pub(crate) fn root(loader: &dyn Loader, directory: &RepoPath) -> Result<Self, Problem> {
        Ok(Self {
            directory: loader.files().canonical(directory)?,
            repository: RepoPath::default(),
            provenance: None,
        })
    }

    /// An entry that may be a file or a directory.
    pub(crate) fn entry(&self, loader: &dyn Loader, entry: &Node) -> Result<Entry, Problem> {
        let text = entry.text()?;
        let remote = Remote::parse(&text).map_err(|fault| {
            entry.problem(fault).remedy("write it as in `https://HOST/OWNER/REPOSITORY//PATH?ref=TAG`")
        })?;
        let blame = |error| blame(error, entry);
        let (path, repository) = match &remote {
            None => (self.directory.join(&text).map_err(blame)?, self.repository.clone()),
            Some(remote @ Remote::File { .. }) => return Ok(Entry::File(vendored(loader, remote, entry)?)),
            Some(remote @ Remote::Repository { path, .. }) => {
                let root = vendored(loader, remote, entry)?;
                (root.join(path.as_str()).map_err(blame)?, root)
            }
        };
        if loader.files().kind(&path).map_err(blame)? != Some(FileKind::Directory) {
            return self.local_file(loader, path, entry).map(Entry::File);
        }
        let directory = loader.files().canonical(&path).map_err(blame)?;
        if !directory.is_within(&repository) {
            return Err(entry
                .problem(format!("`{text}` leaves the remote repository"))
                .remedy("name a base within it"));
        }
        Ok(Entry::Base(Self { directory, repository, provenance: self.provenance_of(&text) }))
    }

    /// An entry that must be a file. `path` is the entry's text, or a part of it.
    pub(crate) fn file(&self, loader: &dyn Loader, path: &str, entry: &Node) -> Result<RepoPath, Problem> {
        match Remote::file(path) {
            Some(remote) => vendored(loader, &remote, entry),
            None => self.local_file(
                loader,
                self.directory.join(path).map_err(|error| blame(error, entry))?,
                entry,
            ),
        }
    }

    pub(crate) fn provenance_of(&self, entry: &str) -> Option<Provenance> {
        self.provenance.as_ref().map(|provenance| provenance.follow(entry))
    }

    fn local_file(&self, loader: &dyn Loader, path: RepoPath, entry: &Node) -> Result<RepoPath, Problem> {
        let real = loader.files().canonical(&path).map_err(|error| blame(error, entry))?;
        if loader.files().kind(&real).map_err(|error| blame(error, entry))? != Some(FileKind::File) {
            return Err(blame(FileError::NotAFile(path), entry));
        }
        let (reach, remedy) = if loader.reaches_whole_repository() {
            (&self.repository, "a remote base may read only its own repository")
        } else {
            (&self.directory, "move it there, or pass --load-restrictor LoadRestrictionsNone")
        };
        if !real.is_within(reach) {
            return Err(entry
                .problem(format!("the file `{real}` is not in or below `{reach}`"))
                .remedy(remedy));
        }
        Ok(path)
    }
}

fn vendored(loader: &dyn Loader, remote: &Remote, entry: &Node) -> Result<RepoPath, Problem> {
    let copy = loader.vendored(remote).map_err(|problem| Problem {
        location: problem.location.or(Some(entry.origin.location())),
        ..problem
    })?;
    loader.files().canonical(&copy).map_err(|error| blame(error, entry))
}

fn blame(error: FileError, entry: &Node) -> Problem {
    match error {
        FileError::Missing(path) => entry
            .problem(format!("`{path}` does not exist"))
            .remedy("paths start at the kustomization's directory and are case-sensitive"),
        error => error.at(entry.origin.location()),
    }
}
