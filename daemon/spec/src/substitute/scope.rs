//! The values that expressions see, and a record of which ones they read.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use phasegate_expression::{Bindings, Expression};
use phasegate_manifest::{Document, Json, Origin, Problems};
use serde_json::{Value, json};

use super::{Budget, Failure, Templates, has_expression, holds_expression};
use crate::limits::{FAILED_EXPRESSIONS, STEP_BYTES};

/// Of something that differs in every cluster, this many results are remembered.
pub(crate) const VARIANTS: usize = 32;

pub(crate) struct Scope<'a> {
    cluster: &'a Value,
    vars: &'a Value,
    pub(crate) budget: &'a Budget,
    bindings: OnceCell<Bindings<'a>>,
    read: RefCell<BTreeSet<Vec<String>>>,
}

impl<'a> Scope<'a> {
    pub(crate) fn new(cluster: &'a Value, vars: &'a Value, budget: &'a Budget) -> Self {
        Self { cluster, vars, budget, bindings: OnceCell::new(), read: RefCell::default() }
    }

    pub(super) fn evaluate(&self, expression: &Arc<Expression>) -> Result<Value, Failure> {
        self.budget.spend(0).map_err(Failure::TooLarge)?;
        self.read.borrow_mut().extend(expression.reads().iter().cloned());
        let run = |bindings: &Bindings| {
            let before = bindings.steps();
            (expression.evaluate_in(bindings), bindings.steps() - before)
        };
        // `cluster` holds every component, so converting all of it for each would take quadratic time.
        let (result, steps) = if expression.reads().iter().any(|path| path[0] == "cluster") {
            let mut seen = json!({});
            for (name, whole) in [("cluster", self.cluster), ("vars", self.vars)] {
                let paths = expression.reads().iter().filter(|path| path[0] == name);
                paths.for_each(|path| copy_path(whole, &mut seen[name], &path[1..]));
            }
            run(&Bindings::new(&[("cluster", &seen["cluster"]), ("vars", &seen["vars"])]))
        } else {
            run(self.bindings.get_or_init(|| Bindings::new(&[("vars", self.vars)])))
        };
        self.budget.spend(steps * STEP_BYTES).map_err(Failure::TooLarge)?;
        let value = result.map_err(|error| Failure::Failed(expression.clone(), error))?;
        self.budget.spend_on(&value, 0).map_err(Failure::TooLarge)?;
        Ok(value)
    }

    pub(super) fn variable(&self, name: &str) -> Option<&'a Value> {
        self.read.borrow_mut().insert(vec!["vars".to_owned(), name.to_owned()]);
        self.vars.get(name).filter(|value| !value.is_null())
    }

    pub(super) fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.vars.entries().map(|(name, _)| name.as_str())
    }

    /// Replaces every expression in a document.
    pub(crate) fn fill(&self, document: &mut Document, templates: &Templates) -> Result<(), Problems> {
        let mut problems = Problems::default();
        self.fill_at(&mut document.value, &document.origin, false, templates, &mut problems);
        problems.or(())
    }

    fn fill_at(
        &self,
        value: &mut Value,
        origin: &Origin,
        in_secret: bool,
        templates: &Templates,
        problems: &mut Problems,
    ) {
        let in_secret = in_secret || value["kind"] == "Secret";
        let describe = if in_secret { Failure::discreet_problem } else { Failure::problem };
        match value {
            _ if self.budget.is_spent() && !problems.0.is_empty() => {}
            _ if problems.0.len() >= FAILED_EXPRESSIONS => {}
            Value::String(text) => match templates.get(text).and_then(|template| template.evaluate(self)) {
                Ok(result) => *value = result,
                Err(failure) => problems.push(describe(&failure, origin, self.cluster, self.vars)),
            },
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate().filter(|(_, item)| holds_expression(item)) {
                    self.fill_at(item, &origin.child(index), in_secret, templates, problems);
                }
            }
            Value::Object(map) => {
                for (key, value) in map {
                    if has_expression(key) {
                        problems.push(Failure::InKey.problem(&origin.child(key), self.cluster, self.vars));
                    } else if holds_expression(value) {
                        let in_secret = in_secret || key == "secretGenerator";
                        self.fill_at(value, &origin.child(key), in_secret, templates, problems);
                    }
                }
            }
            _ => {}
        }
    }

    /// The result of `work`, or of an earlier call whose scope agreed with this one on what it read.
    pub(crate) fn remember<T: Clone, E>(
        &self,
        results: &Results<T>,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let results = || results.0.lock().unwrap_or_else(PoisonError::into_inner);
        let fits =
            |(reads, bytes, _): &(Reads, usize, T)| self.agrees_with(reads) && self.budget.allows(*bytes);
        let mut known = results();
        if let Some(at) = known.iter().position(fits) {
            known[..=at].rotate_right(1);
            let (reads, bytes, result) = &known[0];
            self.read.borrow_mut().extend(reads.0.iter().map(|(path, ..)| path.clone()));
            _ = self.budget.spend(*bytes);
            return Ok(result.clone());
        }
        drop(known);
        let (read_before, spent_before) = (self.read.take(), self.budget.spent());
        let result = work();
        if let Ok(result) = &result {
            let mut results = results();
            results.truncate(VARIANTS - 1);
            results.insert(0, (self.reads(), self.budget.spent() - spent_before, result.clone()));
        }
        let read_now = self.read.replace(read_before);
        self.read.borrow_mut().extend(read_now);
        result
    }

    /// What has been read so far, with the values found.
    pub(crate) fn reads(&self) -> Reads {
        let read = self.read.borrow();
        let found = |path: &Vec<String>| {
            let (depth, value) = self.look_up(path);
            (path.clone(), depth, value.cloned())
        };
        Reads(read.iter().map(found).collect())
    }

    /// Whether this scope would give the same answers.
    pub(crate) fn agrees_with(&self, reads: &Reads) -> bool {
        reads.0.iter().all(|(path, depth, value)| self.look_up(path) == (*depth, value.as_ref()))
    }

    /// How far a path leads, and to what. `has(a.b.c)` tells a missing `b` from a missing `c`.
    fn look_up(&self, path: &[String]) -> (usize, Option<&'a Value>) {
        let mut value = match path[0].as_str() {
            "cluster" => self.cluster,
            "vars" => self.vars,
            _ => return (0, None),
        };
        for (depth, key) in path.iter().enumerate().skip(1) {
            match value.get(key) {
                Some(next) => value = next,
                None => return (depth, Some(value).filter(|value| !value.is_object())),
            }
        }
        (path.len(), Some(value))
    }
}

/// For [`Scope::remember`]: each with what it read and the bytes that it cost.
///
/// They outlast revisions, so the one used last comes first, and the one unused for longest gives way.
pub(crate) struct Results<T>(Mutex<Vec<(Reads, usize, T)>>);

impl<T> Default for Results<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

/// The values on which a result depends.
pub(crate) struct Reads(Vec<(Vec<String>, usize, Option<Value>)>);

/// Copies what lies at a path, with the maps on the way to it.
pub(crate) fn copy_path(from: &Value, to: &mut Value, path: &[String]) {
    let (Value::Object(map), [key, rest @ ..]) = (from, path) else { return *to = from.clone() };
    if !to.is_object() {
        *to = json!({});
    }
    if let Some(value) = map.get(key) {
        copy_path(value, &mut to[key], rest);
    }
}
