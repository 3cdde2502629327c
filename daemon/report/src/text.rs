//! `diff` and `apply` for a person to read.

use std::collections::{BTreeMap, HashMap};

use phasegate_plan::{Action, Change, Open, State};

use crate::paint::{Colour, Paint};
use crate::takeover::is_plain_takeover;
use crate::{ClusterReport, Report, short_revision};

/// Whether a report says what would happen, with diffs, or what did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tense {
    /// For `diff`, and the question that `apply` asks.
    Planned,
    /// For the end of `apply`.
    Applied,
}

/// Each cluster's changes by phase, and a line that sums them up.
pub fn text(report: &Report, tense: Tense, paint: Paint) -> String {
    let revision = short_revision(&report.revision);
    report
        .clusters
        .iter()
        .map(|one| cluster(one, &revision, tense, paint).join("\n") + "\n")
        .collect::<Vec<_>>()
        .join("\n")
}

fn cluster(report: &ClusterReport, revision: &str, tense: Tense, paint: Paint) -> Vec<String> {
    let ClusterReport { name, error, outcome } = report;
    let open: HashMap<_, _> = outcome.open.iter().map(|open| (&open.id, open)).collect();
    let mut lines = Vec::new();
    let (mut phase, mut takeovers) = (None, 0);
    for change in &outcome.changes {
        if phase.replace(change.phase) != Some(change.phase) {
            lines.push(paint.with(Colour::Bold, &format!("{name}: {}", change.phase)));
        }
        let heading = heading(change, open.get(&change.id).copied(), paint);
        if tense == Tense::Applied {
            lines.push(heading);
        } else if is_plain_takeover(change) {
            // Hundreds of such diffs would hide the few that matter.
            takeovers += 1;
            lines.push(format!("{heading} {}", paint.with(Colour::Dim, "(taken over as it is)")));
        } else {
            lines.push(heading);
            lines.extend(change.diff().lines().map(|line| format!("    {}", diff_line(line, paint))));
        }
    }
    let changed: std::collections::HashSet<_> = outcome.changes.iter().map(|change| &change.id).collect();
    for open in outcome.open.iter().filter(|open| !changed.contains(&open.id)) {
        lines.push(format!("  {} {}", paint.with(Colour::Plain, open.id.as_str()), remark(open, paint)));
    }
    lines.extend(crate::violations::lines(name, &outcome.violations, paint));
    let is_done = |change: &&Change| {
        tense == Tense::Planned
            || change.error.is_none() && open.get(&change.id).is_none_or(|open| open.state != State::Waiting)
    };
    let summary = match (counts(outcome.changes.iter().filter(is_done), tense), error) {
        (Some(counts), None) if takeovers > 0 => {
            paint.with(Colour::Bold, &format!("{counts} ({takeovers} taken over with no other change)"))
        }
        (Some(counts), None) => paint.with(Colour::Bold, &counts),
        (Some(counts), Some(_)) => paint.with(Colour::Red, &format!("{counts}, with errors")),
        (None, None) => paint.with(Colour::Green, "no changes"),
        (None, Some(_)) if outcome.denial().is_some() => paint.with(Colour::Red, "denied"),
        (None, Some(_)) if tense == Tense::Planned => paint.with(Colour::Red, "could not be checked"),
        (None, Some(_)) => paint.with(Colour::Red, "failed"),
    };
    lines.push(format!("{} {summary}", paint.with(Colour::Bold, &format!("{name} at {revision}:"))));
    lines
}

/// Such as `2 to create, 1 held`. `None` if there is no change.
pub fn counts<'a>(changes: impl Iterator<Item = &'a Change>, tense: Tense) -> Option<String> {
    let mut counts: BTreeMap<Action, usize> = BTreeMap::new();
    changes.for_each(|change| *counts.entry(change.action).or_default() += 1);
    let phrase = |(action, count): (Action, usize)| match (action, tense) {
        (Action::Held, _) => format!("{count} held"),
        (_, Tense::Planned) => format!("{count} to {}", action.name()),
        (_, Tense::Applied) => format!("{count} {}ed", action.name().trim_end_matches('e')),
    };
    (!counts.is_empty()).then(|| counts.into_iter().map(phrase).collect::<Vec<_>>().join(", "))
}

fn heading(change: &Change, open: Option<&Open>, paint: Paint) -> String {
    let colour = match change.action {
        Action::Create => Colour::Green,
        Action::Update | Action::Restart => Colour::Yellow,
        Action::Recreate | Action::Delete => Colour::Red,
        Action::Held => Colour::Cyan,
    };
    let mut parts = vec![paint.with(colour, &format!("  {:8} {}", change.action.name(), change.id))];
    if change.drift {
        let by = if change.displaces.is_empty() {
            String::new()
        } else {
            format!(" by {}", change.displaces.join(", "))
        };
        parts.push(paint.with(Colour::Dim, &format!("(drift{by})")));
    }
    parts.extend(match (&change.error, open, &change.note) {
        (Some(error), ..) => Some(paint.with(Colour::Red, &format!("(rejected: {error})"))),
        (_, Some(open), _) => Some(remark(open, paint)),
        (.., Some(note)) if change.verified => Some(paint.with(Colour::Dim, &format!("({note})"))),
        (.., Some(note)) => Some(paint.with(Colour::Yellow, &format!("(unverified: {note})"))),
        _ => None,
    });
    parts.join(" ")
}

fn remark(open: &Open, paint: Paint) -> String {
    let colour = if open.state == State::Failed { Colour::Red } else { Colour::Yellow };
    let state = if open.state == State::Waiting { String::new() } else { format!("{}: ", open.state.name()) };
    paint.with(colour, &format!("({state}{})", open.detail))
}

fn diff_line(line: &str, paint: Paint) -> String {
    let colour = match line.as_bytes().first() {
        Some(b'+') => Colour::Green,
        Some(b'-') => Colour::Red,
        Some(b'@') => Colour::Dim,
        _ => Colour::Plain,
    };
    paint.with(colour, line)
}
