//! The stored form of an inventory: pages of records, each a Secret that is whole by itself.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use phasegate_manifest::{Json, ObjectId};
use phasegate_plan::{Record, Scope};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{ClusterError, Identity};

const FORMAT: u32 = 1;
/// At the longest ids that Kubernetes allows, this many records take under half of a Secret's 1 MiB.
pub(super) const RECORDS_PER_PAGE: usize = 500;
const DECODED_BYTES: u64 = 16 << 20;
pub(super) const SCOPE_LABEL: &str = "phasegate.dev/inventory";
pub(super) const CLUSTER_LABEL: &str = "phasegate.dev/cluster";

/// What the first page says of the inventory as a whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Head {
    /// The last revision whose writes began.
    pub revision: Option<String>,
    /// The digest of that revision's plan.
    pub(crate) plan: Option<String>,
    /// Since when that revision has been fully applied and healthy.
    pub converged_at: Option<Timestamp>,
    /// Whether something has been unhealthy since. It is kept only where waves depend on it.
    pub is_ailing: bool,
    /// The last head that its wave let it take, whether or not that could be applied.
    pub attempted: Option<String>,
    /// The revision that the daemon is failing to bring it to, and why.
    pub failure: Option<(String, String)>,
    /// The cluster facts last applied, against which a change is checked.
    pub facts: Value,
    /// What the daemon last could not do, such as render a newer commit.
    pub problem: Option<String>,
    /// How many pages there are at least, so that a missing one is noticed.
    pub(crate) pages: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Content {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) head: Option<Head>,
    /// On the first page: records were lost, and those found again are not all saved yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) rebuilding: bool,
    pub(super) objects: BTreeMap<ObjectId, Record>,
}

pub(super) fn scope_label(scope: Scope) -> &'static str {
    match scope {
        Scope::Cluster => "cluster",
        Scope::Provision => "provision",
    }
}

pub(super) fn name(identity: &Identity, number: usize) -> String {
    format!("{}.{number}", identity.state_name())
}

/// `None` for a Secret that is not named as a page, such as someone's copy of one.
pub(super) fn number(identity: &Identity, secret: &Value) -> Option<usize> {
    let found = secret["metadata"]["name"].text();
    let number = found.rsplit_once('.')?.1.parse::<u16>().ok()?.into();
    (found == name(identity, number)).then_some(number)
}

pub(super) fn encode(identity: &Identity, number: usize, version: Option<&str>, content: &Content) -> Value {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    let bytes = gzip
        .write_all(&serde_json::to_vec(content).unwrap_or_default())
        .and_then(|()| gzip.finish())
        .unwrap_or_default();
    let labels = json!({SCOPE_LABEL: scope_label(identity.scope), CLUSTER_LABEL: identity.cluster});
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "type": SCOPE_LABEL,
        "metadata": {"name": name(identity, number), "labels": labels, "resourceVersion": version},
        "data": {"format": BASE64_STANDARD.encode(FORMAT.to_string()), "page.json.gz": BASE64_STANDARD.encode(bytes)},
    })
}

/// `None` for a page that is damaged, which gzip's checksum reveals.
pub(super) fn decode(secret: &Value) -> Result<Option<Content>, ClusterError> {
    let bytes = |key: &str| BASE64_STANDARD.decode(secret["data"][key].text()).unwrap_or_default();
    let format = String::from_utf8_lossy(&bytes("format")).trim().to_owned();
    if format.parse::<u64>().is_ok_and(|format| format > FORMAT.into()) {
        return Err(ClusterError::NewerFormat {
            secret: secret["metadata"]["name"].text().to_owned(),
            found: format,
            known: FORMAT,
        });
    }
    let mut json = Vec::new();
    let unpacked =
        GzDecoder::new(bytes("page.json.gz").as_slice()).take(DECODED_BYTES).read_to_end(&mut json);
    Ok(unpacked
        .ok()
        .filter(|_| format == FORMAT.to_string())
        .and_then(|_| serde_json::from_slice(&json).ok()))
}
