//! The replicas of one daemon, which find each other by Leases in the management cluster.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use phasegate_manifest::{Json, digest};
use phasegate_plan::names::MANAGER;
use serde_json::{Value, json};

use crate::api::Request;
use crate::identity::{create_state, state_collection};
use crate::lease::{Candidate, DURATION, Lease, micro_time};
use crate::{Api, ClusterError};

const GROUP_LABEL: &str = "phasegate.dev/replicas";
const HEAD_ANNOTATION: &str = "phasegate.dev/head";

/// One replica's entry, and its view of the others'.
pub struct Roster {
    group: String,
    holder: String,
    /// By the name of their Lease.
    others: HashMap<String, Candidate>,
    for_comments: Candidate,
    comments: Option<Lease>,
}

impl Roster {
    /// Daemons are replicas of each other if they have the same `subject`, which says what they follow.
    pub fn new(subject: &Value, holder: &str) -> Self {
        let group = short_digest(subject);
        let for_comments = Candidate::new(format!("comments-{group}"), holder.to_owned());
        Self { group, holder: holder.to_owned(), others: HashMap::new(), for_comments, comments: None }
    }

    /// Renews this replica's entry and clears away the dead. Returns the living, each with the head that it has seen.
    pub async fn attend(&mut self, api: &Api, head: &str) -> Result<BTreeMap<String, String>, ClusterError> {
        let entry = json!({
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"name": self.name(), "labels": {GROUP_LABEL: self.group}, "annotations": {HEAD_ANNOTATION: head}},
            "spec": {"holderIdentity": self.holder, "leaseDurationSeconds": DURATION.as_secs(), "renewTime": micro_time()},
        });
        match api.send(Request::apply(&path(&self.name()), MANAGER, &entry)).await {
            Err(error) if error.code() == Some(404) => create_state(api, &collection(), &entry).await?,
            result => result?,
        };
        let (selector, mut entries) = (format!("{GROUP_LABEL}={}", self.group), Vec::new());
        api.list(
            || Request::get(collection()).query("labelSelector", &selector),
            crate::query::WHOLE_OBJECTS,
            |entry| entries.push(entry),
        )
        .await?;
        let mut living = BTreeMap::from([(self.holder.clone(), head.to_owned())]);
        let mut before = std::mem::take(&mut self.others);
        for entry in entries.iter().filter(|entry| entry["spec"]["holderIdentity"] != self.holder) {
            let name = entry["metadata"]["name"].text();
            let mut other =
                before.remove(name).unwrap_or_else(|| Candidate::new(name.into(), self.holder.clone()));
            match other.other_holder(entry) {
                Some(holder) => {
                    drop(living.insert(holder, entry.annotation(HEAD_ANNOTATION).unwrap_or_default().into()))
                }
                // Another replica may get there first, and one that is left does no harm.
                None => drop(api.send(Request::delete(&path(name), entry)).await),
            }
            self.others.insert(name.to_owned(), other);
        }
        Ok(living)
    }

    /// Takes the Lease that lets one replica comment on pull requests, if it is free.
    pub async fn try_for_comments(&mut self, api: &Api) -> Result<(), ClusterError> {
        if !self.may_comment() {
            self.comments = None;
            match self.for_comments.acquire(api, &Arc::default()).await {
                Err(error) if matches!(error, ClusterError::LeaseHeld(_)) || error.code() == Some(409) => {}
                lease => self.comments = Some(lease?),
            }
        }
        Ok(())
    }

    /// Whether this replica holds the Lease for pull requests' comments right now.
    pub fn may_comment(&self) -> bool {
        self.comments.as_ref().is_some_and(|lease| lease.check().is_ok())
    }

    /// Lets the others take over now, and not only once the entry has expired.
    pub async fn leave(self, api: &Api) -> Result<(), ClusterError> {
        let path = path(&self.name());
        if let Some(entry) = api.get(&path).await? {
            api.send(Request::delete(&path, &entry)).await?;
        }
        match self.comments {
            Some(lease) => lease.release().await,
            None => Ok(()),
        }
    }

    fn name(&self) -> String {
        format!("replica-{}", short_digest(&self.holder.as_str().into()))
    }
}

fn short_digest(value: &Value) -> String {
    digest(value).chars().take(16).collect()
}

fn collection() -> String {
    state_collection("apis/coordination.k8s.io/v1", "leases")
}

fn path(name: &str) -> String {
    format!("{}/{name}", collection())
}
