//! Listing a collection, a page at a time.

use phasegate_manifest::{Json, ObjectId};
use phasegate_plan::Managers;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::api::Request;
use crate::discovery::Resource;
use crate::{Api, ClusterError};

const METADATA_ONLY: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
/// Items in a page. Either size makes a few megabytes.
pub(crate) const WHOLE_OBJECTS: usize = 500;
const METADATA: usize = 2500;

/// Which objects to list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Query {
    pub(crate) resource: Resource,
    pub(crate) api_version: String,
    pub(crate) namespace: Option<String>,
    /// A `labelSelector` or a `fieldSelector`, and its value.
    pub(crate) selector: Option<(&'static str, String)>,
    /// Applies to lists. A watch always brings whole objects, at a cost that follows the changes.
    pub(crate) metadata_only: bool,
}

impl Query {
    pub(crate) fn all(resource: &Resource) -> Self {
        let api_version = resource.versions[0].clone();
        Self {
            resource: resource.clone(),
            api_version,
            namespace: None,
            selector: None,
            metadata_only: false,
        }
    }

    pub(crate) fn request(&self) -> Request {
        let request = Request::get(self.resource.collection(&self.api_version, self.namespace.as_deref()));
        self.selector.iter().fold(request, |request, (key, value)| request.query(key, value))
    }

    /// Hands over each object, and returns the list's resourceVersion.
    pub(crate) async fn list(&self, api: &Api, each: impl FnMut(Value)) -> Result<String, ClusterError> {
        match self.metadata_only {
            true => api.list(|| self.request().accept(METADATA_ONLY), METADATA, each).await,
            false => api.list(|| self.request(), WHOLE_OBJECTS, each).await,
        }
    }

    /// What `pick` makes of each object that we applied.
    pub(crate) async fn applied_by_us<T>(
        &self,
        api: &Api,
        mut pick: impl FnMut(ObjectId, &Value) -> Option<T>,
    ) -> Result<Vec<T>, ClusterError> {
        let mut picked = Vec::new();
        let each = |live: Value| {
            if Managers::include_us(&live) {
                picked.extend(pick(self.resource.identify(&live), &live));
            }
        };
        match self.list(api, each).await {
            // We cannot have applied a kind that we may not list, and one that has just gone has no objects.
            Ok(_) | Err(ClusterError::Status { code: 403..=405, .. }) => Ok(picked),
            Err(error) => Err(error),
        }
    }
}

/// Its items stay text until their turn, since a tree of them all would take ten times the memory.
#[derive(Deserialize)]
struct Page {
    #[serde(default)]
    metadata: Value,
    #[serde(default, deserialize_with = "null_as_empty")]
    items: Option<Vec<Box<RawValue>>>,
}

fn null_as_empty<'de, D: Deserializer<'de>>(items: D) -> Result<Option<Vec<Box<RawValue>>>, D::Error> {
    Ok(Some(Option::deserialize(items)?.unwrap_or_default()))
}

impl Api {
    /// Hands over each item, and returns the list's resourceVersion.
    pub(crate) async fn list(
        &self,
        request: impl Fn() -> Request,
        page_size: usize,
        mut each: impl FnMut(Value),
    ) -> Result<String, ClusterError> {
        let mut next_page = String::new();
        loop {
            let first = request().query("limit", &page_size.to_string());
            let request = if next_page.is_empty() { first } else { first.query("continue", &next_page) };
            let Page { metadata, items } = self.exchange(None, request).await?;
            for item in items.ok_or_else(|| self.unreachable("its answer to a list has no items"))? {
                let unreadable =
                    |error| self.unreachable(format!("an item of a list cannot be read: {error}"));
                each(serde_json::from_str(item.get()).map_err(unreadable)?);
            }
            next_page = metadata["continue"].text().to_owned();
            if next_page.is_empty() {
                return Ok(metadata["resourceVersion"].text().to_owned());
            }
        }
    }
}
