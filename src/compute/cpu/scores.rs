//! What a scorer writes for each cell of an area.

use ndarray::{Array2, Array3};

use super::head::{put, to_fixed};
use super::math::{RUN, Run, ZEROS};

/// The classes and probabilities of an area's cells. Those of an invalid cell mean nothing.
pub struct Scores {
    /// If wanted: each cell's class index.
    pub classes: Option<Array2<u8>>,
    /// If wanted: classes by rows by columns, out of [`CERTAIN`](crate::compute::CERTAIN).
    pub probabilities: Option<Array3<u16>>,
    /// If the plan detects novelty: the probability of that, on the same scale.
    pub novelty: Option<Array2<u16>>,
}

/// Some cells side by side, at most a run of them.
#[derive(Clone, Copy)]
pub struct Place {
    pub row: usize,
    pub col: usize,
    pub count: usize,
}

impl Scores {
    /// A run for each class whose probabilities are wanted.
    pub fn probability_runs(&self) -> Vec<Run> {
        vec![ZEROS; self.probabilities.as_ref().map_or(0, |planes| planes.dim().0)]
    }

    #[inline(always)]
    pub fn put_classes(&mut self, Place { row, col, count }: Place, run: &[u8; RUN]) {
        if let Some(classes) = &mut self.classes {
            let first = row * classes.ncols() + col;
            put(run, &mut classes.as_slice_mut().expect("scores are in standard layout")[first..first + count]);
        }
    }

    #[inline(always)]
    pub fn put_novelty(&mut self, Place { row, col, count }: Place, probability: &Run) {
        if let Some(plane) = &mut self.novelty {
            let first = row * plane.ncols() + col;
            let plane = plane.as_slice_mut().expect("scores are in standard layout");
            put(&to_fixed(probability), &mut plane[first..first + count]);
        }
    }

    #[inline(always)]
    pub fn put_probabilities(&mut self, Place { row, col, count }: Place, probabilities: &[Run]) {
        if let Some(planes) = &mut self.probabilities {
            let (_, height, width) = planes.dim();
            let planes = planes.as_slice_mut().expect("scores are in standard layout");
            for (class, probabilities) in probabilities.iter().enumerate() {
                put(&to_fixed(probabilities), &mut planes[(class * height + row) * width + col..][..count]);
            }
        }
    }
}
