//! Results in memory.

use ndarray::{Array2, Array3, ArrayView3, s};

use super::Layers;
use crate::Rect;
use crate::buffers::copied;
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
        let mut classes = copied(segmented.classes.slice(place));
        let mut confidence = segmented.confidence.as_ref().map(|all| copied(all.slice(place)));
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
    let (mut planes, mut line) = (Vec::with_capacity(cells.dim().0 * part.area()), vec![0.0; part.width]);
    for cells in cells.outer_iter() {
        for row in part.rows() {
            if row == part.rows().start || row.is_multiple_of(grid) {
                let (cells, shift) = (cells.row(row / grid), grid.ilog2());
                line.iter_mut().zip(part.cols()).for_each(|(value, col)| *value = cells[col >> shift]);
            }
            planes.extend_from_slice(&line);
        }
    }
    let mut planes =
        Array3::from_shape_vec((cells.dim().0, part.height, part.width), planes).expect("it has that size");
    if classes.as_slice().is_none_or(|classes| classes.contains(&NO_CLASS)) {
        planes.zip_mut_with(classes, |value, &class| *value = if class == NO_CLASS { f32::NAN } else { *value });
    }
    planes
}
