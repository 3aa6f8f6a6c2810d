//! Cutting a tile into smaller ones, and putting their results together.

use ndarray::{Array3, Axis, concatenate, s};

use super::{Bands, Segmented, Tile};
use crate::Rect;

impl Tile {
    /// The tile for a part of this one's core, counted from the core's corner.
    pub(crate) fn piece(&self, core: Rect) -> Self {
        let all = Rect::new(core.top, core.left, core.height + 2 * self.halo, core.width + 2 * self.halo);
        let (plane, planes) = (s![all.rows(), all.cols()], s![.., all.rows(), all.cols()]);
        let bands = match &self.bands {
            Bands::U8(bands) => Bands::U8(bands.slice(planes).to_owned()),
            Bands::U16(bands) => Bands::U16(bands.slice(planes).to_owned()),
            Bands::Ranks(ranks) => Bands::Ranks(ranks.slice(plane).to_owned()),
        };
        Self { bands, valid: self.valid.as_ref().map(|valid| valid.slice(plane).to_owned()), halo: self.halo }
    }
}

/// A kernel's result, which can be made of the results of a tile's two halves.
pub(crate) trait Join: Sized {
    /// With `next` below it (axis 0) or to its right (axis 1).
    fn join(self, next: Self, axis: usize) -> Self;
}

impl<T: Clone> Join for Array3<T> {
    fn join(self, next: Self, axis: usize) -> Self {
        let joined = concatenate(Axis(axis + 1), &[self.view(), next.view()]).expect("halves share a side");
        joined.as_standard_layout().into_owned()
    }
}

impl Join for Segmented {
    fn join(self, next: Self, axis: usize) -> Self {
        let classes = self.classes.insert_axis(Axis(0)).join(next.classes.insert_axis(Axis(0)), axis);
        let probabilities = self.probabilities.zip(next.probabilities).map(|(own, next)| own.join(next, axis));
        Self { classes: classes.remove_axis(Axis(0)), probabilities }
    }
}
