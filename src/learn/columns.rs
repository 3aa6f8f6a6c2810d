//! Pixels side by side, so that one SIMD lane follows one pixel.

use fearless_simd::{f32x16, prelude::*};
use ndarray::ArrayView2;

/// The lanes of the vectors that the learners compute with.
pub const LANES: usize = 16;
/// The pixels in a run: two vectors, which share each constant that is loaded.
pub const RUN: usize = 2 * LANES;

/// One feature of a run of pixels.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Column([f32; RUN]);

impl Column {
    /// The run's two vectors.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> [f32x16<S>; 2] {
        [f32x16::from_slice(simd, &self.0[..LANES]), f32x16::from_slice(simd, &self.0[LANES..])]
    }
}

/// Turns feature vectors into columns, a run of pixels at a time.
pub struct Columns<'a> {
    values: &'a [f32],
    columns: Vec<Column>,
}

impl<'a> Columns<'a> {
    /// `features` is pixels by features, in standard layout.
    pub fn new(features: ArrayView2<'a, f32>) -> Self {
        let columns = vec![Column([0.0; RUN]); features.ncols()];
        Self { values: features.to_slice().expect("features are in standard layout"), columns }
    }

    /// The columns of the `run`th run. The last pixel fills a run that is short.
    #[inline(always)]
    pub fn of_run<S: Simd>(&mut self, simd: S, run: usize) -> &[Column] {
        let (width, side) = (self.columns.len(), S::f32s::LEN);
        let last = self.values.len() - width;
        for lane in (0..RUN).step_by(side) {
            let start = |row: usize| ((run * RUN + lane + row) * width).min(last);
            if width < side {
                for row in 0..side {
                    for (column, &value) in self.columns.iter_mut().zip(&self.values[start(row)..]) {
                        column.0[lane + row] = value;
                    }
                }
                continue;
            }
            for square in 0..width.div_ceil(side) {
                let feature = (square * side).min(width - side);
                let mut rows = [S::f32s::splat(simd, 0.0); LANES];
                for (row, vector) in rows[..side].iter_mut().enumerate() {
                    *vector = S::f32s::from_slice(simd, &self.values[start(row) + feature..][..side]);
                }
                for (column, vector) in self.columns[feature..][..side].iter_mut().zip(transpose::<S>(rows)) {
                    vector.store_slice(&mut column.0[lane..][..side]);
                }
            }
        }
        &self.columns
    }
}

/// Transposes the square that the first of `rows` make.
#[inline(always)]
fn transpose<S: Simd>(rows: [S::f32s; LANES]) -> [S::f32s; LANES] {
    let rows = shuffle::<S>(shuffle::<S>(rows));
    match S::f32s::LEN {
        4 => rows,
        8 => shuffle::<S>(rows),
        _ => shuffle::<S>(shuffle::<S>(rows)),
    }
}

#[inline(always)]
fn shuffle<S: Simd>(rows: [S::f32s; LANES]) -> [S::f32s; LANES] {
    let (mut mixed, half) = (rows, S::f32s::LEN / 2);
    for row in 0..half {
        (mixed[2 * row], mixed[2 * row + 1]) = rows[row].interleave(rows[row + half]);
    }
    mixed
}
