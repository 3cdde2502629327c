//! A GitHub Enterprise Server or a GitLab on loopback, with faults on demand.

mod github;
mod gitlab;
mod wire;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use phasegate_forge::{Credentials, Forge, Kind, Location, Timing, connect_with};
use serde_json::Value;

pub use wire::{Call, reply};

pub const KINDS: [Kind; 2] = [Kind::GitHub, Kind::GitLab];
pub const TOKEN: &str = "personal-token-value";
/// The user that `TOKEN` belongs to.
pub const US: u64 = 7;
/// The user of every installation token.
pub const BOT: u64 = 41;

pub fn sha(number: u64) -> String {
    format!("{number:040x}")
}

#[derive(Clone, Default)]
pub struct Pull {
    pub number: u64,
    pub base: &'static str,
    pub closed: bool,
    pub merged: bool,
    pub merge_commit: Option<String>,
    pub squash_commit: Option<String>,
    /// The repository that the head is in. Ours is 1.
    pub source: Option<u64>,
    pub draft: bool,
    /// When it last changed, and so was merged, in seconds since 1970.
    pub updated: i64,
}

impl Pull {
    pub fn open(number: u64) -> Self {
        Self { number, base: "main", source: Some(1), ..Self::default() }
    }

    pub fn merged(number: u64, updated: i64) -> Self {
        let merge_commit = Some(sha(1000 + number));
        Self { closed: true, merged: true, merge_commit, updated, ..Self::open(number) }
    }

    fn time(&self) -> String {
        jiff::Timestamp::from_second(self.updated).unwrap().to_string()
    }
}

/// A comment on pull request 1. Its id is its position.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub author: u64,
    pub body: String,
}

pub enum Fault {
    /// Answers without carrying out the request.
    Refuse(Response),
    /// Carries out the request, and answers with this status.
    Garble(u16),
    /// Answers 504 at once, and carries out the request after this long.
    Late(Duration),
    /// Carries out the request after this long, even if the client has left.
    Slow(Duration),
}

pub struct Seen {
    pub method: String,
    pub path: String,
    pub status: u16,
    pub at: Instant,
}

#[derive(Default)]
pub struct World {
    pub pulls: Vec<Pull>,
    pub notes: Vec<Note>,
    /// As the forge lists them, oldest first.
    pub statuses: Vec<Value>,
    /// The root that `Link` headers name.
    pub link_root: String,
    /// Whether the GitLab project has another name by now.
    pub is_moved: bool,
    pub app: github::App,
    pub seen: Vec<Seen>,
    faults: Vec<(&'static str, Fault)>,
}

type Shared = (Kind, Arc<Mutex<World>>);

pub struct Fake {
    pub kind: Kind,
    pub root: String,
    world: Arc<Mutex<World>>,
}

impl Fake {
    /// Serves until the test's runtime ends.
    pub async fn start(kind: Kind) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let root = format!("http://{}", listener.local_addr().unwrap());
        let world = World { link_root: root.clone(), pulls: vec![Pull::open(1)], ..World::default() };
        let world = Arc::new(Mutex::new(world));
        let router = axum::Router::new().fallback(serve).with_state((kind, world.clone()));
        tokio::spawn(async { axum::serve(listener, router).await });
        Self { kind, root, world }
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    /// Applies `fault` to the next request with this method.
    pub fn fail(&self, method: &'static str, fault: Fault) {
        self.world().faults.push((method, fault));
    }

    pub fn location(&self) -> Location {
        let repo = if self.kind == Kind::GitLab { "acme/infra/fleet" } else { "acme/fleet" };
        let overrides = phasegate_forge::Overrides { kind: Some(self.kind), ..Default::default() };
        Location::infer(&format!("{}/{repo}.git", self.root), overrides).unwrap()
    }

    pub fn forge(&self) -> Arc<dyn Forge> {
        self.forge_as(TOKEN, quick())
    }

    pub fn forge_as(&self, token: &str, timing: Timing) -> Arc<dyn Forge> {
        connect_with(self.location(), Credentials::Token(token.into()), timing).unwrap()
    }

    pub fn comments(&self) -> usize {
        self.world().notes.len()
    }

    pub fn requests(&self) -> usize {
        self.world().seen.len()
    }

    pub fn writes(&self) -> usize {
        self.world().seen.iter().filter(|seen| seen.method != "GET").count()
    }
}

pub fn quick() -> Timing {
    Timing {
        timeout: Duration::from_secs(30),
        backoff: Duration::from_millis(1),
        write_gap: Duration::ZERO,
        patience: Duration::from_secs(5),
        settle: Duration::from_millis(50),
    }
}

async fn serve(State(shared): State<Shared>, request: Request) -> Response {
    let call = Call::read(request).await;
    let (method, path) = (call.method.clone(), call.path.clone());
    let (position, fault) = {
        let mut world = shared.1.lock().unwrap();
        world.seen.push(Seen { method: method.clone(), path, status: 0, at: Instant::now() });
        let fault = world.faults.iter().position(|(on, _)| *on == method);
        (world.seen.len() - 1, fault.map(|fault| world.faults.remove(fault).1))
    };
    let (kind, world) = shared.clone();
    let carry_out = move || match kind {
        Kind::GitLab => gitlab::answer(&mut world.lock().unwrap(), &call),
        _ => github::answer(&mut world.lock().unwrap(), &call),
    };
    let response = match fault {
        None => carry_out(),
        Some(Fault::Refuse(response)) => response,
        Some(Fault::Garble(status)) => {
            carry_out();
            (StatusCode::from_u16(status).unwrap(), "<html>").into_response()
        }
        Some(Fault::Late(delay)) => {
            after(delay, carry_out);
            StatusCode::GATEWAY_TIMEOUT.into_response()
        }
        Some(Fault::Slow(delay)) => after(delay, carry_out).await.unwrap(),
    };
    shared.1.lock().unwrap().seen[position].status = response.status().as_u16();
    response
}

fn after(
    delay: Duration,
    work: impl FnOnce() -> Response + Send + 'static,
) -> tokio::task::JoinHandle<Response> {
    tokio::spawn(async move {
        tokio::time::sleep(delay).await;
        work()
    })
}
