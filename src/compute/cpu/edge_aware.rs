//! Edge-aware smoothing, as `compute::edge_aware` defines it.
//!
//! Rows stream through all the strides, each of which keeps only the rows that it still needs. So the work stays in
//! the processor's cache, however tall the tile is.

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array3, ArrayView2, ArrayView3, Axis, s};

use super::box_sum::{row_of, share};
use super::cells;
use super::levels::valid_in;
use super::math::{Aligned, RUN, Run, ZEROS, round, vectors, whole};
use crate::compute::edge_aware::{GUIDE_CHANNELS, GUIDE_INVALID, GUIDE_LIMIT, LARGEST_GAP};
use crate::compute::{Bands, EdgeAware, EdgeRound, GuideBand, Tile};
use crate::{Rect, buffers};

/// Smooths `probabilities`, whose cells have side `grid` and cover `area` of the tile. The result lacks the cells
/// within the filter's reach of the edge.
pub fn smooth(
    instruction_set: InstructionSet,
    filter: &EdgeAware,
    tile: &Tile,
    (area, grid): (Rect, usize),
    probabilities: ArrayView3<u16>,
) -> Array3<u16> {
    let ((classes, rows, cols), reach) = (probabilities.dim(), filter.reach());
    let mut smoothed = buffers::take((classes, rows - 2 * reach, cols - 2 * reach));
    // The guide of a grey image has one channel, and zeros in the others.
    let is_grey = filter.guide.iter().all(|band| band.weights[1..].iter().all(|&weight| weight == 0.0));
    let guides = if is_grey { 1 } else { GUIDE_CHANNELS };
    let mut guide = Guide::new(instruction_set, &filter.guide, guides, tile, area, grid);
    // The odd cache line keeps the channels of a row from competing for the same sets of the cache.
    let shape = RowShape { guides, channels: guides + classes, pitch: cols.next_multiple_of(RUN) + RUN + 16 };
    let mut rounds = Vec::from_iter(filter.rounds.iter().map(|&round| Round::new(round, shape)));
    let mut line = shape.zeros();
    for row in 0..rows {
        let (guide_line, class_lines) = line.split_at_mut(guides * shape.pitch);
        dispatch!(instruction_set, simd => guide_row(simd, &mut guide, row, guide_line));
        dispatch!(instruction_set, simd => load_row(simd, &probabilities, row, class_lines));
        let mut width = cols;
        let complete = rounds.iter_mut().all(|round| {
            width -= 2 * round.stride;
            round.push(instruction_set, &mut line, width)
        });
        if complete {
            let class_lines = &line[guides * shape.pitch..];
            dispatch!(instruction_set, simd => store_row(simd, class_lines, row - 2 * reach, &mut smoothed));
        }
    }
    buffers::recycle(guide.counts);
    smoothed
}

/// The layout of one row of cells: the guide's channels and then the classes, each `pitch` floats long.
#[derive(Clone, Copy)]
struct RowShape {
    guides: usize,
    channels: usize,
    pitch: usize,
}

impl RowShape {
    fn zeros(self) -> Aligned<f32> {
        Aligned::zeros(self.channels * self.pitch)
    }
}

/// The blends at one stride.
struct Round {
    stride: usize,
    sensitivity: f32,
    shape: RowShape,
    /// A ring of the last rows, already blended along their length.
    rows: Vec<Aligned<f32>>,
    received: usize,
}

impl Round {
    fn new(EdgeRound { stride, sensitivity }: EdgeRound, shape: RowShape) -> Self {
        Self { stride, sensitivity, shape, rows: vec![shape.zeros(); 2 * stride + 1], received: 0 }
    }

    /// Takes the next row. Once it has enough rows, it replaces `line` by `width` blended cells and returns `true`.
    fn push(&mut self, instruction_set: InstructionSet, line: &mut [f32], width: usize) -> bool {
        let (stride, kept) = (self.stride, self.rows.len());
        let along = Blend { shape: self.shape, width, sensitivity: self.sensitivity, rounds: false };
        let (across, newest) = ([0, stride, 2 * stride].map(|start| &line[start..]), self.received);
        dispatch!(instruction_set, simd => blend(simd, across, &mut self.rows[newest % kept], along));
        self.received += 1;
        if self.received >= kept {
            let down = [2 * stride, stride, 0].map(|age| &*self.rows[(newest - age) % kept]);
            dispatch!(instruction_set, simd => blend(simd, down, line, Blend { rounds: true, ..along }));
        }
        self.received >= kept
    }
}

