//! Reports on pull requests.
//!
//! ```text
//! forge ──► open ──► Reviewer ──Job──► planner, a process of its own: merge, compare, preview, markdown
//!                       │
//!                       ▼
//!              comment and statuses ◄── applies ◄── Board
//! ```
//!
//! Nothing that reconciles waits for any of it, and the daemon's own process never reads a pull request's files.

mod applies;
mod arrival;
mod attribution;
mod compare;
mod link;
mod open;
pub mod planner;
mod policies;
mod question;
mod reviewer;
mod sandbox;
mod stamp;
mod statuses;
mod trouble;
pub mod webhook;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use phasegate_forge::Kind;

pub use self::reviewer::{Reviewed, Reviewer};
use self::trouble::Trouble;
use crate::daemon::Daemon;
use crate::daemon::board::Fleet;
use crate::error::blocking;

#[derive(clap::Args, Clone)]
#[group(skip)]
#[command(next_help_heading = "Pull requests (set PHASEGATE_FORGE_TOKEN, or use a GitHub App)")]
pub struct Arguments {
    /// github, gitlab or gitea [default: by the repository's host]
    #[arg(long, env = "PHASEGATE_FORGE", value_name = "KIND")]
    forge: Option<Kind>,
    /// The site's root [default: the repository's host]
    #[arg(long, env = "PHASEGATE_FORGE_URL", hide_env_values = true, value_name = "URL")]
    forge_url: Option<String>,
    /// [default: the repository's path]
    #[arg(long, env = "PHASEGATE_FORGE_REPO", value_name = "OWNER/NAME")]
    forge_repo: Option<String>,
    /// A GitHub App's id, in place of a token
    #[arg(long, env = "PHASEGATE_GITHUB_APP_ID", value_name = "ID", requires = "github_app_key_file")]
    github_app_id: Option<String>,
    /// The App's private key
    #[arg(long, env = "PHASEGATE_GITHUB_APP_KEY_FILE", value_name = "FILE", requires = "github_app_id")]
    github_app_key_file: Option<PathBuf>,
    /// Report on pull requests from forks too, which shows their authors the managed objects that they change
    #[arg(long, env = "PHASEGATE_PLAN_FORKS", value_parser = BoolishValueParser::new())]
    plan_forks: bool,
    /// The memory that planning one pull request may take
    #[arg(long, env = "PHASEGATE_PLAN_MEMORY", default_value = "1024", value_name = "MIB", value_parser = clap::value_parser!(u32).range(128..))]
    plan_memory: u32,
    /// Tells this fleet's comment and statuses from another's in the same repository
    #[arg(long, env = "PHASEGATE_REPORT_NAME", default_value = "phasegate", value_name = "NAME", value_parser = report_name)]
    report_name: String,
    /// Be the process that plans one pull request
    #[arg(long, hide = true)]
    pub planner: bool,
}

fn report_name(name: &str) -> Result<String, &'static str> {
    stamp::is_name(name).then(|| name.to_owned()).ok_or("write at most 63 letters, digits, `-`, `_` or `.`")
}

/// Reports on the pull requests against the daemon's branch, and on what became of them, until it is dropped.
pub async fn follow(reviewer: Reviewer, daemon: Arc<Daemon>, interval: Duration) {
    // Until git has answered there is no base to plan against.
    drop(daemon.board.subscribe().wait_for(|fleet| fleet.head.is_some()).await);
    let mut trouble = Trouble::new("cannot tell the default branch");
    let branch = loop {
        let (source, named) = (daemon.revisions.source.clone(), daemon.revisions.branch.clone());
        match trouble.note(blocking(move || Ok(named.map_or_else(|| source.default_branch(), Ok)?)).await) {
            Some(branch) => break branch.strip_prefix("refs/heads/").unwrap_or(&branch).to_owned(),
            None => tokio::time::sleep(interval).await,
        }
    };
    // Of several replicas only one speaks, and it stops as soon as it is no longer that one.
    let mut board = daemon.board.subscribe();
    while board.wait_for(Fleet::speaks_to_forge).await.is_ok() {
        tokio::select! {
            () = open::follow(&reviewer, &daemon, &branch, interval) => {}
            () = applies::follow(&reviewer, &daemon, &branch, interval) => {}
            _ = board.wait_for(|fleet| !fleet.speaks_to_forge()) => {}
        }
    }
}
