use std::collections::{BTreeMap, BTreeSet};
use std::future::ready;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::FutureExt;
use phasegate_manifest::digest;
use phasegate_plan::{Doubt, Fingerprint, Phase, Scope};
use serde_json::json;

use super::*;

const SECRET_LIMIT: usize = 1 << 20;

fn identity() -> Identity {
    Identity { cluster: "test".into(), scope: Scope::Cluster }
}

fn id(number: usize) -> ObjectId {
    ObjectId::new("ConfigMap", Some("default"), &format!("c{number}"))
}

fn record() -> Record {
    Record::new(Phase::Workloads, "app")
}

/// Secrets by name.
#[derive(Clone, Default)]
struct Stored(BTreeMap<String, Value>);

impl Stored {
    fn holding(count: usize) -> Self {
        let (mut stored, mut inventory) = (Self::default(), Inventory::empty(&identity()));
        (0..count).for_each(|number| inventory.put(&id(number), record()));
        stored.save(&mut inventory, usize::MAX).unwrap();
        stored
    }

    fn load(&self) -> Result<Inventory, ClusterError> {
        Inventory::from_pages(&identity(), &self.0.values().cloned().collect::<Vec<_>>())
    }

    /// Cut short after `writes`. Returns the names that were written.
    fn save(&mut self, inventory: &mut Inventory, writes: usize) -> Result<Vec<String>, ClusterError> {
        let mut names = Vec::new();
        let store = |mut secret: Value| {
            if names.len() == writes {
                return ready(Err(ClusterError::LeaseLost));
            }
            let name = secret["metadata"]["name"].text().to_owned();
            let current = self.0.get(&name).map_or(&Value::Null, |old| &old["metadata"]["resourceVersion"]);
            assert_eq!(secret["metadata"]["resourceVersion"], *current, "the precondition of {name}");
            let version = format!("{}1", current.text());
            secret["metadata"]["resourceVersion"] = version.clone().into();
            self.0.insert(name.clone(), secret);
            names.push(name);
            ready(Ok(version))
        };
        inventory.save_by(store).now_or_never().unwrap().map(|()| names)
    }

    fn set(&mut self, name: &str, key: &str, bytes: &[u8]) {
        self.0.get_mut(name).unwrap()["data"][key] = BASE64_STANDARD.encode(bytes).into();
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        BASE64_STANDARD.decode(self.0[name]["data"]["page.json.gz"].text()).unwrap()
    }
}

fn ids(inventory: &Inventory) -> BTreeSet<ObjectId> {
    inventory.records().map(|(id, _)| id.clone()).collect()
}

/// Text that does not compress.
fn noise(length: usize) -> String {
    let mut state = 1u64;
    let next = |_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        char::from(b"abcdefghijklmnopqrstuvwxyz0123456789"[(state >> 33) as usize % 36])
    };
    (0..length).map(next).collect()
}

#[test]
fn fifty_thousand_of_the_longest_ids_fit_and_one_change_writes_one_page() {
    let (mut stored, mut inventory) = (Stored::default(), Inventory::empty(&identity()));
    // A prime, so that no id comes twice, and longer than a page, so that nothing repeats within one.
    let (period, mut at) = (1_000_003, 0);
    let noise = noise(period + 253);
    inventory.head.problem = Some(noise[period - 32_000..].into());
    let mut text = |length: usize| {
        let start = at;
        at = (at + length) % period;
        noise[start..start + length].to_owned()
    };
    for _ in 0..50_000 {
        let id = ObjectId::new(&format!("K{}.{}", text(62), text(253)), Some(&text(63)), &text(253));
        let live = Fingerprint {
            uid: text(36),
            resource_version: text(19),
            fields: text(32),
            shape: Some(text(32)),
        };
        let (hash, restart) = (Some(text(32)), Some(text(32)));
        inventory
            .put(&id, Record { hash, restart, live: Some(live), ..Record::new(Phase::Workloads, &text(63)) });
    }
    assert_eq!(stored.save(&mut inventory, usize::MAX).unwrap().len(), 100);
    let largest = stored.0.keys().map(|name| stored.bytes(name).len()).max().unwrap();
    assert!(largest < SECRET_LIMIT / 2, "{largest} bytes");

    let mut loaded = stored.load().unwrap();
    assert!(loaded.is_whole && !loaded.is_dirty() && loaded.records().eq(inventory.records()));
    let changed = loaded.records().nth(30_000).unwrap().0.clone();
    loaded.edit(&changed, |record| record.unproven = true);
    assert_eq!(stored.save(&mut loaded, usize::MAX).unwrap(), ["cluster.60"]);
}

#[test]
fn a_save_that_is_cut_short_loses_no_record_and_names_no_new_revision() {
    let before = Stored::holding(1200);
    for writes in 0..=4 {
        let (mut stored, mut inventory) = (before.clone(), before.load().unwrap());
        (0..1200).step_by(100).for_each(|number| inventory.remove(&id(number)));
        (1200..1700).for_each(|number| inventory.put(&id(number), record()));
        inventory.head.revision = Some("new".into());
        let is_saved = stored.save(&mut inventory, writes).is_ok();
        assert_eq!((is_saved, inventory.is_in_doubt), (writes == 4, writes != 4));

        let loaded = stored.load().unwrap();
        assert!(loaded.is_whole);
        assert_eq!(loaded.head.revision.is_some(), is_saved);
        assert!((0..1200).all(|number| number % 100 == 0 || loaded.get(&id(number)).is_some()));
        assert_eq!(ids(&loaded) == ids(&inventory), is_saved);
    }
}

