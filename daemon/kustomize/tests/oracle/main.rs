//! Builds compared with those of the real kustomize.

#![allow(
    clippy::disallowed_macros,
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "only the crate is pure"
)]

mod cases;
mod compare;
mod corpus;
mod defaults;
mod generated;
mod limits;
mod loader;
mod merge_keys;
mod mutated;
mod random;
