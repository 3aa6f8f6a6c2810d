//! Classifiers that have no shaders. The GPU finds their features, and the CPU does the rest.

use std::sync::Arc;

use fearless_simd::Level as InstructionSet;

use super::export::Extractor;
use crate::compute::Classify;
use crate::compute::cpu::Cpu;
use crate::compute::cpu::math::{RUN, ZEROS};
use crate::compute::cpu::scores::{Place, Scores};
use crate::compute::cpu::segmenter::segment;
use crate::compute::gpu::context::Context;
use crate::compute::gpu::tile::Fitted;
use crate::compute::{Extraction, GlcmFeatures, Kernel, Plan, Segmented, Tile};
use crate::{Rect, Result};

/// The most bytes of features that come back at a time.
const PIECE_BYTES: usize = 16 << 20;

pub struct Hosted {
    instruction_set: InstructionSet,
    plan: Plan,
    extractor: Box<dyn Kernel<ndarray::Array3<f32>>>,
    classifier: Arc<dyn Classify>,
    /// The side of the squares whose features come back together.
    side: usize,
}

impl Hosted {
    /// `means` are imputed for the features of a GLCM with no valid pair.
    pub fn new(
        context: &Arc<Context>,
        plan: &Plan,
        (glcm, means): (&GlcmFeatures, &[f32]),
        classifier: &Arc<dyn Classify>,
    ) -> Result<Self> {
        let extraction = Extraction { glcm: glcm.clone(), average: false, step: 1 };
        Ok(Self {
            instruction_set: Cpu::best().instruction_set(),
            plan: plan.clone(),
            extractor: Fitted::kernel(context, Extractor::new(context, &extraction, Some(means))?),
            classifier: Arc::clone(classifier),
            side: (PIECE_BYTES / size_of_val(means)).isqrt(),
        })
    }

    /// Scores `area`, which is the core with a margin.
    fn score(&self, tile: &Tile, area: Rect, scores: &mut Scores) -> Result<()> {
        let tile = Tile { halo: area.rows().start, ..tile.clone() };
        let (mut predict_run, mut probabilities) =
            (self.classifier.prepare(self.instruction_set), scores.probability_runs());
        for piece in Rect::of_size(area.height, area.width).tiles(self.side, self.side) {
            let features = self.extractor.run(&tile.piece(piece))?;
            let planes = features.as_slice().expect("features are in standard layout").chunks_exact(piece.area());
            let mut runs = vec![ZEROS; planes.len()];
            for pixels in piece.tiles(1, RUN) {
                let own = pixels.within(&piece);
                for (run, plane) in runs.iter_mut().zip(planes.clone()) {
                    run.0[..own.width].copy_from_slice(&plane[own.rows().start * piece.width..][own.cols()]);
                }
                let place = Place { row: pixels.rows().start, col: pixels.cols().start, count: pixels.width };
                scores.put_classes(place, &predict_run(&runs, place.count, &mut probabilities));
                scores.put_probabilities(place, &probabilities);
            }
        }
        Ok(())
    }
}

impl Kernel<Segmented> for Hosted {
    /// The features that come back, and their staging buffer.
    fn tile_bytes(&self) -> usize {
        2 * PIECE_BYTES
    }

    fn run(&self, tile: &Tile) -> Result<Segmented> {
        segment(self.instruction_set, &self.plan, tile, |area, scores| self.score(tile, area, scores))
    }
}
