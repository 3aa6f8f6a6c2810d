//! An append-only log of finished tiles, from which a job can go on after it is killed.
//!
//! The file starts with the job's fingerprint and a zero byte. Then come records: four 32-bit numbers (a checksum of
//! all the rest, the tile's number, and the lengths of two parts), the tile, and its summary. A
//! summary holds what the last step needs: the tile's class counts and its reduced copy for the first overview.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use parking_lot::Mutex;

use crate::raster::positioned::Positioned;

const RECORD_HEADER: usize = 16;
/// No part of a record is longer.
const MAX_PART_BYTES: u32 = 1 << 20;

/// Where a tile's record is. All zero until it has one.
#[derive(Clone, Copy, Default)]
struct Entry {
    offset: u64,
    tile: u32,
    summary: u32,
}

struct Index {
    entries: Vec<Entry>,
    end: u64,
}

pub struct Journal {
    file: File,
    index: Mutex<Index>,
}

impl Journal {
    /// An empty journal, in place of any other.
    pub fn create(path: &Path, fingerprint: &str, tiles: usize) -> io::Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(true).open(path)?;
        let head = heading(fingerprint);
        file.write_all_at(&head, 0)?;
        Ok(Self { file, index: Mutex::new(Index { entries: vec![Entry::default(); tiles], end: head.len() as u64 }) })
    }

    /// Whether the journal at `path` can serve the job with this fingerprint. One whose heading is torn holds no tile,
    /// and so serves any job.
    pub fn is_of(path: &Path, fingerprint: &str) -> io::Result<bool> {
        let found = read_heading(&mut BufReader::new(File::open(path)?))?;
        Ok(found.is_none_or(|found| found == heading(fingerprint)))
    }

    /// Indexes the undamaged records of this job's journal. `accept` gets each tile's number, bytes and summary, and
    /// says whether to use it.
    pub fn reopen(
        path: &Path,
        fingerprint: &str,
        tiles: usize,
        mut accept: impl FnMut(usize, &[u8], &[u8]) -> bool,
    ) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        let (length, mut reader) = (file.metadata()?.len(), BufReader::with_capacity(1 << 20, &file));
        let Some(head) = read_heading(&mut reader)? else { return Self::create(path, fingerprint, tiles) };
        let mut index = Index { entries: vec![Entry::default(); tiles], end: head.len() as u64 };
        let (mut offset, mut record) = (index.end, Vec::new());
        while offset + RECORD_HEADER as u64 <= length {
            let Some([_, number, tile, summary]) = next_record(&mut reader, tiles, &mut record)? else {
                // The lengths in a damaged record cannot be trusted, so look for the next good one byte by byte.
                reader.seek_relative(1 - record.len() as i64)?;
                offset += 1;
                continue;
            };
            let (bytes, rest) = record[RECORD_HEADER..].split_at(tile as usize);
            if accept(number as usize, bytes, rest) {
                index.entries[number as usize] = Entry { offset, tile, summary };
            }
            offset += record.len() as u64;
            index.end = offset;
        }
        file.set_len(index.end)?;
        Ok(Self { file, index: Mutex::new(index) })
    }

    pub fn append(&self, number: usize, tile: &[u8], summary: &[u8]) -> io::Result<()> {
        let head = [0, number, tile.len(), summary.len()].map(|value| (value as u32).to_le_bytes());
        let mut record = [head.as_flattened(), tile, summary].concat();
        let checksum = libdeflater::crc32(&record[4..]);
        record[..4].copy_from_slice(&checksum.to_le_bytes());
        // Writing under the lock leaves no gap, so a kill can tear only the last record.
        let mut index = self.index.lock();
        self.file.write_all_at(&record, index.end)?;
        index.entries[number] = Entry { offset: index.end, tile: tile.len() as u32, summary: summary.len() as u32 };
        index.end += record.len() as u64;
        Ok(())
    }

    pub fn has(&self, number: usize) -> bool {
        self.entry(number).offset != 0
    }

    pub fn tile_length(&self, number: usize) -> u32 {
        self.entry(number).tile
    }

    pub fn tile(&self, number: usize) -> io::Result<Vec<u8>> {
        let entry = self.entry(number);
        self.bytes(entry.offset + RECORD_HEADER as u64, entry.tile)
    }

    pub fn summary(&self, number: usize) -> io::Result<Vec<u8>> {
        let entry = self.entry(number);
        self.bytes(entry.offset + RECORD_HEADER as u64 + u64::from(entry.tile), entry.summary)
    }

    fn entry(&self, number: usize) -> Entry {
        self.index.lock().entries[number]
    }

    fn bytes(&self, offset: u64, len: u32) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; len as usize];
        self.file.read_exact_at(&mut bytes, offset).map(|()| bytes)
    }
}

fn heading(fingerprint: &str) -> Vec<u8> {
    format!("{fingerprint:?}\0").into_bytes()
}

/// `None` if the file ends inside it.
fn read_heading(reader: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut head = Vec::new();
    reader.read_until(0, &mut head)?;
    Ok((head.last() == Some(&0)).then_some(head))
}

/// Reads a record and returns its four numbers. `None` if it is cut short or damaged.
fn next_record(reader: &mut impl Read, tiles: usize, record: &mut Vec<u8>) -> io::Result<Option<[u32; 4]>> {
    record.clear();
    if reader.by_ref().take(RECORD_HEADER as u64).read_to_end(record)? < RECORD_HEADER {
        return Ok(None);
    }
    let head @ [checksum, number, tile, summary] =
        std::array::from_fn(|at| u32::from_le_bytes(record.as_chunks().0[at]));
    let whole = (number as usize) < tiles
        && tile > 0
        && tile.max(summary) <= MAX_PART_BYTES
        && reader.take(u64::from(tile + summary)).read_to_end(record)? == (tile + summary) as usize;
    Ok((whole && libdeflater::crc32(&record[4..]) == checksum).then_some(head))
}
