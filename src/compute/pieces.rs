//! Cutting a tile into smaller ones, and putting their results together.

use ndarray::{Array2, Array3, ArrayView3, Axis, concatenate, s};

use super::{Bands, Segmented, Tile};
use crate::Rect;

/// A tile as horizontal strips, so that several threads can read it at once.
#[derive(Clone, Copy)]
pub struct Strips<'a> {
    /// From the top down, all of one width and sample type. Their own halos are ignored.
    pub strips: &'a [Tile],
    /// The pixels around the core on every side.
    pub halo: usize,
}

impl Tile {
    /// Itself as a single strip.
    pub fn as_strips(&self) -> Strips<'_> {
        Strips { strips: std::slice::from_ref(self), halo: self.halo }
    }

    /// The tile for a part of this one's core, counted from the core's corner.
    pub(crate) fn piece(&self, core: Rect) -> Self {
        self.as_strips().piece(core)
    }
}

impl Strips<'_> {
    /// The size of the core, at the origin.
    pub fn core(&self) -> Rect {
        let height: usize = self.strips.iter().map(|strip| strip.rect().height).sum();
        Rect::of_size(height - 2 * self.halo, self.strips[0].rect().width - 2 * self.halo)
    }

    /// The whole tile.
    pub fn joined(&self) -> Tile {
        self.piece(self.core())
    }

    /// The tile for a part of the core, counted from the core's corner.
    pub(crate) fn piece(&self, core: Rect) -> Tile {
        let wanted = Rect::new(core.top, core.left, core.height + 2 * self.halo, core.width + 2 * self.halo);
        let mut top = 0;
        let parts = Vec::from_iter(self.strips.iter().filter_map(|strip| {
            let place = Rect { top, ..strip.rect() };
            top = place.bottom();
            Some((strip, wanted.intersect(&place)?.within(&place)))
        }));
        let bands = match self.strips[0].bands {
            Bands::U8(_) => {
                Bands::U8(stacked(&parts, |it| if let Bands::U8(it) = it { Some(it.view()) } else { None }))
            }
            Bands::U16(_) => {
                Bands::U16(stacked(&parts, |it| if let Bands::U16(it) = it { Some(it.view()) } else { None }))
            }
            Bands::Ranks(_) => {
                let ranks = stacked(&parts, |bands| match bands {
                    Bands::Ranks(ranks) => Some(ranks.view().insert_axis(Axis(0))),
                    _ => None,
                });
                Bands::Ranks(ranks.remove_axis(Axis(0)))
            }
        };
        let valid = parts.iter().any(|(strip, _)| strip.valid.is_some()).then(|| {
            let (mut all, mut top) = (Array2::ones((wanted.height, wanted.width)), 0);
            for (strip, part) in &parts {
                if let Some(valid) = &strip.valid {
                    all.slice_mut(s![top..top + part.height, ..]).assign(&valid.slice(s![part.rows(), part.cols()]));
                }
                top += part.height;
            }
            all
        });
        Tile { bands, valid, halo: self.halo }
    }
}

/// The given part of each strip's samples, one below the other.
fn stacked<T: Copy>(parts: &[(&Tile, Rect)], samples: fn(&Bands) -> Option<ArrayView3<T>>) -> Array3<T> {
    let views = Vec::from_iter(parts.iter().map(|(strip, part)| {
        samples(&strip.bands).expect("strips have one sample type").slice_move(s![.., part.rows(), part.cols()])
    }));
    let (bands, _, width) = views[0].dim();
    let height = views.iter().map(|view| view.dim().1).sum();
    let mut values = Vec::with_capacity(bands * height * width);
    for plane in (0..bands).flat_map(|band| views.iter().map(move |view| view.index_axis(Axis(0), band))) {
        for row in plane.rows() {
            values.extend_from_slice(row.as_slice().expect("tiles are in standard layout"));
        }
    }
    Array3::from_shape_vec((bands, height, width), values).expect("one value for each sample")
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

impl<T: Clone> Join for Array2<T> {
    fn join(self, next: Self, axis: usize) -> Self {
        self.insert_axis(Axis(0)).join(next.insert_axis(Axis(0)), axis).remove_axis(Axis(0))
    }
}

impl<T: Join> Join for Option<T> {
    fn join(self, next: Self, axis: usize) -> Self {
        self.zip(next).map(|(own, next)| own.join(next, axis))
    }
}

impl Join for Segmented {
    fn join(self, next: Self, axis: usize) -> Self {
        Self {
            classes: self.classes.join(next.classes, axis),
            confidence: self.confidence.join(next.confidence, axis),
            probabilities: self.probabilities.join(next.probabilities, axis),
        }
    }
}
