//! A component's `path`: a file, a directory of them, or a kustomization.

use std::cell::RefCell;
use std::collections::HashSet;
use std::slice;
use std::sync::Arc;

use phasegate_kustomize::is_kustomization;
use phasegate_manifest::yaml::Dialect;
use phasegate_manifest::{
    Document, FileError, FileKind, Files, Location, Origin, Problem, Problems, RepoPath, limits,
};

use super::build::Build;
use super::draft::Draft;
use super::manifest_file::Piece;
use super::{Library, kustomize, too_many_objects};
use crate::cluster::component::Substitution;
use crate::listing;

/// The manifest files and kustomizations that a path means, each with whether it is a kustomization.
pub(super) type Units = Arc<[(RepoPath, bool)]>;

pub(super) fn read(build: &Build, path: &RepoPath) -> Result<Vec<Draft>, Problems> {
    let units = units(build.job.library, path)?;
    if build.job.component.substitution != Substitution::Envsubst {
        let files = units.iter().filter(|(_, is_kustomization)| !is_kustomization).map(|(file, _)| file);
        build.job.library.manifests.read_ahead(files, build.namespace(), limits::OBJECTS);
    }
    let (mut drafts, mut problems) = (Vec::new(), Problems::default());
    for (unit, is_kustomization) in units.iter() {
        let read = if *is_kustomization { kustomize::build(build, unit) } else { file(build, unit) };
        drafts.extend(problems.collect(read).into_iter().flatten());
        if drafts.len() > limits::OBJECTS {
            return Err(too_many_objects(&Origin::whole_file(unit.as_str())).into());
        }
    }
    if drafts.is_empty() {
        let problem = Problem::at(Location::file(path), "no object is defined here");
        build.warn([problem.remedy("manifests end in .yaml, .yml or .json")]);
    }
    problems.or(drafts)
}

pub(super) fn units(library: &Library, path: &RepoPath) -> Result<Units, Problem> {
    library.listings.get(path, || list(&library.files, path).map(Arc::from))
}

pub(super) fn list(files: &Files, path: &RepoPath) -> Result<Vec<(RepoPath, bool)>, Problem> {
    match files.kind(path)? {
        None => return Err(FileError::Missing(path.clone()).into()),
        Some(FileKind::File) if is_kustomization_file(path) => return Ok(vec![(path.parent(), true)]),
        Some(FileKind::File) => return Ok(vec![(path.clone(), false)]),
        Some(FileKind::Directory) => {}
    }
    let kustomizations = RefCell::new(HashSet::new());
    let is_unit = |directory: &RepoPath| {
        let (chart, is_kustomization) = (directory.join("Chart.yaml")?, is_kustomization(files, directory)?);
        if !is_kustomization && files.kind(&chart)?.is_some() {
            let problem = Problem::at(Location::file(chart), "this is a Helm chart, not a manifest");
            return Err(problem.remedy(format!("give it a component with `helm: {{chart: {directory}}}`")));
        }
        kustomizations.borrow_mut().extend(is_kustomization.then(|| directory.clone()));
        Ok(is_kustomization)
    };
    let found = listing::yaml_files(files, path, &is_unit)?.into_iter();
    Ok(found.map(|unit| (unit.clone(), kustomizations.borrow().contains(&unit))).collect())
}

fn is_kustomization_file(path: &RepoPath) -> bool {
    matches!(path.file_name(), "kustomization.yaml" | "kustomization.yml" | "Kustomization")
}

fn file(build: &Build, path: &RepoPath) -> Result<Vec<Draft>, Problems> {
    let (library, namespace) = (build.job.library, build.namespace());
    if build.job.component.substitution == Substitution::Envsubst {
        return Draft::all(build.documents(path, Dialect::Kubectl)?, namespace);
    }
    let manifest = library.manifests.get(path, namespace)?;
    build.warn(manifest.warnings.iter().cloned());
    let (mut drafts, mut problems) = (Vec::new(), Problems::default());
    let open = |documents: &[Document]| {
        Draft::all(build.open(documents.to_vec(), &|document| build.evaluate(document))?, namespace)
    };
    for piece in &manifest.pieces {
        let made = match piece {
            Piece::Fixed(draft) => Ok(vec![Draft::clone(draft)]),
            Piece::Template(document, results) => match build.job.component.substitution {
                Substitution::Off => open(slice::from_ref(document)),
                _ => build.scope.remember(results, || open(slice::from_ref(document))),
            },
            Piece::Encrypted(documents) => open(documents),
        };
        drafts.extend(problems.collect(made).into_iter().flatten());
    }
    drafts.iter_mut().for_each(|draft| draft.place(namespace));
    problems.or(drafts)
}
