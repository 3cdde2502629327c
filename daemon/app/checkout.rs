//! From a revision to each cluster's plans. Every command and the daemon come through here.

use std::path::PathBuf;
use std::sync::Arc;

use phasegate_manifest::{Desired, Problem, Problems};
use phasegate_plan::{Outcome, Plan, Planner, Precedents, Scope, Subject};
use phasegate_source::{Credentials, Helm, Snapshot, Source, SourceOptions};
use phasegate_spec::{AgeKeys, ClusterSpec, Inputs, ParsedFiles, Render, Repository};

use crate::cli::Common;
use crate::error::{Error, blocking};

/// Whether to use the age keys, if there are any.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Decrypt {
    Yes,
    No,
}

/// One revision of the repository. Its methods block.
pub struct Checkout {
    pub revision: String,
    pub repository: Repository,
    /// If they cannot be read, no cluster gets a plan.
    pub policies: Result<phasegate_policy::Policies, Problems>,
    inputs: Inputs,
    planner: Planner,
}

/// What one revision has worked out and the next may find unchanged. Cheap to clone.
#[derive(Clone, Default)]
pub struct Groundwork {
    parsed: ParsedFiles,
    precedents: Precedents,
}

/// What one revision wants of one cluster.
pub struct ClusterPlans {
    pub spec: ClusterSpec,
    /// In the management cluster.
    pub provision: Arc<Plan>,
    pub cluster: Arc<Plan>,
    pub warnings: Vec<Problem>,
}

impl Checkout {
    pub fn new(snapshot: Snapshot, inputs: &Inputs) -> Result<Self, Problems> {
        Self::after(Groundwork::default(), snapshot, inputs)
    }

    /// [`Self::new`], at a cost that follows what differs from another revision.
    pub fn after(earlier: Groundwork, snapshot: Snapshot, inputs: &Inputs) -> Result<Self, Problems> {
        Ok(Self {
            revision: snapshot.revision,
            policies: phasegate_policy::Policies::load(&snapshot.files),
            repository: Repository::load_after(snapshot.files, earlier.parsed)?,
            inputs: inputs.clone(),
            planner: Planner::after(earlier.precedents),
        })
    }

    /// It grows as clusters are planned.
    pub fn groundwork(&self) -> Groundwork {
        Groundwork { parsed: self.repository.parsed_files(), precedents: self.planner.precedents() }
    }

    /// The revision that the common flags name.
    pub async fn open(common: &Common, decrypt: Decrypt) -> Result<Arc<Self>, Error> {
        Self::open_signed_by(common, decrypt, None).await
    }

    /// The same for a revision that is to be applied, which `--trusted-keys` may refuse.
    pub async fn open_trusted(common: &Common) -> Result<Arc<Self>, Error> {
        Self::open_signed_by(common, Decrypt::Yes, common.trusted_keys.clone()).await
    }

    async fn open_signed_by(
        common: &Common,
        decrypt: Decrypt,
        keys: Option<PathBuf>,
    ) -> Result<Arc<Self>, Error> {
        let flags = common.clone();
        let open = blocking(move || {
            let source = source(&flags, None, Credentials::from_env())?;
            let snapshot = source.snapshot(flags.rev.as_deref())?;
            let snapshot = crate::trust::admit(&source, snapshot, keys.as_deref())?;
            Ok(Arc::new(Self::new(snapshot, &inputs(decrypt)?)?))
        });
        let late = |_| {
            Err(Error::Other(format!("the repository was not read within {}s", common.timeout.as_secs())))
        };
        tokio::time::timeout(common.timeout, open).await.unwrap_or_else(late)
    }

    /// The clusters named, each once, or all if none is.
    pub fn select(&self, names: &[String]) -> Result<Vec<String>, Problems> {
        let mut known = self.repository.cluster_names();
        let mut problems = Problems::default();
        for unknown in names.iter().filter(|name| !known.contains(name)) {
            problems.collect(self.repository.cluster(unknown));
        }
        known.retain(|name| names.is_empty() || names.contains(name));
        problems.or(known)
    }

