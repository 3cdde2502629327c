//! Several measurements of one thing.

/// Sorted.
pub struct Spread(Vec<f64>);

impl FromIterator<f64> for Spread {
    fn from_iter<I: IntoIterator<Item = f64>>(figures: I) -> Self {
        let mut figures = Vec::from_iter(figures);
        figures.sort_by(f64::total_cmp);
        Self(figures)
    }
}

impl Spread {
    pub fn median(&self) -> Option<f64> {
        Some((self.0.get(self.0.len() / 2)? + self.0[(self.0.len() - 1) / 2]) / 2.0)
    }

    /// The median, with the least and the most if they differ. Empty if nothing was measured.
    pub fn cell(&self, digits: usize) -> String {
        let Some(median) = self.median() else { return String::new() };
        let [median, least, most] =
            [median, self.0[0], self.0[self.0.len() - 1]].map(|number| format!("{number:.digits$}"));
        if least == most { median } else { format!("{median} ({least}–{most})") }
    }
}
