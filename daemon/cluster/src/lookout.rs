//! What the management cluster says about reaching another: its Cluster API Cluster, and its kubeconfig.

use std::sync::Arc;
use std::time::Duration;

use phasegate_manifest::{Json, ObjectId};
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::task::AbortHandle;

use crate::cluster_api::{self, Lifecycle, Pause};
use crate::discovery::Resource;
use crate::mirror::Projection;
use crate::query::Query;
use crate::view::View;
use crate::{Api, ClusterError, Connector};

const RETRY_EVERY: Duration = Duration::from_secs(2);
/// The management cluster's own credentials may rotate, and a watch would only fall silent.
const CHECK_CLIENT_EVERY: Duration = Duration::from_secs(30);

/// What to look at in the management cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lookup {
    /// Of both the Cluster and the Secret.
    pub namespace: String,
    /// The name of a Cluster API Cluster.
    pub cluster: Option<String>,
    /// The name of a Secret, and the key that holds a kubeconfig.
    pub secret: Option<(String, String)>,
}

/// What was found. It holds credentials, so it has no `Debug`.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Sighting {
    /// Set while the Cluster API Cluster is paused.
    pub pause: Option<Pause>,
    /// Why the cluster cannot be reached yet.
    pub(crate) obstacle: Option<String>,
    /// Where the kubeconfig is, in words, and the kubeconfig in base64.
    pub(crate) kubeconfig: Option<(String, String)>,
}

impl Sighting {
    /// Whether there is no API server or no kubeconfig yet.
    pub fn is_unmade(&self) -> bool {
        self.obstacle.is_some()
    }

    /// Whether a client that was made from `other` is still the right one.
    pub fn reaches_like(&self, other: &Self) -> bool {
        self.obstacle == other.obstacle && self.kubeconfig == other.kubeconfig
    }
}

impl Lookup {
    /// Lists, and leaves no watch behind.
    pub async fn once(&self, connector: &Connector) -> Result<Sighting, ClusterError> {
        Ok(Mirrors::list(self, &connector.management().await?, &Arc::default()).await?.sighting(self))
    }
}

/// A [`Lookup`] that is kept current.
///
/// While the management cluster is down it keeps what it saw last, so the other clusters go on as they were.
pub struct Lookout {
    latest: watch::Receiver<Option<Result<Sighting, ClusterError>>>,
    task: AbortHandle,
}

impl Lookout {
    /// Watches in a task of its own, so it needs a Tokio runtime.
    pub fn start(connector: Connector, lookup: Lookup) -> Self {
        let (sender, latest) = watch::channel(None::<Result<Sighting, ClusterError>>);
        let publish = move |news: Result<Sighting, ClusterError>| {
            sender.send_if_modified(|latest| {
                let is_news = match (&*latest, &news) {
                    (Some(Ok(before)), Ok(now)) => before != now,
                    (Some(Ok(_)), Err(_)) => false,
                    (Some(Err(before)), Err(now)) => before.to_string() != now.to_string(),
                    _ => true,
                };
                if is_news {
                    *latest = Some(news);
                }
                is_news
            });
        };
        let task = tokio::spawn(async move {
            loop {
                if let Err(error) = follow(&connector, &lookup, &publish).await {
                    publish(Err(error));
                }
                tokio::time::sleep(RETRY_EVERY).await;
            }
        });
        Self { latest, task: task.abort_handle() }
    }

    /// Waits only for the first answer.
    pub async fn sighting(&mut self) -> Result<Sighting, ClusterError> {
        let latest = self.latest.wait_for(Option::is_some).await.ok().and_then(|latest| latest.clone());
        latest.unwrap_or_else(|| {
            Err(ClusterError::Configuration("the watch on the management cluster stopped".into()))
        })
    }

    /// Ends once a sighting meets the condition. It borrows nothing, so it can cut other work short.
    pub fn until<F: Fn(&Sighting) -> bool>(&self, holds: F) -> impl Future<Output = ()> + use<F> {
        let mut latest = self.latest.clone();
        async move {
            if latest
                .wait_for(|latest| matches!(latest, Some(Ok(sighting)) if holds(sighting)))
                .await
                .is_err()
            {
                std::future::pending().await
            }
        }
    }

