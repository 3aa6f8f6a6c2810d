//! A tile on the device, and a kernel that halves a tile until it fits there.

use std::borrow::Cow;
use std::sync::Arc;

use super::buffer::Buffer;
use super::context::Context;
use super::job::{Bind, Chunk, Dispatch, Job};
use super::plane::Plane;
use super::shader::shared;
use crate::compute::pieces::Join;
use crate::compute::{Bands, Channel, Kernel, Strips, Tile};
use crate::{Rect, Result};

/// The usual side of a tile's core. It keeps a large GPU busy, and its dispatches take longer than the gaps between
/// them.
const USUAL_SIDE: usize = 2048;
/// A core's side should be this many times the halo. Then fewer than 1.3 pixels are computed for each one that is kept.
const HALOS_A_SIDE: usize = 15;
/// The sides of cores are multiples of this, as the blocks of output files are.
const LEAST_SIDE: usize = 512;

shared! {
    struct Format { size: u32, masked: u32 }
}

shared! {
    struct Mix { bands: [i32; 3], offset: i32, weights: [i32; 3], divisor: i32 }
}

/// What `tile.wgsl` reads.
pub(super) struct Uploaded {
    samples: Plane,
    valid: Buffer,
    format: Format,
    /// The core. Its corner is the origin of every area.
    pub core: Rect,
}

impl Uploaded {
    fn new<'a>(job: &mut Job<'a>, tile: Strips<'a>) -> Self {
        let (bands, size) = sample_layout(&tile.strips[0]);
        let band_of = |strip: &'a Tile, band: usize| {
            let bytes = sample_bytes(strip);
            Chunk::Bytes(Cow::Borrowed(&bytes[band * bytes.len() / bands..(band + 1) * bytes.len() / bands]))
        };
        let samples = (0..bands).flat_map(|band| tile.strips.iter().map(move |strip| band_of(strip, band)));
        let samples = job.upload_chunks(samples.collect());
        let masked = tile.strips.iter().any(|strip| strip.valid.is_some());
        let valid = tile.strips.iter().filter(|_| masked).map(|strip| match &strip.valid {
            Some(valid) => Chunk::Bytes(valid.as_slice().expect(LAYOUT).into()),
            None => Chunk::Ones(strip.rect().area()),
        });
        let (valid, format) = (job.upload_chunks(valid.collect()), Format { size, masked: masked.into() });
        Self::over(tile.core(), tile.halo, samples, valid, format)
    }

    /// A stand-in with no contents, for a job that is recorded only to see whether it fits.
    fn imagined(job: &mut Job, like: &Tile, core: Rect) -> Self {
        let ((bands, size), pixels) = (sample_layout(like), core.grown(like.halo).area());
        let (samples, valid) = (job.scratch((bands * pixels) << size), job.scratch(pixels));
        Self::over(core, like.halo, samples, valid, Format { size, masked: 1 })
    }

    fn over(core: Rect, halo: usize, buffer: Buffer, valid: Buffer, format: Format) -> Self {
        let area = core.grown(halo);
        Self { samples: Plane { buffer, area, pitch: area.width }, valid, format, core }
    }

    /// The bytes in the largest value that `channel` can have here.
    pub fn value_bytes(&self, channel: &Channel) -> usize {
        let gain: i32 = channel.weights.iter().map(|&(_, weight)| weight.max(0)).sum();
        let past_a_byte = (gain * 255 + channel.offset) / channel.divisor > 255;
        1 << self.format.size.max(past_a_byte.into())
    }

    /// Whether some pixels may be invalid.
    pub fn masked(&self) -> bool {
        self.format.masked != 0
    }
}

const LAYOUT: &str = "tiles are in standard layout";

/// The number of bands, and the base-2 logarithm of the bytes in a sample.
fn sample_layout(tile: &Tile) -> (usize, u32) {
    match &tile.bands {
        Bands::U8(bands) => (bands.dim().0, 0),
        Bands::U16(bands) => (bands.dim().0, 1),
        Bands::Ranks(_) => (1, 2),
    }
}

