//! Takes rows through the steps from runs to polygons, and holds back the lines that are simplified together.

use super::corners::{Band, Corner, find_corners};
use super::rows::{Budget, Run};
use super::simplify::{CORNER_BYTES, Tolerance, simplify};
use super::trace::{Polygon, Tracer};
use crate::class::NO_CLASS;
use crate::{Rect, Result};

/// About how many pixels are simplified together. It does not depend on the memory budget, since it shows in the result.
const BAND_PIXELS: usize = 1 << 22;

pub struct Outlines<'a> {
    tracer: Tracer,
    tolerance: Option<Tolerance>,
    whole: Rect,
    above: Vec<Run>,
    /// The lines that wait to be simplified together, how many those should be, and the memory that they take.
    band: Band,
    band_lines: usize,
    band_bytes: usize,
    budget: Budget<'a>,
    /// The memory that other steps hold.
    other_bytes: usize,
}

impl<'a> Outlines<'a> {
    pub fn new(
        whole: Rect,
        tracer: Tracer,
        tolerance: Option<Tolerance>,
        budget: Budget<'a>,
        other_bytes: usize,
    ) -> Self {
        let band_lines = if tolerance.is_some() { (BAND_PIXELS / whole.width).max(256) } else { 1 };
        let above = vec![Self::outside(whole)];
        Self { tracer, tolerance, whole, above, band: Band::default(), band_lines, band_bytes: 0, budget, other_bytes }
    }

    /// The row above the first, or below the last.
    fn outside(whole: Rect) -> Run {
        Run { start: 0, end: whole.width as u32, class: NO_CLASS }
    }

    /// Takes the next row, and calls `emit` with the polygons that are complete.
    pub fn add_row(&mut self, runs: &[Run], emit: &mut impl FnMut(Polygon) -> Result<()>) -> Result<()> {
        self.add_line(runs);
        let is_last = self.band.top + self.band.lines.len() == self.whole.height;
        if is_last {
            self.add_line(&[Self::outside(self.whole)]);
        }
        self.budget.check(self.other_bytes + self.band_bytes + self.tracer.bytes(), 2.0)?;
        if is_last || self.band.lines.len() == self.band_lines {
            if let Some(tolerance) = self.tolerance {
                simplify(&mut self.band, tolerance, [self.whole.width as u32, self.whole.height as u32]);
            }
            self.band.iter().try_for_each(|(y, corners)| self.tracer.add_line(y, corners, emit))?;
            self.band.top += self.band.lines.len();
            self.band.lines.clear();
            self.band_bytes = 0;
        }
        Ok(())
    }

    fn add_line(&mut self, below: &[Run]) {
        let mut corners = Vec::with_capacity(self.above.len() + below.len());
        find_corners(&self.above, below, &mut corners);
        self.band_bytes += corners.capacity() * size_of::<Corner>() + corners.len() * CORNER_BYTES;
        self.band.lines.push(corners);
        below.clone_into(&mut self.above);
    }
}
