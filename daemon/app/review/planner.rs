//! The process that plans one pull request. It reads a job, prints an answer, and has no key and no forge token.

use std::path::PathBuf;
use std::time::Duration;

use phasegate_report::{Danger, DangerKind, Review, markdown};
use phasegate_source::{Credentials, Merge, SourceError, Token};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::compare::{self, Comparison};
use super::sandbox;
use crate::access::Access;
use crate::checkout::{Checkout, Decrypt, inputs, source};
use crate::cli::Common;
use crate::commands::Exit;
use crate::error::{Error, blocking};
use crate::{console, trust};

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub(super) branch: String,
    /// By default, the branch's head.
    pub(super) base: Option<String>,
    pub(super) head: String,
    pub(super) head_ref: String,
    /// Not the daemon's, which nothing of a pull request enters.
    pub(super) cache_dir: PathBuf,
    pub(super) git_token: Option<String>,
    /// Bytes of markdown.
    pub(super) limit: usize,
}

/// The error says why there can be no report at present, for a reason that is not the pull request's.
pub(super) type Answer = Result<Planned, String>;

#[derive(Serialize, Deserialize)]
pub struct Planned {
    pub(super) markdown: String,
    pub verdict: String,
    pub fails: bool,
    pub(super) base: String,
    /// Whether something could not be checked, so that it is worth planning again.
    pub(super) is_provisional: bool,
    /// The clusters that merging concerns, where that is known.
    pub(super) clusters: Option<Vec<String>>,
}

impl Planned {
    pub(super) fn new(review: &Review, limit: usize) -> Self {
        let page = markdown(review, limit);
        let stays =
            |dangers: &[Danger]| dangers.iter().all(|danger| danger.kind != DangerKind::RemovedCluster);
        let concerned = review.clusters.iter().filter(|cluster| stays(&cluster.dangers));
        let mut dangers = review.clusters.iter().flat_map(|cluster| &cluster.dangers).chain(&review.dangers);
        Self {
            markdown: page.text,
            verdict: page.verdict,
            fails: review.fails(),
            base: review.base.clone().unwrap_or_default(),
            is_provisional: dangers.any(|danger| danger.kind == DangerKind::Unchecked),
            clusters: review.dangers.is_empty().then(|| concerned.map(|one| one.name.clone()).collect()),
        }
    }
}

pub async fn run(common: Common) -> Result<Exit, Error> {
    // A silent cluster is to be named in the report, before the whole process is out of time.
    let deadline = Instant::now() + common.timeout - (common.timeout / 5).min(Duration::from_secs(30));
    let job: Job = sandbox::receive()?;
    let (limit, access) = (job.limit, Access::new(&common, "review"));
    let scopes = access.clone();
    let answer: Answer = match blocking(move || merge_and_render(&common, &job, &scopes)).await {
        Ok((mut review, comparisons)) => {
            compare::complete(&mut review, comparisons, &access, deadline).await;
            Ok(Planned::new(&review, limit))
        }
        Err(panic @ Error::Task(_)) => return Err(panic),
        Err(error) => Err(error.to_string()),
    };
    console::print(&serde_json::to_string(&answer).map_err(std::io::Error::from)?)?;
    Ok(Exit::Done)
}

fn merge_and_render(common: &Common, job: &Job, access: &Access) -> Result<(Review, Vec<Comparison>), Error> {
    let mut credentials = Credentials::from_env();
    credentials.token = job.git_token.as_deref().map(Token::fixed).or(credentials.token);
    // In CI the working tree is the pull request's, and so cannot be the base.
    let source = source(common, Some(job.cache_dir.clone()), credentials)?.into_remote()?;
    let branch = format!("refs/heads/{}", job.branch);
    let base = match &job.base {
        Some(base) if source.cached(Some(base)).is_ok() => source.snapshot(Some(base))?,
        Some(base) => source.snapshot(Some(&branch)).and_then(|_| source.snapshot(Some(base)))?,
        None => source.snapshot(Some(&branch))?,
    };
    let review =
        Review { revision: job.head.clone(), base: Some(base.revision.clone()), ..Review::default() };
    let refused = |dangers| Ok((Review { dangers, ..review.clone() }, Vec::new()));
    if let Err(error) = trust::admit(&source, base.clone(), common.trusted_keys.as_deref()) {
        let why = format!("the base says how to reach the clusters, and {error}");
        return refused(vec![Danger::new(DangerKind::Unchecked, why)]);
    }
    let merged = match source.merge_preview(&base.revision, &job.head_ref) {
        Ok(Merge::Merged { head, .. } | Merge::Conflict { head, .. }) if head != job.head => {
            return Err(Error::Other(format!(
                "{} is at {head}, and the forge says {}",
                job.head_ref, job.head
            )));
        }
        Ok(Merge::Merged { snapshot, .. }) => snapshot,
        Ok(Merge::Conflict { paths, .. }) => {
            return refused(paths.into_iter().map(|path| Danger::new(DangerKind::Conflict, path)).collect());
        }
        Err(error @ (SourceError::Unmergeable { .. } | SourceError::BadPath { .. })) => {
            return refused(vec![Danger::new(DangerKind::Unrenderable, error.to_string())]);
        }
        Err(error) => return Err(error.into()),
    };
    let inputs = inputs(Decrypt::No)?;
    match Checkout::new(merged, &inputs) {
        Ok(mut proposed) => {
            let unread = super::policies::add_base(&mut proposed, &base.files);
            let base = Checkout::new(base, &inputs).ok();
            let (comparisons, dangers) = compare::compare(access, base.as_ref(), &proposed);
            Ok((Review { dangers: unread.into_iter().chain(dangers).collect(), ..review }, comparisons))
        }
        Err(problems) => refused(compare::unrenderable(&problems)),
    }
}
