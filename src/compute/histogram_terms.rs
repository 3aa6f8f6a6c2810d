//! Histogram features, and how a network's first layer on them is folded into lookup tables.
//!
//! Each feature is the share of a window's positions that fall in one bin, such as one cell of a GLCM. The first layer
//! is linear in those shares, so its weights can be looked up at each position and then summed over the window. No
//! histogram is ever built.

use super::{Folded, LevelPlane, Lookup, Tap, UnitGroup};
use crate::network::Network;

/// The most rows of a lookup table that several terms share. A larger one would not stay in cache.
const SHARED_ROWS: usize = 4096;

/// One histogram. Each usable position adds to one of its bins, which is chosen by a few levels near that position.
#[derive(Clone, Debug, PartialEq)]
pub struct HistogramTerm {
    /// The levels that are read. Each is multiplied by its stride, and their sum is the index into `features`.
    pub taps: Vec<Tap>,
    /// The feature for each index.
    pub features: Vec<usize>,
    /// What a position adds to its bin: 1, or a quarter where four angles are pooled.
    pub weight: f32,
}

/// GLCMs of anchored pairs, and first-order histograms, each counted over one or more windows.
#[derive(Clone, Debug, PartialEq)]
pub struct HistogramTerms {
    /// The planes that taps read.
    pub planes: Vec<LevelPlane>,
    /// The histograms.
    pub histogram_terms: Vec<HistogramTerm>,
    /// The features of one window.
    pub features: usize,
    /// The number of features in the first term. They sum to 1, so their counts give the number of usable positions.
    pub first_term: usize,
    /// The side of a cell in pixels.
    pub cell: usize,
    /// The side of each window in cells.
    pub windows: Vec<usize>,
}

impl HistogramTerms {
    /// How far from a cell the positions in its windows can lie, in pixels.
    pub fn window_reach(&self) -> usize {
        self.windows.iter().map(|window| window / 2 * self.cell).max().unwrap_or(0)
    }

    /// How far from a cell the values that decide its features can lie, in pixels.
    pub fn reach(&self) -> usize {
        let taps = self.histogram_terms.iter().flat_map(|term| &term.taps);
        let taps = taps.map(|tap| tap.row.unsigned_abs().max(tap.col.unsigned_abs())).max().unwrap_or(0);
        self.window_reach() + taps + self.planes.iter().map(|plane| plane.rule.reach()).max().unwrap_or(0)
    }

    /// What one position adds to each feature.
    pub fn weights(&self) -> Vec<f32> {
        let mut weights = vec![0.0; self.features];
        for term in &self.histogram_terms {
            term.features.iter().for_each(|&feature| weights[feature] = term.weight);
        }
        weights
    }

    /// Applies the first layer of `network`, which has a part for each window, before the window sum.
    /// `means` are the features' training means.
    pub fn fold(&self, network: &Network, means: &[f32]) -> Folded {
        let mut groups = Vec::new();
        let mut units: Vec<Option<Unit>> = Vec::new();
        for (block, &window) in network.shape.weight_matrices().iter().zip(&self.windows) {
            groups.push(UnitGroup { window, lanes: units.len()..units.len() + block.units });
            let means = &means[block.first_input..][..block.inputs];
            for weights in network.weights[block.weights()].chunks_exact(block.inputs + 1) {
                let at_means = weights.iter().zip(means).map(|(&weight, &mean)| f64::from(weight) * f64::from(mean));
                units.push(Some(Unit { weights, at_means: at_means.sum() }));
            }
            units.resize_with(units.len().next_multiple_of(8), || None);
        }

        let shared = self.shared_tables();
        let mut lookups: Vec<Lookup> = shared
            .iter()
            .map(|table| Lookup { taps: table.taps.clone(), table: vec![0; table.rows * units.len()] })
            .collect();
        let (mut scale, mut bias) = (vec![0.0; units.len()], vec![0.0; units.len()]);
        for (lane, unit) in units.iter().enumerate() {
            let Some(unit) = unit else { continue };
            let columns = unit.columns(&shared);
            // The range that a unit's entries may use, so that a cell's sum fits 16 bits even if each entry is rounded
            // up by a half.
            let room = f64::from(i16::MAX) / (self.cell * self.cell) as f64 - shared.len() as f64;
            let sum_of = |pick: fn(f64, f64) -> f64| -> f64 {
                columns.iter().map(|column| column.iter().copied().fold(0.0, pick)).sum()
            };
            let step = (sum_of(f64::max).max(-sum_of(f64::min)) / room).max(f64::from(f32::MIN_POSITIVE));
            for (lookup, column) in lookups.iter_mut().zip(&columns) {
                for (row, entry) in lookup.table.chunks_exact_mut(units.len()).zip(column) {
                    row[lane] = (entry / step).round() as i16;
                }
            }
            scale[lane] = step as f32;
            bias[lane] = (f64::from(unit.weights[self.features]) + unit.at_means) as f32;
        }
        Folded { planes: self.planes.clone(), lookups, cell: self.cell, groups, scale, bias, network: network.clone() }
    }

