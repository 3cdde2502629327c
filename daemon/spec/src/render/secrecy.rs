//! Which objects an encrypted input fed, found by building again with other values.
//!
//! Comparing two builds follows a value through anything that a kustomization or a chart can do to it.

use std::collections::{HashMap, HashSet};

use phasegate_manifest::{Json, MASK, Object, ObjectId, Problem, Problems, Redactor, Secrecy, digest};
use serde_json::{Value, json};

use super::build::Job;
use super::built::Built;
use super::difference;
use super::draft::Draft;
use crate::cluster::component::Source;
use crate::sops::{Secrets, mask_placeholders};

pub(super) fn settle(
    job: &Job,
    first: Result<Built, Problems>,
    probe: Result<Vec<Draft>, Problems>,
    secrets: &Secrets,
) -> Result<Built, Problems> {
    let (met, has_keys) = (secrets.met(), job.inputs.keys.is_some());
    let mut built = match (first, &probe) {
        (Ok(built), _) => built,
        (Err(problems), _) if !has_keys => return Err(masked(problems)),
        (Err(problems), _) => return Err(without_plaintext(problems, probe.err())),
    };
    let probe = probe.unwrap_or_default();
    let twins: HashMap<_, _> = positions(&probe).zip(&probe).collect();
    let twins: Vec<_> =
        positions(&built.drafts).map(|position| twins.get(&position).map(|twin| &twin.object)).collect();
    let differs =
        |draft: &Draft, twin: Option<&Object>| twin.is_none_or(|twin| twin.body != draft.object.body);
    // A chart may branch on a value in a way that no placeholder shows.
    let shows_nowhere = !built.drafts.iter().zip(&twins).any(|(draft, twin)| differs(draft, *twin));
    let names: HashSet<String> = built.drafts.iter().map(|draft| draft.object.id.name().to_owned()).collect();
    let is_chart = matches!(job.component.source, Source::Helm);

    built.decrypted = met.decrypted.clone();
    for (draft, twin) in built.drafts.iter_mut().zip(twins) {
        if !differs(draft, twin) && (has_keys || !shows_nowhere) {
            continue;
        }
        let object = &mut draft.object;
        let mut fed = twin.map(|twin| difference::between(object, twin)).unwrap_or_default();
        // A name with a hash of the content in it is not a secret.
        fed.retain(|pointer| {
            pointer != "/metadata/namespace"
                && !object.generated.contains(pointer)
                && object.body.pointer(pointer).is_some_and(|value| !names.contains(value.text()))
        });
        if has_keys {
            object.secrecy = Secrecy::Decrypted;
            add_derived(&object.body, &fed, &met.decrypted, &mut built.decrypted);
            continue;
        }
        // The probe's placeholders are digests of their ciphertexts, so its body tells when one changes.
        let evidence = match twin.filter(|_| !is_chart && !shows_nowhere) {
            Some(twin) => json!([twin.body.unpack(), met.flags]),
            None => json!(met.ciphertexts),
        };
        object.secrecy = Secrecy::Sealed { ciphertext: digest(&evidence) };
        let id = object.id.clone();
        object.edit(|body| mask(body, &id, &fed));
    }
    for warning in &mut built.warnings {
        warning.message = built.decrypted.redact(&warning.message);
    }
    Ok(built)
}

/// Identifies an object across builds, in which its name may differ.
fn positions(drafts: &[Draft]) -> impl Iterator<Item = (String, usize)> {
    let mut counts = HashMap::<String, usize>::new();
    drafts.iter().map(move |Draft { object, .. }| {
        let source = format!("{:?} {}", object.origin, object.id.group_kind());
        let count = counts.entry(source.clone()).or_default();
        *count += 1;
        (source, *count)
    })
}

/// What was computed from a secret, such as the base64 of a URL with a password in it, is secret too.
fn add_derived(body: &Value, fed: &[String], known: &Redactor, decrypted: &mut Redactor) {
    let texts = fed.iter().filter_map(|pointer| body.pointer(pointer)?.as_str());
    texts.filter(|text| known.redact(text) == *text).for_each(|text| decrypted.add(text));
}

fn mask(body: &mut Value, id: &ObjectId, fed: &[String]) {
    for pointer in fed {
        if let Some(value) = body.pointer_mut(pointer).filter(|value| !value.is_object() && !value.is_array())
        {
            *value = mask_placeholders(value.text()).as_deref().unwrap_or(MASK).into();
        }
    }
    mask_remaining(body);
    body["metadata"]["name"] = id.name().into();
    if let Some(namespace) = id.namespace() {
        body["metadata"]["namespace"] = namespace.into();
    }
}

fn mask_remaining(value: &mut Value) {
    match value {
        Value::String(text) => mask_placeholders(text).into_iter().for_each(|masked| *text = masked),
        Value::Array(items) => items.iter_mut().for_each(mask_remaining),
        Value::Object(map) => map.values_mut().for_each(mask_remaining),
        _ => {}
    }
}

fn masked(mut problems: Problems) -> Problems {
    for problem in &mut problems.0 {
        if let Some(message) = mask_placeholders(&problem.message) {
            problem.message = message;
            problem.remedy = Some("this may need the real value: set SOPS_AGE_KEY_FILE".to_owned());
        }
    }
    problems
}

/// A message may hold plaintext in any encoding. The probe never saw any, so only its messages are passed on.
fn without_plaintext(problems: Problems, of_probe: Option<Problems>) -> Problems {
    let of_probe = masked(of_probe.unwrap_or_default()).0;
    let safe = |problem: Problem| {
        let same_place = || of_probe.iter().filter(|other| other.location == problem.location);
        same_place().find(|other| **other == problem).or(same_place().next()).cloned().unwrap_or_else(|| {
            Problem {
                message: "this fails with the decrypted values; the message is withheld, as it may quote one"
                    .into(),
                remedy: Some("check those values with sops".into()),
                location: problem.location.clone(),
            }
        })
    };
    Problems(problems.0.into_iter().map(safe).collect())
}
