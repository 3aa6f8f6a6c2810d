//! What goes into the kernels, and what comes out.

use ndarray::{Array2, Array3};

use crate::{Rect, buffers};

/// A tile's core starts and ends at multiples of this in its image, so coarse grids fall on the same pixels
/// under every tiling.
pub const ALIGNMENT: usize = 16;

/// A tile's values in standard layout. Other sample types become one of these on the host.
#[derive(Clone, Debug)]
pub enum Bands {
    /// Bands by rows by columns.
    U8(Array3<u8>),
    /// Bands by rows by columns.
    U16(Array3<u16>),
    /// Grey values wider than 16 bits, replaced by integers in the same order. Only per-window equalization takes
    /// these.
    Ranks(Array2<u32>),
}

/// The pixels to compute (the core), with the margin around them that kernels read (the halo). Pixels outside the image
/// are invalid, so no kernel knows of borders.
#[derive(Clone, Debug)]
pub struct Tile {
    /// The values. Those of an invalid pixel can be anything.
    pub bands: Bands,
    /// 1 where a pixel is valid and 0 where not. `None` when all are.
    pub valid: Option<Array2<u8>>,
    /// The pixels around the core on every side: at least the plan's halo.
    pub halo: usize,
}

impl Tile {
    /// All of it, halo included.
    pub fn rect(&self) -> Rect {
        let (_, height, width) = match &self.bands {
            Bands::U8(bands) => bands.dim(),
            Bands::U16(bands) => bands.dim(),
            Bands::Ranks(ranks) => (1, ranks.nrows(), ranks.ncols()),
        };
        Rect::of_size(height, width)
    }

    /// The bytes in all the samples of one pixel.
    pub fn pixel_bytes(&self) -> usize {
        match &self.bands {
            Bands::U8(bands) => bands.dim().0,
            Bands::U16(bands) => 2 * bands.dim().0,
            Bands::Ranks(_) => 4,
        }
    }

    /// Gives its arrays back to the thread's pool.
    pub(crate) fn recycle(self) {
        match self.bands {
            Bands::U8(bands) => buffers::recycle(bands),
            Bands::U16(bands) => buffers::recycle(bands),
            Bands::Ranks(_) => {}
        }
        buffers::recycle(self.valid);
    }

    /// The pixels to compute, in the tile's coordinates.
    pub fn core(&self) -> Rect {
        let (all, halo) = (self.rect(), self.halo);
        Rect::new(halo as isize, halo as isize, all.height - 2 * halo, all.width - 2 * halo)
    }
}

/// The results for a tile's core.
#[derive(Clone, Debug, PartialEq)]
pub struct Segmented {
    /// Class indices, and `NO_CLASS` where a pixel is invalid.
    pub classes: Array2<u8>,
    /// If the plan asks for it: the probability of each pixel's class, and NaN where the pixel is invalid.
    pub confidence: Option<Array2<f32>>,
    /// If the plan asks for them: classes by rows by columns of its grid. Those of an invalid cell mean nothing.
    pub probabilities: Option<Array3<f32>>,
}

impl Segmented {
    /// Gives its arrays back to the thread's pool.
    pub(crate) fn recycle(self) {
        buffers::recycle(self.classes);
        buffers::recycle(self.confidence);
        buffers::recycle(self.probabilities);
    }
}
