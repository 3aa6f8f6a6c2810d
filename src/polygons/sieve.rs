//! The sieve filter, which merges each patch below the minimum area into the neighbour with the longest shared border.
//!
//! A first pass does connected-component labelling on runs, with union-find, and builds the region adjacency graph of
//! the small patches. They are merged in that graph, smallest first. A second pass meets the labels in the same order
//! as the first, so it needs only the final class of each. No pixels are kept between the two.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::arena::{Arena, NONE};
use super::rows::{Run, push_run};
use super::sizes::PixelSizes;
use crate::class::NO_CLASS;
use crate::{Engine, Result};

/// The slots of the cache that finds the border between two labels, as a power of two.
const RECENT_BITS: u32 = 14;

/// A label, which starts at each run that has no pixel of its class above it. The first label of a patch is the root
/// of its union-find tree, and holds the totals.
#[derive(Clone, Copy)]
struct Label {
    parent: u32,
    area: f32,
    /// Any entry of the patch's circular list of sides.
    sides: u32,
    class: u8,
}

/// Some pixel edges between two patches. Side `2 * index + k` belongs to `labels[k]`, and `next[k]` continues its list.
#[derive(Clone, Copy)]
struct Border {
    labels: [u32; 2],
    next: [u32; 2],
    length: u32,
}

/// The first pass.
pub struct PatchGraph {
    min_area: f32,
    sizes: PixelSizes,
    labels: Arena<Label>,
    borders: Arena<Border>,
    /// A direct-mapped cache of borders by their labels. A miss only splits a border in two.
    recent: Vec<u32>,
    /// The row above, and the label of each of its runs.
    above: (Vec<Run>, Vec<u32>),
}

impl PatchGraph {
    /// `min_area` is in the unit of `sizes`.
    pub fn new(min_area: f64, sizes: PixelSizes) -> Self {
        let (labels, borders, recent) = (Arena::new(), Arena::new(), vec![NONE; 1 << RECENT_BITS]);
        Self { min_area: min_area as f32, sizes, labels, borders, recent, above: Default::default() }
    }

    /// The memory that it holds, and will need for [`merge`](Self::merge).
    pub fn bytes(&self) -> usize {
        self.labels.bytes() + self.borders.bytes() + self.labels.len() as usize * size_of::<(u32, u32)>()
    }

    pub fn add_row(&mut self, row: usize, runs: &[Run]) {
        self.sizes.move_to(row);
        let (mut above, above_labels) = std::mem::take(&mut self.above);
        let mut labels = Vec::with_capacity(runs.len());
        for (run, touching) in with_runs_above(runs, &above) {
            if run.class == NO_CLASS {
                labels.push(NONE);
                continue;
            }
            let mut label = NONE;
            for index in touching.clone().filter(|&index| above[index].class == run.class) {
                let root = self.find(above_labels[index]);
                label = if label == NONE { root } else { self.union(label, root) };
            }
            if label == NONE {
                label = self.labels.push(Label { parent: self.labels.len(), area: 0.0, sides: NONE, class: run.class });
            }
            self.labels[label].area += self.sizes.of(run.columns()) as f32;
            for index in touching.filter(|&index| above[index].class != run.class) {
                let length = run.end.min(above[index].end) - run.start.max(above[index].start);
                self.add_border(label, above_labels[index], length);
            }
            self.add_border(label, labels.last().copied().unwrap_or(NONE), 1);
            labels.push(label);
        }
        runs.clone_into(&mut above);
        self.above = (above, labels);
    }

    /// Merges the small patches, smallest first. One that touches no other patch stays as it is.
    pub fn merge(mut self, engine: &Engine) -> Result<Sieve> {
        // The bits of positive floats sort as the floats do.
        let entry = |graph: &Self, label: u32| Reverse((graph.labels[label].area.to_bits(), label));
        let is_waiting = |graph: &Self, label: u32| graph.labels[label].parent == label && graph.is_small(label);
        let mut queue = BinaryHeap::with_capacity(self.labels.len() as usize);
        queue.extend((0..self.labels.len()).filter(|&label| is_waiting(&self, label)).map(|label| entry(&self, label)));
        let mut neighbours = Vec::new();
        while let Some(popped @ Reverse((_, patch))) = queue.pop() {
            if queue.len().is_multiple_of(1 << 16) {
                engine.advance(0)?;
            }
            // A patch that has grown since it was queued has a later entry.
            if !is_waiting(&self, patch) || popped != entry(&self, patch) {
                continue;
            }
            self.list_neighbours(patch, &mut neighbours);
            // Of equally long borders the larger patch wins, and then the one that starts first.
            let rank = |&&(label, length): &&(u32, u64)| (length, self.labels[label].area.to_bits(), Reverse(label));
            let Some(&(chosen, _)) = neighbours.iter().max_by_key(rank) else { continue };
            // With its new class, it also links all its other neighbours of that class.
            let (class, mut merged) = (self.labels[chosen].class, patch);
            for &(neighbour, _) in &neighbours {
                if self.labels[neighbour].class == class {
                    merged = self.union(merged, neighbour);
                }
            }
            self.labels[merged].class = class;
            queue.extend(self.is_small(merged).then(|| entry(&self, merged)));
        }
        drop(queue);
        let mut patches = vec![0; usize::from(NO_CLASS)];
        let classes = Vec::from_iter((0..self.labels.len()).map(|label| {
            let root = self.find(label);
            patches[usize::from(self.labels[root].class)] += u64::from(root == label);
            self.labels[root].class
        }));
        Ok(Sieve { patches, classes: classes.into_iter(), above: Default::default(), sieved: Vec::new() })
    }

