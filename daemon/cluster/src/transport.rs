//! The connections to one API server.
//!
//! kube's own client keeps every connection that a burst of requests opened for 90 s. Over a fleet that is
//! gigabytes, and more sockets than a process may have.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use tokio::sync::Semaphore;
use tower::{BoxError, ServiceBuilder};

/// A connection comes back a moment after its answer has been read, so requests that follow each other need two.
const KEPT: usize = 2;
const SPARE_FOR: Duration = Duration::from_secs(1);

/// Requests that come one at a time use connections that stay open. Those beside them use ones that soon close.
pub(crate) fn client(config: kube::Config) -> Result<kube::Client, kube::Error> {
    // Only kube's own client tunnels.
    if config.proxy_url.is_some() {
        return config.try_into();
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let mut connector = TimeoutConnector::new(config.rustls_https_connector_with_connector(tcp)?);
    connector.set_connect_timeout(config.connect_timeout);
    let mut pool = Client::builder(TokioExecutor::new());
    pool.pool_timer(TokioTimer::new());
    let kept = pool.clone().pool_max_idle_per_host(KEPT).build::<_, Body>(connector.clone());
    let spare = pool.pool_idle_timeout(SPARE_FOR).build(connector);
    let first_in_line = Arc::new(Semaphore::new(1));
    let send = move |request| {
        let place = first_in_line.clone().try_acquire_owned().ok();
        if place.is_some() { &kept } else { &spare }.request(request).inspect(move |_| drop(place))
    };
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service_fn(send);
    Ok(kube::Client::new(service, config.default_namespace))
}
