//! Exact branch-and-bound search for a pixel's nearest examples.
//!
//! The index only rules examples out, with a margin for rounding error. The rest are measured on the features
//! themselves, so the result equals that of a brute-force search.

use fearless_simd::{Level as InstructionSet, dispatch, f32x16, prelude::*};

use super::Knn;
use super::LANES;
use super::index::{Boxes, Index, PointBlock, STAGE};

/// Far more than the rounding error of a projection, as a share of the length projected.
const ROUNDING: f32 = 1e-4;

/// An example near the pixel. They are ordered by distance, and then by class.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Neighbour {
    squared_distance: f32,
    pub class: u8,
    example: u32,
}

/// Searches for one pixel after another. The last pixel's neighbours give the first bound, since adjacent pixels are
/// alike.
pub struct Search<'a> {
    knn: &'a Knn,
    index: &'a Index,
    count: usize,
    allowed: &'a dyn Fn(usize) -> bool,
    /// The scaled features, their coordinates by stage, and their distance from the mean.
    pixel: Vec<f32>,
    point: Vec<[f32; STAGE]>,
    length: f32,
    nearest: Vec<Neighbour>,
    /// No squared distance in the index that is larger than this can be a neighbour's.
    limit: f32,
    /// Nodes to visit: the squared distance to their box, their level (0 for a leaf), and their number in it.
    pending: Vec<(f32, u32, u32)>,
}

impl<'a> Search<'a> {
    /// A search for the `count` nearest among the examples that are `allowed`.
    pub fn new(knn: &'a Knn, count: usize, allowed: &'a dyn Fn(usize) -> bool) -> Self {
        let index = knn.index();
        let (pixel, point) = (vec![0.0; knn.scales.len()], vec![[0.0; STAGE]; index.axes.len()]);
        Self { knn, index, count, allowed, pixel, point, length: 0.0, nearest: vec![], limit: 0.0, pending: vec![] }
    }

