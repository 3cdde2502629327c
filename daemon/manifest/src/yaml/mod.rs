//! Reading and writing YAML. A file means what the tool its author used makes of it, hence the dialects.

mod advice;
mod builder;
mod layout;
pub(crate) mod outline;
mod rewrite;
mod scalar;
mod timestamp;

use granit_parser::{Options, Parser, StrInput};
use serde_json::Value;

pub use builder::measure;
pub use rewrite::rewrite;
pub use scalar::{as_written, resolve};

use crate::origin::SourceText;
use crate::{Document, Location, Origin, Problem};

/// Whose reading of YAML applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Plain manifests: `yes` and `on` are booleans, any scalar can be a key, and a repeated key warns.
    Kubectl,
    /// Resources of a kustomization: `yes` is a string, dates become timestamps, and a repeated key is an error.
    Kustomize,
    /// Clusters and layers: keys are strings, only `true` and `false` are booleans, and a repeated key is an error.
    Spec,
}

/// A file's documents, without the empty ones.
#[derive(Debug, Default)]
pub struct Parsed {
    /// In the file's order.
    pub documents: Vec<Document>,
    /// About what was accepted but is probably a mistake, such as a repeated key.
    pub warnings: Vec<Problem>,
}

/// Parses YAML or JSON. `file` is the name that positions will carry.
pub fn parse(file: &str, text: impl Into<String>, dialect: Dialect) -> Result<Parsed, Problem> {
    let source = SourceText::new(file, text.into());
    if source.text.starts_with("version https://git-lfs.github.com/spec/") {
        return Err(Problem::at(Location::line(file, 1), "this is a Git LFS pointer, not the file itself")
            .remedy("store the file in git without LFS"));
    }
    // A marker can also parse, as part of a key or a value, so it is looked for first.
    if let Some(line) = conflict_marker(&source.text) {
        return Err(Problem::at(Location::line(file, line), "merge-conflict marker")
            .remedy("resolve the conflict and commit the result"));
    }
    builder::build(&source, dialect)
}

/// Parses the YAML that a string holds, such as an inline patch. Positions are those in the string's own file.
pub fn parse_within(holder: &Origin, text: impl Into<String>, dialect: Dialect) -> Result<Parsed, Problem> {
    builder::build(&SourceText::held_by(holder, text.into()), dialect)
}

/// One document, with sorted keys, that reads back as `value` in every dialect.
pub fn emit(value: &Value) -> String {
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
    // JSON is YAML too, and is all that is left for a value nested past the emitter's limit.
    serde_saphyr::to_string_with_options(value, options).unwrap_or_else(|_| format!("{value}\n"))
}

fn conflict_marker(text: &str) -> Option<usize> {
    let (offset, _) =
        text.match_indices("<<<<<<< ").find(|(at, _)| *at == 0 || text[..*at].ends_with('\n'))?;
    Some(text[..offset].matches('\n').count() + 1)
}

fn events(text: &str) -> Parser<'_, StrInput<'_>> {
    let mut options = Options::default();
    options.block_scalar_eof_without_line_feed = true;
    options.set_emit_comments(false);
    Parser::new_from_str_with_options(text.strip_prefix('\u{feff}').unwrap_or(text), options)
}

#[cfg(test)]
mod tests;
