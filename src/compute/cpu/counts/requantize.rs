//! The levels of one window under its own cuts.

use fearless_simd::{i8x32, i16x32, i32x16, prelude::*, u8x32};
use fearless_simd_macros::simd;

use super::values::{NO_VALUE, Values};
use super::windows::INVALID;
use crate::compute::cpu::math::{Aligned, RUN};

/// The pixels of a column that are handled together.
pub const CHUNK: usize = 32;
/// The columns that share each cut that is loaded.
const TOGETHER: usize = 4;

/// One window's levels, column by column. Around them lie invalid pixels, as far as any pair reaches.
pub struct Levels {
    pub pixels: Aligned<u8>,
    /// How far apart the columns are.
    pub stride: usize,
    /// Where the window's first pixel is.
    pub origin: usize,
    pub window: usize,
}

impl Levels {
    pub fn new(window: usize, reach: usize) -> Self {
        let above = reach.next_multiple_of(CHUNK);
        let stride = above + window.next_multiple_of(CHUNK);
        let mut pixels = Aligned::zeros((window + 2 * reach + 1) * stride);
        pixels.fill(INVALID);
        Self { pixels, stride, origin: reach * stride + above, window }
    }
}

/// A block's values column by column, in the narrowest type that holds them.
#[derive(Default)]
pub struct Columns {
    values: Narrowed,
    /// [`INVALID`] where a pixel is, and 0 elsewhere.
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
            let mut columns = vec![convert(0); width * stride];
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

/// A value, moved down into a signed type because those compare fastest.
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

/// Writes the levels of the window at `(top, left)` of the block. `cuts` has those of its row of windows.
#[simd]
pub fn requantize<S: Simd>(simd: S, block: &Columns, cuts: &[[u32; RUN]], corner: (usize, usize), out: &mut Levels) {
    match &block.values {
        Narrowed::Bytes(values) => cut(simd, block, values, cuts, corner, out),
        Narrowed::Halves(values) => cut(simd, block, values, cuts, corner, out),
        Narrowed::Words(values) => cut(simd, block, values, cuts, corner, out),
    }
}

#[inline(always)]
fn cut<S: Simd, T: Narrow>(
    simd: S,
    block: &Columns,
    values: &[T],
    cuts: &[[u32; RUN]],
    (top, left): (usize, usize),
    out: &mut Levels,
) {
    // A value reaches a cut when it exceeds the number before. All reach a cut of 0, whose bound none exceeds.
    let (mut bounds, mut lowest) = ([T::of(0); *crate::limits::LEVELS.end()], 0);
    for (bound, cuts) in bounds.iter_mut().zip(cuts) {
        (*bound, lowest) = (T::of(cuts[left].wrapping_sub(1)), lowest + i8::from(cuts[left] == 0));
    }
    let (bounds, window, pixels) = (&bounds[..cuts.len()], out.window, &mut *out.pixels);
    for row in (0..window).step_by(CHUNK) {
        let beyond = u8x32::from_fn(simd, |lane| lane as u8).simd_ge((window - row) as u8).to_vector();
        for first in (0..window).step_by(TOGETHER) {
            let cols: [usize; TOGETHER] = std::array::from_fn(|col| (first + col).min(window - 1));
            let starts = cols.map(|col| (left + col) * block.stride + top + row);
            let chunks = starts.map(|start| &values[start..start + CHUNK]);
            let mut levels = [i8x32::splat(simd, lowest); TOGETHER];
            for &bound in bounds {
                for (levels, chunk) in levels.iter_mut().zip(chunks) {
                    *levels -= T::exceed(simd, chunk, bound);
                }
            }
            for ((levels, col), start) in levels.into_iter().zip(cols).zip(starts) {
                let invalid = u8x32::from_slice(simd, &block.invalid[start..start + CHUNK]);
                let levels = (levels | beyond).cast_unsigned() | invalid;
                levels.store_slice(&mut pixels[out.origin + col * out.stride + row..][..CHUNK]);
            }
        }
    }
}
