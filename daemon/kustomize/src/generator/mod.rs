//! ConfigMaps and Secrets made from literals and files.

mod hash;
mod sources;

use std::collections::BTreeMap;
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use phasegate_manifest::{Document, Json, Problem, Problems};
use serde_json::{Value, json};

pub(crate) use self::hash::add_hashes;
use crate::context::Context;
use crate::node::Node;
use crate::objects::Objects;
use crate::openapi::OpenApi;
use crate::provenance::Provenance;
use crate::resource::{Resource, stringify};
use crate::site::Site;

/// A generated object, and what it does to one of the same name.
pub(crate) struct Generator {
    resource: Resource,
    behavior: String,
}

#[derive(Default)]
struct Options {
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
    without_hash: bool,
    immutable: bool,
}

impl Options {
    /// An entry's own labels and annotations win, but it cannot turn off a flag.
    fn read(node: &Node, shared: &Self) -> Result<Self, Problem> {
        node.expect(&["labels", "annotations", "disableNameSuffixHash", "immutable"])?;
        Ok(Self {
            labels: shared.labels.clone().into_iter().chain(node.get("labels").pairs()?).collect(),
            annotations: shared
                .annotations
                .clone()
                .into_iter()
                .chain(node.get("annotations").pairs()?)
                .collect(),
            without_hash: node.get("disableNameSuffixHash").flag()? || shared.without_hash,
            immutable: node.get("immutable").flag()? || shared.immutable,
        })
    }
}

pub(crate) fn of_kustomization(
    root: &Node,
    site: &Site,
    context: &mut Context,
    file: Option<&Provenance>,
) -> Result<Vec<Generator>, Problems> {
    const FIELDS: [&str; 9] =
        ["type", "name", "namespace", "behavior", "literals", "files", "envs", "env", "options"];
    let shared = Options::read(&root.get("generatorOptions"), &Options::default())?;
    let mut generators = Vec::new();
    for (field, kind, fields) in
        [("configMapGenerator", "ConfigMap", &FIELDS[1..]), ("secretGenerator", "Secret", &FIELDS)]
    {
        for entry in root.get(field).list()? {
            let mut generator = Generator::new(kind, entry.expect(fields)?, &shared, site, context)?;
            generator.resource.made_by =
                file.map(|file| Rc::new(file.plugin(&format!("{kind}Generator"), &Value::Null)));
            generators.push(generator);
        }
    }
    Ok(generators)
}

impl Generator {
    pub(crate) fn of_plugin(
        plugin: &Node,
        site: &Site,
        context: &mut Context,
        file: Option<&Provenance>,
    ) -> Result<Self, Problems> {
        let kind = plugin.value["kind"].text();
        let mut generator = match kind {
            "ConfigMapGenerator" => Self::new("ConfigMap", plugin, &Options::default(), site, context)?,
            "SecretGenerator" => Self::new("Secret", plugin, &Options::default(), site, context)?,
            "IAMPolicyGenerator" => Self::workload_identity(plugin, &context.openapi)?,
            "HelmChartInflationGenerator" => Err(plugin
                .problem(format!("{kind} is not supported"))
                .remedy("give the chart a component of its own, with `helm`"))?,
            _ => Err(plugin
                .get("kind")
                .problem(format!("`{kind}` is not a built-in generator"))
                .remedy("use ConfigMapGenerator or SecretGenerator"))?,
        };
        generator.resource.made_by = file.map(|file| Rc::new(file.plugin(kind, &plugin.value["metadata"])));
        Ok(generator)
    }

    fn new(
        kind: &str,
        entry: &Node,
        shared: &Options,
        site: &Site,
        context: &mut Context,
    ) -> Result<Self, Problems> {
        let options = Options::read(&entry.get("options"), shared)?;
        let mut body = json!({"apiVersion": "v1", "kind": kind, "metadata": {}});
        for field in ["name", "namespace"] {
            let given = [entry.get(field).text()?, entry.get("metadata").get(field).text()?];
            if let Some(value) = given.into_iter().find(|value| !value.is_empty()) {
                body["metadata"][field] = value.into();
            }
        }
        for (field, pairs) in [("labels", options.labels), ("annotations", options.annotations)] {
            if !pairs.is_empty() {
                body["metadata"][field] = pairs.into_iter().collect();
            }
        }
        if options.immutable {
            body["immutable"] = true.into();
        }
        if kind == "Secret" {
            body["data"] = json!({});
            body["type"] = Some(entry.get("type").text()?)
                .filter(|given| !given.is_empty())
                .unwrap_or("Opaque".into())
                .into();
        }
        for (key, bytes) in sources::read(entry, site, context)? {
            match String::from_utf8(bytes) {
                Ok(text) if kind == "Secret" => body["data"][key] = wrapped_base64(text.as_bytes()).into(),
                Ok(text) => body["data"][key] = text.into(),
                Err(binary) => {
                    body[if kind == "Secret" { "data" } else { "binaryData" }][key] =
                        wrapped_base64(binary.as_bytes()).into()
                }
            }
        }
        context.budget.add_objects(1, &entry.origin)?;
        let mut resource =
            Resource::new(Document { value: body, origin: entry.origin.clone() }, &context.openapi)?;
        resource.history.needs_hash = !options.without_hash;
        resource.is_as_written = false;
        Ok(Self { resource, behavior: entry.get("behavior").text()? })
    }

