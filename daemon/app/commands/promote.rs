//! `promote`: pinning a cluster to a revision.

use phasegate_cluster::ClusterError;
use phasegate_report::short_revision;

use super::Exit;
use super::suspend::edit_control;
use crate::checkout::Checkout;
use crate::cli::Common;
use crate::console;
use crate::error::Error;

#[derive(clap::Args)]
pub struct Arguments {
    cluster: String,
}

pub async fn run(common: &Common, Arguments { cluster }: &Arguments) -> Result<Exit, Error> {
    if common.rev.is_none() {
        return Err(Error::Other("name the commit, branch or tag to pin with --rev".into()));
    }
    let pinned = Checkout::open_trusted(common).await?;
    // A pin that does not render would only fail later, in the daemon's log.
    let spec = pinned.plans_of(cluster).await?.spec;
    // An old commit may no longer know how to reach the cluster, and a rollback may be from a head that is broken.
    let mut at_head = common.clone();
    at_head.rev = None;
    let head = Checkout::open_trusted(&at_head).await;
    let spec = head.ok().and_then(|head| head.repository.cluster(cluster).ok()).unwrap_or(spec);
    match edit_control(common, &spec, |control| control.pin = Some(pinned.revision.clone())).await {
        // The pin is in the management cluster by now, and the cluster takes it from there once it is made.
        Err(ClusterError::NotProvisioned(_)) if spec.provisions() => {}
        result => drop(result?),
    }
    let revision = short_revision(&pinned.revision);
    console::print(&format!("pinned {cluster} to {revision}, until `phasegate resume {cluster}`\n"))?;
    Ok(Exit::Done)
}
