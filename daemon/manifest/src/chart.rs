//! Rendering a Helm chart, which takes a program and so is left to the caller.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use crate::{Files, Problem, RepoPath};

/// Runs `helm template`. Asking again for the same content is cheap, and gives the same text.
pub trait ChartRenderer: Send + Sync {
    /// A problem has a location if Helm blames a file of the chart. It may quote values, so the caller masks
    /// those that were decrypted.
    fn render(&self, files: &Files, request: &ChartRequest) -> Result<Arc<RenderedChart>, Problem>;
}

/// Everything that a chart's output depends on, beside the chart's own files. The values may be secret, so
/// there is no `Debug`.
#[derive(Clone, Default)]
pub struct ChartRequest {
    /// A directory with a `Chart.yaml`, or a `.tgz` archive of one.
    pub chart: RepoPath,
    /// The templates' `.Release.Name`.
    pub release: String,
    /// The templates' `.Release.Namespace`.
    pub namespace: String,
    /// Laid over the chart's own. A `null` in it reaches Helm, where it removes a default.
    pub values: Value,
    /// Without one, Helm assumes the version it was built for.
    pub kubernetes_version: Option<String>,
    /// `group/version` and `group/version/Kind`, added to the built-in ones in `.Capabilities.APIVersions`.
    pub api_versions: BTreeSet<String>,
}

/// Two independent renders: a field that differs between them is one that the chart makes up.
///
/// Each is a YAML stream of the chart's CRDs, its objects and its hooks. Helm puts a comment
/// `# Source: CHART/FILE` above each document, but in a file of `crds/` only above the first.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct RenderedChart {
    /// Helm's output, as a YAML stream.
    pub first: String,
    /// The same request's output again. It differs where the chart is random.
    pub second: String,
}
