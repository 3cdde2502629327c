//! From a cluster's `connection` to a session with it.

use phasegate_cluster::{
    Api, ClusterError, Connector, Identity, Lookout, Lookup, Session, SessionOptions, Sighting,
};
use phasegate_plan::Scope;
use phasegate_spec::{ClusterSpec, Connection};

use crate::checkout::ClusterPlans;
use crate::cli::Common;

#[derive(Clone)]
pub struct Access {
    connector: Connector,
    options: SessionOptions,
    /// A little less than the command has, so that a silent server is named before the command gives up.
    patience: std::time::Duration,
}

impl Access {
    /// `role` says what kind of writer this is to whoever finds the Lease taken.
    pub fn new(common: &Common, role: &str) -> Self {
        let listed =
            || std::env::var_os("KUBECONFIG").map(|list| std::env::split_paths(&list).collect::<Vec<_>>());
        let mut kubeconfigs =
            common.kubeconfig.clone().map(|path| vec![path]).or_else(listed).unwrap_or_default();
        kubeconfigs.retain(|path| !path.as_os_str().is_empty());
        let (management_context, timeout) =
            (common.management_context.clone(), common.request_timeout.min(common.timeout));
        let host =
            std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_else(|_| "an unnamed host".into());
        // Every pod's first process has pid 1, and pods on the host network share a name.
        let started = jiff::Timestamp::now();
        let holder =
            format!("phasegate {role} on {} (pid {}, started {started:.3})", host.trim(), std::process::id());
        let options = SessionOptions { holder, concurrency: common.concurrency.into(), all_health: false };
        Self {
            connector: Connector::new(kubeconfigs, management_context, timeout),
            options,
            patience: common.timeout * 2 / 3,
        }
    }

    /// Has sessions know the health of every object, at the cost of listing them whole.
    #[must_use]
    pub fn with_all_health(mut self) -> Self {
        self.options.all_health = true;
        self
    }

    /// The inventories that a cluster's plans concern, in order.
    pub fn scopes(&self, plans: &ClusterPlans) -> Vec<Scope> {
        self.scopes_given(&plans.spec, plans.provisions())
    }

    /// The same, as far as the spec tells before it is rendered.
    pub fn scopes_of(&self, spec: &ClusterSpec) -> Vec<Scope> {
        self.scopes_given(spec, spec.provisions())
    }

    /// Those of them that this process has a way to.
    pub fn reachable_scopes(&self, spec: &ClusterSpec) -> Vec<Scope> {
        self.scopes_given(spec, false)
    }

    /// A cluster with nothing to provision may have had before.
    fn scopes_given(&self, spec: &ClusterSpec, provisions: bool) -> Vec<Scope> {
        let provision = (provisions || self.has_management()).then_some(Scope::Provision);
        provision.into_iter().chain((!spec.decommission).then_some(Scope::Cluster)).collect()
    }

    pub fn has_management(&self) -> bool {
        self.connector.has_management()
    }

    /// Names this process in Leases.
    pub fn holder(&self) -> &str {
        &self.options.holder
    }

    pub async fn management(&self) -> Result<Api, ClusterError> {
        self.connector.management().await
    }

    /// For the inventories that a daemon keeps there.
    pub async fn shared_management(&self) -> Result<Api, ClusterError> {
        self.connector.shared_management().await
    }

    pub async fn open(&self, identity: Identity, connection: &Connection) -> Result<Session, ClusterError> {
        // Reaching the management cluster depends on nothing in it.
        let sighting = match identity.scope {
            Scope::Provision => Sighting::default(),
            Scope::Cluster => self.sighting(identity.scope, connection).await?,
        };
        self.session(self.client(identity.scope, connection, &sighting).await?, identity).await
    }

    /// What the management cluster says of a connection now.
    pub async fn sighting(&self, scope: Scope, connection: &Connection) -> Result<Sighting, ClusterError> {
        match lookup(scope, connection) {
            Some(lookup) => lookup.once(&self.connector).await,
            None => Ok(Sighting::default()),
        }
    }

    /// The same, kept current. `None` if the management cluster has no say.
    pub fn lookout(&self, scope: Scope, connection: &Connection) -> Option<Lookout> {
        lookup(scope, connection).map(|lookup| Lookout::start(self.connector.clone(), lookup))
    }

    pub async fn refuse_paused(&self, scope: Scope, connection: &Connection) -> Result<(), ClusterError> {
        let pause = pause_for(scope, &self.sighting(scope, connection).await?);
        pause.map_or(Ok(()), |reason| Err(ClusterError::Configuration(format!("{reason}; unpause it first"))))
    }

    pub async fn client(
        &self,
        scope: Scope,
        connection: &Connection,
        sighting: &Sighting,
    ) -> Result<Api, ClusterError> {
        match (scope, connection) {
            (Scope::Provision, _) | (_, Connection::InCluster) => self.connector.management().await,
            (_, Connection::Context(context)) => self.connector.context(context).await,
            (_, Connection::Secret { .. } | Connection::ClusterApi { .. }) => {
                self.connector.sighted(sighting).await
            }
        }
    }

    pub async fn session(&self, api: Api, identity: Identity) -> Result<Session, ClusterError> {
        let reason = format!("no answer within {:.0?}", self.patience);
        let late = ClusterError::Unreachable { endpoint: api.endpoint().to_owned(), reason };
        tokio::time::timeout(self.patience, Session::open(api, identity, self.options.clone()))
            .await
            .unwrap_or(Err(late))
    }

    /// `None` for a `provision` inventory that holds nothing and is asked for nothing.
    pub async fn open_for(
        &self,
        plans: &ClusterPlans,
        scope: Scope,
    ) -> Result<Option<Session>, ClusterError> {
        let identity = Identity { cluster: plans.spec.name.clone(), scope };
        let session = match self.open(identity, &plans.spec.connection).await {
            Err(ClusterError::Configuration(message)) if scope == Scope::Cluster => {
                return Err(ClusterError::Configuration(format!(
                    "{}: {message}",
                    plans.spec.locate("/connection")
                )));
            }
            session => session?,
        };
        Ok(Some(session)
            .filter(|session| scope == Scope::Cluster || plans.provisions() || session.manages_anything()))
    }
}

fn lookup(scope: Scope, connection: &Connection) -> Option<Lookup> {
    match connection.clone() {
        Connection::ClusterApi { namespace, name, secret, key } => Some(Lookup {
            namespace,
            cluster: Some(name),
            secret: (scope == Scope::Cluster).then_some((secret, key)),
        }),
        Connection::Secret { namespace, name, key } if scope == Scope::Cluster => {
            Some(Lookup { namespace, cluster: None, secret: Some((name, key)) })
        }
        _ => None,
    }
}

/// Why an inventory gets no writes. A pause that git set spares `provision`, or no commit could end it.
pub fn pause_for(scope: Scope, sighting: &Sighting) -> Option<String> {
    let pause = sighting.pause.as_ref().filter(|pause| scope == Scope::Cluster || !pause.is_from_git);
    pause.map(|pause| pause.reason.clone())
}
