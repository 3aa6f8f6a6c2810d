//! Reads windows of a raster that is stored in blocks, which are strips or tiles. A PNG or a JPEG is one strip.
//!
//! The unit of decoding and caching is a chunk: one tile, several thin strips, or some rows of a very large block.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::sync::Arc;

use parking_lot::Mutex;

use super::cache::Cache;
use super::file::{RasterFile, zeroed};
use super::packing::{Packing, Rows};
use crate::raster::positioned::Positioned;
use crate::raster::sample::{Held, Sample, flat_mut};
use crate::raster::source::{SampleType, Samples};
use crate::{Error, Rect, Result, buffers, limits};

/// Blocks larger than this many bytes are decoded one chunk at a time, if the codec can stream.
const BIG_BLOCK: usize = 16 << 20;
/// The target size of a chunk of rows, in bytes.
const CHUNK: usize = 1 << 19;
/// Uncompressed rows are read one at a time if more bytes than this lie between the wanted parts of two rows. Below
/// that, reading the unwanted bytes is cheaper than another system call.
const WORTH_A_SEEK: usize = 3072;

/// A reader of a block's decompressed rows, from the top.
pub type Stream = Box<dyn Read + Send>;

/// Decompresses blocks, which are numbered row by row and then plane by plane, as in a TIFF.
pub trait Codec: Send + Sync {
    /// Fills `rows` with the first rows of a block.
    fn decode(&self, _file: &File, block: usize, rows: &mut [u8]) -> io::Result<()> {
        self.stream(block)?.read_exact(rows)
    }

    /// Starts decoding a block from its first row.
    fn stream(&self, block: usize) -> io::Result<Stream>;

    /// Where a block starts in the file, if it is not compressed.
    fn plain_offset(&self, _block: usize) -> Option<u64> {
        None
    }

    /// Whether a sparse file leaves the block out.
    fn is_absent(&self, _block: usize) -> bool {
        false
    }
}

/// How a raster is cut into blocks.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub height: usize,
    pub width: usize,
    /// 1 when bands are interleaved, else the number of bands.
    pub planes: usize,
    pub sample_type: SampleType,
    pub packing: Packing,
    /// The rows and columns of a block.
    pub block: (usize, usize),
    /// Whether the codec can decode a block a few rows at a time.
    pub streams: bool,
    /// The working memory that the codec needs to decode a block, besides its output.
    pub working_bytes: usize,
}

impl Layout {
    pub fn bands(&self) -> usize {
        self.planes * self.packing.samples
    }

    pub fn block_count(&self) -> usize {
        self.planes * self.height.div_ceil(self.block.0) * self.width.div_ceil(self.block.1)
    }

    fn block_at(&self, plane: usize, rect: Rect) -> usize {
        let row = plane * self.height.div_ceil(self.block.0) + rect.top as usize / self.block.0;
        row * self.width.div_ceil(self.block.1) + rect.left as usize / self.block.1
    }

    fn row_bytes(&self) -> usize {
        self.block.1 * self.packing.pixel_bytes()
    }

    fn is_stripped(&self) -> bool {
        self.block.1 == self.width
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    /// The file is not compressed, so windows are read straight from it. The operating system does the caching.
    Plain,
    /// A chunk is one or more whole blocks.
    Whole,
    /// A chunk is part of a block, and can only be reached by decoding the chunks above it.
    Streamed,
}

/// A callback that receives decoded pixels: their plane, their rectangle in the image, and their rows.
type Sink<'a> = dyn FnMut(usize, Rect, Rows) + 'a;

/// A raster's stored bands.
pub struct Blocks {
    pub layout: Layout,
    /// The value of the pixels of absent blocks.
    pub fill: f64,
    input: RasterFile,
    codec: Box<dyn Codec>,
    access: Access,
    chunk_rows: usize,
    /// Whether any block is absent.
    is_sparse: bool,
    /// For each block that is being streamed, its stream and the next row.
    cursors: Vec<Mutex<Option<(Stream, isize)>>>,
    cache: Arc<Cache>,
    id: usize,
}

impl Blocks {
    pub fn new(input: &RasterFile, layout: Layout, codec: Box<dyn Codec>, cache: &Arc<Cache>) -> Result<Self> {
        let (rows, row_bytes) = (layout.block.0, layout.row_bytes());
        let (access, chunk_rows) = if codec.plain_offset(0).is_some() && layout.packing.bits.is_multiple_of(8) {
            (Access::Plain, rows.min(CHUNK.div_ceil(row_bytes).max(32)))
        } else if layout.streams && rows * row_bytes > BIG_BLOCK {
            (Access::Streamed, CHUNK.div_ceil(row_bytes))
        } else if layout.is_stripped() {
            (Access::Whole, rows * (CHUNK / row_bytes / rows).max(1))
        } else {
            (Access::Whole, rows)
        };
        let (bytes, most) = (chunk_rows * row_bytes + layout.working_bytes, limits::BLOCK_BYTES);
        if bytes > most && access != Access::Plain {
            return Err(input
                .unsupported(format!("an image that must be decoded {bytes} bytes at a time (the limit is {most})")));
        }
        let cursors =
            (0..if access == Access::Streamed { layout.block_count() } else { 0 }).map(|_| Mutex::default()).collect();
        let (input, cache, id) = (input.clone(), cache.clone(), cache.register(layout.working_bytes));
        let is_sparse = (0..layout.block_count()).any(|block| codec.is_absent(block));
        Ok(Self { layout, fill: 0.0, input, codec, access, chunk_rows, is_sparse, cursors, cache, id })
    }

