//! The area of runs of pixels, which varies across a map in degrees or in a projection such as Mercator.

use std::ops::Range;

use crate::Rect;
use crate::geo::Ground;
use crate::raster::Info;

/// Pixels are measured about this many metres apart, over which their area changes by less than a part in a thousand.
const SPACING_METRES: f64 = 2000.0;
/// Pixels are measured once in this many columns, as a power of two. Their area changes far less from west to east.
const COLUMN_SHIFT: usize = 7;

/// The area of the pixels in one row at a time.
pub struct PixelSizes {
    ground: Option<Ground>,
    /// How many rows share a measurement.
    row_step: usize,
    whole: Rect,
    /// The area of one pixel in each group of columns. NaN off the Earth.
    sizes: Vec<f64>,
}

impl PixelSizes {
    /// In hectares on this `ground`, or in pixels without one.
    pub fn new(info: &Info, ground: Option<Ground>) -> Self {
        let metres = info.georef.pixel_metres(info.height, info.width).map_or(SPACING_METRES, |(height, _)| height);
        let row_step = ((SPACING_METRES / metres) as usize).clamp(1, 256);
        Self { ground, row_step, whole: info.rect(), sizes: vec![1.0; (info.width >> COLUMN_SHIFT) + 1] }
    }

    /// Goes on to this row. Rows must be taken in order.
    pub fn move_to(&mut self, row: usize) {
        let Some(ground) = self.ground.as_ref().filter(|_| row.is_multiple_of(self.row_step)) else { return };
        let Some(strip) = Rect::new(row as isize, 0, self.row_step, self.whole.width).intersect(&self.whole) else {
            return;
        };
        for (size, cell) in self.sizes.iter_mut().zip(strip.tiles(self.row_step, 1 << COLUMN_SHIFT)) {
            *size = ground.pixel_hectares(cell).unwrap_or(f64::NAN);
        }
    }

    /// The area of these columns of the current row.
    #[inline]
    pub fn of(&self, Range { mut start, end }: Range<usize>) -> f64 {
        let mut area = 0.0;
        while start < end {
            let group = start >> COLUMN_SHIFT;
            let next = end.min((group + 1) << COLUMN_SHIFT);
            area += (next - start) as f64 * self.sizes[group];
            start = next;
        }
        area
    }
}
