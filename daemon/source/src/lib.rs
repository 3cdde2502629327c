//! Everything that rendering needs from outside: git commits, working trees, helm, and vendored copies.
//!
//! A [`Source`] is a directory or a remote, and hands out a [`Snapshot`] of it for the pure crates to render.
//! [`Helm`] renders charts for them, and [`vendor`] copies in what they would otherwise have to fetch.
//! Everything here blocks.

#![warn(missing_docs, unreachable_pub)]

mod credentials;
mod directory;
mod error;
mod git;
mod helm;
mod signature;
mod source;
mod vendor;
mod watch;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use credentials::{Credentials, Token};
pub use directory::Directory;
pub use error::SourceError;
pub use git::tls::prepare_tls;
pub use helm::{Helm, HelmOptions};
pub use signature::TrustedKeys;
pub use source::{Merge, Snapshot, Source, SourceOptions};
pub use vendor::{Logins, VendorAction, VendorChange, VendorOptions, vendor};
pub use watch::WatchGuard;

/// No lock in this crate guards anything that a panic could leave half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
