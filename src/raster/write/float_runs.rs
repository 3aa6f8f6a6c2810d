//! A Deflate encoder for tiles of floats that have been through TIFF's predictor.
//!
//! Probabilities repeat over each cell of the classifier, and are otherwise close to noise. A general compressor hashes
//! every byte to find those repeats, which takes longer than computing them. This one compares eight bytes at a time
//! with those above and to the left, and fits a Huffman code to what is left.

use std::ops::Range;

use super::cog::BLOCK;
use super::huffman::{
    BitWriter, Code, END_OF_BLOCK, LONGEST, MAX_MATCH, SYMBOLS, canonical, code_lengths, distance_symbol, length_symbol,
};
use crate::raster::sample::vectorized;

const WORD: usize = 8;
type Word = [u8; WORD];
/// The words in a row of a tile, and in the longest match.
const ROW: usize = BLOCK * size_of::<f32>() / WORD;
const LONGEST_RUN: usize = MAX_MATCH / WORD;
/// How many words back a match may start: to the left, or above.
const DISTANCES: [usize; 2] = [1, ROW];

enum Token {
    Literal(Word),
    /// A number of words that repeat those at one of the [`DISTANCES`].
    Run {
        words: usize,
        distance: usize,
    },
}

/// Compresses whole rows of a tile.
pub fn deflate_floats(bytes: &[u8]) -> Vec<u8> {
    let words = bytes.as_chunks().0;
    // The code is fitted to an eighth of the rows. They come in eights, so that they hold whole cells.
    let mut counts = [0; SYMBOLS];
    for start in (24 * ROW..words.len()).step_by(64 * ROW) {
        for token in tokens(words, start..words.len().min(start + 8 * ROW)) {
            match token {
                Token::Literal(word) => word.iter().for_each(|&byte| counts[usize::from(byte)] += 1),
                Token::Run { words, .. } => counts[length_symbol(words * WORD).0] += 1,
            }
        }
    }
    let encoded = vectorized(
        #[inline(always)]
        || encode(words, code_lengths(counts)),
    );
    encoded.expect("the buffer has room for the longest codes")
}

#[inline(always)]
fn tokens(words: &[Word], mut range: Range<usize>) -> impl Iterator<Item = Token> {
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let at = range.next()?;
            let repeats = |back: usize| at >= back && words[at] == words[at - back];
            let Some(distance) = DISTANCES.into_iter().rposition(repeats) else {
                return Some(Token::Literal(words[at]));
            };
            let pairs = words[at..range.end.min(at + LONGEST_RUN)].iter().zip(&words[at - DISTANCES[distance]..]);
            let words = pairs.take_while(|(word, earlier)| word == earlier).count();
            range.start = at + words;
            Some(Token::Run { words, distance })
        },
    )
}

#[inline(always)]
fn encode(words: &[Word], lengths: [u32; SYMBOLS]) -> Option<Vec<u8>> {
    let (codes, distances) = (canonical(lengths), DISTANCES.map(|words| distance_symbol(words * WORD)));
    let mut out = BitWriter::new(words.len() * LONGEST as usize + SYMBOLS);
    // A final block with its own codes: how many symbols each alphabet has, and then a flat code of four bits for the
    // code lengths. The first three symbols of that alphabet stand for repeats, and are not used.
    let last_distance = distances[1].0;
    out.push(Code(0b101, 3).then(Code(SYMBOLS as u64 - 257, 5)).then(Code(last_distance as u64, 5)).then(Code(15, 4)))?;
    let distance_lengths = (0..=last_distance).map(|symbol| u32::from(distances.iter().any(|own| own.0 == symbol)));
    for symbol in 0..19 {
        out.push(Code(if symbol < 3 { 0 } else { 4 }, 3))?;
    }
    for length in lengths.into_iter().chain(distance_lengths) {
        out.push(Code::huffman(length as usize, 4))?;
    }
    for token in tokens(words, 0..words.len()) {
        match token {
            Token::Literal(word) => {
                for &[a, b, c, d] in word.as_chunks().0 {
                    let code = |byte: u8| codes[usize::from(byte)];
                    out.push(code(a).then(code(b)).then(code(c).then(code(d))))?;
                }
            }
            Token::Run { words, distance } => {
                let (symbol, extra) = length_symbol(words * WORD);
                out.push(codes[symbol].then(extra).then(Code(distance as u64, 1)).then(distances[distance].1))?;
            }
        }
    }
    out.push(codes[END_OF_BLOCK])?;
    Some(out.finish(words.as_flattened()))
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    /// The size of a tile whose bytes come from `byte`, once it is known to inflate again.
    fn compressed(mut byte: impl FnMut(usize, &[u8]) -> u8) -> f64 {
        let (mut bytes, mut again) = (Vec::new(), Vec::new());
        (0..BLOCK * ROW * WORD).for_each(|at| bytes.push(byte(at, &bytes)));
        let packed = deflate_floats(&bytes);
        flate2::read::ZlibDecoder::new(&packed[..]).read_to_end(&mut again).unwrap();
        assert!(again == bytes);
        packed.len() as f64 / bytes.len() as f64
    }

    #[test]
    fn tiles_inflate_again_and_shrink_by_their_repeats() {
        let (mut rng, row) = (fastrand::Rng::with_seed(1), ROW * WORD);
        assert!(compressed(|_, _| 0) < 0.01);
        assert!(compressed(|_, _| rng.u8(..)) < 1.05);
        assert!(compressed(|at, bytes| if at / row % 2 == 1 { bytes[at - row] } else { rng.u8(..) }) < 0.55);
        assert!(compressed(|at, bytes| if at < row || rng.u8(..) == 0 { rng.u8(..) } else { bytes[at - row] }) < 0.1);
        assert!(compressed(|_, _| rng.u64(..).leading_zeros() as u8) < 0.3);
        // The rows that the code is fitted to are unlike all the others.
        assert!(compressed(|at, _| if (23..32).contains(&(at / row % 64)) { 0 } else { rng.u8(..) }) < 1.5);
    }
}
