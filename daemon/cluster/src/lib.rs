//! The only crate that speaks to Kubernetes.
//!
//! ```text
//! Connector ──► Api ──► Session ─┬─ discovery, and a list and a watch for each kind
//!                                ├─ the inventory, the Lease, suspensions
//!              Plan ──► Run ─────┴─► preview | advance ──► Outcome
//! ```

#![warn(missing_docs, unreachable_pub)]

mod api;
mod audience;
mod bulletin;
mod cluster_api;
mod connection;
mod control;
mod discovery;
mod error;
mod event;
mod fence;
mod identity;
mod inventory;
mod kubeconfigs;
mod lease;
mod live;
mod lookout;
mod mirror;
mod query;
mod request;
mod roster;
mod run;
mod session;
mod transport;
mod view;

pub use api::Api;
pub use bulletin::Bulletin;
pub use cluster_api::Pause;
pub use connection::Connector;
pub use control::{Control, Suspension};
pub use error::ClusterError;
pub use event::Event;
pub use identity::Identity;
pub use inventory::Head;
pub use lookout::{Lookout, Lookup, Sighting};
pub use roster::Roster;
pub use run::{Run, RunOptions, Trust};
pub use session::{Session, SessionOptions};
