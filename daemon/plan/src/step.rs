//! One object of a plan, with everything that was inferred about it.

use std::borrow::Cow;
use std::sync::Arc;

use phasegate_manifest::{GroupKind, Object, ObjectId, Secrecy, digest, remove_pointer};
use serde_json::{Value, json};

use crate::names::MUTATING_WEBHOOKS;
use crate::order::Registration;
use crate::order::catalog::Catalog;
use crate::order::phases::Placement;
use crate::profile::{Profile, Role};
use crate::{Directives, Phase};

/// One object of a plan, with what planning worked out for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// As rendered, before anything is added for the server.
    pub object: Object,
    /// Changes whenever what we would send for it does.
    pub hash: String,
    /// Inferred, unless an annotation sets it.
    pub phase: Phase,
    /// Why it is in that phase.
    pub reason: String,
    /// Parsed once, so that a bad annotation fails the plan and not the write.
    pub directives: Directives,
    /// Whether it is the CNI's node agent.
    pub is_agent: bool,
    /// Whether an autoscaler in the same render targets it.
    pub autoscaled: bool,
    /// The ConfigMaps and Secrets whose change restarts it.
    pub restarts_with: Vec<usize>,
    /// The steps for which the server may answer differently once this one is written.
    pub affects: Vec<usize>,
    /// The CRD of its kind.
    pub definition: Option<usize>,
    pub(crate) profile: Arc<Profile>,
}

impl Step {
    /// Unique within its plan.
    pub fn id(&self) -> &ObjectId {
        &self.object.id
    }

    /// The version that git has it in, which need not be the server's preferred one.
    pub fn api_version(&self) -> &str {
        self.object.body.api_version()
    }

    /// A Job that is gone after it ran is not created again until git changes it.
    pub fn is_job(&self) -> bool {
        self.id().group_kind() == crate::names::JOB
    }

    /// Whether the API server admits it without asking any webhook.
    pub fn is_admission_rule(&self) -> bool {
        self.id().group() == crate::names::ADMISSION_GROUP
    }

    pub(crate) fn all(
        catalog: &Catalog<'_>,
        profiles: &[Cow<'_, Arc<Profile>>],
        placement: Placement,
        registrations: &[Registration],
    ) -> Vec<Self> {
        let placed = catalog.objects.iter().zip(profiles).zip(placement.phases).enumerate();
        let mut steps: Vec<_> = placed
            .map(|(at, ((object, profile), (phase, reason)))| Self {
                object: object.clone(),
                hash: String::new(),
                phase,
                reason,
                directives: Directives {
                    recreate: profile.directives.recreate || object.recreatable,
                    ..profile.directives.clone()
                },
                profile: Arc::clone(profile),
                is_agent: placement.agents.contains(&at),
                autoscaled: false,
                restarts_with: restarts_with(catalog, at, phase),
                affects: Vec::new(),
                definition: catalog.definition(at),
            })
            .collect();
        for (at, profile) in profiles.iter().enumerate() {
            if let Role::Autoscaler(id) = &profile.role
                && let Some(target) = catalog.index.get(id)
            {
                steps[*target].autoscaled = true;
            }
            let owner =
                steps[at].directives.owner.as_ref().and_then(|owner| catalog.index.get(owner).copied());
            for cause in steps[at].definition.into_iter().chain(owner) {
                steps[cause].affects.push(at);
            }
        }
        for Registration { at, covers, .. } in registrations {
            if steps[*at].id().group_kind() == MUTATING_WEBHOOKS {
                steps[*at].affects.extend(covers);
            }
        }
        let everything: Vec<_> = (0..steps.len()).filter(|at| !steps[*at].is_admission_rule()).collect();
        for step in &mut steps {
            if step.is_admission_rule() && step.id().kind().starts_with("MutatingAdmissionPolicy") {
                step.affects.clone_from(&everything);
            }
            step.hash = step.content_hash();
        }
        steps
    }

    /// The step of an object that is ordered just as this one's is.
    pub(crate) fn with_object(&self, object: Object) -> Self {
        let step = Self { object, ..self.clone() };
        Self { hash: step.content_hash(), ..step }
    }

    fn content_hash(&self) -> String {
        let Object { body, ignored, generated, secrecy, .. } = &self.object;
        let ciphertext = match secrecy {
            Secrecy::Sealed { ciphertext } => Some(ciphertext),
            _ => None,
        };
        if ignored.is_empty() && generated.is_empty() && !self.autoscaled && ciphertext.is_none() {
            return body.digest();
        }
        let mut stable = body.unpack().into_owned();
        generated.iter().rev().for_each(|pointer| drop(remove_pointer(&mut stable, pointer)));
        digest(&json!([stable, ignored, generated, self.autoscaled, ciphertext]))
    }
}

/// The workload that an autoscaler, Kubernetes' own or KEDA's, scales.
pub fn scale_target(id: &ObjectId, body: &Value) -> Option<ObjectId> {
    if !matches!(id.group_kind(), "HorizontalPodAutoscaler.autoscaling" | "ScaledObject.keda.sh") {
        return None;
    }
    let target = &body["spec"]["scaleTargetRef"];
    let kind = GroupKind::of(
        target["apiVersion"].as_str().unwrap_or("apps/v1"),
        target["kind"].as_str().unwrap_or("Deployment"),
    );
    Some(ObjectId::new(kind.as_str(), id.namespace(), target["name"].as_str()?))
}

fn restarts_with(catalog: &Catalog<'_>, at: usize, phase: Phase) -> Vec<usize> {
    let Object { id, component, .. } = &catalog.objects[at];
    let rolls = matches!(id.group_kind(), "Deployment.apps" | "DaemonSet.apps" | "StatefulSet.apps");
    let pods = catalog
        .workload(at)
        .filter(|_| rolls && component.restart_on_change.unwrap_or(phase == Phase::Network));
    let configuration = pods.into_iter().flat_map(|pods| &pods.configuration);
    configuration.filter_map(|(kind, name)| catalog.find(kind, id.namespace(), name)).collect()
}
