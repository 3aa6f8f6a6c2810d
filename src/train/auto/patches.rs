//! Reads a bounded share of the labels, spread over all classes, as patches of the images.

use std::collections::{BTreeMap, HashSet};

use ndarray::{Array2, s};

use crate::class::NO_CLASS;
use crate::compute::ALIGNMENT;
use crate::train::survey::{BLOCK, LabelBlock};
use crate::train::{TrainingSet, hash};
use crate::{Engine, Rect, Result};

/// The pixels that are read for training, and those of them that candidates are scored on, halos included.
const TRAINING_PIXELS: usize = 32 << 20;
const SCORING_PIXELS: usize = 8 << 20;
/// About what features read around a pixel, and what features and smoothing read together.
const TRAINING_HALO: usize = 64;
const SCORING_HALO: usize = 128;
/// Blocks in one square of this side become one patch, if that reads fewer pixels than their separate halos would.
const SQUARE: isize = 4 * BLOCK as isize;

/// The bytes that one piece of an image may take while it is worked on, and the largest side of a piece.
const PIECE_BYTES: usize = 16 << 20;
const PIECE_SIDE: usize = 1024;

/// A rectangle of an image with its labels.
pub struct Patch {
    pub image: usize,
    /// Its edges are at multiples of [`ALIGNMENT`].
    pub rect: Rect,
    /// [`NO_CLASS`] where the image is invalid, too.
    pub classes: Array2<u8>,
    /// Whether candidates are scored on it.
    pub scored: bool,
}

/// Pixels of one class side by side. The row and the column are the image's.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub row: isize,
    pub col: isize,
    pub length: usize,
    pub class: u8,
}

impl Patch {
    /// Its labelled pixels, row by row, in runs that also end at each multiple of `side` columns.
    pub fn runs(&self, side: usize) -> impl Iterator<Item = Run> + '_ {
        let lines = self.classes.as_slice().expect("labels are in standard layout").chunks(self.rect.width);
        (self.rect.top..).zip(lines).flat_map(move |(row, mut rest)| {
            let mut col = self.rect.left;
            let next = move || {
                let (&class, room) = (rest.first()?, side - col as usize % side);
                let length = run_length(&rest[..room.min(rest.len())]);
                (rest, col) = (&rest[length..], col + length as isize);
                Some(Run { row, col: col - length as isize, length, class })
            };
            std::iter::from_fn(next).filter(|run| run.class != NO_CLASS)
        })
    }

    fn read(set: &TrainingSet, blocks: &[&LabelBlock]) -> Result<Self> {
        let (image, rect) = (blocks[0].image, hull(blocks));
        let mut classes = Array2::from_elem((rect.height, rect.width), NO_CLASS);
        for piece in blocks.iter().flat_map(|block| pieces(set, block.bounds, 0, 0)) {
            let (mut own, part) = (set.read_labels(image, piece)?.classes, piece.within(&rect));
            if let Some(valid) = set.images[image].read(piece)?.valid {
                own.zip_mut_with(&valid, |class, &valid| *class |= if valid == 0 { NO_CLASS } else { 0 });
            }
            classes.slice_mut(s![part.rows(), part.cols()]).assign(&own);
        }
        Ok(Self { image, rect, classes, scored: false })
    }
}

/// How many of the first labels are the same. Most runs are long, so they are compared 16 at a time.
fn run_length(labels: &[u8]) -> usize {
    let whole = 16 * labels.as_chunks::<16>().0.iter().take_while(|&&chunk| chunk == [labels[0]; 16]).count();
    whole + labels[whole..].iter().take_while(|&&label| label == labels[0]).count()
}

/// The side of a square piece that fits in memory with its halo, if each pixel takes `bytes` in all. It is a multiple of
/// [`ALIGNMENT`].
pub fn fitting_side(halo: usize, bytes: usize) -> usize {
    let side = (PIECE_BYTES / bytes).isqrt().saturating_sub(2 * halo);
    side.clamp(2 * ALIGNMENT, PIECE_SIDE) / ALIGNMENT * ALIGNMENT
}

/// The [`fitting_side`] if each pixel takes `bytes` beside two copies of its samples.
pub fn piece_side(set: &TrainingSet, halo: usize, bytes: usize) -> usize {
    fitting_side(halo, 2 * set.info(0).pixel_bytes() + bytes)
}

/// `rect` in pieces of [`piece_side`].
pub fn pieces(set: &TrainingSet, rect: Rect, halo: usize, bytes: usize) -> impl Iterator<Item = Rect> + use<> {
    let side = piece_side(set, halo, bytes);
    rect.tiles(side, side)
}

