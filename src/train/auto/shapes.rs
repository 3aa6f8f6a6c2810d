//! Groups labelled pixels into shapes, which are weighted, held out and counted as wholes.
//!
//! Shapes are found in the pixels, so a label raster and the layer that it was drawn from give the same ones.

use std::collections::BTreeMap;

use super::patches::{Patch, Run};
use crate::class::NO_CLASS;

/// The range of the side of a block, and about how many blocks there are across the labelled area.
const BLOCK_SIDES: (usize, usize) = (16, 256);
const BLOCKS_ACROSS: usize = 4;

/// One outline, stroke or point, or one class's part of a block.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    pub class: u8,
    pub pixels: u64,
}

/// The shapes of some patches.
pub struct Shapes {
    pub list: Vec<Shape>,
    /// Each class's mean width in pixels: twice its area over its perimeter, which is exact for long strips.
    pub widths: Vec<f64>,
    grouping: Grouping,
}

enum Grouping {
    /// Connected components: the shape of each run of each patch.
    Components(Vec<Vec<u32>>),
    /// Where classes mostly border each other, as in a full mask, components sprawl over the whole image. Square
    /// blocks stand in for them, by image, block row, block column and class.
    Blocks { side: usize, shapes: BTreeMap<(usize, isize, isize, u8), u32> },
}

impl Shapes {
    /// `pixels` is the number of each class in the patches.
    pub fn find(patches: &[Patch], pixels: &[u64]) -> Self {
        let (mut perimeters, mut shared) = (vec![0_u64; pixels.len()], 0);
        for classes in patches.iter().map(|patch| &patch.classes) {
            for ((row, col), &class) in classes.indexed_iter().filter(|(_, class)| **class != NO_CLASS) {
                for at in [(row.wrapping_sub(1), col), (row + 1, col), (row, col.wrapping_sub(1)), (row, col + 1)] {
                    let other = classes.get(at).copied().unwrap_or(NO_CLASS);
                    perimeters[usize::from(class)] += u64::from(other != class);
                    shared += u64::from(other != class && other != NO_CLASS);
                }
            }
        }
        let grouping = if 2 * shared > perimeters.iter().sum() {
            let across = (pixels.iter().sum::<u64>().isqrt() as usize / BLOCKS_ACROSS).next_power_of_two();
            let (side, mut shapes) = (across.clamp(BLOCK_SIDES.0, BLOCK_SIDES.1), BTreeMap::new());
            for (patch, run) in patches.iter().flat_map(|patch| patch.runs(side).map(move |run| (patch, run))) {
                let next = shapes.len() as u32;
                shapes.entry(block_of(patch, run, side)).or_insert(next);
            }
            Grouping::Blocks { side, shapes }
        } else {
            Grouping::Components(components(patches))
        };
        let widths = pixels.iter().zip(perimeters).map(|(&area, length)| 2.0 * area as f64 / length as f64).collect();
        let (mut shapes, mut list) = (Self { list: Vec::new(), widths, grouping }, Vec::new());
        for (run, shape) in patches.iter().enumerate().flat_map(|(index, patch)| shapes.runs(index, patch)) {
            list.resize(list.len().max(shape + 1), Shape::default());
            list[shape] = Shape { class: run.class, pixels: list[shape].pixels + run.length as u64 };
        }
        shapes.list = list;
        shapes
    }

    /// Whether blocks stand in for shapes, because the classes border each other.
    pub fn are_blocks(&self) -> bool {
        matches!(self.grouping, Grouping::Blocks { .. })
    }

    /// The runs of the patch with this index, each with the index of its shape.
    pub fn runs<'a>(&'a self, index: usize, patch: &'a Patch) -> Box<dyn Iterator<Item = (Run, usize)> + 'a> {
        match &self.grouping {
            Grouping::Components(shapes) => {
                Box::new(patch.runs(UNCUT).zip(shapes[index].iter().map(|&shape| shape as usize)))
            }
            Grouping::Blocks { side, shapes } => {
                Box::new(patch.runs(*side).map(move |run| (run, shapes[&block_of(patch, run, *side)] as usize)))
            }
        }
    }
}

/// A block side that no image reaches.
pub const UNCUT: usize = 1 << 30;

fn block_of(patch: &Patch, run: Run, side: usize) -> (usize, isize, isize, u8) {
    (patch.image, run.row / side as isize, run.col / side as isize, run.class)
}

/// Numbers the 8-connected components of each class by union-find over runs. They may span several patches.
fn components(patches: &[Patch]) -> Vec<Vec<u32>> {
    let runs = Vec::from_iter(patches.iter().flat_map(|patch| patch.runs(UNCUT).map(|run| (patch.image, run))));
    let start = |&(image, run): &(usize, Run)| (image, run.row, run.col);
    let mut order = Vec::from_iter(0..runs.len());
    order.sort_unstable_by_key(|&index| start(&runs[index]));
    let mut parents = Vec::from_iter(0..runs.len());
    fn root(parents: &mut [usize], mut index: usize) -> usize {
        while parents[index] != index {
            parents[index] = parents[parents[index]];
            index = parents[index];
        }
        index
    }
    for (own, &(image, run)) in runs.iter().enumerate() {
        for row in [run.row - 1, run.row] {
            let end =
                order.partition_point(|&other| start(&runs[other]) <= (image, row, run.col + run.length as isize));
            for &other in order[..end].iter().rev() {
                let (other_image, near) = runs[other];
                if (other_image, near.row) != (image, row) || near.col + (near.length as isize) < run.col {
                    break;
                }
                if near.class == run.class {
                    let (a, b) = (root(&mut parents, own), root(&mut parents, other));
                    parents[a.max(b)] = a.min(b);
                }
            }
        }
    }
    let (mut numbers, mut count) = (Vec::with_capacity(runs.len()), 0);
    for index in 0..runs.len() {
        let root = root(&mut parents, index);
        numbers.push(if root == index { count } else { numbers[root] });
        count += u32::from(root == index);
    }
    let mut numbers = numbers.into_iter();
    patches.iter().map(|patch| numbers.by_ref().take(patch.runs(UNCUT).count()).collect()).collect()
}
