//! Quantizes one window's pixels by its own thresholds.

use fearless_simd::{i8x32, i16x32, i32x16, prelude::*, u8x32};
use fearless_simd_macros::simd;

use super::values::{NO_VALUE, Values};
use super::windows::INVALID;
use crate::compute::cpu::math::{Aligned, RUN};

/// The pixels of a column that are handled together.
pub const CHUNK: usize = 32;
/// The thresholds that stay in registers.
const IN_REGISTERS: usize = 7;

/// One window's levels, column by column. Around them lie invalid pixels, as far as any pair reaches.
#[derive(Clone)]
pub struct Levels {
    pub pixels: Aligned<u8>,
    /// How far apart the columns are.
    pub stride: usize,
    /// Where the window's first pixel is.
    pub origin: usize,
    pub window: usize,
    /// Where it is before the window has moved.
    home: usize,
}

impl Levels {
    /// With room for the window to move `travel` columns to the right.
    pub fn new(window: usize, reach: usize, travel: usize) -> Self {
        // Whole vectors are read and written, at both ends.
        const SPARE: usize = 2 * CHUNK;
        let (stride, mut pixels) =
            (window + reach, Aligned::zeros((window + 2 * reach + 2 + travel) * (window + reach) + 2 * SPARE));
        pixels.fill(INVALID);
        let home = reach * (stride + 1) + SPARE;
        Self { pixels, stride, origin: home, window, home }
    }

    /// Moves the window over the pixels, which stay as they are.
    #[inline(always)]
    pub fn move_to(&mut self, left: usize) {
        self.origin = self.home + left * self.stride;
    }
}

/// A block's values column by column, in the narrowest type that holds them.
#[derive(Default)]
pub struct Columns {
    values: Narrowed,
    /// [`INVALID`] for an invalid pixel, and 0 for a valid one.
    invalid: Vec<u8>,
    stride: usize,
}

enum Narrowed {
    Bytes(Vec<i8>),
    Halves(Vec<i16>),
    Words(Vec<i32>),
}

impl Default for Narrowed {
    fn default() -> Self {
        Self::Bytes(Vec::new())
    }
}

impl Columns {
    /// The first `width` columns of `block` past its margin.
    pub fn new(block: &Values, margin: usize, width: usize) -> Self {
        fn transposed<T: Copy>(block: &Values, margin: usize, width: usize, convert: impl Fn(u32) -> T) -> Vec<T> {
            let stride = block.height + CHUNK;
            let mut columns = vec![convert(0); (width + 1) * stride];
            for row in 0..block.height - margin {
                for (column, &value) in columns.chunks_exact_mut(stride).zip(&block.row(row + margin)[margin..]) {
                    column[row] = convert(value);
                }
            }
            columns
        }
        let values = match block.span {
            ..=0x100 => Narrowed::Bytes(transposed(block, margin, width, i8::of)),
            0x101..=0x1_0000 => Narrowed::Halves(transposed(block, margin, width, i16::of)),
            _ => Narrowed::Words(transposed(block, margin, width, i32::of)),
        };
        let invalid = transposed(block, margin, width, |value| if value == NO_VALUE { INVALID } else { 0 });
        Self { values, invalid, stride: block.height + CHUNK }
    }
}

/// A value that is shifted into a signed type, because x86 SIMD before AVX-512 compares only signed integers.
trait Narrow: Copy {
    /// Values that are too large become the largest.
    fn of(value: u32) -> Self;

    /// -1 for each of a chunk of values that exceeds `bound`, and 0 for the others.
    fn exceed<S: Simd>(simd: S, values: &[Self], bound: Self) -> i8x32<S>;
}

impl Narrow for i8 {
    #[inline(always)]
    fn of(value: u32) -> Self {
        value.min(0xff) as Self ^ Self::MIN
    }

    #[inline(always)]
    fn exceed<S: Simd>(simd: S, values: &[Self], bound: Self) -> i8x32<S> {
        i8x32::from_slice(simd, values).simd_gt(bound).to_vector()
    }
}

impl Narrow for i16 {
    #[inline(always)]
    fn of(value: u32) -> Self {
        value.min(0xffff) as Self ^ Self::MIN
    }

