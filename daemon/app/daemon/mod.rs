//! `run`: the daemon.
//!
//! ```text
//! git ──► Follower ──Intake──► Dispatcher ──Assignment──► a Worker for each inventory ──► its cluster
//!                               ▲   ▲                         │    │
//!                  other Replicas   └─────────Progress────────┘    ▼
//!                                                                Board ──► HTTP
//! ```
//!
//! Each worker has its own task, so a cluster that is down or slow delays no other.

pub mod board;
mod dispatcher;
mod follower;
mod http;
mod journal;
mod observe;
mod rendering;
mod replicas;
mod revisions;
mod turns;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use phasegate_source::Credentials;
use tokio::sync::Notify;

use self::board::Board;
use self::dispatcher::Dispatcher;
use self::follower::Follower;
use self::observe::{Activity, Notifier};
use self::revisions::Revisions;
use self::turns::Turns;
use crate::access::Access;
use crate::checkout::{Decrypt, inputs, source};
use crate::cli::{Common, duration};
use crate::commands::Exit;
use crate::error::Error;
use crate::review::webhook::Hooks;
use crate::review::{self, Reviewer};
use crate::shutdown;

#[derive(clap::Args)]
pub struct Arguments {
    /// The branch to follow [default: the working tree, or the remote's default branch]
    #[arg(long, env = "PHASEGATE_BRANCH")]
    branch: Option<String>,
    /// How often to look for a new commit. Drift is repaired at once
    #[arg(long, env = "PHASEGATE_INTERVAL", default_value = "30s", value_parser = duration)]
    interval: Duration,
    /// Where to serve HTTP
    #[arg(long, env = "PHASEGATE_LISTEN", default_value = "127.0.0.1:8080", value_name = "ADDR")]
    listen: String,
    /// Where to keep fetched commits, so that a restart works while git is down [default: a temporary directory]
    #[arg(long, env = "PHASEGATE_CACHE_DIR", value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    #[command(flatten)]
    pub review: review::Arguments,
    #[command(flatten)]
    notifications: observe::Options,
}

/// What the daemon's tasks share.
pub struct Daemon {
    pub access: Access,
    pub revisions: Revisions,
    pub board: Board,
    pub activity: Activity,
    /// Has the follower look for a new commit now.
    pub poll: Notify,
    pub hooks: Hooks,
    turns: Turns,
    /// How long a rollout may take before it is reported as failed.
    pub timeout: Duration,
}

pub async fn run(common: Common, arguments: Arguments) -> Result<Exit, Error> {
    let stop = shutdown::on_signal()?;
    let reviewer = Reviewer::for_daemon(&common, &arguments.review, arguments.cache_dir.as_deref())?;
    let credentials = reviewer.as_ref().map_or_else(Credentials::from_env, Reviewer::git_credentials);
    let source = source(&common, arguments.cache_dir.clone(), credentials)?;
    // A mistake in the keys is better found now than at the next commit.
    common.trusted_keys.as_deref().map(phasegate_source::TrustedKeys::read).transpose()?;
    let daemon = Arc::new(Daemon {
        access: Access::new(&common, "run").with_all_health(),
        revisions: Revisions::new(
            source,
            arguments.branch.or(common.rev.clone()),
            inputs(Decrypt::Yes)?,
            common.trusted_keys.clone(),
        ),
        board: Board::default(),
        activity: Activity::default(),
        poll: Notify::new(),
        hooks: Hooks::from_env()?,
        turns: Turns::default(),
        timeout: common.timeout,
    });
    if let Some(notifier) = Notifier::from_env(&arguments.notifications)? {
        tokio::spawn(notifier.run(daemon.clone()));
    }
    if daemon.access.has_management() {
        daemon.board.set_may_comment(false);
    }
    let watcher = daemon.clone();
    let _watching = daemon.revisions.watch(move || watcher.poll.notify_one())?;
    tokio::spawn(http::serve(http::listen(&arguments.listen).await?, daemon.clone()));
    let mut reviews = tokio::task::JoinSet::new();
    if let Some(reviewer) = reviewer {
        reviews.spawn(review::follow(reviewer, daemon.clone(), arguments.interval));
    }
    let (intakes, latest) = tokio::sync::watch::channel(Arc::default());
    let (living, replicas) = tokio::sync::watch::channel(Vec::new());
    let subject = serde_json::json!([common.repo, common.path, daemon.revisions.branch]);
    tokio::join!(
        stop.run_until_cancelled(Follower::new(daemon.clone()).run(arguments.interval, intakes)),
        Dispatcher::new(daemon.clone()).run(latest, replicas, &stop),
        replicas::attend(daemon.clone(), subject, living, stop.clone()),
    );
    reviews.shutdown().await;
    tracing::info!("stopped");
    Ok(Exit::Done)
}
