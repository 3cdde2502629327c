//! A review as a pull request's comment, which always fits the forge.

mod contents;
mod diffs;
mod escape;
mod lists;
mod merged;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use phasegate_plan::Action;

use self::contents::Group;
use self::diffs::Chosen;
use self::escape::code;
use self::lists::{Item, bullets, fold, list, names_up_to, titled};
pub use self::merged::{Arrival, Progress, merged};
use crate::review::{DangerKind, Review};
use crate::short_revision;

/// The smallest limit of any forge, and one in which every review fits with room to spare.
pub const SMALLEST_LIMIT: usize = 65_536;

/// How many items of a list are shown, in the order in which each is tried.
const LIST_LENGTHS: [usize; 6] = [usize::MAX, 500, 100, 25, 3, 0];
/// Rows of the table that are never collapsed.
const FEWEST_ROWS: usize = 5;
/// For the note of what was cut, and the counts that change with the choice of diffs.
const SPARE: usize = 2000;

/// A review's comment, and its verdict as plain text.
pub struct Markdown {
    /// One line, for a commit status.
    pub verdict: String,
    /// The comment.
    pub text: String,
}

/// Within `limit` bytes: diffs are cut first, and then lists become counts. The verdict and every kind of danger stay.
pub fn markdown(review: &Review, limit: usize) -> Markdown {
    let dangers = contents::dangers(review);
    let page = Page {
        review,
        groups: contents::groups(review),
        dangers: contents::danger_items(review, &dangers),
        images: contents::image_items(review),
        apart: contents::apart_items(review),
    };
    let room = |most: usize| limit.checked_sub(page.write(most, &Chosen::default()).len() + SPARE);
    let (most, mut room) =
        LIST_LENGTHS.iter().find_map(|most| Some((*most, room(*most)?))).unwrap_or_default();
    loop {
        let text = page.write(most, &Chosen::within(page.shown_groups(most), room));
        if text.len() <= limit || room == 0 {
            return Markdown { verdict: page.verdict(), text };
        }
        room /= 2;
    }
}

struct Page<'a> {
    review: &'a Review,
    groups: Vec<Group<'a>>,
    dangers: BTreeMap<DangerKind, Vec<Item<'a>>>,
    images: Vec<Item<'a>>,
    apart: Vec<Item<'a>>,
}

impl<'a> Page<'a> {
    fn write(&self, most: usize, diffs: &Chosen) -> String {
        let sign = match self.dangers.keys().next() {
            Some(worst) if worst.fails() => "❌",
            Some(DangerKind::Warning) | None => "✅",
            Some(_) => "⚠️",
        };
        let commit = |revision: &str| code(&short_revision(revision));
        let base = self.review.base.as_deref().map(|base| format!(" merged into {}", commit(base)));
        let planned = format!("{}{}", commit(&self.review.revision), base.unwrap_or_default());
        let mut text = format!("### {sign} {}\n\nPlanned for {planned}.", self.verdict());
        match (self.review.untouched, self.groups.is_empty()) {
            (0, _) => {}
            (count, true) => text += &format!(" It renders {} as the base does.", plural(count, "cluster")),
            (count, false) => text += &format!(" It leaves {} alone.", plural(count, "other cluster")),
        }
        text += &format!("\n{}", self.table(most));
        if !self.dangers.is_empty() {
            text += "\n#### Dangers\n\n";
        }
        for (kind, items) in &self.dangers {
            let sign = if kind.fails() { "❌ " } else { "" };
            text += &titled(&format!("{sign}**{}**", kind.title()), items, most);
        }
        if !self.images.is_empty() {
            text += &format!("\n#### Images\n\n{}", list(&self.images, most));
        }
        text += &diffs::section(self.shown_groups(most), diffs, most, self.groups.len() == 1);
        if !self.apart.is_empty() {
            let summary =
                format!("{} that this change did not cause", plural(self.apart.len(), "difference"));
            text += &format!("\n#### Set apart\n\n{}", fold(&summary, &bullets(&self.apart, most)));
        }
        text + &cuts(diffs.cut, most)
    }

