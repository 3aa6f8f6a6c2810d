//! The values under a block of windows that are equalized, as numbers and as planes of bits.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::Rect;
use crate::compute::cpu::box_sum::row_of;
use crate::compute::cpu::levels::{channel_row, valid_in};
use crate::compute::cpu::math::RUN;
use crate::compute::{Bands, Channel, Tile};

/// The value of an invalid pixel.
pub const NO_VALUE: u32 = u32::MAX;
/// The pixels in a word of a plane.
pub const WORD: usize = u32::BITS as usize;

#[derive(Default)]
pub struct Values {
    pub height: usize,
    /// How far apart the rows are: whole words, with room for a whole run of windows.
    stride: usize,
    /// Counted from the least.
    values: Vec<u32>,
    /// One more than the largest.
    pub span: u32,
    /// The bits in the largest.
    pub depth: usize,
    /// By word of a row, row and plane. The planes are the bits, lowest first, and then validity.
    /// Their columns start past the margin.
    bits: Vec<u32>,
}

impl Values {
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[u32] {
        &self.values[row * self.stride..][..self.stride]
    }

    /// One word of each plane, for each row from `top` down.
    #[inline(always)]
    pub fn words(&self, word: usize, top: usize) -> &[u32] {
        &self.bits[(word * self.height + top) * (self.depth + 1)..(word + 1) * self.height * (self.depth + 1)]
    }
}

/// Reads `area`, which holds windows of side `side`, margins included.
#[simd]
pub fn read<S: Simd>(
    simd: S,
    block: &mut Values,
    tile: &Tile,
    channel: &Channel,
    area: Rect,
    side: usize,
    margin: usize,
) {
    (block.height, block.stride) = (area.height, (RUN + side).next_multiple_of(WORD) + WORD);
    block.values.clear();
    block.values.resize(block.height * block.stride, NO_VALUE);
    let (valid, mut narrow) = (valid_in(tile, area), vec![0; area.width]);
    for (index, values) in block.values.chunks_exact_mut(block.stride).enumerate() {
        let (row, col) = (area.rows().start + index, area.cols().start);
        if let Bands::Ranks(ranks) = &tile.bands {
            for (value, &rank) in values.iter_mut().zip(&row_of(&ranks.view(), row)[area.cols()]) {
                *value = rank.min(NO_VALUE - 1);
            }
        } else {
            channel_row(simd, tile, channel, (row, col), &mut narrow);
            for (value, &narrow) in values.iter_mut().zip(&narrow) {
                *value = narrow.into();
            }
        }
        if let Some(valid) = &valid {
            for (value, &valid) in values.iter_mut().zip(row_of(valid, index)) {
                *value |= u32::from(valid).wrapping_sub(1);
            }
        }
    }
    let (mut least, mut past) = (NO_VALUE, 0);
    for &value in &block.values {
        (least, past) = (least.min(value), past.max(value.wrapping_add(1)));
    }
    for value in &mut block.values {
        *value = if *value == NO_VALUE { NO_VALUE } else { *value - least };
    }
    block.span = past.saturating_sub(least).max(1);
    block.depth = (u32::BITS - (block.span - 1).leading_zeros()) as usize;
    slice(simd, block, margin);
}

#[inline(always)]
fn slice<S: Simd>(simd: S, block: &mut Values, margin: usize) {
    let (lanes, planes) = (S::u32s::LEN, block.depth + 1);
    block.bits.clear();
    block.bits.resize(block.stride / WORD * block.height * planes, 0);
    for (row, values) in block.values.chunks_exact(block.stride).enumerate() {
        for (col, values) in (0..).step_by(lanes).zip(values[margin..].chunks_exact(lanes)) {
            let values = S::u32s::from_slice(simd, values);
            let words = &mut block.bits[(col / WORD * block.height + row) * planes..][..planes];
            for (bit, word) in words.iter_mut().enumerate() {
                let set = if bit < block.depth { (values & (1 << bit)).simd_ne(0) } else { values.simd_ne(NO_VALUE) };
                *word |= (set.to_bitmask() as u32) << (col % WORD);
            }
        }
    }
}
