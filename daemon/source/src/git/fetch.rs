//! One conversation with a remote: list its references, then download what is missing.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use git2::{AutotagOption, Direction, ErrorClass, FetchOptions, Oid, ProxyOptions, RemoteHead};

use super::authentication::Authentication;
use super::store::Store;
use super::{Endpoint, history, settings};
use crate::{Credentials, SourceError};

/// How to reach one remote.
pub(super) struct Connector {
    pub(super) endpoint: Endpoint,
    pub(super) credentials: Credentials,
    pub(super) timeout: Duration,
    /// A directory whose `.ssh/known_hosts` is the configured file.
    pub(super) ssh_home: Option<PathBuf>,
}

/// What a revision turned out to be.
pub(super) enum Fetched {
    /// A reference, by its full name, and the object that it points at.
    Reference { name: String, target: Oid },
    /// No reference has that name but a commit may, so every branch and tag was downloaded.
    Everything,
}

enum Message {
    Progress,
    Done(Result<Fetched, SourceError>),
}

impl Connector {
    /// Downloads the objects of `rev`, giving up past `most_bytes`. No reference is written.
    ///
    /// The work runs on a thread that can be left behind, because libgit2's own time-outs are shared by the
    /// whole process and do not cover name resolution.
    pub(super) fn fetch(
        self: &Arc<Self>,
        store: &Arc<Store>,
        rev: Option<&str>,
        most_bytes: usize,
    ) -> Result<Fetched, SourceError> {
        let (endpoint, timeout) = (self.endpoint.url.clone(), self.timeout);
        let (sender, messages) = mpsc::channel();
        let (connector, store, rev) = (self.clone(), store.clone(), rev.map(str::to_owned));
        let work = move || {
            let result = connector.converse(&store, rev.as_deref(), most_bytes, &sender);
            // First, or a temporary store could outlive a process that exits on hearing the result.
            drop(store);
            let _abandoned = sender.send(Message::Done(result));
        };
        if let Err(error) = thread::Builder::new().name("fetch".into()).spawn(work) {
            return Err(SourceError::Unreachable { endpoint, reason: error.to_string() });
        }
        loop {
            match messages.recv_timeout(timeout) {
                Ok(Message::Progress) => {}
                Ok(Message::Done(result)) => return result,
                Err(RecvTimeoutError::Timeout) => return Err(SourceError::Timeout { endpoint, timeout }),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(SourceError::Unreachable {
                        endpoint,
                        reason: "its answer is malformed".into(),
                    });
                }
            }
        }
    }

    fn converse(
        &self,
        store: &Store,
        rev: Option<&str>,
        most_bytes: usize,
        caller: &Sender<Message>,
    ) -> Result<Fetched, SourceError> {
        let endpoint = &self.endpoint.url;
        let repository = store.repository()?;
        settings::outlast(self.timeout);
        if let Some(ca_file) = self.credentials.ca_file.as_ref().filter(|_| endpoint.starts_with("http")) {
            settings::trust(ca_file)
                .map_err(|reason| SourceError::Untrusted { endpoint: endpoint.clone(), reason })?;
        }
        let authentication = Authentication::new(&self.endpoint, &self.credentials);
        let explain = |error| authentication.explain(&error);
        let mut remote = repository.remote_anonymous(endpoint).map_err(explain)?;
        let home = self.endpoint.is_ssh.then(|| settings::use_home(self.ssh_home.as_deref()));
        let connection =
            remote.connect_auth(Direction::Fetch, Some(authentication.callbacks()), Some(proxy()));
        drop(home);
        let mut connection = connection.map_err(explain)?;

        let (fetched, wanted) = match (choose(connection.list().map_err(explain)?, rev), rev) {
            (Some(head), _) => {
                let name = head.symref_target().unwrap_or(head.name()).to_owned();
                (Fetched::Reference { name, target: head.oid() }, vec![head.name().to_owned()])
            }
            (None, Some(rev)) if history::is_sha(rev) => {
                let everything = ["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"];
                (Fetched::Everything, everything.map(str::to_owned).into())
            }
            (None, Some(rev)) => {
                return Err(SourceError::UnknownRevision { place: endpoint.clone(), rev: rev.to_owned() });
            }
            (None, None) => return Err(SourceError::NoDefaultBranch(endpoint.clone())),
        };

        let still_awaited = || caller.send(Message::Progress).is_ok();
        still_awaited();
        let mut callbacks = authentication.callbacks();
        callbacks.sideband_progress(|_| still_awaited());
        callbacks.transfer_progress(|progress| progress.received_bytes() <= most_bytes && still_awaited());
        let mut options = FetchOptions::new();
        options.remote_callbacks(callbacks).proxy_options(proxy()).download_tags(AutotagOption::None);
        match connection.remote().download(&wanted, Some(&mut options)) {
            Ok(()) => Ok(fetched),
            Err(_) if connection.remote().stats().received_bytes() > most_bytes => {
                Err(SourceError::Unmergeable {
                    head_ref: rev.unwrap_or_default().to_owned(),
                    reason: format!("it brings more than {} MiB; split it", most_bytes >> 20),
                })
            }
            Err(error) if is_about_objects(&error) => Err(store.damaged(&error)),
            Err(error) => Err(explain(error)),
        }
    }
}

/// Unlike git, a branch wins over a tag of the same name, or pushing a tag would get round a branch's protection.
/// As in git, a full SHA is never a name, or pushing a branch would move a pinned revision.
fn choose<'a>(heads: &'a [RemoteHead<'a>], rev: Option<&str>) -> Option<&'a RemoteHead<'a>> {
    let rev = Some(rev.unwrap_or("HEAD")).filter(|rev| !history::is_full_sha(rev))?;
    let names = match rev == "HEAD" || rev.starts_with("refs/") {
        true => vec![rev.to_owned()],
        false => vec![format!("refs/heads/{rev}"), format!("refs/tags/{rev}")],
    };
    names.iter().find_map(|name| heads.iter().find(|head| head.name() == name))
}

/// Follows `http.proxy`, `HTTPS_PROXY` and `NO_PROXY`, as git does.
fn proxy() -> ProxyOptions<'static> {
    let mut options = ProxyOptions::new();
    options.auto();
    options
}

pub(super) fn is_about_objects(error: &git2::Error) -> bool {
    use ErrorClass::{Indexer, Object, Odb, Reference, Tree, Zlib};
    matches!(error.class(), Indexer | Object | Odb | Reference | Tree | Zlib)
}
