//! `build`: one directory's objects, like `kustomize build`.

use std::path::{Path, PathBuf};

use phasegate_kustomize::{Built, Loader, Remote};
use phasegate_manifest::vendor::{LOCK_FILE, Vendored};
use phasegate_manifest::{Files, Problem, RepoPath};
use phasegate_source::{Credentials, Directory};

use super::Exit;
use super::render::print_objects;
use crate::cli::{Common, Format};
use crate::error::Error;
use crate::{checkout, console};

#[derive(clap::Args)]
pub struct Arguments {
    /// A kustomization, or a directory of manifests. With --repo, --rev or --path, it starts at the repository's root
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Which files a kustomization may read, as for kustomize
    #[arg(
        long,
        env = "PHASEGATE_LOAD_RESTRICTOR",
        value_name = "RULE",
        default_value = "LoadRestrictionsRootOnly"
    )]
    load_restrictor: Reach,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Reach {
    /// Those in or below its directory
    #[value(name = "LoadRestrictionsRootOnly")]
    Directory,
    /// Any in the repository, as in Flux and in a cluster's components
    #[value(name = "LoadRestrictionsNone")]
    Repository,
}

pub fn run(common: &Common, arguments: &Arguments) -> Result<Exit, Error> {
    let format = common.format(&[Format::Yaml, Format::Json])?;
    let built = build(common, &arguments.dir, arguments.load_restrictor)?;
    built.warnings.iter().for_each(|warning| console::warning(&warning.to_string()));
    print_objects(built.documents.iter().map(|document| &document.value), format)
}

fn build(common: &Common, dir: &Path, reach: Reach) -> Result<Built, Error> {
    if common.repo == "." && common.rev.is_none() && common.path.is_none() {
        if !dir.is_dir() {
            let remedy = "name the directory that holds the kustomization or the manifests";
            return Err(Error::Other(format!("`{}` is not a directory; {remedy}", dir.display())));
        }
        return build_on_disk(Directory::open(dir)?.path(), reach);
    }
    phasegate_source::prepare_tls();
    let source = checkout::source(common, None, Credentials::from_env())?;
    let within = source.directory().and_then(|root| dir.strip_prefix(root).ok()).unwrap_or(dir);
    build_in(source.snapshot(common.rev.as_deref())?.files, within, reach)
}

/// A base may lie above `dir`, so the root is the repository around it, or else that of the file system.
fn build_on_disk(dir: &Path, reach: Reach) -> Result<Built, Error> {
    let is_root = |above: &&Path| above.join(LOCK_FILE).is_file() || above.join(".git").exists();
    let repository = dir.ancestors().find(is_root);
    let root = repository.unwrap_or(Path::new("/"));
    let mut result =
        build_in(Files::new(Directory::open(root)?), dir.strip_prefix(root).unwrap_or(dir), reach);
    let problems = match &mut result {
        Ok(built) => built.warnings.as_mut_slice(),
        Err(Error::Repository(problems)) => problems.0.as_mut_slice(),
        Err(_) => &mut [],
    };
    let locations = problems.iter_mut().filter_map(|problem| problem.location.as_mut());
    for location in locations.filter(|_| repository.is_none()) {
        location.file = format!("/{}", location.file).into();
    }
    result
}

fn build_in(files: Files, dir: &Path, reach: Reach) -> Result<Built, Error> {
    let directory = RepoPath::new(&dir.to_string_lossy()).map_err(Problem::from)?;
    let loader = WithCopies { vendored: Vendored::new(&files), files, reach };
    Ok(phasegate_spec::build_directory(&loader, &directory)?)
}

/// Files as they are, with nothing evaluated or decrypted.
struct WithCopies {
    files: Files,
    vendored: Vendored,
    reach: Reach,
}

impl Loader for WithCopies {
    fn files(&self) -> &Files {
        &self.files
    }

    fn reaches_whole_repository(&self) -> bool {
        self.reach == Reach::Repository
    }

    fn vendored(&self, remote: &Remote) -> Result<RepoPath, Problem> {
        self.vendored.copy(&remote.into())
    }
}
