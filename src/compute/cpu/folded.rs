//! The folded family: table rows are added up by cell, turned into one row for each unit, and summed over windows.

use std::sync::Arc;

use fearless_simd::{Level, dispatch, i16x8, i16x16, i16x32, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{ArrayView2, s};

use super::box_sum::{Columns, Coverage, share};
use super::cells;
use super::head::Head;
use super::math::{Aligned, RUN};
use super::positions::Positions;
use super::scores::Scores;
use crate::Rect;
use crate::compute::{Folded, Tile, UnitGroup};

/// The most lanes that are looked up together. They fill two cache lines.
const WIDEST_SLICE: usize = 64;

/// A strip is about as wide as lets its ring of rows stay in this much cache.
const RING_BYTES: usize = 384 << 10;

/// A folded network, with its tables laid out for this back end.
pub struct FoldedScorer {
    folded: Arc<Folded>,
    /// The lanes in a slice: a power of two.
    slice: usize,
    /// By slice and then by lookup. Each ends with a row of zeros, for positions that are not usable.
    tables: Vec<Vec<Aligned<i16>>>,
}

impl FoldedScorer {
    pub fn new(folded: Arc<Folded>) -> Self {
        let lanes = folded.lanes();
        let slice = lanes.next_power_of_two().min(WIDEST_SLICE);
        let cut = |table: &[i16], first: usize| {
            let mut cut = Aligned::zeros((table.len() / lanes + 1) * slice);
            let count = slice.min(lanes - first);
            for (out, row) in cut.chunks_exact_mut(slice).zip(table.chunks_exact(lanes)) {
                out[..count].copy_from_slice(&row[first..first + count]);
            }
            cut
        };
        let slices = (0..lanes).step_by(slice);
        let tables = slices.map(|first| folded.lookups.iter().map(|lookup| cut(&lookup.table, first)).collect());
        Self { tables: tables.collect(), slice, folded }
    }

    /// Scores the cells of `area`, which is in the tile's pixels.
    pub fn score(&self, level: Level, tile: &Tile, area: Rect, scores: &mut Scores) {
        let folded = &*self.folded;
        let taps = folded.lookups.iter().flat_map(|lookup| &lookup.taps);
        let positions = Positions::new(level, tile, &folded.planes, taps, area.grown(folded.window_reach()));
        let usable = positions.usable.as_ref().map(|usable| cells::count(level, usable.view(), folded.cell));
        let mut head = Head::new(&folded.network.shape, &folded.network.weights);
        let all = Rect::of_size(area.height / folded.cell, area.width / folded.cell);
        for cells in all.tiles(all.height, self.strip_width(all.width)) {
            let mut strip = Strip::new(self, cells, usable.as_ref().map(|usable| usable.view()));
            for row in 0..cells.height + 2 * strip.margin {
                dispatch!(level, simd => look_up_row(simd, self, &positions, &mut strip, row));
                dispatch!(level, simd => slide_windows(simd, folded, &mut strip, row));
                if let Some(done) = row.checked_sub(2 * strip.margin) {
                    let sums = (&*strip.unit_inputs, strip.stride);
                    head.score(level, sums, cells.width, scores, (done, cells.cols().start));
                }
            }
        }
    }

    /// In cells: narrow enough for the cache, yet much wider than the margins that strips share.
    fn strip_width(&self, width: usize) -> usize {
        let margins = 2 * self.folded.window_reach() / self.folded.cell;
        let column_bytes = (margins + 2) * self.folded.lanes() * size_of::<i16>();
        let most = (RING_BYTES / column_bytes).clamp(4 * RUN, 16 * RUN).max(6 * margins);
        width.div_ceil(width.div_ceil(most)).next_multiple_of(RUN)
    }
}

/// The sliding state of one vertical strip of cells.
struct Strip<'a> {
    cells: Rect,
    /// The cells around the strip that its widest window reaches.
    margin: usize,
    /// The cells in a row, margins included, rounded up to whole vectors.
    padded: usize,
    /// The table indices of one row of cells.
    indices: Aligned<u16>,
    /// One slice of one row of cells, and room to shuffle it.
    shuffled: [Aligned<i32>; 2],
    /// The latest rows of cell sums. Each has `padded` numbers for every two lanes, which share a number.
    ring: Vec<Aligned<i32>>,
    /// What leaves a window before it is full.
    zeros: Aligned<i32>,
    /// For each lane.
    columns: Vec<Columns>,
    /// For each group.
    coverage: Vec<Coverage<'a>>,
    sums: Aligned<i32>,
    /// The hidden units' inputs along one row, `stride` apart.
    unit_inputs: Aligned<f32>,
    stride: usize,
}

