//! A run-length Deflate encoder for class maps, where nearly every pixel repeats the one to its left or the one above it.
//!
//! It looks for LZ77 matches at only those two distances, and uses the fixed Huffman codes of RFC 1951. That is several
//! times faster than a general compressor, which hashes every byte.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use fearless_simd_macros::simd;

use super::cog::BLOCK;
use super::deflate::deflate;
use super::huffman::{BitWriter, Code, END_OF_BLOCK, MAX_MATCH, MIN_MATCH, distance_symbol, length_symbol};

/// Compresses rows of `width` values of `size` bytes. Both are powers of two, and `width` is at most [`BLOCK`].
pub fn deflate_map(bytes: &[u8], width: usize, size: usize) -> Vec<u8> {
    debug_assert!(width <= BLOCK && bytes.len().is_multiple_of(64));
    encode_runs(bytes, [size, width * size]).unwrap_or_else(|| deflate(bytes))
}

/// `None` if it cannot shrink the bytes to a quarter. Such a map is noisy, and a general compressor does better on it.
fn encode_runs(bytes: &[u8], distances: [usize; 2]) -> Option<Vec<u8>> {
    let [left, above] = distances.map(|distance| dispatch!(Level::new(), simd => repeats(simd, bytes, distance)));
    let [to_left, to_above] = distances.map(Code::distance);
    let mut out = BitWriter::new(bytes.len() / 4);
    // The header of a final block with fixed codes.
    out.push(Code(0b011, 3))?;
    let mut at = 0;
    while at < bytes.len() {
        let (across, down) = (run_length(&left, at), run_length(&above, at));
        let (len, distance) = if across >= down { (across, to_left) } else { (down, to_above) };
        let (len, code) =
            if len < MIN_MATCH { (1, LITERALS[usize::from(bytes[at])]) } else { (len, LENGTHS[len].then(distance)) };
        out.push(code)?;
        at += len;
    }
    out.push(Code::symbol(END_OF_BLOCK))?;
    Some(out.finish(bytes))
}

/// A bit for each byte, set if it equals the one `distance` before it. Eight zero bytes are added as padding.
#[simd]
fn repeats<S: Simd>(simd: S, bytes: &[u8], distance: usize) -> Vec<u8> {
    let mut bits = vec![0; bytes.len() / 8 + 8];
    let first = distance.next_multiple_of(64);
    let pairs = bytes[first..].chunks_exact(64).zip(bytes[first - distance..].chunks_exact(64));
    for (word, (now, before)) in bits[first / 8..].as_chunks_mut().0.iter_mut().zip(pairs) {
        *word = u8x64::from_slice(simd, now).simd_eq(u8x64::from_slice(simd, before)).to_bitmask().to_le_bytes();
    }
    (distance..first).for_each(|at| bits[at / 8] |= u8::from(bytes[at] == bytes[at - distance]) << (at % 8));
    bits
}

/// How many bits in a row are set from `start` on, up to [`MAX_MATCH`].
#[inline(always)]
fn run_length(bits: &[u8], start: usize) -> usize {
    // At any alignment, eight bytes hold this many bits.
    const STEP: usize = 57;
    let mut len = 0;
    while len < MAX_MATCH {
        let at = start + len;
        let word = u64::from_le_bytes(*bits[at / 8..].first_chunk().expect("the bits are padded"));
        let ones = (word >> (at % 8)).trailing_ones() as usize;
        len += ones.min(STEP);
        if ones < STEP {
            break;
        }
    }
    len.min(MAX_MATCH)
}

macro_rules! table {
    ($indices:expr, $code:path) => {{
        let (mut table, mut index) = ([Code::EMPTY; $indices.end], $indices.start);
        while index < table.len() {
            table[index] = $code(index);
            index += 1;
        }
        table
    }};
}
static LITERALS: [Code; 256] = table!(0..256, Code::symbol);
static LENGTHS: [Code; MAX_MATCH + 1] = table!(MIN_MATCH..MAX_MATCH + 1, Code::length);

/// The fixed codes.
impl Code {
    const fn symbol(symbol: usize) -> Self {
        match symbol {
            ..144 => Self::huffman(0x30 + symbol, 8),
            144..256 => Self::huffman(0x190 + symbol - 144, 9),
            256..280 => Self::huffman(symbol - 256, 7),
            _ => Self::huffman(0xC0 + symbol - 280, 8),
        }
    }

    const fn length(len: usize) -> Self {
        let (symbol, extra) = length_symbol(len);
        Self::symbol(symbol).then(extra)
    }

    fn distance(distance: usize) -> Self {
        let (symbol, extra) = distance_symbol(distance);
        Self::huffman(symbol, 5).then(extra)
    }
}

#[cfg(test)]
mod tests {
    use super::super::deflate::inflate;
    use super::*;

    #[test]
    fn every_length_byte_and_distance_inflates_again() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (width, size) in [(128, 1), (256, 1), (256, 2), (256, 4), (256, 8)] {
            let mut bytes = Vec::new();
            for len in 1..=512 {
                bytes.extend([len as u8, rng.u8(..)].repeat(4)[..size].repeat(len));
                if let Some(above) = bytes.len().checked_sub(width * size) {
                    bytes.extend_from_within(above..above + rng.usize(..width) * size);
                }
            }
            bytes.truncate(bytes.len() / 64 * 64);
            let packed = encode_runs(&bytes, [size, width * size]).unwrap();
            assert!(inflate(&packed, bytes.len()).unwrap() == bytes && packed.len() < bytes.len() / 10);
        }
    }
}
