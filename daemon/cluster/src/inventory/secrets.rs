//! The requests that read and write an inventory's pages, each of which is a Secret.

use phasegate_manifest::Json;
use phasegate_plan::Scope;
use phasegate_plan::names::STATE_NAMESPACE;
use serde_json::Value;

use super::page::{self, CLUSTER_LABEL, SCOPE_LABEL};
use super::{Head, Inventory};
use crate::api::Request;
use crate::discovery::Resource;
use crate::identity::{create_state, state_collection};
use crate::query::Query;
use crate::{Api, ClusterError, Identity};

impl Inventory {
    /// Refuses a cluster that was applied under another name.
    pub(crate) async fn load(api: &Api, identity: &Identity) -> Result<Self, ClusterError> {
        let secrets = stored_pages(api, selector(identity)).await?;
        secrets.iter().try_for_each(|secret| refuse_other_cluster(api, &identity.cluster, secret))?;
        Self::from_pages(identity, &secrets)
    }

    /// Whether nobody has written, added or removed a page since. Only metadata is read.
    pub(crate) async fn is_current(&self, api: &Api) -> Result<bool, ClusterError> {
        let (mut unchanged, mut others) = (0, 0);
        let compare = |secret: Value| {
            let page = page::number(&self.identity, &secret).and_then(|number| self.pages.get(number));
            let is_unchanged = page.is_some_and(|page| {
                page.version.as_deref() == secret["metadata"]["resourceVersion"].as_str()
            });
            *if is_unchanged { &mut unchanged } else { &mut others } += 1;
        };
        Query { metadata_only: true, ..pages_query(selector(&self.identity)) }.list(api, compare).await?;
        Ok(unchanged == self.pages.len() && others == 0)
    }

    /// From the first page alone.
    pub(crate) async fn read_head(api: &Api, identity: &Identity) -> Result<Head, ClusterError> {
        let path = format!("{}/{}", state_collection("api/v1", "secrets"), page::name(identity, 0));
        let Some(secret) = api.get(&path).await? else { return Ok(Head::default()) };
        refuse_other_cluster(api, &identity.cluster, &secret)?;
        Ok(page::decode(&secret)?.and_then(|content| content.head).unwrap_or_default())
    }

    /// Writes the pages that changed, the first one last, each only over the version that we read.
    pub(crate) async fn save(&mut self, api: &Api) -> Result<(), ClusterError> {
        self.save_by(|secret| store(api, secret)).await
    }
}

fn refuse_other_cluster(api: &Api, expected: &str, secret: &Value) -> Result<(), ClusterError> {
    match secret.label(CLUSTER_LABEL).filter(|found| *found != expected) {
        Some(found) => Err(ClusterError::WrongCluster {
            endpoint: api.endpoint().to_owned(),
            expected: expected.to_owned(),
            found: found.to_owned(),
        }),
        None => Ok(()),
    }
}

async fn store(api: &Api, secret: Value) -> Result<String, ClusterError> {
    let collection = state_collection("api/v1", "secrets");
    let path = format!("{collection}/{}", secret["metadata"]["name"].text());
    let version = |stored: Value| stored["metadata"]["resourceVersion"].text().to_owned();
    if secret["metadata"]["resourceVersion"].is_string() {
        return api.send(Request::replace(&path, &secret)).await.map(version);
    }
    let created = create_state(api, &collection, &secret).await;
    // A page whose labels were edited was not listed, and would be in the way for ever.
    let is_stray =
        |found: &Value| [SCOPE_LABEL, CLUSTER_LABEL].iter().any(|key| found.label(key) != secret.label(key));
    if created.as_ref().is_err_and(|error| error.code() == Some(409))
        && let Some(stray) = api.get(&path).await?.filter(is_stray)
    {
        refuse_other_cluster(api, secret.label(CLUSTER_LABEL).unwrap_or_default(), &stray)?;
        page::decode(&stray)?;
        api.send(Request::delete(&path, &stray)).await?;
    }
    created.map(version)
}

fn selector(identity: &Identity) -> String {
    let of_scope = format!("{SCOPE_LABEL}={}", page::scope_label(identity.scope));
    match identity.scope {
        Scope::Cluster => of_scope,
        Scope::Provision => format!("{of_scope},{CLUSTER_LABEL}={}", identity.cluster),
    }
}

fn pages_query(selector: String) -> Query {
    let (namespace, selector) = (Some(STATE_NAMESPACE.to_owned()), Some(("labelSelector", selector)));
    Query { namespace, selector, ..Query::all(&Resource::core("Secret", "secrets", true)) }
}

pub(super) async fn stored_pages(api: &Api, selector: String) -> Result<Vec<Value>, ClusterError> {
    let mut secrets = Vec::new();
    pages_query(selector).list(api, |secret| secrets.push(secret)).await?;
    Ok(secrets)
}
