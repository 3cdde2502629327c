//! An apply under way: how far each phase is, and what waits on what.

use std::collections::BTreeMap;

use phasegate_plan::{Open, Outcome, State, Tally};

use crate::paint::{Colour, Paint};

const BAR_WIDTH: usize = 20;
const REASONS_PER_PHASE: usize = 3;

/// A bar for each phase, with the first few reasons for what is unfinished.
pub fn progress(cluster: &str, outcome: &Outcome, paint: Paint) -> Vec<String> {
    let mut lines = vec![paint.with(Colour::Bold, cluster)];
    for (phase, Tally { done, total }) in &outcome.tallies {
        let filled = BAR_WIDTH * done / total.max(&1);
        let bar = paint.with(if done == total { Colour::Green } else { Colour::Yellow }, &"█".repeat(filled));
        lines.push(format!(
            "  {phase:9} {bar}{} {done}/{total}",
            paint.with(Colour::Dim, &"░".repeat(BAR_WIDTH - filled))
        ));

        let mut by_reason: BTreeMap<(State, &str), Vec<&Open>> = BTreeMap::new();
        for open in outcome.open.iter().filter(|open| open.phase == *phase) {
            by_reason.entry((open.state, &open.detail)).or_default().push(open);
        }
        for ((state, detail), objects) in by_reason.into_iter().take(REASONS_PER_PHASE) {
            let others =
                if objects.len() > 1 { format!(" and {} more", objects.len() - 1) } else { String::new() };
            let colour = if state == State::Failed { Colour::Red } else { Colour::Dim };
            lines.push(
                paint.with(colour, &format!("    {}{others}: {}", objects[0].id, detail.replace('\n', " "))),
            );
        }
    }
    lines
}
