//! `status`: where each cluster stands, with no need of the daemon.

mod cluster;
mod rollout;
mod text;

use futures::StreamExt;
use serde_json::{Value, json};

use self::cluster::Status;
use self::rollout::Rollout;
use super::{CLUSTERS_AT_ONCE, Exit};
use crate::access::Access;
use crate::checkout::{Checkout, Decrypt};
use crate::cli::{Common, Format};
use crate::console;
use crate::error::Error;

#[derive(clap::Args)]
pub struct Arguments {
    /// [default: all]
    clusters: Vec<String>,
}

pub async fn run(common: &Common, arguments: &Arguments) -> Result<Exit, Error> {
    let format = common.format(&[Format::Text, Format::Json])?;
    let checkout = Checkout::open(common, Decrypt::Yes).await?;
    let access = Access::new(common, "status").with_all_health();
    let read = async |name: String| {
        let mut status = Status { name, ..Status::default() };
        status.error = match tokio::time::timeout(common.timeout, status.read(&checkout, &access)).await {
            Ok(result) => result.err().map(|error| error.to_string()),
            Err(_) => Some(format!("the cluster did not answer within {}s", common.timeout.as_secs())),
        };
        status
    };
    let statuses = futures::stream::iter(checkout.select(&arguments.clusters)?).map(read);
    let (mut statuses, rollout): (Vec<_>, _) = tokio::join!(
        statuses.buffered(CLUSTERS_AT_ONCE).collect(),
        Rollout::read(&checkout, &access, common.timeout.min(common.request_timeout))
    );
    let (rollout, bad_waves) =
        rollout.map_or_else(|error| (Rollout::default(), Some(error)), |read| (read, None));
    statuses.iter_mut().for_each(|status| status.place = rollout.place(&status.name));
    if format == Format::Json {
        console::print_json(
            &json!({"revision": checkout.revision, "waves": rollout.json(), "clusters": statuses.iter().map(Status::json).collect::<Value>()}),
        )?;
    } else {
        let details: String = statuses.iter().map(text::details).collect();
        console::print(&(text::overview(&statuses) + &rollout.text(&checkout.revision) + &details))?;
    }
    for Status { name, error, .. } in &statuses {
        error
            .iter()
            .flat_map(|error| error.lines())
            .for_each(|line| console::error(&format!("{name}: {line}")));
    }
    bad_waves.map_or(Ok(()), Err)?;
    Ok(if statuses.iter().any(|status| status.error.is_some()) { Exit::Failed } else { Exit::Done })
}
