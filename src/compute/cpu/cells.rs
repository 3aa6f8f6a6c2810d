//! Sums over the squares of a coarse grid.

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2};

use super::box_sum::row_of;
use crate::buffers;

/// How many flags are set in each square of `side` pixels.
pub fn count(instruction_set: InstructionSet, flags: ArrayView2<u8>, side: usize) -> Array2<u8> {
    let mut counts = buffers::take((flags.nrows() / side, flags.ncols() / side));
    let mut sums = vec![0; flags.ncols()];
    for (row, mut counts) in counts.rows_mut().into_iter().enumerate() {
        let counts = counts.as_slice_mut().expect("a new array is contiguous");
        dispatch!(instruction_set, simd => count_row(simd, &flags, row, side, &mut sums, counts));
    }
    counts
}

#[simd]
fn count_row<S: Simd>(_: S, flags: &ArrayView2<u8>, row: usize, side: usize, sums: &mut [u8], counts: &mut [u8]) {
    sums.copy_from_slice(row_of(flags, row * side));
    for below in 1..side {
        for (sum, flag) in sums.iter_mut().zip(row_of(flags, row * side + below)) {
            *sum += flag;
        }
    }
    across(sums, side, counts);
}

/// Adds up each run of `side` values, where `side` is 1, 2, 4 or 8.
#[inline(always)]
pub fn across<T: Copy + std::iter::Sum>(values: &[T], side: usize, sums: &mut [T]) {
    #[inline(always)]
    fn runs<T: Copy + std::iter::Sum, const SIDE: usize>(values: &[T], sums: &mut [T]) {
        for (sum, run) in sums.iter_mut().zip(values.as_chunks::<SIDE>().0) {
            *sum = run.iter().copied().sum();
        }
    }
    match side {
        1 => runs::<T, 1>(values, sums),
        2 => runs::<T, 2>(values, sums),
        4 => runs::<T, 4>(values, sums),
        _ => runs::<T, 8>(values, sums),
    }
}
