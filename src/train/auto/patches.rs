//! A bounded share of the labelled ground, spread over all classes.

use std::collections::BTreeMap;

use ndarray::{Array2, s};

use crate::class::NO_CLASS;
use crate::compute::ALIGNMENT;
use crate::labels::NO_OBJECT;
use crate::train::survey::{BLOCK, LabelBlock};
use crate::train::{TrainingSet, hash};
use crate::{Engine, Rect, Result};

/// The pixels that are read for training, and those of them that candidates are scored on, halos included.
const TRAINING_PIXELS: usize = 32 << 20;
const SCORING_PIXELS: usize = 8 << 20;
/// About what features read around a pixel, and what features and smoothing read together.
const TRAINING_HALO: usize = 64;
const SCORING_HALO: usize = 128;
/// Blocks in one square of this side are read together where their halos would overlap much.
const SQUARE: isize = 4 * BLOCK as isize;

/// A rectangle of an image with its labels.
pub struct Patch {
    pub image: usize,
    /// Its edges are at multiples of [`ALIGNMENT`].
    pub rect: Rect,
    /// [`NO_CLASS`] where the image is invalid, too.
    pub classes: Array2<u8>,
    /// Row by row, the object of each labelled pixel, as lengths of runs.
    objects: Vec<(u32, u32)>,
    /// Whether candidates are scored on it.
    pub scored: bool,
}

/// A labelled pixel of a patch.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    /// Its place in the patch.
    pub at: (usize, usize),
    pub class: u8,
    pub object: u32,
}

impl Patch {
    /// Its labelled pixels, row by row.
    pub fn labels(&self) -> impl Iterator<Item = Label> {
        let objects = self.objects.iter().flat_map(|&(object, run)| std::iter::repeat_n(object, run as usize));
        let rows = self.classes.as_slice().expect("labels are in standard layout").chunks(self.rect.width).enumerate();
        let pixels = rows.flat_map(|(row, line)| line.iter().enumerate().map(move |(col, &class)| ((row, col), class)));
        pixels.filter(|(_, class)| *class != NO_CLASS).zip(objects).map(|((at, class), object)| Label {
            at,
            class,
            object,
        })
    }

    /// The row and column in the image of a place in the patch.
    pub fn place(&self, (row, col): (usize, usize)) -> (isize, isize) {
        (self.rect.top + row as isize, self.rect.left + col as isize)
    }

    /// A number that looks random, and depends only on `seed` and the patch's place.
    pub fn hash(&self, seed: u64) -> u64 {
        hash([seed, self.image as u64, self.rect.top as u64, self.rect.left as u64])
    }

    fn read(set: &TrainingSet, blocks: &[&LabelBlock]) -> Result<Self> {
        let (image, rect) = (blocks[0].image, hull(blocks));
        let mut classes = Array2::from_elem((rect.height, rect.width), NO_CLASS);
        let mut objects = Array2::from_elem(classes.dim(), NO_OBJECT);
        for block in blocks {
            let (labels, part) = (set.read_labels(image, block.bounds)?, block.bounds.within(&rect));
            classes.slice_mut(s![part.rows(), part.cols()]).assign(&labels.classes);
            labels.objects.inspect(|own| objects.slice_mut(s![part.rows(), part.cols()]).assign(own));
        }
        if let Some(valid) = set.images[image].read(rect)?.valid {
            classes.zip_mut_with(&valid, |class, &valid| *class |= if valid == 0 { NO_CLASS } else { 0 });
        }
        let objects =
            Vec::from_iter(objects.into_iter().zip(&classes).filter(|pair| *pair.1 != NO_CLASS).map(|pair| pair.0));
        let objects = objects.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as u32)).collect();
        Ok(Self { image, rect, classes, objects, scored: false })
    }
}

/// The patches of a training set.
pub struct Chosen {
    /// In the order of the images.
    pub patches: Vec<Patch>,
    /// The valid labelled pixels of each class in them. No class has none.
    pub pixels: Vec<u64>,
    /// The same in all of the images, if as great a share of the rest is valid.
    pub estimates: Vec<f64>,
}

