//! Which steps may be written now, given how far each has come.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::order::{Rule, Until, Wait};
use crate::{Phase, Plan};

/// How far a step has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// Still to be written, but not now: it failed, or is being deleted.
    Stalled,
    /// To be written as soon as its waits allow.
    Due,
    /// On the server, and not yet seen healthy.
    Written,
    /// Seen healthy since it last changed.
    Healthy,
}

impl Standing {
    fn meets(self, until: Until) -> bool {
        self >= if until == Until::Written { Self::Written } else { Self::Healthy }
    }
}

/// A plan's waits, read against how far each step has come.
pub struct Schedule<'a> {
    plan: &'a Plan,
    /// By node. A gate is `Healthy` once open.
    standing: Vec<Standing>,
    unmet: Vec<usize>,
    writable: BinaryHeap<Reverse<(Phase, usize)>>,
}

impl<'a> Schedule<'a> {
    /// `steps` has one standing for each of the plan's steps.
    pub fn new(plan: &'a Plan, steps: Vec<Standing>) -> Self {
        let mut standing = steps;
        for gate in plan.steps.len()..plan.graph.waits.len() {
            let is_open = plan.graph.waits[gate].iter().all(|wait| standing[wait.on].meets(wait.until));
            standing.push(if is_open { Standing::Healthy } else { Standing::Stalled });
        }
        let unmet =
            |waits: &Vec<Wait>| waits.iter().filter(|wait| !standing[wait.on].meets(wait.until)).count();
        let mut schedule = Self {
            plan,
            unmet: plan.graph.waits.iter().map(unmet).collect(),
            standing,
            writable: BinaryHeap::new(),
        };
        (0..plan.steps.len()).for_each(|step| schedule.offer(step));
        schedule
    }

    /// The next step to write, in phase order.
    pub fn take(&mut self) -> Option<usize> {
        self.writable.pop().map(|Reverse((_, step))| step)
    }

    /// Notes that a step was written or became healthy, which may free others.
    pub fn advance(&mut self, node: usize, to: Standing) {
        let from = self.standing[node];
        self.standing[node] = to.max(from);
        for (dependent, until) in &self.plan.graph.dependents[node] {
            if to.meets(*until) && !from.meets(*until) {
                self.unmet[*dependent] = self.unmet[*dependent].saturating_sub(1);
                self.offer(*dependent);
            }
        }
    }

    /// Frees each registration that waits only for a backend that cannot be written while a webhook is down.
    /// The change to the registration may be the very thing that lets the backend through.
    pub fn free_registrations(&mut self, is_locked_out: impl Fn(usize) -> bool) {
        for step in (0..self.plan.steps.len()).filter(|step| self.plan.steps[*step].is_admission_rule()) {
            let locked_out = |wait: &Wait| {
                wait.rule == Rule::RegistrationFollowsBackend
                    && self.roots(wait).into_iter().any(&is_locked_out)
            };
            if self.unmet[step] > 0 && self.blockers(step).all(locked_out) {
                self.unmet[step] = 0;
                self.offer(step);
            }
        }
    }

    /// The waits that still hold a node.
    pub fn blockers(&self, node: usize) -> impl Iterator<Item = &'a Wait> {
        self.plan.graph.waits[node].iter().filter(|wait| !self.standing[wait.on].meets(wait.until))
    }

    /// The steps at the far end of a wait: those that hold it and wait for nothing themselves.
    pub fn roots(&self, wait: &Wait) -> Vec<usize> {
        let mut seen = std::collections::HashSet::from([wait.on]);
        let (mut open, mut roots) = (vec![wait.on], Vec::new());
        while let Some(node) = open.pop() {
            let is_waiting = self.unmet[node] > 0
                && (self.standing[node] == Standing::Due || self.plan.gate(node).is_some());
            if is_waiting {
                open.extend(self.blockers(node).map(|wait| wait.on).filter(|on| seen.insert(*on)));
            } else {
                roots.push(node);
            }
        }
        roots
    }

    fn offer(&mut self, node: usize) {
        match self.plan.steps.get(node) {
            _ if self.unmet[node] > 0 => {}
            None => self.advance(node, Standing::Healthy),
            Some(step) if self.standing[node] == Standing::Due => {
                self.standing[node] = Standing::Stalled;
                self.writable.push(Reverse((step.phase, node)));
            }
            Some(_) => {}
        }
    }
}
