//! What a scorer writes for each cell of an area.

use ndarray::{Array2, Array3};

/// The classes and probabilities of an area's cells. Those of an invalid cell mean nothing.
pub struct Scores {
    /// If wanted: each cell's class index.
    pub classes: Option<Array2<u8>>,
    /// If wanted: classes by rows by columns, out of [`CERTAIN`](crate::compute::CERTAIN).
    pub probabilities: Option<Array3<u16>>,
}
