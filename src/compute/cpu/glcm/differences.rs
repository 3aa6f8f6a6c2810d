//! Lists the positions at which two arrays of levels differ, without a branch for each pixel.
//!
//! This is stream compaction through a two-level bitmap: one bit for each pixel, and one for each byte of those, so
//! that stretches with no difference are skipped.

use fearless_simd::{prelude::*, u8x64, u32x8};

/// The bytes that are compared at a time.
const WORD: usize = u64::BITS as usize;
/// For each value of a byte, the indices of its set bits.
static SET_BITS: [[u32; 8]; 256] = {
    let (mut table, mut entry) = ([[0; 8]; 256], 0_usize);
    while entry < 8 * 256 {
        let (byte, bit) = (entry / 8, entry % 8);
        if byte >> bit & 1 == 1 {
            table[byte][(byte % (1 << bit)).count_ones() as usize] = bit as u32;
        }
        entry += 1;
    }
    table
};

pub struct Differences {
    /// A bit for each pixel, and a bit for each byte of those.
    pixels: Vec<[u8; 8]>,
    nonzero_bytes: Vec<[u8; 8]>,
    /// The bytes of `pixels` that are not 0, and then the pixels that differ.
    lists: [Vec<u32>; 2],
}

impl Differences {
    /// For arrays of up to `length` levels.
    pub fn new(length: usize) -> Self {
        let words = length.div_ceil(WORD).next_multiple_of(8);
        let lists = [vec![0; 8 * words + WORD], vec![0; length + WORD]];
        Self { pixels: vec![[0; 8]; words], nonzero_bytes: vec![[0; 8]; words / 8], lists }
    }

    /// The positions below `length` at which `new` and `old` differ, in order. `filler` pads them to a multiple of
    /// `FILL`.
    #[inline(always)]
    pub fn find<S: Simd, const FILL: usize>(
        &mut self,
        simd: S,
        [new, old]: [&[u8]; 2],
        length: usize,
        filler: u32,
    ) -> &[[u32; FILL]] {
        let (words, [bytes, places]) = (length.div_ceil(WORD), &mut self.lists);
        let pixels = &mut self.pixels[..words.next_multiple_of(8)];
        for ((bits, new), old) in pixels[..words].iter_mut().zip(new.as_chunks().0).zip(old.as_chunks().0) {
            *bits = (!u8x64::load_array_ref(simd, new).simd_eq(*old).to_bitmask()).to_le_bytes();
        }
        pixels[words - 1] =
            (u64::from_le_bytes(pixels[words - 1]) & (u64::MAX >> (words * WORD - length))).to_le_bytes();
        pixels[words..].fill([0; 8]);
        let (pixels, nonzero_bytes) = (pixels.as_flattened(), &mut self.nonzero_bytes[..words.div_ceil(8)]);
        for (bits, pixels) in nonzero_bytes.iter_mut().zip(pixels.as_chunks().0) {
            *bits = (!u8x64::load_array_ref(simd, pixels).simd_eq(0).to_bitmask()).to_le_bytes();
        }
        let mut count = 0;
        for (word, bits) in nonzero_bytes.iter().enumerate() {
            let bits = u64::from_le_bytes(*bits);
            for byte in 0..8 {
                append_set_bits(simd, (bits >> (8 * byte)) as u8, (8 * word + byte) as u32, bytes, &mut count);
            }
        }
        // Bytes are expanded four at a time, so that their loads are issued before the stores. The padding is out of
        // range, and so reads as no bits.
        bytes[count..count + 4].fill(u32::MAX);
        let bytes = bytes[..std::mem::take(&mut count).next_multiple_of(4)].as_chunks::<4>().0;
        for &bytes in bytes {
            let mut bits = [0; 4];
            for (bits, &byte) in bits.iter_mut().zip(&bytes) {
                *bits = pixels.get(byte as usize).copied().unwrap_or(0);
            }
            for (&bits, &byte) in bits.iter().zip(&bytes) {
                append_set_bits(simd, bits, byte, places, &mut count);
            }
        }
        places[count..count + FILL].fill(filler);
        places[..count.next_multiple_of(FILL)].as_chunks().0
    }
}

/// Appends the places of the bits that are set in the `byte`th byte.
#[inline(always)]
fn append_set_bits<S: Simd>(simd: S, bits: u8, byte: u32, places: &mut [u32], count: &mut usize) {
    let found = u32x8::load_array_ref(simd, &SET_BITS[usize::from(bits)]) + byte.wrapping_mul(8);
    found.store_slice(&mut places[*count..*count + 8]);
    *count += bits.count_ones() as usize;
}
