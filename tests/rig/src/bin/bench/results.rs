//! The samples, as markdown.

use crate::measure::Sample;
use crate::spread::Spread;

type Figure = fn(&Sample) -> Option<f64>;

const WALL: Figure = |sample| sample.wall_seconds;
const PEAK: Figure = |sample| sample.peak_megabytes;

/// Each with its number of decimals.
const COLUMNS: [(Figure, usize); 4] =
    [(WALL, 2), (|sample| sample.cpu_seconds, 2), (PEAK, 0), (|sample| sample.requests, 0)];

/// In the order in which each work was first done.
#[derive(Default)]
pub struct Results(Vec<Row>);

struct Row {
    work: &'static str,
    samples: Vec<Sample>,
    /// Why the contender cannot do it.
    refusal: Option<&'static str>,
}

impl Row {
    fn figures(&self, figure: Figure) -> Spread {
        self.samples.iter().filter_map(figure).collect()
    }

    fn markdown(&self) -> String {
        let cells = match self.refusal {
            Some(why) => [why, "", "", ""].map(str::to_owned),
            None => COLUMNS.map(|(figure, digits)| self.figures(figure).cell(digits)),
        };
        format!("| {} | {} |\n", self.work, cells.join(" | "))
    }
}

impl Results {
    /// It also goes to standard error, so that a run that is cut short has told what it found.
    pub fn add(&mut self, work: &'static str, sample: Sample) {
        self.merge(Row { work, samples: vec![sample], refusal: None });
    }

    pub fn add_refusal(&mut self, work: &'static str, why: &'static str) {
        self.merge(Row { work, samples: Vec::new(), refusal: Some(why) });
    }

    fn merge(&mut self, row: Row) {
        eprint!("{}", row.markdown());
        match self.0.iter_mut().find(|known| known.work == row.work) {
            Some(known) => {
                known.samples.extend(row.samples);
                known.refusal = known.refusal.or(row.refusal);
            }
            None => self.0.push(row),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn wall_seconds(&self, work: &str) -> Option<f64> {
        self.median(work, WALL)
    }

    fn median(&self, work: &str, figure: Figure) -> Option<f64> {
        self.0.iter().find(|row| row.work == work)?.figures(figure).median()
    }

    pub fn table(&self) -> String {
        format!(
            "| Work | Wall, s | CPU, s | Peak, MB | Requests |\n|---|--:|--:|--:|--:|\n{}",
            self.0.iter().map(Row::markdown).collect::<String>()
        )
    }

    /// Each pair of medians whose both sides were run.
    pub fn ratios(&self) -> String {
        let pairs = [
            ("phasegate apply, first", "bare client, first", "wall", WALL),
            ("kubectl apply, first", "phasegate apply, first", "wall", WALL),
            ("kubectl apply, unchanged", "phasegate apply, unchanged", "wall", WALL),
            ("kubectl apply, unchanged", "phasegate apply, one change", "wall", WALL),
            ("kubectl diff, one change", "phasegate diff, one change", "wall", WALL),
            ("kubectl apply, unchanged", "daemon, webhook to write", "wall", WALL),
            ("kubectl apply, unchanged", "daemon, drift to write", "wall", WALL),
            ("kubectl apply, first", "phasegate apply, first", "memory", PEAK),
            ("kustomize build, corpus", "phasegate build, corpus", "wall", WALL),
            ("phasegate validate, 1,000 clusters", "phasegate validate, 1 cluster", "wall", WALL),
        ];
        let row = |(over, under, what, figure)| {
            Some(format!(
                "| {over} | {under} | {what} | {:.2} |\n",
                self.median(over, figure)? / self.median(under, figure)?
            ))
        };
        format!(
            "| This | Over this | In | Ratio |\n|---|---|---|--:|\n{}",
            pairs.into_iter().filter_map(row).collect::<String>()
        )
    }
}
