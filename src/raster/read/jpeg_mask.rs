//! The validity mask that GDAL appends to a JPEG.
//!
//! After the JPEG's end marker come a zlib stream and then the length of the JPEG, in four bytes. The stream has one
//! bit for each pixel, lowest bit first, and its rows are not padded to whole bytes.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use super::blocks::{Blocks, Codec, Layout, Stream};
use super::cache::Cache;
use super::file::RasterFile;
use super::packing::Packing;
use crate::raster::positioned::Positioned;
use crate::{Error, Result};

/// The mask of a JPEG with this `layout`, if it has one.
pub fn open(input: &RasterFile, layout: Layout, cache: &Arc<Cache>) -> Result<Option<Blocks>> {
    let Some(start) = find(input).map_err(Error::io(&input.path))? else { return Ok(None) };
    let layout =
        Layout { packing: Packing { samples: 1, ..layout.packing }, streams: true, working_bytes: 0, ..layout };
    Blocks::new(input, layout, Box::new(Mask { input: input.clone(), start }), cache).map(Some)
}

/// Where the mask starts.
fn find(input: &RasterFile) -> io::Result<Option<u64>> {
    let (file, mut bytes) = (input.open()?, [0; 4]);
    file.read_exact_at(&mut bytes, input.len.saturating_sub(4))?;
    let start = u64::from(u32::from_le_bytes(bytes));
    if start < 2 || start + 6 > input.len {
        return Ok(None);
    }
    file.read_exact_at(&mut bytes, start - 2)?;
    Ok(matches!(bytes, [0xFF, 0xD9, 0x78, _]).then_some(start))
}

struct Mask {
    input: RasterFile,
    start: u64,
}

impl Codec for Mask {
    fn stream(&self, _: usize) -> io::Result<Stream> {
        let packed = flate2::bufread::ZlibDecoder::new(self.input.section(self.start, self.input.len - self.start));
        Ok(Box::new(Bits { packed: BufReader::new(packed), byte: [0], used: 8 }))
    }
}

/// Gives one byte, 0 or 1, for each bit.
struct Bits<R> {
    packed: R,
    byte: [u8; 1],
    /// How many bits of `byte` were given.
    used: u8,
}

impl<R: Read> Read for Bits<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        for pixel in buffer.iter_mut() {
            if self.used == 8 {
                self.packed.read_exact(&mut self.byte)?;
                self.used = 0;
            }
            *pixel = self.byte[0] >> self.used & 1;
            self.used += 1;
        }
        Ok(buffer.len())
    }
}
