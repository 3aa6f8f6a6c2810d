//! Quantization: turns bands into planes of grey levels.

use std::num::Wrapping;
use std::ops::{Add, Mul, MulAssign};

use fearless_simd::{Level as InstructionSet, dispatch, i8x64, prelude::*, u16x32};
use fearless_simd_macros::simd;
use ndarray::{Array2, Array3, ArrayView2, ArrayViewMut2, s};

use super::box_sum::{Columns, Coverage, row_of, where_invalid};
use super::head::put;
use super::math::{Aligned, RUN, Run, ZEROS, rounded, to_bytes, to_halves, vectors, widened};
use crate::compute::{Bands, Channel, LOCAL_SCALE, LevelPlane, LevelRule, Tile};
use crate::{Rect, buffers};

/// The levels of `area`, which must lie the rule's reach inside the tile. An invalid pixel gets some level in range.
pub fn plane(instruction_set: InstructionSet, tile: &Tile, plane: &LevelPlane, area: Rect) -> Array2<u8> {
    let mut levels = buffers::take((area.height, area.width));
    let (input, out) = (ChannelRows::new(tile, &plane.channel, area.grown(plane.rule.reach())), levels.view_mut());
    match &plane.rule {
        LevelRule::Value { thresholds } => dispatch!(instruction_set, simd => by_value(simd, input, thresholds, out)),
        LevelRule::Contrast { thresholds } => {
            dispatch!(instruction_set, simd => by_contrast(simd, input, thresholds, out))
        }
        LevelRule::Local { window, floor, thresholds } => {
            dispatch!(instruction_set, simd => by_local(simd, input, *window, *floor, thresholds, out));
        }
    }
    levels
}

/// The validity of `area`, unless all of the tile is valid.
pub fn valid_in(tile: &Tile, area: Rect) -> Option<ArrayView2<'_, u8>> {
    tile.valid.as_ref().map(|valid| valid.slice(s![area.rows(), area.cols()]))
}

/// Writes a channel's values from `(row, col)` rightwards.
#[simd]
pub fn channel_row<S: Simd>(_: S, tile: &Tile, channel: &Channel, (row, col): (usize, usize), values: &mut [u16]) {
    match &tile.bands {
        Bands::U8(bands) => mix(bands, channel, row, col, values),
        Bands::U16(bands) => mix(bands, channel, row, col, values),
        Bands::Ranks(_) => unreachable!("only equalized windows take ranks"),
    }
}

#[inline(always)]
fn mix<T: Copy + Into<u16>>(bands: &Array3<T>, channel: &Channel, row: usize, col: usize, values: &mut [u16]) {
    let (_, height, width) = bands.dim();
    let samples = bands.as_slice().expect("tiles are in standard layout");
    let count = values.len();
    let [(a, a_weight), (b, b_weight), (c, c_weight)] = [0, 1, 2].map(|term| {
        let (band, weight) = channel.weights.get(term).copied().unwrap_or((channel.weights[0].0, 0));
        (&samples[(band * height + row) * width + col..][..count], weight)
    });
    if (a_weight, b_weight, c_weight, channel.offset, channel.divisor) == (1, 0, 0, 0, 1) {
        for (value, &sample) in values.iter_mut().zip(a) {
            *value = sample.into();
        }
        return;
    }
    // Sums that fit 16 bits go twice as fast.
    let gain: i64 = channel.weights.iter().map(|&(_, weight)| i64::from(weight.max(0))).sum();
    let narrow = size_of::<T>() == 1 && gain * 255 + i64::from(channel.offset) <= i64::from(u16::MAX);
    let (bands, weights) = ([a, b, c], [a_weight, b_weight, c_weight, channel.offset]);
    let (halves, words) =
        (weights.map(|weight| Wrapping(weight as u16)), weights.map(|weight| Wrapping(weight as u32)));
    // The other divisors are 1, 2 and 4, and half of each is its shift.
    match channel.divisor {
        3 if narrow => weighted_sum(bands, halves, values, |sum| sum / 3),
        3 => weighted_sum(bands, words, values, |sum| (sum / 3) as u16),
        divisor if narrow => weighted_sum(bands, halves, values, |sum| sum >> (divisor / 2 % 4)),
        divisor => weighted_sum(bands, words, values, |sum| (sum >> (divisor / 2 % 4)) as u16),
    }
}

