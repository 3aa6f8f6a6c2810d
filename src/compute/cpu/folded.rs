//! The folded network on the CPU: table rows are summed over each cell and then over windows, and the network's head
//! classifies the result.
//!
//! Eight hidden units, called a lane group, share a SIMD vector until their window sums are made. Sliding along a row
//! therefore takes one addition for all eight.

use std::slice::ChunksExact;
use std::sync::Arc;

use fearless_simd::{Level as InstructionSet, dispatch, f32x8, i32x8, prelude::*, u32x8};
use fearless_simd_macros::simd;
use ndarray::{ArrayView2, s};

use super::box_sum::{Coverage, share};
use super::cells;
use super::head::Head;
use super::lookups::{self, Tables};
use super::math::{Aligned, RUN, Run};
use super::mirrored;
use super::positions::{self, Offsets, Positions};
use super::scores::{Place, Scores};
use super::transpose::square;
use crate::compute::{Folded, Tile, UnitGroup};
use crate::{Rect, buffers};

/// The bytes of cell sums that a strip keeps, chosen to fit a core's L2 cache. A strip is wider only if its margins would
/// otherwise be a large part of it.
const CACHE: usize = 768 << 10;
/// The most cells across a strip whose sums would allow more.
const WIDEST: usize = 1024;
/// The units that share a vector.
const LANES: usize = 8;

/// A folded network, with its tables laid out for this back end. The network that detects novelty runs in the same
/// pass, since it reads the same levels.
pub struct FoldedScorer {
    /// The classifier, and then any detector.
    networks: Vec<Arc<Folded>>,
    /// Whether the detector is [halved](mirrored::halved).
    is_halved: bool,
    tables: Tables,
    offsets: Offsets,
}

impl FoldedScorer {
    pub fn new(classifier: &Arc<Folded>, detector: Option<&Arc<Folded>>) -> Self {
        let halved = detector.and_then(|detector| mirrored::halved(detector)).map(Arc::new);
        let networks = Vec::from_iter([classifier].into_iter().chain(halved.as_ref().or(detector)).cloned());
        let tables = Tables::new(&Vec::from_iter(networks.iter().map(|network| &**network)));
        let offsets = Offsets::of(classifier.lookups.iter().flat_map(|lookup| &lookup.taps));
        Self { networks, is_halved: halved.is_some(), tables, offsets }
    }

    /// Scores the cells of `area`, which is in the tile's pixels.
    pub fn score(&self, instruction_set: InstructionSet, tile: &Tile, area: Rect, scores: &mut Scores) {
        let (folded, cell) = (&*self.networks[0], self.networks[0].cell);
        let (covered, levels) = (area.grown(folded.window_reach()), (&folded.planes[..], &self.offsets));
        let usable = positions::usable(instruction_set, tile, &self.offsets, covered);
        let counts = usable.as_ref().map(|usable| cells::count(instruction_set, usable.view(), cell));
        let mut positions = Positions::new(instruction_set, tile, levels, covered, usable.as_ref().map(|it| it.view()));
        let mut heads =
            Vec::from_iter(self.networks.iter().map(|it| Head::new(&it.network.shape, &it.network.weights)));
        heads[1..].iter_mut().for_each(|detector| detector.takes_magnitudes = self.is_halved);
        let (all, margin) = (Rect::of_size(area.height / cell, area.width / cell), folded.window_reach() / cell);
        let column_bytes = (2 * margin + 2) * self.tables.lanes * size_of::<i16>();
        let most = (CACHE / column_bytes).clamp(RUN, WIDEST).max(12 * margin);
        let width = all.width.div_ceil(all.width.div_ceil(most)).next_multiple_of(RUN);
        let mut indices = Aligned::zeros((width + 2 * margin) * cell * cell);
        for cells in all.tiles(all.height, width) {
            let mut strip = Strip::new(self, cells, counts.as_ref().map(|counts| counts.view()));
            for row in 0..cells.height + 2 * margin {
                let (corner, sums) = ((row * cell, cells.cols().start * cell), &mut strip.ring[row % (2 * margin + 2)]);
                let pixels = Rect::new(corner.0 as isize, corner.1 as isize, cell, (cells.width + 2 * margin) * cell);
                positions.load(pixels);
                let indices = &mut indices[..pixels.area()];
                dispatch!(instruction_set, simd => lookups::add_up(simd, &self.tables, &positions, corner, indices, sums));
                dispatch!(instruction_set, simd => descend(simd, &mut strip, row, &mut heads, scores));
            }
        }
        drop(positions);
        [usable, counts].into_iter().for_each(buffers::recycle);
    }
}

