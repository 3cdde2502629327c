//! Stand-ins for API servers, for fleets larger than one machine can run.
//!
//! They store, list and watch objects, with resourceVersions, and every workload is ready at once. They validate
//! nothing, default nothing and know only one field manager, so they show what a fleet costs and no more.

mod route;
mod store;

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::StreamExt;
use http::{Method, Request, Response, header};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use jiff::Timestamp;
use serde_json::{Value, json};

use self::route::Route;
use self::store::Store;
pub use self::store::available;
use crate::runtime::{Task, block_on};
use crate::web::{self, Answer};
use crate::{ControlPlane, Kubeconfig, Port, User};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
const BOOKMARK_EVERY: Duration = Duration::from_secs(60);

/// Many clusters behind one loopback port, told apart by their tokens. They stop on drop.
pub struct SimulatedFleet {
    _task: Task,
    state: Arc<State>,
    port: Port,
    ca_bundle: String,
}

/// How many requests a cluster has had.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Requests {
    pub watches: usize,
    pub leases: usize,
    pub others: usize,
}

struct State {
    /// By path.
    discovery: HashMap<&'static str, Bytes>,
    /// By name, which is also the token.
    clusters: HashMap<String, Mutex<Cluster>>,
}

#[derive(Default)]
struct Cluster {
    store: Store,
    requests: Requests,
}

impl SimulatedFleet {
    /// Their discovery documents are those of `model`, a real server.
    pub fn start(model: &ControlPlane, names: impl IntoIterator<Item = String>) -> Self {
        let client = web::client(Some(&model.authority));
        let document = |path| {
            let request = client.get(model.url() + path).bearer_auth(model.token(User::Admin));
            let reply = block_on(web::fetch(request.header(header::ACCEPT, AGGREGATED)));
            (path, reply.expect("the model answers").expect_success("read discovery").body.into())
        };
        let state = Arc::new(State {
            discovery: ["/api", "/apis"].map(document).into(),
            clusters: names.into_iter().map(|name| (name, Mutex::default())).collect(),
        });
        let (port, shared) = (Port::reserve(), state.clone());
        let _task = web::listen(&port, &model.authority, move |request| shared.clone().answer(request));
        Self { _task, state, port, ca_bundle: model.ca_bundle() }
    }

    /// With a context named like each cluster.
    pub fn kubeconfig<'a>(&self, clusters: impl IntoIterator<Item = &'a String>) -> Kubeconfig {
        let url = format!("https://{}", self.port);
        let document = |name: &String| Kubeconfig::document(name, &url, &self.ca_bundle, name);
        Kubeconfig::merge_documents(clusters.into_iter().map(document))
    }

    pub fn requests(&self, cluster: &str) -> Requests {
        self.state.clusters[cluster].lock().unwrap().requests
    }

    /// The object at a URL's path, and when it was last changed.
    pub fn get(&self, cluster: &str, path: &str) -> Option<(Value, Timestamp)> {
        self.state.clusters[cluster].lock().unwrap().store.get(&Route::parse(path)?)
    }

    /// Creates or replaces the object at a URL's path.
    pub fn put(&self, cluster: &str, path: &str, object: Value) {
        let route = Route::parse(path).expect("the path of an object");
        let written =
            self.state.clusters[cluster].lock().unwrap().store.write(&Method::PATCH, &route, object);
        written.expect("it has no precondition");
    }
}

impl State {
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Answer {
        let (head, body) = request.into_parts();
        let body = web::read_body(body).await?;
        let token = head.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let Some(cluster) = token.and_then(|token| self.clusters.get(token.strip_prefix("Bearer ")?)) else {
            return web::json_response(401, &json!({}));
        };
        let Cluster { store, requests } = &mut *cluster.lock().unwrap();
        let route = Route::parse(&head.uri.to_string());
        *match &route {
            Some(route) if route.is_watch() => &mut requests.watches,
            Some(route) if route.resource.ends_with("/leases") => &mut requests.leases,
            _ => &mut requests.others,
        } += 1;
        let result = match (&head.method, &route) {
            (_, None) => self.discovery.get(head.uri.path()).cloned().ok_or(404),
            (&Method::GET, Some(route)) if route.is_watch() => return Ok(watch(store, route)),
            (&Method::GET, Some(route)) => store.read(route),
            (&Method::DELETE, Some(route)) => store.delete(route),
            (method, Some(route)) => store.write(method, route, serde_json::from_slice(&body)?),
        };
        result.map(|json| Ok(Response::new(web::full(json)))).unwrap_or_else(|code| {
            let details = json!({"name": route.and_then(|route| route.name)});
            let message = format!("the stand-in refuses {} {}", head.method, head.uri.path());
            web::json_response(
                code,
                &json!({"kind": "Status", "code": code, "message": message, "details": details}),
            )
        })
    }
}

fn watch(store: &mut Store, route: &Route) -> Response<web::Body> {
    let lines = futures::stream::unfold(store.watch(route), async |(mut events, version)| {
        let (version, line) =
            tokio::time::timeout(BOOKMARK_EVERY, events.recv()).await.unwrap_or_else(|_| {
                let object = json!({"metadata": {"resourceVersion": version.to_string()}});
                Some((version, store::event("BOOKMARK", object.to_string().as_bytes())))
            })?;
        Some((line, (events, version)))
    });
    Response::new(StreamBody::new(lines.map(|line| io::Result::Ok(Frame::data(line)))).boxed_unsync())
}
