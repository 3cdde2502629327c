//! Seeded properties, and checks against the real API server and kubectl.

#![allow(
    clippy::disallowed_macros,
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "only the crate is pure"
)]

mod patching;
mod round_trip;
mod tables;
mod values;
