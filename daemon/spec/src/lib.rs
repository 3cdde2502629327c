//! Clusters, layers and components, rendered to objects.
//!
//! ```text
//! Files ─ Repository::load ─ cluster: merge the layers, evaluate expressions ─ ClusterSpec
//!                          └ render: build each component, assemble ─────────── Render
//! ```
//!
//! Everything here is pure and blocking. Charts are rendered by whatever [`Inputs`] holds.

#![warn(missing_docs, unreachable_pub)]

mod cluster;
mod facts;
mod fleet;
mod limits;
mod listing;
mod memo;
mod merge;
mod references;
mod render;
mod repository;
mod schema;
mod shape;
mod sops;
mod substitute;

pub use cluster::{ClusterSpec, Connection, Setting};
pub use fleet::{Member, Progress, Rollout, Stage, Waves, share};
pub use render::{Inputs, ParsedFiles, Render, build_directory, check_provision};
pub use repository::Repository;
pub use schema::Schema;
pub use sops::AgeKeys;