    pub fn render(&self, name: &str) -> Result<(ClusterSpec, Render), Problems> {
        let spec = self.repository.cluster(name)?;
        let render = self.repository.render(&spec, &self.inputs)?;
        Ok((spec, render))
    }

    pub fn plans(&self, name: &str) -> Result<ClusterPlans, Problems> {
        let (spec, render) = self.render(name)?;
        self.plan(spec, render)
    }

    /// [`Self::plans`], off the async threads.
    pub async fn plans_of(self: &Arc<Self>, name: &str) -> Result<ClusterPlans, Error> {
        let (checkout, name) = (self.clone(), name.to_owned());
        blocking(move || Ok(checkout.plans(&name)?)).await
    }

    pub fn plan(&self, spec: ClusterSpec, render: Render) -> Result<ClusterPlans, Problems> {
        let Render { cluster, mut provision, mut warnings } = render;
        if spec.decommission {
            provision.objects.clear();
        }
        let mut problems = Problems::default();
        let policies = self.policies.as_ref().map_err(Problems::clone);
        let rulings =
            policies.and_then(|policies| crate::policies::judge(policies, &spec, &provision, &cluster));
        let [of_provision, of_cluster] = problems.collect(rulings).unwrap_or_default();
        let mut plan = |scope: Scope, desired: Desired, rulings| {
            let decommission = spec.decommission && scope == Scope::Provision;
            let subject =
                Subject { revision: self.revision.clone(), scope, decommission, facts: spec.facts().clone() };
            let mut plan = problems.collect(self.planner.plan(subject, desired))?;
            plan.rulings = rulings;
            Some(Arc::new(plan))
        };
        let (Some(provision), Some(cluster)) =
            (plan(Scope::Provision, provision, of_provision), plan(Scope::Cluster, cluster, of_cluster))
        else {
            return Err(problems);
        };
        warnings.extend(provision.warnings.iter().chain(&cluster.warnings).cloned());
        problems.or(ClusterPlans { spec, provision, cluster, warnings })
    }
}

impl ClusterPlans {
    pub fn of(&self, scope: Scope) -> &Arc<Plan> {
        match scope {
            Scope::Provision => &self.provision,
            Scope::Cluster => &self.cluster,
        }
    }

    /// Whether it asks anything of the management cluster.
    pub fn provisions(&self) -> bool {
        !self.provision.steps.is_empty() || self.spec.decommission
    }

    /// The warnings about the repository, given the outcome of both plans.
    pub fn warnings_for(&self, outcome: &Outcome) -> Vec<String> {
        let unmatched = self
            .cluster
            .confirmations
            .iter()
            .filter(|entry| !outcome.confirmed.contains(&entry.pattern))
            .map(|entry| {
                Problem::at(
                    entry.location.clone(),
                    format!("prune.confirm: `{}` matches nothing that is leaving", entry.pattern),
                )
                .remedy("remove it, or write a protected kind's exact id")
            });
        self.warnings.iter().cloned().chain(unmatched).map(|warning| warning.to_string()).collect()
    }
}

pub fn source(
    common: &Common,
    cache_dir: Option<PathBuf>,
    credentials: Credentials,
) -> Result<Source, Error> {
    let timeout = common.request_timeout.min(common.timeout);
    Ok(Source::open(
        &common.repo,
        SourceOptions { path: common.path.clone(), cache_dir, credentials, timeout },
    )?)
}

pub fn inputs(decrypt: Decrypt) -> Result<Inputs, Error> {
    let key_file =
        std::env::var("SOPS_AGE_KEY_FILE").ok().filter(|path| !path.is_empty() && decrypt == Decrypt::Yes);
    let read = |path: String| {
        let text = std::fs::read_to_string(&path);
        let text =
            text.map_err(|error| Error::Other(format!("cannot read SOPS_AGE_KEY_FILE, {path}: {error}")))?;
        Ok::<_, Error>(AgeKeys::parse(&path, &text)?)
    };
    Ok(Inputs { keys: key_file.map(read).transpose()?, charts: Some(Arc::new(Helm::default())) })
}
