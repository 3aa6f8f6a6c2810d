//! Nearest-neighbour resampling: finds the pixel of a label raster that lies under the centre of each pixel of an image.

use ndarray::{Array2, ArrayViewMut2};

use crate::geo::{Affine, Georef, Grid, Point, ToPixels, lattice};
use crate::raster::Info;
use crate::vector::envelope;
use crate::{Rect, Result};

/// Every this many pixels one is reprojected exactly, and those between are interpolated. The steps count from the
/// image's corner, so that the result does not depend on tiles.
const STEP: isize = 32;
/// Added before rounding down, so that a centre on the border of two pixels always takes the second.
const NUDGE: f64 = 1e-6;
/// Grids that differ by less than this fraction of a pixel, anywhere in the image, are one grid.
const ALIGNED: f64 = 0.01;

pub(super) enum Resampler {
    /// The grids have the same pixels, this many rows and columns apart.
    Shifted(isize, isize),
    /// The image's grid, and the mapping from its coordinates to the mask's pixels.
    Warped(Box<(Grid, ToPixels)>),
}

impl Resampler {
    /// For a `mask` that lies at `place`. `None` unless both it and the image are georeferenced.
    pub fn new(image: &Info, mask: Rect, place: &Georef) -> Result<Option<Self>> {
        let (Some(grid), Some(to_mask)) =
            (Grid::of(&image.georef), ToPixels::new(image.georef.crs.as_ref(), place, mask)?)
        else {
            return Ok(None);
        };
        let warped = Self::Warped(Box::new((grid, to_mask)));
        let [cols, rows] = warped.locate([0.0, 0.0]).unwrap_or_default().map(f64::round);
        let shifted = |[x, y]: Point| {
            warped.locate([x, y]).is_some_and(|[col, row]| (col - cols - x).hypot(row - rows - y) < ALIGNED)
        };
        let aligned = cols.hypot(rows) < 1e9 && lattice(image.rect()).all(shifted);
        Ok(Some(if aligned { Self::Shifted(rows as isize, cols as isize) } else { warped }))
    }

    /// For a mask that covers the same ground as an image with no georeferencing, in pixels of another size.
    pub fn stretched(image: Rect, mask: Rect) -> Self {
        let scale =
            Affine::IDENTITY.scaled(mask.width as f64 / image.width as f64, mask.height as f64 / image.height as f64);
        match Grid::of(&Georef { transform: Some(scale), ..Georef::default() }) {
            Some(grid) if image != mask => Self::Warped(Box::new((grid, ToPixels::affine(Affine::IDENTITY)))),
            _ => Self::Shifted(0, 0),
        }
    }

    fn locate(&self, [col, row]: Point) -> Option<Point> {
        match self {
            Self::Shifted(rows, cols) => Some([col + *cols as f64, row + *rows as f64]),
            Self::Warped(warp) => warp.1.apply(warp.0.to_map([col, row])),
        }
    }

    /// The mask's pixels that `rect` may fall on.
    pub fn window(&self, rect: Rect) -> Option<Rect> {
        if let Self::Shifted(rows, cols) = self {
            return Some(Rect::new(rect.top + rows, rect.left + cols, rect.height, rect.width));
        }
        let corners = envelope(lattice(rect).filter_map(|pixel| self.locate(pixel)))?;
        let [[left, top], [right, bottom]] = corners.map(|corner| corner.map(|value| value.clamp(-1e9, 1e9) as isize));
        let window = Rect::new(top, left, top.abs_diff(bottom) + 1, left.abs_diff(right) + 1);
        // A reprojected edge may curve outwards between the sampled places, so a margin is added.
        Some(window.grown(2 + window.height.max(window.width) / 256))
    }

    /// Copies to `out`, which holds `rect` of the image, from `classes`, which holds `window` of the mask.
    pub fn copy(&self, classes: &Array2<u8>, window: Rect, mut out: ArrayViewMut2<u8>, rect: Rect) {
        let first = |start: isize| start - start.rem_euclid(STEP);
        let (top, left) = (first(rect.top), first(rect.left));
        let cover = Rect::new(top, left, top.abs_diff(rect.bottom()), left.abs_diff(rect.right()));
        for cell in cover.tiles(STEP as usize, STEP as usize) {
            let corner =
                |down, across| self.locate([(cell.left + across) as f64 + 0.5, (cell.top + down) as f64 + 0.5]);
            let corners = [corner(0, 0), corner(0, STEP), corner(STEP, 0), corner(STEP, STEP)];
            let ([Some(a), Some(b), Some(c), Some(d)], Some(part)) = (corners, cell.intersect(&rect)) else { continue };
            for row in part.top..part.bottom() {
                let (start, end) = (between(a, c, row - cell.top), between(b, d, row - cell.top));
                for col in part.left..part.right() {
                    let [x, y] = between(start, end, col - cell.left).map(|value| value + NUDGE);
                    let source = [
                        (y as isize).wrapping_sub(window.top) as usize,
                        (x as isize).wrapping_sub(window.left) as usize,
                    ];
                    if let Some(&class) = classes.get(source).filter(|_| x >= 0.0 && y >= 0.0) {
                        out[[(row - rect.top) as usize, (col - rect.left) as usize]] = class;
                    }
                }
            }
        }
    }
}

fn between(start: Point, end: Point, steps: isize) -> Point {
    [0, 1].map(|axis| start[axis] + (end[axis] - start[axis]) * (steps as f64 / STEP as f64))
}
