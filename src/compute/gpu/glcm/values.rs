//! The grey values that per-window equalization reads, both as numbers and as bit planes.

use crate::compute::Channel;
use crate::compute::gpu::context::Context;
use crate::compute::gpu::job::{Bind, Dispatch, Job};
use crate::compute::gpu::plane::Plane;
use crate::compute::gpu::shader::{Shader, Source, wgsl};
use crate::compute::gpu::tile::Uploaded;
use crate::{Rect, Result};

/// The pixels in a word of a plane.
pub const WORD: usize = u32::BITS as usize;

/// The stage that reads the values from a tile.
pub struct Reader {
    channel: Channel,
    read: Shader,
    slice: Shader,
}

impl Reader {
    pub fn new(context: &Context, channel: &Channel) -> Result<Self> {
        let compile = |entry| context.compile(Source::new(entry).with(wgsl!("tile")).with(wgsl!("glcm/values")));
        Ok(Self { channel: channel.clone(), read: compile("read_values")?, slice: compile("slice_values")? })
    }

    /// The values of the pixels of `area`.
    pub fn run(&self, job: &mut Job, tile: &Uploaded, area: Rect) -> Values {
        // Reading 32 pixels from an arbitrary column takes two neighbouring words, so rows are padded.
        let (bytes, words) = (tile.value_bytes(&self.channel), Rect { width: area.width.div_ceil(WORD) + 1, ..area });
        let (numbers, bits, valid) = (job.plane(area, 1, 4), job.plane(words, 2 * bytes, 16), job.plane(words, 1, 4));
        let values = Values { bytes, numbers, bits, valid };
        job.dispatch(&self.read).with(tile).with(&self.channel).with(&values).threads([area.width, area.height, 1]);
        job.dispatch(&self.slice).with(&values).threads([words.width, words.height, bytes]);
        values
    }
}

pub struct Values {
    /// The number of bytes in the largest possible value.
    pub bytes: usize,
    numbers: Plane,
    bits: Plane,
    valid: Plane,
}

impl Values {
    /// Adds `bit_planes.wgsl` to a shader, to compare these values with that many `thresholds` at once.
    pub fn add_to(&self, source: Source, thresholds: usize) -> Source {
        source.with(wgsl!("glcm/bit_planes")).constant("BYTES", self.bytes).constant("THRESHOLDS", thresholds)
    }

    /// The rows and the words of a bit plane.
    pub fn words(&self) -> Rect {
        self.bits.area
    }

    /// The iterations of the loops in one comparison.
    pub fn iterations(&self) -> usize {
        self.bytes + 2
    }

    /// Roughly how many operations one word takes to compare with one threshold.
    pub fn operations(&self) -> usize {
        16 * self.bytes
    }
}

impl Bind for Values {
    fn bind<'b, 'a>(&self, dispatch: Dispatch<'b, 'a>) -> Dispatch<'b, 'a> {
        dispatch.plane("values", &self.numbers).plane("bits", &self.bits).buffer("valid_bits", &self.valid.buffer)
    }
}
