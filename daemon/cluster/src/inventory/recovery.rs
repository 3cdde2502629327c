//! Rebuilding a lost or damaged inventory from the cluster.

use futures::{StreamExt, TryStreamExt};
use phasegate_manifest::ObjectId;
use phasegate_plan::{Doubt, Phase, Record};

use super::Inventory;
use crate::discovery::{Discovery, Resource};
use crate::live::Tracking;
use crate::{Api, ClusterError};

const CONCURRENT_LISTS: usize = 16;

impl Inventory {
    /// Records every object that we applied and no inventory lists. Whose it was is a guess, so it is in doubt
    /// until git names it again. Returns how many were found.
    pub(crate) async fn recover(&mut self, api: &Api, discovery: &Discovery) -> Result<usize, ClusterError> {
        // Events are served under two groups, and nobody applies them.
        let resources = discovery.all().filter(|resource| {
            resource.manageable && !matches!(resource.kind.as_str(), "Event" | "Event.events.k8s.io")
        });
        let lists: Vec<_> = resources.map(|resource| ours_of(api, resource)).collect();
        let mut found: Vec<ObjectId> =
            futures::stream::iter(lists).buffer_unordered(CONCURRENT_LISTS).try_concat().await?;
        found.retain(|id| self.get(id).is_none());
        if !found.is_empty() {
            // Others record an object before they write it, so reading their inventories second misses none.
            let elsewhere = self.neighbours(api).await?.listed;
            found.retain(|id| !elsewhere.contains_key(id));
        }
        for id in &found {
            // Whether an encrypted input fed it is lost too.
            self.put(
                id,
                Record {
                    doubt: Some(Doubt::Recovered),
                    encrypted: true,
                    ..Record::new(Phase::Workloads, "")
                },
            );
        }
        self.is_whole = true;
        Ok(found.len())
    }
}

async fn ours_of(api: &Api, resource: &Resource) -> Result<Vec<ObjectId>, ClusterError> {
    let query = Tracking::labelled(resource).query;
    match query.applied_by_us(api, |id, _| Some(id)).await {
        // A dead conversion webhook must not stop its own repair.
        Err(ClusterError::Status { status, .. })
            if status["message"].to_string().contains("conversion webhook") =>
        {
            Ok(Vec::new())
        }
        result => result,
    }
}
