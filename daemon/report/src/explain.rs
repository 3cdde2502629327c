//! Why each object is in its phase, and what it waits for.

use std::collections::BTreeSet;

use phasegate_plan::{Plan, Until};
use serde_json::{Value, json};

use crate::paint::{Colour, Paint};

/// Some steps of a plan.
pub type Selection<'a> = (&'a Plan, Vec<usize>);

/// The steps under their phases, each with its source, reason and waits.
pub fn text(selections: &[Selection<'_>], paint: Paint) -> String {
    let mut lines = Vec::new();
    let mut phase = None;
    for (plan, at) in steps(selections) {
        let step = &plan.steps[at];
        if phase.replace(plan.phase(at)) != Some(plan.phase(at)) {
            lines.push(paint.with(Colour::Bold, plan.phase(at).name()));
        }
        let source = format!("{}, component {}", step.object.origin.location(), step.object.component.name);
        lines.push(format!(
            "  {}  {}",
            paint.with(Colour::Cyan, step.id().as_str()),
            paint.with(Colour::Dim, &source)
        ));
        let patches = step.object.patched_by.iter().map(|patch| format!("patched by {}", patch.location()));
        let waits = waits(plan, at).into_iter().map(|wait| format!("waits until {wait}"));
        let details =
            [format!("in {}, because {}", step.phase, step.reason)].into_iter().chain(patches).chain(waits);
        lines.extend(details.map(|detail| paint.with(Colour::Plain, &format!("    {detail}"))));
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

/// An array with an entry for each step.
pub fn json(selections: &[Selection<'_>]) -> Value {
    let describe = |(plan, at): (&Plan, usize)| {
        let object = &plan.steps[at].object;
        json!({
            "id": object.id,
            "phase": plan.phase(at),
            "reason": plan.steps[at].reason,
            "component": object.component.name,
            "source": object.origin.location().to_string(),
            "patchedBy": object.patched_by.iter().map(|patch| patch.location().to_string()).collect::<Value>(),
            "waitsUntil": waits(plan, at),
        })
    };
    steps(selections).map(describe).collect()
}

/// A flowchart whose arrows run from what is waited for to what waits. A thick arrow waits for health.
pub fn mermaid(selections: &[Selection<'_>]) -> String {
    let mut lines = vec!["flowchart LR".to_owned()];
    for (number, (plan, selected)) in selections.iter().enumerate() {
        let mut nodes: BTreeSet<usize> = selected.iter().copied().collect();
        let (mut open, mut arrows) = (selected.clone(), Vec::new());
        while let Some(node) = open.pop() {
            for wait in plan.waits(node) {
                let arrow = if wait.until == Until::Healthy { "==>" } else { "-->" };
                arrows.push(format!("  n{number}_{} {arrow} n{number}_{node}", wait.on));
                open.extend(nodes.insert(wait.on).then_some(wait.on));
            }
        }
        let drawn: Vec<_> = plan.in_order().iter().filter(|at| nodes.contains(at)).collect();
        for group in drawn.chunk_by(|a, b| plan.phase(**a) == plan.phase(**b)) {
            lines.push(format!("  subgraph {}", plan.phase(*group[0])));
            lines.extend(
                group
                    .iter()
                    .map(|at| format!("    n{number}_{at}[\"{}\"]", label(plan.steps[**at].id().as_str()))),
            );
            lines.push("  end".into());
        }
        let gates = nodes.iter().filter_map(|node| Some((node, plan.gate(*node)?)));
        lines.extend(
            gates.map(|(node, gate)| format!("  n{number}_{node}{{{{\"{}\"}}}}", label(&gate.condition))),
        );
        arrows.sort();
        arrows.dedup();
        lines.extend(arrows);
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

fn label(text: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || " ./-_:'".contains(character);
    text.chars()
        .map(
            |character| {
                if is_plain(character) { character.to_string() } else { format!("#{};", character as u32) }
            },
        )
        .collect()
}

fn steps<'a>(selections: &'a [Selection<'a>]) -> impl Iterator<Item = (&'a Plan, usize)> {
    selections.iter().flat_map(|(plan, selected)| selected.iter().map(move |at| (*plan, *at)))
}

fn waits(plan: &Plan, at: usize) -> Vec<String> {
    let mut seen = BTreeSet::new();
    plan.waits(at).iter().map(|wait| plan.describe(wait)).filter(|text| seen.insert(text.clone())).collect()
}
