//! Joins machines to the bootstrap Secrets of the same render.

use phasegate_ignition::secret;
use phasegate_manifest::{Object, ObjectId, Problem, Problems};

use super::HASH_DIGITS;
use crate::cluster::component::{ComponentSpec, Source};

/// Whatever names a bootstrap Secret without its hash gets the full name, and is written after the Secret.
/// Returns a warning for each hashed Secret that nothing names.
pub(in crate::render) fn link<'a>(
    components: impl Iterator<Item = &'a ComponentSpec>,
    objects: &mut [Object],
) -> Result<Vec<Problem>, Problems> {
    let (mut warnings, mut problems, mut linked) =
        (Vec::new(), Problems::default(), Vec::<(ObjectId, ObjectId)>::new());
    for component in components {
        let Source::Ignition(bootstrap) = &component.source else { continue };
        let is_own = |object: &&Object| object.components().any(|own| own.name == component.planned.name);
        let Some(Object { id, origin, .. }) = objects.iter().find(is_own).cloned() else { continue };
        let name = &id.name()[..id.name().len() - if bootstrap.is_hashed { HASH_DIGITS + 1 } else { 0 }];
        let plain = ObjectId::new("Secret", id.namespace(), name);
        if let Some((_, other)) = linked.iter().find(|(known_as, _)| *known_as == plain) {
            let problem = || origin.problem(format!("another `ignition` component also makes {plain}"));
            problems.0.extend((*other != id).then(|| problem().remedy("give each its own `name`")));
            continue;
        }
        let mut is_named = false;
        for object in objects.iter_mut().filter(|object| names(object, &plain)) {
            object.edit(|body| {
                for pointer in secret::REFERENCES {
                    body.pointer_mut(pointer).into_iter().for_each(|slot| *slot = id.name().into());
                }
            });
            object.after.push(id.clone());
            is_named = true;
        }
        if bootstrap.is_hashed && !is_named {
            let remedy =
                format!("write `dataSecretName: {name}` in a machine of the same namespace and target");
            warnings
                .push(origin.problem("no machine names this Secret, so its hash rolls none").remedy(remedy));
        }
        linked.push((plain, id));
    }
    problems.or(warnings)
}

fn names(object: &Object, secret: &ObjectId) -> bool {
    object.id.namespace().or(Some("default")) == secret.namespace()
        && secret::named_by(&object.body.unpack()) == Some(secret.name())
}
