//! A folded network's tables, and the sums of their rows over each cell.

use std::ops::Range;
use std::slice::ChunksExactMut;

use fearless_simd::{i16x8, i16x16, prelude::*};
use fearless_simd_macros::simd;

use super::math::Aligned;
use super::positions::Positions;
use crate::compute::{Folded, Tap};

/// A table row is read in slices of this many lanes, which fill one SIMD vector. A network of only 8 lanes has a single
/// slice of 8.
const SLICE: usize = 16;
/// The most slices that are looked up together. Their sums stay in registers.
const TOGETHER: usize = 6;

/// The tables, laid out for this back end.
pub struct Tables {
    /// The lanes of a cell's sums: whole slices.
    pub lanes: usize,
    cell: usize,
    lookups: Vec<Lookup>,
}

struct Lookup {
    taps: Vec<Tap>,
    /// The index of a last row of zeros, for positions that are not usable.
    unusable: u16,
    /// The lanes that are looked up together, each with their part of the table.
    bundles: Vec<(Range<usize>, Aligned<i16>)>,
}

impl Tables {
    /// For networks that read the same taps. Their lanes follow one another, so one look-up serves them all.
    pub fn new(networks: &[&Folded]) -> Self {
        let (first, used) = (networks[0], networks.iter().map(|network| network.lanes()).sum::<usize>());
        let slice = used.min(SLICE);
        let lanes = used.next_multiple_of(slice);
        let lookup = |(index, crate::compute::Lookup { taps, table }): (usize, &crate::compute::Lookup)| {
            assert!(networks.iter().all(|network| network.lookups[index].taps == *taps));
            let (rows, mut joined) = (table.len() / first.lanes(), Vec::new());
            for row in 0..rows {
                for network in networks {
                    joined.extend_from_slice(&network.lookups[index].table[row * network.lanes()..][..network.lanes()]);
                }
                joined.resize((row + 1) * lanes, 0);
            }
            let bundle = |first: usize| {
                let own = first..lanes.min(first + TOGETHER * slice);
                let mut part = Aligned::zeros((rows + 1) * own.len());
                for (out, row) in part.chunks_exact_mut(own.len()).zip(joined.chunks_exact(lanes)) {
                    out.copy_from_slice(&row[own.clone()]);
                }
                (own, part)
            };
            let bundles = (0..lanes).step_by(TOGETHER * slice).map(bundle).collect();
            Lookup { taps: taps.clone(), unusable: rows as u16, bundles }
        };
        Self { lanes, cell: first.cell, lookups: first.lookups.iter().enumerate().map(lookup).collect() }
    }
}

/// Writes the sums of a row of cells, one cell after another. Its first position is at `top` and `left`, and `indices`
/// is room for exactly its positions.
#[simd]
pub fn add_up<S: Simd>(
    simd: S,
    Tables { lanes, cell, lookups }: &Tables,
    positions: &Positions,
    (top, left): (usize, usize),
    indices: &mut [u16],
    sums: &mut [i16],
) {
    let width = indices.len() / cell;
    for (turn, lookup) in lookups.iter().enumerate() {
        for (line, indices) in indices.chunks_exact_mut(width).enumerate() {
            positions.indices(simd, &lookup.taps, (top + line, left), lookup.unusable, indices);
        }
        for (own, table) in &lookup.bundles {
            let sums = sums.chunks_exact_mut(*lanes);
            let rows = Rows { table, indices, sums, first_lane: own.start, replace: turn == 0 };
            match own.len() / SLICE {
                0 => rows.add::<S, i16x8<S>, 8, 1>(simd, *cell),
                1 => rows.add::<S, i16x16<S>, SLICE, 1>(simd, *cell),
                2 => rows.add::<S, i16x16<S>, SLICE, 2>(simd, *cell),
                3 => rows.add::<S, i16x16<S>, SLICE, 3>(simd, *cell),
                4 => rows.add::<S, i16x16<S>, SLICE, 4>(simd, *cell),
                5 => rows.add::<S, i16x16<S>, SLICE, 5>(simd, *cell),
                _ => rows.add::<S, i16x16<S>, SLICE, TOGETHER>(simd, *cell),
            }
        }
    }
}

/// The rows of one table for one row of cells, and the sums that they go to.
struct Rows<'a> {
    table: &'a [i16],
    /// The table index of each position, one row of pixels after another.
    indices: &'a [u16],
    sums: ChunksExactMut<'a, i16>,
    first_lane: usize,
    /// Whether the table rows overwrite the sums instead of adding to them, which saves clearing the sums first.
    replace: bool,
}

impl Rows<'_> {
    #[inline(always)]
    fn add<S: Simd, V: SimdBase<S, Element = i16>, const LEN: usize, const SLICES: usize>(self, simd: S, cell: usize) {
        match cell {
            1 => add_by_cell::<S, V, LEN, SLICES, 1>(simd, self),
            2 => add_by_cell::<S, V, LEN, SLICES, 2>(simd, self),
            _ => add_by_cell::<S, V, LEN, SLICES, 4>(simd, self),
        }
    }
}

/// Adds to each cell's sums the rows of its positions. A row is `SLICES` vectors of `LEN` lanes.
#[simd]
fn add_by_cell<S: Simd, V: SimdBase<S, Element = i16>, const LEN: usize, const SLICES: usize, const CELL: usize>(
    simd: S,
    Rows { table, indices, sums, first_lane, replace }: Rows,
) {
    let table: &[[[i16; LEN]; SLICES]] = table.as_chunks().0.as_chunks().0;
    assert!(usize::from(indices.iter().fold(0, |most, &index| most.max(index))) < table.len());
    let (count, indices) = (indices.len() / (CELL * CELL), indices.as_chunks::<CELL>().0);
    let mut lines = [&indices[..count]; CELL];
    for (line, slot) in lines.iter_mut().enumerate() {
        *slot = &indices[line * count..][..count];
    }
    for (cell, sums) in (0..count).zip(sums) {
        let (sums, mut totals) = (&mut sums[first_lane..][..SLICES * LEN], [V::splat(simd, 0); SLICES]);
        if !replace {
            for (total, sums) in totals.iter_mut().zip(sums.chunks_exact(LEN)) {
                *total = V::from_slice(simd, sums);
            }
        }
        for line in lines {
            for &index in &line[cell] {
                // SAFETY: the largest index was checked above. Checking each one here doubles the instructions.
                let row = unsafe { table.get_unchecked(usize::from(index)) };
                for (total, slice) in totals.iter_mut().zip(row) {
                    *total += V::from_slice(simd, slice);
                }
            }
        }
        for (total, sums) in totals.iter().zip(sums.chunks_exact_mut(LEN)) {
            total.store_slice(sums);
        }
    }
}
