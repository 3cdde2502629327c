//! Asking a revision's policies about one cluster, and stopping at a denial.

use std::time::Duration;

use phasegate_cluster::{Head, Trust};
use phasegate_manifest::{Desired, Problems};
use phasegate_plan::{Outcome, Rulings, Scope, Violation};
use phasegate_policy::Policies;
use phasegate_report::ClusterReport;
use phasegate_spec::ClusterSpec;

use crate::access::Access;
use crate::checkout::ClusterPlans;
use crate::preview::{PreviewOptions, preview_scopes};

/// For the provision plan and for the cluster's. Both hold every denial, since one stops the whole commit.
pub fn judge(
    policies: &Policies,
    spec: &ClusterSpec,
    provision: &Desired,
    cluster: &Desired,
) -> Result<[Rulings; 2], Problems> {
    let of_spec = policies.judge_spec(&spec.merged, cluster, &|pointer| spec.locate(pointer))?;
    let mut provision = policies.judge(&spec.merged, Scope::Provision, provision)?;
    // Nothing is written to a cluster that is being torn down.
    let mut cluster = match spec.decommission {
        true => Rulings::default(),
        false => policies.judge(&spec.merged, Scope::Cluster, cluster)?,
    };
    let applied = if spec.decommission { &mut provision } else { &mut cluster };
    applied.certain.extend(of_spec);
    let denials =
        |rulings: &Rulings| rulings.certain.iter().filter(|it| it.denies()).cloned().collect::<Vec<_>>();
    let (of_provision, of_cluster) = (denials(&provision), denials(&cluster));
    provision.certain.extend(of_cluster);
    cluster.certain.extend(of_provision);
    Ok([provision, cluster])
}

impl ClusterPlans {
    /// What the policies say without the cluster: every object counts as new.
    pub fn offline_violations(&self) -> Vec<Violation> {
        tidied(self.provision.rulings.offline().chain(self.cluster.rulings.offline()))
    }

    /// What the policies say whatever the cluster holds.
    pub fn certain_violations(&self) -> Vec<Violation> {
        tidied(self.provision.rulings.certain.iter().chain(&self.cluster.rulings.certain))
    }
}

fn tidied<'a>(violations: impl Iterator<Item = &'a Violation>) -> Vec<Violation> {
    let mut violations = violations.cloned().collect();
    Violation::tidy(&mut violations);
    violations
}

/// The report of an apply that must not begin with the inventory `first`, if a policy denies anything.
pub async fn forestall(
    access: &Access,
    plans: &ClusterPlans,
    first: Scope,
    timeout: Duration,
) -> Option<ClusterReport> {
    let mut violations = plans.certain_violations();
    violations.extend(denials_elsewhere(access, plans, first, None, timeout).await);
    Violation::tidy(&mut violations);
    let warnings = plans.warnings.iter().map(ToString::to_string).collect();
    let outcome = Outcome { violations, warnings, refused: true, settled: true, ..Outcome::default() };
    Some(ClusterReport { name: plans.spec.name.clone(), error: Some(refusal(&outcome)?), outcome })
}

/// Each inventory is judged with its live objects before its own first write. Where there are two, the other has to
/// be asked as well, or `scope` would be written by then. One that does not answer stops nothing: it may not exist
/// yet, or need this very commit. `head` is that of `scope`, if it has been read.
pub async fn denials_elsewhere(
    access: &Access,
    plans: &ClusterPlans,
    scope: Scope,
    head: Option<&Head>,
    timeout: Duration,
) -> Vec<Violation> {
    let plan_has_live_rules = |other: &Scope| plans.of(*other).rulings.live.is_some();
    let others: Vec<_> = access
        .scopes(plans)
        .into_iter()
        .filter(|other| *other != scope)
        .filter(plan_has_live_rules)
        .collect();
    if !others.is_empty() && !plans.certain_violations().iter().any(Violation::denies) {
        let options = PreviewOptions { trust: Trust::Operator, verify: false, timeout };
        let outcome = preview_scopes(access, plans, &others, options).await.outcome;
        // A denied repair fails alone.
        return if outcome.refused { outcome.violations } else { Vec::new() };
    }
    match scope {
        Scope::Provision => forbidden_facts(access, plans, head).await,
        Scope::Cluster => Vec::new(),
    }
}

/// The provision inventory knows the cluster's facts only if it has been in use all along. Otherwise the cluster is asked.
async fn forbidden_facts(access: &Access, plans: &ClusterPlans, provision: Option<&Head>) -> Vec<Violation> {
    let facts = plans.spec.facts();
    if !plans.provisions() || plans.spec.decommission || facts.is_empty() {
        return Vec::new();
    }
    let open = async |scope| access.open_for(plans, scope).await.ok().flatten();
    let knows_all = |head: &Head| facts.keys().all(|name| head.facts[name.field()].is_string());
    let is_known = match provision {
        Some(head) => knows_all(head),
        None => open(Scope::Provision).await.is_some_and(|session| knows_all(session.head())),
    };
    if is_known {
        return Vec::new();
    }
    open(Scope::Cluster).await.map(|session| session.forbidden_facts(facts)).unwrap_or_default()
}

/// The error of an apply that a policy stopped before its first write.
pub fn refusal(outcome: &Outcome) -> Option<String> {
    outcome.denial().filter(|_| outcome.refused).map(|denial| format!("nothing was written: {denial}"))
}
