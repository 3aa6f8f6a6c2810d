//! The directories of a TIFF or BigTIFF. A tag's values are read only when asked for, and only if the file holds them.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;

use crate::raster::positioned::Positioned;
use crate::raster::read::file::{RasterFile, zeroed};
use crate::{Error, Result, limits};

/// Enough for a page for each band, with its overviews.
const MOST_DIRECTORIES: usize = 16 * limits::BANDS;

/// An open TIFF.
pub struct Tiff<'a> {
    pub input: &'a RasterFile,
    pub big_endian: bool,
    file: File,
    /// The bytes in an offset: 4, or 8 in a BigTIFF.
    word: usize,
}

/// The tags of one image.
pub struct Directory<'a> {
    pub tiff: &'a Tiff<'a>,
    entries: BTreeMap<u16, Vec<u8>>,
    next: u64,
}

impl<'a> Tiff<'a> {
    pub fn open(input: &'a RasterFile) -> Result<Self> {
        let mut tiff = Self { input, big_endian: false, file: input.open().map_err(Error::io(&input.path))?, word: 4 };
        let header = tiff.bytes(0, 4)?;
        tiff.big_endian = header[0] == b'M';
        tiff.word = if tiff.integer(&header[2..]) == 43 { 8 } else { 4 };
        Ok(tiff)
    }

    /// The chain of image file directories (IFDs). There is at least one.
    pub fn directories(&'a self) -> Result<Vec<Directory<'a>>> {
        let first = self.integer(&self.bytes(self.word as u64, self.word as u64)?);
        let mut all = vec![self.directory(first)?];
        // An offset of 0 ends the chain, and so does one that was followed before.
        let mut seen = HashSet::from([0, first]);
        while let Some(next) =
            all.last().map(|last| last.next).filter(|&next| seen.insert(next) && all.len() < MOST_DIRECTORIES)
        {
            // A damaged directory is an error even after the first, because it could be that of the validity mask.
            all.push(self.directory(next)?);
        }
        Ok(all)
    }

    fn directory(&'a self, offset: u64) -> Result<Directory<'a>> {
        let (count_bytes, entry_bytes) = if self.word == 8 { (8, 20) } else { (2, 12) };
        let count = self.integer(&self.bytes(offset, count_bytes)?);
        if offset == 0 || count > 4096 {
            return Err(self.input.fault("damaged or unfinished TIFF: its directory is missing"));
        }
        let bytes = self.bytes(offset + count_bytes, count * entry_bytes + self.word as u64)?;
        let (entries, next) = bytes.split_at(bytes.len() - self.word);
        let entries = entries
            .chunks(entry_bytes as usize)
            .rev()
            .map(|entry| (self.integer(&entry[..2]) as u16, entry[2..].to_vec()));
        Ok(Directory { tiff: self, entries: entries.collect(), next: self.integer(next) })
    }

    pub fn bytes(&self, offset: u64, len: u64) -> Result<Vec<u8>> {
        if offset.saturating_add(len) > self.input.len || len > 8 * limits::BLOCKS as u64 {
            return Err(self.input.fault("truncated or damaged TIFF: its header claims more than the file holds"));
        }
        let read = |mut bytes: Vec<u8>| self.file.read_exact_at(&mut bytes, offset).map(|()| bytes);
        zeroed(len as usize).and_then(read).map_err(Error::io(&self.input.path))
    }

    fn integer(&self, bytes: &[u8]) -> u64 {
        let push = |value: u64, &byte: &u8| value << 8 | u64::from(byte);
        if self.big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rev().fold(0, push) }
    }
}

impl Directory<'_> {
    pub fn has(&self, tag: u16) -> bool {
        self.entries.contains_key(&tag)
    }

    /// The bytes of a tag's values, and the size of one. An absent tag has no values.
    fn values(&self, tag: u16) -> Result<(Vec<u8>, usize)> {
        let Some(entry) = self.entries.get(&tag) else { return Ok((Vec::new(), 1)) };
        let (count, field) = entry[2..].split_at(self.tiff.word);
        let size = match self.tiff.integer(&entry[..2]) {
            1 | 2 | 6 | 7 => 1,
            3 | 8 => 2,
            4 | 9 | 13 => 4,
            5 | 12 | 16..=18 => 8,
            _ => return Err(self.damaged(format!("tag {tag} has the wrong type"))),
        };
        let len = self.tiff.integer(count).saturating_mul(size);
        let inline = field.get(..len as usize).map(<[u8]>::to_vec);
        Ok((inline.map_or_else(|| self.tiff.bytes(self.tiff.integer(field), len), Ok)?, size as usize))
    }

    pub fn bytes(&self, tag: u16) -> Result<Vec<u8>> {
        Ok(self.values(tag)?.0)
    }

    pub fn text(&self, tag: u16) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(tag)?).trim_end_matches('\0').to_owned())
    }

    pub fn integers(&self, tag: u16) -> Result<Vec<u64>> {
        let (bytes, size) = self.values(tag)?;
        if bytes.len() / size > limits::BLOCKS {
            return Err(self.damaged(format!("tag {tag} has over {} values", limits::BLOCKS)));
        }
        Ok(bytes.chunks(size).map(|value| self.tiff.integer(value)).collect())
    }

    pub fn doubles(&self, tag: u16) -> Result<Vec<f64>> {
        match self.values(tag)? {
            (bytes, size) if size == 8 || bytes.is_empty() => {
                Ok(bytes.chunks(8).map(|value| f64::from_bits(self.tiff.integer(value))).collect())
            }
            _ => Err(self.damaged(format!("tag {tag} has the wrong type"))),
        }
    }

    /// The first value of a tag of fractions.
    pub fn rational(&self, tag: u16) -> Option<f64> {
        let (bytes, _) = self.values(tag).ok()?;
        Some(self.tiff.integer(bytes.get(..4)?) as f64 / self.tiff.integer(bytes.get(4..8)?) as f64)
    }

    /// The first value, or `default`.
    pub fn number(&self, tag: u16, default: usize) -> Result<usize> {
        Ok(self.integers(tag)?.first().map_or(default, |&value| usize::try_from(value).unwrap_or(usize::MAX)))
    }

    pub fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        self.tiff.input.fault(format!("damaged TIFF: {cause}"))
    }
}
