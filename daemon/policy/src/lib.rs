//! A repository's ValidatingAdmissionPolicies, evaluated without an API server.
//!
//! ```text
//! policies/ ─ load ─ a Rule for each binding ─┬─ judge_spec ─ violations
//!                                             └─ judge ────── Rulings ─ (an update or a delete) ─ violations
//! ```
//!
//! Everything here is pure. What cannot be evaluated as the API server would is refused when it is loaded.

#![warn(missing_docs, unreachable_pub)]

mod binding;
mod defaults;
mod evaluate;
mod field;
mod judge;
mod load;
mod matching;
mod memo;
mod policy;
mod program;
mod request;
mod surroundings;
mod trial;

use std::sync::Arc;

use phasegate_manifest::{Desired, Files, Location, Object, Problem, Problems};
use phasegate_plan::{Rulings, Scope, Violation};
use serde_json::Value;

use crate::binding::Binding;
use crate::judge::Judge;
use crate::memo::Memo;
use crate::policy::Policy;

/// The policies of one revision. They remember their verdicts, so clusters that share an object pay for it once.
#[derive(Clone, Default)]
pub struct Policies {
    /// Each with whether it comes from a pull request's base branch.
    rules: Vec<(Arc<Rule>, bool)>,
    digest: String,
}

/// A policy under one of its bindings.
struct Rule {
    policy: Arc<Policy>,
    binding: Binding,
    /// The objects of its `paramKind` in `policies/`.
    parameters: Vec<Object>,
    memo: Memo,
}

impl Policies {
    /// Reads `policies/`, which need not exist.
    pub fn load(files: &Files) -> Result<Self, Problems> {
        let (rules, digest) = load::rules(files)?;
        Ok(Self { rules: rules.into_iter().map(|rule| (Arc::new(rule), false)).collect(), digest })
    }

    /// These and the base branch's, so that a pull request cannot pass by weakening a policy.
    #[must_use]
    pub fn with_base(&self, base: &Self) -> Self {
        let digest = format!("{} {}", self.digest, base.digest);
        let base = base.rules.iter().map(|(rule, _)| (rule.clone(), true));
        Self { rules: self.rules.iter().cloned().chain(base).collect(), digest }
    }

    /// Judges the objects of one inventory of the cluster whose merged spec is `cluster`.
    pub fn judge(&self, cluster: &Value, scope: Scope, desired: &Desired) -> Result<Rulings, Problem> {
        if self.rules.is_empty() {
            return Ok(Rulings::default());
        }
        let rulings = in_bulk(|| Judge::new(self, cluster, scope, desired).into_rulings(&desired.objects))?;
        Ok(Rulings { digest: self.digest.clone(), ..rulings })
    }

    /// Judges the merged spec itself. `locate` finds where the value at a JSON pointer into it was set.
    pub fn judge_spec(
        &self,
        cluster: &Value,
        desired: &Desired,
        locate: &(dyn Fn(&str) -> Location + Sync),
    ) -> Result<Vec<Violation>, Problem> {
        if !self.rules.iter().any(|(rule, _)| rule.policy.constraints.names_cluster_specs()) {
            return Ok(Vec::new());
        }
        in_bulk(|| Judge::new(self, cluster, Scope::Cluster, desired).spec(locate))
    }
}

fn in_bulk<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Problem> {
    phasegate_expression::in_bulk(work)
        .map_err(|error| Problem::new(format!("the policies were not evaluated: {error}")))
}
