//! What `status` says of how far the revision has got through the waves.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::StreamExt;
use phasegate_cluster::{Bulletin, ClusterError, Identity};
use phasegate_report::{printable, short_revision};
use phasegate_spec::{Connection, Progress, Waves};
use serde_json::{Value, json};

use crate::access::{Access, pause_for};
use crate::checkout::Checkout;
use crate::commands::CLUSTERS_AT_ONCE;
use crate::daemon::board::Place;
use crate::error::Error;
use crate::rollout;

#[derive(Default)]
pub struct Rollout {
    waves: Waves,
    places: BTreeMap<String, Place>,
}

impl Rollout {
    /// Asks every cluster, named or not, since any of them may hold a wave. Without waves it asks none.
    pub async fn read(checkout: &Checkout, access: &Access, timeout: Duration) -> Result<Self, Error> {
        let repository = &checkout.repository;
        let waves = Waves::read(repository.files())?;
        if waves.is_empty() {
            return Ok(Self::default());
        }
        let specs: Vec<_> =
            repository.cluster_names().iter().filter_map(|name| repository.cluster(name).ok()).collect();
        let inventories = specs
            .iter()
            .flat_map(|spec| rollout::inventories(spec).map(|identity| (identity, &spec.connection)));
        let read = async |identity: Identity, connection: &Connection| {
            let progress = tokio::time::timeout(timeout, progress(access, &identity, connection)).await;
            Some((identity, progress.ok()?.ok()?))
        };
        let answers =
            futures::stream::iter(inventories).map(|(identity, connection)| read(identity, connection));
        let answers: Vec<_> = answers.buffer_unordered(CLUSTERS_AT_ONCE).collect().await;
        let progresses = answers.into_iter().flatten().collect();
        let (mut places, _) =
            rollout::places(&waves, &checkout.revision, &specs.iter().collect::<Vec<_>>(), &progresses);
        if !is_commit(&checkout.revision) {
            places.values_mut().for_each(|place| place.hold = None);
        }
        Ok(Self { waves, places })
    }

    pub fn place(&self, cluster: &str) -> Place {
        self.places.get(cluster).cloned().unwrap_or_default()
    }

    pub fn text(&self, revision: &str) -> String {
        let describe = |(wave, all, done): (Option<&str>, Vec<_>, usize)| {
            format!("{} {done}/{}", wave.unwrap_or("the rest"), all.len())
        };
        let waves: Vec<_> = self.by_wave().map(describe).collect();
        if waves.is_empty() || !is_commit(revision) {
            return String::new();
        }
        printable(&format!("\nhealthy on {}: {}\n", short_revision(revision), waves.join(", ")))
    }

    pub fn json(&self) -> Value {
        self.by_wave()
            .map(|(name, clusters, healthy)| json!({"name": name, "clusters": clusters, "healthy": healthy}))
            .collect()
    }

    /// Each wave that has clusters: its name, its clusters, and how many of them are healthy on the revision.
    fn by_wave(&self) -> impl Iterator<Item = (Option<&str>, Vec<&str>, usize)> {
        let waves = self.waves.names().map(Some).chain([None]).map(|wave| {
            let members = self.places.iter().filter(|(_, place)| place.wave.as_deref() == wave);
            (
                wave,
                members.clone().map(|(name, _)| name.as_str()).collect::<Vec<_>>(),
                members.filter(|(_, place)| place.has_head).count(),
            )
        });
        waves.filter(|(_, clusters, _)| !clusters.is_empty())
    }
}

/// Waves order commits, and hold back no edit to a working tree.
fn is_commit(revision: &str) -> bool {
    revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

async fn progress(
    access: &Access,
    identity: &Identity,
    connection: &Connection,
) -> Result<Progress, ClusterError> {
    let sighting = access.sighting(identity.scope, connection).await?;
    match access.client(identity.scope, connection, &sighting).await {
        Err(ClusterError::NotProvisioned(_)) => Ok(Progress::default()),
        api => Ok(rollout::progress(
            &Bulletin::read(&api?, identity).await?,
            pause_for(identity.scope, &sighting).is_some(),
        )),
    }
}
