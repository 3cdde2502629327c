//! The other inventories on the same API server.

use std::collections::{BTreeMap, HashMap};

use phasegate_manifest::{Json, ObjectId};
use phasegate_plan::Scope;
use serde_json::Value;

use super::Inventory;
use super::page::{self, CLUSTER_LABEL, SCOPE_LABEL};
use super::secrets::stored_pages;
use crate::{Api, ClusterError, Identity};

#[derive(Default)]
pub(crate) struct Neighbours {
    /// The objects that they list and are not letting go of, each with one such cluster.
    pub(crate) listed: HashMap<ObjectId, String>,
    /// A cluster whose inventory is not whole, and so may list anything.
    pub(crate) damaged: Option<String>,
}

impl Inventory {
    pub(crate) async fn neighbours(&self, api: &Api) -> Result<Neighbours, ClusterError> {
        let mut pages: BTreeMap<Identity, Vec<Value>> = BTreeMap::new();
        for secret in stored_pages(api, SCOPE_LABEL.to_owned()).await? {
            let is_provision = secret.label(SCOPE_LABEL) == Some(page::scope_label(Scope::Provision));
            let identity = Identity {
                cluster: secret.label(CLUSTER_LABEL).unwrap_or_default().to_owned(),
                scope: if is_provision { Scope::Provision } else { Scope::Cluster },
            };
            if identity.state_name() != self.identity.state_name()
                && page::number(&identity, &secret).is_some()
            {
                pages.entry(identity).or_default().push(secret);
            }
        }
        let mut neighbours = Neighbours::default();
        for (identity, secrets) in pages {
            let other = Self::from_pages(&identity, &secrets)?;
            let staying = other.records().filter(|(_, record)| !record.departing);
            neighbours.listed.extend(staying.map(|(id, _)| (id.clone(), identity.cluster.clone())));
            neighbours.damaged = neighbours.damaged.or((!other.is_whole).then_some(identity.cluster));
        }
        Ok(neighbours)
    }
}
