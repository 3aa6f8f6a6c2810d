//! The kernel families. `benches/torch_peer.py` has networks of the same sizes.

use rayon::prelude::*;

use super::clock::Pace;
use super::{Bench, Rates};
use crate::compute::agreement::Answer;
use crate::compute::synthetic::{self, FoldedSizes};
use crate::compute::{Backend, Channel, GlcmLevels, GridSmoothing, Kernel, MeanFieldPass, Plan, Segmented, Tile};
use crate::{Rect, Result};

/// The sides of the tiles' cores.
pub const SIDES: [usize; 3] = [256, 1024, 4096];
/// The side of the core that both back ends must agree on.
const CHECKED_SIDE: usize = 128;
/// The CPU's threads share a tile in pieces of this height and width.
const PIECE: (usize, usize) = (512, 1024);
/// The tiles that the GPU has in flight when transfers count.
const IN_FLIGHT: usize = 4;

const CLASSES: usize = 5;

pub struct Job {
    pub name: &'static str,
    plan: Plan,
    bands: usize,
}

pub fn jobs() -> Vec<Job> {
    let fixed = GlcmLevels::Fixed(synthetic::by_value(Channel::band(0), 8));
    let equalized = GlcmLevels::Equalized { channel: Channel::band(0), margin: 0 };
    let field = [(13, 6.0), (9, 16.0), (5, 16.0)].map(|(window, gain)| MeanFieldPass { window, gain }).to_vec();
    vec![
        Job { name: "folded", plan: FoldedSizes::classic(CLASSES).plan(), bands: 1 },
        Job { name: "counts", plan: synthetic::counted(fixed, CLASSES), bands: 1 },
        Job { name: "equalized", plan: synthetic::counted(equalized, CLASSES), bands: 1 },
        Job {
            name: "default",
            plan: Plan { smoothing: GridSmoothing::MeanField(field), ..FoldedSizes::rich(CLASSES).plan() },
            bands: 3,
        },
    ]
}

impl Job {
    fn tile(&self, side: usize) -> Tile {
        synthetic::tile(self.bands, (side, side), self.plan.halo())
    }

    /// The share of a tile's pixels that get different classes.
    pub fn difference(&self, cpu: &dyn Backend, gpu: &dyn Backend) -> Result<f64> {
        let tile = self.tile(CHECKED_SIDE);
        Ok(cpu.segmenter(&self.plan)?.run(&tile)?.disagreement(&gpu.segmenter(&self.plan)?.run(&tile)?))
    }

    pub(super) fn time(&self, bench: &Bench, sides: &[usize]) -> Result<Vec<Rates>> {
        let Bench { engine, clock, .. } = bench;
        let on_cpu = bench.cpu.segmenter(&self.plan)?;
        let on_gpu = bench.gpu.as_ref().map(|gpu| gpu.segmenter(&self.plan)).transpose()?;
        let [mut cpu_pace, mut resident_pace, mut transfer_pace]: [Pace; 3] = Default::default();
        let mut time = |side: usize| {
            let (tile, megapixels) = (self.tile(side), (side * side) as f64 / 1e6);
            let pieces: Vec<Tile> =
                Rect::of_size(side, side).tiles(PIECE.0, PIECE.1).map(|it| tile.piece(it)).collect();
            let cpu = clock.rate(&mut cpu_pace, megapixels, |rounds| {
                let run = |at: usize| on_cpu.run(&pieces[at % pieces.len()]).map(drop);
                engine.install(|| (0..rounds * pieces.len()).into_par_iter().try_for_each(run))
            })?;
            let (mut resident, mut transferred) = (None, None);
            if let Some(kernel) = on_gpu.as_deref() {
                resident =
                    clock.rate(&mut resident_pace, megapixels, |rounds| kernel.repeat(&tile, rounds).map(drop))?;
                transferred = clock.rate(&mut transfer_pace, megapixels, |rounds| stream(kernel, &tile, rounds))?;
            }
            engine.advance(1)?;
            let [cpu, gpu_resident, gpu_with_transfers] = [cpu, resident, transferred].map(|it| Some(it? * megapixels));
            Ok(Rates { job: self.name, size: side, unit: "Mpx/s", cpu, gpu_resident, gpu_with_transfers })
        };
        sides.iter().map(|&side| time(side)).collect()
    }
}

/// Sends the tile through `rounds` times, with several in flight.
fn stream(kernel: &dyn Kernel<Segmented>, tile: &Tile, rounds: usize) -> Result<()> {
    std::thread::scope(|scope| {
        let share = |first| move || (first..rounds).step_by(IN_FLIGHT).try_for_each(|_| kernel.run(tile).map(drop));
        let threads: Vec<_> = (0..IN_FLIGHT).map(|first| scope.spawn(share(first))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("kernels do not panic"))
    })
}