    /// The rows and columns that are decoded together.
    pub fn chunk(&self) -> (usize, usize) {
        if self.access == Access::Plain {
            (1, 1)
        } else {
            (self.chunk_rows.min(self.layout.height), self.layout.block.1)
        }
    }

    /// Whether a row can only be reached by decoding those above it.
    pub fn is_streamed(&self) -> bool {
        self.access == Access::Streamed
    }

    /// The bytes of decoded chunks that must stay cached for windows of `rows`.
    pub fn least_cache(&self, rows: usize) -> usize {
        match self.access {
            Access::Plain => 0,
            Access::Whole => self.chunk().0 * self.layout.row_bytes(),
            Access::Streamed => self.band_bytes(rows),
        }
    }

    /// The bytes of the chunks under any `rows` rows of one column of blocks.
    fn band_bytes(&self, rows: usize) -> usize {
        (rows + 2 * self.chunk_rows).min(self.layout.height) * self.layout.row_bytes() * self.layout.planes
    }

    /// Every stored band of `rect`, which may reach outside the image.
    pub fn read(&self, rect: Rect) -> Result<Samples> {
        match self.layout.sample_type {
            SampleType::U8 => self.read_as::<u8>(rect),
            SampleType::I8 => self.read_as::<i8>(rect),
            SampleType::U16 => self.read_as::<u16>(rect),
            SampleType::I16 => self.read_as::<i16>(rect),
            SampleType::U32 => self.read_as::<u32>(rect),
            SampleType::I32 => self.read_as::<i32>(rect),
            SampleType::U64 => self.read_as::<u64>(rect),
            SampleType::I64 => self.read_as::<i64>(rect),
            SampleType::F32 => self.read_as::<f32>(rect),
            SampleType::F64 => self.read_as::<f64>(rect),
        }
    }

    fn read_as<T: Sample>(&self, rect: Rect) -> Result<Samples> {
        let mut array = buffers::take((self.layout.bands(), rect.height, rect.width));
        let values = flat_mut(&mut array);
        let inside = rect.intersect(&Rect::of_size(self.layout.height, self.layout.width));
        if inside != Some(rect) || self.is_sparse {
            values.fill(T::Held::cast(self.fill));
        }
        if let Some(inside) = inside {
            self.visit(inside, &mut |plane, part, rows| {
                let start =
                    plane * rect.area() + part.top.abs_diff(rect.top) * rect.width + part.left.abs_diff(rect.left);
                rows.split::<T>(&mut values[start..], rect.area(), rect.width);
            })?;
        }
        Ok(Held::wrap(array))
    }

    fn visit(&self, rect: Rect, sink: &mut Sink) -> Result<()> {
        let file = self.input.open().map_err(Error::io(&self.input.path))?;
        let (mut busy, mut buffer) = (Vec::new(), Vec::new());
        for (plane, chunk) in self.chunks(rect) {
            match self.access {
                Access::Plain => self.read_plain(&file, plane, chunk, rect, &mut buffer, sink)?,
                Access::Streamed => self.deliver(&self.streamed(plane, chunk)?, plane, chunk, rect, sink),
                Access::Whole => match self.decoded(&file, plane, chunk, false)? {
                    Some(bytes) => self.deliver(&bytes, plane, chunk, rect, sink),
                    None => busy.push((plane, chunk)),
                },
            }
        }
        // Threads that need the same strips share the decoding by passing over those that another has begun.
        for (plane, chunk) in busy {
            let bytes = self.decoded(&file, plane, chunk, true)?.expect("it waited");
            self.deliver(&bytes, plane, chunk, rect, sink);
        }
        Ok(())
    }