impl<'a> Strip<'a> {
    fn new(scorer: &FoldedScorer, cells: Rect, usable: Option<ArrayView2<'a, u8>>) -> Self {
        let folded = &*scorer.folded;
        let margin = folded.window_reach() / folded.cell;
        let padded = (cells.width + 2 * margin).next_multiple_of(32);
        let stride = cells.width.next_multiple_of(RUN);
        let cover = |&UnitGroup { window, .. }: &UnitGroup| {
            let (skip, width) = (margin - window / 2, cells.width + window - 1);
            let left = cells.cols().start + skip;
            let usable = usable.map(|usable| usable.slice_move(s![skip.., left..left + width]));
            Coverage::new(usable, folded.cell * folded.cell, window, width)
        };
        let slice_row = padded * scorer.slice / 2;
        Self {
            cells,
            margin,
            padded,
            indices: Aligned::zeros(padded * folded.cell * folded.cell),
            shuffled: [Aligned::zeros(slice_row), Aligned::zeros(slice_row)],
            ring: vec![Aligned::zeros(slice_row * scorer.tables.len()); 2 * margin + 2],
            zeros: Aligned::zeros(padded),
            columns: (0..folded.lanes()).map(|_| Columns::new(padded + RUN)).collect(),
            coverage: folded.groups.iter().map(cover).collect(),
            sums: Aligned::zeros(stride),
            unit_inputs: Aligned::zeros(folded.network.shape.hidden() * stride),
            stride,
        }
    }
}

/// Puts the sums of one row of cells in the ring.
#[simd]
fn look_up_row<S: Simd>(simd: S, scorer: &FoldedScorer, positions: &Positions, strip: &mut Strip, row: usize) {
    let cell = scorer.folded.cell;
    let width = (strip.cells.width + 2 * strip.margin) * cell;
    let slot = row % strip.ring.len();
    let slices = strip.ring[slot].chunks_exact_mut(strip.padded * scorer.slice / 2);
    for (tables, out) in scorer.tables.iter().zip(slices) {
        let [by_cell, spare] = &mut strip.shuffled;
        by_cell.fill(0);
        for (lookup, table) in scorer.folded.lookups.iter().zip(tables) {
            let unusable = (table.len() / scorer.slice - 1) as u16;
            let indices = &mut strip.indices[..width * cell];
            for (line, indices) in indices.chunks_exact_mut(width).enumerate() {
                positions.indices(
                    &lookup.taps,
                    (row * cell + line, strip.cells.cols().start * cell),
                    unusable,
                    indices,
                );
            }
            let sums = bytemuck::cast_slice_mut(by_cell);
            match scorer.slice {
                8 => add_rows::<S, i16x8<S>, 1>(simd, cell, table, indices, sums),
                16 => add_rows::<S, i16x16<S>, 1>(simd, cell, table, indices, sums),
                32 => add_rows::<S, i16x32<S>, 1>(simd, cell, table, indices, sums),
                _ => add_rows::<S, i16x32<S>, 2>(simd, cell, table, indices, sums),
            }
        }
        let (mut from, mut to) = (&mut **by_cell, &mut **spare);
        for _ in 1..(scorer.slice / 2).ilog2() {
            unshuffle(simd, from, to);
            std::mem::swap(&mut from, &mut to);
        }
        unshuffle(simd, from, out);
    }
}

/// Adds to each cell's sums the table rows of its positions. A row is `PARTS` vectors.
#[inline(always)]
fn add_rows<S: Simd, V: SimdBase<S, Element = i16>, const PARTS: usize>(
    simd: S,
    cell: usize,
    table: &[i16],
    indices: &[u16],
    sums: &mut [i16],
) {
    match cell {
        1 => add_cell_rows::<S, V, PARTS, 1>(simd, table, indices, sums),
        2 => add_cell_rows::<S, V, PARTS, 2>(simd, table, indices, sums),
        _ => add_cell_rows::<S, V, PARTS, 4>(simd, table, indices, sums),
    }
}

