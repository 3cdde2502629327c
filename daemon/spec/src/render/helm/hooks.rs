//! A chart's hooks, as ordinary objects in an order.

use std::collections::{BTreeMap, BTreeSet};

use phasegate_manifest::{Document, Json, ObjectId, Problems, remove_pointer};
use serde_json::Value;

use crate::render::draft::Draft;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::render) struct Hook {
    timing: Timing,
    weight: i64,
}

/// Relative to the chart's other objects.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timing {
    Before,
    /// A `pre-upgrade` hook may need what the install made, and the install may need it: either wait can deadlock.
    Beside,
    After,
}

fn events(body: &Value) -> impl Iterator<Item = &str> {
    let events = body.annotation("helm.sh/hook").unwrap_or_default().split(',').map(str::trim);
    events.filter(|event| !matches!(*event, "" | "crd-install"))
}

fn timing(body: &Value) -> Option<Timing> {
    let timings = events(body).filter_map(|event| match event.to_ascii_lowercase().as_str() {
        "pre-install" => Some(Timing::Before),
        "pre-upgrade" => Some(Timing::Beside),
        "post-install" | "post-upgrade" => Some(Timing::After),
        _ => None,
    });
    timings.min()
}

pub(super) fn is_hook(body: &Value) -> bool {
    events(body).next().is_some()
}

/// Test, delete and rollback hooks.
pub(super) fn is_dropped(body: &Value) -> bool {
    is_hook(body) && timing(body).is_none()
}

pub(super) fn drafts(mut documents: Vec<Document>, namespace: Option<&str>) -> Result<Vec<Draft>, Problems> {
    for Document { value, .. } in documents.iter_mut().filter(|document| is_hook(&document.value)) {
        if let Some(Value::Object(metadata)) = value.get_mut("metadata")
            && let Some(prefix) = metadata.remove("generateName")
        {
            metadata.entry("name").or_insert(prefix.text().trim_end_matches('-').into());
        }
    }
    let mut drafts = Draft::all(without_repeats(documents), namespace)?;
    for draft in &mut drafts {
        let body = &*draft.object.body.unpack();
        let weight = body.annotation("helm.sh/hook-weight").and_then(|weight| weight.trim().parse().ok());
        draft.hook = timing(body).map(|timing| Hook { timing, weight: weight.unwrap_or_default() });
        draft.object.recreatable = draft.hook.is_some() && can_wait(draft);
    }
    Ok(drafts)
}

/// A chart may define an object once for each event, or as a hook and again to outlast it. Where only the hook's
/// annotations differ, the definition that Helm would write first serves for all.
fn without_repeats(mut documents: Vec<Document>) -> Vec<Document> {
    let content = |body: &Value| {
        let mut body = body.clone();
        let annotations = remove_pointer(&mut body, "/metadata/annotations").unwrap_or_default();
        let others = annotations.entries().filter(|(key, _)| !key.starts_with("helm.sh/hook"));
        (body, others.map(|(key, value)| (key.clone(), value.clone())).collect::<Vec<_>>())
    };
    // Ordinary objects come between the hooks before and after them.
    let turn = |body: &Value| timing(body).map_or((Timing::Beside, 1), |timing| (timing, 0));
    let mut repeats = BTreeSet::new();
    for hook in documents.iter().map(|document| &document.value).filter(|body| is_hook(body)) {
        let is_same = |body: &Value| {
            body["metadata"]["name"] == hook["metadata"]["name"] && content(body) == content(hook)
        };
        let mut same: Vec<usize> = (0..documents.len()).filter(|at| is_same(&documents[*at].value)).collect();
        same.sort_by_key(|at| turn(&documents[*at].value));
        repeats.extend(same.into_iter().skip(1));
    }
    repeats.into_iter().rev().for_each(|at| drop(documents.remove(at)));
    documents
}

/// CRDs and Namespaces come before everything, whatever a chart says.
fn can_wait(draft: &Draft) -> bool {
    !draft.is_crd() && draft.object.id.group_kind() != "Namespace"
}

/// Sets `after` on the drafts of one component, once their ids are final.
///
/// Hooks run by weight. Within one, Jobs and Pods come last and one at a time, by name.
pub(in crate::render) fn order_hooks(drafts: &mut [Draft]) {
    if drafts.iter().all(|draft| draft.hook.is_none()) {
        return;
    }
    let mut steps = BTreeMap::<_, Vec<usize>>::new();
    for (index, draft) in drafts.iter().enumerate().filter(|(_, draft)| can_wait(draft)) {
        let id = &draft.object.id;
        let runs = matches!(id.group_kind(), "Job.batch" | "Pod").then(|| id.name().to_owned());
        steps.entry(draft.hook.map(|hook| (hook, runs))).or_default().push(index);
    }
    let ordinary = steps.remove(&None).unwrap_or_default();
    let hooks = |timing| {
        let at =
            steps.iter().filter(move |(step, _)| step.as_ref().is_some_and(|step| step.0.timing == timing));
        at.map(|(_, members)| members)
    };
    let mut chain = |steps: Vec<&Vec<usize>>| {
        let steps: Vec<_> = steps.into_iter().filter(|members| !members.is_empty()).collect();
        for pair in steps.windows(2) {
            let ids: Vec<ObjectId> = pair[0].iter().map(|index| drafts[*index].object.id.clone()).collect();
            for index in pair[1] {
                let object = &mut drafts[*index].object;
                object.after.extend(ids.iter().filter(|id| **id != object.id).cloned());
                object.after.sort();
                object.after.dedup();
            }
        }
    };
    chain(hooks(Timing::Before).chain([&ordinary]).chain(hooks(Timing::After)).collect());
    chain(hooks(Timing::Before).chain(hooks(Timing::Beside)).chain(hooks(Timing::After)).collect());
}
