//! The record of what we manage in a cluster, kept in that cluster.
//!
//! A record stays on the page where it was first put. So a change rewrites only its own page, and a save that
//! is cut short leaves every page valid: no record is ever on two pages, or on its way between them.

mod neighbours;
mod page;
mod recovery;
mod secrets;

use std::collections::HashMap;

use phasegate_manifest::{Json, ObjectId};
use phasegate_plan::{Record, Step};
use serde_json::Value;

pub(crate) use neighbours::Neighbours;
pub use page::Head;
use page::{Content, RECORDS_PER_PAGE};

use crate::{ClusterError, Identity};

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
    /// Whether it is just as it was read or last saved.
    pub(crate) fn is_as_stored(&self) -> bool {
        self.is_whole && !self.is_in_doubt && !self.is_dirty()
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
    pub(crate) fn is_changed_in_git(&self, step: &Step) -> bool {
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

#[cfg(test)]
mod tests;