/// `weights` has one for each band, and then the offset. The sum is made in their type.
#[inline(always)]
fn weighted_sum<T: Copy + Into<u16>, W: Copy + From<u16>>(
    [a, b, c]: [&[T]; 3],
    weights: [Wrapping<W>; 4],
    out: &mut [u16],
    divide: impl Fn(W) -> u16,
) where
    Wrapping<W>: Add<Output = Wrapping<W>> + Mul<Output = Wrapping<W>>,
{
    for (((value, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
        let term = |sample: T, band: usize| Wrapping(W::from(sample.into())) * weights[band];
        *value = divide((term(a, 0) + term(b, 1) + term(c, 2) + weights[3]).0);
    }
}

/// The rows of a channel over an area, with their validity.
struct ChannelRows<'a> {
    tile: &'a Tile,
    channel: &'a Channel,
    area: Rect,
    valid: Option<ArrayView2<'a, u8>>,
}

impl<'a> ChannelRows<'a> {
    fn new(tile: &'a Tile, channel: &'a Channel, area: Rect) -> Self {
        Self { tile, channel, area, valid: valid_in(tile, area) }
    }

    /// Writes a row's values.
    #[inline(always)]
    fn values<S: Simd>(&self, simd: S, row: usize, values: &mut [u16]) {
        let start = (self.area.rows().start + row, self.area.cols().start);
        channel_row(simd, self.tile, self.channel, start, &mut values[..self.area.width]);
    }

    /// Sets to 0 those of `values` whose pixels, from `(row, col)` rightwards, are invalid.
    #[inline(always)]
    fn mask<S: Simd, T: From<u8> + MulAssign>(&self, simd: S, (row, col): (usize, usize), values: &mut [T]) {
        if let Some(valid) = &self.valid {
            where_invalid(simd, values, &row_of(valid, row)[col..], |value, valid| *value *= T::from(valid));
        }
    }
}

/// The latest rows of a plane, with room for whole runs. Those before the first are zeros.
struct Ring<T> {
    values: Aligned<T>,
    rows: usize,
    pitch: usize,
}

impl<T: bytemuck::Pod> Ring<T> {
    fn new(rows: usize, width: usize) -> Self {
        let pitch = width.next_multiple_of(RUN) + RUN;
        Self { values: Aligned::zeros(rows * pitch), rows, pitch }
    }

    /// The row that lies `above` rows before `newest`.
    #[inline(always)]
    fn row(&self, newest: usize, above: usize) -> &[T] {
        &self.values[(newest + self.rows - above) % self.rows * self.pitch..][..self.pitch]
    }

    #[inline(always)]
    fn newest(&mut self, row: usize) -> &mut [T] {
        &mut self.values[row % self.rows * self.pitch..][..self.pitch]
    }
}

/// The valid values in a window that moves down.
struct Totals<'a> {
    window: usize,
    values: Ring<u16>,
    columns: Columns,
    coverage: Coverage<'a>,
}

impl<'a> Totals<'a> {
    fn new(input: &ChannelRows<'a>, window: usize) -> Self {
        let width = input.area.width;
        let (columns, coverage) = (Columns::new(window, width), Coverage::new(input.valid, 1, window, width));
        Self { window, values: Ring::new(window + 1, width), columns, coverage }
    }

    #[inline(always)]
    fn descend<S: Simd>(&mut self, simd: S, input: &ChannelRows, row: usize) {
        input.values(simd, row, self.values.newest(row));
        input.mask(simd, (row, 0), self.values.newest(row));
        self.columns.descend(self.values.row(row, 0), Some(self.values.row(row, self.window)));
    }
}

/// The runs of one row of levels.
#[inline(always)]
fn runs_of<'a>(levels: &'a mut ArrayViewMut2<u8>, row: usize) -> std::slice::ChunksMut<'a, u8> {
    levels.row_mut(row).into_slice().expect("the columns of a plane are contiguous").chunks_mut(RUN)
}

#[simd]
fn by_value<S: Simd>(simd: S, input: ChannelRows, thresholds: &[u32], mut levels: ArrayViewMut2<u8>) {
    // Thresholds are compared as bytes, so they go in groups that span less than 256 values.
    let mut bands: Vec<(u16, Vec<i8>)> = Vec::new();
    for below in thresholds.iter().filter_map(|threshold| u16::try_from(threshold.wrapping_sub(1)).ok()) {
        if bands.last().is_none_or(|&(first, _)| below.wrapping_sub(first) >= u8::MAX.into()) {
            bands.push((below, Vec::new()));
        }
        let (first, bounds) = bands.last_mut().expect("there is one");
        bounds.push((below - *first) as i8 ^ i8::MIN);
    }
    let lowest = thresholds.iter().filter(|&&threshold| threshold == 0).count() as i8;
    let mut values = Aligned::zeros(input.area.width.next_multiple_of(RUN));
    for row in 0..input.area.height {
        input.values(simd, row, &mut values);
        for (values, levels) in values.as_chunks::<RUN>().0.iter().zip(runs_of(&mut levels, row)) {
            let (low, high) =
                (u16x32::from_slice(simd, &values[..RUN / 2]), u16x32::from_slice(simd, &values[RUN / 2..]));
            let mut counts = i8x64::splat(simd, lowest);
            for (first, bounds) in &bands {
                let bytes =
                    low.saturating_sub(*first).saturating_narrow(high.saturating_sub(*first)).cast_signed() ^ i8::MIN;
                for &bound in bounds {
                    counts -= bytes.simd_gt(bound).to_vector();
                }
            }
            put(&counts.cast_unsigned().to_array(), levels);
        }
    }
}