    /// The neighbours of a pixel, nearest first.
    pub fn nearest(&mut self, instruction_set: InstructionSet, features: &[f32]) -> &[Neighbour] {
        dispatch!(instruction_set, simd => self.run(simd, features));
        &self.nearest
    }

    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, features: &[f32]) {
        self.project(simd, features);
        for at in 0..self.nearest.len() {
            self.nearest[at] = self.measure(simd, self.nearest[at].example);
        }
        self.nearest.sort_unstable_by(|a, b| a.partial_cmp(b).expect("distances are never NaN"));
        self.tighten();
        self.pending.push((0.0, self.index.levels.len() as u32, 0));
        while let Some((distance, level, node)) = self.pending.pop() {
            match level {
                _ if distance > self.limit => {}
                0 => self.visit_leaf(simd, node as usize),
                _ => self.visit_node(simd, level, node),
            }
        }
    }

    #[inline(always)]
    fn project<S: Simd>(&mut self, simd: S, features: &[f32]) {
        for ((scaled, value), scale) in self.pixel.iter_mut().zip(features).zip(&self.knn.scales) {
            *scaled = value * scale;
        }
        self.length = squared_distance(simd, &self.pixel, &self.index.mean).sqrt();
        for (point, axes) in self.point.iter_mut().zip(&self.index.axes) {
            let mut sum = f32x16::splat(simd, 0.0);
            for ((value, mean), weights) in self.pixel.iter().zip(&self.index.mean).zip(axes) {
                sum += f32x16::load_array_ref(simd, weights) * (value - mean);
            }
            sum.store_array(point);
        }
    }

    #[inline(always)]
    fn visit_node<S: Simd>(&mut self, simd: S, level: u32, node: u32) {
        let distances = to_boxes(simd, &self.index.levels[level as usize - 1][node as usize], &self.point[0]);
        let first = self.pending.len();
        for lane in lanes(distances.simd_le(self.limit).to_bitmask()) {
            self.pending.push((distances[lane], level - 1, node * LANES as u32 + lane as u32));
        }
        // Visiting the nearest boxes first shrinks the bound fastest. Among leaves, sorting costs more than it saves
        // once there is a bound.
        if level > 1 || self.nearest.len() < self.count {
            self.pending[first..].sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        }
    }

    #[inline(always)]
    fn visit_leaf<S: Simd>(&mut self, simd: S, leaf: usize) {
        let mut distances = f32x16::splat(simd, 0.0);
        for (leaves, point) in self.index.leaves.iter().zip(&self.point) {
            distances += to_points(simd, &leaves[leaf], point);
            if distances.simd_le(self.limit).all_false() {
                return;
            }
        }
        for lane in lanes(distances.simd_le(self.limit).to_bitmask()) {
            let example = self.index.order[leaf * LANES + lane];
            if distances[lane] <= self.limit && (self.allowed)(example as usize) {
                self.offer(self.measure(simd, example));
            }
        }
    }

    #[inline(always)]
    fn measure<S: Simd>(&self, simd: S, example: u32) -> Neighbour {
        let features = &self.knn.examples[example as usize * self.pixel.len()..][..self.pixel.len()];
        let squared_distance = squared_distance(simd, &self.pixel, features).min(f32::MAX);
        Neighbour { squared_distance, class: self.knn.classes[example as usize], example }
    }

    #[inline(always)]
    fn offer(&mut self, neighbour: Neighbour) {
        if self.nearest.get(self.count - 1).is_some_and(|last| neighbour >= *last) {
            return;
        }
        let place = self.nearest.partition_point(|other| *other < neighbour);
        if self.nearest.get(place) != Some(&neighbour) {
            self.nearest.insert(place, neighbour);
            self.nearest.truncate(self.count);
            self.tighten();
        }
    }

    /// Sets the search bound from the kth neighbour so far. It stays finite, so the unused lanes at infinity never
    /// pass.
    #[inline(always)]
    fn tighten(&mut self) {
        let radius = self.nearest.get(self.count - 1).map_or(f32::MAX, |last| last.squared_distance.sqrt());
        self.limit = (radius + ROUNDING * (radius + self.length)).powi(2).min(f32::MAX);
    }
}

/// The lanes that a mask's bits stand for.
#[inline(always)]
fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    (0..mask.count_ones()).map(move |_| {
        let lane = mask.trailing_zeros() as usize % LANES;
        mask &= mask - 1;
        lane
    })
}

#[inline(always)]
fn to_boxes<S: Simd>(simd: S, boxes: &Boxes, point: &[f32; STAGE]) -> f32x16<S> {
    let mut sums = [f32x16::splat(simd, 0.0); 2];
    for (axis, &value) in point.iter().enumerate() {
        let gap = boxes.high.axis(simd, axis).min(value).max(boxes.low.axis(simd, axis)) - value;
        sums[axis % 2] = gap.mul_add(gap, sums[axis % 2]);
    }
    sums[0] + sums[1]
}

#[inline(always)]
fn to_points<S: Simd>(simd: S, block: &PointBlock, point: &[f32; STAGE]) -> f32x16<S> {
    let mut sums = [f32x16::splat(simd, 0.0); 4];
    for (axis, &value) in point.iter().enumerate() {
        let gap = block.axis(simd, axis) - value;
        sums[axis % 4] = gap.mul_add(gap, sums[axis % 4]);
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

#[inline(always)]
fn squared_distance<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sum = f32x16::splat(simd, 0.0);
    for (a, b) in a.iter().zip(b) {
        let gap = f32x16::load_array_ref(simd, a) - f32x16::load_array_ref(simd, b);
        sum = gap.mul_add(gap, sum);
    }
    a_rest.iter().zip(b_rest).fold(sum.reduce_sum(), |sum, (a, b)| sum + (a - b) * (a - b))
}
