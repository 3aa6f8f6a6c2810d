//! Results in memory.

use ndarray::{Array2, Array3, ArrayView3, azip, s};

use super::Layers;
use crate::Rect;
use crate::class::NO_CLASS;
use crate::compute::Segmented;

/// The results for a rectangle of an image. Floats are NaN where a pixel is invalid.
#[derive(Clone, Debug, PartialEq)]
pub struct Map {
    /// Indices into [`Model::classes`](crate::Model::classes), and [`NO_CLASS`] for invalid or doubtful pixels.
    pub classes: Array2<u8>,
    /// The probability of the class that each pixel was given.
    pub confidence: Option<Array2<f32>>,
    /// Classes by rows by columns: each class's probability. Edge-aware smoothing gives its own. Under any other,
    /// they are local means of the classifier's.
    pub probabilities: Option<Array3<f32>>,
}

impl Map {
    /// One whose pixels are all still to be set.
    pub(super) fn blank(rect: Rect, classes: usize, layers: Layers) -> Self {
        Self::filled(rect, classes, layers, (0, 0.0))
    }

    /// One in which no pixel has a class.
    pub(super) fn unclassified(rect: Rect, classes: usize, layers: Layers) -> Self {
        Self::filled(rect, classes, layers, (NO_CLASS, f32::NAN))
    }

    fn filled(Rect { height, width, .. }: Rect, classes: usize, layers: Layers, (class, float): (u8, f32)) -> Self {
        Self {
            classes: Array2::from_elem((height, width), class),
            confidence: layers.confidence.then(|| Array2::from_elem((height, width), float)),
            probabilities: layers.probabilities.then(|| Array3::from_elem((classes, height, width), float)),
        }
    }

    /// `part` of a kernel's results, whose probabilities have cells of side `grid`. Pixels where `inside` is 0 get no
    /// class.
    pub(super) fn of(segmented: &Segmented, part: Rect, grid: usize, inside: Option<&Array2<u8>>) -> Self {
        let place = s![part.rows(), part.cols()];
        let mut classes = segmented.classes.slice(place).to_owned();
        let mut confidence = segmented.confidence.as_ref().map(|all| all.slice(place).to_owned());
        if let Some(inside) = inside {
            classes.zip_mut_with(inside, |class, &inside| *class |= if inside == 0 { NO_CLASS } else { 0 });
            if let Some(confidence) = &mut confidence {
                confidence.zip_mut_with(inside, |value, &inside| *value = if inside == 0 { f32::NAN } else { *value });
            }
        }
        let probabilities = segmented.probabilities.as_ref().map(|cells| per_pixel(cells.view(), part, grid, &classes));
        Self { classes, confidence, probabilities }
    }

    /// Takes the class from each pixel whose confidence is below `least`.
    pub(super) fn drop_doubtful(&mut self, least: f32) {
        if let Some(confidence) = &self.confidence {
            self.classes.zip_mut_with(confidence, |class, &value| *class |= if value < least { NO_CLASS } else { 0 });
        }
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

/// Gives each pixel of `part` the probabilities of its cell, or NaN if it has no class.
fn per_pixel(cells: ArrayView3<f32>, part: Rect, grid: usize, classes: &Array2<u8>) -> Array3<f32> {
    let mut planes = Array3::zeros((cells.dim().0, part.height, part.width));
    let (cell_of, mut line) = (Vec::from_iter(part.cols().map(|col| col / grid)), vec![0.0; part.width]);
    for (mut plane, cells) in planes.outer_iter_mut().zip(cells.outer_iter()) {
        for (row, (out, classes)) in part.rows().zip(plane.outer_iter_mut().zip(classes.outer_iter())) {
            if row == part.rows().start || row.is_multiple_of(grid) {
                let cells = cells.row(row / grid);
                line.iter_mut().zip(&cell_of).for_each(|(value, &cell)| *value = cells[cell]);
            }
            azip!((to in out, &value in &line, &class in classes) *to = if class == NO_CLASS { f32::NAN } else { value });
        }
    }
    planes
}
