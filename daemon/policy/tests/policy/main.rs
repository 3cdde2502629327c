#![allow(
    clippy::disallowed_macros,
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "only the crate is pure"
)]

mod loading;
mod packs;
mod secrets;
mod server;
mod sharing;
mod support;
