//! What an operator has asked of the daemon, kept in the cluster so that no commit or restart undoes it.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use phasegate_manifest::{Json, ObjectId};
use phasegate_plan::names::STATE_NAMESPACE;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::api::Request;
use crate::discovery::Resource;
use crate::identity::{create_state, state_collection};
use crate::mirror::Projection;
use crate::query::Query;
use crate::view::View;
use crate::{Api, ClusterError, Identity};

const KEY: &str = "control.json";
const ATTEMPTS: usize = 5;

/// A stored format: fields may be added, but none may change its meaning.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Control {
    /// Of the whole cluster.
    pub suspension: Option<Suspension>,
    /// The suspended ones, by name.
    pub components: BTreeMap<String, Suspension>,
    /// The revision to stay at, whatever the branch and the waves say.
    pub pin: Option<String>,
}

/// A stop to the writes for a cluster or a component.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suspension {
    /// The operator's words, which `status` shows.
    pub reason: Option<String>,
    /// By the clock of whoever suspended it.
    pub since: Timestamp,
    /// When it ends by itself. `None` lasts until `resume`.
    pub until: Option<Timestamp>,
}

impl Control {
    /// Without the suspensions that have run out.
    #[must_use]
    pub fn current(mut self) -> Self {
        let is_over =
            |suspension: &mut Suspension| suspension.until.is_some_and(|until| until <= Timestamp::now());
        self.suspension.take_if(is_over);
        self.components.retain(|_, suspension| !is_over(suspension));
        self
    }

    /// When the next suspension runs out.
    pub(crate) fn next_expiry(&self) -> Option<Timestamp> {
        self.suspension.iter().chain(self.components.values()).filter_map(|suspension| suspension.until).min()
    }

    fn parse(config_map: &Value) -> Result<Self, String> {
        serde_json::from_str(config_map["data"][KEY].text()).map_err(|error| {
            let name = config_map["metadata"]["name"].text();
            format!("the ConfigMap {STATE_NAMESPACE}/{name} is damaged: {error}; repair or delete it")
        })
    }

    pub(crate) async fn read(api: &Api, identity: &Identity) -> Result<Self, ClusterError> {
        let stored =
            api.get(&format!("{}/{}", state_collection("api/v1", "configmaps"), name(identity))).await?;
        let control = stored.as_ref().map_or(Ok(Self::default()), Self::parse);
        control.map(Self::current).map_err(ClusterError::Configuration)
    }

    /// Needs no Lease.
    pub(crate) async fn edit(
        api: &Api,
        identity: &Identity,
        edit: impl Fn(&mut Self),
    ) -> Result<Self, ClusterError> {
        let collection = state_collection("api/v1", "configmaps");
        let path = format!("{collection}/{}", name(identity));
        let mut attempt = 0;
        loop {
            attempt += 1;
            let stored = api.get(&path).await?;
            let mut control = stored
                .as_ref()
                .map_or(Ok(Self::default()), Self::parse)
                .map_err(ClusterError::Configuration)?
                .current();
            edit(&mut control);
            let version = stored.as_ref().map(|stored| &stored["metadata"]["resourceVersion"]);
            let metadata = json!({"name": name(identity), "resourceVersion": version});
            let body = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {KEY: json!(control).to_string()}});
            let written = match stored {
                Some(_) => api.send(Request::replace(&path, &body)).await,
                None if control == Self::default() => return Ok(control),
                None => create_state(api, &collection, &body).await,
            };
            match written {
                Err(error) if error.code() == Some(409) && attempt < ATTEMPTS => {}
                result => return result.map(|_| control),
            }
        }
    }
}

fn name(identity: &Identity) -> String {
    format!("{}.control", identity.state_name())
}

#[derive(Clone, PartialEq)]
struct Parsed;

impl Projection for Parsed {
    type Kept = Result<Control, String>;

    fn keep(&self, _: &ObjectId, config_map: Value, _: bool, _: Option<&Self::Kept>) -> Self::Kept {
        Control::parse(&config_map)
    }
}

/// The [`Control`] of one inventory, kept current.
pub(crate) struct ControlWatch {
    id: ObjectId,
    mirror: View<Parsed>,
}

impl ControlWatch {
    pub(crate) async fn read(
        api: &Api,
        identity: &Identity,
        changed: &Arc<Notify>,
    ) -> Result<Self, ClusterError> {
        let query = Query {
            namespace: Some(STATE_NAMESPACE.into()),
            // On a shared client, one watch serves every inventory.
            selector: api
                .commons()
                .is_none()
                .then(|| ("fieldSelector", format!("metadata.name={}", name(identity)))),
            ..Query::all(&Resource::core("ConfigMap", "configmaps", true))
        };
        let id = ObjectId::new("ConfigMap", Some(STATE_NAMESPACE), &name(identity));
        Ok(Self { id, mirror: View::list(api, query, Parsed, changed).await? })
    }

    pub(crate) fn follow(&mut self) {
        self.mirror.follow();
    }

    pub(crate) fn get(&self) -> Result<Control, ClusterError> {
        self.mirror
            .get(&self.id)
            .unwrap_or_else(|| Ok(Control::default()))
            .map(Control::current)
            .map_err(ClusterError::Configuration)
    }
}
