//! What the repository's policies say about a plan.

use std::fmt;
use std::sync::Arc;

use phasegate_manifest::{Location, Object, ObjectId};
use serde::Serialize;
use serde_json::Value;

use crate::Exposure;

/// What a violation leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Nothing of the cluster's commit may be written.
    Deny,
    /// It is reported, and stops nothing.
    Warn,
    /// The policy applies, and could not be decided. It stops nothing.
    Unchecked,
}

/// One object that does not pass one rule. All of its text is safe to show.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Violation {
    /// Whether it stops the commit.
    pub severity: Severity,
    /// The object that was judged.
    pub id: ObjectId,
    /// The name of the ValidatingAdmissionPolicy.
    pub policy: String,
    /// On one line.
    pub message: String,
    /// Where the object is defined, unless it has left git.
    pub location: Option<Location>,
    /// Where the rule is.
    pub rule: Location,
    /// Whether only a pull request's base branch has the rule.
    pub from_base: bool,
}

impl Violation {
    /// Whether it stops the write.
    pub fn denies(&self) -> bool {
        self.severity == Severity::Deny
    }

    /// Everything but the object's location.
    pub fn describe(&self) -> String {
        let Self { id, message, .. } = self;
        let verb = match self.severity {
            Severity::Deny => "denies",
            Severity::Warn => "warns about",
            Severity::Unchecked => "could not check",
        };
        format!("{} {verb} {id}: {message}", self.describe_rule())
    }

    /// The policy's name and where its rule is.
    pub fn describe_rule(&self) -> String {
        format!(
            "policy {} ({}{})",
            self.policy,
            self.rule,
            if self.from_base { " on the base branch" } else { "" }
        )
    }

    /// Denials first, and each once, though several bindings or both branches of a pull request found it.
    pub fn tidy(violations: &mut Vec<Self>) {
        violations.sort_by_cached_key(|it| {
            (it.severity, it.id.clone(), it.policy.clone(), it.message.clone(), it.from_base)
        });
        violations.dedup_by(|a, b| {
            (a.severity, &a.id, &a.policy, &a.message) == (b.severity, &b.id, &b.policy, &b.message)
        });
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location.iter().try_for_each(|location| write!(f, "{location}: "))?;
        f.write_str(&self.describe())
    }
}

/// What is known offline, and the means to decide the rest.
#[derive(Clone, Debug, Default)]
pub struct Rulings {
    /// Changes whenever the policies do.
    pub digest: String,
    /// These hold whatever is in the cluster.
    pub certain: Vec<Violation>,
    /// These hold for an object that does not exist yet, and are sorted by its id.
    pub on_creation: Vec<Violation>,
    /// `None` if no rule depends on what is in the cluster.
    pub live: Option<Arc<dyn LiveRules>>,
    /// `None` if there is no policy.
    pub all: Option<Arc<dyn OfflineRules>>,
}

/// The error of a change that is denied. The violation says why.
const DENIED: &str = "a policy denies it";

impl crate::Change {
    /// Marks it as denied by a policy, unless the server refuses it too.
    pub fn deny(&mut self) {
        self.error.get_or_insert_with(|| DENIED.to_owned());
    }

    /// Why the server refuses it, as opposed to a policy.
    pub fn rejection(&self) -> Option<&str> {
        self.error.as_deref().filter(|error| *error != DENIED)
    }
}

impl crate::Outcome {
    /// The first denial and how many more there are, on one line.
    pub fn denial(&self) -> Option<String> {
        let mut denials = self.violations.iter().filter(|violation| violation.denies());
        Some(match (denials.next()?, denials.count()) {
            (only, 0) => only.to_string(),
            (first, more) => format!("{first} (and {more} more)"),
        })
    }
}

impl Rulings {
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        (&self.digest, &self.certain, &self.on_creation)
            == (&other.digest, &other.certain, &other.on_creation)
    }

    /// For a plan in which some objects, given by their former ids, turned out to be in the other scope.
    pub(crate) fn rescoped(&self, former: &[&ObjectId], moved: &[Object]) -> Self {
        let (mut rulings, anew) = (self.clone(), self.all.as_ref().map(|rules| rules.judge(moved)));
        let Self { certain, on_creation, .. } = anew.unwrap_or_default();
        for (list, found) in [(&mut rulings.certain, certain), (&mut rulings.on_creation, on_creation)] {
            list.retain(|violation| !former.contains(&&violation.id));
            list.extend(found);
        }
        rulings.on_creation.sort_by(|a, b| a.id.cmp(&b.id));
        rulings
    }

    /// What holds for a cluster that is empty, which is all that can be said without asking it.
    pub fn offline(&self) -> impl Iterator<Item = &Violation> {
        self.certain.iter().chain(&self.on_creation)
    }

    /// What holds for one object if it does not exist yet.
    pub fn on_creating(&self, id: &ObjectId) -> &[Violation] {
        let rest = &self.on_creation[self.on_creation.partition_point(|violation| violation.id < *id)..];
        &rest[..rest.partition_point(|violation| violation.id == *id)]
    }
}

/// The rules, as far as they can be decided without the cluster.
pub trait OfflineRules: fmt::Debug + Send + Sync {
    /// Fills in `certain` and `on_creation`.
    fn judge(&self, objects: &[Object]) -> Rulings;
}

/// The rules that tell an update or a delete from a create.
pub trait LiveRules: fmt::Debug + Send + Sync {
    /// What they find wrong with a write. Empty if it passes.
    fn review(&self, write: &LiveWrite<'_>) -> Vec<Violation>;
}

/// An update or a delete that is about to be made.
#[derive(Clone, Copy)]
pub struct LiveWrite<'a> {
    /// The object that is written.
    pub id: &'a ObjectId,
    /// The rules' `oldObject`.
    pub live: &'a Value,
    /// The object in git, and what the live one would become. `None` for a delete.
    pub update: Option<(&'a Object, &'a Value)>,
    /// How much of the object a violation's message may show.
    pub exposure: Exposure,
    /// Whether no rule may read the live object: verdicts alone would spell out its values to their author.
    pub is_confidential: bool,
}
