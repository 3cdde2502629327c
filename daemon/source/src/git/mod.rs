//! Everything that goes through libgit2.

mod authentication;
mod commit_tree;
mod endpoint;
mod fetch;
pub(crate) mod history;
mod merge;
mod remote;
mod settings;
mod store;
pub(crate) mod tls;
mod working_tree;

pub(crate) use endpoint::Endpoint;
pub(crate) use remote::Remote;
pub(crate) use working_tree::WorkingTree;
