//! SIMD kernels for 8-bit samples, which most imagery has. The generic loops in `packing` handle the other types.

use fearless_simd::{Level as InstructionSet, dispatch, prelude::*, u8x16, u8x32};
use fearless_simd_macros::simd;

use super::packing::Rows;

/// The pixels that [`split_rgb`] takes at a time, and so the fewest that its rows may have.
pub const RGB_STEP: usize = 32;

/// Deinterleaves rows of three bands into planes in `to`, where planes are `area` apart and rows `stride` apart.
pub fn split_rgb(rows: Rows, to: &mut [u8], area: usize, stride: usize) {
    dispatch!(InstructionSet::new(), simd => split_rgb_with(simd, rows, to, area, stride));
}

/// 16 pixels fill three 16-byte blocks. At each byte position exactly one of the three holds a given band, so two blends
/// gather the band's 16 bytes, and one shuffle puts them in order. Each half of a vector does this for its own pixels.
#[simd]
fn split_rgb_with<S: Simd>(simd: S, rows: Rows, to: &mut [u8], area: usize, stride: usize) {
    let phase = u8x32::from_fn(simd, |byte| (byte % 16 % 3) as u8);
    let phases = [phase.simd_eq(0), phase.simd_eq(1), phase.simd_eq(2)];
    let order = |band: usize| std::array::from_fn::<u8, 32, _>(|pixel| ((3 * pixel + band) % 16) as u8);
    let orders = [order(0), order(1), order(2)];
    for row in 0..rows.height {
        let from = &rows.bytes[row * rows.stride..][..3 * rows.width];
        for step in 0..rows.width.div_ceil(RGB_STEP) {
            // The last step overlaps the one before it, so that no pixel is left for a scalar loop.
            let left = (step * RGB_STEP).min(rows.width - RGB_STEP);
            let blocks = from[3 * left..][..3 * RGB_STEP].as_chunks::<16>().0;
            let (first, second, third) = (halves(simd, blocks, 0), halves(simd, blocks, 1), halves(simd, blocks, 2));
            for (band, order) in orders.iter().enumerate() {
                let gathered = phases[band].select(first, phases[(band + 2) % 3].select(second, third));
                let values = gathered.swizzle_dyn_within_blocks(u8x32::load_array_ref(simd, order));
                values.store_slice(&mut to[band * area + row * stride + left..][..RGB_STEP]);
            }
        }
    }
}

/// One block of the first 16 pixels, beside the same block of the next 16.
#[inline(always)]
fn halves<S: Simd>(simd: S, blocks: &[[u8; 16]], block: usize) -> u8x32<S> {
    u8x16::load_array_ref(simd, &blocks[block]).combine(u8x16::load_array_ref(simd, &blocks[block + 3]))
}

/// Undoes horizontal differencing in rows of `row_bytes`, with `bands` interleaved bands. There may be up to 16.
pub fn accumulate_rows(bytes: &mut [u8], row_bytes: usize, bands: usize) {
    dispatch!(InstructionSet::new(), simd => accumulate_rows_with(simd, bytes, row_bytes, bands));
}

/// A parallel prefix sum (Hillis and Steele's) over each 16 bytes, to which the last pixel before them is added.
#[simd]
fn accumulate_rows_with<S: Simd>(simd: S, bytes: &mut [u8], row_bytes: usize, bands: usize) {
    // An index that is out of range picks 0.
    let shift =
        |pixels: usize| std::array::from_fn::<u8, 16, _>(|byte| byte.checked_sub(pixels * bands).unwrap_or(255) as u8);
    let shifts = [shift(1), shift(2), shift(4), shift(8)];
    let last_pixel = u8x16::from_fn(simd, |byte| (16 - bands + byte % bands) as u8);
    for row in bytes.chunks_mut(row_bytes) {
        let mut previous = u8x16::splat(simd, 0);
        for block in row.as_chunks_mut::<16>().0 {
            let mut sums = u8x16::load_array_ref(simd, block);
            for shift in &shifts {
                sums += sums.swizzle_dyn_precise(u8x16::load_array_ref(simd, shift));
            }
            previous = sums + previous.swizzle_dyn_within_blocks(last_pixel);
            previous.store_array(block);
        }
        for byte in (row.len() / 16 * 16).max(bands)..row.len() {
            row[byte] = row[byte].wrapping_add(row[byte - bands]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        bytes
    }

    #[test]
    fn splitting_equals_a_plain_loop() {
        for width in [32, 33, 64, 95] {
            let (bytes, mut planes) = (noise(2 * 300), vec![0; 3 * 2 * width]);
            split_rgb(Rows { bytes: &bytes, stride: 300, height: 2, width, samples: 3 }, &mut planes, 2 * width, width);
            let plain = |at: usize| bytes[at / width % 2 * 300 + at % width * 3 + at / (2 * width)];
            assert_eq!(planes, Vec::from_iter((0..planes.len()).map(plain)));
        }
    }

    #[test]
    fn accumulating_equals_a_plain_loop() {
        for (bands, width) in (1..=16).flat_map(|bands| [1, 5, 37].map(|width| (bands, width))) {
            let (mut ours, mut plain) = (noise(2 * bands * width), noise(2 * bands * width));
            accumulate_rows(&mut ours, bands * width, bands);
            for row in plain.chunks_mut(bands * width) {
                (bands..row.len()).for_each(|byte| row[byte] = row[byte].wrapping_add(row[byte - bands]));
            }
            assert_eq!(ours, plain, "{bands} bands");
        }
    }
}