/// The sliding state of one vertical strip of cells.
struct Strip<'a> {
    cells: Rect,
    /// The cells around the strip that its widest window reaches.
    margin: usize,
    /// The groups of eight lanes in a cell.
    lane_groups: usize,
    /// The latest rows of cell sums, with room for whole runs.
    ring: Vec<Aligned<i16>>,
    /// A row of zeros, which is subtracted as the leaving row until a window has reached its full height.
    zeros: Aligned<i16>,
    groups: Vec<Group<'a>>,
}

/// The hidden units whose features are counted over the same window.
struct Group<'a> {
    /// Which network they belong to.
    network: usize,
    window: usize,
    coverage: Coverage<'a>,
    lane_groups: Vec<LaneGroup>,
}

/// Up to eight units.
struct LaneGroup {
    /// The index of this lane group, and the index of its first unit among the network's hidden units.
    index: usize,
    first_unit: usize,
    scale: [f32; LANES],
    bias: [f32; LANES],
    /// The sums down each column of the windows.
    columns: Aligned<[i32; LANES]>,
    /// The sum of the next window, but for its last column.
    running: [i32; LANES],
}

impl<'a> Strip<'a> {
    fn new(scorer: &'a FoldedScorer, cells: Rect, usable: Option<ArrayView2<'a, u8>>) -> Self {
        let (classifier, lanes) = (&*scorer.networks[0], scorer.tables.lanes);
        let margin = classifier.window_reach() / classifier.cell;
        let (pitch, mut groups, mut first_lane) = (cells.width.next_multiple_of(RUN) + 2 * margin, Vec::new(), 0);
        for (network, folded) in scorer.networks.iter().enumerate() {
            let mut units = 0;
            for &UnitGroup { window, ref lanes } in &folded.groups {
                let (skip, width) = (margin - window / 2, cells.width + window - 1);
                let left = cells.cols().start + skip;
                let usable = usable.map(|usable| usable.slice_move(s![skip.., left..left + width]));
                let lane_group = |first: usize| {
                    let (index, first_unit) = ((first_lane + first) / LANES, units + first - lanes.start);
                    let [scale, bias] = [&folded.scale, &folded.bias].map(|all| all.as_chunks().0[first / LANES]);
                    LaneGroup { index, first_unit, scale, bias, columns: Aligned::zeros(pitch), running: [0; LANES] }
                };
                let lane_groups = lanes.clone().step_by(LANES).map(lane_group).collect();
                units += lanes.len();
                let coverage = Coverage::new(usable, folded.cell * folded.cell, window, width);
                groups.push(Group { network, window, coverage, lane_groups });
            }
            first_lane += folded.lanes();
        }
        let zeros = Aligned::zeros(pitch * lanes);
        let ring = vec![zeros.clone(); 2 * margin + 2];
        Self { cells, margin, lane_groups: lanes / LANES, ring, zeros, groups }
    }
}