    /// The chunks under `rect`, from the top, with their planes.
    fn chunks(&self, rect: Rect) -> Vec<(usize, Rect)> {
        let Layout { height, block, planes, .. } = self.layout;
        let (period, columns) = (block.0.max(self.chunk_rows), self.chunk_columns(rect.height));
        let (mut chunks, rows) = (Vec::new(), rect.rows());
        let mut top = rows.start - rows.start % period % self.chunk_rows;
        while top < rows.end {
            let rows = self.chunk_rows.min(period - top % period).min(height - top);
            for left in (rect.cols().start / columns * columns..rect.cols().end).step_by(columns) {
                let chunk = Rect::new(top as isize, left as isize, rows, columns.min(block.1 - left % block.1));
                chunks.extend((0..planes).map(|plane| (plane, chunk)));
            }
            top += rows;
        }
        chunks
    }

    /// The width of a chunk. If the cache cannot hold whole strips for windows that are `rows` high, each strip is cut
    /// into a few spans of columns. A strip is then decoded once for each span, instead of once for each window.
    fn chunk_columns(&self, rows: usize) -> usize {
        let (need, capacity) = (self.band_bytes(rows), self.cache.capacity().max(1));
        let has_strips = self.layout.is_stripped() && self.layout.block.0 < self.layout.height;
        if self.access != Access::Whole || !has_strips || need <= capacity {
            return self.layout.block.1;
        }
        // A window on a border needs two spans. Powers of two let windows of other heights share them.
        self.layout
            .width
            .div_ceil((2 * need).div_ceil(capacity).next_power_of_two())
            .max(CHUNK / 128)
            .min(self.layout.width)
    }

    /// Cuts the part of `rect` that lies in `chunk` along block boundaries, and leaves out a sparse file's absent blocks.
    fn parts(&self, plane: usize, chunk: Rect, rect: Rect) -> impl Iterator<Item = Rect> {
        let parts = chunk.tiles(self.layout.block.0, chunk.width).filter_map(move |block| block.intersect(&rect));
        parts.filter(move |&part| !self.codec.is_absent(self.layout.block_at(plane, part)))
    }

