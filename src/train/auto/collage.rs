//! Shows examples beside other classes. Outlines seldom reach an edge, and a network that never saw one would take
//! the ground along every edge for some third class.

use ndarray::{Array3, s};

use super::candidates::Regularization;
use super::ground::Ground;
use super::patches::Patch;
use crate::compute::{Bands, Tile};
use crate::model::feature_spec::FeatureSpec;
use crate::train::hash;
use crate::{Engine, Rect, Result};

/// The most squares of ground that are kept of each class.
const SWATCHES: u64 = 16;

/// Squares of ground from all the classes.
pub struct Collage {
    swatches: Vec<Bands>,
    /// The side of the squares of a chequerboard, on half of which they are pasted.
    side: isize,
    /// The share of the examples that are measured on it.
    pub share: f32,
    seed: u64,
}

impl Collage {
    pub fn new(
        engine: &Engine,
        ground: &Ground,
        spec: &FeatureSpec,
        regularization: Regularization,
        seed: u64,
    ) -> Result<Self> {
        let Regularization { square: side, pasted: share, .. } = regularization;
        let (set, mut seen, mut places) = (ground.set, vec![0; ground.pixels.len()], Vec::new());
        for patch in &ground.patches {
            for label in patch.labels() {
                let class = usize::from(label.class);
                let gap = ground.pixels[class].div_ceil(SWATCHES);
                if seen[class] % gap == gap / 2 {
                    let (info, (row, col)) = (set.info(patch.image), patch.place(label.at));
                    let start = |centre: isize, length: usize| (centre - side / 2).min(length as isize - side).max(0);
                    places.push((
                        patch.image,
                        Rect::new(start(row, info.height), start(col, info.width), side as usize, side as usize),
                    ));
                }
                seen[class] += 1;
            }
        }
        let tiles = set.visit(
            engine,
            "Reading examples",
            &places,
            |place| place.0,
            |&(image, rect)| spec.preprocessor(set.info(image))?.tile(set.images[image].read(rect)?, 0),
        )?;
        let is_whole = |tile: &Tile| tile.valid.as_ref().is_none_or(|valid| valid.iter().all(|&valid| valid != 0));
        Ok(Self { swatches: tiles.into_iter().filter(is_whole).map(|tile| tile.bands).collect(), side, share, seed })
    }

    /// The colour, 0 or 1, of the square that a pixel of a patch lies in.
    pub fn colour(&self, patch: &Patch, (row, col): (isize, isize)) -> usize {
        let [down, across] = [row, col].map(|place| (place + self.shift(patch)).div_euclid(self.side));
        (down + across).rem_euclid(2) as usize
    }

    /// Pastes over the squares of a patch's tile that are not of the colour `kept`.
    pub fn paste(&self, patch: &Patch, tile: &mut Tile, kept: usize) {
        let (all, shift, side) = (patch.rect.grown(tile.halo), self.shift(patch), self.side as usize);
        let board = Rect { top: all.top + shift, left: all.left + shift, ..all }.aligned(side);
        for square in (Rect { top: board.top - shift, left: board.left - shift, ..board }).tiles(side, side) {
            let drawn = hash([self.seed, patch.image as u64, square.top as u64, square.left as u64]) as usize;
            let swatch = self.swatches.get(drawn % self.swatches.len().max(1));
            let shared = square.intersect(&all).filter(|_| self.colour(patch, (square.top, square.left)) != kept);
            match (&mut tile.bands, swatch, shared.map(|shared| (shared.within(&all), shared.within(&square)))) {
                (Bands::U8(bands), Some(Bands::U8(swatch)), Some(places)) => copy(bands, swatch, places),
                (Bands::U16(bands), Some(Bands::U16(swatch)), Some(places)) => copy(bands, swatch, places),
                _ => {}
            }
        }
    }

    /// Keeps the edges of squares off those of cells, differently in each patch.
    fn shift(&self, patch: &Patch) -> isize {
        (patch.hash(self.seed) % self.side as u64) as isize
    }
}

fn copy<T: Copy>(bands: &mut Array3<T>, swatch: &Array3<T>, (to, from): (Rect, Rect)) {
    bands.slice_mut(s![.., to.rows(), to.cols()]).assign(&swatch.slice(s![.., from.rows(), from.cols()]));
}
