//! How jobs divide the memory budget. The shares stand together here, so that it is plain that they add up.

/// What the program takes before any job.
pub(crate) const OVERHEAD: usize = 12 << 20;

/// The shares of a budget, in bytes.
///
/// A job that streams tiles divides [`streaming`](Self::streaming) between the tiles and the image's cache. Any other
/// job takes [`working`](Self::working), one cache of images and one of labels, which leaves room for its results.
#[derive(Clone, Copy)]
pub(crate) struct MemoryShares(pub usize);

impl MemoryShares {
    /// For tiles in flight and the decoded blocks under them. An eighth is left for what the allocator holds on to.
    pub fn streaming(self) -> usize {
        self.0.saturating_sub(OVERHEAD) / 8 * 7
    }

    /// For the pieces of work that all threads have in hand.
    pub fn working(self) -> usize {
        self.0 / 2
    }

    /// For the decoded blocks of images that are read at scattered places.
    pub fn image_cache(self) -> usize {
        self.0 / 4
    }

    /// For the decoded blocks of each class raster, or of an image that is only sampled.
    pub fn small_cache(self) -> usize {
        self.0 / 8
    }
}
