//! A run's state, put into words.

use std::collections::HashMap;

use phasegate_manifest::Secrecy;
use phasegate_plan::prune::confirms;
use phasegate_plan::{Action, Change, Open, Outcome, Phase, Schedule, Standing, State, Wait};

use super::Run;
use super::departures::Leaving;
use super::examine::Verdict;
use crate::Session;

impl Run {
    pub(crate) fn outcome(&self, session: &Session) -> Outcome {
        let mut outcome =
            Outcome { refused: self.refused, warnings: self.all_warnings(), ..Outcome::default() };
        let schedule = self.schedule(&self.plan);
        let mut waits = Waits {
            run: self,
            schedule: &schedule,
            described: HashMap::new(),
            needed: vec![false; self.slots.len()],
        };
        let mut open: Vec<_> =
            (0..self.slots.len()).map(|at| self.open_step(session, at, &mut waits)).collect();
        if self.options.no_wait {
            let is_final_wait = |at: usize| self.standing(at) == Standing::Written && !waits.needed[at];
            open.iter_mut()
                .enumerate()
                .filter(|(at, _)| is_final_wait(*at))
                .for_each(|(_, open)| *open = None);
        }
        for at in self.plan.in_order() {
            let (slot, tally) = (&self.slots[*at], outcome.tallies.entry(self.plan.phase(*at)).or_default());
            (tally.done, tally.total) = (tally.done + usize::from(open[*at].is_none()), tally.total + 1);
            let error = slot.failure.as_ref().map(|failure| failure.text.clone());
            outcome.changes.extend(slot.change.clone().map(|change| Change {
                verified: change.verified && error.is_none(),
                error,
                ..*change
            }));
            outcome.open.extend(open[*at].take());
        }
        self.compare_bootstraps(&mut outcome.changes);
        self.add_departures(session, &mut outcome);
        self.add_violations(&mut outcome);
        let is_active = |open: &Open| matches!(open.state, State::Retrying | State::Progressing);
        let is_doomed = self.refused && outcome.open.iter().any(|open| open.state == State::Failed);
        let has_unchecked = self.wake.is_some() && !self.refused;
        outcome.settled = is_doomed || !outcome.open.iter().any(is_active) && !has_unchecked;
        outcome
    }

    fn all_warnings(&self) -> Vec<String> {
        let suspended = self
            .suspended
            .iter()
            .map(|name| format!("the component {name} is suspended, and is left as it is"));
        let of_steps = self.slots.iter().filter_map(|slot| slot.warning.clone());
        self.warnings.iter().cloned().chain(suspended).chain(of_steps).collect()
    }

    fn open_step(&self, session: &Session, at: usize, waits: &mut Waits<'_>) -> Option<Open> {
        let slot = &self.slots[at];
        let blocker = waits.schedule.blockers(at).next().filter(|_| self.standing(at) == Standing::Due);
        let (state, detail) =
            match (slot.finding.as_ref().map(|finding| &finding.verdict), &slot.failure, blocker) {
                (None, ..) => {
                    return self.open_for(
                        &session.inventory,
                        at,
                        slot.health.as_ref().filter(|_| !self.is_suspended(at))?,
                    );
                }
                (Some(Verdict::Leave), ..) => return None,
                (Some(Verdict::Terminating), ..) => {
                    (State::Progressing, "the old object is still being deleted".to_owned())
                }
                (_, _, Some(wait)) if !self.refused => (State::Waiting, waits.describe(at, wait)),
                (_, Some(failure), _) => failure.state(),
                _ if self.refused => (
                    State::Waiting,
                    "not written, since something else in the same commit is refused".to_owned(),
                ),
                _ => (State::Progressing, "to be written".to_owned()),
            };
        Some(Open { id: self.plan.steps[at].id().clone(), phase: self.plan.phase(at), state, detail })
    }

    fn add_departures(&self, session: &Session, outcome: &mut Outcome) {
        let may_prune = self.may_prune();
        let is_sealed =
            self.plan.steps.iter().any(|step| matches!(step.object.secrecy, Secrecy::Sealed { .. }));
        let is_unfinished = |leaving: &Leaving| !leaving.is_done && leaving.doomed().is_some();
        let is_waited_for = may_prune && self.leaving.values().any(is_unfinished);
        for (id, leaving) in &self.leaving {
            let state = match &leaving.failure {
                Some(failure) => Some(failure.state()),
                None if is_unfinished(leaving) => {
                    Some((State::Waiting, "deleted once the rest is done".to_owned()))
                }
                None if is_waited_for && leaving.doomed().is_some() && session.live.get(id).is_some() => {
                    Some((State::Progressing, "its finalizers are still running".to_owned()))
                }
                None => None,
            };
            if let Some(change) = leaving.change(id) {
                let tally = outcome.tallies.entry(Phase::Prune).or_default();
                (tally.done, tally.total) = (tally.done + usize::from(state.is_none()), tally.total + 1);
                // A generator's name holds a hash of its content, which is not known without the key.
                let note = Some("an encrypted input may still define it".to_owned());
                let is_doubtful = is_sealed && leaving.record.encrypted && change.action == Action::Delete;
                outcome.changes.push(if is_doubtful {
                    Change { verified: false, note, ..change }
                } else {
                    change
                });
            }
            outcome.open.extend(state.map(|(state, detail)| Open {
                id: id.clone(),
                phase: Phase::Prune,
                state,
                detail,
            }));
        }
        let recreated = outcome
            .changes
            .iter()
            .filter(|change| change.action == Action::Recreate)
            .map(|change| &change.id);
        let ids: Vec<_> = self.leaving.keys().chain(recreated).collect();
        let matching = self
            .plan
            .confirmations
            .iter()
            .filter(|confirmation| ids.iter().any(|id| confirms(confirmation, id)));
        outcome.confirmed = matching.map(|confirmation| confirmation.pattern.clone()).collect();
    }
}

/// Says what waits on what. Many steps wait for the same gate, so each is worked out once.
struct Waits<'a> {
    run: &'a Run,
    schedule: &'a Schedule<'a>,
    described: HashMap<Wait, String>,
    /// By step, whether another waits for it.
    needed: Vec<bool>,
}

impl Waits<'_> {
    fn describe(&mut self, at: usize, first: &Wait) -> String {
        let plan = &self.run.plan;
        for wait in self.schedule.blockers(at) {
            self.described.entry(*wait).or_insert_with(|| {
                let roots = self.schedule.roots(wait);
                roots.iter().for_each(|root| self.needed[*root] = true);
                let cause = roots
                    .iter()
                    .min()
                    .filter(|root| **root != wait.on)
                    .map(|root| format!(" ({})", plan.steps[*root].id()));
                format!("waits until {}{}", plan.describe(wait), cause.unwrap_or_default())
            });
        }
        self.described[first].clone()
    }
}
