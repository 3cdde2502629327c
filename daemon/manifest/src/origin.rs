//! Where a value was written.
//!
//! Values carry no positions. An [`Origin`] keeps the file's text and finds a line when asked, so input
//! that is correct pays nothing for the errors it could have had.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::yaml::outline::{self, Outline};
use crate::{Problem, pointer_segments};

/// A file, and a line in it counted from 1 unless the whole file is meant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// As it is shown to users.
    pub file: Arc<str>,
    /// `None` for the whole file.
    pub line: Option<usize>,
}

impl Location {
    /// For what no one line is to blame for.
    pub fn file(file: impl fmt::Display) -> Self {
        Self { file: file.to_string().into(), line: None }
    }

    /// The first line is 1.
    pub fn line(file: impl fmt::Display, line: usize) -> Self {
        Self { line: Some(line), ..Self::file(file) }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))
    }
}

/// A parsed value with the place it came from.
#[derive(Clone, Debug)]
pub struct Document {
    /// May have been edited since it was parsed.
    pub value: Value,
    /// Leads from a JSON pointer into the value to its line.
    pub origin: Origin,
}

pub(crate) struct SourceText {
    pub(crate) file: Arc<str>,
    pub(crate) text: String,
    outlines: OnceLock<Vec<Outline>>,
    /// The string in another document that holds this text, if any.
    holder: Option<Origin>,
}

impl SourceText {
    pub(crate) fn new(file: &str, text: String) -> Arc<Self> {
        Arc::new(Self { file: file.into(), text, outlines: OnceLock::new(), holder: None })
    }

    pub(crate) fn held_by(holder: &Origin, text: String) -> Arc<Self> {
        Arc::new(Self {
            file: holder.source.file.clone(),
            text,
            outlines: OnceLock::new(),
            holder: Some(holder.clone()),
        })
    }

    /// Where a line of this text is in its file.
    pub(crate) fn locate(&self, line: Option<usize>) -> Location {
        let Some(holder) = &self.holder else { return Location { file: self.file.clone(), line } };
        match (holder.outline().and_then(|(node, exact)| node.block_line.filter(|_| exact)), line) {
            (Some(first), Some(line)) => holder.source.locate(Some(first + line - 1)),
            _ => holder.location(),
        }
    }
}

/// One node of one YAML document.
#[derive(Clone)]
pub struct Origin {
    source: Arc<SourceText>,
    document: usize,
    pointer: String,
}

impl Origin {
    pub(crate) fn document(source: &Arc<SourceText>, document: usize) -> Self {
        Self { source: source.clone(), document, pointer: String::new() }
    }

    /// The origin of something made from a file as a whole, which has no line.
    pub fn whole_file(file: &str) -> Self {
        Self::document(&SourceText::new(file, String::new()), 0)
    }

    /// The name under which its text was parsed.
    pub fn file(&self) -> &str {
        &self.source.file
    }

    /// The whole of the text that it was parsed from.
    pub fn text(&self) -> &str {
        &self.source.text
    }

    /// The node at a JSON pointer below this one.
    #[must_use]
    pub fn at(&self, pointer: &str) -> Self {
        Self {
            source: self.source.clone(),
            document: self.document,
            pointer: format!("{}{pointer}", self.pointer),
        }
    }

    /// The node under a map's key or a list's index.
    #[must_use]
    pub fn child(&self, key: impl fmt::Display) -> Self {
        self.at(&format!("/{}", crate::escape_pointer(&key.to_string())))
    }

    /// The node's line, or that of its nearest ancestor if the file does not spell it out.
    pub fn location(&self) -> Location {
        self.source.locate(self.outline().map(|(node, _)| node.line))
    }

    /// The keys of the map at this node, in the order in which they were written.
    pub fn keys_as_written(&self) -> Vec<&str> {
        match self.outline() {
            Some((node, true)) => node.children.iter().map(|(key, _)| key.as_str()).collect(),
            _ => Vec::new(),
        }
    }

    /// The scalar at this node as it was written, so that `1.30` can be told from `1.3`.
    pub fn scalar_as_written(&self) -> Option<&str> {
        self.outline().filter(|(_, exact)| *exact)?.0.scalar.as_deref()
    }

    pub(crate) fn is_quoted(&self) -> bool {
        self.outline().is_some_and(|(node, exact)| exact && node.is_quoted)
    }

    /// An error or a warning that points at this value's line.
    pub fn problem(&self, message: impl Into<String>) -> Problem {
        Problem::at(self.location(), message)
    }

    fn outline(&self) -> Option<(&Outline, bool)> {
        let outlines = self.source.outlines.get_or_init(|| outline::read(&self.source.text));
        let mut node = outlines.get(self.document)?;
        for segment in pointer_segments(&self.pointer) {
            match node.child(&segment) {
                Some(child) => node = child,
                None => return Some((node, false)),
            }
        }
        Some((node, true))
    }
}

/// Two readings of one file are different origins.
impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        // Most pointers are empty, and glibc's memcmp takes a slow path on the dangling address of an empty string.
        Arc::ptr_eq(&self.source, &other.source)
            && self.document == other.document
            && self.pointer.bytes().eq(other.pointer.bytes())
    }
}

// The text may hold secrets, so it is never printed.
impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}{}", self.source.file, self.document, self.pointer)
    }
}
