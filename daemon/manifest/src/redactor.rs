//! Removing secret values from text that others wrote, such as an error from the API server.

use std::collections::BTreeSet;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::Json;

/// What stands in for a secret value.
pub const MASK: &str = "***";

/// A shorter value is masked only where it stands alone, or `1` would blot out every number.
const SHORTEST_MASKED_WITHIN_A_WORD: usize = 6;

/// A set of secret values, in the spellings in which they may be echoed.
#[derive(Clone, Default)]
pub struct Redactor {
    spellings: BTreeSet<String>,
}

impl Redactor {
    /// Hides a value from now on, also where it is JSON-escaped or in base64.
    pub fn add(&mut self, secret: &str) {
        let quoted = Value::from(secret).to_string();
        let whole =
            [secret.trim(), &quoted[1..quoted.len() - 1], &BASE64_STANDARD.encode(secret)].map(str::to_owned);
        let lines = secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_MASKED_WITHIN_A_WORD);
        self.spellings
            .extend(whole.into_iter().chain(lines.map(str::to_owned)).filter(|text| !text.is_empty()));
    }

    /// Adds the values of a Secret.
    pub fn add_secret(&mut self, secret: &Value) {
        for field in ["data", "stringData"] {
            let values: Vec<&Value> = match &secret[field] {
                Value::Object(map) => map.values().collect(),
                Value::Null => Vec::new(),
                mistyped => vec![mistyped],
            };
            for value in values {
                self.add(&value.as_str().map_or_else(|| value.to_string(), str::to_owned));
                if let ("data", Ok(bytes)) = (field, BASE64_STANDARD.decode(value.text())) {
                    self.add(&String::from_utf8_lossy(&bytes));
                }
            }
        }
    }

    /// Hides all that `other` does too.
    pub fn extend(&mut self, other: &Redactor) {
        self.spellings.extend(other.spellings.iter().cloned());
    }

    /// The text with [`MASK`] in place of each known secret.
    pub fn redact(&self, text: &str) -> String {
        let mut hidden = vec![false; text.len()];
        for spelling in &self.spellings {
            for (start, _) in text.match_indices(spelling.as_str()) {
                let end = start + spelling.len();
                let in_word = text[..start].ends_with(char::is_alphanumeric)
                    || text[end..].starts_with(char::is_alphanumeric);
                if !in_word || spelling.len() >= SHORTEST_MASKED_WITHIN_A_WORD {
                    hidden[start..end].fill(true);
                }
            }
        }
        let mut redacted = String::with_capacity(text.len());
        for (offset, character) in text.char_indices() {
            match (hidden[offset], offset > 0 && hidden[offset - 1]) {
                (false, _) => redacted.push(character),
                (true, false) => redacted.push_str(MASK),
                (true, true) => {}
            }
        }
        redacted
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Redactor")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_spelling_of_a_secret_is_masked() {
        let mut redactor = Redactor::default();
        redactor
            .add_secret(&json!({"data": {"a": "aHVudGVyMg=="}, "stringData": {"b": "x\"y\nz", "pin": 42}}));
        assert_eq!(
            redactor.redact(r#"hunter2s aHVudGVyMg== "x\"y\nz" Value:42 in 1420"#),
            r#"***s *** "***" Value:*** in 1420"#
        );
    }
}
