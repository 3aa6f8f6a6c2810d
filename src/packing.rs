//! Finds where square windows fit inside labelled regions.

use ndarray::{Array2, ArrayView1};

use crate::class::NO_CLASS;
use crate::{Rect, Result};

/// About how many pixels of a shape's mask are held in memory at a time.
const STRIP_PIXELS: usize = 1 << 20;

/// Finds, row by row, the windows that lie wholly in one class.
pub struct Fitter {
    side: usize,
    /// For each column: the class of the horizontal run of `side` pixels that ends there, and how many consecutive rows
    /// have had such a run.
    streaks: Vec<(u8, usize)>,
}

impl Fitter {
    pub fn new(side: usize, width: usize) -> Self {
        Self { side, streaks: vec![(NO_CLASS, 0); width] }
    }

    /// Calls `found` with the first column and the class of each window whose last row this is.
    pub fn push(&mut self, row: ArrayView1<u8>, mut found: impl FnMut(usize, u8)) {
        let (mut previous, mut run) = (NO_CLASS, 0);
        for (col, (&class, streak)) in row.iter().zip(&mut self.streaks).enumerate() {
            run = if class == previous { run + 1 } else { 1 };
            previous = class;
            let rows = if streak.0 == class { streak.1 + 1 } else { 1 };
            *streak = if run >= self.side && class != NO_CLASS { (class, rows) } else { (NO_CLASS, 0) };
            if streak.1 >= self.side {
                found(col + 1 - self.side, class);
            }
        }
    }
}

/// Packs windows that do not overlap into a shape, each as high and then as far left as it fits.
/// `mask` gives 1 for the shape's pixels in a rectangle of `bounds`.
pub fn pack(bounds: Rect, side: usize, mask: impl Fn(Rect) -> Result<Array2<u8>>) -> Result<Vec<Rect>> {
    // For each column: how many rows up to the latest, at most `side`, lie in the shape and in no window.
    let (mut free, mut windows) = (vec![0_u16; bounds.width], Vec::new());
    for strip in bounds.tiles(STRIP_PIXELS.div_ceil(bounds.width.max(1)), bounds.width.max(1)) {
        for (last, row) in (strip.top..).zip(mask(strip)?.rows()) {
            ndarray::azip!((free in &mut free, &inside in row) {
                *free = if inside == 0 { 0 } else { (*free + 1).min(side as u16) };
            });
            let mut col = 0;
            while let Some(columns) = free.get_mut(col..col + side) {
                if let Some(blocked) = columns.iter().rposition(|&free| usize::from(free) < side) {
                    col += blocked + 1;
                } else {
                    columns.fill(0);
                    windows.push(Rect::new(last + 1 - side as isize, bounds.left + col as isize, side, side));
                }
            }
        }
    }
    Ok(windows)
}