    fn shown_groups(&self, most: usize) -> &[Group<'a>] {
        &self.groups[..self.groups.len().min(most.max(FEWEST_ROWS))]
    }

    fn verdict(&self) -> String {
        let (mut objects, mut clusters) = (BTreeSet::new(), BTreeSet::new());
        for cluster in &self.review.clusters {
            for change in cluster.changes.iter().filter(|change| change.action != Action::Held) {
                objects.insert(&change.id);
                clusters.insert(&cluster.name);
            }
        }
        let changes = match objects.len() {
            0 if self.groups.iter().any(|group| group.remark == Some(DangerKind::Unverified)) => {
                "Changes no object that could be checked".to_owned()
            }
            0 => "Changes no object".to_owned(),
            count => format!("Changes {} on {}", plural(count, "object"), plural(clusters.len(), "cluster")),
        };
        let kinds = self.dangers.iter().filter(|(kind, _)| **kind != DangerKind::Warning);
        match kinds.clone().next() {
            Some((DangerKind::Conflict, _)) => "This conflicts with the base branch".into(),
            Some((DangerKind::Unrenderable, _)) => "This does not render".into(),
            Some((DangerKind::Rejected, items)) => {
                let objects: BTreeSet<_> = items.iter().map(|item| item.object).collect();
                format!("The server rejects {}", plural(objects.len(), "object"))
            }
            Some((DangerKind::Unchecked, _)) => "This could not be checked".into(),
            Some((worst, _)) if worst.fails() => worst.title().into(),
            Some(_) => format!("{changes}, with {} of danger", plural(kinds.count(), "kind")),
            None => changes,
        }
    }

    fn table(&self, most: usize) -> String {
        if self.groups.is_empty() {
            return String::new();
        }
        let changes = self.groups.iter().flat_map(|group| &group.changes);
        let mut actions = BTreeSet::from([Action::Create, Action::Update, Action::Delete]);
        actions.extend(changes.map(|(change, _)| change.action));
        let titles = actions.iter().map(|action| action.name().split_at(1));
        let titles: String =
            titles.map(|(first, rest)| format!(" {}{rest} |", first.to_uppercase())).collect();
        let mut text = format!("\n| Cluster |{titles}\n|:--|{}\n", "--:|".repeat(actions.len()));
        let shown = self.shown_groups(most);
        for Group { names: clusters, changes, remark } in shown {
            let is_unknown = remark.is_some_and(|kind| kind.fails() || kind == DangerKind::Unverified);
            let cell = |action: &Action| match changes.iter().filter(|(one, _)| one.action == *action).count()
            {
                0 if is_unknown => " ? |".to_owned(),
                count => format!(" {} |", number(count)),
            };
            let remark = remark.map(|kind| format!(" ({})", kind.title().to_lowercase())).unwrap_or_default();
            text += &format!(
                "| {}{remark} |{}\n",
                names_up_to(clusters, most),
                actions.iter().map(cell).collect::<String>()
            );
        }
        match self.groups[shown.len()..].iter().map(|group| group.names.len()).sum() {
            0 => text,
            rest => text + &format!("\n*{}, not listed.*\n", plural(rest, "more cluster")),
        }
    }
}

fn cuts(diffs: usize, most: usize) -> String {
    let diffs = (diffs > 0).then(|| format!("{} shortened or left out", plural(diffs, "diff")));
    let lists = (most < usize::MAX).then(|| "long lists collapsed to counts".to_owned());
    match Vec::from_iter(diffs.into_iter().chain(lists)).join(", and ") {
        cut if cut.is_empty() => cut,
        cut => format!(
            "\n> ✂️ Cut to fit: {cut}. To see everything, run `phasegate diff` on the merged files.\n"
        ),
    }
}

fn plural(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

fn number(count: usize) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1000), count % 1000),
    }
}