/// Some pixels that are read together.
pub struct Cluster {
    pub image: usize,
    /// The least aligned rectangle that holds them.
    pub rect: Rect,
    /// Their indices among all the pixels.
    pub members: Vec<usize>,
}

/// Groups pixels by squares of at most `side`, in the order of the images. Each pixel is its index, its image, the
/// rectangle that it lies in, and its row and column. Pixels of different rectangles are never grouped.
pub fn clusters(pixels: impl Iterator<Item = (usize, usize, Rect, (isize, isize))>, side: usize) -> Vec<Cluster> {
    let mut found = BTreeMap::new();
    for (index, image, within, (row, col)) in pixels {
        let (rect, corner) = (Rect::new(row, col, 1, 1).aligned(ALIGNMENT), within.aligned(ALIGNMENT));
        let key = (image, corner.top, corner.left, row.abs_diff(corner.top) / side, col.abs_diff(corner.left) / side);
        let cluster = found.entry(key).or_insert(Cluster { image, rect, members: Vec::new() });
        cluster.rect = cluster.rect.union(&rect);
        cluster.members.push(index);
    }
    found.into_values().collect()
}

/// The patches of a training set.
pub struct Chosen {
    /// In the order of the images.
    pub patches: Vec<Patch>,
    /// The valid labelled pixels of each class in them. No class has none.
    pub pixels: Vec<u64>,
    /// The same in all of the images, assuming that the unread labels are as often valid.
    pub estimates: Vec<f64>,
}

/// Reads blocks, a few of each class in turn, until the budget is spent.
pub fn choose(engine: &Engine, set: &TrainingSet, seed: u64) -> Result<Chosen> {
    let mut waiting = round_robin(set, seed);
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
        let read = read_groups(engine, set, &groups)?;
        let mut read = Vec::from_iter(groups.iter().zip(read).filter(|(_, patch)| patch.runs(BLOCK).next().is_some()));
        read.sort_by_key(|((turn, _), _)| *turn);
        for ((_, blocks), patch) in read {
            spent += blocks.iter().map(|block| block.bounds.grown(TRAINING_HALO).area()).sum::<usize>();
            patch.runs(BLOCK).for_each(|run| pixels[usize::from(run.class)] += run.length as u64);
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

/// The patches of `set`, given the `patches` that were read when its labels were the `earlier` blocks. Only the squares
/// whose blocks differ are read. It also returns how many patches were kept, and those come first.
///
/// `None` if the change is too large for that to save time, or leaves a class with no pixel.
pub fn refresh(
    engine: &Engine,
    set: &TrainingSet,
    earlier: &[LabelBlock],
    mut patches: Vec<Patch>,
) -> Result<Option<(Chosen, usize)>> {
    let square = |image: usize, rect: Rect| (image, rect.top / SQUARE, rect.left / SQUARE);
    let [earlier, present] = [earlier, &set.blocks].map(HashSet::<&LabelBlock>::from_iter);
    let changed: HashSet<_> =
        earlier.symmetric_difference(&present).map(|block| square(block.image, block.bounds)).collect();
    let blocks = Vec::from_iter(set.blocks.iter().filter(|block| changed.contains(&square(block.image, block.bounds))));
    if blocks.iter().map(|block| block.bounds.grown(TRAINING_HALO).area()).sum::<usize>() > TRAINING_PIXELS / 2 {
        return Ok(None);
    }
    patches.retain(|patch| !changed.contains(&square(patch.image, patch.rect)));
    let kept = patches.len();
    patches.extend(read_groups(engine, set, &grouped(&blocks))?);
    let mut pixels = vec![0; set.classes().len()];
    for run in patches.iter().flat_map(|patch| patch.runs(BLOCK)) {
        pixels[usize::from(run.class)] += run.length as u64;
    }
    let estimates = set.pixels().into_iter().map(|pixels| pixels as f64).collect();
    Ok((!pixels.contains(&0)).then_some((Chosen { patches, pixels, estimates }, kept)))
}

fn read_groups(engine: &Engine, set: &TrainingSet, groups: &[(usize, Vec<&LabelBlock>)]) -> Result<Vec<Patch>> {
    set.visit(engine, "Reading examples", groups, |(_, blocks)| blocks[0].image, |(_, blocks)| Patch::read(set, blocks))
}

/// Every block once, in the order to read them. The classes take turns to draw one at random, with odds that grow with
/// the pixels that it holds of that class.
fn round_robin<'a>(set: &'a TrainingSet, seed: u64) -> Vec<&'a LabelBlock> {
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
