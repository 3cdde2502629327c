//! `apply`: one reconciliation.

use std::io::{IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use phasegate_cluster::{ClusterError, RunOptions, Trust};
use phasegate_plan::{Open, Outcome, Scope, State};
use phasegate_report::{ClusterReport, Tense};
use tokio::time::Instant;

use super::live_progress::LiveProgress;
use super::{Exit, diff, for_each_cluster, print_report, print_troubles};
use crate::access::Access;
use crate::checkout::{Checkout, ClusterPlans};
use crate::cli::{Common, Format};
use crate::converge::Convergence;
use crate::error::{Error, blocking};
use crate::preview::{PreviewOptions, preview, rejections};
use crate::{console, policies, shutdown};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: diff::Arguments,
    /// Do not ask first. It never asks when standard input is not a terminal
    #[arg(short, long, env = "PHASEGATE_YES", value_parser = BoolishValueParser::new())]
    yes: bool,
    /// Skip the final wait for health. Gates still wait
    #[arg(long, env = "PHASEGATE_NO_WAIT", value_parser = BoolishValueParser::new())]
    no_wait: bool,
    /// Write only webhook configurations and admission policies, without the Lease: for when a dead webhook blocks it
    #[arg(long, env = "PHASEGATE_BREAK_GLASS", value_parser = BoolishValueParser::new())]
    break_glass: bool,
}

pub async fn run(common: &Common, arguments: &Arguments) -> Result<Exit, Error> {
    let format = common.format(&[Format::Text, Format::Json])?;
    let checkout = Checkout::open_trusted(common).await?;
    let names = checkout.select(&arguments.selection.clusters)?;
    let access = Access::new(common, "apply");
    let verify = arguments.selection.verify;
    if !arguments.yes && std::io::stdin().is_terminal() {
        let options = PreviewOptions { trust: Trust::Operator, verify, timeout: common.timeout };
        if !confirm(&checkout, &names, &access, options).await? {
            return Err(Error::Other("nothing was applied".into()));
        }
    }
    let report = if arguments.break_glass {
        for_each_cluster(&checkout, &names, async |plans| break_glass(&access, plans, common.timeout).await)
            .await
    } else {
        let (stop, progress) = (shutdown::on_signal()?, LiveProgress::new());
        let (options, deadline) =
            (RunOptions { verify, no_wait: arguments.no_wait }, Instant::now() + common.timeout);
        for_each_cluster(&checkout, &names, async |plans| {
            let first = access.scopes(plans).first().copied().unwrap_or(Scope::Cluster);
            let denied =
                stop.run_until_cancelled(policies::forestall(&access, plans, first, common.timeout / 2));
            match denied.await.flatten() {
                Some(report) => report,
                None => Convergence::new(&access, plans, &progress).run(options, deadline, &stop).await,
            }
        })
        .await
    };
    let exit = print_report(&report, format, Tense::Applied)?;
    let is_ailing = |open: &Open| open.state == State::Progressing;
    for cluster in report.clusters.iter().filter(|cluster| cluster.outcome.open.iter().any(is_ailing)) {
        console::note(&format!("`phasegate status {}` says what holds it up", cluster.name));
    }
    Ok(exit)
}

/// Shows the plan and asks, unless there is nothing to ask about.
async fn confirm(
    checkout: &Arc<Checkout>,
    names: &[String],
    access: &Access,
    options: PreviewOptions,
) -> Result<bool, Error> {
    let report = for_each_cluster(checkout, names, async |plans| preview(access, plans, options).await).await;
    if report.clusters.iter().all(|cluster| cluster.error.is_none() && !cluster.outcome.has_differences()) {
        return Ok(true);
    }
    let mut stderr = std::io::stderr();
    let plan = phasegate_report::text(&report, Tense::Planned, console::paint_for(&stderr));
    stderr.write_all(plan.as_bytes())?;
    print_troubles(&report);
    stderr.write_all(b"\nApply? [y/N] ")?;
    let answer = blocking(|| Ok(std::io::stdin().lines().next().transpose()?)).await?;
    Ok(matches!(answer.unwrap_or_default().trim().to_lowercase().as_str(), "y" | "yes"))
}

async fn break_glass(access: &Access, plans: &ClusterPlans, timeout: Duration) -> ClusterReport {
    if let Some(denied) = policies::forestall(access, plans, Scope::Cluster, timeout / 2).await {
        return denied;
    }
    let applied = async {
        access.refuse_paused(Scope::Cluster, &plans.spec.connection).await?;
        match access.open_for(plans, Scope::Cluster).await? {
            Some(mut session) => session.break_glass(plans.cluster.clone()).await,
            None => Ok::<_, ClusterError>(Outcome::default()),
        }
    };
    let (error, outcome) = match applied.await {
        Ok(outcome) => (policies::refusal(&outcome).or_else(|| rejections(&outcome)), outcome),
        Err(error) => (Some(error.to_string()), Outcome::default()),
    };
    ClusterReport { name: plans.spec.name.clone(), error, outcome }
}
