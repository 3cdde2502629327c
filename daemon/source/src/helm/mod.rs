//! Rendering charts with the real `helm template`.

pub(crate) mod archive;
mod blame;
mod capabilities;
mod chart;
mod memo;
mod run;
mod schema;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{env, thread};

use phasegate_manifest::{ChartRenderer, ChartRequest, Files, Problem, RenderedChart, yaml};
use serde_json::json;
use sha2::{Digest, Sha256};

use self::chart::Chart;
use self::memo::Memo;
use self::run::Failure;
use crate::credentials::variable;

/// Which helm runs, and how far it may go.
#[derive(Clone, Debug)]
pub struct HelmOptions {
    /// A path, or a name to look for on `PATH`. By default `PHASEGATE_HELM`, or else `helm`.
    pub program: PathBuf,
    /// For each of a chart's two renders, as are the limits below.
    pub timeout: Duration,
    /// What helm may print.
    pub output_bytes: u64,
    /// What helm may allocate, on Linux.
    pub memory_bytes: u64,
}

impl Default for HelmOptions {
    fn default() -> Self {
        Self {
            program: variable("PHASEGATE_HELM").unwrap_or_else(|| "helm".into()).into(),
            timeout: Duration::from_secs(60),
            output_bytes: 64 << 20,
            memory_bytes: 1 << 30,
        }
    }
}

/// A [`ChartRenderer`] that remembers its results, so keep one for the life of the process. Helm is looked for
/// only when there is a chart to render.
#[derive(Default)]
pub struct Helm {
    options: HelmOptions,
    memo: Memo,
}

impl Helm {
    /// With other options than the defaults.
    pub fn new(options: HelmOptions) -> Self {
        Self { options, memo: Memo::default() }
    }

    fn render_twice(&self, chart: &Chart, request: &ChartRequest) -> Result<RenderedChart, Problem> {
        let program = self.find_program()?;
        let staged = chart.stage()?;
        let arguments = arguments(request, staged.argument);
        let values = if request.values.is_null() { "{}\n".into() } else { yaml::emit(&request.values) };
        let render = || {
            let output = run::run(&program, &arguments, staged.directory.path(), &values, &self.options);
            output.map_err(|failure| self.explain(failure, request))
        };
        let first = render()?;
        if staged.reads_the_clock {
            // Or a timestamp would be the same in both renders, and pass for a fixed value.
            let into_second = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos();
            thread::sleep(Duration::from_secs(1) - Duration::from_nanos(into_second.into()));
        }
        Ok(RenderedChart { first, second: render()? })
    }

    fn find_program(&self) -> Result<PathBuf, Problem> {
        let program = &self.options.program;
        let candidates = match program.components().count() {
            1 => env::split_paths(&env::var_os("PATH").unwrap_or_default())
                .map(|at| at.join(program))
                .collect(),
            _ => vec![program.clone()],
        };
        let found = candidates.into_iter().find(|path| path.is_file());
        found.and_then(|path| std::path::absolute(path).ok()).ok_or_else(|| {
            Problem::new(format!("rendering a chart needs helm, and `{}` was not found", program.display()))
                .remedy("install helm on PATH, or set PHASEGATE_HELM to its path")
        })
    }

    fn explain(&self, failure: Failure, request: &ChartRequest) -> Problem {
        let HelmOptions { timeout, output_bytes, memory_bytes, .. } = self.options;
        let stopped = |what: String| {
            Problem::new(format!("helm was stopped because the chart `{}` {what}", request.chart))
                .remedy("look for a runaway loop in its templates, or split it")
        };
        match failure {
            Failure::Timeout => stopped(format!("took longer than {timeout:?}")),
            Failure::Output => stopped(format!("printed more than {} MiB", output_bytes >> 20)),
            Failure::Memory => stopped(format!("needed more than {} MiB of memory", memory_bytes >> 20)),
            Failure::Refused(message) => blame::problem(&request.chart, &message),
            Failure::Io(error) => Problem::new(format!("cannot run helm on `{}`: {error}", request.chart)),
        }
    }
}

impl ChartRenderer for Helm {
    fn render(&self, files: &Files, request: &ChartRequest) -> Result<Arc<RenderedChart>, Problem> {
        let chart = Chart::read(files, &request.chart)?;
        let inputs = json!([chart.digest(), arguments(request, ""), request.values]);
        let key = Sha256::digest(inputs.to_string()).into();
        self.memo.get_or_make(key, || self.render_twice(&chart, request))
    }
}

/// Values come on standard input, since arguments can be read by every user of the machine.
fn arguments(request: &ChartRequest, chart: &str) -> Vec<String> {
    let mut arguments = ["template", "--include-crds", "--values=-"].map(str::to_owned).to_vec();
    arguments.push(format!("--namespace={}", request.namespace));
    arguments.extend(request.kubernetes_version.iter().map(|version| format!("--kube-version={version}")));
    let built_in = capabilities::built_in(request.kubernetes_version.as_deref());
    arguments.extend(built_in.union(&request.api_versions).map(|api| format!("--api-versions={api}")));
    arguments.extend(["--", &request.release, chart].map(str::to_owned));
    arguments
}
