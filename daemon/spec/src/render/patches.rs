//! A component's `patches`.

use phasegate_manifest::patch::{Patch, Patched, Target};
use phasegate_manifest::yaml::{Dialect, measure};
use phasegate_manifest::{Document, Json, Object, Origin, Problem, Problems, RepoPath, identify};
use serde_json::Value;

use super::build::{Build, blame};
use super::draft::Draft;

/// An ordinary patch, such as one that adds a sidecar, may go to any number of objects.
const FREE_GROWTH_BYTES: usize = 8 << 10;

pub(super) fn apply(build: &Build, drafts: &mut Vec<Draft>) -> Result<(), Problems> {
    let mut problems = Problems::default();
    for (index, entry) in build.job.fields()["patches"].items().iter().enumerate() {
        let origin = build.job.origin(&format!("/patches/{index}"));
        for (target, patch) in problems.collect(read(build, entry, &origin)).into_iter().flatten() {
            problems.collect(apply_one(build, &target, &patch, &origin, drafts));
            if build.scope.budget.is_spent() && !problems.0.is_empty() {
                return Err(problems);
            }
        }
    }
    problems.or(())
}

fn read(build: &Build, entry: &Value, origin: &Origin) -> Result<Vec<(Target, Patch)>, Problems> {
    let inline = |value: &Value| Document { value: value.clone(), origin: origin.child("patch") };
    let documents = match (&entry["patch"], entry["path"].as_str()) {
        (Value::Null, Some(path)) => {
            let path = RepoPath::new(path).map_err(|error| Problems::from(Problem::from(error)));
            blame(path.and_then(|path| build.documents(&path, Dialect::Kustomize)), || origin.child("path"))?
        }
        (Value::Null, None) | (_, Some(_)) => {
            return Err(origin
                .problem("a patch needs either `patch` or `path`")
                .remedy("give it one")
                .into());
        }
        // Text with several documents has become a list of them.
        (Value::Array(items), None) if items.iter().all(|item| item["kind"].is_string()) => {
            items.iter().map(inline).collect()
        }
        (patch, None) => vec![inline(patch)],
    };
    if documents.is_empty() {
        return Err(origin.problem("the patch is empty").remedy("remove it").into());
    }
    let targeted = |Document { value, origin: written_at }| {
        let patch = Patch::parse(value, written_at)?;
        let target = match &entry["target"] {
            Value::Null => patch.own_target().ok_or_else(|| {
                let remedy = "add `target`, as in `{kind: Deployment, name: web}`";
                origin.problem("the patch does not say which object it is for").remedy(remedy)
            })?,
            target => Target::parse(target, &origin.child("target"))?,
        };
        Ok((target, patch))
    };
    documents.into_iter().map(targeted).collect()
}

fn apply_one(
    build: &Build,
    target: &Target,
    patch: &Patch,
    entry: &Origin,
    drafts: &mut Vec<Draft>,
) -> Result<(), Problem> {
    let (mut has_matched, mut failure) = (false, None);
    drafts.retain_mut(|draft| {
        if failure.is_some() || !target.matches_object(&draft.object) {
            return true;
        }
        has_matched = true;
        patch_draft(build, patch, draft).map_err(|problem| failure = Some(problem)) != Ok(Patched::Deleted)
    });
    if !has_matched {
        let is_close = |draft: &&Draft| {
            let Object { id, body, .. } = &draft.object;
            let version = body.api_version().rsplit('/').next().unwrap_or_default();
            target.matches_type(id.group(), version, id.kind()) || target.matches_name(id.name())
        };
        let close: Vec<_> =
            drafts.iter().filter(is_close).take(3).map(|draft| draft.object.id.as_str()).collect();
        let remedy = match close.is_empty() {
            true => "correct the target, or remove the patch".to_owned(),
            false => format!("the nearest are {}", close.join(", ")),
        };
        return Err(entry.problem(format!("no object of the component matches {target}")).remedy(remedy));
    }
    failure.map_or(Ok(()), Err)
}

fn patch_draft(build: &Build, patch: &Patch, draft: &mut Draft) -> Result<Patched, Problem> {
    let mut body = draft.object.body.unpack().into_owned();
    let allowed = measure(&body).0 + FREE_GROWTH_BYTES;
    let patched = patch.apply(&mut body)?;
    let growth = build.scope.budget.spend(measure(&body).0.saturating_sub(allowed));
    growth.map_err(|why| patch.origin().problem(why).remedy("patch fewer objects, or add less"))?;
    let id = identify(&body, patch.origin())?;
    draft.replace(id, body, build.namespace());
    draft.object.patched_by.push(patch.origin().clone());
    Ok(patched)
}
