//! A run-length Deflate encoder for class maps, where nearly every pixel repeats the one to its left or the one above it.
//!
//! It looks for LZ77 matches at only those two distances, and uses the fixed Huffman codes of RFC 1951. That is several
//! times faster than a general compressor, which hashes every byte.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use fearless_simd_macros::simd;

use super::cog::BLOCK;
use super::deflate::deflate;

const MIN_MATCH: usize = 3;
const MAX_MATCH: usize = 258;
const END_OF_BLOCK: usize = 256;

/// Compresses rows of `width` values of `size` bytes. Both are powers of two, and `width` is at most [`BLOCK`].
pub fn deflate_map(bytes: &[u8], width: usize, size: usize) -> Vec<u8> {
    debug_assert!(width <= BLOCK && bytes.len().is_multiple_of(64));
    encode_runs(bytes, [size, width * size]).unwrap_or_else(|| deflate(bytes))
}

/// `None` if it cannot shrink the bytes to a quarter. Such a map is noisy, and a general compressor does better on it.
fn encode_runs(bytes: &[u8], distances: [usize; 2]) -> Option<Vec<u8>> {
    let [left, above] = distances.map(|distance| dispatch!(Level::new(), simd => repeats(simd, bytes, distance)));
    let [to_left, to_above] = distances.map(Code::distance);
    let mut out = BitWriter { bytes: vec![0; bytes.len() / 4], len: 0, pending: 0, count: 0 };
    // The zlib header, and the header of a final block with fixed codes.
    out.push(Code(0x0178, 16).then(Code(0b011, 3)))?;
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
    out.bytes.truncate(out.len + usize::from(out.count > 0));
    out.bytes.extend(libdeflater::adler32(bytes).to_be_bytes());
    Some(out.bytes)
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

/// A code and its length in bits. The bit that is written first is the lowest.
#[derive(Clone, Copy)]
struct Code(u32, u32);

macro_rules! table {
    ($indices:expr, $code:path) => {{
        let (mut table, mut index) = ([Code(0, 0); $indices.end], $indices.start);
        while index < table.len() {
            table[index] = $code(index);
            index += 1;
        }
        table
    }};
}
static LITERALS: [Code; 256] = table!(0..256, Code::symbol);
static LENGTHS: [Code; MAX_MATCH + 1] = table!(MIN_MATCH..MAX_MATCH + 1, Code::length);

impl Code {
    const fn then(self, next: Self) -> Self {
        Self(self.0 | next.0 << self.1, self.1 + next.1)
    }

    /// Huffman codes are stored from their top bit down.
    const fn huffman(value: usize, bits: u32) -> Self {
        Self((value as u32).reverse_bits() >> (32 - bits), bits)
    }

    const fn symbol(symbol: usize) -> Self {
        match symbol {
            ..144 => Self::huffman(0x30 + symbol, 8),
            144..256 => Self::huffman(0x190 + symbol - 144, 9),
            256..280 => Self::huffman(symbol - 256, 7),
            _ => Self::huffman(0xC0 + symbol - 280, 8),
        }
    }

    const fn length(len: usize) -> Self {
        if len == MAX_MATCH {
            return Self::symbol(285);
        }
        let excess = len - MIN_MATCH;
        let extra = (excess | 4).ilog2() - 2;
        Self::symbol(257 + 4 * extra as usize + (excess >> extra)).then(Self(excess as u32 & ((1 << extra) - 1), extra))
    }

    /// The code of a distance that is a power of two. That is the largest distance of its symbol, so all extra bits are 1.
    fn distance(distance: usize) -> Self {
        let (symbol, extra) = ((2 * distance.ilog2()).saturating_sub(1), distance.ilog2().saturating_sub(2));
        Self::huffman(symbol as usize, 5).then(Self((1 << extra) - 1, extra))
    }
}

/// Packs codes into a buffer that does not grow.
struct BitWriter {
    bytes: Vec<u8>,
    /// How many bytes are complete.
    len: usize,
    /// The `count` bits that do not yet fill a byte.
    pending: u64,
    count: u32,
}

impl BitWriter {
    /// `None` when the buffer is full.
    #[inline(always)]
    fn push(&mut self, Code(bits, count): Code) -> Option<()> {
        (self.pending, self.count) = (self.pending | u64::from(bits) << self.count, self.count + count);
        *self.bytes[self.len..].first_chunk_mut()? = self.pending.to_le_bytes();
        let whole = self.count / 8;
        (self.len, self.pending, self.count) = (self.len + whole as usize, self.pending >> (8 * whole), self.count % 8);
        Some(())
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
