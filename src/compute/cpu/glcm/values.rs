//! Reads the grey values under a block of windows that are equalized, and maps them to a small range of integers.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::thresholds::UNROLL;
use crate::Rect;
use crate::compute::cpu::box_sum::row_of;
use crate::compute::cpu::levels::{channel_row, valid_in};
use crate::compute::cpu::math::RUN;
use crate::compute::{Bands, Channel, Tile};

/// The value of an invalid pixel.
pub const NO_VALUE: u32 = u32::MAX;

/// Values that span more than this are replaced by their ranks.
pub const WIDEST_SPAN: u32 = 2048;

#[derive(Default)]
pub struct Values {
    pub height: usize,
    /// How far apart the rows are, with padding for a whole run of windows.
    stride: usize,
    /// Each pixel's value minus the block's least, or its rank.
    values: Vec<u32>,
    /// One more than the largest.
    pub span: u32,
}

impl Values {
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[u32] {
        &self.values[row * self.stride..][..self.stride]
    }

    /// Replaces each value by its dense rank.
    fn rank(&mut self) {
        let valid = self.values.iter().zip(0..).filter(|(value, _)| **value != NO_VALUE);
        let mut sorted = Vec::from_iter(valid.map(|(&value, pixel)| u64::from(value) << 32 | pixel));
        sorted.sort_unstable();
        self.span = 0;
        for equal in sorted.chunk_by(|a, b| a >> 32 == b >> 32) {
            equal.iter().for_each(|&entry| self.values[entry as u32 as usize] = self.span);
            self.span += 1;
        }
    }
}

/// Reads `area`, which holds windows of side `side`, margins included.
#[simd]
pub fn read<S: Simd>(simd: S, block: &mut Values, tile: &Tile, channel: &Channel, area: Rect, side: usize) {
    (block.height, block.stride) = (area.height, RUN + side + UNROLL);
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
    block.span = past.saturating_sub(least).max(1);
    if block.span > WIDEST_SPAN {
        return block.rank();
    }
    for value in &mut block.values {
        *value = if *value == NO_VALUE { NO_VALUE } else { *value - least };
    }
}