    fn rows<'a>(&self, bytes: &'a [u8], stride: usize, part: Rect) -> Rows<'a> {
        Rows { bytes, stride, height: part.height, width: part.width, samples: self.layout.packing.samples }
    }

    fn deliver(&self, bytes: &[u8], plane: usize, chunk: Rect, rect: Rect, sink: &mut Sink) {
        let pixel = self.layout.packing.pixel_bytes();
        for part in self.parts(plane, chunk, rect) {
            let start = (part.top.abs_diff(chunk.top) * chunk.width + part.left.abs_diff(chunk.left)) * pixel;
            sink(plane, part, self.rows(&bytes[start..], chunk.width * pixel, part));
        }
    }

    fn read_plain(
        &self,
        file: &File,
        plane: usize,
        chunk: Rect,
        rect: Rect,
        buffer: &mut Vec<u8>,
        sink: &mut Sink,
    ) -> Result<()> {
        let (packing, stride) = (self.layout.packing, self.layout.row_bytes());
        for part in self.parts(plane, chunk, rect) {
            let wanted = part.width * packing.pixel_bytes();
            let together = if stride - wanted > WORTH_A_SEEK { 1 } else { part.height };
            let block = self.codec.plain_offset(self.layout.block_at(plane, part)).expect("all blocks are plain");
            for part in part.tiles(together, part.width) {
                let start = part.top as usize % self.layout.block.0 * stride
                    + part.left.abs_diff(chunk.left) * packing.pixel_bytes();
                let len = (part.height - 1) * stride + wanted;
                buffer.resize(len.max(buffer.len()), 0);
                file.read_exact_at(&mut buffer[..len], block + start as u64)
                    .map_err(|error| self.failure(part, error))?;
                packing.restore(&mut buffer[..len], chunk.width);
                sink(plane, part, self.rows(buffer, stride, part));
            }
        }
        Ok(())
    }

    /// A chunk of whole blocks. `None` if another thread is decoding it and this one will not `wait`.
    fn decoded(&self, file: &File, plane: usize, chunk: Rect, wait: bool) -> Result<Option<Arc<Vec<u8>>>> {
        if self.parts(plane, chunk, chunk).next().is_none() {
            return Ok(Some(Arc::default()));
        }
        let (slot, spare) = self.cache.slot((self.id, plane, chunk), chunk.area() * self.layout.packing.pixel_bytes());
        let Some(mut slot) = (if wait { Some(slot.lock()) } else { slot.try_lock() }) else { return Ok(None) };
        if slot.is_none() {
            // Holding a spare buffer while waiting for a large workspace would exceed the capacity.
            let spare = spare.filter(|_| self.layout.working_bytes == 0);
            *slot = Some(Arc::new(
                self.cache.with_workspace(self.layout.working_bytes, || self.decode(file, plane, chunk, spare))?,
            ));
        }
        Ok(slot.clone())
    }

    fn decode(&self, file: &File, plane: usize, chunk: Rect, spare: Option<Vec<u8>>) -> Result<Vec<u8>> {
        let Layout { packing, block: (_, columns), .. } = self.layout;
        let whole = Rect { left: chunk.left - chunk.left % columns as isize, width: columns, ..chunk };
        let stride = packing.packed_bytes(columns);
        let spare = spare.filter(|spare| spare.len() == whole.height * stride);
        let mut packed =
            spare.map_or_else(|| zeroed(whole.height * stride), Ok).map_err(|error| self.failure(whole, error))?;
        for block in self.parts(plane, whole, whole) {
            let rows = &mut packed[block.top.abs_diff(whole.top) * stride..][..block.height * stride];
            self.codec
                .decode(file, self.layout.block_at(plane, block), rows)
                .map_err(|error| self.failure(block, error))?;
        }
        let bytes = packing.unpack(packed, columns).map_err(|error| self.failure(whole, error))?;
        if chunk == whole {
            return Ok(bytes);
        }
        let (span, pixel) = (chunk.within(&whole).cols(), packing.pixel_bytes());
        Ok(bytes
            .chunks(columns * pixel)
            .map(|row| &row[span.start * pixel..span.end * pixel])
            .collect::<Vec<_>>()
            .concat())
    }

    /// A chunk of a streamed block. The chunks that are decoded to reach it are cached too, as other threads need them.
    fn streamed(&self, plane: usize, chunk: Rect) -> Result<Arc<Vec<u8>>> {
        let block = self.layout.block_at(plane, chunk);
        let cached =
            || if self.codec.is_absent(block) { Some(Arc::default()) } else { self.cache.get((self.id, plane, chunk)) };
        if let Some(bytes) = cached() {
            return Ok(bytes);
        }
        let mut cursor = self.cursors[block].lock();
        if let Some(bytes) = cached() {
            return Ok(bytes);
        }
        let first = chunk.top - chunk.top % self.layout.block.0 as isize;
        let (mut stream, mut top) = match cursor.take() {
            Some((stream, top)) if top <= chunk.top => (stream, top),
            _ => (self.codec.stream(block).map_err(|error| self.failure(chunk, error))?, first),
        };
        loop {
            let next = if top == chunk.top { chunk } else { Rect { top, height: self.chunk_rows, ..chunk } };
            let bytes = Arc::new(self.next_rows(&mut stream, next).map_err(|error| self.failure(next, error))?);
            *self.cache.slot((self.id, plane, next), bytes.len()).0.lock() = Some(bytes.clone());
            top = next.bottom();
            if next == chunk {
                let end = (first as usize + self.layout.block.0).min(self.layout.height);
                *cursor = ((top as usize) < end).then_some((stream, top));
                return Ok(bytes);
            }
        }
    }

    fn next_rows(&self, stream: &mut Stream, rows: Rect) -> io::Result<Vec<u8>> {
        let mut packed = zeroed(rows.height * self.layout.packing.packed_bytes(rows.width))?;
        stream.read_exact(&mut packed)?;
        self.layout.packing.unpack(packed, rows.width)
    }

    fn failure(&self, place: Rect, error: io::Error) -> Error {
        // A disk or network error may be temporary, so it is reported as an I/O error and not as a damaged file.
        if error.raw_os_error().is_some() {
            return Error::io(&self.input.path)(error);
        }
        let (bottom, right) = (place.bottom() - 1, place.right().min(self.layout.width as isize) - 1);
        let cause =
            if error.kind() == ErrorKind::UnexpectedEof { "the data ends early".into() } else { error.to_string() };
        self.input
            .fault(format!("cannot read rows {} to {bottom}, columns {} to {right}: {cause}", place.top, place.left))
    }
}
