//! SOPS's file formats: YAML and JSON, dotenv, and a whole file as one value.

use phasegate_manifest::yaml::{self, Dialect};
use phasegate_manifest::{Document, Json, Location, Origin, Problem, Problems, RepoPath, set_pointer};
use serde_json::{Value, json};

use super::Secrets;
use super::cipher::{PREFIX, Type};
use super::envelope::{Envelope, Leaf, Plaintexts};
use super::secrets::placeholder;
use crate::listing;

/// Whether any value is ciphertext, with or without the metadata to decrypt it.
pub(crate) fn is_encrypted(value: &Value) -> bool {
    match value {
        Value::String(text) => text.starts_with(PREFIX),
        Value::Array(items) => items.iter().any(is_encrypted),
        Value::Object(map) => map.values().any(is_encrypted),
        _ => false,
    }
}

type Substitute<'a> = &'a dyn Fn(&mut Document) -> Result<(), Problems>;

impl Secrets<'_> {
    /// Decrypts the documents of a file. `substitute` runs on each before that, and so never sees plaintext.
    pub(crate) fn open_documents(
        &self,
        documents: &mut Vec<Document>,
        substitute: Substitute,
        warnings: &mut Vec<Problem>,
    ) -> Result<(), Problems> {
        let mut problems = Problems::default();
        // SOPS gives its metadata to an empty document too, such as the one after a last `---`.
        documents.retain(|Document { value, .. }| {
            value.entries().count() > 1 || !value["sops"]["mac"].is_string()
        });
        // One MAC spans the documents that were encrypted together; files may have been joined since.
        for group in documents.chunk_by_mut(|a, b| a.value["sops"] == b.value["sops"]) {
            let Some(first) = group.iter().find(|document| is_encrypted(&document.value)) else {
                group.iter_mut().for_each(|document| _ = problems.collect(substitute(document)));
                continue;
            };
            if !first.value["sops"]["mac"].is_string() {
                return Err(without_metadata(first.origin.location()).into());
            }
            let values = self.open(&envelope(group))?;
            for document in group {
                problems.collect(substitute(document));
                let is_nameless = !self.has_keys()
                    && (is_encrypted(&document.value["kind"]) || is_encrypted(&document.value["apiVersion"]))
                    && document.value["metadata"].is_object();
                replace(&mut document.value, &values).ok_or_else(|| {
                    document.origin.problem("an encrypted value is not text").remedy("encode it as base64")
                })?;
                if is_nameless {
                    warnings.push(stand_in(document));
                }
            }
        }
        problems.or(())
    }

    /// `KEY=value` lines, decrypted if they are encrypted.
    pub(crate) fn open_env(&self, path: &RepoPath, text: String) -> Result<String, Problem> {
        let lines = text.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with('#'));
        let pairs: Vec<_> = lines.filter_map(|line| line.split_once('=')).collect();
        if !text.contains(PREFIX) {
            return Ok(text);
        }
        let mut envelope = Envelope::new(Location::file(path), json!({}));
        for (key, value) in pairs {
            let text = value.replace("\\n", "\n");
            match key.strip_prefix("sops_") {
                Some(flattened) => unflatten(&mut envelope.metadata, flattened, text),
                None => envelope.leaves.push(Leaf { path: format!("{key}:"), text }),
            }
        }
        if !is_encrypted(&envelope.metadata["mac"])
            || envelope.leaves.iter().any(|leaf| leaf.text.find(PREFIX) > Some(0))
        {
            return Err(without_metadata(envelope.location));
        }
        let values = self.open(&envelope)?;
        let line = |leaf: &Leaf| {
            let value = values.get(&leaf.text).map_or(leaf.text.as_bytes(), Vec::as_slice);
            let key = leaf.path.strip_suffix(':').unwrap_or_default();
            format!("{key}={}\n", String::from_utf8_lossy(value).replace('\n', "\\n"))
        };
        Ok(envelope.leaves.iter().map(line).collect())
    }

    /// A file of any format, decrypted if it is encrypted. YAML and JSON are written anew, with sorted keys.
    pub(crate) fn open_file(&self, path: &RepoPath, bytes: Vec<u8>) -> Result<Vec<u8>, Problems> {
        let Some(text) = std::str::from_utf8(&bytes).ok().filter(|text| text.contains(PREFIX)) else {
            return Ok(bytes);
        };
        if text.lines().any(|line| line.starts_with("sops_mac=")) {
            return Ok(self.open_env(path, text.to_owned())?.into_bytes());
        }
        if text.lines().any(|line| line.trim() == "[sops]") {
            let problem = Problem::at(Location::file(path), "SOPS's INI format is not read");
            return Err(problem.remedy("encrypt the file with --input-type binary").into());
        }
        let mut documents = yaml::parse(path.as_str(), text, Dialect::Spec)?.documents;
        if listing::without_extension(path.file_name()).is_none()
            && let [whole] = &mut documents[..]
            && whole.value.entries().map(|(key, _)| key).eq(["data", "sops"])
            && let Some(content) =
                self.open(&envelope(&mut [whole.clone()]))?.remove(whole.value["data"].text())
        {
            return Ok(content);
        }
        if !documents.iter().any(|document| is_encrypted(&document.value)) {
            return Err(without_metadata(Location::file(path)).into());
        }
        self.open_documents(&mut documents, &|_| Ok(()), &mut Vec::new())?;
        let write = |Document { value, .. }: &Document| match text.trim_start().starts_with('{') {
            true => format!("{value:#}\n"),
            false => yaml::emit(value),
        };
        Ok(documents.iter().map(write).collect::<Vec<_>>().join("---\n").into_bytes())
    }
}

