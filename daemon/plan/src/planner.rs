//! Making plans, and sharing between them all that is alike.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use phasegate_manifest::{Desired, Object, Problems, in_parallel};

use crate::order::Graph;
use crate::profile::Profile;
use crate::{Plan, Step, Subject};

/// A fleet has a few sorts of cluster, and this many are remembered.
const PRECEDENTS: usize = 16;
/// How many of a render's ids are looked up to tell how near a precedent is.
const SAMPLES: usize = 32;

/// Plans the clusters of one revision. A plan is the same whatever was planned before; only its cost differs.
#[derive(Default)]
pub struct Planner {
    own: Precedents,
    earlier: Precedents,
}

/// The latest plans of a [`Planner`], newest first. Cheap to clone.
#[derive(Clone, Default)]
pub struct Precedents(Arc<Mutex<Vec<Precedent>>>);

#[derive(Clone)]
struct Precedent {
    steps: Arc<[Arc<Step>]>,
    graph: Arc<Graph>,
}

impl Planner {
    /// For the revision after the one that left these.
    pub fn after(earlier: Precedents) -> Self {
        Self { own: Precedents::default(), earlier }
    }

    /// They grow as it plans.
    pub fn precedents(&self) -> Precedents {
        self.own.clone()
    }

    /// Orders and hashes the objects, or says all that is wrong with them.
    pub fn plan(&self, subject: Subject, mut desired: Desired) -> Result<Plan, Problems> {
        let objects = std::mem::take(&mut desired.objects);
        let nearest = self.nearest(&objects);
        let known = |at: usize| nearest.as_ref()?.step(at, &objects[at]);
        let mut problems = Problems::default();
        let profiles = profiles(&objects, known, &mut problems);
        let made = match nearest.as_ref().filter(|nearest| nearest.orders(&objects, &profiles)) {
            Some(Precedent { steps, graph }) => {
                let follow = |(object, step): (Object, &Arc<Step>)| match step.object == object {
                    true => step.clone(),
                    false => Arc::new(step.with_object(object)),
                };
                Precedent {
                    steps: objects.into_iter().zip(steps.iter()).map(follow).collect(),
                    graph: graph.clone(),
                }
            }
            None => {
                let Some((graph, steps)) = problems.collect(Graph::infer(&objects, &profiles)) else {
                    return Err(problems);
                };
                let share = |(at, step): (usize, Step)| {
                    known(at).filter(|known| ***known == step).cloned().unwrap_or_else(|| Arc::new(step))
                };
                Precedent {
                    steps: steps.into_iter().enumerate().map(share).collect(),
                    graph: Arc::new(graph),
                }
            }
        };
        problems.or(())?;
        self.own.put_first(&made);
        Ok(Plan::of(subject, desired, made.steps, made.graph))
    }

    fn nearest(&self, objects: &[Object]) -> Option<Precedent> {
        let nearness = |precedent: &Precedent| {
            let samples = objects.iter().enumerate().step_by(objects.len().div_ceil(SAMPLES).max(1));
            let known = samples
                .filter_map(|(at, object)| Some(precedent.step(at, object)?.object.body == object.body));
            let score: usize = known.map(|is_same| 1 + usize::from(is_same)).sum();
            (score, precedent.steps.len() == objects.len())
        };
        let mut candidates = self.own.all().clone();
        candidates.extend(self.earlier.all().iter().cloned());
        // Of equals, the last wins.
        candidates.into_iter().rev().max_by_key(nearness)
    }
}

impl Precedents {
    fn all(&self) -> MutexGuard<'_, Vec<Precedent>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn put_first(&self, made: &Precedent) {
        let mut all = self.all();
        let outdated: Vec<_> = all.extract_if(.., |other| Arc::ptr_eq(&other.graph, &made.graph)).collect();
        if !made.steps.is_empty() {
            all.insert(0, made.clone());
        }
        all.truncate(PRECEDENTS);
        // Freeing a plan takes long, so others need not wait for it.
        drop((all, outdated));
    }
}

impl Precedent {
    /// The step with an object's id, which is mostly in the same place.
    fn step(&self, at: usize, object: &Object) -> Option<&Arc<Step>> {
        let in_place = self.steps.get(at).filter(|step| *step.id() == object.id);
        in_place.or_else(|| Some(&self.steps[*self.graph.index.get(&object.id)?]))
    }

    /// Whether ordering the objects would give this same graph.
    fn orders(&self, objects: &[Object], profiles: &[Cow<'_, Arc<Profile>>]) -> bool {
        let is_alike = |((step, new), profile): ((&Arc<Step>, &Object), &Cow<'_, Arc<Profile>>)| {
            let old = &step.object;
            step.profile == **profile
                && (&old.id, &old.component, &old.also_in, &old.after, old.recreatable)
                    == (&new.id, &new.component, &new.also_in, &new.after, new.recreatable)
        };
        self.steps.len() == objects.len() && self.steps.iter().zip(objects).zip(profiles).all(is_alike)
    }
}

/// Only a body that no precedent has is read. One that had problems never became a precedent.
fn profiles<'a>(
    objects: &[Object],
    known: impl Fn(usize) -> Option<&'a Arc<Step>>,
    problems: &mut Problems,
) -> Vec<Cow<'a, Arc<Profile>>> {
    let unchanged = |at: usize| known(at).filter(|step| step.object.body == objects[at].body);
    let kept: Vec<_> = (0..objects.len()).map(unchanged).collect();
    let new: Vec<_> = objects.iter().zip(&kept).filter(|(_, kept)| kept.is_none()).collect();
    let read = in_parallel(&new, |(object, _)| {
        let mut problems = Problems::default();
        (Arc::new(Profile::read(object, &mut problems)), problems)
    });
    let mut read = read.into_iter().map(|(profile, found)| {
        problems.0.extend(found.0);
        Cow::Owned(profile)
    });
    kept.iter()
        .filter_map(|kept| kept.map(|step| Cow::Borrowed(&step.profile)).or_else(|| read.next()))
        .collect()
}

#[cfg(test)]
mod tests;
