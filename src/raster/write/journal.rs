//! Finished tiles, in the order that they came, in a file that is still of use after a kill.
//!
//! The file starts with the job's fingerprint and a zero byte. Then come records: four 32-bit numbers (a checksum of
//! all the rest, the tile's number, and the lengths of two parts), the tile, and its summary.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use parking_lot::Mutex;

use crate::raster::positioned::Positioned;

const HEAD: usize = 16;
/// No part of a record is longer.
const LONGEST: u32 = 1 << 20;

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

    /// Takes up the whole records of a journal that `accept` passes, given a tile's number, bytes and summary.
    /// `None` if it belongs to another job.
    pub fn reopen(
        path: &Path,
        fingerprint: &str,
        tiles: usize,
        mut accept: impl FnMut(usize, &[u8], &[u8]) -> bool,
    ) -> io::Result<Option<Self>> {
        let file = File::options().read(true).write(true).open(path)?;
        let (mut reader, mut head) = (BufReader::with_capacity(1 << 20, &file), Vec::new());
        reader.read_until(0, &mut head)?;
        if head.last() != Some(&0) {
            return Self::create(path, fingerprint, tiles).map(Some);
        } else if head != heading(fingerprint) {
            return Ok(None);
        }
        let (mut index, mut record) =
            (Index { entries: vec![Entry::default(); tiles], end: head.len() as u64 }, Vec::new());
        while let Some([_, number, tile, summary]) = next_record(&mut reader, &mut record)? {
            let (bytes, rest) = record[HEAD..].split_at(tile as usize);
            if (number as usize) < tiles && accept(number as usize, bytes, rest) {
                index.entries[number as usize] = Entry { offset: index.end, tile, summary };
            }
            index.end += record.len() as u64;
        }
        file.set_len(index.end)?;
        Ok(Some(Self { file, index: Mutex::new(index) }))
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
        self.bytes(entry.offset + HEAD as u64, entry.tile)
    }

    pub fn summary(&self, number: usize) -> io::Result<Vec<u8>> {
        let entry = self.entry(number);
        self.bytes(entry.offset + HEAD as u64 + u64::from(entry.tile), entry.summary)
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

/// Reads a record and returns its four numbers. `None` at the end, or at one that is torn or damaged.
fn next_record(reader: &mut impl Read, record: &mut Vec<u8>) -> io::Result<Option<[u32; 4]>> {
    record.clear();
    if reader.by_ref().take(HEAD as u64).read_to_end(record)? < HEAD {
        return Ok(None);
    }
    let head @ [checksum, _, tile, summary] = std::array::from_fn(|at| u32::from_le_bytes(record.as_chunks().0[at]));
    let whole = tile.max(summary) <= LONGEST
        && reader.take(u64::from(tile + summary)).read_to_end(record)? == (tile + summary) as usize;
    Ok((whole && libdeflater::crc32(&record[4..]) == checksum).then_some(head))
}
