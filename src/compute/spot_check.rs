//! Spot checks: the CPU computes a small piece of every GPU tile again, before the tile's results are used.

use std::sync::atomic::{AtomicU64, Ordering};

use super::agreement::Answer;
use super::{Backend, Kernel, Strips, Tile};
use crate::{Error, Rect, Result};

/// The side of the piece that is checked. With its halo, that is about 0.5% of a GPU's tile.
const SIDE: usize = 32;
/// The side of a second, larger check, which decides whenever the first finds a difference. Rounding can flip a near
/// tie, and smoothing can spread that over much of a small piece.
const DECIDING_SIDE: usize = 256;
/// If more than this share of those pixels differ, the cause is not rounding.
const TOLERANCE: f64 = 0.005;
/// One near tie can flip this many pixels, which in a small tile at the image's corner is more than that share.
const TOLERATED_PIXELS: f64 = 16.0;
/// How many random places are looked at in search of a class boundary.
const TRIES: usize = 16;

pub(super) fn wrong_answer(gpu: &str) -> Error {
    Error::device(format!("the GPU {gpu} gave a wrong answer in a check against the CPU"))
}

/// A GPU's kernel that fails when the CPU's disagrees with it.
pub(super) struct SpotChecked<T> {
    name: String,
    gpu: Box<dyn Kernel<T>>,
    cpu: Box<dyn Kernel<T>>,
    /// A core may be cut at multiples of this.
    step: usize,
    /// Counts the tiles, to seed the choice of place.
    tiles: AtomicU64,
}

impl<T: Answer + 'static> SpotChecked<T> {
    pub fn kernel(
        gpu: &dyn Backend,
        cpu: &dyn Backend,
        step: usize,
        prepare: impl Fn(&dyn Backend) -> Result<Box<dyn Kernel<T>>>,
    ) -> Result<Box<dyn Kernel<T>>> {
        Ok(Box::new(Self { name: gpu.name(), gpu: prepare(gpu)?, cpu: prepare(cpu)?, step, tiles: 0.into() }))
    }
}

impl<T: Answer> SpotChecked<T> {
    fn check(&self, tile: Strips, answer: &T) -> Result<()> {
        let (core, mut random) = (tile.core(), fastrand::Rng::with_seed(self.tiles.fetch_add(1, Ordering::Relaxed)));
        let around = |(row, col): (usize, usize), side: usize| {
            let (height, width) = (core.height.min(side), core.width.min(side));
            let start = |middle: usize, size: usize, all: usize| {
                (middle.saturating_sub(size / 2).min(all - size) / self.step * self.step) as isize
            };
            Rect::new(start(row, height, core.height), start(col, width, core.width), height, width)
        };
        let part = |rect| answer.part(rect, core, self.step);
        let difference = |rect| Ok::<_, Error>(self.cpu.run(&tile.piece(rect))?.disagreement(&part(rect)));
        // The check prefers a class boundary. Inside one class a broken shader often still gives the right answer, but
        // at a boundary it seldom does.
        let places = [(); TRIES].map(|()| (random.usize(..core.height), random.usize(..core.width)));
        let place = places.into_iter().find(|&place| part(around(place, SIDE)).varies()).unwrap_or(places[0]);
        let deciding = around(place, DECIDING_SIDE);
        let tolerance = TOLERANCE.max(TOLERATED_PIXELS / deciding.area() as f64);
        if difference(around(place, SIDE))? > 0.0 && difference(deciding)? > tolerance {
            return Err(wrong_answer(&self.name));
        }
        Ok(())
    }
}

impl<T: Answer> Kernel<T> for SpotChecked<T> {
    fn run(&self, tile: &Tile) -> Result<T> {
        self.run_strips(tile.as_strips())
    }

    fn run_strips(&self, strips: Strips) -> Result<T> {
        let answer = self.gpu.run_strips(strips)?;
        self.check(strips, &answer).map(|()| answer)
    }

    fn tile_bytes(&self) -> usize {
        self.gpu.tile_bytes()
    }

    fn gpu_tile_size(&self, like: &Tile) -> Result<Option<(usize, usize)>> {
        self.gpu.gpu_tile_size(like)
    }
}
