//! The `phasegate` binary: commands, the reconcile loop and HTTP.
//!
//! ```text
//! Source ──► Checkout ──► ClusterPlans ──► Session ──► Outcome ──► text, JSON, logs
//! (git)      (specs)      (ordered)        (cluster)
//! ```

mod access;
mod allocator;
mod checkout;
mod cli;
mod commands;
mod console;
mod converge;
mod daemon;
mod error;
mod logging;
mod open_files;
mod policies;
mod preview;
mod proxies;
mod review;
mod rollout;
mod shutdown;
mod trust;
mod variables;

use std::process::ExitCode;

use clap::Parser;

use crate::cli::Cli;
use crate::commands::Exit;

fn main() -> ExitCode {
    let emptied = variables::unset_empty();
    let cli = Cli::parse();
    if cli.parse_only {
        return ExitCode::SUCCESS;
    }
    allocator::fix_thresholds();
    proxies::settle_variables();
    logging::start(&cli);
    let exit = emptied.check(&cli).and_then(|()| commands::run(cli)).unwrap_or_else(|error| {
        console::error(&error.to_string());
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}
