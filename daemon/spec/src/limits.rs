//! Bounds on what rendering makes, beside those on what it reads.

/// Bytes that expressions, variables and patches may produce in a cluster's spec, and again in its objects.
pub(crate) const SUBSTITUTED_BYTES: usize = 64 << 20;
/// A step of an expression counts as this many of those bytes, which bounds the time of many together.
pub(crate) const STEP_BYTES: usize = 4;
/// Failed expressions that are reported for one spec or document.
pub(crate) const FAILED_EXPRESSIONS: usize = 100;
