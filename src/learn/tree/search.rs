//! Direct metric tree induction: each candidate test of a node is scored by the whole tree that grows greedily below
//! it.

use super::table::{Information, Split, Table};
use crate::learn::Metric;

/// The search's cost grows with the square of the number of features, so it tries only this many: the best by gain
/// ratio.
const CANDIDATES: usize = 256;

/// How many of a node's examples the trial trees are grown on.
fn sample_size(examples: usize) -> usize {
    (examples / 16).clamp(256, 2048)
}

/// The bits that describe a leaf with these class counts, its errors included.
pub fn leaf_bits(counts: &[u32]) -> f64 {
    let (examples, classes) = (counts.iter().sum::<u32>(), counts.len() as f64);
    let errors = examples - counts.iter().max().unwrap_or(&0);
    let per_error = if errors == 0 { 0.0 } else { f64::from(examples).log2() + (classes - 1.0).log2() };
    1.0 + classes.log2() + f64::from(errors) * per_error
}

/// The bits that describe a test of these examples.
pub fn test_bits(table: &Table) -> f64 {
    1.0 + (table.possible_tests().max(1) as f64).log2()
}

/// Whether more than one class has examples.
pub fn is_mixed(counts: &[u32]) -> bool {
    counts.iter().filter(|&&count| count > 0).count() > 1
}

/// Picks tests by a direct metric.
pub struct Search {
    pub metric: Metric,
    pub seed: u64,
    pub information: Information,
}

impl Search {
    /// Installs each feature's best test in turn, grows the rest by gain ratio, and keeps the test whose tree scores
    /// least. A tie goes to the better gain ratio.
    pub fn choose(&self, table: &Table) -> Option<Split> {
        let mut splits = table.splits(&self.information);
        splits.truncate(CANDIDATES);
        let mut columns: Vec<usize> = splits.iter().map(|split| split.column).collect();
        columns.sort_unstable();
        let sample = table.select_columns(&table.sample(sample_size(table.len()), self.seed), columns.iter().copied());
        let (mut best, mut least) = (None, f64::INFINITY);
        for split in splits {
            let column = columns.partition_point(|&column| column < split.column);
            if let Some(score) = self.score_with(&sample, Split { column, ..split }, least) {
                (best, least) = (Some(split), score);
            }
        }
        best
    }

    /// The score of the tree with `split` at its root, if that is below `limit`. It recurses no deeper than the sample
    /// is large.
    fn score_with(&self, table: &Table, split: Split, limit: f64) -> Option<f64> {
        /// Sums of logarithms closer than this differ only by rounding.
        const TIE: f64 = 1e-6;
        let sides = table.sides(split);
        let lower_bounds = sides.each_ref().map(|side| self.lower_bound(&side.counts));
        let mut score = lower_bounds[0] + lower_bounds[1];
        score += match self.metric {
            Metric::Tests => table.len() as f64,
            Metric::Leaves => 0.0,
            Metric::Length => test_bits(table),
        };
        for (side, lower_bound) in sides.iter().zip(lower_bounds) {
            if score < limit - TIE && is_mixed(&side.counts) {
                score += self.score(&table.select(side), limit - score + lower_bound)? - lower_bound;
            }
        }
        (score < limit - TIE).then_some(score)
    }

    /// The score of the tree that gain ratio grows. It may be `None` if that is not below `limit`.
    fn score(&self, table: &Table, limit: f64) -> Option<f64> {
        let split = table.best_split(&self.information);
        if self.metric == Metric::Length {
            // Under description length, the subtree is pruned to a leaf wherever that is shorter.
            let leaf = leaf_bits(&table.counts);
            return split.and_then(|split| self.score_with(table, split, limit.min(leaf))).or(Some(leaf));
        }
        // Identical examples of different classes cannot be split, so they get the lower bound as their score.
        split.map_or(Some(self.lower_bound(&table.counts)), |split| self.score_with(table, split, limit))
    }

    /// A lower bound on the score of any tree for these examples, which lets a trial stop early. It is exact for one
    /// class.
    fn lower_bound(&self, counts: &[u32]) -> f64 {
        match self.metric {
            Metric::Tests if !is_mixed(counts) => 0.0,
            Metric::Tests => self.information.bits(counts).floor().max(f64::from(counts.iter().sum::<u32>())),
            Metric::Leaves => counts.iter().filter(|&&count| count > 0).count() as f64,
            Metric::Length => leaf_bits(counts).min(3.0 + 2.0 * (counts.len() as f64).log2()),
        }
    }
}
