//! A decoder for TIFF's LZW. It stores each code's string as a position and a length in the earlier output, and copies
//! it from there as LZ77 does. That is faster than the usual walk along a table of prefixes.

use std::borrow::BorrowMut;
use std::io::{self, Read};
use std::ops::Range;

use crate::raster::read::file::damaged;

const CLEAR: usize = 256;
const END: usize = 257;
/// The most codes between two clear codes. Like libtiff, this allows for writers that clear late.
const MOST_CODES: usize = 5120;
/// An upper bound on the bytes that so many codes take.
const MOST_BYTES: usize = (MOST_CODES + 1) * 12 / 8 + 2;
/// Short strings are copied as this many bytes, since a copy of fixed size is a single instruction.
const COPY: usize = 16;

/// A decoder's working memory, which is reused from one block to the next.
pub struct Buffers {
    /// Where each code's string starts in `text`, and its length.
    strings: Box<[(u32, u32); END + 1 + MOST_CODES]>,
    /// The 256 one-byte strings, followed by the output since the last clear code.
    text: Vec<u8>,
    input: Vec<u8>,
}

impl Default for Buffers {
    fn default() -> Self {
        let strings = Box::new(std::array::from_fn(|code| (code as u32, 1)));
        Self { strings, text: (0..=u8::MAX).chain([0; COPY]).collect(), input: Vec::new() }
    }
}

/// Decodes `stored` from one clear code to the next, as its output is asked for.
pub struct Lzw<B, R> {
    buffers: B,
    stored: R,
    /// The next bit of the input.
    bit: usize,
    /// The part of the text that has not been read.
    unread: Range<usize>,
    /// The code that ended the text: [`CLEAR`], [`END`], or one that has no string.
    last: usize,
}

impl<B: BorrowMut<Buffers>, R: Read> Lzw<B, R> {
    pub fn new(mut buffers: B, stored: R) -> Self {
        buffers.borrow_mut().input.clear();
        Self { buffers, stored, bit: 0, unread: 0..0, last: CLEAR }
    }

    fn decode_to_clear(&mut self) -> io::Result<()> {
        let Buffers { strings, text: growing, input } = self.buffers.borrow_mut();
        input.drain(..self.bit / 8);
        self.stored.by_ref().take(MOST_BYTES.saturating_sub(input.len()) as u64).read_to_end(input)?;
        let len = input.len();
        input.extend([0; 4]);
        // Through slices, the loop need not reload each buffer's address after every store.
        let (strings, mut text, bytes) = (&mut **strings, growing.as_mut_slice(), input.as_slice());
        let (mut bit, mut at, mut next, mut width) = (self.bit % 8, CLEAR, END + 1, 9);
        self.last = loop {
            if bit + width > 8 * len {
                break END;
            }
            let word = u32::from_be_bytes(*bytes[bit / 8..].first_chunk().expect("zeros follow"));
            let code = (word << (bit % 8) >> (32 - width)) as usize;
            bit += width;
            if code == CLEAR || code == END || code >= next || next == strings.len() {
                break code;
            }
            let (from, count) = (strings[code].0 as usize, strings[code].1 as usize);
            if text.len() < at + count + COPY {
                growing.resize(2 * (at + count + COPY), 0);
                text = growing;
            }
            if count <= COPY {
                text.copy_within(from..from + COPY, at);
            } else {
                text.copy_within(from..from + count, at);
            }
            // LZW's KwKwK case: the newest string ends with its own first byte, which has only just been written.
            if code + 1 == next {
                text[at + count - 1] = text[at];
            }
            strings[next] = (at as u32, count as u32 + 1);
            (at, next) = (at + count, next + 1);
            width += usize::from(next == 1 << width && width < 12);
        };
        input.truncate(len);
        (self.bit, self.unread) = (bit, CLEAR..at);
        Ok(())
    }
}

impl<B: BorrowMut<Buffers>, R: Read> Read for Lzw<B, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            match self.last {
                CLEAR => self.decode_to_clear()?,
                END => return Ok(0),
                _ => return Err(damaged("its LZW data is damaged")),
            }
        }
        let count = (&self.buffers.borrow().text[self.unread.clone()]).read(buffer)?;
        self.unread.start += count;
        Ok(count)
    }
}
