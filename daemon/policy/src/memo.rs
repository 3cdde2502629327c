//! Verdicts that need not be reached again for the next cluster.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use phasegate_manifest::{Body, Object, Secrecy};
use serde_json::Value;

use crate::evaluate::Failure;

/// One rule's verdicts on creates.
#[derive(Default)]
pub(crate) struct Memo(Mutex<HashMap<Inputs, Arc<[Failure]>>>);

/// Everything that a verdict depends on.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Inputs {
    /// The object, and those others that the policy reads.
    pub(crate) objects: [Option<Identity>; 5],
    /// A digest of what it reads of `cluster`.
    pub(crate) facts: Arc<str>,
    /// What it can read as `source`, if it does.
    pub(crate) source: Option<Value>,
}

/// A body, by its address. The weak reference keeps the address from being used again, and frees the content.
pub(crate) struct Identity(Weak<Body>, std::mem::Discriminant<Secrecy>);

impl Identity {
    pub(crate) fn of(object: &Object) -> Self {
        Self(Arc::downgrade(&object.body), std::mem::discriminant(&object.secrecy))
    }
}

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0) && self.1 == other.1
    }
}

impl Eq for Identity {}

impl Hash for Identity {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_ptr().hash(state);
    }
}

impl Memo {
    pub(crate) fn recall(&self, inputs: Inputs, evaluate: impl FnOnce() -> Vec<Failure>) -> Arc<[Failure]> {
        let verdicts = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = verdicts().get(&inputs) {
            return known.clone();
        }
        let failures: Arc<[Failure]> = evaluate().into();
        let mut verdicts = verdicts();
        // A daemon may render one revision for months.
        if verdicts.len() == verdicts.capacity() {
            verdicts
                .retain(|inputs, _| inputs.objects.iter().flatten().all(|body| body.0.strong_count() > 0));
            let kept = verdicts.len();
            verdicts.reserve(kept);
        }
        verdicts.insert(inputs, failures.clone());
        failures
    }
}