    /// Fills `neighbours` with each patch that touches this one, and the length of their border.
    fn list_neighbours(&mut self, patch: u32, neighbours: &mut Vec<(u32, u64)>) {
        neighbours.clear();
        let first = self.labels[patch].sides;
        let mut side = first;
        while side != NONE {
            let (border, own) = (self.borders[side / 2], side as usize % 2);
            let other = self.find(border.labels[1 - own]);
            neighbours.extend((other != patch).then_some((other, border.length.into())));
            side = if border.next[own] == first { NONE } else { border.next[own] };
        }
        neighbours.sort_unstable();
        neighbours.dedup_by(|later, earlier| {
            let is_same = later.0 == earlier.0;
            earlier.1 += if is_same { later.1 } else { 0 };
            is_same
        });
    }

    /// Notes `length` pixel edges between a root and another label. Borders between two large patches are not needed.
    #[inline]
    fn add_border(&mut self, root: u32, other: u32, length: u32) {
        if other == NONE {
            return;
        }
        let other = self.find(other);
        if !self.is_small(root) && !self.is_small(other) {
            return;
        }
        let labels = [root.min(other), root.max(other)];
        let hash = (u64::from(labels[0]) << 32 | u64::from(labels[1])).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = &mut self.recent[(hash >> (64 - RECENT_BITS)) as usize];
        if *slot != NONE && self.borders[*slot].labels == labels {
            self.borders[*slot].length = self.borders[*slot].length.saturating_add(length);
            return;
        }
        let sides = [0, 1].map(|own| 2 * self.borders.len() + own);
        *slot = self.borders.push(Border { labels, next: sides, length });
        self.add_sides(labels[0], sides[0]);
        self.add_sides(labels[1], sides[1]);
    }

    /// Splices a circular list of sides into a root's own.
    fn add_sides(&mut self, root: u32, sides: u32) {
        let own = self.labels[root].sides;
        if own == NONE {
            self.labels[root].sides = sides;
        } else if sides != NONE {
            let after = [own, sides].map(|side| self.borders[side / 2].next[side as usize % 2]);
            self.borders[own / 2].next[own as usize % 2] = after[1];
            self.borders[sides / 2].next[sides as usize % 2] = after[0];
        }
    }

    #[inline]
    fn is_small(&self, root: u32) -> bool {
        self.labels[root].area < self.min_area
    }

    /// The root of a label, with path halving.
    #[inline]
    fn find(&mut self, mut label: u32) -> u32 {
        while self.labels[label].parent != label {
            let grandparent = self.labels[self.labels[label].parent].parent;
            self.labels[label].parent = grandparent;
            label = grandparent;
        }
        label
    }

    /// Makes one patch of two roots, and returns its root.
    fn union(&mut self, a: u32, b: u32) -> u32 {
        let (root, child) = (a.min(b), a.max(b));
        if root != child {
            let Label { area, sides, .. } = self.labels[child];
            self.labels[child].parent = root;
            self.labels[root].area += area;
            self.add_sides(root, sides);
        }
        root
    }
}

/// The second pass.
pub struct Sieve {
    /// How many patches of each class are left.
    pub patches: Vec<u64>,
    /// The final class of each label that is still to come.
    classes: std::vec::IntoIter<u8>,
    /// The row above as it was read, and the final class of each of its runs.
    above: (Vec<Run>, Vec<u8>),
    sieved: Vec<Run>,
}

impl Sieve {
    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        self.classes.len()
    }

    /// The next row, with its small patches merged.
    pub fn apply(&mut self, runs: &[Run]) -> &[Run] {
        let (above, above_classes) = &mut self.above;
        let classes = with_runs_above(runs, above).map(|(run, mut touching)| {
            if run.class == NO_CLASS {
                return NO_CLASS;
            }
            let inherited = touching.find(|&index| above[index].class == run.class).map(|index| above_classes[index]);
            inherited.or_else(|| self.classes.next()).unwrap_or(run.class)
        });
        *above_classes = classes.collect();
        runs.clone_into(above);
        self.sieved.clear();
        runs.iter().zip(&*above_classes).for_each(|(run, &class)| push_run(&mut self.sieved, Run { class, ..*run }));
        &self.sieved
    }
}

/// Each run of a row, with the indices of the runs above that share an edge with it.
#[inline]
fn with_runs_above<'a>(runs: &'a [Run], above: &'a [Run]) -> impl Iterator<Item = (&'a Run, Range<usize>)> {
    let mut next = 0;
    runs.iter().map(move |run| {
        let first = next;
        while next < above.len() && above[next].end <= run.end {
            next += 1;
        }
        (run, first..next + usize::from(above.get(next).is_some_and(|straddling| straddling.start < run.end)))
    })
}
