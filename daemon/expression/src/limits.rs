//! Bounds on one expression.

/// Bytes of source text.
pub(crate) const LENGTH: usize = 16 << 10;
/// Levels of operators, calls and brackets.
pub(crate) const DEPTH: usize = 128;
/// Steps of one evaluation. A step is one value, or 32 bytes of text, that is read or made.
pub const COST: usize = 1_000_000;