fn without_metadata(location: Location) -> Problem {
    Problem::at(location, "values are encrypted, but SOPS's metadata is missing or rewritten")
        .remedy("restore the file from git, and edit it only with sops")
}

/// Takes the metadata out of the documents.
fn envelope(documents: &mut [Document]) -> Envelope {
    let mut envelope = Envelope::new(documents[0].origin.location(), Value::Null);
    for Document { value, origin } in documents {
        envelope.metadata = value.as_object_mut().and_then(|map| map.remove("sops")).unwrap_or_default();
        add_leaves(value, origin, "", &mut envelope);
    }
    envelope
}

fn add_leaves(value: &Value, origin: &Origin, path: &str, envelope: &mut Envelope) {
    let text = match value {
        Value::Null => return,
        Value::Array(items) => {
            return items
                .iter()
                .zip(0..)
                .for_each(|(item, n)| add_leaves(item, &origin.child(n), path, envelope));
        }
        Value::Object(map) => {
            let keys = origin.keys_as_written();
            if keys.contains(&"<<") {
                envelope.merge_key.get_or_insert_with(|| origin.child("<<").location());
            }
            for (key, value) in keys.into_iter().filter_map(|key| map.get_key_value(key)) {
                add_leaves(value, &origin.child(key), &format!("{path}{key}:"), envelope);
            }
            return;
        }
        Value::Bool(flag) => if *flag { "True" } else { "False" }.to_owned(),
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => text.clone(),
    };
    envelope.leaves.push(Leaf { path: path.to_owned(), text });
}

/// `None` if a ciphertext is left.
fn replace(value: &mut Value, values: &Plaintexts) -> Option<()> {
    match value {
        Value::String(text) => {
            if let Some(kind) = Type::of(text) {
                *value = kind.value(values.get(text)?)?;
            }
            Some(())
        }
        Value::Array(items) => {
            items.retain(|item| Type::of(item.text()) != Some(Type::Comment));
            items.iter_mut().try_for_each(|item| replace(item, values))
        }
        Value::Object(map) => map.values_mut().try_for_each(|value| replace(value, values)),
        _ => Some(()),
    }
}

/// Makes an object of a document whose very kind is encrypted.
fn stand_in(Document { value, origin }: &mut Document) -> Problem {
    let name = placeholder(&format!("{origin:?}"));
    *value = json!({
        "apiVersion": "phasegate.dev/v1", "kind": "Encrypted", "metadata": {"name": name}, "content": value.take(),
    });
    origin
        .problem("the kind is encrypted too, so without the key this object is shown as `Encrypted`")
        .remedy("encrypt with --encrypted-regex '^(data|stringData)$'")
}

/// In dotenv, `age[0].enc` is spelled `age__list_0__map_enc`.
fn unflatten(metadata: &mut Value, flattened: &str, text: String) {
    const MOST_RECIPIENTS: usize = 1000;
    let mut pointer = String::new();
    for segment in flattened.split("__").take(8) {
        let index = segment.strip_prefix("list_").and_then(|index| index.parse::<usize>().ok());
        if let Some(index) = index.filter(|index| *index < MOST_RECIPIENTS) {
            let mut items = metadata.pointer(&pointer).map_or(&[][..], Json::items).to_vec();
            items.resize(items.len().max(index + 1), Value::Null);
            set_pointer(metadata, &pointer, items.into());
        }
        pointer = format!("{pointer}/{}", segment.trim_start_matches("list_").trim_start_matches("map_"));
    }
    set_pointer(metadata, &pointer, text.into());
}
