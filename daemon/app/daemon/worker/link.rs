//! A worker's way to its cluster, which follows the credentials as they change.

use phasegate_cluster::{Api, ClusterError, Identity, Lookout, Session, Sighting};
use phasegate_plan::Scope;
use phasegate_spec::Connection;

use crate::access::{Access, pause_for};
use crate::shutdown;

pub struct Link {
    access: Access,
    identity: Identity,
    connection: Connection,
    /// Started by the first pass, so that a fleet does not connect all at once.
    lookout: Option<Lookout>,
    /// What the client was made from.
    sighting: Sighting,
    api: Option<Api>,
    session: Option<Session>,
}

impl Link {
    pub fn new(access: Access, identity: Identity, connection: &Connection) -> Self {
        Self {
            access,
            identity,
            connection: connection.clone(),
            lookout: None,
            sighting: Sighting::default(),
            api: None,
            session: None,
        }
    }

    /// True if that is another connection than before.
    pub async fn point_at(&mut self, connection: &Connection) -> bool {
        let is_other = *connection != self.connection;
        if is_other {
            self.close().await;
            *self = Self::new(self.access.clone(), self.identity.clone(), connection);
        }
        is_other
    }

    /// Takes in what the management cluster says now. Returns why nothing may be written, if so.
    pub async fn refresh(&mut self) -> Result<Option<String>, ClusterError> {
        self.lookout =
            self.lookout.take().or_else(|| self.access.lookout(self.identity.scope, &self.connection));
        let Some(lookout) = &mut self.lookout else { return Ok(None) };
        let sighting = lookout.sighting().await?;
        if self.identity.scope == Scope::Cluster && !sighting.reaches_like(&self.sighting) {
            // The Lease is not given back, since the old credentials may be dead. The new session finds it ours.
            (self.api, self.session) = (None, None);
        }
        self.sighting = sighting;
        Ok(pause_for(self.identity.scope, &self.sighting))
    }

    /// Ends when the Cluster is paused or its credentials change, so that a pass under way goes no further.
    pub fn interruption(&self) -> impl Future<Output = ()> + use<> {
        let (scope, seen) = (self.identity.scope, self.sighting.clone());
        let is_news = move |now: &Sighting| {
            now.pause != seen.pause || scope == Scope::Cluster && !now.reaches_like(&seen)
        };
        let news = self.lookout.as_ref().map(|lookout| lookout.until(is_news));
        async move {
            match news {
                Some(news) => news.await,
                None => std::future::pending().await,
            }
        }
    }

    /// Whether the cluster itself has yet to be made.
    pub fn is_unmade(&self) -> bool {
        self.identity.scope == Scope::Cluster && self.sighting.is_unmade()
    }

    pub async fn api(&mut self) -> Result<Api, ClusterError> {
        if let Some(api) = &self.api {
            return Ok(api.clone());
        }
        let api = match self.identity.scope {
            Scope::Provision => self.access.shared_management().await?,
            Scope::Cluster => self.access.client(Scope::Cluster, &self.connection, &self.sighting).await?,
        };
        Ok(self.api.insert(api).clone())
    }

    pub async fn session(&mut self) -> Result<&mut Session, ClusterError> {
        let session = match self.session.take() {
            Some(session) => session,
            None => {
                let api = self.api().await?;
                self.access.session(api, self.identity.clone()).await?
            }
        };
        Ok(self.session.insert(session))
    }

    /// The session, if there is one, and a future that ends when the management cluster has news.
    pub fn watches(&mut self) -> (Option<&mut Session>, impl Future<Output = ()>) {
        let lookout = self.lookout.as_mut();
        (self.session.as_mut(), async move {
            match lookout {
                Some(lookout) => lookout.changed().await,
                None => std::future::pending().await,
            }
        })
    }

    /// Connecting again reads a kubeconfig file again.
    pub fn note(&mut self, error: &ClusterError) {
        if matches!(
            error,
            ClusterError::Unauthorized { .. }
                | ClusterError::Unreachable { .. }
                | ClusterError::WrongCluster { .. }
        ) {
            self.api.take().inspect(Api::retire);
            self.session = None;
        }
    }

    /// Releases the Lease, and ends the watches on the cluster.
    pub async fn close(&mut self) {
        if let Some(mut session) = self.session.take() {
            shutdown::release(&mut session).await;
        }
    }
}
