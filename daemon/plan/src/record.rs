//! What the inventory remembers of an object, and how that proves it unchanged without a request.

use phasegate_manifest::{Json, digest};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Managers, Phase};

/// One entry of an inventory. This is a stored format: fields may be added, but none may change its meaning.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// Remembered for when git no longer says.
    pub phase: Phase,
    /// The one that last defined it, whose suspension also stops its deletion.
    pub component: String,
    /// The step's hash when it was last written or verified. `None` until then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    /// The live object at that time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub live: Option<Fingerprint>,
    /// Changed, and not seen healthy since. Only such an object holds a gate.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unproven: bool,
    /// To be dry-run even if it looks unchanged.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recheck: bool,
    /// An encrypted input fed it, so its live values are never shown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub encrypted: bool,
    /// The mark of a restart that is owed to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restart: Option<String>,
    /// A digest of its configuration's versions before the change that the restart is owed for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restart_basis: Option<String>,
    /// Why it may be pruned only once that is confirmed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
    /// It is on its way out of this inventory, so another that drops it too need not leave it to this one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub departing: bool,
}

impl Record {
    /// For an object that is yet to be written.
    pub fn new(phase: Phase, component: &str) -> Self {
        let component = component.to_owned();
        Self {
            phase,
            component,
            hash: None,
            live: None,
            unproven: false,
            recheck: false,
            encrypted: false,
            restart: None,
            restart_basis: None,
            doubt: None,
            departing: false,
        }
    }

    /// Whether neither git nor the cluster has changed the object since it was verified.
    pub fn vouches_for(&self, hash: &str, live: &Fingerprint) -> bool {
        self.hash.as_deref() == Some(hash)
            && !self.recheck
            && self.restart.is_none()
            && self.live.as_ref().is_some_and(|verified| verified.is_same_content(live))
    }
}

/// Why an object's absence from git is not enough to delete it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Doubt {
    /// It left git together with most of the inventory.
    MassRemoval,
    /// It was found in the cluster after the inventory was lost.
    Recovered,
}

/// Enough of an object's metadata to tell that its content is what it was.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fingerprint {
    /// Tells it from a later object of the same name.
    pub uid: String,
    /// Moves with every write, those to its status included.
    pub resource_version: String,
    /// A digest of the fields that we own.
    pub fields: String,
    /// For kinds with a generation: a digest of it and of the metadata that it does not count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shape: Option<String>,
}

impl Fingerprint {
    /// `live` needs only its metadata.
    pub fn of(live: &Value) -> Self {
        let (metadata, fields) = (&live["metadata"], Managers::our_fields(live));
        let owned = |map: &str| -> Vec<&Value> {
            let keys = fields["f:metadata"][format!("f:{map}")]
                .entries()
                .filter_map(|(key, _)| key.strip_prefix("f:"));
            keys.map(|key| &metadata[map][key]).collect()
        };
        // A reorder changes neither the generation nor who owns what.
        let list = |name: &str| fields["f:metadata"].get(format!("f:{name}")).map(|_| &metadata[name]);
        let shape = metadata.get("generation").map(|generation| {
            let deployed = Managers::deployed_fields(live);
            digest(&json!([
                generation,
                metadata["deletionTimestamp"],
                owned("labels"),
                owned("annotations"),
                list("finalizers"),
                list("ownerReferences"),
                deployed
            ]))
        });
        let text = |field: &str| metadata[field].text().to_owned();
        Self { uid: text("uid"), resource_version: text("resourceVersion"), fields: digest(fields), shape }
    }

    /// Whether two answers of the server are about the same stored version of an object.
    pub fn is_same_version(a: &Value, b: &Value) -> bool {
        a["metadata"]["resourceVersion"] == b["metadata"]["resourceVersion"]
    }

    /// A status update moves the resourceVersion and nothing else.
    pub fn is_same_content(&self, other: &Self) -> bool {
        let same_shape = self.shape.is_some() && self.shape == other.shape && self.fields == other.fields;
        self.uid == other.uid && (self.resource_version == other.resource_version || same_shape)
    }
}
