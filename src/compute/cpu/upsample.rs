//! Bilinear upsampling and argmax: turns scores on the grid into a class for each pixel.
//!
//! A pixel's interpolated score and its class are packed into one integer key, so the largest key gives the class at no
//! extra cost.

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*, u32x16};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView3};

use super::box_sum::{row_of, rows_of};
use crate::buffers;

/// The class of each pixel that `scores` covers. Unless `grid` is 1, the outermost cells serve only for interpolation,
/// and get no result.
pub fn decide(instruction_set: InstructionSet, scores: ArrayView3<u16>, grid: usize) -> Array2<u8> {
    dispatch!(instruction_set, simd => match grid {
        1 => largest(simd, scores),
        2 => interpolate::<_, 2>(simd, scores),
        4 => interpolate::<_, 4>(simd, scores),
        _ => interpolate::<_, 8>(simd, scores),
    })
}

/// The low byte of a key. It falls with the class, so that a tie goes to the lowest.
#[inline(always)]
fn tag(class: usize) -> u32 {
    u32::from(!(class as u8))
}

#[simd]
fn largest<S: Simd>(_: S, scores: ArrayView3<u16>) -> Array2<u8> {
    let (_, height, width) = scores.dim();
    let mut classes = buffers::take((height, width));
    let mut best = vec![0; width];
    for (row, classes) in rows_of(&mut classes).enumerate() {
        best.fill(0);
        for (class, plane) in scores.outer_iter().enumerate() {
            for (best, &score) in best.iter_mut().zip(row_of(&plane, row)) {
                *best = (u32::from(score) << 8 | tag(class)).max(*best);
            }
        }
        classes.iter_mut().zip(&best).for_each(|(class, &key)| *class = !(key as u8));
    }
    classes
}

/// The gaps between cell centres that are interpolated together, in registers.
const GAPS: usize = 16;

#[simd]
fn interpolate<S: Simd, const GRID: usize>(simd: S, scores: ArrayView3<u16>) -> Array2<u8> {
    let (class_count, rows, cols) = scores.dim();
    let (height, width) = ((rows - 2) * GRID, (cols - 2) * GRID);
    let stride = cols.next_multiple_of(GAPS) + GAPS;
    let mut classes = buffers::take((height, width));
    let mut blended = vec![0; class_count * stride];
    let mut line = vec![0; stride * GRID];
    // Pixels are counted from the first cell's centre, half a cell before the first that is wanted.
    for (row, classes) in (GRID / 2..).zip(rows_of(&mut classes)) {
        let below = 2 * (row % GRID) as u32 + 1;
        let above = 2 * GRID as u32 - below;
        for (plane, blended) in scores.outer_iter().zip(blended.chunks_exact_mut(stride)) {
            let pairs = row_of(&plane, row / GRID).iter().zip(row_of(&plane, row / GRID + 1));
            for (blended, (&upper, &lower)) in blended.iter_mut().zip(pairs) {
                *blended = u32::from(upper) * (above << 8) + u32::from(lower) * (below << 8);
            }
        }
        for (gap, line) in (0..cols - 1).step_by(GAPS).zip(line.chunks_exact_mut(GAPS * GRID)) {
            let mut best = [u32x16::splat(simd, 0); GRID];
            for (class, blended) in blended.chunks_exact(stride).enumerate() {
                let left = u32x16::from_slice(simd, &blended[gap..gap + GAPS]);
                let rise = u32x16::from_slice(simd, &blended[gap + 1..gap + 1 + GAPS]) - left;
                let mut key = (left << (2 * GRID).ilog2()) + rise + tag(class);
                for best in &mut best {
                    *best = best.max(key);
                    key += rise + rise;
                }
            }
            for (gap, pixels) in line.as_chunks_mut::<GRID>().0.iter_mut().enumerate() {
                let packed = best.iter().rev().fold(0, |packed, best| packed << 8 | u64::from(!(best[gap] as u8)));
                pixels.copy_from_slice(&packed.to_le_bytes()[..GRID]);
            }
        }
        classes.copy_from_slice(&line[GRID / 2..][..width]);
    }
    classes
}
