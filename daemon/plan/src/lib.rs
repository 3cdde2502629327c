//! Phases, gates, health, changes and prune guards: values in, values out.
//!
//! ```text
//! Desired ──► Plan (a Step for each object, and the waits between them)
//!               │  + a live object ──► Intent ──(dry run)──► Change
//!               │  + each step's Standing ──► Schedule ──► the next write
//!               └  + a Record that left git ──► Fate
//! ```
//!
//! Nothing here reads a clock or the network, so `diff`, `apply`, the daemon and pull-request reports all
//! decide alike.

#![warn(missing_docs, unreachable_pub)]

mod change;
mod directives;
pub mod facts;
mod health;
mod intent;
mod name_limits;
pub mod names;
mod normalise;
mod order;
mod outcome;
mod ownership;
mod phase;
mod plan;
mod planner;
mod pods;
mod profile;
pub mod prune;
mod record;
mod rejection;
mod resources;
mod ruling;
mod schedule;
mod step;

pub use change::{Action, Change, Difference, Exposure, redact};
pub use directives::Directives;
pub use health::{Health, is_unready_node};
pub use intent::{Circumstances, Intent};
pub use normalise::{drop_nulls, normalised};
pub use order::{Gate, Rule, Until, Wait};
pub use outcome::{Open, Outcome, State, Tally};
pub use ownership::{Handover, Managers};
pub use phase::Phase;
pub use plan::{Plan, Scope, Subject};
pub use planner::{Planner, Precedents};
pub use pods::{Pods, references};
pub use record::{Doubt, Fingerprint, Record};
pub use rejection::{Cause, Rejection};
pub use resources::{defined_kind, plurals};
pub use ruling::{LiveRules, LiveWrite, OfflineRules, Rulings, Severity, Violation};
pub use schedule::{Schedule, Standing};
pub use step::{Step, scale_target};

#[cfg(test)]
mod tests;
