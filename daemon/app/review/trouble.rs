//! Errors of a step that is tried again and again.

use crate::error::Error;

/// Logs an error once, however often the same step meets it again.
pub(super) struct Trouble {
    step: &'static str,
    last: Option<String>,
}

impl Trouble {
    pub(super) fn new(step: &'static str) -> Self {
        Self { step, last: None }
    }

    pub(super) fn note<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        let error = result.as_ref().err().map(ToString::to_string);
        match &error {
            Some(error) if self.last.as_ref() != Some(error) => {
                tracing::error!(%error, "{}; it will be tried again", self.step);
            }
            _ => {}
        }
        self.last = error;
        result.ok()
    }
}
