//! The `phasegate.dev/` annotations of an object, checked once.

use phasegate_manifest::{Json, Object, ObjectId, Origin, Problem, Problems, nearest};
use serde_json::Value;

use crate::Phase;
use crate::names::{DEPENDS_ON, IF_EXISTS, OWNER, PHASE, PRUNE, RECREATE};

const KNOWN: [&str; 6] = [PHASE, DEPENDS_ON, PRUNE, RECREATE, IF_EXISTS, OWNER];
const OVERRIDES: [Phase; 4] = [Phase::Crds, Phase::Network, Phase::System, Phase::Workloads];

/// What an object's annotations ask for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Directives {
    pub(crate) phase: Option<Phase>,
    pub(crate) depends_on: Vec<ObjectId>,
    /// Whether it may be deleted and created again when an update is impossible.
    pub recreate: bool,
    pub(crate) keep_if_exists: bool,
    /// The object that its ownerReference is to name.
    pub owner: Option<ObjectId>,
}

impl Directives {
    pub(crate) fn read(object: &Object, body: &Value, problems: &mut Problems) -> Self {
        let mut directives = Self::default();
        for (key, value) in body["metadata"]["annotations"].entries() {
            if key.starts_with("phasegate.dev/") {
                problems.collect(directives.set(key, value.text().trim(), object));
            }
        }
        directives
    }

    fn set(&mut self, key: &str, value: &str, object: &Object) -> Result<(), Problem> {
        let problem =
            |message: String| annotation_origin(object, key).problem(format!("{}: {message}", object.id));
        let choice = |choices: &[&str]| {
            let position = choices.iter().position(|choice| *choice == value);
            position.ok_or_else(|| {
                problem(format!("{key} cannot be `{value}`")).remedy(format!("use {}", choices.join(" or ")))
            })
        };
        let id = |text: &str| text.trim().parse::<ObjectId>().map_err(problem);
        match key {
            PHASE => self.phase = Some(OVERRIDES[choice(&OVERRIDES.map(Phase::name))?]),
            DEPENDS_ON => {
                self.depends_on = value
                    .split(',')
                    .filter(|text| !text.trim().is_empty())
                    .map(id)
                    .collect::<Result<_, _>>()?;
            }
            PRUNE => drop(choice(&["never", "allow"])?),
            RECREATE => self.recreate = choice(&["allow"]).map(|_| true)?,
            IF_EXISTS => self.keep_if_exists = choice(&["keep"]).map(|_| true)?,
            OWNER => {
                let owner = id(value)?;
                if owner == object.id
                    || owner.namespace().is_some_and(|own| Some(own) != object.id.namespace())
                {
                    return Err(problem(format!("{owner} cannot be its owner"))
                        .remedy("name another object in the same namespace, or a cluster-scoped one"));
                }
                self.owner = Some(owner);
            }
            _ => {
                let suffix = |key: &'static str| &key["phasegate.dev/".len()..];
                // Users may keep notes of their own under the prefix; only a near miss is a mistake.
                if let Some(meant) = nearest(&key["phasegate.dev/".len()..], KNOWN.map(suffix)) {
                    return Err(problem(format!("unknown annotation {key}"))
                        .remedy(format!("did you mean phasegate.dev/{meant}?")));
                }
            }
        }
        Ok(())
    }
}

pub(crate) fn annotation_origin(object: &Object, key: &str) -> Origin {
    object.origin.at("/metadata/annotations").child(key)
}
