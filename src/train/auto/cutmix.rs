//! CutMix augmentation: squares of other classes are pasted beside an example before its features are measured.
//!
//! Whole-image examples hold no edges, and a network that never saw one maps the pixels along every edge as some third
//! class.

use ndarray::{Array3, s};

use super::sample::{Labelled, Sample};
use super::tuning::CUTMIX_SIDE;
use crate::compute::{Bands, Tile};
use crate::model::feature_spec::FeatureSpec;
use crate::train::hash;
use crate::{Engine, Rect, Result};

/// The most squares that are kept of each class.
const SQUARES: usize = 16;

/// Squares of all the classes, to paste on the black or the white squares of a chequerboard.
pub struct CutMix {
    squares: Vec<Bands>,
    seed: u64,
}

impl CutMix {
    pub fn new(
        engine: &Engine,
        labelled: &Labelled,
        spec: &FeatureSpec,
        samples: &[Sample],
        seed: u64,
    ) -> Result<Self> {
        let (set, side) = (labelled.set, CUTMIX_SIDE as isize);
        let mut places = Vec::new();
        for class in 0..labelled.pixels.len() {
            let own = Vec::from_iter(samples.iter().filter(|sample| usize::from(sample.site.class) == class));
            let step = own.len().div_ceil(SQUARES).max(1);
            for Sample { site, .. } in own.into_iter().skip(step / 2).step_by(step) {
                let start = |centre: isize, length: usize| (centre - side / 2).min(length as isize - side).max(0);
                let info = set.info(site.image);
                let (top, left) = (start(site.row, info.height), start(site.col, info.width));
                places.push((site.image, Rect::new(top, left, CUTMIX_SIDE, CUTMIX_SIDE)));
            }
        }
        places.sort_by_key(|place| place.0);
        let tiles = set.visit(
            engine,
            "Reading examples",
            &places,
            |place| place.0,
            |&(image, rect)| spec.preprocessor(set.info(image))?.tile(set.images[image].read(rect)?, 0),
        )?;
        let is_whole = |tile: &Tile| tile.valid.as_ref().is_none_or(|valid| valid.iter().all(|&valid| valid != 0));
        Ok(Self { squares: tiles.into_iter().filter(is_whole).map(|tile| tile.bands).collect(), seed })
    }

    /// Whether a pixel of an image lies on a white square.
    pub fn is_white(&self, image: usize, (row, col): (isize, isize)) -> bool {
        let [down, across] = [row, col].map(|place| (place + self.shift(image)).div_euclid(CUTMIX_SIDE as isize));
        (down + across).rem_euclid(2) == 0
    }

    /// Pastes over the black squares if `keep_white`, and else over the white ones. `rect` is all of the tile.
    pub fn paste(&self, image: usize, rect: Rect, tile: &mut Tile, keep_white: bool) {
        let shift = self.shift(image);
        let board = Rect { top: rect.top + shift, left: rect.left + shift, ..rect }.aligned(CUTMIX_SIDE);
        let board = Rect { top: board.top - shift, left: board.left - shift, ..board };
        for square in board.tiles(CUTMIX_SIDE, CUTMIX_SIDE) {
            let drawn = hash([self.seed, image as u64, square.top as u64, square.left as u64]) as usize;
            let pasted = self.squares.get(drawn % self.squares.len().max(1));
            let shared =
                square.intersect(&rect).filter(|_| self.is_white(image, (square.top, square.left)) != keep_white);
            match (&mut tile.bands, pasted, shared.map(|shared| (shared.within(&rect), shared.within(&square)))) {
                (Bands::U8(bands), Some(Bands::U8(pasted)), Some(places)) => copy(bands, pasted, places),
                (Bands::U16(bands), Some(Bands::U16(pasted)), Some(places)) => copy(bands, pasted, places),
                _ => {}
            }
        }
    }

    /// Keeps the edges of squares off those of cells, differently in each image.
    fn shift(&self, image: usize) -> isize {
        (hash([self.seed, image as u64, 0, 0]) % CUTMIX_SIDE as u64) as isize
    }
}

fn copy<T: Copy>(bands: &mut Array3<T>, pasted: &Array3<T>, (to, from): (Rect, Rect)) {
    bands.slice_mut(s![.., to.rows(), to.cols()]).assign(&pasted.slice(s![.., from.rows(), from.cols()]));
}