fn sample_bytes(tile: &Tile) -> &[u8] {
    match &tile.bands {
        Bands::U8(bands) => bands.as_slice().expect(LAYOUT),
        Bands::U16(bands) => bytemuck::cast_slice(bands.as_slice().expect(LAYOUT)),
        Bands::Ranks(ranks) => bytemuck::cast_slice(ranks.as_slice().expect(LAYOUT)),
    }
}

impl Bind for Uploaded {
    fn bind<'b, 'a>(&self, dispatch: Dispatch<'b, 'a>) -> Dispatch<'b, 'a> {
        dispatch.plane("tile", &self.samples).buffer("tile_valid", &self.valid).uniform("tile_format", self.format)
    }
}

/// Binds `var<uniform> channel: Channel`.
impl Bind for Channel {
    fn bind<'b, 'a>(&self, dispatch: Dispatch<'b, 'a>) -> Dispatch<'b, 'a> {
        let mut mix = Mix { bands: [0; 3], offset: self.offset, weights: [0; 3], divisor: self.divisor };
        for (at, &(band, weight)) in self.weights.iter().enumerate() {
            (mix.bands[at], mix.weights[at]) = (band as i32, weight);
        }
        dispatch.uniform("channel", mix)
    }
}

/// All that is done to a tile on the device.
pub(super) trait Stages: Send + Sync {
    type Output: Join;

    /// A core may be cut at multiples of this.
    fn alignment(&self) -> usize;

    /// Records the dispatches, and returns the buffers that will hold the results.
    fn record(&self, job: &mut Job, tile: &Uploaded) -> Result<Vec<Buffer>>;

    /// The results for a core, from the contents of those buffers.
    fn read(&self, core: Rect, results: &[&[u8]]) -> Self::Output;
}

/// Runs stages on tiles of any size, by halving those that are too large for the adapter.
pub(super) struct Fitted<S> {
    context: Arc<Context>,
    stages: S,
}

impl<S: Stages + 'static> Fitted<S> {
    pub fn kernel(context: &Arc<Context>, stages: S) -> Box<dyn Kernel<S::Output>> {
        Box::new(Self { context: Arc::clone(context), stages })
    }
}

impl<S: Stages> Fitted<S> {
    fn compute(&self, tile: Strips, times: usize) -> Result<S::Output> {
        let (mut job, core) = (Job::new(&self.context), tile.core());
        let uploaded = Uploaded::new(&mut job, tile);
        let results = self.stages.record(&mut job, &uploaded)?;
        let Rect { height, width, .. } = core;
        let cut = (height.max(width) / 2).max(1).next_multiple_of(self.stages.alignment());
        if job.fits(&results) || cut >= height.max(width) {
            job.order = job.order.repeat(times);
            return job.finish(&results, |bytes| self.stages.read(core, bytes));
        }
        let (axis, halves) = if height > width {
            (0, [Rect::of_size(cut, width), Rect::new(cut as isize, 0, height - cut, width)])
        } else {
            (1, [Rect::of_size(height, cut), Rect::new(0, cut as isize, height, width - cut)])
        };
        let half = |index: usize| self.compute(tile.piece(halves[index]).as_strips(), times);
        Ok(half(0)?.join(half(1)?, axis))
    }
}

impl<S: Stages> Kernel<S::Output> for Fitted<S> {
    fn run(&self, tile: &Tile) -> Result<S::Output> {
        self.compute(tile.as_strips(), 1)
    }

    fn run_strips(&self, strips: Strips) -> Result<S::Output> {
        self.compute(strips, 1)
    }

    fn repeat(&self, tile: &Tile, times: usize) -> Result<S::Output> {
        self.compute(tile.as_strips(), times)
    }

    fn gpu_tile_size(&self, like: &Tile) -> Result<Option<(usize, usize)>> {
        let side = (HALOS_A_SIDE * like.halo).next_multiple_of(LEAST_SIDE).clamp(USUAL_SIDE, 2 * USUAL_SIDE);
        let mut core = Rect::of_size(side, side);
        while core.width > LEAST_SIDE {
            let mut job = Job::new(&self.context);
            let imagined = Uploaded::imagined(&mut job, like, core);
            let results = self.stages.record(&mut job, &imagined)?;
            if job.fits(&results) {
                break;
            }
            *if core.height >= core.width { &mut core.height } else { &mut core.width } -= LEAST_SIDE;
        }
        Ok(Some((core.height, core.width)))
    }
}
