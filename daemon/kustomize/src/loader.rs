//! The one door through which a build reads its input.

use phasegate_manifest::yaml::{Dialect, Parsed};
use phasegate_manifest::{Files, Origin, Problem, Problems, RepoPath};
use serde_json::Value;

use crate::Remote;

/// Reads files for a build. The defaults read them as they are; a renderer adds expressions, decryption and
/// vendored copies.
///
/// A path is known to be a file that the kustomization may read before it is asked for.
pub trait Loader {
    /// The repository, from whose root every path starts.
    fn files(&self) -> &Files;

    /// Whether a kustomization may read any file of its repository, as in Flux, and not only those below it.
    fn reaches_whole_repository(&self) -> bool {
        false
    }

    /// Evaluates the expressions in a parsed value: a kustomization file, a patch or plugin written inline in
    /// one, and, unless [`Loader::documents`] is replaced, every other document. No value comes here twice.
    fn evaluate(&self, _value: &mut Value, _origin: &Origin) -> Result<(), Problems> {
        Ok(())
    }

    /// Any YAML file but a kustomization: resources, patches, replacements, plugins and schemas.
    fn documents(&self, path: &RepoPath, dialect: Dialect) -> Result<Parsed, Problems> {
        let mut parsed = self.files().read_yaml(path, dialect)?;
        for document in &mut parsed.documents {
            self.evaluate(&mut document.value, &document.origin)?;
        }
        Ok(parsed)
    }

    /// A file of `KEY=value` lines under a generator's `envs`.
    fn env_file(&self, path: &RepoPath) -> Result<String, Problems> {
        Ok(self.files().read_text(path).map_err(Problem::from)?)
    }

    /// A file under a generator's `files`.
    fn generator_file(&self, path: &RepoPath) -> Result<Vec<u8>, Problems> {
        Ok(self.files().read(path).map_err(Problem::from)?)
    }

    /// The copy of a remote file, or the root of the copy of a remote repository.
    ///
    /// A problem without a location is blamed on the line that names the remote.
    fn vendored(&self, remote: &Remote) -> Result<RepoPath, Problem> {
        Err(Problem::new(format!("`{remote}` is remote, and rendering never fetches"))
            .remedy("run `phasegate vendor` and commit the copy"))
    }
}

impl Loader for Files {
    fn files(&self) -> &Files {
        self
    }
}
