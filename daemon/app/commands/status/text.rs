//! `status` for a person to read.

use phasegate_cluster::Suspension;
use phasegate_plan::{Action, Change};
use phasegate_report::{Tense, counts, printable, short_revision, table};

use super::cluster::Status;

const DETAILS_PER_CLUSTER: usize = 20;

pub fn overview(statuses: &[Status]) -> String {
    let header = ["CLUSTER", "REVISION", "STATE", "HEALTH", "DRIFT"].map(str::to_owned).into();
    table(&[header].into_iter().chain(statuses.iter().map(row)).collect::<Vec<_>>())
}

fn row(status: &Status) -> Vec<String> {
    let revision = status.head.revision.as_deref().map_or("-".to_owned(), short_revision);
    let drift = if status.error.is_some() { "-".to_owned() } else { status.drift().count().to_string() };
    vec![status.name.clone(), revision, status.state().to_owned(), status.health().to_owned(), drift]
}

/// Empty if there is nothing to add to the cluster's row.
pub fn details(status: &Status) -> String {
    let mut lines = [of_cluster(status), of_objects(status)].concat();
    if lines.len() > DETAILS_PER_CLUSTER {
        let more = lines.split_off(DETAILS_PER_CLUSTER).len();
        lines.push(format!("and {more} more; -o json lists all"));
    }
    if lines.is_empty() {
        return String::new();
    }
    printable(&format!("\n{}\n  {}\n", status.name, lines.join("\n  ")))
}

fn of_cluster(Status { head, control, place, pause, unmade, .. }: &Status) -> Vec<String> {
    let mut lines =
        Vec::from_iter(head.problem.iter().map(|problem| format!("the daemon reports: {problem}")));
    lines.extend([pause, &place.hold, unmade].into_iter().flatten().cloned());
    lines.extend(control.pin.iter().map(|pin| format!("pinned to {} until `resume`", short_revision(pin))));
    lines.extend(control.suspension.iter().map(|suspension| suspended("the cluster", suspension)));
    for (name, suspension) in &control.components {
        lines.push(suspended(&format!("the component {name}"), suspension));
    }
    lines
}

fn of_objects(status: &Status) -> Vec<String> {
    let rejected = |change: &Change| {
        let error = change.error.as_ref()?;
        let reported = status.head.problem.as_deref().unwrap_or_default();
        let is_news = !reported.contains(&format!("{}: {error}", change.id));
        is_news.then(|| format!("{} is rejected: {error}", change.id))
    };
    let held =
        |change: &Change| format!("{} is held: {}", change.id, change.note.as_deref().unwrap_or_default());
    let mut lines: Vec<_> = status.changes.iter().filter_map(rejected).collect();
    for open in &status.unhealthy {
        lines.push(format!("{} is {}: {}", open.id, open.state.name(), open.detail));
    }
    lines.extend(status.drift().map(drifted).chain(status.held().map(held)));
    lines.extend(counts(status.pending(), Tense::Planned));
    if status.head.revision.is_some() {
        lines.extend(status.waiting.iter().map(|open| format!("{}: {}", open.id, open.detail)));
    }
    lines
}

fn suspended(what: &str, Suspension { reason, since, until }: &Suspension) -> String {
    let until = until.map(|until| format!(" until {until:.0}")).unwrap_or_default();
    format!("{what} is suspended since {since:.0}{until}: {}", reason.as_deref().unwrap_or("no reason given"))
}

fn drifted(change: &Change) -> String {
    match (change.action, change.displaces.as_slice()) {
        (Action::Create, _) => format!("{} was deleted", change.id),
        (_, []) => format!("{} was changed", change.id),
        (_, managers) => format!("{} was changed by {}", change.id, managers.join(", ")),
    }
}
