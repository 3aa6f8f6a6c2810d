//! Collects the final text of every kind of shader, so that other compilers can be tried on it.

use super::jobs::{self, Landscape};
use super::training;
use crate::compute::gpu::{FinalShader, Gpu};
use crate::compute::synthetic::{self, FoldedSizes};
use crate::compute::{
    Backend, Bands, Channel, Extraction, Filter, FilterKind, GlcmFeatures, GlcmLevels, GridSmoothing, Layers,
    MeanFieldPass, Plan, Tile,
};
use crate::segment::{Predictor, SegmentOptions};
use crate::texture::{GlcmSpec, Pairs};
use crate::{Engine, Rect, Result};

/// Runs one small tile of the benchmark's jobs, and of the stages that they leave out, and returns the shaders that
/// this compiled. Any adapter will do, a software one included.
pub fn final_shaders(engine: &Engine) -> Result<Vec<FinalShader>> {
    let (gpu, engine) = (Gpu::best(true)?, &engine.on_cpu());
    let mut landscape = Landscape::new(engine, true);
    for spec in jobs::all().iter().filter(|spec| spec.is_main) {
        let job = landscape.prepare(engine, spec)?;
        let predictor = Predictor::new(engine, &job.model, job.image, &SegmentOptions::default(), Layers::ALL)?;
        gpu.segmenter(predictor.plan())?.run(&predictor.read(Rect::of_size(16, 16))?)?;
    }
    for (classes, kind) in [(5, FilterKind::Median), (19, FilterKind::Majority)] {
        let smoothing = GridSmoothing::MeanField(vec![MeanFieldPass { window: 7, gain: 6.0 }; 2]);
        gpu.segmenter(&Plan {
            smoothing,
            filter: Some(Filter { kind, window: 25 }),
            ..FoldedSizes::rich(classes).plan()
        })?;
    }
    let equalized = GlcmLevels::Equalized { channel: Channel::band(0), margin: 0 };
    let fixed = GlcmLevels::Fixed(synthetic::by_value(Channel::band(0), 12));
    for levels in [fixed, equalized] {
        let matrices = GlcmSpec { window: 40, levels: 12, distances: vec![1], pooled: false, pairs: Pairs::Inside };
        let glcm = GlcmFeatures { levels, matrices, set: "haralick,tdf".parse()? };
        let tile = synthetic::tile(1, (4, 4), glcm.reach());
        let Bands::U8(samples) = &tile.bands else { unreachable!("made-up tiles have 8 bits") };
        let deep = Tile { bands: Bands::U16(samples.mapv(u16::from)), ..tile };
        gpu.extractor(&Extraction { glcm, average: false, step: 1 })?.run(&deep)?;
    }
    training::jobs()[0].difference(&crate::compute::cpu::Cpu::best(), &gpu)?;
    Ok(gpu.shaders())
}
