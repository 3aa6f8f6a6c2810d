//! The folded family: table rows are added up by cell, turned into one row for each unit, and summed over windows.

use std::sync::Arc;

use fearless_simd::{Level, dispatch, i16x8, i16x16, prelude::*};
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

/// The lanes of a slice: one vector, which is transposed by itself. A network of 8 lanes has one slice of those.
const SLICE: usize = 16;
/// The most slices that are looked up together. Their sums stay in registers.
const TOGETHER: usize = 6;

/// A strip is about as wide as lets its ring of rows stay in this much cache.
const RING_BYTES: usize = 384 << 10;

/// A folded network, with its tables laid out for this back end.
pub struct FoldedScorer {
    folded: Arc<Folded>,
    /// The lanes in a slice.
    slice: usize,
    bundles: Vec<Bundle>,
}

/// Slices that are looked up together.
struct Bundle {
    slices: usize,
    /// For each lookup. Each ends with a row of zeros, for positions that are not usable.
    tables: Vec<Aligned<i16>>,
}

impl FoldedScorer {
    pub fn new(folded: Arc<Folded>) -> Self {
        let lanes = folded.lanes();
        let slice = lanes.min(SLICE);
        let bundle = |first: usize| {
            let count = (TOGETHER * slice).min(lanes - first);
            let width = count.next_multiple_of(slice);
            let cut = |table: &[i16]| {
                let mut cut = Aligned::zeros((table.len() / lanes + 1) * width);
                for (out, row) in cut.chunks_exact_mut(width).zip(table.chunks_exact(lanes)) {
                    out[..count].copy_from_slice(&row[first..first + count]);
                }
                cut
            };
            Bundle { slices: width / slice, tables: folded.lookups.iter().map(|lookup| cut(&lookup.table)).collect() }
        };
        Self { bundles: (0..lanes).step_by(TOGETHER * slice).map(bundle).collect(), slice, folded }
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
    /// The slices of one bundle for one row of cells, and room to shuffle one.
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
            shuffled: [Aligned::zeros(slice_row * scorer.bundles[0].slices), Aligned::zeros(slice_row)],
            ring: vec![Aligned::zeros(slice_row * folded.lanes().div_ceil(scorer.slice)); 2 * margin + 2],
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
    let slice_row = strip.padded * scorer.slice / 2;
    let mut outs = strip.ring[slot].chunks_exact_mut(slice_row);
    for Bundle { slices, tables } in &scorer.bundles {
        let [by_cell, spare] = &mut strip.shuffled;
        let by_cell = &mut by_cell[..slices * slice_row];
        for (turn, (lookup, table)) in scorer.folded.lookups.iter().zip(tables).enumerate() {
            let unusable = (table.len() / (slices * scorer.slice) - 1) as u16;
            let indices = &mut strip.indices[..width * cell];
            for (line, indices) in indices.chunks_exact_mut(width).enumerate() {
                positions.indices(
                    &lookup.taps,
                    (row * cell + line, strip.cells.cols().start * cell),
                    unusable,
                    indices,
                );
            }
            let (sums, rows) = (bytemuck::cast_slice_mut(by_cell), Rows { cell, table, indices, is_first: turn == 0 });
            match slices {
                _ if scorer.slice < SLICE => rows.add::<S, i16x8<S>, 1>(simd, sums),
                1 => rows.add::<S, i16x16<S>, 1>(simd, sums),
                2 => rows.add::<S, i16x16<S>, 2>(simd, sums),
                3 => rows.add::<S, i16x16<S>, 3>(simd, sums),
                4 => rows.add::<S, i16x16<S>, 4>(simd, sums),
                5 => rows.add::<S, i16x16<S>, 5>(simd, sums),
                _ => rows.add::<S, i16x16<S>, TOGETHER>(simd, sums),
            }
        }
        for (slice, out) in by_cell.chunks_exact_mut(slice_row).zip(&mut outs) {
            let (mut from, mut to) = (slice, &mut **spare);
            for _ in 1..(scorer.slice / 2).ilog2() {
                unshuffle(simd, from, to);
                std::mem::swap(&mut from, &mut to);
            }
            unshuffle(simd, from, out);
        }
    }
}

/// The table rows of one lookup, for one row of cells.
struct Rows<'a> {
    cell: usize,
    table: &'a [i16],
    indices: &'a [u16],
    /// Whether they replace the sums, which saves clearing them.
    is_first: bool,
}

impl Rows<'_> {
    /// Adds to each cell's sums the rows of its positions. The sums are by slice and then by cell.
    #[inline(always)]
    fn add<S: Simd, V: SimdBase<S, Element = i16>, const SLICES: usize>(self, simd: S, sums: &mut [i16]) {
        match self.cell {
            1 => self.add_by_cell::<S, V, SLICES, 1>(simd, sums),
            2 => self.add_by_cell::<S, V, SLICES, 2>(simd, sums),
            _ => self.add_by_cell::<S, V, SLICES, 4>(simd, sums),
        }
    }

    #[inline(always)]
    fn add_by_cell<S: Simd, V: SimdBase<S, Element = i16>, const SLICES: usize, const CELL: usize>(
        self,
        simd: S,
        sums: &mut [i16],
    ) {
        let (lanes, count, slice_row) = (SLICES * V::LEN, self.indices.len() / (CELL * CELL), sums.len() / SLICES);
        let mut lines = [&self.indices.as_chunks::<CELL>().0[..count]; CELL];
        for (line, slot) in lines.iter_mut().enumerate() {
            *slot = &self.indices.as_chunks::<CELL>().0[line * count..][..count];
        }
        let (first_slice, later) = sums.split_at_mut(slice_row);
        for (cell, first) in (0..count).zip(first_slice.chunks_exact_mut(V::LEN)) {
            let mut totals = [V::splat(simd, 0); SLICES];
            for line in lines {
                for index in line[cell] {
                    let row = &self.table[usize::from(index) * lanes..(usize::from(index) + 1) * lanes];
                    for (slice, total) in totals.iter_mut().enumerate() {
                        *total += V::from_slice(simd, &row[slice * V::LEN..][..V::LEN]);
                    }
                }
            }
            for (slice, total) in totals.into_iter().enumerate() {
                let sums = if slice == 0 {
                    &mut *first
                } else {
                    &mut later[(slice - 1) * slice_row + cell * V::LEN..][..V::LEN]
                };
                if self.is_first { total } else { total + V::from_slice(simd, sums) }.store_slice(sums);
            }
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
