//! One module for each command.

pub mod apply;
pub mod build;
pub mod comment;
pub mod completions;
pub mod diff;
pub mod explain;
pub mod ignition;
pub mod init;
mod live_progress;
pub mod man;
pub mod promote;
pub mod render;
pub mod schema;
pub mod status;
pub mod suspend;
mod validate;
mod vendor;

use std::sync::Arc;

use futures::StreamExt;
use phasegate_report::{ClusterReport, Report, Tense};

use crate::checkout::{Checkout, ClusterPlans};
use crate::cli::{Cli, Command, Format};
use crate::error::Error;
use crate::review::planner;
use crate::{console, daemon, open_files};

/// Clusters that a command works on at one time.
const CLUSTERS_AT_ONCE: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Differences = 1,
    Failed = 2,
}

pub fn run(Cli { command, common, .. }: Cli) -> Result<Exit, Error> {
    match command {
        Command::Init(arguments) => init::run(&arguments),
        Command::Schema(arguments) => schema::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments),
        Command::Man(arguments) => man::run(&arguments),
        Command::Build(arguments) => build::run(&common, &arguments),
        Command::Ignition(arguments) => ignition::run(&common, &arguments),
        Command::Validate => in_runtime(validate::run(&common)),
        Command::Render(arguments) => in_runtime(render::run(&common, &arguments)),
        Command::Vendor => in_runtime(vendor::run(&common)),
        Command::Explain(arguments) => in_runtime(explain::run(&common, &arguments)),
        Command::Diff(arguments) => in_runtime(diff::run(&common, &arguments)),
        Command::Apply(arguments) => in_runtime(apply::run(&common, &arguments)),
        Command::Comment(arguments) if arguments.review.planner => in_runtime(planner::run(common)),
        Command::Comment(arguments) => in_runtime(comment::run(&common, &arguments)),
        Command::Run(arguments) if arguments.review.planner => in_runtime(planner::run(common)),
        Command::Run(arguments) => in_runtime(daemon::run(common, *arguments)),
        Command::Status(arguments) => in_runtime(status::run(&common, &arguments)),
        Command::Suspend(arguments) => in_runtime(suspend::suspend(&common, &arguments)),
        Command::Promote(arguments) => in_runtime(promote::run(&common, &arguments)),
        Command::Resume(arguments) => in_runtime(suspend::resume(&common, &arguments)),
    }
}

/// Only for the commands that may use the network: setting that up would take longer than most of a `build`.
fn in_runtime(command: impl Future<Output = Result<Exit, Error>>) -> Result<Exit, Error> {
    phasegate_source::prepare_tls();
    open_files::raise_limit();
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds without cmake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(command);
    // A fetch from a remote that hangs must not hold up the exit.
    runtime.shutdown_background();
    result
}

/// Does `work` for each cluster that renders. One that does not gets its error, and holds up no other.
async fn for_each_cluster(
    checkout: &Arc<Checkout>,
    names: &[String],
    work: impl AsyncFn(&ClusterPlans) -> ClusterReport,
) -> Report {
    let one = async |name: &String| match checkout.plans_of(name).await {
        Ok(plans) => work(&plans).await,
        Err(error) => {
            ClusterReport { name: name.clone(), error: Some(error.to_string()), outcome: Default::default() }
        }
    };
    let mut clusters: Vec<_> =
        futures::stream::iter(names).map(one).buffer_unordered(CLUSTERS_AT_ONCE).collect().await;
    clusters.sort_by(|a, b| a.name.cmp(&b.name));
    Report { revision: checkout.revision.clone(), clusters }
}

/// Prints a report as text, JSON or markdown, and its warnings and errors to standard error.
fn print_report(report: &Report, format: Format, tense: Tense) -> Result<Exit, Error> {
    match format {
        Format::Json => console::print_json(&phasegate_report::json(report))?,
        Format::Markdown => {
            let review = report.clone().into();
            console::print(&phasegate_report::markdown(&review, phasegate_report::SMALLEST_LIMIT).text)?;
        }
        _ => console::print(&phasegate_report::text(report, tense, console::paint()))?,
    }
    Ok(print_troubles(report))
}

fn print_troubles(report: &Report) -> Exit {
    for ClusterReport { name, error, outcome } in &report.clusters {
        outcome.warnings.iter().for_each(|warning| console::warning(&format!("{name}: {warning}")));
        error
            .iter()
            .flat_map(|error| error.lines())
            .for_each(|line| console::error(&format!("{name}: {line}")));
    }
    if report.clusters.iter().any(|cluster| cluster.error.is_some()) { Exit::Failed } else { Exit::Done }
}
