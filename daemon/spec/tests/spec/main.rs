//! The crate's behaviour, through its public API. SOPS and Helm are the real programs, found on PATH.

#![allow(
    clippy::disallowed_macros,
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "only the crate is pure"
)]

mod bootstrap;
mod caching;
mod charts;
mod clusters;
mod components;
mod encrypted;
mod envsubst;
mod expressions;
mod facts;
mod files;
mod kustomizations;
mod limits;
mod merging;
mod support;
