//! One simulated cluster's objects.

use std::collections::{BTreeMap, HashMap};

use http::Method;
use hyper::body::Bytes;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::route::Route;

/// JSON, or the code of a refusal.
type Reply = Result<Bytes, u16>;
/// A resourceVersion, and a line of a watch.
type Event = (u64, Bytes);
/// A namespace and a name.
type Key = (Option<String>, String);

#[derive(Default)]
pub(super) struct Store {
    version: u64,
    /// By resource.
    collections: HashMap<String, Collection>,
}

#[derive(Default)]
struct Collection {
    objects: BTreeMap<Key, Stored>,
    watches: Vec<(Route, UnboundedSender<Event>)>,
}

struct Stored {
    json: Bytes,
    labels: Value,
    version: u64,
    written: Timestamp,
}

impl Store {
    pub fn get(&self, route: &Route) -> Option<(Value, Timestamp)> {
        let stored = self.collections.get(&route.resource)?.objects.get(&key(route)?)?;
        Some((serde_json::from_slice(&stored.json).ok()?, stored.written))
    }

    /// An object, or a list in one page.
    pub fn read(&mut self, route: &Route) -> Reply {
        let collection = self.collections.entry(route.resource.clone()).or_default();
        if let Some(key) = key(route) {
            return collection.objects.get(&key).map(|stored| stored.json.clone()).ok_or(404);
        }
        let items: Vec<_> = collection.selected(route).map(|stored| &*stored.json).collect();
        let start = format!(r#"{{"metadata":{{"resourceVersion":"{}"}},"items":["#, self.version);
        Ok([start.as_bytes(), &items.join(&b','), b"]}"].concat().into())
    }

    /// Also returns the version that it starts from. Of what came since, only deletions are not made up for.
    pub fn watch(&mut self, route: &Route) -> (UnboundedReceiver<Event>, u64) {
        let collection = self.collections.entry(route.resource.clone()).or_default();
        let since = route.query.get("resourceVersion").and_then(|text| text.parse().ok()).unwrap_or_default();
        let (sender, receiver) = unbounded_channel();
        let mut missed: Vec<_> = collection.selected(route).filter(|stored| stored.version > since).collect();
        missed.sort_by_key(|stored| stored.version);
        missed.iter().for_each(|stored| drop(sender.send((stored.version, event("MODIFIED", &stored.json)))));
        collection.watches.push((route.clone(), sender));
        (receiver, since)
    }

    /// A create, a replace or an apply. Each sets the whole object.
    pub fn write(&mut self, method: &Method, route: &Route, mut object: Value) -> Reply {
        let name = object["metadata"]["name"].as_str().ok_or(422u16)?.to_owned();
        let route = &Route { name: Some(name.clone()), ..route.clone() };
        let (old, wanted) = (self.get(route).map(|(old, _)| old), &object["metadata"]["resourceVersion"]);
        match &old {
            None if method == Method::PUT => return Err(404),
            Some(_) if method == Method::POST => return Err(409),
            Some(old) if wanted.is_string() && *wanted != old["metadata"]["resourceVersion"] => {
                return Err(409);
            }
            _ => {}
        }
        if let Some(manager) = route.query.get("fieldManager").filter(|_| method == Method::PATCH) {
            object["metadata"]["managedFields"] = managed_fields(manager, &object);
        }
        if let Some(namespace) = &route.namespace {
            object["metadata"]["namespace"] = namespace.as_str().into();
        }
        let old = old.unwrap_or_else(|| json!({"metadata": {"uid": format!("uid-{}", self.version)}}));
        for field in ["uid", "resourceVersion"] {
            object["metadata"][field] = old["metadata"][field].clone();
        }
        play_controllers(&mut object, &old);
        if object == old || route.query.contains_key("dryRun") {
            return Ok(object.to_string().into());
        }
        let (key, stored) = ((route.namespace.clone(), name), self.stamp(object));
        let (collection, json) =
            (self.collections.entry(route.resource.clone()).or_default(), stored.json.clone());
        collection.announce("MODIFIED", &key, &stored);
        collection.objects.insert(key, stored);
        Ok(json)
    }

    pub fn delete(&mut self, route: &Route) -> Reply {
        let ((object, _), key) = self.get(route).zip(key(route)).ok_or(404u16)?;
        let stored = self.stamp(object);
        let collection = self.collections.entry(route.resource.clone()).or_default();
        collection.announce("DELETED", &key, &stored);
        collection.objects.remove(&key);
        Ok(stored.json)
    }

    fn stamp(&mut self, mut object: Value) -> Stored {
        // To an apply, the version 1 means that the object must not exist yet.
        self.version = self.version.max(1) + 1;
        object["metadata"]["resourceVersion"] = self.version.to_string().into();
        let (json, labels) = (object.to_string().into(), object["metadata"]["labels"].clone());
        Stored { json, labels, version: self.version, written: Timestamp::now() }
    }
}

impl Collection {
    fn selected(&self, route: &Route) -> impl Iterator<Item = &Stored> {
        let all = self.objects.iter();
        all.filter(|((namespace, name), stored)| route.selects(namespace, name, &stored.labels))
            .map(|it| it.1)
    }

    fn announce(&mut self, change: &str, (namespace, name): &Key, stored: &Stored) {
        let line = event(change, &stored.json);
        self.watches.retain(|(route, sender)| {
            !route.selects(namespace, name, &stored.labels)
                || sender.send((stored.version, line.clone())).is_ok()
        });
    }
}

pub(super) fn event(change: &str, object: &[u8]) -> Bytes {
    [br#"{"type":""#, change.as_bytes(), br#"","object":"#, object, b"}\n"].concat().into()
}

fn key(route: &Route) -> Option<Key> {
    Some((route.namespace.clone(), route.name.clone()?))
}

/// The manager owns all that it sent, and every list as a whole.
fn managed_fields(manager: &str, object: &Value) -> Value {
    fn owned(value: &Value) -> Value {
        let fields = value.as_object().into_iter().flatten();
        Value::Object(fields.map(|(key, value)| (format!("f:{key}"), owned(value))).collect())
    }
    let mut fields = owned(object);
    if let Some(all) = fields.as_object_mut() {
        all.retain(|key, _| key != "f:apiVersion" && key != "f:kind");
    }
    if let Some(metadata) = fields["f:metadata"].as_object_mut() {
        metadata.retain(|key, _| key == "f:labels" || key == "f:annotations");
    }
    json!([{"manager": manager, "operation": "Apply", "apiVersion": object["apiVersion"], "fieldsType": "FieldsV1", "fieldsV1": fields}])
}

fn play_controllers(object: &mut Value, old: &Value) {
    if object["kind"] == "Namespace" {
        object["status"] = json!({"phase": "Active"});
    } else if object["kind"] == "Deployment" {
        let before = old["metadata"]["generation"].as_u64().unwrap_or_default();
        object["metadata"]["generation"] = (before + u64::from(object["spec"] != old["spec"])).into();
        object["status"] = available(object);
    }
}

/// The status of a Deployment that has rolled out.
pub fn available(deployment: &Value) -> Value {
    let replicas = deployment["spec"]["replicas"].as_u64().unwrap_or(1);
    json!({
        "observedGeneration": deployment["metadata"]["generation"],
        "replicas": replicas,
        "updatedReplicas": replicas,
        "readyReplicas": replicas,
        "availableReplicas": replicas,
        "conditions": [{"type": "Available", "status": "True"}],
    })
}
