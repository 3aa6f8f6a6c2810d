//! Computes the features of a run of windows from their GLCM counts.

use std::ops::Range;

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::direct::Direct;
use super::equalized::Equalized;
use super::matrix::{self, Matrix};
use super::sliding::Sliding;
use super::statistics::Summary;
use super::windows::{Packed, Windows};
use crate::Rect;
use crate::compute::cpu::math::{RUN, Run, ZEROS, vectors};
use crate::compute::cpu::scores::Place;
use crate::compute::{GlcmFeatures, GlcmLevels, Tile};
use crate::texture::{ANGLES, FirstOrder, Measure, Statistic};

/// The features that are measured on one matrix.
pub struct Part {
    /// Where they lie among a window's features.
    pub features: Range<usize>,
    /// The pairings whose counts add up to the matrix.
    pairings: Range<usize>,
    measures: Vec<Measure>,
}

impl Part {
    /// All of a window's, in order.
    pub fn all(GlcmFeatures { matrices, set, .. }: &GlcmFeatures) -> Vec<Self> {
        let (first_order_count, length) = (set.first_order().len(), set.per_matrix(matrices));
        let (angles, last) = (if matrices.pooled { ANGLES.len() } else { 1 }, ANGLES.len() * matrices.distances.len());
        // The GLCM of each pixel with itself has the window's histogram on its diagonal.
        let of_diagonal = |first: &FirstOrder| match first {
            FirstOrder::Mean => Measure::Statistic(Statistic::Mean),
            FirstOrder::Variance => Measure::Statistic(Statistic::Variance),
        };
        let measures = set.first_order().iter().map(of_diagonal).collect();
        let first_order = Self { features: 0..first_order_count, pairings: last..last + 1, measures };
        let of_matrix = |index: usize| Self {
            features: first_order_count + index * length..first_order_count + (index + 1) * length,
            pairings: index * angles..(index + 1) * angles,
            measures: set.measures().to_vec(),
        };
        let parts = std::iter::once(first_order).chain((0..matrices.count()).map(of_matrix));
        parts.filter(|part| !part.features.is_empty()).collect()
    }

    /// A buffer that holds the features of any one of `parts`.
    pub fn scratch(parts: &[Self]) -> Vec<Run> {
        vec![ZEROS; parts.iter().map(|part| part.features.len()).max().unwrap_or(0)]
    }
}

/// Walks over windows a run at a time, and measures them.
pub struct Measurer<'a> {
    instruction_set: InstructionSet,
    tile: &'a Tile,
    windows: Box<dyn Windows + 'a>,
    /// The current run, counted along the block's row, and a bit mask of its windows whose features are needed.
    run: usize,
    wanted: u64,
    matrix: Matrix,
    summary: Summary,
}

impl<'a> Measurer<'a> {
    /// For every pixel within `area`.
    pub fn new(instruction_set: InstructionSet, glcm: &'a GlcmFeatures, tile: &'a Tile, area: Rect) -> Self {
        Self::for_some(instruction_set, glcm, tile, area, usize::MAX)
    }

    /// For `count` of those pixels. Each run must be limited to them by [`want_only`](Self::want_only).
    pub fn for_some(
        instruction_set: InstructionSet,
        glcm: &'a GlcmFeatures,
        tile: &'a Tile,
        area: Rect,
        count: usize,
    ) -> Self {
        let window = glcm.matrices.window;
        let hardly_overlap = count.saturating_mul(window * window) <= 2 * area.grown(window / 2).area();
        let windows: Box<dyn Windows> = match &glcm.levels {
            GlcmLevels::Fixed(plane) if hardly_overlap => {
                Box::new(Direct::new(instruction_set, glcm, plane, tile, area))
            }
            GlcmLevels::Fixed(plane) => Box::new(Sliding::new(instruction_set, glcm, plane, tile, area)),
            GlcmLevels::Equalized { channel, margin } => {
                Box::new(Equalized::new(instruction_set, glcm, channel, *margin, tile))
            }
        };
        let levels = glcm.matrices.levels;
        let (matrix, summary) = (Matrix::new(levels, !glcm.set.is_tdf()), Summary::new(levels));
        Self { instruction_set, tile, windows, run: 0, wanted: 0, matrix, summary }
    }

    /// Calls `visit` at each run of `cols` in each of `rows`, which are in ascending order. Reading a GLCM is what
    /// slides it down, so every call must read each one exactly once.
    pub fn walk(&mut self, rows: &[usize], cols: Range<usize>, mut visit: impl FnMut(&mut Self, Place)) {
        let (height, width) = self.windows.block_size();
        let mut rest = rows;
        while let Some(&top) = rest.first() {
            let rows = rest.split_off(..rest.partition_point(|row| row - top < height)).unwrap_or_default();
            for left in cols.clone().step_by(width) {
                let right = cols.end.min(left + width);
                self.windows.begin(rows, left..right);
                for &row in rows {
                    self.windows.next_row();
                    for (run, col) in (left..right).step_by(RUN).enumerate() {
                        let place = Place { row, col, count: RUN.min(right - col) };
                        let bits = |valid: &[u8]| valid.iter().rfold(0, |bits, &valid| bits << 1 | u64::from(valid));
                        self.wanted = self.validity(place).map_or(u64::MAX >> (RUN - place.count), bits);
                        self.run = run;
                        visit(self, place);
                    }
                }
            }
        }
    }

