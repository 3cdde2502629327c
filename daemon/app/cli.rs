//! The command line. Users script against it: add flags and commands, but change none.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::commands::{apply, build, comment, diff, explain, ignition, init, render, status, suspend};
use crate::daemon;
use crate::error::Error;

/// Applies layered cluster specs from git to Kubernetes clusters, in an order that it infers.
#[derive(Parser)]
#[command(name = "phasegate", version = env!("PHASEGATE_VERSION"), max_term_width = 110)]
#[command(after_help = "Example:\n  phasegate init fleet\n  phasegate diff --repo fleet\n\n\
        Exit status: 0 done; 1 differences (diff only); 2 any error, failed object or time-out.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
    /// Exit once the command line has been parsed. The examples in the manual are checked with this
    #[arg(long, hide = true)]
    pub parse_only: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write a small repository that is safe to apply anywhere
    #[command(after_help = "Example:\n  phasegate init fleet")]
    Init(init::Arguments),
    /// Render every cluster offline, and report all errors at once
    #[command(after_help = "Example:\n  phasegate validate --repo fleet")]
    Validate,
    /// Print a cluster's objects as git defines them, offline
    #[command(after_help = "Example:\n  phasegate render production -o json")]
    Render(render::Arguments),
    /// Print one directory's objects, like `kustomize build`
    #[command(after_help = "Example:\n  phasegate build components/shop")]
    Build(build::Arguments),
    /// Show each object's phase and what it waits for, and which layer set each value
    #[command(after_help = "Example:\n  phasegate explain production Deployment.apps/shop/web")]
    Explain(explain::Arguments),
    /// Compare clusters with git, and write nothing
    #[command(after_help = "Example:\n  phasegate diff staging production")]
    Diff(diff::Arguments),
    /// Bring clusters in line with git, once
    #[command(after_help = "Example:\n  phasegate apply staging --yes --timeout 10m")]
    Apply(apply::Arguments),
    /// Keep clusters in line with a branch or a working tree
    #[command(
        after_help = "Example:\n  phasegate run --repo https://git.example.com/ops/fleet.git --branch main"
    )]
    Run(Box<daemon::Arguments>),
    /// Post one pull request's report, from CI
    #[command(after_help = "Example:\n  PHASEGATE_FORGE_TOKEN=… phasegate comment --pr 42")]
    Comment(Box<comment::Arguments>),
    /// Show each cluster's revision, health and drift, and what is waiting on what
    #[command(after_help = "Example:\n  phasegate status production")]
    Status(status::Arguments),
    /// Have the daemon leave a cluster or a component alone
    #[command(
        after_help = "Example:\n  phasegate suspend production --component shop --for 2h --reason 'fixing by hand'"
    )]
    Suspend(suspend::Suspend),
    /// Pin a cluster to the revision given by --rev, past the waves, until `resume`
    #[command(after_help = "Example:\n  phasegate promote production --rev 1a2b3c4")]
    Promote(crate::commands::promote::Arguments),
    /// End a suspension or a pin
    #[command(after_help = "Example:\n  phasegate resume production --component shop")]
    Resume(suspend::Resume),
    /// Copy the pinned remote charts, bases and files that clusters use into vendor/
    #[command(after_help = "Example:\n  phasegate vendor --repo fleet")]
    Vendor,
    /// Print a Butane or Container Linux config as Ignition JSON
    #[command(after_help = "Example:\n  phasegate ignition worker.yaml --files-dir files > worker.ign")]
    Ignition(ignition::Arguments),
    /// Print the JSON Schema of clusters, layers or fleet.yaml, for editors
    #[command(after_help = "Example:\n  phasegate schema cluster > .schemas/cluster.json")]
    Schema(crate::commands::schema::Arguments),
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  phasegate completions fish > ~/.config/fish/completions/phasegate.fish"
    )]
    Completions(crate::commands::completions::Arguments),
    /// Write a man page for each command
    #[command(after_help = "Example:\n  phasegate man ~/.local/share/man/man1")]
    Man(crate::commands::man::Arguments),
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// A directory, for its working tree, or a git URL, for its commits
    #[arg(long, global = true, env = "PHASEGATE_REPO", hide_env_values = true, default_value = ".")]
    pub repo: String,
    /// A branch, tag or commit [default: the working tree, or the remote's default branch]
    #[arg(long, global = true, env = "PHASEGATE_REV")]
    pub rev: Option<String>,
    /// The root within a monorepo
    #[arg(long, global = true, env = "PHASEGATE_PATH")]
    pub path: Option<String>,
    /// [default: KUBECONFIG, or ~/.kube/config]
    #[arg(long, global = true, env = "PHASEGATE_KUBECONFIG", value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The management cluster's context [default: the cluster that this runs in]
    #[arg(long, global = true, env = "PHASEGATE_MANAGEMENT_CONTEXT", value_name = "NAME")]
    pub management_context: Option<String>,
    /// Apply only commits signed by one of the SSH or OpenPGP keys in this file
    #[arg(long, global = true, env = "PHASEGATE_TRUSTED_KEYS", value_name = "FILE")]
    pub trusted_keys: Option<PathBuf>,
    /// The format of the result
    #[arg(short, long, global = true, env = "PHASEGATE_OUTPUT", value_name = "FORMAT")]
    output: Option<Format>,
    /// How long a command may take. The daemon reports a rollout that takes longer as failed
    #[arg(long, global = true, env = "PHASEGATE_TIMEOUT", default_value = "5m", value_parser = duration)]
    pub timeout: Duration,
    /// How long a server may take over one request. Webhooks may take 30s
    #[arg(long, global = true, env = "PHASEGATE_REQUEST_TIMEOUT", default_value = "35s", value_parser = duration)]
    pub request_timeout: Duration,
    /// Requests under way to one cluster at a time
    #[arg(long, global = true, env = "PHASEGATE_CONCURRENCY", default_value = "16", value_parser = clap::value_parser!(u16).range(1..=512))]
    pub concurrency: u16,
    /// The least severe log lines to print: error, warn, info or debug
    #[arg(long, global = true, env = "PHASEGATE_LOG_LEVEL", default_value = "info", value_name = "LEVEL")]
    pub log_level: tracing::Level,
    /// [default: json for the daemon when it is not on a terminal, otherwise text]
    #[arg(long, global = true, env = "PHASEGATE_LOG_FORMAT", value_name = "FORMAT")]
    pub log_format: Option<LogFormat>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Yaml,
    Markdown,
    Mermaid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

impl Common {
    /// The format asked for, among those that a command has. Its first is the default.
    pub fn format(&self, offered: &[Format]) -> Result<Format, Error> {
        let names = || {
            offered.iter().map(|format| format!("{format:?}").to_lowercase()).collect::<Vec<_>>().join(" or ")
        };
        let chosen = self.output.unwrap_or(offered[0]);
        offered
            .contains(&chosen)
            .then_some(chosen)
            .ok_or_else(|| Error::Other(format!("this command's -o is {}", names())))
    }
}

/// A positive duration such as `90s`, `5m` or `1h30m`, up to a year.
pub fn duration(text: &str) -> Result<Duration, String> {
    let span = text
        .parse::<jiff::Span>()
        .and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()));
    let duration = span.ok().and_then(|signed| Duration::try_from(signed).ok());
    duration
        .filter(|duration| !duration.is_zero() && *duration <= Duration::from_secs(366 * 24 * 3600))
        .ok_or_else(|| "write a duration such as 30s, 5m or 1h30m, up to a year".to_owned())
}
