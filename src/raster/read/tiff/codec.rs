//! Finds and decodes a TIFF's blocks.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read};

use super::compression::Compression;
use super::directory::Directory;
use super::lzw::{self, Lzw};
use super::packbits::PackBits;
use crate::Result;
use crate::raster::positioned::Positioned;
use crate::raster::read::blocks::{Codec, Layout, Stream};
use crate::raster::read::file::{RasterFile, damaged, zeroed};
use crate::raster::read::jpeg;
use crate::raster::source::SampleType;
use crate::raster::tags;

pub struct TiffCodec {
    input: RasterFile,
    compression: Compression,
    layout: Layout,
    offsets: Vec<u64>,
    lengths: Vec<u64>,
}

thread_local! {
    // Each thread reuses its decoders, because creating one costs as much as decoding a thin strip.
    static DEFLATE: RefCell<libdeflater::Decompressor> = RefCell::default();
    static ZSTD: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
    static LZW: RefCell<lzw::Buffers> = RefCell::default();
}

impl TiffCodec {
    /// Reads the blocks' offsets and lengths, and checks that they lie within the file.
    pub fn new(directory: &Directory, compression: Compression, layout: Layout) -> Result<Self> {
        let either = |tile, strip| directory.integers(if directory.has(tile) { tile } else { strip });
        let offsets = either(tags::TILE_OFFSETS, tags::STRIP_OFFSETS)?;
        let lengths = either(tags::TILE_BYTE_COUNTS, tags::STRIP_BYTE_COUNTS)?;
        let (input, Layout { height, width, block, .. }) = (directory.tiff.input.clone(), layout);
        if offsets.len().min(lengths.len()) < layout.block_count() {
            return Err(directory.damaged(format!("it lists too few blocks for {width} x {height} pixels")));
        }
        let (across, ratio) = (width.div_ceil(block.1), compression.greatest_ratio(&layout));
        for (index, (&offset, &len)) in offsets.iter().zip(&lengths).take(layout.block_count()).enumerate() {
            let (top, left) = (index / across % height.div_ceil(block.0) * block.0, index % across * block.1);
            let decoded = (block.0.min(height - top) * layout.packing.packed_bytes(block.1)) as u64;
            let cause = match len {
                0 => continue,
                _ if offset.saturating_add(len) > input.len => "lies past the end of the file",
                _ if len.saturating_mul(ratio) < decoded => "is too short for its pixels",
                _ => continue,
            };
            return Err(
                input.fault(format!("truncated or damaged TIFF: the block at row {top}, column {left} {cause}"))
            );
        }
        if matches!(compression, Compression::Lzw) && lengths[0] >= 2 {
            // Every block starts with a clear code. Before TIFF 6 its bits were packed from the low end.
            let start = directory.tiff.bytes(offsets[0], 2)?;
            if start[0] == 0 && start[1] & 1 == 1 {
                return Err(input.unsupported("TIFFs with the LZW compression of before 1992"));
            }
        }
        Ok(Self { input, compression, layout, offsets, lengths })
    }

    /// A block's compressed bytes. For JPEG, the tables that all blocks share are put in front.
    fn stored(&self, file: &File, block: usize) -> io::Result<Vec<u8>> {
        let tables = match &self.compression {
            Compression::Jpeg { tables, .. } => tables.strip_suffix(&[0xFF, 0xD9]).unwrap_or_default(),
            _ => &[],
        };
        // The tables overwrite the block's own start marker.
        let start = tables.len().saturating_sub(2);
        let mut bytes = zeroed((start + self.lengths[block] as usize).max(tables.len()))?;
        file.read_exact_at(&mut bytes[start..], self.offsets[block])?;
        bytes[..tables.len()].copy_from_slice(tables);
        Ok(bytes)
    }

    fn block_bytes(&self) -> usize {
        self.layout.block.0 * self.layout.packing.packed_bytes(self.layout.block.1)
    }

    /// Runs a decoder that cannot stop early. A tile on the bottom edge holds more rows than are wanted, so it is
    /// decoded into a temporary buffer.
    fn whole(&self, rows: &mut [u8], decode: impl FnOnce(&mut [u8]) -> io::Result<usize>) -> io::Result<()> {
        let wanted = rows.len();
        if wanted == self.block_bytes() {
            return if decode(rows)? == wanted { Ok(()) } else { Err(ErrorKind::UnexpectedEof.into()) };
        }
        let mut padded = zeroed(self.block_bytes().min(wanted.max(1 << 26)))?;
        let len = decode(&mut padded)?;
        (&padded[..len]).read_exact(rows)
    }

    fn decode_webp(&self, stored: &[u8], rows: &mut [u8]) -> io::Result<()> {
        let mut decoder = image_webp::WebPDecoder::new(Cursor::new(stored)).map_err(damaged)?;
        let (width, height) = decoder.dimensions();
        let (found, wanted) = (3 + usize::from(decoder.has_alpha()), self.layout.packing.pixel_bytes());
        self.check_block_size(height, width, rows, (3..=4).contains(&wanted))?;
        let mut pixels = zeroed(width as usize * height as usize * found)?;
        decoder.read_image(&mut pixels).map_err(damaged)?;
        if found == wanted {
            return pixels.as_slice().read_exact(rows);
        }
        // The encoder leaves out the alpha of a block that is all opaque.
        rows.fill(u8::MAX);
        rows.chunks_exact_mut(wanted)
            .zip(pixels.chunks_exact(found))
            .for_each(|(to, from)| to[..3].copy_from_slice(&from[..3]));
        Ok(())
    }