    #[inline(always)]
    fn exceed<S: Simd>(simd: S, values: &[Self], bound: Self) -> i8x32<S> {
        let (low, high) = i16x32::from_slice(simd, values).simd_gt(bound).to_vector().split();
        low.saturating_narrow(high)
    }
}

impl Narrow for i32 {
    #[inline(always)]
    fn of(value: u32) -> Self {
        value as Self ^ Self::MIN
    }

    #[inline(always)]
    fn exceed<S: Simd>(simd: S, values: &[Self], bound: Self) -> i8x32<S> {
        let (a, b) = i32x16::from_slice(simd, &values[..16]).simd_gt(bound).to_vector().split();
        let (c, d) = i32x16::from_slice(simd, &values[16..]).simd_gt(bound).to_vector().split();
        a.saturating_narrow(b).saturating_narrow(c.saturating_narrow(d))
    }
}

/// A chunk that is 0 up to a row, and [`INVALID`] from there.
#[inline(always)]
pub fn invalid_from<S: Simd>(simd: S, row: usize) -> u8x32<S> {
    i8x32::from_fn(simd, |lane| lane as i8).simd_ge(row.min(CHUNK) as i8).to_vector().cast_unsigned()
}

/// Writes the levels of the window at `(top, left)` of the block, but for its first `kept` columns.
/// `thresholds` has those of its row of windows.
#[inline(always)]
pub fn requantize<S: Simd>(
    simd: S,
    block: &Columns,
    thresholds: &[[u32; RUN]],
    corner: (usize, usize),
    kept: usize,
    out: &mut Levels,
) {
    match &block.values {
        Narrowed::Bytes(values) => quantize(simd, block, values, thresholds, corner, kept, out),
        Narrowed::Halves(values) => quantize(simd, block, values, thresholds, corner, kept, out),
        Narrowed::Words(values) => quantize(simd, block, values, thresholds, corner, kept, out),
    }
}

#[simd]
fn quantize<S: Simd, T: Narrow>(
    simd: S,
    block: &Columns,
    values: &[T],
    thresholds: &[[u32; RUN]],
    (top, left): (usize, usize),
    kept: usize,
    out: &mut Levels,
) {
    // `value >= threshold` is tested as `value > threshold - 1`. For a threshold of 0 that bound wraps around and
    // nothing exceeds it, so those thresholds are counted in `lowest` instead.
    let left = left % RUN;
    let bound = |thresholds: &[u32; RUN]| T::of(thresholds[left].wrapping_sub(1));
    let mut first_bounds = [T::of(u32::MAX); IN_REGISTERS];
    for (index, first_bounds) in first_bounds.iter_mut().enumerate() {
        *first_bounds = thresholds.get(index).map_or(*first_bounds, bound);
    }
    let (mut other_bounds, others) =
        ([T::of(0); *crate::limits::LEVELS.end()], thresholds.get(IN_REGISTERS..).unwrap_or_default());
    other_bounds.iter_mut().zip(others).for_each(|(slot, thresholds)| *slot = bound(thresholds));
    let others = &other_bounds[..others.len()];
    let (mut lowest, window) = (0, out.window);
    while thresholds.get(lowest).is_some_and(|thresholds| thresholds[left] == 0) {
        lowest += 1;
    }
    // A column's last chunk spills into the next column, so chunks are written last to first and the spill is
    // overwritten.
    for row in (0..window.div_ceil(CHUNK)).rev().map(|chunk| chunk * CHUNK) {
        let (beyond, first) = (invalid_from(simd, window - row), (left + kept) * block.stride + top + row);
        let length = (window - kept) * block.stride;
        let (values, invalid) = (&values[first..][..length], &block.invalid[first..][..length]);
        let (mut pixels, stride) = (&mut out.pixels[out.origin + kept * out.stride + row..], out.stride);
        for (values, invalid) in values.chunks_exact(block.stride).zip(invalid.chunks_exact(block.stride)) {
            let (values, mut levels) = (&values[..CHUNK], i8x32::splat(simd, lowest as i8));
            for &bound in &first_bounds {
                levels -= T::exceed(simd, values, bound);
            }
            for &bound in others {
                levels -= T::exceed(simd, values, bound);
            }
            (levels.cast_unsigned() | beyond | u8x32::from_slice(simd, &invalid[..CHUNK]))
                .store_slice(&mut pixels[..CHUNK]);
            pixels = &mut pixels[stride..];
        }
    }
}
