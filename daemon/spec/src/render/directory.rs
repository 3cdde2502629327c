//! A directory read as a component's `path`, but with no cluster to read it for.

use std::collections::HashMap;

use phasegate_kustomize::{Built, Loader, is_kustomization};
use phasegate_manifest::{
    Document, Files, Location, Origin, Problem, Problems, RepoPath, identify, limits, remove_pointer,
    resources,
};
use serde_json::Value;

use super::manifest_file::{self, Piece};
use super::{manifests, too_many_objects};

/// The objects of a kustomization, or else of the manifests and kustomizations below a directory. Manifests are
/// neither evaluated nor decrypted, and get no namespace, since that is a component's to give.
pub fn build_directory(loader: &dyn Loader, directory: &RepoPath) -> Result<Built, Problems> {
    let files = loader.files();
    if is_kustomization(files, directory).map_err(Problem::from)? {
        return phasegate_kustomize::build(loader, directory);
    }
    let (mut all, mut problems) = (Built::default(), Problems::default());
    for (unit, is_kustomization) in manifests::list(files, directory)? {
        let read =
            if is_kustomization { phasegate_kustomize::build(loader, &unit) } else { file(files, &unit) };
        let Built { documents, warnings } = problems.collect(read).unwrap_or_default();
        all.documents.extend(documents);
        all.warnings.extend(warnings);
        if all.documents.len() > limits::OBJECTS {
            return Err(too_many_objects(&Origin::whole_file(unit.as_str())).into());
        }
    }
    all.documents = each_once(problems.or(all.documents)?)?;
    if all.documents.is_empty() {
        let problem = Problem::at(Location::file(directory), "no object is defined here");
        return Err(problem
            .remedy("add a kustomization.yaml, or manifests that end in .yaml, .yml or .json")
            .into());
    }
    Ok(all)
}

fn file(files: &Files, path: &RepoPath) -> Result<Built, Problems> {
    let manifest = manifest_file::parse(path, files.read_text(path).map_err(Problem::from)?, None)?;
    let documents = manifest.pieces.into_iter().flat_map(|piece| match piece {
        Piece::Fixed(draft) => {
            let mut value = Value::clone(&draft.object.body.unpack());
            if !draft.names_namespace {
                remove_pointer(&mut value, "/metadata/namespace");
            }
            vec![Document { value, origin: draft.object.origin }]
        }
        Piece::Template(document, _) => resources(vec![document]),
        Piece::Encrypted(documents) => documents,
    });
    Ok(Built { documents: documents.collect(), warnings: manifest.warnings })
}

/// Equal definitions of an object are one, and others an error.
fn each_once(documents: Vec<Document>) -> Result<Vec<Document>, Problems> {
    let (mut kept, mut index_of, mut problems) =
        (Vec::<Document>::new(), HashMap::new(), Problems::default());
    for document in documents {
        // An expression or a ciphertext may stand where the id will be.
        let Ok(id) = identify(&document.value, &document.origin) else {
            kept.push(document);
            continue;
        };
        match kept.get(*index_of.entry(id.clone()).or_insert(kept.len())) {
            None => kept.push(document),
            Some(first) if first.value == document.value => {}
            Some(first) => {
                let message = format!("{id} is defined differently at {}", first.origin.location());
                problems.push(document.origin.problem(message).remedy("remove one of the two"));
            }
        }
    }
    problems.or(kept)
}
