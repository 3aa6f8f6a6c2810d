//! What mosaics and VRTs share: finding the pieces under a window, and pasting them into it.

use ndarray::{Array2, Array3, Zip, s};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use crate::Rect;
use crate::raster::sample::{Held, with_array};
use crate::raster::source::{Info, Pixels, Samples};

/// Things that each cover a rectangle, from the bottom one to the top one, with a spatial index.
pub struct Pieces<P> {
    pub all: Vec<(Rect, P)>,
    index: RTree<GeomWithData<Rectangle<[f64; 2]>, usize>>,
}

impl<P> Pieces<P> {
    pub fn new(all: Vec<(Rect, P)>) -> Self {
        let entry =
            |(index, (rect, _)): (usize, &(Rect, P))| GeomWithData::new(Rectangle::from_aabb(bounds(*rect)), index);
        Self { index: RTree::bulk_load(all.iter().enumerate().map(entry).collect()), all }
    }

    /// The pieces under `rect`, from the bottom one, each with the part of `rect` that it covers.
    pub fn under(&self, rect: Rect) -> Vec<(Rect, &P)> {
        let mut found =
            Vec::from_iter(self.index.locate_in_envelope_intersecting(bounds(rect)).map(|entry| entry.data));
        found.sort_unstable();
        let part = |index: usize| Some((self.all[index].0.intersect(&rect)?, &self.all[index].1));
        found.into_iter().filter_map(part).collect()
    }
}

fn bounds(rect: Rect) -> AABB<[f64; 2]> {
    AABB::from_corners([rect.top as f64, rect.left as f64], [rect.bottom() as f64, rect.right() as f64])
}

/// The widest of the pieces' blocks, which decides the order that is best to read them in.
pub fn widest_block<'a>(pieces: impl Iterator<Item = &'a Info>) -> (usize, usize) {
    pieces.map(|info| info.block).max_by_key(|&(rows, columns)| (columns, rows)).unwrap_or((1, 1))
}

/// The cache that any four pieces need together, since four can meet at a corner.
pub fn cache_for_four(needs: impl Iterator<Item = usize>) -> usize {
    let mut needs = Vec::from_iter(needs);
    needs.sort_unstable();
    needs.iter().rev().take(4).sum()
}

/// A window that is being put together from pieces. The pixels that none of them covers end up invalid.
pub struct Canvas {
    samples: Samples,
    covered: Array2<u8>,
}

impl Canvas {
    pub fn new(samples: Samples) -> Self {
        let (_, height, width) = samples.dim();
        Self { samples, covered: Array2::zeros((height, width)) }
    }

    /// Copies band `from` of `samples`, where it is `valid`, to `place` in band `to`. The types must agree.
    pub fn paste(&mut self, place: Rect, to: usize, (samples, from): (&Samples, usize), valid: Option<&Array2<u8>>) {
        fn copy<T: Held>(
            array: &mut Array3<T>,
            place: Rect,
            to: usize,
            from: (&Samples, usize),
            valid: Option<&Array2<u8>>,
        ) {
            let values = T::inside(from.0).expect("pieces have the canvas's type").slice(s![from.1, .., ..]);
            let mut to = array.slice_mut(s![to, place.rows(), place.cols()]);
            match valid {
                Some(valid) => Zip::from(to)
                    .and(values)
                    .and(valid)
                    .for_each(|to, &value, &valid| *to = if valid == 0 { *to } else { value }),
                None => to.assign(&values),
            }
        }
        with_array!(&mut self.samples, array => copy(array, place, to, (samples, from), valid));
        let mut covered = self.covered.slice_mut(s![place.rows(), place.cols()]);
        match valid {
            Some(valid) => covered |= valid,
            None => covered.fill(1),
        }
    }

    pub fn finish(self) -> Pixels {
        let mut pixels = Pixels { samples: self.samples, valid: None };
        pixels.keep(self.covered);
        pixels
    }
}
