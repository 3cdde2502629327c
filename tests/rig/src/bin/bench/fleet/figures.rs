//! A fleet's figures, as markdown: a column for each size.

use crate::spread::Spread;

/// In the order in which each was first measured.
#[derive(Default)]
pub struct Figures {
    sizes: Vec<usize>,
    rows: Vec<(&'static str, Vec<String>)>,
}

impl Figures {
    pub fn begin(&mut self, size: usize) {
        eprintln!("fleet of {size}");
        self.sizes.push(size);
    }

    /// For the size that was last begun.
    pub fn add(&mut self, what: &'static str, digits: usize, figures: impl IntoIterator<Item = f64>) {
        let cell = Spread::from_iter(figures).cell(digits);
        eprintln!("| {what} | {cell} |");
        match self.rows.iter_mut().find(|(known, _)| *known == what) {
            Some((_, cells)) => cells.push(cell),
            None => self.rows.push((what, vec![cell])),
        }
    }

    pub fn table(&self) -> String {
        let sizes: String = self.sizes.iter().map(|size| format!(" {size} |")).collect();
        let rows = self.rows.iter().map(|(what, cells)| format!("| {what} | {} |\n", cells.join(" | ")));
        format!("| Clusters |{sizes}\n|---|{}\n{}", "--:|".repeat(self.sizes.len()), rows.collect::<String>())
    }
}
