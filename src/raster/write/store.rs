//! Where tiles wait until the file is complete.
//!
//! Compressed tiles wait in the journal, since a tile's offset depends on the sizes of all those before it. Uncompressed
//! tiles go straight to their final offsets, and the journal holds only their checksums.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use super::cog::{Cog, FRAME, framed};
use super::journal::Journal;
use crate::output::{Output, remove_if_present, with_suffix};
use crate::raster::positioned::Positioned;

pub struct Store {
    pub cog: Cog,
    pub journal: Journal,
    file: File,
    /// For an uncompressed file, where its tiles start.
    start: Option<u64>,
}

impl Store {
    /// Starts from nothing. Without a `fingerprint`, progress does not outlive the run.
    pub fn create(output: &Output, cog: Cog, fingerprint: Option<&str>) -> io::Result<Self> {
        remove_if_present(&output.journal())?;
        let file = File::create(output.temporary())?;
        let path = if fingerprint.is_some() { output.journal() } else { with_suffix(&output.temporary(), ".tiles") };
        let journal = Journal::create(&path, fingerprint.unwrap_or_default(), cog.tile_count())?;
        Ok(Self { start: uncompressed_start(&cog), cog, journal, file })
    }

    /// Goes on from the tiles that this job saved, and calls `found` with each one's number and summary.
    pub fn reopen(
        output: &Output,
        cog: Cog,
        fingerprint: &str,
        mut found: impl FnMut(usize, &[u8]),
    ) -> io::Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(output.temporary())?;
        let (start, mut bytes) = (uncompressed_start(&cog), vec![0; cog.tile_bytes() + FRAME as usize]);
        // After a power cut the journal may list a tile that never reached the file, so each checksum is compared.
        let mut intact = |start, tile, checksum: &[u8]| {
            file.read_exact_at(&mut bytes, tile_offset(&cog, start, tile)).is_ok()
                && libdeflater::crc32(&bytes).to_le_bytes() == checksum
        };
        let journal = Journal::reopen(&output.journal(), fingerprint, cog.tile_count(), |tile, bytes, summary| {
            let usable = cog.levels[0].tiles.contains(&tile) && start.is_none_or(|start| intact(start, tile, bytes));
            if usable {
                found(tile, summary);
            }
            usable
        })?;
        Ok(Self { cog, journal, file, start })
    }

    pub fn put(&self, tile: usize, bytes: &[u8], summary: &[u8]) -> io::Result<()> {
        let Some(start) = self.start else { return self.journal.append(tile, bytes, summary) };
        let (mut at, mut checksum) = (tile_offset(&self.cog, start, tile), libdeflater::Crc::new());
        framed(bytes, |part| {
            checksum.update(part);
            at += part.len() as u64;
            self.file.write_all_at(part, at - part.len() as u64)
        })?;
        self.journal.append(tile, &checksum.sum().to_le_bytes(), summary)
    }

    /// How many tiles of the full-resolution image are written.
    pub fn done(&self) -> usize {
        self.cog.levels[0].tiles.clone().filter(|&tile| self.journal.has(tile)).count()
    }

    /// Makes the output's temporary file a whole TIFF.
    pub fn assemble(&self) -> io::Result<()> {
        if self.start.is_some() {
            return self.file.write_all_at(&uncompressed_header(&self.cog), 0);
        }
        self.file.set_len(0)?;
        let mut out = BufWriter::with_capacity(1 << 20, &self.file);
        out.write_all(&self.cog.header(|tile| self.journal.tile_length(tile)))?;
        for tile in self.cog.tiles_in_file_order() {
            framed(&self.journal.tile(tile)?, |part| out.write_all(part))?;
        }
        out.flush()
    }
}

fn uncompressed_header(cog: &Cog) -> Vec<u8> {
    cog.header(|_| cog.tile_bytes() as u32)
}

fn uncompressed_start(cog: &Cog) -> Option<u64> {
    (!cog.compressed).then(|| uncompressed_header(cog).len() as u64)
}

fn tile_offset(cog: &Cog, start: u64, tile: usize) -> u64 {
    start + cog.rank(tile) as u64 * (cog.tile_bytes() as u64 + FRAME)
}
