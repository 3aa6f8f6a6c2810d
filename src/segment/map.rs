//! Results in memory.

use ndarray::{Array2, Array3, ArrayView3, Axis, s};

use crate::Rect;
use crate::class::NO_CLASS;

/// What is wanted beside the classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layers {
    /// See [`Map::confidence`].
    pub confidence: bool,
    /// See [`Map::probabilities`].
    pub probabilities: bool,
}

/// The results for a rectangle of an image. Floats are NaN where a pixel is invalid.
#[derive(Clone, Debug, PartialEq)]
pub struct Map {
    /// Indices into [`Model::classes`](crate::Model::classes), and [`NO_CLASS`] for invalid or doubtful pixels.
    pub classes: Array2<u8>,
    /// The probability of the class that each pixel was given.
    pub confidence: Option<Array2<f32>>,
    /// Classes by rows by columns: local means of the classifier's probabilities before smoothing.
    pub probabilities: Option<Array3<f32>>,
}

impl Map {
    /// One whose pixels are all still to be set.
    pub(super) fn blank(rect: Rect, classes: usize, layers: Layers) -> Self {
        let (height, width) = (rect.height, rect.width);
        Self {
            classes: Array2::zeros((height, width)),
            confidence: layers.confidence.then(|| Array2::zeros((height, width))),
            probabilities: layers.probabilities.then(|| Array3::zeros((classes, height, width))),
        }
    }

    /// Gives `classes` their probabilities, from `shares` on a grid of cells that are `grid` pixels wide.
    /// `corner` is the first pixel's place on that grid, in pixels.
    pub(super) fn weighed(
        classes: Array2<u8>,
        shares: ArrayView3<u16>,
        grid: usize,
        corner: (usize, usize),
        probabilities: bool,
    ) -> Self {
        let ((height, width), count) = (classes.dim(), shares.len_of(Axis(0)));
        let mut confidence = Array2::zeros((height, width));
        let mut all = probabilities.then(|| Array3::zeros((count, height, width)));
        let columns = corner.1 / grid..(corner.1 + width).div_ceil(grid);
        let cell_of: Vec<usize> = (0..width).map(|col| (corner.1 + col) / grid - columns.start).collect();
        let mut line = Array2::<f32>::zeros((count, width));
        for (row, classes) in classes.outer_iter().enumerate() {
            if row == 0 || (corner.0 + row).is_multiple_of(grid) {
                // Shares are rounded, so they add up to 1 only nearly.
                let cells = shares.slice(s![.., (corner.0 + row) / grid, columns.clone()]).mapv(f32::from);
                let cells = &cells / &cells.sum_axis(Axis(0)).mapv(|sum| sum.max(1.0));
                for (mut line, cells) in line.outer_iter_mut().zip(cells.outer_iter()) {
                    line.iter_mut().zip(&cell_of).for_each(|(share, &cell)| *share = cells[cell]);
                }
            }
            for (col, (confidence, &class)) in confidence.row_mut(row).iter_mut().zip(&classes).enumerate() {
                *confidence = line.get((usize::from(class), col)).copied().unwrap_or(f32::NAN);
            }
            for (mut plane, line) in all.iter_mut().flat_map(|all| all.outer_iter_mut()).zip(line.outer_iter()) {
                ndarray::azip!((to in plane.row_mut(row), &share in line, &class in classes) {
                    *to = if class == NO_CLASS { f32::NAN } else { share };
                });
            }
        }
        Self { classes, confidence: Some(confidence), probabilities: all }
    }

    /// Copies `part` to `place`.
    pub(super) fn paste(&mut self, place: Rect, part: &Self) {
        self.classes.slice_mut(s![place.rows(), place.cols()]).assign(&part.classes);
        if let (Some(to), Some(from)) = (&mut self.confidence, &part.confidence) {
            to.slice_mut(s![place.rows(), place.cols()]).assign(from);
        }
        if let (Some(to), Some(from)) = (&mut self.probabilities, &part.probabilities) {
            to.slice_mut(s![.., place.rows(), place.cols()]).assign(from);
        }
    }
}