    fn workload_identity(plugin: &Node, openapi: &OpenApi) -> Result<Self, Problem> {
        if plugin.get("cloud").text()? != "gke" {
            return Err(plugin.get("cloud").problem("unknown cloud").remedy("write `cloud: gke`"));
        }
        let (account, service) = (plugin.get("serviceAccount"), plugin.get("kubernetesService"));
        let email = format!(
            "{}@{}.iam.gserviceaccount.com",
            account.get("name").text()?,
            account.get("projectId").text()?
        );
        let mut metadata = json!({"name": service.get("name").text()?, "annotations": {"iam.gke.io/gcp-service-account": email}});
        if service.get("namespace").is_set() {
            metadata["namespace"] = service.get("namespace").text()?.into();
        }
        let value = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
        Ok(Self {
            resource: Resource::new(Document { value, origin: plugin.origin.clone() }, openapi)?,
            behavior: String::new(),
        })
    }

    pub(crate) fn add_to(self, objects: &mut Objects, openapi: &OpenApi) -> Result<(), Problem> {
        let Self { resource, behavior } = self;
        let (id, entry) = (resource.id.clone(), resource.origin.clone());
        let matches = objects.ever(Some(&id.name), |other| *other == id);
        match (&matches[..], behavior.as_str()) {
            ([], "merge" | "replace") => Err(entry
                .problem(format!("there is no {id} to {behavior}"))
                .remedy("check the name and the namespace, or remove `behavior`")),
            ([], _) => {
                objects.push(resource);
                Ok(())
            }
            ([place], "merge" | "replace") => objects.edit(*place, openapi, &entry, |old| {
                supersede(old, resource, behavior == "merge");
                Ok(())
            }),
            ([_], _) => Err(entry
                .problem(format!("{id} already exists, from {}", objects.locate(&matches)))
                .remedy("set `behavior` to merge or replace")),
            _ => Err(entry
                .problem(format!("{id} could be any of {}", objects.locate(&matches)))
                .remedy("use its current name")),
        }
    }
}

fn supersede(old: &mut Resource, mut new: Resource, keeps_data: bool) {
    let metadata = ["/metadata/labels", "/metadata/annotations"];
    stringify(&mut old.body, "labels", &old.origin, true);
    for pointer in metadata.iter().chain(if keeps_data { &["/data", "/binaryData"][..] } else { &[] }) {
        let inherited = old.body.pointer(pointer).into_iter().flat_map(Json::entries);
        let mut merged: serde_json::Map<_, _> = inherited
            .map(|(key, value)| {
                (
                    key.clone(),
                    phasegate_manifest::yaml::as_written(value, &old.origin.at(pointer).child(key)).into(),
                )
            })
            .collect();
        if let Some(Value::Object(own)) = phasegate_manifest::remove_pointer(&mut new.body, pointer) {
            merged.extend(own);
        }
        if !merged.is_empty() {
            phasegate_manifest::set_pointer(&mut new.body, pointer, merged.into());
        }
    }
    for pointer in ["/metadata/name", "/metadata/namespace"] {
        match old.body.pointer(pointer) {
            Some(value) => drop(phasegate_manifest::set_pointer(&mut new.body, pointer, value.clone())),
            None => drop(phasegate_manifest::remove_pointer(&mut new.body, pointer)),
        }
    }
    old.history.needs_hash &= new.history.needs_hash;
    if !keeps_data {
        old.made_by = new.made_by;
    }
    (old.body, old.origin, old.is_as_written) = (new.body, new.origin, false);
}

/// The line breaks count towards the name's hash.
fn wrapped_base64(bytes: &[u8]) -> String {
    const LINE: usize = 70;
    let encoded = BASE64_STANDARD.encode(bytes);
    if encoded.len() < LINE {
        return encoded;
    }
    encoded
        .as_bytes()
        .chunks(LINE)
        .flat_map(|line| line.iter().chain(b"\n"))
        .map(|byte| char::from(*byte))
        .collect()
}
