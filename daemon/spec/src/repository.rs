//! The clusters of one revision.

use std::collections::BTreeMap;
use std::sync::Arc;

use phasegate_manifest::yaml::{self, Dialect};
use phasegate_manifest::{FileKind, Files, Location, Problem, Problems, RepoPath};

use crate::cluster::file::{Kind, SpecFile};
use crate::cluster::layers::Layers;
use crate::cluster::stack::Stack;
use crate::render::{self, Library};
use crate::shape::suggestion;
use crate::{ClusterSpec, Inputs, ParsedFiles, Render, listing};

/// One revision of a repository. It remembers what it has read and rendered, so load another when files change.
pub struct Repository {
    clusters: BTreeMap<String, ClusterFile>,
    pub(crate) layers: Layers,
    pub(crate) library: Library,
}

struct ClusterFile {
    path: RepoPath,
    content: Result<Arc<SpecFile>, Problems>,
}

impl Repository {
    /// Fails if there is no cluster at all. A broken cluster fails only when it is asked for.
    pub fn load(files: Files) -> Result<Self, Problems> {
        Self::load_after(files, ParsedFiles::default())
    }

    /// [`Self::load`], but a manifest whose text is as it was in another revision is not parsed again.
    pub fn load_after(files: Files, earlier: ParsedFiles) -> Result<Self, Problems> {
        let mut clusters = BTreeMap::<String, ClusterFile>::new();
        for path in cluster_paths(&files)? {
            let mut content = SpecFile::read(&files, &path, Kind::Cluster).map(Arc::new);
            let name = match &content {
                Ok(file) => file.value["name"].as_str().map(str::to_owned),
                Err(_) => name_in_broken_file(&files, &path),
            };
            let stem = listing::without_extension(path.file_name()).unwrap_or_default();
            let name = name.unwrap_or_else(|| stem.to_owned());
            let location = || match &content {
                Ok(file) => file.origin.child("name").location(),
                Err(_) => Location::file(&path),
            };
            if let Some(other) = clusters.get(&name) {
                let problem = Problem::at(location(), format!("{} also defines `{name}`", other.path));
                content = Err(problem.remedy("rename or remove one of the two").into());
            } else if !is_cluster_name(&name) {
                let remedy = "set `name` to at most 63 letters, digits and inner `-`, `_` or `.`";
                let problem = Problem::at(location(), format!("{name:?} cannot name a cluster"));
                content = Err(problem.remedy(remedy).into());
            }
            clusters.insert(name, ClusterFile { path, content });
        }
        if clusters.is_empty() {
            let problem = Problem::new("the repository has no clusters/NAME.yaml");
            return Err(problem.remedy("directories within clusters/ are not read; check --repo and --path, or run `phasegate init`").into());
        }
        Ok(Self { clusters, layers: Layers::find(&files)?, library: Library::new(files, earlier) })
    }

    /// Sorted, and with those whose file is broken.
    pub fn cluster_names(&self) -> Vec<String> {
        self.clusters.keys().cloned().collect()
    }

    /// One cluster, with its layers merged and its expressions evaluated.
    pub fn cluster(&self, name: &str) -> Result<ClusterSpec, Problems> {
        let Some(cluster) = self.clusters.get(name) else {
            let remedy = suggestion(name, self.clusters.keys().map(String::as_str));
            return Err(Problem::new(format!("the repository has no cluster `{name}`"))
                .remedy(remedy)
                .into());
        };
        let stack = Stack(self.layers.order(&cluster.content.clone()?)?);
        ClusterSpec::new(name, stack, &self.library.templates)
    }

    /// The objects of a cluster of this repository.
    pub fn render(&self, cluster: &ClusterSpec, inputs: &Inputs) -> Result<Render, Problems> {
        render::render(&self.library, cluster, inputs)
    }

    /// What is wrong with the layers' files, whether or not a cluster uses them.
    pub fn layer_problems(&self) -> Vec<Problem> {
        self.layers.all().filter_map(Result::err).flat_map(|problems| problems.0).collect()
    }

    /// For [`Self::load_after`]. They grow as clusters are rendered.
    pub fn parsed_files(&self) -> ParsedFiles {
        self.library.manifests.own.clone()
    }

    /// The files that it was loaded from.
    pub fn files(&self) -> &Files {
        &self.library.files
    }
}

/// Directories in `clusters/` are not entered: other tools keep a cluster's manifests there.
fn cluster_paths(files: &Files) -> Result<Vec<RepoPath>, Problem> {
    let directory = RepoPath::new("clusters")?;
    let mut paths = if files.kind(&directory)?.is_some() { files.list(&directory)? } else { Vec::new() };
    paths.retain(|path| {
        !listing::is_hidden(path)
            && listing::without_extension(path.file_name()).is_some()
            && !matches!(files.kind(path), Ok(Some(FileKind::Directory)))
    });
    Ok(paths)
}

/// A cluster whose file has a typo must not look removed.
fn name_in_broken_file(files: &Files, path: &RepoPath) -> Option<String> {
    let text = String::from_utf8_lossy(&files.read(path).ok()?).into_owned();
    let lines = text.lines().filter(|line| line.trim_start_matches('\u{feff}').starts_with("name:"));
    [text.as_str()].into_iter().chain(lines).find_map(|text| {
        let document = yaml::parse("", text, Dialect::Spec).ok()?.documents.into_iter().next()?;
        document.origin.child("name").scalar_as_written().map(str::to_owned).filter(|n| is_cluster_name(n))
    })
}

/// As the value of a label.
fn is_cluster_name(name: &str) -> bool {
    (1..=63).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        && name.trim_matches(['-', '_', '.']) == name
}
