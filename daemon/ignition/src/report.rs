//! The errors and warnings of one run.
//!
//! Any value may have been decrypted, so a message names a field by its path and never quotes it. The names of
//! files and units are the exception: diffs show them too.

use phasegate_manifest::Problem;

use crate::node::Place;

/// Errors, or warnings, past this many are left out.
const LISTED: usize = 100;

#[derive(Default)]
pub(crate) struct Report {
    pub errors: Findings,
    pub warnings: Findings,
}

impl Report {
    /// `fault` completes a sentence whose subject is the field.
    pub(crate) fn error(&mut self, place: &Place, fault: impl AsRef<str>, remedy: impl AsRef<str>) {
        self.errors.add(place, fault.as_ref(), remedy.as_ref());
    }

    pub(crate) fn warn(&mut self, place: &Place, fault: impl AsRef<str>, remedy: impl AsRef<str>) {
        self.warnings.add(place, fault.as_ref(), remedy.as_ref());
    }

    /// Runs a step, and returns its result only if it found no error, since the next step would repeat them.
    pub(crate) fn step<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let before = self.errors.found;
        let result = step(self);
        (self.errors.found == before).then_some(result)
    }
}

#[derive(Default)]
pub(crate) struct Findings {
    listed: Vec<Problem>,
    /// Repeats included.
    found: usize,
    overflowed: bool,
}

impl Findings {
    fn add(&mut self, place: &Place, fault: &str, remedy: &str) {
        self.found += 1;
        if self.listed.len() == LISTED {
            self.overflowed = true;
            return;
        }
        let subject =
            if place.path.is_empty() { "the config".to_owned() } else { format!("`{}`", place.path) };
        let mut problem = place.origin.problem(format!("{subject} {fault}"));
        problem.remedy = (!remedy.is_empty()).then(|| remedy.to_owned());
        // A merged config is checked again, which finds the warnings of its parts a second time.
        if !self.listed.contains(&problem) {
            self.listed.push(problem);
        }
    }

    /// In the order of the files' lines.
    pub(crate) fn into_problems(mut self) -> Vec<Problem> {
        self.listed.sort_by(|a, b| a.location.cmp(&b.location));
        self.listed
            .extend(self.overflowed.then(|| Problem::new(format!("only the first {LISTED} are listed"))));
        self.listed
    }
}
