//! Real control planes and git servers on loopback, for the tests and the demo.
//!
//! Every call blocks, and panics with a reason when it fails, so a test is a plain `#[test]` function.
//! Whatever the rig starts stops when its value is dropped, and also when the test process is killed.
//! `docs/testing.md` says what is real and what is played.

mod browser;
mod daemon;
mod forward_proxy;
mod git;
mod gitea;
mod json;
mod locate;
mod node;
mod plane;
mod played;
mod port;
mod process;
mod proxy;
mod receiver;
mod runtime;
mod scratch;
mod simulated;
mod tls;
mod wait;
mod watchdog;
mod web;

pub use browser::Browser;
pub use daemon::{Daemon, Signal};
pub use forward_proxy::ForwardProxy;
pub use git::{GitHttpsServer, GitRepo, GitSshServer, Outage};
pub use gitea::{Gitea, GiteaRepo, GiteaUser};
pub use json::has_condition;
pub use locate::{corpus, optional_program, repository_root, skip};
pub use node::RealNode;
pub use plane::{AuditEntry, AuditMark, ControlPlane, ControlPlaneBuilder, Kubeconfig, User};
pub use played::cluster_api::Provider;
pub use played::{NODES, Played};
pub use port::Port;
pub use process::{Output, Process};
pub use proxy::{Fault, FaultProxy, ProxiedRequest};
pub use receiver::Receiver;
pub use scratch::Scratch;
pub use simulated::{Requests, SimulatedFleet, available};
pub use wait::{Attempt, PATIENCE, consistently, eventually, eventually_within};
pub use web::{Reply, http_get};
