//! Feature export: GLCM features are written out as bands, and not classified.

use bytemuck::pod_collect_to_vec;
use ndarray::Array3;

use super::features::Measurer;
use crate::compute::Extraction;
use crate::compute::gpu::buffer::Buffer;
use crate::compute::gpu::context::Context;
use crate::compute::gpu::job::{Bind, Dispatch, Job};
use crate::compute::gpu::plane::Plane;
use crate::compute::gpu::shader::wgsl;
use crate::compute::gpu::tile::{Stages, Uploaded};
use crate::{Rect, Result};

pub struct Extractor {
    measurer: Measurer,
    stand_ins: Buffer,
    bands: usize,
    step: usize,
}

impl Extractor {
    /// `means` are imputed for the features of an invalid pixel or of a GLCM with no valid pair. Without them, those
    /// features are NaN.
    pub fn new(context: &Context, extraction: &Extraction, means: Option<&[f32]>) -> Result<Self> {
        let Extraction { ref glcm, average, step } = *extraction;
        let measurer = Measurer::new(context, glcm, step, |part, source| {
            let angles = if average { 1 } else { part.angles };
            let source = source.with(wgsl!("tile")).with(wgsl!("glcm/export"));
            (source.constant("FEATURES", part.features).flag("MERGED", angles == 1), angles * part.features)
        })?;
        let bands = if average { glcm.set.averaged_len(&glcm.matrices) } else { glcm.set.len(&glcm.matrices) };
        Ok(Self { measurer, stand_ins: context.table(means.unwrap_or(&vec![f32::NAN; bands]))?, bands, step })
    }
}

/// What `export.wgsl` needs.
struct Export<'a> {
    stand_ins: &'a Buffer,
    bands: Plane,
}

impl Bind for Export<'_> {
    fn bind<'b, 'a>(&self, dispatch: Dispatch<'b, 'a>) -> Dispatch<'b, 'a> {
        dispatch.buffer("stand_ins", self.stand_ins).plane("bands", &self.bands)
    }
}

impl Stages for Extractor {
    type Output = Array3<f32>;

    fn alignment(&self) -> usize {
        self.step
    }

    fn record(&self, job: &mut Job, tile: &Uploaded) -> Result<Vec<Buffer>> {
        let area = Rect::of_size(tile.core.height.div_ceil(self.step), tile.core.width.div_ceil(self.step));
        let export = Export { stand_ins: &self.stand_ins, bands: job.plane(area, self.bands, 4) };
        self.measurer.run(job, tile, (area, 1), &export)?;
        Ok(vec![export.bands.buffer])
    }

    fn read(&self, core: Rect, results: &[&[u8]]) -> Array3<f32> {
        let shape = (self.bands, core.height.div_ceil(self.step), core.width.div_ceil(self.step));
        Array3::from_shape_vec(shape, pod_collect_to_vec(results[0])).expect("one value for each feature of each pixel")
    }
}
