//! The kubeconfig files, parsed only when they have changed. A fleet's has a context for each of its clusters.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kube::config::{Kubeconfig, KubeconfigError};
use phasegate_manifest::nearest;
use tokio::sync::Mutex;

use crate::ClusterError;
use crate::api::root_cause;

/// An error lists a kubeconfig's contexts if there are no more than this.
const CONTEXTS_NAMED: usize = 5;

/// What each file held. A time stamp could miss a token that is replaced at once by one as long.
type Contents = Vec<Option<Vec<u8>>>;

#[derive(Clone)]
pub(crate) struct Kubeconfigs {
    paths: Vec<PathBuf>,
    parsed: Arc<Mutex<Option<(Contents, Kubeconfig)>>>,
}

impl Kubeconfigs {
    pub(crate) fn new(mut paths: Vec<PathBuf>) -> Self {
        if paths.is_empty() {
            paths.extend(std::env::home_dir().map(|home| home.join(".kube/config")));
        }
        Self { paths, parsed: Arc::default() }
    }

    /// One context as the files have it now, as a kubeconfig whose current context it is.
    pub(crate) async fn context(&self, name: &str) -> Result<Kubeconfig, ClusterError> {
        let mut parsed = self.parsed.lock().await;
        // Reading a pipe would leave nothing to parse.
        let read = |path: &PathBuf| path.is_file().then(|| std::fs::read(path).ok()).flatten();
        let contents: Contents = self.paths.iter().map(read).collect();
        let current = match parsed.take() {
            Some((known, all)) if known == contents => all,
            _ => self.parse()?,
        };
        narrow(&parsed.insert((contents, current)).1, name)
    }

    fn parse(&self) -> Result<Kubeconfig, ClusterError> {
        // As in kubectl, a list may name files that do not exist.
        let mut present = self.paths.iter().filter(|path| self.paths.len() == 1 || path.exists());
        present.try_fold(Kubeconfig::default(), |merged, path| {
            let merged = Kubeconfig::read_from(path).and_then(|next| merged.merge(next));
            merged.map_err(|error| unreadable(path, &error))
        })
    }
}

fn unreadable(path: &Path, error: &KubeconfigError) -> ClusterError {
    let reason = match error {
        KubeconfigError::ReadConfig(..) => root_cause(error),
        _ => "it is not a valid kubeconfig".to_owned(),
    };
    ClusterError::Configuration(format!("cannot read {}: {reason}; pass --kubeconfig", path.display()))
}

fn narrow(all: &Kubeconfig, name: &str) -> Result<Kubeconfig, ClusterError> {
    let Some(named) = all.contexts.iter().find(|context| context.name == name) else {
        let known: Vec<_> = all.contexts.iter().map(|context| context.name.as_str()).collect();
        let remedy = match nearest(name, known.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if (1..=CONTEXTS_NAMED).contains(&known.len()) => {
                format!("add it, or set connection.context to `{}`", known.join("` or `"))
            }
            None => "add it, or set connection.context".into(),
        };
        return Err(ClusterError::Configuration(format!("the kubeconfig has no context `{name}`; {remedy}")));
    };
    let context = named.context.clone().unwrap_or_default();
    Ok(Kubeconfig {
        current_context: Some(name.to_owned()),
        contexts: vec![named.clone()],
        clusters: all.clusters.iter().filter(|cluster| cluster.name == context.cluster).cloned().collect(),
        auth_infos: all
            .auth_infos
            .iter()
            .filter(|user| Some(&user.name) == context.user.as_ref())
            .cloned()
            .collect(),
        ..Kubeconfig::default()
    })
}
