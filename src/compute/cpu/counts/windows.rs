//! What the two ways of counting share.

use std::ops::Range;

use crate::compute::cpu::math::{RUN, Run};

pub const ZEROS: Run = Run([0.0; RUN]);

/// One matrix of each window of a run. Floats hold the counts exactly.
#[derive(Clone)]
pub struct Matrix {
    /// The lower triangle.
    pub cells: Vec<Run>,
    /// The sum of the cells.
    pub total: Run,
}

impl Matrix {
    pub fn new(cells: usize) -> Self {
        Self { cells: vec![ZEROS; cells], total: ZEROS }
    }
}

/// Counts the pairs in windows, a block at a time. Rows and columns are those of the windows' pixels in the tile.
pub trait Windows {
    /// The most rows and columns that a block may span.
    fn block_size(&self) -> (usize, usize);

    /// Starts on a block. Its rows are in rising order.
    fn begin(&mut self, rows: &[usize], cols: Range<usize>);

    /// Moves to the block's next row.
    fn next_row(&mut self);

    /// A pairing's matrices for one run of the row. Each pairing must be asked for its runs from left to right.
    /// Windows past the block's last column hold any counts.
    fn matrix(&mut self, run: usize, pairing: usize) -> &Matrix;
}
