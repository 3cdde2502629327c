//! From the files in `policies/` to rules.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use phasegate_manifest::yaml::Dialect;
use phasegate_manifest::{
    Document, FileKind, Files, Json, Object, Problem, Problems, RepoPath, identify, resources,
};
use phasegate_plan::names::ADMISSION_GROUP;

use crate::Rule;
use crate::binding::Binding;
use crate::field::{Field, suggestion};
use crate::memo::Memo;
use crate::policy::Policy;

const POLICY: &str = "ValidatingAdmissionPolicy";
const BINDING: &str = "ValidatingAdmissionPolicyBinding";

/// With a digest of all that they were read from.
pub(crate) fn rules(files: &Files) -> Result<(Vec<Rule>, String), Problems> {
    let problems = RefCell::new(Problems::default());
    let objects = objects(files, &mut problems.borrow_mut())?;
    let is_complete = problems.borrow().0.is_empty();
    let of_kind =
        |kind| objects.iter().filter(move |it| (it.id.kind(), it.id.group()) == (kind, ADMISSION_GROUP));

    let read = |object: &Object| Arc::new(Policy::read(object.id.name(), &spec(object, &problems)));
    let mut policies: Vec<_> = of_kind(POLICY).map(|object| (read(object), Vec::new())).collect();
    let names: Vec<_> = of_kind(POLICY).map(|object| object.id.name()).collect();
    for object in of_kind(BINDING) {
        let (field, binding) = Binding::read(&spec(object, &problems));
        let Some(name) = field.required().text() else { continue };
        match names.iter().position(|known| *known == name) {
            Some(at) => policies[at].1.push(binding),
            None if !is_complete => {}
            None if names.is_empty() => {
                field.refuse(format!("there is no policy `{name}`"), "add it to policies/")
            }
            None => field.refuse(format!("there is no policy `{name}`"), suggestion(name, &names)),
        }
    }

    let is_parameter_of = |object: &Object, policy: &Policy| {
        policy.param_kind.as_ref().is_some_and(|kind| kind.as_str() == object.id.group_kind())
    };
    for object in objects.iter().filter(|_| is_complete) {
        let is_rule = object.id.group() == ADMISSION_GROUP && [POLICY, BINDING].contains(&object.id.kind());
        if !is_rule && !policies.iter().any(|(policy, _)| is_parameter_of(object, policy)) {
            let problem = object
                .origin
                .problem(format!("{} is not a policy, a binding or any policy's parameter", object.id));
            let remedy = format!(
                "a policy is a {POLICY} of {ADMISSION_GROUP}/v1; move anything else out of policies/"
            );
            problems.borrow_mut().push(problem.remedy(remedy));
        }
    }

    let mut rules = Vec::new();
    for (policy, mut bindings) in policies {
        if bindings.is_empty() {
            bindings.push(Binding::everywhere());
        }
        let parameters: Vec<_> =
            objects.iter().filter(|object| is_parameter_of(object, &policy)).cloned().collect();
        let rule = |binding| Rule {
            policy: policy.clone(),
            binding,
            parameters: parameters.clone(),
            memo: Memo::default(),
        };
        rules.extend(bindings.into_iter().map(rule));
    }
    let digest =
        phasegate_manifest::digest(&objects.iter().map(|object| object.body.unpack().into_owned()).collect());
    problems.into_inner().or((rules, digest))
}

fn spec<'a>(object: &'a Object, problems: &'a RefCell<Problems>) -> Field<'a> {
    let document =
        Field { name: object.id.kind(), value: &object.body, origin: object.origin.clone(), problems };
    let [spec, ..] = document.fields(["spec", "apiVersion", "kind", "metadata", "status"]);
    spec
}

/// Sorted by id.
fn objects(files: &Files, problems: &mut Problems) -> Result<Vec<Object>, Problem> {
    let mut objects = BTreeMap::<_, Object>::new();
    for path in paths(files)? {
        let Some(parsed) = problems.collect(files.read_yaml(&path, Dialect::Kubectl)) else { continue };
        // The only warning is of a repeated key, which here would drop a rule.
        problems.0.extend(parsed.warnings);
        for Document { value, origin } in resources(parsed.documents) {
            let Some(id) = problems.collect(identify(&value, &origin)) else { continue };
            if value["sops"].entries().any(|(key, _)| key == "mac") {
                problems.push(
                    origin.problem("files in policies/ are not decrypted").remedy("store it in plain text"),
                );
            } else if let Some(other) = objects.get(&id) {
                let problem = origin.problem(format!("{id} is also defined at {}", other.origin.location()));
                problems.push(problem.remedy("rename or remove one of the two"));
            } else {
                objects.insert(id.clone(), Object::new(id, value, origin, Arc::default()));
            }
        }
    }
    Ok(objects.into_values().collect())
}

/// Subdirectories are read too, so that tidying a policy away does not switch it off.
fn paths(files: &Files) -> Result<Vec<RepoPath>, Problem> {
    let (mut found, mut entered, mut remaining) =
        (Vec::new(), BTreeSet::new(), vec![RepoPath::new("policies")?]);
    while let Some(path) = remaining.pop() {
        let name = path.file_name().to_ascii_lowercase();
        if name.starts_with('.') {
            continue;
        }
        if files.kind(&path)? == Some(FileKind::Directory) {
            if entered.insert(files.canonical(&path)?) {
                remaining.extend(files.list(&path)?.into_iter().rev());
            }
        } else if [".yaml", ".yml", ".json"].iter().any(|extension| name.ends_with(extension)) {
            found.push(path);
        }
    }
    Ok(found)
}
