//! From a kubeconfig, a service account or a Secret to a client.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::config::{KubeConfigOptions, Kubeconfig};
use tokio::sync::Mutex;

use crate::kubeconfigs::Kubeconfigs;
use crate::{Api, ClusterError, Sighting};

/// Makes clients. It reads its sources anew each time, so connecting again picks up rotated credentials.
#[derive(Clone)]
pub struct Connector {
    kubeconfigs: Kubeconfigs,
    management_context: Option<String>,
    timeout: Duration,
    shared_management: Arc<Mutex<Option<Api>>>,
}

impl Connector {
    /// The files are merged as `KUBECONFIG` merges them; with none, it reads `~/.kube/config`. Without a context, the
    /// management cluster is the one that this process runs in. The time-out is for one request.
    pub fn new(kubeconfigs: Vec<PathBuf>, management_context: Option<String>, timeout: Duration) -> Self {
        let kubeconfigs = Kubeconfigs::new(kubeconfigs);
        Self { kubeconfigs, management_context, timeout, shared_management: Arc::default() }
    }

    /// Never falls back to the current context, which could be any cluster.
    pub async fn context(&self, name: &str) -> Result<Api, ClusterError> {
        let kubeconfig = self.kubeconfigs.context(name).await?;
        let config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
        Api::new(
            config.map_err(|error| ClusterError::Configuration(format!("the context `{name}`: {error}")))?,
            self.timeout,
        )
    }

    /// Whether a management context was named, or this process runs in a pod.
    pub fn has_management(&self) -> bool {
        self.management_context.is_some() || std::env::var_os("KUBERNETES_SERVICE_HOST").is_some()
    }

    /// One client, and one watch for each kind, for all who stay connected. It is made anew once it has failed.
    pub async fn shared_management(&self) -> Result<Api, ClusterError> {
        let mut shared = self.shared_management.lock().await;
        let api = match shared.take().filter(|api| !api.is_retired()) {
            Some(api) => api,
            None => self.management().await?.shared(),
        };
        Ok(shared.insert(api).clone())
    }

    /// A client for the management context, or else for the cluster that this runs in.
    pub async fn management(&self) -> Result<Api, ClusterError> {
        if let Some(context) = &self.management_context {
            return self.context(context).await;
        }
        let outside = |_| {
            ClusterError::Configuration(
                "this is not running in the management cluster; pass --management-context".into(),
            )
        };
        Api::new(kube::Config::incluster().map_err(outside)?, self.timeout)
    }

    /// From a kubeconfig in a Secret of the management cluster.
    pub async fn sighted(&self, sighting: &Sighting) -> Result<Api, ClusterError> {
        let (None, Some((place, encoded))) = (&sighting.obstacle, &sighting.kubeconfig) else {
            return Err(ClusterError::NotProvisioned(sighting.obstacle.clone().unwrap_or_default()));
        };
        let unusable = |reason: &str| ClusterError::Configuration(format!("{place} {reason}"));
        let bytes = BASE64_STANDARD.decode(encoded).ok().filter(|bytes| !bytes.is_empty());
        // A parser's message could quote the credentials.
        let text =
            String::from_utf8_lossy(&bytes.ok_or_else(|| unusable("is missing or empty"))?).into_owned();
        let kubeconfig = Kubeconfig::from_yaml(&text).map_err(|_| unusable("is not a kubeconfig"))?;
        if reaches_out(&kubeconfig) {
            return Err(unusable(
                "runs a command or reads a file; put a token or certificate data in it instead",
            ));
        }
        let only_context = || {
            kubeconfig
                .contexts
                .first()
                .filter(|_| kubeconfig.contexts.len() == 1)
                .map(|only| only.name.clone())
        };
        let context =
            kubeconfig.current_context.clone().filter(|name| !name.is_empty()).or_else(only_context);
        let config = kube::Config::from_custom_kubeconfig(
            kubeconfig,
            &KubeConfigOptions { context, ..KubeConfigOptions::default() },
        )
        .await;
        Api::new(config.map_err(|error| unusable(&format!("is not usable: {error}")))?, self.timeout)
    }
}

/// Whoever can write the Secret must not gain the daemon's files or a shell.
fn reaches_out(kubeconfig: &Kubeconfig) -> bool {
    let mut users = kubeconfig.auth_infos.iter().filter_map(|named| named.auth_info.as_ref());
    let mut clusters = kubeconfig.clusters.iter().filter_map(|named| named.cluster.as_ref());
    clusters.any(|cluster| cluster.certificate_authority.is_some())
        || users.any(|user| {
            user.exec.is_some()
                || user.auth_provider.is_some()
                || user.token_file.is_some()
                || user.client_certificate.is_some()
                || user.client_key.is_some()
        })
}
