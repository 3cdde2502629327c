//! Where one cluster stands, read from the cluster itself.

use std::sync::Arc;

use phasegate_cluster::{ClusterError, Control, Head, Identity, Run, RunOptions, Session, Trust};
use phasegate_plan::{Action, Change, Open, Plan, Scope, State};
use serde_json::{Value, json};

use crate::access::{Access, pause_for};
use crate::checkout::Checkout;
use crate::daemon::board::Place;
use crate::error::Error;

#[derive(Default)]
pub struct Status {
    pub name: String,
    pub error: Option<String>,
    pub head: Head,
    pub control: Control,
    pub place: Place,
    pub pause: Option<String>,
    /// What a cluster that is being made is waiting for.
    pub unmade: Option<String>,
    pub changes: Vec<Change>,
    pub unhealthy: Vec<Open>,
    pub waiting: Vec<Open>,
}

impl Status {
    pub async fn read(&mut self, checkout: &Arc<Checkout>, access: &Access) -> Result<(), Error> {
        let plans = match checkout.plans_of(&self.name).await {
            Ok(plans) => plans,
            // The cluster can still say which revision it is on.
            Err(error) => {
                let identity = Identity { cluster: self.name.clone(), scope: Scope::Cluster };
                if let Ok(session) =
                    access.open(identity, &checkout.repository.cluster(&self.name)?.connection).await
                {
                    (self.head, self.control) = (session.head().clone(), session.control()?);
                }
                return Err(error);
            }
        };
        for scope in access.scopes(&plans) {
            match access.open_for(&plans, scope).await {
                Ok(Some(mut session)) => self.add(&mut session, plans.of(scope)).await?,
                Err(ClusterError::NotProvisioned(reason)) if plans.provisions() => self.unmade = Some(reason),
                other => drop(other?),
            }
        }
        self.pause =
            pause_for(Scope::Cluster, &access.sighting(Scope::Provision, &plans.spec.connection).await?);
        Ok(())
    }

    async fn add(&mut self, session: &mut Session, plan: &Arc<Plan>) -> Result<(), ClusterError> {
        let problem = session.head().problem.clone().or(self.head.problem.take());
        (self.head, self.control) = (session.head().clone(), session.control()?);
        self.head.problem = problem;
        let mut run = Run::new(plan.clone(), RunOptions::default());
        let outcome = session.preview(&mut run, Trust::Operator).await?;
        let forbidden = run.forbidden(session);
        if !forbidden.is_empty() {
            let remedy = "each kind in git is listed in all namespaces, which takes a ClusterRoleBinding";
            return Err(ClusterError::Configuration(format!("{}\n{remedy}", forbidden.join("\n"))));
        }
        let mut unhealthy = session.unhealthy(&run);
        run.diagnose(session, &mut unhealthy).await;
        self.unhealthy.extend(unhealthy);
        self.waiting
            .extend(outcome.open.into_iter().filter(|open| open.state == State::Waiting && !outcome.refused));
        self.changes.extend(outcome.changes);
        Ok(())
    }

    pub fn drift(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.drift)
    }

    pub fn pending(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| !change.drift && change.action != Action::Held)
    }

    pub fn held(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.action == Action::Held)
    }

    pub fn state(&self) -> &'static str {
        match () {
            _ if self.control.suspension.is_some() => "suspended",
            _ if self.error.is_some() => "unknown",
            _ if self.pause.is_some() => "paused",
            _ if self.control.pin.is_some() => "pinned",
            _ if self.place.hold.is_some() => "held",
            _ if self.head.revision.is_none() => "never applied",
            _ if self.unmade.is_some() => "provisioning",
            _ if self.changes.iter().any(|change| change.error.is_some()) => "rejected",
            _ if self.pending().next().is_some() => "behind",
            _ if self.drift().next().is_some() => "drifted",
            _ => "in sync",
        }
    }

    pub fn health(&self) -> &'static str {
        match self.unhealthy.iter().map(|open| open.state).min() {
            _ if self.error.is_some() || self.head.revision.is_none() => "unknown",
            None => "healthy",
            Some(state) => state.name(),
        }
    }

    pub fn json(&self) -> Value {
        let brief = |change: &Change| json!({"id": change.id, "action": change.action, "by": change.displaces, "note": change.note, "error": change.error});
        json!({
            "name": self.name,
            "error": self.error,
            "revision": self.head.revision,
            "convergedAt": self.head.converged_at,
            "state": self.state(),
            "health": self.health(),
            "problem": self.head.problem,
            "wave": self.place.wave,
            "hold": self.place.hold,
            "pin": self.control.pin,
            "paused": self.pause,
            "provisioning": self.unmade,
            "suspended": self.control.suspension,
            "suspendedComponents": self.control.components,
            "drift": self.drift().map(brief).collect::<Value>(),
            "pending": self.pending().map(brief).collect::<Value>(),
            "held": self.held().map(brief).collect::<Value>(),
            "unhealthy": self.unhealthy,
            "waiting": self.waiting,
        })
    }
}
