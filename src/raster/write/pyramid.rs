//! Stores tiles and builds the overview pyramid, for classes and floats alike.
//!
//! Each tile is stored with a summary, which holds a downsampled copy of it. At the end the overviews are built from
//! those copies, depth first. That needs little memory, and does not depend on the order of writing or on interruptions.

use std::borrow::Cow;
use std::io;

use ndarray::{ArrayView2, ArrayViewMut2, s};
use rayon::prelude::*;

use super::cog::BLOCK;
use super::store::Store;
use crate::raster::sample::vectorized;

/// How one kind of pixel is downsampled and encoded. A tile is [`BLOCK`] x [`BLOCK`] pixels.
pub trait TileCoder: Sync {
    type Value: Copy + Send + Sync;
    /// Fills tiles beyond the image's edge, and is left out of overviews.
    const EMPTY: Self::Value;
    /// How many times smaller the first overview is: a power of two.
    const FIRST_FACTOR: usize;

    /// The overview pixel that replaces 2 x 2 pixels.
    fn merge(square: [Self::Value; 4]) -> Self::Value;
    /// A tile's bytes in the file.
    fn encode<'a>(&self, tile: &'a [Self::Value]) -> Cow<'a, [u8]>;
    /// The tile's summary for the journal. `reduced` is the tile at the scale of the first overview.
    fn summarize(&self, tile: &[Self::Value], reduced: &[Self::Value]) -> Vec<u8>;
    /// Takes the downsampled tile back out of a summary.
    fn reduced(&self, summary: &[u8]) -> io::Result<Vec<Self::Value>>;
}

/// Pads the pixels at an image's edge to a whole tile.
pub fn padded<T: Copy>(values: ArrayView2<T>, empty: T) -> Vec<T> {
    let mut tile = Vec::with_capacity(BLOCK * BLOCK);
    for row in values.rows() {
        match row.as_slice() {
            Some(row) => tile.extend_from_slice(row),
            None => tile.extend(row),
        }
        tile.resize(tile.len().next_multiple_of(BLOCK), empty);
    }
    tile.resize(BLOCK * BLOCK, empty);
    tile
}

/// Stores a full-resolution tile, and returns its summary.
pub fn put<C: TileCoder>(store: &Store, coder: &C, number: usize, values: ArrayView2<C::Value>) -> io::Result<Vec<u8>> {
    let tile = padded(values, C::EMPTY);
    let reduced = (1..C::FIRST_FACTOR.ilog2()).fold(halve::<C>(&tile), |reduced, _| halve::<C>(&reduced));
    let summary = coder.summarize(&tile, &reduced);
    store.put(number, &coder.encode(&tile), &summary).map(|()| summary)
}

/// Stores every overview, once all full-resolution tiles are stored.
pub fn build_overviews<C: TileCoder>(store: &Store, coder: &C) -> io::Result<()> {
    match store.cog.levels.len() - 1 {
        0 => Ok(()),
        top => {
            (0..store.cog.bands).into_par_iter().try_for_each(|band| reduced(store, coder, top, (0, 0), band).map(drop))
        }
    }
}

/// Returns a tile downsampled to the scale of the next level. An overview tile is first built from the tiles below it,
/// and stored.
fn reduced<C: TileCoder>(
    store: &Store,
    coder: &C,
    level: usize,
    (row, column): (usize, usize),
    band: usize,
) -> io::Result<Vec<C::Value>> {
    let number = store.cog.tile(level, row, column, band);
    if level == 0 {
        return coder.reduced(&store.journal.summary(number)?);
    }
    let (factor, below) = (if level == 1 { C::FIRST_FACTOR } else { 2 }, &store.cog.levels[level - 1]);
    let span = |first: usize, count: usize| first * factor..count.min((first + 1) * factor);
    let places: Vec<_> =
        span(row, below.down).flat_map(|row| span(column, below.across).map(move |column| (row, column))).collect();
    let parts: Vec<_> =
        places.par_iter().map(|&place| reduced(store, coder, level - 1, place, band)).collect::<io::Result<_>>()?;
    let (side, mut tile) = (BLOCK / factor, vec![C::EMPTY; BLOCK * BLOCK]);
    let mut view = ArrayViewMut2::from_shape((BLOCK, BLOCK), &mut tile).expect("it is one tile");
    for ((row, column), part) in places.into_iter().zip(parts) {
        let (top, left) = (row % factor * side, column % factor * side);
        let part = ArrayView2::from_shape((side, side), &part).map_err(io::Error::other)?;
        view.slice_mut(s![top..top + side, left..left + side]).assign(&part);
    }
    store.put(number, &coder.encode(&tile), &[])?;
    Ok(halve::<C>(&tile))
}

/// Downsamples a square of pixels by 2.
fn halve<C: TileCoder>(square: &[C::Value]) -> Vec<C::Value> {
    let side = square.len().isqrt();
    let mut half = vec![C::EMPTY; square.len() / 4];
    vectorized(
        #[inline(always)]
        || {
            for (to, rows) in half.chunks_exact_mut(side / 2).zip(square.chunks_exact(2 * side)) {
                let (upper, lower) = (rows[..side].as_chunks().0, rows[side..].as_chunks().0);
                for ((to, &[a, b]), &[c, d]) in to.iter_mut().zip(upper).zip(lower) {
                    *to = C::merge([a, b, c, d]);
                }
            }
        },
    );
    half
}
