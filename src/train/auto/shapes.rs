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
        for patch in patches {
            let (classes, width) = (patch.classes.as_slice().expect("labels are in standard layout"), patch.rect.width);
            for Run { row, col, length, class } in patch.runs(UNCUT) {
                let (row, col) = (row.abs_diff(patch.rect.top), col.abs_diff(patch.rect.left));
                let line = |row: usize| (row < patch.rect.height).then(|| &classes[row * width..][..width]);
                // Beyond the patch there is no class.
                let (mut same, mut labelled) = (0, 0);
                let beside = [col.wrapping_sub(1), col + length].map(|col| line(row)?.get(col..=col));
                let across = [row.wrapping_sub(1), row + 1].map(|row| line(row)?.get(col..col + length));
                for neighbours in beside.into_iter().chain(across).flatten() {
                    same += neighbours.iter().filter(|&&other| other == class).count() as u64;
                    labelled += neighbours.iter().filter(|&&other| other != NO_CLASS).count() as u64;
                }
                perimeters[usize::from(class)] += 2 * length as u64 + 2 - same;
                shared += labelled - same;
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

#[cfg(test)]
mod tests {
    use ndarray::{Array2, s};

    use super::*;
    use crate::Rect;

    #[test]
    fn widths_are_twice_the_area_over_the_perimeter_and_shared_borders_make_blocks() {
        let find = |classes: &Array2<u8>| {
            let pixels = [0, 1].map(|class| classes.iter().filter(|&&own| own == class).count() as u64);
            let patch = Patch { image: 0, rect: Rect::new(16, 32, 48, 48), classes: classes.clone(), scored: true };
            Shapes::find(&[patch], &pixels)
        };
        let mut classes = Array2::from_elem((48, 48), NO_CLASS);
        classes.slice_mut(s![..10, ..40]).fill(0);
        classes.slice_mut(s![10..48, 46..]).fill(1);
        let apart = find(&classes);
        assert_eq!((apart.are_blocks(), apart.list.len(), apart.widths), (false, 2, vec![8.0, 1.9]));
        assert!(find(&Array2::from_shape_fn((48, 48), |(row, _)| (row / 4 % 2) as u8)).are_blocks());
    }
}
