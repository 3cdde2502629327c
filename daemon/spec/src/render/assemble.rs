//! The drafts of all components, as one set of objects.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use phasegate_manifest::{Desired, Object, Problem, Problems, Secrecy, digest};
use serde_json::json;

use super::built::Built;
use super::draft::Draft;
use super::{difference, helm};
use crate::cluster::component::ComponentSpec;
use crate::cluster::rules::Rules;

pub(super) fn assemble(builds: &[(&ComponentSpec, Arc<Built>)], rules: &Rules) -> Result<Desired, Problems> {
    let definitions = builds.iter().flat_map(|(_, built)| &built.definitions);
    let is_namespaced: HashMap<_, _> = definitions
        .filter_map(|definition| Some((definition.kind.as_str(), definition.is_namespaced?)))
        .collect();
    let mut desired = Desired { confirmations: rules.confirmations.clone(), ..Desired::default() };
    let count = builds.iter().map(|(_, built)| built.drafts.len()).sum();
    desired.objects.reserve(count);
    let (mut positions, mut problems) = (HashMap::with_capacity(count), Problems::default());

    for (component, built) in builds {
        desired.decrypted.extend(&built.decrypted);
        let mut drafts = built.drafts.clone();
        let mut moved = BTreeSet::new();
        for index in &built.custom {
            let draft = &mut drafts[*index];
            if let Some(scope) = is_namespaced.get(draft.object.id.group_kind()) {
                draft.place_as(Some(*scope), component.namespace.as_deref());
                moved.extend((draft.object.id != built.drafts[*index].object.id).then_some(*index));
            }
        }
        for (selector, effect) in &rules.effects {
            let selected = built.select(selector);
            let rematched =
                moved.iter().filter(|index| selector.target.matches_object(&drafts[**index].object));
            let indexes: Vec<_> =
                selected.iter().filter(|index| !moved.contains(index)).chain(rematched).collect();
            indexes.into_iter().for_each(|index| effect.apply(&mut drafts[*index].object));
        }
        helm::order_hooks(&mut drafts);
        for Draft { mut object, .. } in drafts {
            object.component = component.planned.clone();
            match positions.entry(object.id.clone()) {
                Entry::Occupied(seen) => {
                    problems.collect(unite(&mut desired.objects[*seen.get()], object));
                }
                Entry::Vacant(new) => {
                    new.insert(desired.objects.len());
                    desired.objects.push(object);
                }
            }
        }
    }
    problems.or(desired)
}

/// Two equal definitions are one object.
fn unite(kept: &mut Object, other: Object) -> Result<(), Problem> {
    if let Some(field) = difference::first(kept, &other) {
        let message = format!(
            "{} of `{}` is also defined at {} of `{}`, and the two differ at {field}",
            other.id,
            other.component.name,
            kept.origin.location(),
            kept.component.name,
        );
        return Err(other.origin.problem(message).remedy("remove one, or make them equal"));
    }
    if kept.components().all(|component| component.name != other.component.name) {
        kept.also_in.push(other.component);
    }
    kept.secrecy = match (&kept.secrecy, other.secrecy) {
        (Secrecy::Sealed { ciphertext: a }, Secrecy::Sealed { ciphertext: b }) if *a != b => {
            Secrecy::Sealed { ciphertext: digest(&json!([a, b])) }
        }
        (Secrecy::Plain, secrecy) => secrecy,
        (secrecy, _) => secrecy.clone(),
    };
    Ok(())
}