#[inline(always)]
fn runs_at([before, own, after]: [&[f32]; 3], start: usize) -> [&[f32; RUN]; 3] {
    #[inline(always)]
    fn run_at(values: &[f32], start: usize) -> &[f32; RUN] {
        values[start..].first_chunk().expect("rows are padded by a run")
    }
    [run_at(before, start), run_at(own, start), run_at(after, start)]
}

#[inline(always)]
fn vector<S: Simd>(simd: S, run: &[f32; RUN], at: usize) -> S::f32s {
    S::f32s::from_slice(simd, &run[at..at + S::f32s::LEN])
}

/// What one blend does.
#[derive(Clone, Copy)]
struct Blend {
    shape: RowShape,
    width: usize,
    sensitivity: f32,
    /// Whether it rounds the probabilities.
    rounds: bool,
}

/// Blends each cell of the middle tap with the same cell of the other two.
#[simd]
fn blend<S: Simd>(simd: S, taps: [&[f32]; 3], out: &mut [f32], settings: Blend) {
    match (settings.shape.guides, settings.rounds) {
        (1, false) => blend_with::<S, 1, false>(simd, taps, out, settings),
        (1, true) => blend_with::<S, 1, true>(simd, taps, out, settings),
        (_, false) => blend_with::<S, GUIDE_CHANNELS, false>(simd, taps, out, settings),
        (_, true) => blend_with::<S, GUIDE_CHANNELS, true>(simd, taps, out, settings),
    }
}

#[inline(always)]
fn blend_with<S: Simd, const GUIDES: usize, const ROUNDS: bool>(
    simd: S,
    taps: [&[f32]; 3],
    out: &mut [f32],
    Blend { shape, width, sensitivity, .. }: Blend,
) {
    let mut weights = [ZEROS; 3];
    for start in (0..width).step_by(RUN) {
        let mut guide = [[&ZEROS.0; 3]; GUIDES];
        for (channel, runs) in guide.iter_mut().enumerate() {
            *runs = runs_at(taps, channel * shape.pitch + start);
        }
        for at in vectors::<S>() {
            let [mut before, mut after] = [S::f32s::splat(simd, 0.0); 2];
            for [first, own, last] in guide {
                let own = vector(simd, own, at);
                let (back, ahead) = (vector(simd, first, at) - own, vector(simd, last, at) - own);
                (before, after) = (back.mul_add(back, before), ahead.mul_add(ahead, after));
            }
            // These are the reciprocals of the neighbours' weights. A common denominator saves two divisions.
            let (before, after) = (before.mul_add(sensitivity, 1.0), after.mul_add(sensitivity, 1.0));
            let (before, after) = (before.min(LARGEST_GAP), after.min(LARGEST_GAP));
            weights[0].store::<S>(at, after * after);
            weights[2].store::<S>(at, before * before);
        }
        // In a loop of their own, the divisions need not wait for the long chain above.
        for at in vectors::<S>() {
            let (before, after) = (weights[2].load(simd, at), weights[0].load(simd, at));
            let both = before * after;
            let scale = S::f32s::splat(simd, 1.0) / (both + before + after);
            weights[0].store::<S>(at, after * scale);
            weights[1].store::<S>(at, both * scale);
            weights[2].store::<S>(at, before * scale);
        }
        // Otherwise the compiler tries to hold all the weights in registers, and spills them across cache lines.
        let weights = std::hint::black_box(&weights);
        for (channel, runs) in guide.into_iter().enumerate() {
            weighted_sum::<S, false>(simd, runs, weights, &mut out[channel * shape.pitch + start..]);
        }
        for first in (GUIDES..shape.channels).map(|channel| channel * shape.pitch + start) {
            weighted_sum::<S, ROUNDS>(simd, runs_at(taps, first), weights, &mut out[first..]);
        }
    }
}

#[inline(always)]
fn weighted_sum<S: Simd, const ROUNDS: bool>(simd: S, runs: [&[f32; RUN]; 3], weights: &[Run; 3], out: &mut [f32]) {
    let ([before, own, after], out) = (runs, &mut out[..RUN]);
    for at in vectors::<S>() {
        let sum = vector(simd, own, at) * weights[1].load(simd, at);
        let sum = vector(simd, before, at).mul_add(weights[0].load(simd, at), sum);
        let sum = vector(simd, after, at).mul_add(weights[2].load(simd, at), sum);
        (if ROUNDS { whole::<S>(sum) } else { sum }).store_slice(&mut out[at..at + S::f32s::LEN]);
    }
}