#[simd]
fn by_contrast<S: Simd>(simd: S, input: ChannelRows, thresholds: &[u32], mut levels: ArrayViewMut2<u8>) {
    let mut totals = Totals::new(&input, 3);
    for row in 0..input.area.height {
        totals.descend(simd, &input, row);
        let Some(done) = row.checked_sub(2) else { continue };
        let (counts, centres) = (totals.coverage.next(simd, |count| count as f32), &totals.values.row(row, 1)[1..]);
        let mut sums = totals.columns.across(simd);
        for (start, levels) in (0..).step_by(RUN).zip(runs_of(&mut levels, done)) {
            let (counts, centres, mut contrasts) = (&counts[start..][..RUN], &centres[start..][..RUN], ZEROS);
            let totals = sums.next_run(simd);
            for at in vectors::<S>() {
                let sums = widened(simd, &totals, at);
                let (own, sums): (S::f32s, S::f32s) = (widened(simd, centres, at).to_float(), sums.to_float());
                let counts = S::f32s::from_slice(simd, &counts[at..at + S::f32s::LEN]);
                contrasts.store::<S>(at, own.mul_sub(counts, sums).abs());
            }
            let bars = thresholds.iter().map(|&threshold| threshold as f32);
            put(&count_thresholds(simd, bars, &contrasts, &Run([1.0; RUN])), levels);
        }
    }
}

#[simd]
fn by_local<S: Simd>(
    simd: S,
    input: ChannelRows,
    window: usize,
    floor: i32,
    thresholds: &[f32],
    mut levels: ArrayViewMut2<u8>,
) {
    let (radius, lanes) = (window / 2, S::i32s::LEN);
    let middle = input.area.width - 2 * radius;
    let middle_valid = input.valid.map(|valid| valid.slice_move(s![radius.., radius..radius + middle]));
    let (mut totals, mut offsets) = (Totals::new(&input, window), Ring::<i32>::new(window + 1, middle));
    let (mut spreads, mut coverage) = (Columns::new(window, middle), Coverage::new(middle_valid, 1, window, middle));
    for row in 0..input.area.height {
        totals.descend(simd, &input, row);
        let centres = &totals.values.row(row, radius)[radius..];

        let Some(row) = row.checked_sub(2 * radius) else { continue };
        let factors = totals.coverage.next(simd, |count| LevelRule::local_factors(count)[0]).as_chunks::<RUN>().0;
        let (mut sums, newest) = (totals.columns.across(simd), offsets.newest(row).as_chunks_mut::<RUN>().0);
        for (run, (factors, newest)) in factors.iter().zip(newest).enumerate() {
            let centres = &centres[run * RUN..][..RUN];
            let totals = sums.next_run(simd);
            for at in vectors::<S>() {
                let sums = widened(simd, &totals, at);
                let mean = sums.to_float::<S::f32s>() * S::f32s::from_slice(simd, &factors[at..at + lanes]);
                let offset = widened(simd, centres, at) * LOCAL_SCALE - rounded::<S>(mean);
                offset.store_slice(&mut newest[at..at + lanes]);
            }
        }
        input.mask(simd, (row + radius, radius), offsets.newest(row));
        for ((column, new), old) in spreads.values().iter_mut().zip(offsets.row(row, 0)).zip(offsets.row(row, window)) {
            *column = column.wrapping_add(new.abs() - old.abs());
        }
        let centres = &offsets.row(row, radius)[radius..];

        let Some(row) = row.checked_sub(2 * radius) else { continue };
        let factors = coverage.next(simd, |count| LevelRule::local_factors(count)[1]).as_chunks::<RUN>().0;
        let mut sums = spreads.across(simd);
        for (run, (factors, levels)) in factors.iter().zip(runs_of(&mut levels, row)).enumerate() {
            let (centres, mut own, mut units) = (&centres[run * RUN..][..RUN], ZEROS, ZEROS);
            let totals = sums.next_run(simd);
            for at in vectors::<S>() {
                let sums = widened(simd, &totals, at);
                let spread = sums.to_float::<S::f32s>() * S::f32s::from_slice(simd, &factors[at..at + lanes]);
                units.store::<S>(at, (rounded::<S>(spread) + floor).to_float());
                own.store::<S>(at, widened(simd, centres, at).to_float());
            }
            put(&count_thresholds(simd, thresholds.iter().copied(), &own, &units), levels);
        }
    }
}

/// Counts how many thresholds each of `quantities` reaches, after the thresholds are multiplied by that pixel's entry
/// in `units`.
#[inline(always)]
fn count_thresholds<S: Simd>(
    simd: S,
    thresholds: impl Iterator<Item = f32>,
    quantities: &Run,
    units: &Run,
) -> [u8; RUN] {
    let mut counts = [0; RUN];
    for threshold in thresholds {
        for at in vectors::<S>() {
            let reached = quantities.load(simd, at).simd_ge(units.load(simd, at) * threshold).to_vector();
            (widened(simd, &counts, at) - reached).store_slice(&mut counts[at..at + S::i32s::LEN]);
        }
    }
    to_bytes(simd, &to_halves(simd, &counts))
}
