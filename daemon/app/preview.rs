//! What a revision would do to one cluster.

use std::time::Duration;

use phasegate_cluster::{ClusterError, Run, RunOptions, Trust};
use phasegate_plan::{Action, Change, Outcome, Plan, Scope, Violation};
use phasegate_report::ClusterReport;

use crate::access::Access;
use crate::checkout::ClusterPlans;

#[derive(Clone, Copy)]
pub struct PreviewOptions {
    pub trust: Trust,
    pub verify: bool,
    pub timeout: Duration,
}

/// Writes nothing. Whatever goes wrong is in the report.
pub async fn preview(access: &Access, plans: &ClusterPlans, options: PreviewOptions) -> ClusterReport {
    preview_scopes(access, plans, &access.scopes(plans), options).await
}

/// [`preview`] for only some of a cluster's inventories.
pub async fn preview_scopes(
    access: &Access,
    plans: &ClusterPlans,
    scopes: &[Scope],
    options: PreviewOptions,
) -> ClusterReport {
    let mut outcome = Outcome { violations: plans.certain_violations(), ..Outcome::default() };
    let all_scopes = async {
        for scope in scopes.iter().copied() {
            outcome.append(preview_scope(access, plans, scope, options).await?);
        }
        Ok::<_, ClusterError>(())
    };
    let error = match tokio::time::timeout(options.timeout, all_scopes).await {
        Ok(Ok(())) => rejections(&outcome),
        Ok(Err(error)) => Some(error.to_string()),
        Err(_) => Some(format!("the cluster did not answer within {}s", options.timeout.as_secs())),
    };
    outcome.open.clear();
    outcome.warnings.extend(plans.warnings_for(&outcome));
    ClusterReport { name: plans.spec.name.clone(), error, outcome }
}

async fn preview_scope(
    access: &Access,
    plans: &ClusterPlans,
    scope: Scope,
    options: PreviewOptions,
) -> Result<Outcome, ClusterError> {
    let plan = plans.of(scope);
    match access.open_for(plans, scope).await {
        Ok(Some(mut session)) => {
            let mut run = Run::new(plan.clone(), RunOptions { verify: options.verify, no_wait: false });
            session.preview(&mut run, options.trust).await
        }
        Ok(None) => Ok(Outcome::default()),
        Err(ClusterError::NotProvisioned(reason)) if plans.provisions() => Ok(all_created(plan, &reason)),
        Err(error) => Err(error),
    }
}

/// For a cluster that cannot be asked because it does not exist yet.
pub fn all_created(plan: &Plan, reason: &str) -> Outcome {
    let create = |at: &usize| {
        Change { note: Some(reason.to_owned()), ..Change::of_step(plan, *at, Action::Create, None) }
            .showing_source(plan, *at)
    };
    let violations: Vec<_> = plan.rulings.offline().cloned().collect();
    let refused = violations.iter().any(Violation::denies);
    Outcome {
        changes: plan.in_order().iter().map(create).collect(),
        violations,
        refused,
        ..Outcome::default()
    }
}

/// One line for each object that the server rejects, and for each denial by a policy.
pub fn rejections(outcome: &Outcome) -> Option<String> {
    let lines: Vec<_> = outcome
        .changes
        .iter()
        .filter_map(|change| Some(format!("{}: {}", change.id, change.rejection()?.replace('\n', " "))))
        .chain(outcome.violations.iter().filter(|violation| violation.denies()).map(Violation::to_string))
        .collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}