    fn decode_lerc(&self, stored: Vec<u8>, wrapper: u64, rows: &mut [u8]) -> io::Result<()> {
        let mut blob = Vec::new();
        let most = 2 * self.block_bytes() as u64 + (1 << 16);
        match wrapper {
            1 => flate2::bufread::ZlibDecoder::new(&stored[..]).take(most).read_to_end(&mut blob).map(drop)?,
            2 => zstd::Decoder::with_buffer(&stored[..])?.take(most).read_to_end(&mut blob).map(drop)?,
            _ => blob = stored,
        }
        let (info, samples) = (lerc_reader::inspect_first(&blob).map_err(damaged)?, self.layout.packing.samples);
        let depth = info.depth as usize;
        // An alpha band of only 0 and 255 is stored as the mask.
        let mask_is_alpha = depth + 1 == samples && self.layout.sample_type == SampleType::U8;
        self.check_block_size(info.height, info.width, rows, depth > 0 && (depth == samples || mask_is_alpha))?;
        let decoded = lerc_reader::decode_first_to_f64(&blob).map_err(damaged)?;
        if decoded.info.blob_size < blob.len() && lerc_reader::get_band_count(&blob).is_ok_and(|bands| bands > 1) {
            return Err(damaged("LERC with a mask for each band is not supported"));
        }
        let pixels = rows.chunks_exact_mut(self.layout.packing.pixel_bytes()).zip(decoded.pixels.chunks_exact(depth));
        for (index, (to, from)) in pixels.enumerate() {
            let valid = decoded.mask.as_ref().is_none_or(|mask| mask[index] != 0);
            let values = from.iter().chain(mask_is_alpha.then_some(&255.0));
            for (to, &value) in to.chunks_exact_mut(self.layout.sample_type.bytes()).zip(values) {
                self.store(if valid { value } else { f64::NAN }, to);
            }
        }
        Ok(())
    }

    /// Writes a value as the file would hold it uncompressed. NaN is 0 in an integer type.
    fn store(&self, value: f64, to: &mut [u8]) {
        let bits = match self.layout.sample_type {
            SampleType::F32 => u64::from((value as f32).to_bits()),
            SampleType::F64 => value.to_bits(),
            _ => value as i64 as u64,
        };
        to.copy_from_slice(&bits.to_le_bytes()[..to.len()]);
        if self.layout.packing.big_endian {
            to.reverse();
        }
    }

    fn check_block_size(&self, height: u32, width: u32, rows: &[u8], bands_fit: bool) -> io::Result<()> {
        let Layout { block, packing, .. } = self.layout;
        let heights = rows.len() / packing.packed_bytes(block.1)..=block.0;
        let fits = bands_fit
            && packing.bits.is_multiple_of(8)
            && width as usize == block.1
            && heights.contains(&(height as usize));
        if fits { Ok(()) } else { Err(damaged("its compressed data has another size")) }
    }
}

impl Codec for TiffCodec {
    fn decode(&self, file: &File, block: usize, rows: &mut [u8]) -> io::Result<()> {
        let stored = self.stored(file, block)?;
        match self.compression {
            Compression::None => stored.as_slice().read_exact(rows),
            Compression::PackBits => PackBits::new(&stored[..]).read_exact(rows),
            Compression::Lzw => LZW.with_borrow_mut(|buffers| Lzw::new(buffers, &stored[..]).read_exact(rows)),
            Compression::Deflate => self.whole(rows, |to| {
                DEFLATE
                    .with_borrow_mut(|deflate| deflate.zlib_decompress(&stored, to))
                    .map_err(|_| damaged("its Deflate data is damaged"))
            }),
            Compression::Zstd => {
                self.whole(rows, |to| ZSTD.with_borrow_mut(|zstd| zstd.decompress_to_buffer(&stored, to)))
            }
            Compression::Jpeg { to_rgb, .. } => jpeg::decode_block(stored, to_rgb, &self.layout, rows),
            Compression::Webp => self.decode_webp(&stored, rows),
            Compression::Lerc { wrapper } => self.decode_lerc(stored, wrapper, rows),
        }
    }

    fn stream(&self, block: usize) -> io::Result<Stream> {
        let stored = self.input.section(self.offsets[block], self.lengths[block]);
        Ok(match self.compression {
            Compression::None => Box::new(stored),
            Compression::PackBits => Box::new(PackBits::new(stored)),
            Compression::Lzw => Box::new(Lzw::new(lzw::Buffers::default(), stored)),
            Compression::Deflate => Box::new(flate2::bufread::ZlibDecoder::new(stored)),
            Compression::Zstd => Box::new(zstd::Decoder::with_buffer(stored)?),
            Compression::Jpeg { to_rgb, .. } => {
                jpeg::stream_block(self.stored(&self.input.open()?, block)?, to_rgb, &self.layout)?
            }
            Compression::Webp | Compression::Lerc { .. } => return Err(ErrorKind::Unsupported.into()),
        })
    }

    fn plain_offset(&self, block: usize) -> Option<u64> {
        matches!(self.compression, Compression::None).then(|| self.offsets[block])
    }

    fn is_absent(&self, block: usize) -> bool {
        self.lengths[block] == 0
    }
}