    /// First-fit packing: each term goes in the first table that has room for its taps, so one lookup serves all four
    /// angles.
    fn shared_tables(&self) -> Vec<SharedTable<'_>> {
        let mut tables: Vec<SharedTable> = Vec::new();
        for term in &self.histogram_terms {
            let joined = tables.iter().enumerate().find_map(|(index, table)| {
                let joined = table.with(term, &self.planes);
                (joined.taps.len() <= 4 && joined.rows <= SHARED_ROWS).then_some((index, joined))
            });
            match joined {
                Some((index, joined)) => tables[index] = joined,
                None => tables.push(
                    SharedTable { taps: Vec::new(), rows: 1, histogram_terms: Vec::new() }.with(term, &self.planes),
                ),
            }
        }
        tables
    }
}

/// One hidden unit.
struct Unit<'a> {
    /// One for each feature, and the bias.
    weights: &'a [f32],
    /// The weighted sum of the training means.
    at_means: f64,
}

impl Unit<'_> {
    /// The unit's column of each table. The columns are shifted so that their sum is 0 at the training means, which
    /// makes the best use of 16 bits.
    fn columns(&self, tables: &[SharedTable]) -> Vec<Vec<f64>> {
        let mut columns: Vec<Vec<f64>> = tables.iter().map(|table| table.column(self.weights)).collect();
        let mut left_over = -self.at_means;
        for column in &mut columns {
            let mean = column.iter().sum::<f64>() / column.len() as f64;
            column.iter_mut().for_each(|entry| *entry -= mean);
            left_over += mean;
        }
        let each = left_over / columns.len() as f64;
        columns.iter_mut().flatten().for_each(|entry| *entry += each);
        columns
    }
}

/// The terms that share one lookup table.
#[derive(Clone)]
struct SharedTable<'a> {
    taps: Vec<Tap>,
    rows: usize,
    /// Each term, with the feature that it counts for each row of the table.
    histogram_terms: Vec<(&'a HistogramTerm, Vec<usize>)>,
}

impl<'a> SharedTable<'a> {
    fn with(&self, term: &'a HistogramTerm, planes: &[LevelPlane]) -> Self {
        let same = |a: &Tap, b: &Tap| (a.plane, a.row, a.col) == (b.plane, b.row, b.col);
        let mut joined = self.clone();
        let mut sources = Vec::new();
        for tap in &term.taps {
            let (levels, known) = (planes[tap.plane].rule.levels(), joined.taps.iter().find(|known| same(known, tap)));
            sources.push((known.map_or(joined.rows, |known| known.stride), levels, tap.stride));
            if known.is_none() {
                joined.taps.push(Tap { stride: joined.rows, ..*tap });
                joined.rows *= levels;
            }
        }
        let index = |row: usize| -> usize { sources.iter().map(|(from, levels, to)| row / from % levels * to).sum() };
        let rows = joined.rows.min(SHARED_ROWS.max(term.features.len()));
        joined.histogram_terms.push((term, (0..rows).map(|row| term.features[index(row)]).collect()));
        joined
    }

    fn column(&self, weights: &[f32]) -> Vec<f64> {
        let mut column = vec![0.0; self.rows];
        for (term, features) in &self.histogram_terms {
            // Taps that were added later have larger strides, so an earlier term's features repeat down the rows.
            for (entry, &feature) in column.iter_mut().zip(features.iter().cycle()) {
                *entry += f64::from(term.weight * weights[feature]);
            }
        }
        column
    }
}