/// Moves every window down onto `row`. Once the widest is full, scores a row of cells.
#[simd]
fn descend<S: Simd>(simd: S, strip: &mut Strip, row: usize, heads: &mut [Head], scores: &mut Scores) {
    let Strip { cells, margin, lane_groups: stride, ref ring, ref zeros, ref mut groups } = *strip;
    let done = row.checked_sub(2 * margin);
    for start in (0..cells.width).step_by(RUN) {
        for Group { network, window, coverage, lane_groups } in groups.iter_mut() {
            // A narrower window starts later, and runs behind the newest row.
            let (window, skip) = (*window, margin - *window / 2);
            let Some(filled) = (row + window - 1).checked_sub(2 * margin) else { continue };
            let leaving = filled.checked_sub(window).map_or(zeros, |old| &ring[(skip + old) % ring.len()]);
            let entering = &ring[(skip + filled) % ring.len()];
            if start == 0 && done.is_some() {
                coverage.next(simd, share);
            }
            let fresh = if start == 0 { 0 } else { start + window - 1 }..start + window - 1 + RUN;
            let [new, old] =
                [entering, leaving].map(|row| &row.as_chunks::<LANES>().0[(skip + fresh.start) * stride..]);
            let units = heads[*network].room();
            for lane_group in lane_groups {
                assert!(lane_group.index < stride, "checked once, not for each cell");
                if window == 1 {
                    lane_group.copy(simd, new.chunks_exact(stride), &coverage.factors()[start..], units);
                    continue;
                }
                let changes = new.chunks_exact(stride).zip(old.chunks_exact(stride));
                for (column, (new, old)) in lane_group.columns[fresh.clone()].iter_mut().zip(changes) {
                    let (new, old) = (&new[lane_group.index], &old[lane_group.index]);
                    let change = i32x8::from_fn(simd, |at| new[at].into()) - i32x8::from_fn(simd, |at| old[at].into());
                    (i32x8::load_array_ref(simd, column) + change).store_array(column);
                }
                if done.is_some() {
                    lane_group.slide(simd, start, window, &coverage.factors()[start..], units);
                }
            }
        }
        if let Some(row) = done {
            let place = Place { row, col: cells.cols().start + start, count: RUN.min(cells.width - start) };
            heads[0].score(simd.level(), scores, place);
            heads[1..].iter_mut().for_each(|detector| detector.detect(simd.level(), scores, place));
        }
    }
}

impl LaneGroup {
    /// Writes its units' inputs for a run of windows that are single cells.
    #[inline(always)]
    fn copy<S: Simd>(&self, simd: S, mut cells: ChunksExact<[i16; LANES]>, factors: &[f32], units: &mut [Run]) {
        let units = &mut units[self.first_unit..][..LANES];
        let (scale, bias) = (f32x8::load_array(simd, self.scale), f32x8::load_array(simd, self.bias));
        for (block, factors) in factors[..RUN].as_chunks::<LANES>().0.iter().enumerate() {
            let mut inputs = [u32x8::splat(simd, 0); LANES];
            for (input, &factor) in inputs.iter_mut().zip(factors) {
                let cell = &cells.next().expect("rows have room for whole runs")[self.index];
                let sums = i32x8::from_fn(simd, |at| cell[at].into());
                *input = (sums.to_float::<f32x8<S>>() * factor).mul_add(scale, bias).to_bits();
            }
            store_block(inputs, block, units);
        }
    }

    /// Writes its units' inputs for the run of windows from column `start`.
    #[inline(always)]
    fn slide<S: Simd>(&mut self, simd: S, start: usize, window: usize, factors: &[f32], units: &mut [Run]) {
        let mut running = i32x8::load_array(simd, if start == 0 { [0; LANES] } else { self.running });
        for column in &self.columns[..if start == 0 { window - 1 } else { 0 }] {
            running += i32x8::load_array_ref(simd, column);
        }
        let units = &mut units[self.first_unit..][..LANES];
        let (scale, bias) = (f32x8::load_array(simd, self.scale), f32x8::load_array(simd, self.bias));
        let [firsts, lasts] = [start, start + window - 1].map(|col| self.columns[col..][..RUN].as_chunks::<LANES>().0);
        let blocks = firsts.iter().zip(lasts).zip(factors.as_chunks::<LANES>().0);
        for (block, ((firsts, lasts), factors)) in blocks.enumerate() {
            let mut inputs = [u32x8::splat(simd, 0); LANES];
            for (((input, first), last), &factor) in inputs.iter_mut().zip(firsts).zip(lasts).zip(factors) {
                running += i32x8::load_array_ref(simd, last);
                *input = (running.to_float::<f32x8<S>>() * factor).mul_add(scale, bias).to_bits();
                running -= i32x8::load_array_ref(simd, first);
            }
            store_block(inputs, block, units);
        }
        running.store_array(&mut self.running);
    }
}

/// Transposes the inputs of eight cells, so that each unit's lie side by side in its run.
#[inline(always)]
fn store_block<S: Simd>(inputs: [u32x8<S>; LANES], block: usize, units: &mut [Run]) {
    for (unit, &inputs) in units.iter_mut().zip(&square(inputs)) {
        f32x8::from_bits(inputs).store_slice(&mut unit.0[block * LANES..][..LANES]);
    }
}
