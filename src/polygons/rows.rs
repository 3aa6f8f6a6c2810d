//! Reads a class map from top to bottom, with each row run-length encoded. All later steps work on runs, so their cost
//! follows the length of the borders and not the number of pixels.

use std::ops::Range;

use crate::class::NO_CLASS;
use crate::labels::{ClassRaster, Indexed};
use crate::memory::OVERHEAD;
use crate::{Engine, Error, Result, limits, workers};

/// About how many rows and columns one thread decodes at a time.
const PIECE: (usize, usize) = (256, 2048);
/// The bytes for each column that the steps keep about the current row, if every pixel is a run of its own.
const COLUMN_BYTES: usize = 256;
/// The lists that grow are indexed by 32 bits, and no list of this many bytes can overflow them.
const MOST_BYTES: u64 = 1 << 35;

/// Neighbouring pixels of a row that have one class, or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub start: u32,
    /// The column after its last.
    pub end: u32,
    /// An index into [`Rows::codes`], or [`NO_CLASS`].
    pub class: u8,
}

impl Run {
    pub fn columns(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Adds a run to a row, and joins it to the last if that has the same class.
#[inline]
pub fn push_run(row: &mut Vec<Run>, run: Run) {
    match row.last_mut() {
        Some(last) if last.class == run.class => last.end = run.end,
        _ => row.push(run),
    }
}

/// The memory that reading leaves for the patches and their outlines.
#[derive(Clone, Copy)]
pub struct Budget<'a> {
    name: &'a str,
    total: usize,
    reserved: usize,
}

impl Budget<'_> {
    /// Fails if `bytes` do not fit. The error asks for enough to hold `growth` times as many.
    pub fn check(&self, bytes: usize, growth: f64) -> Result<()> {
        if bytes as u64 > MOST_BYTES {
            return Err(Error::in_file(self.name, "it has too many patches to be traced whole; cut it into parts"));
        }
        // The allocator holds on to some of what was freed.
        if self.reserved + bytes + bytes / 8 <= self.total {
            return Ok(());
        }
        // A larger budget also gives more to reading, which takes up to a quarter.
        let needed = self.reserved + (1.5 * growth * bytes as f64) as usize;
        Err(Error::Memory { name: self.name.to_owned(), needed, budget: self.total })
    }
}

/// A class map that can be read any number of times.
pub struct Rows<'a> {
    engine: &'a Engine,
    map: &'a ClassRaster,
    /// The rows that are decoded together, and the columns of each thread's piece of them.
    piece: (usize, usize),
    pub budget: Budget<'a>,
    /// The class codes that have been met, in that order.
    pub codes: Vec<i64>,
}

impl<'a> Rows<'a> {
    pub fn new(engine: &'a Engine, map: &'a ClassRaster) -> Result<Self> {
        let info = map.info();
        let (block_height, block_width) = (info.block.0.max(1), info.block.1.max(1));
        // A row takes a byte for each pixel's class, one for its validity, and the samples that they are made from.
        let row_bytes = info.width * (2 + info.pixel_bytes());
        let affordable = (engine.memory_shares().image_cache() / row_bytes).max(1);
        let whole_blocks = ((PIECE.0.min(affordable) / block_height).max(1) * block_height).min(info.height);
        // Where a row of blocks does not fit, it is read in parts, and the cache spares decoding it for each.
        let (height, cache) = if whole_blocks <= affordable {
            (whole_blocks, 0)
        } else {
            (affordable.div_ceil(8), engine.memory_shares().small_cache())
        };
        let cache = cache.max(map.source.least_cache(height));
        map.source.set_cache(cache);
        let reserved = OVERHEAD + cache + height * row_bytes + info.width * COLUMN_BYTES;
        engine.check_memory(&info.name, reserved)?;
        let budget = Budget { name: &info.name, total: engine.memory(), reserved };
        Ok(Self { engine, map, piece: (height, PIECE.1.next_multiple_of(block_width)), budget, codes: Vec::new() })
    }

    /// Calls `visit` with each row's number and runs, and with the codes that have been met so far.
    pub fn for_each(&mut self, stage: &str, mut visit: impl FnMut(usize, &[Run], &[i64]) -> Result<()>) -> Result<()> {
        let (whole, mut runs) = (self.map.info().rect(), Vec::new());
        self.engine.observer().begin(stage, whole.area() as u64);
        for strip in whole.tiles(self.piece.0, whole.width) {
            let rects = Vec::from_iter(strip.tiles(strip.height, self.piece.1));
            let pieces = workers::map(self.engine.threads(), &rects, |&rect| self.map.read(rect))?;
            let mut classes = vec![[None; 256]; pieces.len()];
            for row in 0..strip.height {
                runs.clear();
                for ((piece, rect), classes) in pieces.iter().zip(&rects).zip(&mut classes) {
                    self.encode(piece, row, rect.left as usize, classes, &mut runs)?;
                }
                visit(strip.top as usize + row, &runs, &self.codes)?;
            }
            self.engine.advance(strip.area() as u64)?;
        }
        Ok(())
    }

    /// Adds one row of a piece to `runs`. `classes` caches the class of each of the piece's byte values.
    fn encode(
        &mut self,
        piece: &Indexed,
        row: usize,
        left: usize,
        classes: &mut [Option<u8>; 256],
        runs: &mut Vec<Run>,
    ) -> Result<()> {
        let (bytes, valid) = (piece.row(row), piece.valid_row(row));
        let (mut start, mut same_validity_end) = (0, 0);
        while start < bytes.len() {
            if start == same_validity_end {
                same_validity_end = valid.map_or(bytes.len(), |valid| start + run_length(&valid[start..]));
            }
            let (end, class) = if valid.is_some_and(|valid| valid[start] == 0) {
                (same_validity_end, NO_CLASS)
            } else {
                let byte = usize::from(bytes[start]);
                let class = classes[byte].map_or_else(|| self.class_of(piece.values[byte]), Ok)?;
                classes[byte] = Some(class);
                (start + run_length(&bytes[start..same_validity_end]), class)
            };
            push_run(runs, Run { start: (left + start) as u32, end: (left + end) as u32, class });
            start = end;
        }
        Ok(())
    }

    #[cold]
    fn class_of(&mut self, code: i64) -> Result<u8> {
        if self.map.is_nodata(code) {
            return Ok(NO_CLASS);
        }
        let index = self.codes.iter().position(|&known| known == code).unwrap_or(self.codes.len());
        if index == limits::CLASSES {
            return Err(self.map.too_many_classes());
        }
        self.codes.extend((index == self.codes.len()).then_some(code));
        Ok(index as u8)
    }
}

/// How many bytes at the start equal the first. It compares sixteen at a time.
#[inline]
fn run_length(bytes: &[u8]) -> usize {
    let (repeated, (words, rest)) = (u128::from_le_bytes([bytes[0]; 16]), bytes.as_chunks::<16>());
    for (index, &word) in words.iter().enumerate() {
        let differences = u128::from_le_bytes(word) ^ repeated;
        if differences != 0 {
            return 16 * index + differences.trailing_zeros() as usize / 8;
        }
    }
    16 * words.len() + rest.iter().take_while(|&&byte| byte == bytes[0]).count()
}