/// Reads blocks, a few of each class in turn, until the budget is spent.
pub fn choose(engine: &Engine, set: &TrainingSet, seed: u64) -> Result<Chosen> {
    let mut waiting = in_turns(set, seed);
    let (mut patches, mut pixels, mut spent) = (Vec::<Patch>::new(), vec![0; set.classes().len()], 0);
    // Blocks that turn out to lie on nodata cost nothing, so others take their place.
    loop {
        let (mut planned, mut offered, mut batch) = (spent, vec![0; pixels.len()], Vec::new());
        waiting.retain(|block| {
            let is_needed =
                |&(class, _): &(u8, u32)| pixels[usize::from(class)] == 0 && offered[usize::from(class)] < 4;
            let taken = planned < TRAINING_PIXELS || block.pixels.iter().any(is_needed);
            if taken {
                planned += block.bounds.grown(TRAINING_HALO).area();
                block.pixels.iter().for_each(|&(class, _)| offered[usize::from(class)] += 1);
                batch.push(*block);
            }
            !taken
        });
        if batch.is_empty() {
            break;
        }
        let groups = grouped(&batch);
        let read = set.visit(
            engine,
            "Reading examples",
            &groups,
            |(_, blocks)| blocks[0].image,
            |(_, blocks)| Patch::read(set, blocks),
        )?;
        let mut read = Vec::from_iter(groups.iter().zip(read).filter(|(_, patch)| !patch.objects.is_empty()));
        read.sort_by_key(|((turn, _), _)| *turn);
        for ((_, blocks), patch) in read {
            spent += blocks.iter().map(|block| block.bounds.grown(TRAINING_HALO).area()).sum::<usize>();
            patch.labels().for_each(|label| pixels[usize::from(label.class)] += 1);
            patches.push(patch);
        }
    }
    if let Some(class) = pixels.iter().position(|&pixels| pixels == 0) {
        return Err(set.unusable(class, "lies only on pixels that are not valid"));
    }
    let mut spent = 0;
    for (index, patch) in patches.iter_mut().enumerate() {
        patch.scored = spent < SCORING_PIXELS || index < 2 * pixels.len();
        spent += patch.rect.grown(SCORING_HALO).area();
    }
    patches.sort_by_key(|patch| (patch.image, patch.rect.top / SQUARE, patch.rect.top, patch.rect.left));
    let all = set.pixels();
    let mut read = all.clone();
    waiting
        .iter()
        .flat_map(|block| &block.pixels)
        .for_each(|&(class, count)| read[usize::from(class)] -= u64::from(count));
    let estimates =
        (0..all.len()).map(|class| pixels[class] as f64 * (all[class] as f64 / read[class] as f64)).collect();
    Ok(Chosen { patches, pixels, estimates })
}

/// Every block once. The classes take turns to draw one, each favouring those that hold much of it.
fn in_turns<'a>(set: &'a TrainingSet, seed: u64) -> Vec<&'a LabelBlock> {
    let mut draws = vec![Vec::new(); set.classes().len()];
    for (index, block) in set.blocks.iter().enumerate() {
        for &(class, count) in &block.pixels {
            let chance = (hash([seed, index as u64, class.into(), 0]) as f64 + 1.0) / u64::MAX as f64;
            draws[usize::from(class)].push((-chance.ln() / f64::from(count).sqrt(), index));
        }
    }
    let mut turns = vec![usize::MAX; set.blocks.len()];
    for mut draws in draws {
        draws.sort_by(|a, b| a.0.total_cmp(&b.0));
        draws.into_iter().enumerate().for_each(|(turn, (_, index))| turns[index] = turns[index].min(turn));
    }
    let mut order = Vec::from_iter(turns.into_iter().zip(&set.blocks));
    order.sort_by_key(|(turn, _)| *turn);
    order.into_iter().map(|(_, block)| block).collect()
}

/// The blocks of each patch, with the place of the first of them in `batch`, in the order of the images.
fn grouped<'a>(batch: &[&'a LabelBlock]) -> Vec<(usize, Vec<&'a LabelBlock>)> {
    let mut squares: BTreeMap<_, Vec<(usize, &LabelBlock)>> = BTreeMap::new();
    for (turn, &block) in batch.iter().enumerate() {
        squares
            .entry((block.image, block.bounds.top / SQUARE, block.bounds.left / SQUARE))
            .or_default()
            .push((turn, block));
    }
    let cost = |blocks: &[&LabelBlock]| hull(blocks).grown(TRAINING_HALO).area();
    let groups = squares.into_values().flat_map(|members| {
        let blocks = Vec::from_iter(members.iter().map(|(_, block)| *block));
        if cost(&blocks) <= blocks.chunks(1).map(cost).sum() {
            vec![(members[0].0, blocks)]
        } else {
            members.into_iter().map(|(turn, block)| (turn, vec![block])).collect()
        }
    });
    groups.collect()
}

fn hull(blocks: &[&LabelBlock]) -> Rect {
    blocks.iter().fold(blocks[0].bounds, |hull, block| hull.union(&block.bounds)).aligned(ALIGNMENT)
}
