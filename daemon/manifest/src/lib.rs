//! Kubernetes objects, their ids, the YAML dialects and positions.
//!
//! Everything here is pure. Files arrive through the [`Tree`] trait, and leave as a [`Desired`] set of
//! objects in which every value can still be traced to its file and line.

#![warn(missing_docs, unreachable_pub)]

mod body;
mod chart;
mod desired;
mod facts;
mod files;
mod id;
mod json;
pub mod kinds;
pub mod limits;
mod memory_tree;
mod origin;
mod parallel;
pub mod patch;
mod path;
mod problem;
mod redactor;
mod resource;
mod selector;
pub mod vendor;
pub mod yaml;

pub use body::Body;
pub use chart::{ChartRenderer, ChartRequest, RenderedChart};
pub use desired::{Component, Confirmation, Desired, HealthRule, Object, Secrecy};
pub use facts::{Fact, FactName, Facts};
pub use files::{Entry, FileError, FileKind, Files, Tree};
pub use id::{GroupKind, ObjectId};
pub use json::{Json, digest, escape_pointer, pointer_segments, remove_pointer, set_pointer};
pub use memory_tree::MemoryTree;
pub use origin::{Document, Location, Origin};
pub use parallel::in_parallel;
pub use path::RepoPath;
pub use problem::{Problem, Problems, nearest};
pub use redactor::{MASK, Redactor};
pub use resource::{identify, resources};
pub use selector::LabelSelector;
