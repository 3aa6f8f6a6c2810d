//! The features that a folded network is trained on, at chosen cells.
//!
//! Each column of cells keeps its counts since the top. A window's counts are then differences of running sums
//! along the two rows where it starts and ends, whatever its size.

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::Array2;

use super::positions::{self, Offsets, Positions};
use crate::Rect;
use crate::compute::{HistogramTerms, Tile};

/// Cells are sampled in bands of this many columns, which bounds the running sums.
const BAND: usize = 256;

/// The features of `cells`, as rows and columns of the cell grid of the tile's core: one row for each, with the
/// windows side by side. A window with no usable position gives NaN.
pub fn sample(
    instruction_set: InstructionSet,
    histogram_terms: &HistogramTerms,
    tile: &Tile,
    cells: &[(usize, usize)],
) -> Array2<f32> {
    let mut features = Array2::zeros((cells.len(), histogram_terms.windows.len() * histogram_terms.features));
    let margin = histogram_terms.window_reach() / histogram_terms.cell;
    let taps = histogram_terms.histogram_terms.iter().flat_map(|term| &term.taps);
    let (offsets, area) = (Offsets::of(taps), tile.core().grown(margin * histogram_terms.cell));
    let usable = positions::usable(instruction_set, tile, &offsets, area);
    let usable = usable.as_ref().map(|usable| usable.view());
    let mut positions = Positions::new(instruction_set, tile, (&histogram_terms.planes, &offsets), area, usable);
    positions.load(Rect::of_size(area.height, area.width));
    let mut order: Vec<usize> = (0..cells.len()).collect();
    order.sort_by_key(|&index| cells[index].1 / BAND);
    for band in order.chunk_by(|&a, &b| cells[a].1 / BAND == cells[b].1 / BAND) {
        let mut edges = Vec::new();
        for &index in band {
            for (part, &side) in histogram_terms.windows.iter().enumerate() {
                let (top, left) = (cells[index].0 + margin - side / 2, cells[index].1 + margin - side / 2);
                let slot = index * histogram_terms.windows.len() + part;
                edges.extend([(top, -1.0), (top + side, 1.0)].map(|(row, sign)| Edge { row, left, side, slot, sign }));
            }
        }
        edges.sort_by_key(|edge| edge.row);
        let features = features.as_slice_mut().expect("a new array is contiguous");
        dispatch!(instruction_set, simd => sweep(simd, histogram_terms, &positions, &edges, features));
    }
    let weights = histogram_terms.weights();
    let first = &histogram_terms.histogram_terms[0];
    for window in features.as_slice_mut().expect("a new array is contiguous").chunks_exact_mut(histogram_terms.features)
    {
        // The first term's features count every usable position between them, so their shares add up to 1.
        let positions: f32 = window[..histogram_terms.first_term].iter().sum::<f32>() * first.weight;
        for (feature, weight) in window.iter_mut().zip(&weights) {
            *feature *= weight / positions;
        }
    }
    features
}

/// The top or bottom of one sampled window.
struct Edge {
    row: usize,
    left: usize,
    side: usize,
    /// Which window of which sample.
    slot: usize,
    sign: f32,
}

#[simd]
fn sweep<S: Simd>(
    simd: S,
    histogram_terms: &HistogramTerms,
    positions: &Positions,
    edges: &[Edge],
    features: &mut [f32],
) {
    let left = edges.iter().map(|edge| edge.left).min().unwrap_or(0);
    let right = edges.iter().map(|edge| edge.left + edge.side).max().unwrap_or(0);
    let band = Rect::new(0, left as isize, 0, right - left);
    // One more feature takes the positions that are not usable.
    let stride = (histogram_terms.features + 1).next_multiple_of(16);
    let mut columns = vec![0_i32; band.width * stride];
    let mut running = vec![0_i32; (band.width + 1) * stride];
    let mut indices = vec![0; band.width * histogram_terms.cell];
    let mut row = edges[0].row;
    for edges in edges.chunk_by(|a, b| a.row == b.row) {
        for line in row * histogram_terms.cell..edges[0].row * histogram_terms.cell {
            for term in &histogram_terms.histogram_terms {
                positions.indices(simd, &term.taps, (line, left * histogram_terms.cell), u16::MAX, &mut indices);
                for (counts, indices) in
                    columns.chunks_exact_mut(stride).zip(indices.chunks_exact(histogram_terms.cell))
                {
                    for &index in indices {
                        counts[term.features.get(usize::from(index)).copied().unwrap_or(histogram_terms.features)] += 1;
                    }
                }
            }
        }
        row = edges[0].row;
        for (col, counts) in columns.chunks_exact(stride).enumerate() {
            let (before, after) = running[col * stride..].split_at_mut(stride);
            for ((after, before), count) in after.iter_mut().zip(before).zip(counts) {
                *after = *before + count;
            }
        }
        for edge in edges {
            let [from, to] = [edge.left, edge.left + edge.side].map(|col| &running[(col - left) * stride..][..stride]);
            let features = &mut features[edge.slot * histogram_terms.features..][..histogram_terms.features];
            for ((feature, from), to) in features.iter_mut().zip(from).zip(to) {
                *feature += edge.sign * (to - from) as f32;
            }
        }
    }
}
