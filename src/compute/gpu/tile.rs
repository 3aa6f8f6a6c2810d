//! A tile on the device, and kernels that cut a tile until it fits there.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::buffer::Buffer;
use super::context::Context;
use super::job::{Bind, Dispatch, Job};
use super::plane::Plane;
use super::shader::shared;
use crate::compute::pieces::Join;
use crate::compute::{Bands, Channel, Kernel, Tile};
use crate::{Rect, Result};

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
    fn new(job: &mut Job, tile: &Tile) -> Self {
        const LAYOUT: &str = "tiles are in standard layout";
        let (buffer, size) = match &tile.bands {
            Bands::U8(bands) => (job.upload(bands.as_slice().expect(LAYOUT)), 0),
            Bands::U16(bands) => (job.upload(bands.as_slice().expect(LAYOUT)), 1),
            Bands::Ranks(ranks) => (job.upload(ranks.as_slice().expect(LAYOUT)), 2),
        };
        let valid = job.upload(tile.valid.as_ref().map_or(&[], |valid| valid.as_slice().expect(LAYOUT)));
        let (area, core) = (tile.rect().within(&tile.core()), tile.core().within(&tile.core()));
        let format = Format { size, masked: tile.valid.is_some().into() };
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

    /// Records the dispatches and finishes the job.
    fn compute(&self, job: Job, tile: &Uploaded) -> Result<Option<Self::Output>>;
}

/// Runs stages on tiles of any size, by halving those that are too large for the adapter.
pub(super) struct Fitted<S> {
    context: Arc<Context>,
    stages: S,
    /// The pixels in the smallest tile that did not fit.
    too_large: AtomicUsize,
}

impl<S: Stages + 'static> Fitted<S> {
    pub fn kernel(context: &Arc<Context>, stages: S) -> Box<dyn Kernel<S::Output>> {
        Box::new(Self { context: Arc::clone(context), stages, too_large: AtomicUsize::new(usize::MAX) })
    }
}

impl<S: Stages> Kernel<S::Output> for Fitted<S> {
    fn run(&self, tile: &Tile) -> Result<S::Output> {
        self.repeat(tile, 1)
    }

    fn repeat(&self, tile: &Tile, times: usize) -> Result<S::Output> {
        self.context.check()?;
        let Rect { height, width, .. } = tile.core();
        let (longest, pixels) = (height.max(width), tile.rect().area());
        let cut = (longest / 2).max(1).next_multiple_of(self.stages.alignment());
        if cut >= longest || pixels < self.too_large.load(Ordering::Relaxed) {
            let mut job = Job::new(&self.context, times);
            let uploaded = Uploaded::new(&mut job, tile);
            match self.stages.compute(job, &uploaded)? {
                Some(output) => return Ok(output),
                None if cut >= longest => return Err(self.context.too_small()),
                None => self.too_large.fetch_min(pixels, Ordering::Relaxed),
            };
        }
        let (axis, first, second) = if height > width {
            (0, Rect::of_size(cut, width), Rect::new(cut as isize, 0, height - cut, width))
        } else {
            (1, Rect::of_size(height, cut), Rect::new(0, cut as isize, height, width - cut))
        };
        Ok(self.repeat(&tile.piece(first), times)?.join(self.repeat(&tile.piece(second), times)?, axis))
    }
}