#[inline(always)]
fn add_cell_rows<S: Simd, V: SimdBase<S, Element = i16>, const PARTS: usize, const CELL: usize>(
    simd: S,
    table: &[i16],
    indices: &[u16],
    sums: &mut [i16],
) {
    let lanes = PARTS * V::LEN;
    let count = indices.len() / (CELL * CELL);
    let mut lines = [&indices.as_chunks::<CELL>().0[..count]; CELL];
    for (line, slot) in lines.iter_mut().enumerate() {
        *slot = &indices.as_chunks::<CELL>().0[line * count..][..count];
    }
    for (cell, sums) in (0..count).zip(sums.chunks_exact_mut(lanes)) {
        let mut totals = [V::splat(simd, 0); PARTS];
        for line in lines {
            for index in line[cell] {
                let row = &table[usize::from(index) * lanes..(usize::from(index) + 1) * lanes];
                for (total, part) in totals.iter_mut().zip(row.chunks_exact(V::LEN)) {
                    *total += V::from_slice(simd, part);
                }
            }
        }
        for (total, sums) in totals.into_iter().zip(sums.chunks_exact_mut(V::LEN)) {
            (total + V::from_slice(simd, sums)).store_slice(sums);
        }
    }
}

/// Moves the even-numbered values to the first half and the others to the second. Repeated, this transposes.
#[inline(always)]
fn unshuffle<S: Simd>(simd: S, from: &[i32], to: &mut [i32]) {
    let lanes = S::i32s::LEN;
    let (evens, odds) = to.split_at_mut(from.len() / 2);
    let halves = evens.chunks_exact_mut(lanes).zip(odds.chunks_exact_mut(lanes));
    for (both, (evens, odds)) in from.chunks_exact(2 * lanes).zip(halves) {
        let (even, odd) =
            S::i32s::from_slice(simd, &both[..lanes]).deinterleave(S::i32s::from_slice(simd, &both[lanes..]));
        even.store_slice(evens);
        odd.store_slice(odds);
    }
}

/// Moves every unit's window down a row. Once the widest is full, writes the units' inputs.
#[simd]
fn slide_windows<S: Simd>(simd: S, folded: &Folded, strip: &mut Strip, row: usize) {
    let lanes = S::i32s::LEN;
    let mut unit_inputs = strip.unit_inputs.chunks_exact_mut(strip.stride);
    for (group, coverage) in folded.groups.iter().zip(&mut strip.coverage) {
        // A narrower window starts later, and runs behind the newest row.
        let skip = strip.margin - group.window / 2;
        let Some(filled) = (row + group.window - 1).checked_sub(2 * strip.margin) else { continue };
        let entering = &strip.ring[(skip + filled) % strip.ring.len()];
        let leaving = filled.checked_sub(group.window).map(|old| &strip.ring[(skip + old) % strip.ring.len()]);
        for lane in group.lanes.clone().step_by(2) {
            let pair = lane / 2 * strip.padded..(lane / 2 + 1) * strip.padded;
            let leaving = leaving.map_or(&*strip.zeros, |leaving| &leaving[pair.clone()]);
            let changes = entering[pair].chunks_exact(lanes).zip(leaving.chunks_exact(lanes));
            let [first, second] = &mut strip.columns[lane..lane + 2] else { unreachable!("two lanes") };
            let columns = first.values().chunks_exact_mut(lanes).zip(second.values().chunks_exact_mut(lanes));
            for ((new, old), (first, second)) in changes.zip(columns) {
                let (new, old) = (S::i32s::from_slice(simd, new), S::i32s::from_slice(simd, old));
                let (low, high) = ((new << 16 >> 16) - (old << 16 >> 16), (new >> 16) - (old >> 16));
                (S::i32s::from_slice(simd, first) + low).store_slice(first);
                (S::i32s::from_slice(simd, second) + high).store_slice(second);
            }
        }
        if filled + 1 < group.window {
            continue;
        }
        let shares = coverage.next(simd, share);
        for (lane, inputs) in group.lanes.clone().zip(&mut unit_inputs) {
            strip.columns[lane].across_from(simd, skip, group.window, &mut strip.sums);
            let (scale, bias) = (S::f32s::splat(simd, folded.scale[lane]), folded.bias[lane]);
            let means = strip.sums.chunks_exact(lanes).zip(shares.chunks_exact(lanes));
            for (inputs, (sums, shares)) in inputs.chunks_exact_mut(lanes).zip(means) {
                let sums: S::f32s = S::i32s::from_slice(simd, sums).to_float();
                (sums * S::f32s::from_slice(simd, shares)).mul_add(scale, bias).store_slice(inputs);
            }
        }
    }
}