#[test]
fn any_missing_or_damaged_page_is_noticed_and_the_others_are_kept() {
    let whole = Stored::holding(1500);
    for name in whole.0.keys() {
        let (bytes, mut flipped) = (whole.bytes(name), whole.bytes(name));
        flipped[bytes.len() / 2] ^= 1;
        let damages: [(&str, &[u8]); 5] = [
            ("page.json.gz", &flipped),
            ("page.json.gz", &bytes[..bytes.len() - 4]),
            ("page.json.gz", b""),
            ("format", b""),
            ("format", b"one"),
        ];
        for damage in damages.map(Some).into_iter().chain([None]) {
            let mut stored = whole.clone();
            match damage {
                Some((key, bytes)) => stored.set(name, key, bytes),
                None => drop(stored.0.remove(name)),
            }
            let loaded = stored.load().unwrap();
            assert_eq!((loaded.is_whole, ids(&loaded).len()), (false, 1000), "{name}");
        }
    }
}

#[test]
fn a_loss_stays_noticeable_until_everything_that_was_found_again_is_saved() {
    for (lost, writes) in ["cluster.0", "cluster.1", "cluster.2"]
        .into_iter()
        .flat_map(|lost| (0..6).map(move |writes| (lost, writes)))
    {
        let mut stored = Stored::holding(1500);
        // With room on the first page, which is written last, some of what is found again goes there.
        let mut inventory = stored.load().unwrap();
        (0..50).for_each(|number| inventory.remove(&id(number)));
        stored.save(&mut inventory, usize::MAX).unwrap();
        stored.set(lost, "page.json.gz", b"damaged");

        let mut unrecovered = stored.clone();
        unrecovered.save(&mut stored.load().unwrap(), usize::MAX).unwrap();
        assert!(!unrecovered.load().unwrap().is_whole, "saving hid the loss of {lost}");

        let mut inventory = stored.load().unwrap();
        (50..1500).for_each(|number| inventory.put(&id(number), record()));
        inventory.is_whole = true;
        let is_saved = stored.save(&mut inventory, writes).is_ok();
        let loaded = stored.load().unwrap();
        assert_eq!(loaded.is_whole, is_saved, "{lost}, after {writes} writes");
        assert!(!is_saved || ids(&loaded).len() == 1450);
    }
}

#[test]
fn a_newer_format_on_any_page_is_refused() {
    let mut stored = Stored::holding(501);
    stored.set("cluster.1", "format", b"2\n");
    let error = stored.load().err().unwrap();
    assert!(!error.is_transient());
    assert!(error.to_string().contains("cluster.1 has inventory format 2"), "{error}");
}

#[test]
fn a_copy_of_a_page_under_another_name_is_ignored() {
    let mut stored = Stored::holding(1);
    let mut copy = Stored::holding(2).0["cluster.0"].clone();
    copy["metadata"]["name"] = "backup.0".into();
    stored.0.insert("backup.0".into(), copy);
    assert_eq!(ids(&stored.load().unwrap()), [id(0)].into());
}

/// The sample is never regenerated: it stands for what earlier releases have left in clusters.
#[test]
fn the_stored_sample_of_format_1_is_read_in_full() {
    let sample: Value = serde_json::from_str(include_str!("../../samples/inventory-1.json")).unwrap();
    let mut secrets = sample["items"].items().to_vec();
    secrets.iter_mut().for_each(|secret| secret["metadata"]["resourceVersion"] = "1".into());
    let inventory = Inventory::from_pages(&identity(), &secrets).unwrap();
    assert!(inventory.is_whole && !inventory.is_dirty());
    let head = Head {
        revision: Some("6f1ed002ab5595859014ebf0951522d9c1a3b7e4".into()),
        plan: Some("0b7e2c55a1d94f3e8c6a7d10f2e9b384".into()),
        converged_at: "2026-01-05T09:30:00Z".parse().ok(),
        facts: json!({"dns": {"domain": "example.com"}}),
        problem: Some("the branch cannot be read".into()),
        pages: 2,
        ..inventory.head.clone()
    };
    assert_eq!(inventory.head, head);

    let get = |kind, namespace, name| inventory.get(&ObjectId::new(kind, namespace, name)).unwrap();
    let agent = get("DaemonSet.apps", Some("kube-system"), "agent");
    assert_eq!((agent.phase, agent.component.as_str()), (Phase::Network, "cni"));
    assert!(
        agent.unproven && agent.recheck && agent.encrypted && agent.restart.is_some() && agent.hash.is_some()
    );
    assert!(agent.live.as_ref().is_some_and(|live| live.resource_version == "4711" && live.shape.is_some()));
    assert_eq!(get("ConfigMap", Some("default"), "found").doubt, Some(Doubt::Recovered));
    assert_eq!(get("ConfigMap", Some("default"), "many").doubt, Some(Doubt::MassRemoval));
    assert!(get("Namespace", None, "shared").departing);
    // Were this to change, every object of every cluster would be dry-run after an upgrade.
    assert_eq!(digest(&json!({"b": 1, "a": [true]})), "708747538ba81fd60b5aac8c646370de");
}
