//! Bounds on input, set well above real use. Past one, the input is refused at once.

/// Bytes in one file.
pub const FILE_BYTES: u64 = 32 << 20;
/// Levels of nested maps and lists in one document.
pub const NESTING: usize = 100;
/// Bytes of memory that YAML aliases may copy in one file.
pub(crate) const ALIAS_BYTES: usize = 64 << 20;
/// Symbolic links followed for one path.
pub(crate) const SYMLINKS: usize = 40;
/// Levels of layers, kustomizations or directories that include one another.
pub const INCLUDE_DEPTH: usize = 64;
/// Objects rendered for one cluster.
pub const OBJECTS: usize = 100_000;
/// Times that one build may enter a kustomization. A base that is used again and again counts twice.
pub const KUSTOMIZATIONS: usize = 10_000;
/// Bytes of memory that one kustomization may read and copy, with all its bases.
pub const BUILD_BYTES: usize = 512 << 20;
