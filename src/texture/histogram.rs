//! How often each grey value occurs, and the thresholds between levels that follow from that.

use serde::{Deserialize, Serialize};

/// An outlier that widens the range this many times is taken to be a fill value, such as -9999.
const FILL_SPREAD: f64 = 16.0;

/// Values in rising order, each with its count.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Histogram {
    bins: Vec<(f64, u64)>,
}

impl Histogram {
    /// From values in any order, each with a count.
    pub fn new(counts: impl IntoIterator<Item = (f64, u64)>) -> Self {
        let mut bins: Vec<_> = counts.into_iter().collect();
        bins.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        bins.dedup_by(|next, bin| {
            bin.1 += if next.0 == bin.0 { next.1 } else { 0 };
            next.0 == bin.0
        });
        Self { bins }
    }

    /// From values that count once each.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        Self::new(values.into_iter().map(|value| (value, 1)))
    }

    fn total(&self) -> u64 {
        self.bins.iter().map(|bin| bin.1).sum()
    }

    /// The least and the greatest value.
    pub fn range(&self) -> [f64; 2] {
        [self.bins.first(), self.bins.last()].map(|bin| bin.map_or(0.0, |bin| bin.0))
    }

    /// The range from the 1st to the 99th percentile, or the whole range if those are equal. An undeclared fill value
    /// far from all other values is left out.
    pub fn usual_range(&self) -> [f64; 2] {
        let thresholds = self.equal_thresholds(100);
        let usual = [thresholds[0], thresholds[98].min(self.range()[1])];
        let usual = if usual[0] < usual[1] { usual } else { self.range() };
        self.range_apart_from_fill(usual).unwrap_or(usual)
    }

    /// If a range between two percentiles owes its width to an undeclared fill value: about the range of the other values.
    pub(crate) fn range_apart_from_fill(&self, [from, to]: [f64; 2]) -> Option<[f64; 2]> {
        // A fill value can cover any share of the pixels, but it is only one distinct value. So compare with the range
        // that is left after trimming distinct values.
        let trim = self.bins.len().div_ceil(100);
        let [(low, _), .., (high, _)] = *self.bins.get(trim..self.bins.len() - trim)? else { return None };
        (to - from > FILL_SPREAD * (high - low)).then_some([low, high])
    }

    /// Histogram equalization by mid-rank: the least value of each level after the first. A value with `b` smaller and
    /// `e` equal ones among `n` has the level `((2b + e) * levels - 1) div 2n`. A level that no value reaches starts at
    /// `f64::MAX`.
    pub fn equal_thresholds(&self, levels: usize) -> Vec<f64> {
        let (total, mut below, mut thresholds) = (self.total(), 0, Vec::new());
        for &(value, count) in self.bins.iter().filter(|bin| bin.1 > 0) {
            thresholds.resize(((2 * below + count) * levels as u64 - 1) as usize / (2 * total) as usize, value);
            below += count;
        }
        thresholds.resize(levels - 1, f64::MAX);
        thresholds
    }

    /// The thresholds of a one-dimensional k-means, started from equal steps over the usual range.
    pub fn isodata_thresholds(&self, levels: usize) -> Vec<f64> {
        const MOST_ROUNDS: usize = 1000;
        let mut running = vec![(0.0, 0)];
        for &(value, count) in &self.bins {
            let (sum, total) = running[running.len() - 1];
            running.push((sum + value * count as f64, total + count));
        }
        let mut centres: Vec<f64> = linear_thresholds(self.usual_range(), 2 * levels).into_iter().step_by(2).collect();
        let mut thresholds = Vec::new();
        for _ in 0..MOST_ROUNDS {
            let midpoints: Vec<f64> = centres.windows(2).map(|pair| pair[0].midpoint(pair[1])).collect();
            if midpoints == thresholds {
                break;
            }
            thresholds = midpoints;
            let ends = thresholds
                .iter()
                .map(|&threshold| self.bins.partition_point(|bin| bin.0 < threshold))
                .chain([self.bins.len()]);
            let mut from = running[0];
            for (centre, to) in centres.iter_mut().zip(ends.map(|end| running[end])) {
                if to.1 > from.1 {
                    *centre = (to.0 - from.0) / (to.1 - from.1) as f64;
                }
                from = to;
            }
        }
        thresholds
    }
}

/// Equal steps over a range. Its maximum lands in the top level.
pub fn linear_thresholds([low, high]: [f64; 2], levels: usize) -> Vec<f64> {
    (1..levels).map(|level| (low + (high - low) * level as f64 / levels as f64).min(high)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn levels(values: &[f64], thresholds: &[f64]) -> Vec<usize> {
        values.iter().map(|&value| thresholds.partition_point(|&threshold| threshold <= value)).collect()
    }

    #[test]
    fn equalizing_takes_the_middle_rank() {
        let values = [10.0, 20.0, 30.0, 40.0];
        assert_eq!(levels(&values, &Histogram::of(values).equal_thresholds(8)), [0, 2, 4, 6]);
        assert_eq!(levels(&[7.0], &Histogram::of([7.0; 9]).equal_thresholds(4)), [1]);
        assert_eq!(levels(&[-0.0, 0.0], &Histogram::of([-0.0, 0.0]).equal_thresholds(4)), [1, 1]);
    }

    #[test]
    fn the_maximum_lands_in_the_top_level() {
        assert_eq!(levels(&[0.0, 63.0, 64.0, 255.0], &linear_thresholds([0.0, 255.0], 4)), [0, 0, 1, 3]);
    }

    #[test]
    fn isodata_cuts_halfway_between_clusters() {
        let histogram = Histogram::of([0.0, 2.0, 40.0, 42.0, 100.0, 102.0]);
        assert_eq!(histogram.isodata_thresholds(3), [21.0, 71.0]);
    }
}
