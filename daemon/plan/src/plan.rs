//! One revision of one inventory, ordered and ready to be compared with a cluster.

use std::sync::Arc;

use phasegate_manifest::{
    Confirmation, Desired, Facts, Object, ObjectId, Problem, Problems, Redactor, set_pointer,
};

use crate::order::{Gate, Graph, Until, Wait};
use crate::step::Step;
use crate::{Phase, Planner, Schedule, Standing, names};

/// Which of a cluster's two inventories a plan is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    /// What runs in the cluster.
    Cluster,
    /// What makes the cluster, in the management cluster.
    Provision,
}

/// What a plan is a plan of.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    /// What the inventory records once the plan is in place.
    pub revision: String,
    /// Which of the cluster's two inventories.
    pub scope: Scope,
    /// Whether the cluster is to be torn down, which releases the holds on what provisioned it.
    pub decommission: bool,
    /// The cluster's facts, recorded once the plan's writes begin.
    pub facts: Facts,
}

/// The objects of one inventory at one revision, and the waits between them. It knows nothing of live state.
#[derive(Debug)]
pub struct Plan {
    /// What sets it apart from other plans with the same steps.
    pub subject: Subject,
    /// Everything else names a step by its index here. Plans that are alike share them.
    pub steps: Arc<[Arc<Step>]>,
    /// The held deletions that the cluster's file lets go ahead.
    pub confirmations: Vec<Confirmation>,
    /// Hides the values that were decrypted for it.
    pub decrypted: Redactor,
    /// What ordering found. Those of rendering are not among them.
    pub warnings: Vec<Problem>,
    /// Empty until the policies have been asked.
    pub rulings: crate::Rulings,
    pub(crate) graph: Arc<Graph>,
}

impl Plan {
    /// A plan by itself. A [`Planner`] makes many for less.
    pub fn new(subject: Subject, desired: Desired) -> Result<Self, Problems> {
        Planner::default().plan(subject, desired)
    }

    pub(crate) fn of(subject: Subject, desired: Desired, steps: Arc<[Arc<Step>]>, graph: Arc<Graph>) -> Self {
        let (Desired { confirmations, decrypted, .. }, warnings) = (desired, warnings(&steps, &graph));
        Self { subject, steps, confirmations, decrypted, warnings, rulings: crate::Rulings::default(), graph }
    }

    /// The plan again, if the cluster puts a kind that the repository does not define in another scope.
    pub fn rescoped(&self, is_namespaced: impl Fn(&str) -> Option<bool>) -> Option<Result<Self, Problems>> {
        let is_wrong = |step: &Step| {
            step.definition.is_none()
                && is_namespaced(step.id().group_kind()) == Some(step.id().namespace().is_none())
        };
        if !self.steps.iter().any(|step| is_wrong(step)) {
            return None;
        }
        let rescope = |step: &Step| {
            let mut object = step.object.clone();
            if is_wrong(step) {
                let namespace = object.id.namespace().is_none().then_some("default");
                object.edit(|body| set_pointer(body, "/metadata/namespace", namespace.into()));
                object.id = ObjectId::new(object.id.group_kind(), namespace, object.id.name());
            }
            object
        };
        let objects = self.steps.iter().map(|step| rescope(step)).collect();
        let (former, moved): (Vec<_>, Vec<_>) =
            self.steps.iter().filter(|step| is_wrong(step)).map(|step| (step.id(), rescope(step))).unzip();
        let rulings = self.rulings.rescoped(&former, &moved);
        let desired =
            Desired { objects, confirmations: self.confirmations.clone(), decrypted: self.decrypted.clone() };
        Some(Self::new(self.subject.clone(), desired).map(|plan| Self { rulings, ..plan }))
    }

    /// Changes whenever any step does.
    pub fn digest(&self) -> String {
        phasegate_manifest::digest(&self.steps.iter().map(|step| step.hash.as_str()).collect())
    }

    /// Whether applying `other` would do just the same. A working tree can change and keep its revision.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let same_step = |(a, b): (&Arc<Step>, &Arc<Step>)| {
            a.hash == b.hash && a.object.component == b.object.component && a.object.health == b.object.health
        };
        std::ptr::eq(self, other)
            || self.subject == other.subject
                && self.confirmations == other.confirmations
                && self.graph.waits == other.graph.waits
                && self.rulings.is_same_as(&other.rulings)
                && self.steps.iter().zip(other.steps.iter()).all(same_step)
    }

    /// The index of an object's step.
    pub fn find(&self, id: &ObjectId) -> Option<usize> {
        self.graph.index.get(id).copied()
    }

    /// The phase that users see: within `provision`, a step's own phase only orders it.
    pub fn phase(&self, step: usize) -> Phase {
        match self.subject.scope {
            Scope::Cluster => self.steps[step].phase,
            Scope::Provision => Phase::Provision,
        }
    }

    /// The waits of a step, or of a gate that a wait names.
    pub fn waits(&self, node: usize) -> &[Wait] {
        &self.graph.waits[node]
    }

    /// Whether anything waits until a step is healthy.
    pub fn is_awaited(&self, step: usize) -> bool {
        self.graph.dependents[step].iter().any(|(_, until)| *until == Until::Healthy)
    }

    /// The gate that a node stands for, unless it is a step.
    pub fn gate(&self, node: usize) -> Option<&Gate> {
        self.graph.gates.get(node.checked_sub(self.steps.len())?)
    }

    /// Completes "waits until …".
    pub fn describe(&self, wait: &Wait) -> String {
        match (self.gate(wait.on), wait.until) {
            (Some(gate), _) => gate.condition.clone(),
            (None, Until::Written) => format!("{} is written", self.steps[wait.on].id()),
            (None, Until::Healthy) => format!("{} is healthy", self.steps[wait.on].id()),
        }
    }

    /// Every step, by phase and after what it waits for within its phase.
    pub fn in_order(&self) -> &[usize] {
        self.graph.sequence.get_or_init(|| {
            let mut schedule = Schedule::new(self, vec![Standing::Due; self.steps.len()]);
            let mut order = Vec::new();
            while let Some(step) = schedule.take() {
                schedule.advance(step, Standing::Healthy);
                order.push(step);
            }
            order.sort_by_key(|step| self.steps[*step].phase);
            order
        })
    }
}

fn warnings(steps: &[Arc<Step>], graph: &Graph) -> Vec<Problem> {
    let blocking =
        graph.registrations.iter().filter(|registration| registration.blocks_state).map(|registration| {
            let Object { id, origin, .. } = &steps[registration.at].object;
            origin
                .problem(format!("while {id} is down, phasegate cannot write its Lease or inventory"))
                .remedy(format!(
                    "leave the namespace {} out with a namespaceSelector",
                    names::STATE_NAMESPACE
                ))
        });
    let owned = steps.iter().filter(|step| step.profile.has_owner_references).map(|step| &step.object).map(
        |object| {
            let problem = format!(
                "{}: ownerReferences are not applied, since a stale uid would get it deleted",
                object.id
            );
            object
                .origin
                .at("/metadata/ownerReferences")
                .problem(problem)
                .remedy(format!("use the annotation {}", names::OWNER))
        },
    );
    let mut warnings: Vec<_> = blocking.chain(owned).collect();
    warnings.dedup();
    warnings
}
