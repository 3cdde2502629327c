//! Plain manifest files, each parsed once for all clusters, and not again until its text changes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use phasegate_manifest::yaml::{self, Dialect};
use phasegate_manifest::{Document, Files, Json, Origin, Problem, Problems, RepoPath, in_parallel};

use super::draft::Draft;
use crate::memo::Memo;
use crate::sops;
use crate::substitute::{Results, holds_expression};

pub(super) struct Manifest {
    pub(super) pieces: Vec<Piece>,
    pub(super) warnings: Vec<Problem>,
    /// Any place in the file, which keeps its text.
    source: Option<Origin>,
}

pub(super) enum Piece {
    /// The same in every cluster, but for the component's namespace.
    Fixed(Box<Draft>),
    /// A document with expressions, and what it became in other clusters.
    Template(Document, Results<Vec<Draft>>),
    /// Neighbours, since one MAC may span them.
    Encrypted(Vec<Document>),
}

/// The files that one revision has parsed so far, for the next to draw on. Cheap to clone.
#[derive(Clone, Default)]
pub struct ParsedFiles(Arc<Memo<RepoPath, Result<Arc<Manifest>, Problems>>>);

pub(crate) struct Manifests {
    files: Files,
    pub(crate) own: ParsedFiles,
    earlier: ParsedFiles,
}

impl Manifests {
    pub(super) fn new(files: Files, earlier: ParsedFiles) -> Self {
        Self { files, own: ParsedFiles::default(), earlier }
    }

    /// `namespace` is that of the first component to ask, so that usually no body is ever copied.
    pub(super) fn get(&self, path: &RepoPath, namespace: Option<&str>) -> Result<Arc<Manifest>, Problems> {
        self.own.0.get(path, || {
            let text = self.files.read_text(path).map_err(Problem::from)?;
            match self.earlier.0.peek(path) {
                Some(Ok(earlier)) if earlier.source.as_ref().is_some_and(|source| source.text() == text) => {
                    Ok(earlier)
                }
                _ => parse(path, text, namespace).map(Arc::new),
            }
        })
    }

    /// Parses on every core what [`Self::get`] is about to be asked for, until that makes more than `limit` objects.
    pub(super) fn read_ahead<'a>(
        &self,
        paths: impl Iterator<Item = &'a RepoPath>,
        namespace: Option<&str>,
        limit: usize,
    ) {
        let unread: Vec<_> = paths.filter(|path| self.own.0.peek(path).is_none()).collect();
        let objects = AtomicUsize::new(0);
        in_parallel(&unread, |path| {
            if objects.load(Ordering::Relaxed) <= limit
                && let Ok(manifest) = self.get(path, namespace)
            {
                objects.fetch_add(manifest.pieces.len(), Ordering::Relaxed);
            }
        });
    }
}

pub(super) fn parse(path: &RepoPath, text: String, namespace: Option<&str>) -> Result<Manifest, Problems> {
    let parsed = yaml::parse(path.as_str(), text, Dialect::Kubectl)?;
    let source = parsed.documents.first().map(|document| document.origin.clone());
    let (mut pieces, mut problems) = (Vec::new(), Problems::default());
    for document in parsed.documents {
        if document.value["apiVersion"].text().starts_with("kustomize.config.k8s.io/") {
            let problem = document.origin.problem("this is a kustomization, which kustomize would not find");
            problems.push(problem.remedy("name the file exactly kustomization.yaml"));
        } else if sops::is_encrypted(&document.value) {
            match pieces.last_mut() {
                Some(Piece::Encrypted(documents)) => documents.push(document),
                _ => pieces.push(Piece::Encrypted(vec![document])),
            }
        } else if holds_expression(&document.value) {
            pieces.push(Piece::Template(document, Results::default()));
        } else {
            let drafts = problems.collect(Draft::all(vec![document], namespace));
            pieces.extend(drafts.into_iter().flatten().map(|draft| Piece::Fixed(Box::new(draft))));
        }
    }
    problems.or(Manifest { pieces, warnings: parsed.warnings, source })
}

#[cfg(test)]
mod tests {
    use phasegate_manifest::MemoryTree;

    use super::*;

    #[test]
    fn reading_ahead_stops_past_the_limit_on_objects() {
        let object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: x}}";
        let files = Files::new(MemoryTree::from_iter((0..1000).map(|n| (format!("{n}.yaml"), object))));
        let paths = files.list(&RepoPath::default()).unwrap();
        let manifests = Manifests::new(files, ParsedFiles::default());
        manifests.read_ahead(paths.iter(), None, 10);
        // Each thread may have one more under way.
        let parsed = paths.iter().filter_map(|path| manifests.own.0.peek(path)).count();
        assert!((11..100).contains(&parsed), "{parsed}");
    }
}
