//! The folded network's tables, and their sums over each cell.

use super::buffer::Buffer;
use super::context::Context;
use super::job::Job;
use super::packed::I16X8_BYTES;
use super::plane::Plane;
use super::shader::{LOOP_BUDGET, Shader, Source, shared, wgsl};
use crate::compute::Folded;
use crate::{Rect, Result};

const THREADS: usize = 256;
/// Lane groups that are read together: one cache line.
const LINE: usize = 8;

shared! {
    struct Share { first: i32, layers: i32, counts: i32 }
}

/// The stage from levels to cell sums.
pub(super) struct Cells {
    shader: Shader,
    lookups: Buffer,
    /// All the tables, for each run of `lane_groups` lane groups.
    tables: Vec<Buffer>,
    lane_groups: usize,
    layers: usize,
    /// The cells of one workgroup.
    run: usize,
}

impl Cells {
    pub fn new(context: &Context, folded: &Folded) -> Result<Self> {
        let (layers, lookups) = (folded.lanes() / 8, folded.lookups.len());
        let rows: usize = folded.lookups.iter().map(|lookup| lookup.table.len() / folded.lanes()).sum();
        let most = (context.largest_buffer() / (rows * I16X8_BYTES)).clamp(1, LINE);
        let lane_groups = layers.div_ceil(layers.div_ceil(most));
        let run = (THREADS / lane_groups).min(context.workgroup_memory() / 4 / lookups).max(1);
        if folded.cell.pow(2) * (lookups + 6 * (lookups * run).div_ceil(THREADS) + 10) > LOOP_BUDGET {
            return Err(context.too_small());
        }
        let source = Source::new("sum_cells")
            .with(wgsl!("level_planes"))
            .with(wgsl!("lookups"))
            .constant("THREADS", THREADS)
            .constant("CELL", folded.cell)
            .constant("CELLS", run)
            .constant("LOOKUPS", lookups)
            .constant("LANE_GROUPS", lane_groups);
        let tables =
            (0..layers).step_by(lane_groups).map(|first| context.table(&packed(folded, first..first + lane_groups)));
        let (tables, lookups) = (tables.collect::<Result<_>>()?, context.table(&taps(folded))?);
        Ok(Self { shader: context.compile(source)?, lookups, tables, lane_groups, layers, run })
    }

    /// The sums of the cells of `area`, and if `masked` their numbers of usable positions.
    pub fn run(&self, job: &mut Job, levels: &Plane, area: Rect, masked: bool) -> (Plane, Plane) {
        let (cells, coverage) = (job.plane(area, self.layers, I16X8_BYTES), job.plane(area, masked.into(), 4));
        for (table, first) in self.tables.iter().zip((0..).step_by(self.lane_groups)) {
            job.dispatch(&self.shader)
                .uniform("share", Share { first, layers: self.layers as i32, counts: (masked && first == 0).into() })
                .plane("levels", levels)
                .buffer("lookups", &self.lookups)
                .buffer("table", table)
                .plane("cells", &cells)
                .buffer("coverage", &coverage.buffer)
                .workgroups([area.width.div_ceil(self.run), area.height, 1]);
        }
        (cells, coverage)
    }
}

/// Some lane groups of every row of every table, packed as `plane.wgsl` says. Those past the last are zeros.
fn packed(folded: &Folded, lane_groups: std::ops::Range<usize>) -> Vec<[i32; 4]> {
    let pack =
        |lanes: &[i16; 8]| std::array::from_fn(|at| i32::from(lanes[at]).wrapping_add(i32::from(lanes[at + 4]) << 16));
    let rows = folded.lookups.iter().flat_map(|lookup| lookup.table.chunks_exact(folded.lanes()));
    rows.flat_map(|row| {
        lane_groups.clone().map(move |lane_group| row.as_chunks().0.get(lane_group).map_or([0; 4], pack))
    })
    .collect()
}

/// The `lookups` of `cells.wgsl`. A lookup with fewer than four taps repeats its first, at stride 0.
fn taps(folded: &Folded) -> Vec<[i32; 4]> {
    let (mut entries, mut start) = (Vec::new(), 0);
    for lookup in &folded.lookups {
        entries.push([start as i32, 0, 0, 0]);
        entries.extend((0..4).map(|corner| {
            let (tap, stride) = lookup.taps.get(corner).map_or((&lookup.taps[0], 0), |tap| (tap, tap.stride));
            [tap.plane as i32, tap.row as i32, tap.col as i32, stride as i32]
        }));
        start += lookup.table.len() / folded.lanes();
    }
    entries
}
