//! Dry-running the write of an object that exists.

use phasegate_manifest::{Json, MASK};
use phasegate_plan::prune::recreation_hold;
use phasegate_plan::{Action, Change, Difference, Fingerprint, Intent, Managers, Rejection, scale_target};
use serde_json::Value;

use super::context::{CONFLICT_ATTEMPTS, exposure};
use super::examine::{Case, Finding, Verdict};
use super::failure::Setback;
use super::{Mode, Trust};
use crate::api::Request;
use crate::query::Query;

impl Case<'_> {
    pub(super) async fn update(
        &self,
        finding: &mut Finding,
        live: &Value,
        attempt: usize,
    ) -> Result<(), Setback> {
        let (cx, step) = (self.cx, self.step());
        let resource = cx.resource(step)?;
        finding.circumstances.served_versions.clone_from(&resource.versions);
        finding.circumstances.owner = cx.owner(step, Some(live)).await?;
        finding.circumstances.autoscaled = self.is_autoscaled(live).await?;
        let intent = Intent::new(step, Some(live), &finding.circumstances);
        finding.deployers = intent.handover.iter().flat_map(|handover| handover.deployers.clone()).collect();
        let mut answer = match self.dry_run(&resource.path(step.api_version(), step.id()), &intent).await {
            Err(Setback::Rejected(rejection))
                if rejection.may_spare_a_replacement() && step.directives.recreate && intent.is_whole() =>
            {
                return self.recreate(finding, live, rejection).await;
            }
            answer => answer?,
        };
        // Otherwise what another writer did between the two requests would be shown as ours.
        if !Fingerprint::is_same_version(live, &answer) && attempt < CONFLICT_ATTEMPTS {
            return Err(Setback::Conflict);
        }
        let difference = Difference::between(live, &answer);
        finding.data_changes = Difference::in_data(live, &answer);
        self.hide_foreign_owner(live, &mut answer);
        finding.change = match difference {
            Difference::None | Difference::Ownership => None,
            Difference::Restart => Some(self.change(Action::Restart)),
            Difference::Content => Some(self.change(Action::Update).showing(
                Some(live),
                Some(&answer),
                exposure(step, self.record),
            )),
        }
        .map(|change| Change {
            verified: true,
            displaces: Managers::of(live).displaced(&answer),
            ..change
        });
        finding.answer = Some(answer);
        if difference == Difference::None && intent.handover.is_none() {
            finding.verdict = Verdict::Unchanged;
        }
        Ok(())
    }

    async fn dry_run(&self, path: &str, intent: &Intent) -> Result<Value, Setback> {
        let applied =
            self.cx.apply(&intent.body, |body| Request::apply(path, intent.manager, body).dry_run()).await;
        match (applied, intent.handover.as_ref().and_then(|handover| handover.predicted.as_ref())) {
            (Err(Setback::Rejected(rejection)), _) if rejection.is_schema_mismatch() => Err(rejection.into()),
            // Whatever else the plain dry run says may be down to the fields that the handover will remove.
            (Ok(_) | Err(Setback::Rejected(_)), Some(predicted)) => {
                self.cx.apply(predicted, |body| Request::replace(path, body).dry_run()).await
            }
            (applied, _) => applied,
        }
    }

    /// An immutable field is refused like any typo, so the test is whether a new object would be accepted.
    async fn recreate(
        &self,
        finding: &mut Finding,
        live: &Value,
        rejection: Rejection,
    ) -> Result<(), Setback> {
        let (cx, step) = (self.cx, self.step());
        let collection = cx.resource(step)?.collection(step.api_version(), step.id().namespace());
        let replacement = Intent::replacement(step, live, &finding.circumstances);
        let probe =
            |body: &Value| Request::create(&collection, body).query("fieldValidation", "Strict").dry_run();
        match cx.apply(&replacement, probe).await {
            Err(Setback::Conflict) if !rejection.is_schema_mismatch() => {}
            Err(Setback::Conflict) => return Err(rejection.into()),
            Err(setback) => return Err(setback),
            Ok(_) => return Err(Setback::Conflict),
        }
        let hold = match recreation_hold(cx.plan, step, live) {
            None => self.bystanders.objection(step.id(), live).await?,
            hold => hold,
        };
        let (verdict, action) = if hold.is_some() {
            (Verdict::Leave, Action::Held)
        } else {
            (Verdict::Recreate, Action::Recreate)
        };
        let note = hold.map(|hold| format!("it must be recreated to change, and {hold}"));
        finding.data_changes = Difference::in_data(live, &replacement) && note.is_none();
        (finding.verdict, finding.change) =
            (verdict, Some(Change { verified: true, note, ..self.unverified(action, Some(live)) }));
        Ok(())
    }

    /// Whether something outside the repository sets the replicas. `kubectl scale` is drift, not an autoscaler.
    async fn is_autoscaled(&self, live: &Value) -> Result<bool, Setback> {
        let (cx, step) = (self.cx, self.step());
        let replicas = step.object.body.unpack()["spec"]["replicas"].clone();
        if step.autoscaled || !replicas.is_number() || replicas == live["spec"]["replicas"] {
            return Ok(false);
        }
        let scalers = Managers::of(live).scalers();
        let mut is_autoscaled =
            scalers.iter().any(|manager| manager.contains("autoscaler") || manager.starts_with("keda"));
        if let (false, Ok(resource)) =
            (scalers.is_empty(), cx.discovery.resource("HorizontalPodAutoscaler.autoscaling"))
        {
            let query = Query { namespace: step.id().namespace().map(str::to_owned), ..Query::all(resource) };
            // One that we applied and that no longer targets it in git is on its way out.
            let counts = |scaler: &Value| {
                !Managers::include_us(scaler)
                    && scale_target(&resource.identify(scaler), scaler).as_ref() == Some(step.id())
            };
            query.list(cx.api, |scaler| is_autoscaled |= counts(&scaler)).await?;
        }
        Ok(is_autoscaled)
    }

    /// A stranger could name any object as an owner just to read its uid.
    fn hide_foreign_owner(&self, live: &Value, answer: &mut Value) {
        let references = answer.pointer_mut("/metadata/ownerReferences").and_then(Value::as_array_mut);
        for reference in
            references.into_iter().flatten().filter(|_| self.mode == Mode::Preview(Trust::Stranger))
        {
            if !live["metadata"]["ownerReferences"].items().contains(reference) {
                reference["uid"] = MASK.into();
            }
        }
    }
}