#[simd]
fn load_row<S: Simd>(_: S, probabilities: &ArrayView3<u16>, row: usize, lines: &mut [f32]) {
    let pitch = lines.len() / probabilities.dim().0;
    for (plane, line) in probabilities.outer_iter().zip(lines.chunks_exact_mut(pitch)) {
        for (to, &from) in line.iter_mut().zip(row_of(&plane, row)) {
            *to = f32::from(from);
        }
    }
}

#[simd]
fn store_row<S: Simd>(_: S, lines: &[f32], row: usize, smoothed: &mut Array3<u16>) {
    let pitch = lines.len() / smoothed.dim().0;
    for (plane, line) in smoothed.outer_iter_mut().zip(lines.chunks_exact(pitch)) {
        let out = plane.index_axis_move(Axis(0), row).into_slice().expect("the columns of a plane are contiguous");
        for (to, &from) in out.iter_mut().zip(line) {
            *to = round(from) as u16;
        }
    }
}

/// Makes the guide from the tile's bands, one row of cells at a time.
struct Guide<'a> {
    bands: &'a [GuideBand],
    channels: usize,
    tile: &'a Tile,
    area: Rect,
    grid: usize,
    /// The number of valid pixels in each cell, unless all are valid.
    counts: Option<ndarray::Array2<u8>>,
    /// Working rows: one band's sums down each column of pixels and over each cell, and 1 over each cell's count.
    columns: Vec<i32>,
    sums: Vec<i32>,
    shares: Vec<f32>,
}

impl<'a> Guide<'a> {
    fn new(
        instruction_set: InstructionSet,
        bands: &'a [GuideBand],
        channels: usize,
        tile: &'a Tile,
        area: Rect,
        grid: usize,
    ) -> Self {
        let counts = valid_in(tile, area).map(|valid| cells::count(instruction_set, valid, grid));
        let (columns, sums) = (vec![0; area.width], vec![0; area.width / grid]);
        Self {
            bands,
            channels,
            tile,
            area,
            grid,
            counts,
            columns,
            shares: vec![share((grid * grid) as i32); sums.len()],
            sums,
        }
    }
}

#[simd]
fn guide_row<S: Simd>(_: S, guide: &mut Guide, row: usize, lines: &mut [f32]) {
    let Guide { bands, channels, tile, area, grid, counts, columns, sums, shares } = guide;
    let pixels = Rect { top: area.top + (row * *grid) as isize, height: *grid, ..*area };
    let (valid, pitch) = (valid_in(tile, pixels), lines.len() / *channels);
    let counts = counts.as_ref().map(|counts| counts.view());
    let counts = counts.as_ref().map_or(&[][..], |counts| row_of(counts, row));
    for (factor, &count) in shares.iter_mut().zip(counts) {
        *factor = share(count.into());
    }
    lines.fill(0.0);
    for (index, band) in bands.iter().enumerate() {
        let place = s![index, pixels.rows(), pixels.cols()];
        match &tile.bands {
            Bands::U8(samples) => sum_columns(samples.slice(place), valid, columns),
            Bands::U16(samples) => sum_columns(samples.slice(place), valid, columns),
            Bands::Ranks(_) => unreachable!("a model with a guide takes values, not ranks"),
        }
        cells::across(columns, *grid, sums);
        for (line, weight) in lines.chunks_exact_mut(pitch).zip(band.weights) {
            for ((value, &sum), &share) in line.iter_mut().zip(&*sums).zip(&*shares) {
                *value += weight * (sum as f32 * share - band.centre);
            }
        }
    }
    for value in lines.iter_mut() {
        *value = value.clamp(-GUIDE_LIMIT, GUIDE_LIMIT);
    }
    for (value, &count) in lines.iter_mut().zip(counts) {
        *value = if count == 0 { GUIDE_INVALID } else { *value };
    }
}

/// The sum of the valid samples in each column.
#[inline(always)]
fn sum_columns<T: Copy + Into<i32>>(samples: ArrayView2<T>, valid: Option<ArrayView2<u8>>, columns: &mut [i32]) {
    columns.fill(0);
    for row in 0..samples.nrows() {
        let pairs = columns.iter_mut().zip(row_of(&samples, row));
        if let Some(valid) = &valid {
            for ((sum, &sample), &valid) in pairs.zip(row_of(valid, row)) {
                *sum += sample.into() * i32::from(valid);
            }
        } else {
            for (sum, &sample) in pairs {
                *sum += sample.into();
            }
        }
    }
}
