//! The record of what we manage in a cluster, kept in that cluster.
//!
//! A record stays on the page where it was first put. So a change rewrites only its own page, and a save that
//! is cut short leaves every page valid: no record is ever on two pages, or on its way between them.

mod neighbours;
mod page;
mod recovery;

use std::collections::HashMap;

use phasegate_manifest::{Json, ObjectId};
use phasegate_plan::names::STATE_NAMESPACE;
use phasegate_plan::{Record, Scope};
use serde_json::Value;

pub(crate) use neighbours::Neighbours;
pub use page::Head;
use page::{CLUSTER_LABEL, Content, RECORDS_PER_PAGE, SCOPE_LABEL};

use crate::api::Request;
use crate::discovery::Resource;
use crate::identity::{create_state, state_collection};
use crate::query::Query;
use crate::{Api, ClusterError, Identity};

#[derive(Default)]
struct Page {
    content: Content,
    /// `None` until it is stored.
    version: Option<String>,
    is_dirty: bool,
}

impl Page {
    fn encode(&self, identity: &Identity, number: usize) -> Value {
        page::encode(identity, number, self.version.as_deref(), &self.content)
    }
}

pub(crate) struct Inventory {
    identity: Identity,
    pub(crate) head: Head,
    /// Never empty. The first holds the head as it was last saved.
    pages: Vec<Page>,
    page_of: HashMap<ObjectId, usize>,
    /// Whether every page was there and readable. Never so before the first apply.
    pub(crate) is_whole: bool,
    /// Whether the first page is sound, so that rewriting the others would hide that records were lost.
    is_loss_unmarked: bool,
    /// Whether a save failed or was cancelled, so that what is stored is not known.
    pub(crate) is_in_doubt: bool,
}

impl Inventory {
    /// Refuses a cluster that was applied under another name.
    pub(crate) async fn load(api: &Api, identity: &Identity) -> Result<Self, ClusterError> {
        let secrets = stored_pages(api, selector(identity)).await?;
        secrets.iter().try_for_each(|secret| refuse_other_cluster(api, &identity.cluster, secret))?;
        Self::from_pages(identity, &secrets)
    }

    /// Whether it is just as it was read or last saved.
    pub(crate) fn is_as_stored(&self) -> bool {
        self.is_whole && !self.is_in_doubt && !self.is_dirty()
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

    fn from_pages(identity: &Identity, secrets: &[Value]) -> Result<Self, ClusterError> {
        let mut inventory = Self::empty(identity);
        secrets.iter().try_for_each(|secret| inventory.read_page(secret))?;
        inventory.is_whole &= inventory.pages.len() >= inventory.head.pages
            && inventory.pages.iter().all(|page| page.version.is_some());
        let first = &inventory.pages[0];
        inventory.is_whole &= !first.content.rebuilding;
        inventory.is_loss_unmarked = !inventory.is_whole && first.content.head.is_some();
        Ok(inventory)
    }

    fn empty(identity: &Identity) -> Self {
        let (head, pages, page_of) = (Head::default(), vec![Page::default()], HashMap::new());
        Self {
            identity: identity.clone(),
            head,
            pages,
            page_of,
            is_whole: true,
            is_loss_unmarked: false,
            is_in_doubt: false,
        }
    }

    fn read_page(&mut self, secret: &Value) -> Result<(), ClusterError> {
        let Some(number) = page::number(&self.identity, secret) else { return Ok(()) };
        let content = page::decode(secret)?;
        self.is_whole &= content.is_some();
        let (is_dirty, mut content) = (content.is_none(), content.unwrap_or_default());
        // A page restored from a backup may repeat a record.
        content.objects.retain(|id, _| *self.page_of.entry(id.clone()).or_insert(number) == number);
        self.head = content.head.clone().unwrap_or_else(|| self.head.clone());
        self.pages.resize_with(self.pages.len().max(number + 1), Page::default);
        self.pages[number] = Page {
            content,
            version: Some(secret["metadata"]["resourceVersion"].text().to_owned()),
            is_dirty,
        };
        Ok(())
    }

    pub(crate) fn get(&self, id: &ObjectId) -> Option<&Record> {
        self.pages[*self.page_of.get(id)?].content.objects.get(id)
    }

    /// Whether a step differs from what was last applied, so that writing it is no mere repair.
    pub(crate) fn is_changed_in_git(&self, step: &phasegate_plan::Step) -> bool {
        self.get(step.id()).is_none_or(|record| record.hash.as_ref() != Some(&step.hash))
    }

    pub(crate) fn records(&self) -> impl Iterator<Item = (&ObjectId, &Record)> {
        self.pages.iter().flat_map(|page| &page.content.objects)
    }

    pub(crate) fn put(&mut self, id: &ObjectId, record: Record) {
        if self.get(id) == Some(&record) {
            return;
        }
        let number = *self.page_of.entry(id.clone()).or_insert_with(|| {
            self.pages.iter().position(|page| page.content.objects.len() < RECORDS_PER_PAGE).unwrap_or_else(
                || {
                    self.pages.push(Page::default());
                    self.pages.len() - 1
                },
            )
        });
        self.pages[number].content.objects.insert(id.clone(), record);
        self.pages[number].is_dirty = true;
    }

    /// Edits a record, if there is one.
    pub(crate) fn edit(&mut self, id: &ObjectId, edit: impl FnOnce(&mut Record)) {
        if let Some(mut record) = self.get(id).cloned() {
            edit(&mut record);
            self.put(id, record);
        }
    }

    pub(crate) fn remove(&mut self, id: &ObjectId) {
        if let Some(number) = self.page_of.remove(id) {
            self.pages[number].content.objects.remove(id);
            self.pages[number].is_dirty = true;
        }
    }

    pub(crate) fn is_dirty(&self) -> bool {
        let first = &self.pages[0].content;
        first.head.as_ref() != Some(&self.head)
            || first.rebuilding == self.is_whole
            || self.pages.iter().any(|page| page.is_dirty || page.version.is_none())
    }

    /// Writes the pages that changed, the first one last, each only over the version that we read.
    pub(crate) async fn save(&mut self, api: &Api) -> Result<(), ClusterError> {
        self.save_by(|secret| store(api, secret)).await
    }

    /// `store` returns the resourceVersion.
    async fn save_by<F: Future<Output = Result<String, ClusterError>>>(
        &mut self,
        mut store: impl FnMut(Value) -> F,
    ) -> Result<(), ClusterError> {
        self.is_in_doubt = true;
        let first = &mut self.pages[0];
        if std::mem::take(&mut self.is_loss_unmarked) {
            first.content.rebuilding = true;
            first.version = Some(store(first.encode(&self.identity, 0)).await?);
        }
        self.head.pages = self.pages.len();
        let first = &mut self.pages[0];
        first.is_dirty |= first.content.head.replace(self.head.clone()).as_ref() != Some(&self.head);
        first.is_dirty |= std::mem::replace(&mut first.content.rebuilding, !self.is_whole) == self.is_whole;
        for (number, page) in self.pages.iter_mut().enumerate().rev() {
            if page.is_dirty || page.version.is_none() {
                (page.version, page.is_dirty) =
                    (Some(store(page.encode(&self.identity, number)).await?), false);
            }
        }
        self.is_in_doubt = false;
        Ok(())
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

async fn stored_pages(api: &Api, selector: String) -> Result<Vec<Value>, ClusterError> {
    let mut secrets = Vec::new();
    pages_query(selector).list(api, |secret| secrets.push(secret)).await?;
    Ok(secrets)
}

#[cfg(test)]
mod tests;
