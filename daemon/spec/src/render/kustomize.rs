//! A kustomization as a component's source: expressions and decryption before its transforms, envsubst after.

use std::collections::BTreeSet;

use phasegate_kustomize::{Loader, Remote};
use phasegate_manifest::vendor::Reference;
use phasegate_manifest::yaml::{Dialect, Parsed};
use phasegate_manifest::{Document, Files, Origin, Problem, Problems, RepoPath};
use serde_json::Value;

use super::build::{Build, Job, blame};
use super::draft::Draft;
use super::{Inputs, Library, manifests};
use crate::ClusterSpec;
use crate::cluster::component::{self, ComponentSpec, Substitution};
use crate::sops::Pass;
use crate::substitute::{Budget, Scope, envsubst};

pub(super) fn build(build: &Build, directory: &RepoPath) -> Result<Vec<Draft>, Problems> {
    let mut built = phasegate_kustomize::build(build, directory)?;
    build.warn(built.warnings);
    let mut problems = Problems::default();
    if build.job.component.substitution == Substitution::Envsubst {
        let is_secret = |text: &str| build.secrets.would_be_altered_by_envsubst(text);
        for document in &mut built.documents {
            problems.collect(envsubst::in_object(document, build.scope, &is_secret));
        }
    }
    Draft::all(problems.or(built.documents)?, build.namespace())
}

impl Loader for Build<'_, '_> {
    fn files(&self) -> &Files {
        &self.job.library.files
    }

    fn reaches_whole_repository(&self) -> bool {
        true
    }

    fn evaluate(&self, value: &mut Value, origin: &Origin) -> Result<(), Problems> {
        let mut document = Document { value: value.take(), origin: origin.clone() };
        let result = Build::evaluate(self, &mut document);
        *value = document.value;
        result
    }

    fn documents(&self, path: &RepoPath, dialect: Dialect) -> Result<Parsed, Problems> {
        let Parsed { documents, warnings } = self.job.library.parse(path, dialect)?;
        Ok(Parsed { documents: self.open(documents, &|document| Build::evaluate(self, document))?, warnings })
    }

    fn env_file(&self, path: &RepoPath) -> Result<String, Problems> {
        Ok(self.secrets.open_env(path, self.files().read_text(path).map_err(Problem::from)?)?)
    }

    fn generator_file(&self, path: &RepoPath) -> Result<Vec<u8>, Problems> {
        self.secrets.open_file(path, self.files().read(path).map_err(Problem::from)?)
    }

    fn vendored(&self, remote: &Remote) -> Result<RepoPath, Problem> {
        self.job.library.vendored.copy(&remote.into())
    }
}

/// The remote bases and files that the kustomizations of a component reach.
pub(crate) fn references(
    library: &Library,
    spec: &ClusterSpec,
    component: &ComponentSpec,
    path: &RepoPath,
) -> Result<Vec<Reference>, Problems> {
    let job = Job { library, spec, component, inputs: &Inputs::default(), api_versions: BTreeSet::new() };
    let (vars, budget) = (component::vars(&spec.merged, &component.planned.name), Budget::default());
    let scope = Scope::new(&spec.merged, &vars, &budget);
    let build = Build::new(&job, &scope, Pass::First);
    let mut references = Vec::new();
    let units = blame(manifests::units(library, path), || job.origin("/path"))?;
    for (directory, _) in units.iter().filter(|(_, is_kustomization)| *is_kustomization) {
        let remotes = phasegate_kustomize::remotes(&build, directory)?.into_iter();
        references
            .extend(remotes.map(|(remote, location)| Reference { upstream: (&remote).into(), location }));
    }
    Ok(references)
}
