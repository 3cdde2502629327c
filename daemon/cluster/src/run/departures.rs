//! Finding the objects that left git.

use phasegate_manifest::ObjectId;
use phasegate_plan::prune::{Fate, holds_address_of};
use phasegate_plan::{Action, Change, Exposure, Fingerprint, Phase, Record, Rejection, Step, redact};
use serde_json::Value;

use super::Run;
use super::context::Context;
use super::failure::{Failure, Setback};
use crate::{ClusterError, Session};

/// An object that is in the inventory and not in the plan.
pub(super) struct Leaving {
    pub(super) record: Record,
    /// `None` if it is gone, or could not be read.
    pub(super) live: Option<Value>,
    basis: Option<Fingerprint>,
    /// `None` if it, or something that its fate depends on, could not be read.
    pub(super) fate: Option<Fate>,
    pub(super) failure: Option<Failure>,
    /// Whether its fate has been carried out.
    pub(super) is_done: bool,
}

impl Leaving {
    pub(super) fn doomed(&self) -> Option<&Value> {
        self.live.as_ref().filter(|_| self.fate == Some(Fate::Delete))
    }

    /// Whether it is about to be deleted, and until then makes the write of a step fail.
    pub(super) fn obstructs(&self, step: &Step, rejection: Option<&Rejection>) -> bool {
        self.doomed().is_some_and(|live| {
            step.id().group_kind() == "Service"
                && holds_address_of(live, &step.object.body.unpack())
                && rejection.is_none_or(Rejection::is_about_a_taken_address)
                || rejection.is_some_and(|one| one.blames(live))
        })
    }

    /// Its line in the outcome. `None` if it is only forgotten.
    pub(super) fn change(&self, id: &ObjectId) -> Option<Change> {
        let change = |action| Change {
            verified: self.fate.is_some(),
            ..Change::new(id.clone(), action, Phase::Prune, &self.record.component)
        };
        let error = self.failure.as_ref().map(|failure| failure.text.clone());
        match &self.fate {
            Some(Fate::Forget) => None,
            Some(Fate::Hold(hold)) => Some(Change { note: Some(hold.to_string()), ..change(Action::Held) }),
            Some(Fate::Release(hold)) => Some(Change {
                note: Some(format!("{hold}, so it stays and is no longer managed")),
                ..change(Action::Held)
            }),
            Some(Fate::Delete) | None => Some(Change { error, ..change(Action::Delete) }.showing(
                self.live.as_ref(),
                None,
                self.exposure(id),
            )),
        }
    }

    pub(super) fn exposure(&self, id: &ObjectId) -> Exposure {
        Exposure::of(id, self.record.encrypted)
    }

    /// The server's words about it, safe to show.
    pub(super) fn safe_text(&self, id: &ObjectId, text: &str) -> String {
        redact(text, self.exposure(id), &self.live.iter().collect::<Vec<_>>(), &Default::default())
    }

    pub(super) fn fail(&mut self, id: &ObjectId, setback: Setback) -> Result<(), ClusterError> {
        let rejection = setback.into_rejection()?;
        let text = self.safe_text(id, &rejection.message);
        let is_final = rejection.is_permanent();
        self.failure = Some(Failure::new(rejection, text, is_final, self.failure.as_ref()));
        Ok(())
    }
}

/// Whether a record only waits: for a late write to create its object, or for the one that we deleted to go.
pub(super) fn lingers(session: &Session, id: &ObjectId, record: &Record) -> bool {
    record.hash.is_none()
        && match session.live.get(id) {
            Some(seen) => record.live.as_ref().is_some_and(|deleted| deleted.uid == seen.fingerprint.uid),
            None => session.expects_late_writes() && session.live.unlisted(id.group_kind()).is_none(),
        }
}

impl Run {
    pub(super) async fn find_departures(&mut self, session: &mut Session) -> Result<(), ClusterError> {
        let plan = self.plan.clone();
        let cx = Context::new(session, &plan);
        let is_departing = |id: &ObjectId, record: &Record| {
            plan.find(id).is_none()
                && !self.suspended.contains(&record.component)
                && !lingers(session, id, record)
        };
        self.leaving.retain(|id, leaving| {
            leaving.is_done || session.inventory.get(id).is_some_and(|record| is_departing(id, record))
        });
        let fingerprint = |id: &ObjectId| cx.live.get(id).map(|seen| seen.fingerprint.clone());
        let needs_reading = |id: &ObjectId| {
            self.leaving.get(id).is_none_or(|leaving| {
                !leaving.is_done
                    && leaving.failure.as_ref().map_or(leaving.basis != fingerprint(id), Failure::is_due)
            })
        };
        let unread =
            session.inventory.records().filter(|(id, record)| is_departing(id, record) && needs_reading(id));
        let reads: Vec<_> =
            unread.map(|(id, record)| async move { Ok((id, record, cx.get(id, "").await)) }).collect();
        if reads.is_empty() && !self.are_fates_stale(&session.inventory) {
            return Ok(());
        }
        for (id, record, read) in cx.all(reads).await? {
            let failure = self.leaving.remove(id).and_then(|previous| previous.failure);
            let mut leaving = Leaving {
                record: record.clone(),
                live: None,
                basis: fingerprint(id),
                fate: None,
                failure,
                is_done: false,
            };
            match read {
                Ok(live) => (leaving.live, leaving.fate) = (live, Some(Fate::Forget)),
                Err(setback) => leaving.fail(id, setback)?,
            }
            self.leaving.insert(id.clone(), leaving);
        }
        self.decide_fates(session).await
    }
}
