//! The folded network on the CPU: table rows are summed over each cell and then over windows, and the network's head
//! classifies the result.
//!
//! Eight hidden units, called a lane group, share a SIMD vector until their window sums are made. Sliding along a row
//! therefore takes one addition for all eight.

use std::sync::Arc;

use fearless_simd::{Level as InstructionSet, dispatch, f32x8, i32x8, prelude::*, u32x8};
use fearless_simd_macros::simd;
use ndarray::{ArrayView2, s};

use super::box_sum::{Coverage, share};
use super::cells;
use super::head::Head;
use super::lookups::{self, Tables};
use super::math::{Aligned, RUN, Run};
use super::positions::Positions;
use super::scores::{Place, Scores};
use super::transpose::square;
use crate::Rect;
use crate::compute::{Folded, Tile, UnitGroup};

/// The most cells across a strip, unless its margins would then be a large part of it. Narrower strips make no better
/// use of the cache.
const WIDEST: usize = 1024;
/// The units that share a vector.
const LANES: usize = 8;

/// A folded network, with its tables laid out for this back end.
pub struct FoldedScorer {
    folded: Arc<Folded>,
    tables: Tables,
}

impl FoldedScorer {
    pub fn new(folded: Arc<Folded>) -> Self {
        Self { tables: Tables::new(&folded), folded }
    }

    /// Scores the cells of `area`, which is in the tile's pixels.
    pub fn score(&self, instruction_set: InstructionSet, tile: &Tile, area: Rect, scores: &mut Scores) {
        let (folded, cell) = (&*self.folded, self.folded.cell);
        let taps = folded.lookups.iter().flat_map(|lookup| &lookup.taps);
        let positions = Positions::new(instruction_set, tile, &folded.planes, taps, area.grown(folded.window_reach()));
        let usable = positions.usable.as_ref().map(|usable| cells::count(instruction_set, usable.view(), cell));
        let mut head = Head::new(&folded.network.shape, &folded.network.weights);
        let (all, margin) = (Rect::of_size(area.height / cell, area.width / cell), folded.window_reach() / cell);
        let most = WIDEST.max(12 * margin);
        let width = all.width.div_ceil(all.width.div_ceil(most)).next_multiple_of(RUN);
        let mut indices = Aligned::zeros((width + 2 * margin) * cell * cell);
        for cells in all.tiles(all.height, width) {
            let mut strip = Strip::new(self, cells, usable.as_ref().map(|usable| usable.view()));
            for row in 0..cells.height + 2 * margin {
                let (corner, sums) = ((row * cell, cells.cols().start * cell), &mut strip.ring[row % (2 * margin + 2)]);
                let indices = &mut indices[..(cells.width + 2 * margin) * cell * cell];
                dispatch!(instruction_set, simd => lookups::add_up(simd, &self.tables, &positions, corner, indices, sums));
                dispatch!(instruction_set, simd => descend(simd, &mut strip, row, &mut head, scores));
            }
        }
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
        let (folded, lanes) = (&*scorer.folded, scorer.tables.lanes);
        let margin = folded.window_reach() / folded.cell;
        let (pitch, mut units) = (cells.width.next_multiple_of(RUN) + 2 * margin, 0);
        let group = |&UnitGroup { window, ref lanes }: &UnitGroup| {
            let (skip, width) = (margin - window / 2, cells.width + window - 1);
            let left = cells.cols().start + skip;
            let usable = usable.map(|usable| usable.slice_move(s![skip.., left..left + width]));
            let lane_group = |first: usize| {
                let (index, first_unit) = (first / LANES, units + first - lanes.start);
                let [scale, bias] = [&folded.scale, &folded.bias].map(|all| all.as_chunks().0[index]);
                LaneGroup { index, first_unit, scale, bias, columns: Aligned::zeros(pitch), running: [0; LANES] }
            };
            let lane_groups = lanes.clone().step_by(LANES).map(lane_group).collect();
            units += lanes.len();
            Group { window, coverage: Coverage::new(usable, folded.cell * folded.cell, window, width), lane_groups }
        };
        let zeros = Aligned::zeros(pitch * lanes);
        let ring = vec![zeros.clone(); 2 * margin + 2];
        Self {
            cells,
            margin,
            lane_groups: lanes / LANES,
            ring,
            zeros,
            groups: folded.groups.iter().map(group).collect(),
        }
    }
}

/// Moves every window down onto `row`. Once the widest is full, scores a row of cells.
#[simd]
fn descend<S: Simd>(simd: S, strip: &mut Strip, row: usize, head: &mut Head, scores: &mut Scores) {
    let Strip { cells, margin, lane_groups: stride, ref ring, ref zeros, ref mut groups } = *strip;
    let done = row.checked_sub(2 * margin);
    for start in (0..cells.width).step_by(RUN) {
        for Group { window, coverage, lane_groups } in groups.iter_mut() {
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
            for lane_group in lane_groups {
                assert!(lane_group.index < stride, "checked once, not for each cell");
                let changes = new.chunks_exact(stride).zip(old.chunks_exact(stride));
                for (column, (new, old)) in lane_group.columns[fresh.clone()].iter_mut().zip(changes) {
                    let (new, old) = (&new[lane_group.index], &old[lane_group.index]);
                    let change = i32x8::from_fn(simd, |at| new[at].into()) - i32x8::from_fn(simd, |at| old[at].into());
                    (i32x8::load_array_ref(simd, column) + change).store_array(column);
                }
                if done.is_some() {
                    lane_group.slide(simd, start, window, &coverage.factors()[start..], head.room());
                }
            }
        }
        if let Some(row) = done {
            let place = Place { row, col: cells.cols().start + start, count: RUN.min(cells.width - start) };
            head.score(simd.level(), scores, place);
        }
    }
}

impl LaneGroup {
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
            for (unit, &inputs) in units.iter_mut().zip(&square(inputs)) {
                f32x8::from_bits(inputs).store_slice(&mut unit.0[block * LANES..][..LANES]);
            }
        }
        running.store_array(&mut self.running);
    }
}
