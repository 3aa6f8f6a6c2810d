//! Turns GLCMs into features, for a block of windows at a time.

use std::fmt::Write;

use super::equalized::Equalized;
use super::sliding::Sliding;
use super::windows::{CELL, Counter, WindowBlock, Windows};
use crate::compute::gpu::context::Context;
use crate::compute::gpu::job::{Bind, Job, SUBMISSION_OPERATIONS};
use crate::compute::gpu::shader::{Shader, Source, shared, wgsl};
use crate::compute::gpu::tile::Uploaded;
use crate::compute::{GlcmFeatures, GlcmLevels};
use crate::texture::{ANGLES, FirstOrder, Measure, Statistic};
use crate::{Rect, Result};

/// The most bytes of GLCM counts in a block. That is enough windows to keep a large GPU busy, and little of a small
/// one's memory.
const BLOCK_BYTES: usize = 128 << 20;

shared! {
    struct Place { first: i32, band: i32 }
}

/// The features that come from one distance's counts. Distance 0 gives the first-order ones.
pub struct Part {
    distance: usize,
    measures: Vec<Measure>,
    /// How many there are at each angle.
    pub features: usize,
    /// The angles that have features of their own: 1 or 4.
    pub angles: usize,
}

impl Part {
    /// All the parts of a window's feature vector, in order.
    pub fn all(GlcmFeatures { matrices, set, .. }: &GlcmFeatures) -> Vec<Self> {
        let of_diagonal = |first: &FirstOrder| match first {
            FirstOrder::Mean => Measure::Statistic(Statistic::Mean),
            FirstOrder::Variance => Measure::Statistic(Statistic::Variance),
        };
        let measures = set.first_order().iter().map(of_diagonal).collect();
        let alone = Self { distance: 0, measures, features: set.first_order().len(), angles: 1 };
        let (features, angles) = (set.per_matrix(matrices), if matrices.pooled { 1 } else { ANGLES.len() });
        let paired = |&distance| Self { distance, measures: set.measures().to_vec(), features, angles };
        std::iter::once(alone).chain(matrices.distances.iter().map(paired)).filter(|part| part.features > 0).collect()
    }

    /// The source of the shader that computes these features. The caller must add the stage that consumes them.
    fn source(&self, GlcmFeatures { matrices, .. }: &GlcmFeatures) -> Source {
        use Statistic::*;
        let needs = |any: &[Statistic]| any.iter().any(|&it| self.measures.contains(&Measure::Statistic(it)));
        let by_levels = needs(&[Information1, Information2]);
        let moments = needs(&[Correlation, Variance, SumVariance, ClusterShade, ClusterProminence]);
        Windows::source("measure")
            .with(wgsl!("glcm/features"))
            .with(wgsl!("glcm/statistics"))
            .with(&self.take_all(matrices.cells()))
            .constant("LEVELS", matrices.levels)
            .flag("POOLED", matrices.pooled)
            .flag("BY_SUMS", by_levels || moments || needs(&[Entropy, SumEntropy]))
            .flag("BY_DIFFERENCES", needs(&[DifferenceVariance, DifferenceEntropy]))
            .flag("BY_LEVELS", by_levels)
    }

    fn take_all(&self, cells: usize) -> String {
        let (mut text, mut index) = ("fn take_all(at: Spot, own: Summary) {\n".to_owned(), 0);
        for measure in &self.measures {
            let _ = match measure {
                Measure::Tdf => writeln!(text, "take_tdf(at, {index}, own);"),
                Measure::Statistic(statistic) => {
                    writeln!(text, "take_statistic(at, {index}, own, {}(own));", statistic.name().replace('-', "_"))
                }
            };
            index += if *measure == Measure::Tdf { cells } else { 1 };
        }
        text + "}\n"
    }
}

/// Counts and measures windows, for a stage that takes their features.
pub struct Measurer {
    counter: Box<dyn Counter>,
    windows: Windows,
    cells: usize,
    /// Each part's distance, shader and place.
    parts: Vec<(usize, Shader, Place)>,
}

impl Measurer {
    /// Prepares to measure every `step`th row and column. `stage` adds to a part's shader the code that consumes its
    /// features, and gives the number of bands that it writes.
    pub fn new(
        context: &Context,
        glcm: &GlcmFeatures,
        step: usize,
        stage: impl Fn(&Part, Source) -> (Source, usize),
    ) -> Result<Self> {
        let matrices = &glcm.matrices;
        let (counter, margin): (Box<dyn Counter>, _) = match &glcm.levels {
            GlcmLevels::Fixed(plane) => (Box::new(Sliding::new(context, matrices, plane)?), 0),
            GlcmLevels::Equalized { channel, margin } => {
                (Box::new(Equalized::new(context, matrices, channel, *margin)?), *margin)
            }
        };
        let (mut parts, mut place) = (Vec::new(), Place { first: 0, band: 0 });
        for part in Part::all(glcm) {
            let (source, bands) = stage(&part, part.source(glcm));
            parts.push((part.distance, context.compile(source)?, place));
            place = Place { first: place.first + part.features as i32, band: place.band + bands as i32 };
        }
        let narrow = |size: usize| size.try_into().unwrap_or(i32::MAX);
        let [side, step, levels, margin] = [matrices.window, step, matrices.levels, margin].map(narrow);
        let windows = Windows { side, step, levels, margin, distance: 0 };
        Ok(Self { counter, windows, cells: matrices.cells(), parts })
    }

    /// Measures the windows of `area`, with `layers` threads for each window.
    pub fn run(&self, job: &mut Job, tile: &Uploaded, (area, layers): (Rect, usize), stage: &impl Bind) -> Result<()> {
        let mut counting = self.counter.begin(job, tile, self.windows.pixels(area))?;
        let fitting = BLOCK_BYTES.min(job.context().largest_buffer()) / (CELL * self.cells.max(16));
        let operations = counting.operations(self.windows.step as usize);
        // Blocks are also limited by time, so that no submission runs too long. A submission can end between any two
        // dispatches, and the cost of counting is charged to the dispatch that measures the counts.
        let timely = SUBMISSION_OPERATIONS / 2 / operations / self.parts.len();
        for area in blocks(area, fitting.min(timely)) {
            let mut block = WindowBlock { windows: self.windows, counts: job.plane(area, self.cells, CELL) };
            counting.next_block(job, &block);
            for (distance, shader, place) in &self.parts {
                block.windows.distance = *distance as i32;
                counting.count(job, &block);
                let dispatch = job.dispatch(shader).with(tile).with(&block).uniform("part", *place).with(stage);
                dispatch.costing(operations * area.area()).threads([area.width, area.height, layers]);
            }
        }
        Ok(())
    }
}

/// Cuts an area into nearly equal blocks of at most `most` windows. They are compact, so that few halo pixels are read.
fn blocks(area: Rect, most: usize) -> impl Iterator<Item = Rect> {
    let even = |length: usize, most: usize| length.div_ceil(length.div_ceil(most.max(1)));
    let width = even(area.width, (2 * most).isqrt().max(most / area.height).min(most));
    area.tiles(even(area.height, most / width), width)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_cover_their_area_within_the_limit() {
        for (height, width, most) in [(1, 1, 0), (3, 900, 100), (900, 3, 100), (101, 77, 1), (101, 77, 999)] {
            let sizes: Vec<usize> = blocks(Rect::new(-4, -4, height, width), most).map(|it| it.area()).collect();
            assert_eq!(sizes.iter().sum::<usize>(), height * width);
            assert!(sizes.iter().all(|&size| size <= most.max(1)) && sizes.len() <= 2 * height * width / most.max(1));
        }
    }
}
