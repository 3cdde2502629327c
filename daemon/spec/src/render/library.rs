//! What the clusters of one repository share.

use std::sync::Arc;

use phasegate_manifest::vendor::Vendored;
use phasegate_manifest::yaml::{Dialect, Parsed};
use phasegate_manifest::{Files, Problem, RepoPath};

use super::cache::Cache;
use super::manifest_file::{Manifests, ParsedFiles};
use super::manifests::Units;
use crate::memo::Memo;
use crate::substitute::Templates;

pub(crate) struct Library {
    pub(crate) files: Files,
    pub(crate) templates: Templates,
    pub(crate) vendored: Vendored,
    pub(super) listings: Memo<RepoPath, Result<Units, Problem>>,
    pub(crate) manifests: Manifests,
    pub(super) builds: Cache,
    parsed: Memo<(RepoPath, u8), Result<Arc<Parsed>, Problem>>,
}

impl Library {
    pub(crate) fn new(files: Files, earlier: ParsedFiles) -> Self {
        Self {
            vendored: Vendored::new(&files),
            manifests: Manifests::new(files.clone(), earlier),
            files,
            templates: Templates::default(),
            listings: Memo::default(),
            builds: Cache::default(),
            parsed: Memo::default(),
        }
    }

    /// A copy of a file's documents.
    pub(super) fn parse(&self, path: &RepoPath, dialect: Dialect) -> Result<Parsed, Problem> {
        let read = || self.files.read_yaml(path, dialect).map(Arc::new);
        let parsed = self.parsed.get(&(path.clone(), dialect as u8), read)?;
        Ok(Parsed { documents: parsed.documents.clone(), warnings: parsed.warnings.clone() })
    }
}
