//! What every SOPS format has: values in order, a data key for each recipient, and a MAC.

use std::collections::HashMap;

use phasegate_manifest::{Json, Location, Problem};
use serde_json::Value;
use sha2::{Digest, Sha256, Sha512};

use super::AgeKeys;
use super::cipher::{self, Type};

pub(super) struct Envelope {
    pub(super) location: Location,
    /// The `sops` map.
    pub(super) metadata: Value,
    /// As written, since the MAC depends on their order.
    pub(super) leaves: Vec<Leaf>,
    /// The first `<<`. SOPS takes it for an ordinary key, so what it merges cannot be verified here.
    pub(super) merge_key: Option<Location>,
}

pub(super) struct Leaf {
    /// Each key above it, followed by a colon.
    pub(super) path: String,
    /// Ciphertext, or a plain value as SOPS hashes it.
    pub(super) text: String,
}

/// Plaintext by ciphertext.
pub(super) type Plaintexts = HashMap<String, Vec<u8>>;

impl Envelope {
    pub(super) fn new(location: Location, metadata: Value) -> Self {
        Self { location, metadata, leaves: Vec::new(), merge_key: None }
    }

    pub(super) fn encrypted(&self) -> impl Iterator<Item = (&Leaf, Type)> {
        let typed = self.leaves.iter().filter_map(|leaf| Some((leaf, Type::of(&leaf.text)?)));
        typed.filter(|(_, kind)| *kind != Type::Comment)
    }

    pub(super) fn decrypt(&self, keys: &AgeKeys) -> Result<Plaintexts, Problem> {
        let altered = |what: String| match self.merge_key.clone() {
            Some(location) => Problem::at(location, "an encrypted file with a `<<` key cannot be verified")
                .remedy("write out what it merges, with `sops edit`"),
            None => Problem::at(
                self.location.clone(),
                format!("{what}: the file was changed after it was encrypted"),
            )
            .remedy("restore it from git, and edit it only with sops"),
        };
        let data_key = self.data_key(keys)?;
        let only_encrypted =
            matches!(&self.metadata["mac_only_encrypted"], flag if flag == true || flag == "true");
        let mut mac = Sha512::new();
        if only_encrypted {
            mac.update(Sha256::digest("sops"));
        }
        let mut plaintexts = Plaintexts::new();
        for Leaf { path, text } in &self.leaves {
            match Type::of(text) {
                Some(Type::Comment) => {}
                None if only_encrypted => {}
                None => mac.update(text),
                Some(_) => {
                    let name = || path.trim_end_matches(':').replace(':', ".");
                    let plain = cipher::decrypt(text, &data_key, path)
                        .ok_or_else(|| altered(format!("`{}` does not decrypt", name())))?;
                    mac.update(&plain);
                    plaintexts.insert(text.clone(), plain);
                }
            }
        }
        let stored =
            cipher::decrypt(self.metadata["mac"].text(), &data_key, self.metadata["lastmodified"].text());
        if stored != Some(hex::encode_upper(mac.finalize()).into_bytes()) {
            return Err(altered("the SOPS MAC does not match".to_owned()));
        }
        Ok(plaintexts)
    }

    fn data_key(&self, keys: &AgeKeys) -> Result<Vec<u8>, Problem> {
        let refuse = |message: &str, remedy| Problem::at(self.location.clone(), message).remedy(remedy);
        let group = match self.metadata["key_groups"].items() {
            [] => &self.metadata,
            [only] => only,
            _ => return Err(refuse("the data key is split among key groups", "encrypt to one group".into())),
        };
        let entries = group["age"].items();
        if entries.is_empty() {
            return Err(refuse(
                "the file is not encrypted to an age key",
                "add one with `sops updatekeys`".into(),
            ));
        }
        entries.iter().find_map(|entry| keys.open(entry["enc"].text())).ok_or_else(|| {
            let recipients: Vec<_> = entries.iter().map(|entry| entry["recipient"].text()).collect();
            let remedy =
                format!("give the key of {}, or add yours with `sops updatekeys`", recipients.join(" or "));
            refuse("none of the age keys opens this file", remedy)
        })
    }
}