    /// The validity of a run's pixels, unless all are valid.
    pub fn validity(&self, place: Place) -> Option<&'a [u8]> {
        let valid = self.tile.valid.as_ref()?;
        let valid = &valid.as_slice()?[place.row * valid.ncols() + place.col..][..place.count];
        valid.contains(&0).then_some(valid)
    }

    /// Limits the current run to these windows, so that the others can be skipped.
    pub fn want_only(&mut self, lanes: impl Iterator<Item = usize>) {
        self.wanted &= lanes.fold(0, |bits, lane| bits | 1 << lane);
    }

    /// One pairing's counts.
    pub fn packed(&mut self, pairing: usize) -> Packed<'_> {
        self.windows.matrix(self.run, self.wanted, pairing)
    }

    /// Writes one part's features. Where its GLCM has no valid pair, they are taken from `fallbacks`.
    pub fn measure(&mut self, part: &Part, fallbacks: &[f32], out: &mut [Run]) {
        let Self { instruction_set, run, wanted, ref mut windows, ref mut matrix, ref mut summary, .. } = *self;
        let fallbacks = &fallbacks[part.features.clone()];
        if part.pairings.len() == 1 && part.measures == [Measure::Tdf] {
            let packed = windows.matrix(run, wanted, part.pairings.start);
            return dispatch!(instruction_set, simd => normalize(simd, packed, &matrix.order, fallbacks, out));
        }
        for pairing in part.pairings.clone() {
            let packed = windows.matrix(run, wanted, pairing);
            match pairing == part.pairings.start {
                true => dispatch!(instruction_set, simd => matrix::unpack::<_, false>(simd, matrix, packed)),
                false => dispatch!(instruction_set, simd => matrix::unpack::<_, true>(simd, matrix, packed)),
            }
        }
        dispatch!(instruction_set, simd => measure(simd, matrix, &part.measures, summary, fallbacks, out));
    }
}

/// Normalizes packed counts to a triangular distribution directly, which saves unpacking them first.
#[simd]
fn normalize<S: Simd>(simd: S, packed: Packed, order: &[usize], fallbacks: &[f32], out: &mut [Run]) {
    let reciprocals = reciprocals(simd, packed.total);
    for (line, cells) in packed.lines.iter().zip(order.chunks(2)) {
        for half in 0..2 {
            let Some(out) = cells.get(half).map(|&cell| &mut out[cell]) else { break };
            for at in vectors::<S>() {
                out.store::<S>(at, line.cells(simd, at)[half] * reciprocals.load(simd, at));
            }
        }
    }
    impute(simd, packed.total, fallbacks, out);
}

#[simd]
fn measure<S: Simd>(
    simd: S,
    matrix: &Matrix,
    measures: &[Measure],
    summary: &mut Summary,
    fallbacks: &[f32],
    out: &mut [Run],
) {
    if measures != [Measure::Tdf] {
        summary.start(simd, matrix);
    }
    let mut features = out.iter_mut();
    for &measure in measures {
        if let Measure::Statistic(statistic) = measure {
            summary.statistic(simd, matrix, statistic, features.next().expect("each feature has room"));
            continue;
        }
        let reciprocals = reciprocals(simd, &matrix.total);
        for (counts, out) in matrix.cells.iter().zip(&mut features) {
            for at in vectors::<S>() {
                out.store::<S>(at, counts.load(simd, at) * reciprocals.load(simd, at));
            }
        }
    }
    impute(simd, &matrix.total, fallbacks, out);
}

/// One over each total, or 1 where that is 0.
#[inline(always)]
pub fn reciprocals<S: Simd>(simd: S, total: &Run) -> Run {
    let mut reciprocals = ZEROS;
    for at in vectors::<S>() {
        reciprocals.store::<S>(at, total.load(simd, at).max(1.0).recip());
    }
    reciprocals
}

/// Writes `fallbacks` where the total is 0.
#[inline(always)]
fn impute<S: Simd>(simd: S, total: &Run, fallbacks: &[f32], out: &mut [Run]) {
    for at in vectors::<S>() {
        let empty = total.load(simd, at).simd_eq(0.0);
        if empty.any_true() {
            for (out, &fallback) in out.iter_mut().zip(fallbacks) {
                out.store::<S>(at, empty.select(S::f32s::splat(simd, fallback), out.load(simd, at)));
            }
        }
    }
}