    /// Waits until there is news. It may be cancelled.
    pub async fn changed(&mut self) {
        if self.latest.changed().await.is_err() {
            std::future::pending().await
        }
    }
}

impl Drop for Lookout {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Returns when it is time to list again.
async fn follow(
    connector: &Connector,
    lookup: &Lookup,
    publish: &impl Fn(Result<Sighting, ClusterError>),
) -> Result<(), ClusterError> {
    let (changed, api) = (Arc::new(Notify::new()), connector.shared_management().await?);
    let mirrors = Mirrors::list(lookup, &api, &changed).await?;
    loop {
        publish(Ok(mirrors.sighting(lookup)));
        let has_lost_kind =
            lookup.cluster.is_some() && mirrors.cluster.as_ref().is_none_or(|mirror| mirror.is_defunct());
        // On every round, since a mirror whose lists are refused wakes its readers again and again.
        if has_lost_kind || api.is_retired() {
            return Ok(());
        }
        drop(tokio::time::timeout(CHECK_CLIENT_EVERY, changed.notified()).await);
    }
}

struct Mirrors {
    /// `None` also where Cluster API is not installed.
    cluster: Option<View<Lifecycles>>,
    secret: Option<View<Key>>,
}

impl Mirrors {
    async fn list(lookup: &Lookup, api: &Api, changed: &Arc<Notify>) -> Result<Self, ClusterError> {
        let named = |resource: &Resource, name: &str| Query {
            namespace: Some(lookup.namespace.clone()),
            selector: Some(("fieldSelector", format!("metadata.name={name}"))),
            ..Query::all(resource)
        };
        let mut mirrors = Self { cluster: None, secret: None };
        if let Some(name) = &lookup.cluster {
            for version in cluster_api::VERSIONS {
                let mut query = named(&cluster_api::resource(version), name);
                // One watch can serve the whole namespace. Not so for Secrets, of which the others are none of our business.
                query.selector.take_if(|_| api.commons().is_some());
                match View::list(api, query, Lifecycles, changed).await {
                    Err(error) if error.code() == Some(404) => continue,
                    listed => mirrors.cluster = Some(listed?),
                }
                break;
            }
        }
        if let Some((name, key)) = &lookup.secret {
            let query = named(&Resource::core("Secret", "secrets", true), name);
            mirrors.secret = Some(View::list(api, query, Key(key.clone()), changed).await?);
        }
        Ok(mirrors)
    }

    fn sighting(&self, lookup: &Lookup) -> Sighting {
        let id = |kind: &str, name: &str| ObjectId::new(kind, Some(&lookup.namespace), name);
        let missing = |id: &ObjectId| format!("{id} does not exist in the management cluster yet");
        let mut sighting = Sighting::default();
        if let Some(id) = lookup.cluster.as_ref().map(|name| id(cluster_api::KIND, name)) {
            match self.cluster.as_ref().and_then(|mirror| mirror.get(&id)) {
                Some(Lifecycle { pause, obstacle }) => {
                    (sighting.pause, sighting.obstacle) = (pause, obstacle)
                }
                None => sighting.obstacle = Some(missing(&id)),
            }
        }
        if let Some((name, key)) = &lookup.secret {
            let id = id("Secret", name);
            match self.secret.as_ref().and_then(|mirror| mirror.get(&id)) {
                Some(content) => sighting.kubeconfig = Some((format!("the key `{key}` of {id}"), content)),
                None => drop(sighting.obstacle.get_or_insert_with(|| missing(&id))),
            }
        }
        sighting
    }
}

#[derive(Clone, PartialEq)]
struct Lifecycles;

impl Projection for Lifecycles {
    type Kept = Lifecycle;

    fn keep(&self, id: &ObjectId, cluster: Value, _: bool, _: Option<&Lifecycle>) -> Lifecycle {
        Lifecycle::of(id, &cluster)
    }
}

#[derive(Clone, PartialEq)]
struct Key(String);

impl Projection for Key {
    type Kept = String;

    fn keep(&self, _: &ObjectId, secret: Value, _: bool, _: Option<&String>) -> String {
        secret["data"][&self.0].text().to_owned()
    }
}

#[cfg(test)]
mod tests;
