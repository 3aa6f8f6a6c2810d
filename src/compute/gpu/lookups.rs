//! The folded network's table look-ups, summed over each cell.

use std::fmt::Write;

use super::buffer::Buffer;
use super::context::Context;
use super::job::Job;
use super::packed::I16X8_BYTES;
use super::plane::Plane;
use super::shader::{LOOP_BUDGET, Shader, Source, shared, wgsl};
use crate::compute::Folded;
use crate::{Rect, Result};

/// The most lane groups that are read together. A lane group is eight 16-bit numbers, so these fill one cache line.
const LINE: usize = 8;
/// Roughly the operations that one look-up takes for each lane group.
const LOOKUP_OPERATIONS: usize = 12;

shared! {
    struct TablePart { first: i32, layers: i32, writes_coverage: i32 }
}

/// The stage that looks up table rows by grey level, and sums them over each cell.
pub(super) struct Cells {
    shader: Shader,
    /// All the tables end to end, cut by columns into parts of `lane_groups` lane groups.
    parts: Vec<Buffer>,
    lane_groups: usize,
    layers: usize,
    /// The cells of one workgroup.
    run: usize,
    /// The look-ups for one cell.
    cell_lookups: usize,
}

impl Cells {
    pub fn new(context: &Context, folded: &Folded) -> Result<Self> {
        let (layers, lookups, threads) = (folded.lanes() / 8, folded.lookups.len(), context.workgroup);
        let rows = 1 + folded.lookups.iter().map(|lookup| lookup.table.len() / folded.lanes()).sum::<usize>();
        let most = (context.largest_buffer() / (rows * I16X8_BYTES)).clamp(1, LINE);
        let lane_groups = layers.div_ceil(layers.div_ceil(most));
        let cell_lookups = folded.cell.pow(2) * lookups;
        let run = threads.min(context.workgroup_memory() / 4 / lookups) / folded.cell.pow(2);
        if run == 0 || (run * lane_groups).div_ceil(threads) * 3 * cell_lookups > LOOP_BUDGET {
            return Err(context.too_small());
        }
        let source = Source::new("sum_cells")
            .with(wgsl!("level_planes"))
            .with(wgsl!("lookups"))
            .with(&find_rows(folded))
            .constant("THREADS", threads)
            .constant("CELL", folded.cell)
            .constant("CELLS", run)
            .constant("LOOKUPS", lookups)
            .constant("LANE_GROUPS", lane_groups);
        let part = |first| context.table(&packed(folded, first..first + lane_groups));
        let parts = (0..layers).step_by(lane_groups).map(part).collect::<Result<_>>()?;
        Ok(Self { shader: context.compile(source)?, parts, lane_groups, layers, run, cell_lookups })
    }

    /// The sums of the cells of `area`, and if `masked` their numbers of usable positions.
    pub fn run(&self, job: &mut Job, levels: &Plane, area: Rect, masked: bool) -> (Plane, Plane) {
        let (cells, coverage) = (job.plane(area, self.layers, I16X8_BYTES), job.plane(area, masked.into(), 4));
        for (table, first) in self.parts.iter().zip((0..).step_by(self.lane_groups)) {
            let writes_coverage = (masked && first == 0).into();
            job.dispatch(&self.shader)
                .uniform("part", TablePart { first, layers: self.layers as i32, writes_coverage })
                .plane("levels", levels)
                .buffer("table", table)
                .plane("cells", &cells)
                .buffer("coverage", &coverage.buffer)
                .costing(LOOKUP_OPERATIONS * area.area() * self.cell_lookups * self.lane_groups)
                .workgroups([area.width.div_ceil(self.run), area.height, 1]);
        }
        (cells, coverage)
    }
}

/// Packs some columns of the tables, as `plane.wgsl` describes. The result has a row of zeros and then every row of
/// every table, each reduced to these `lane_groups`. Lane groups past the end of a row are zeros.
fn packed(folded: &Folded, lane_groups: std::ops::Range<usize>) -> Vec<[i32; 4]> {
    let pack =
        |lanes: &[i16; 8]| std::array::from_fn(|at| i32::from(lanes[at]).wrapping_add(i32::from(lanes[at + 4]) << 16));
    let rows = folded.lookups.iter().flat_map(|lookup| lookup.table.chunks_exact(folded.lanes()));
    let groups_of =
        |row: &'_ [i16]| Vec::from_iter(lane_groups.clone().map(|at| row.as_chunks().0.get(at).map_or([0; 4], pack)));
    std::iter::once(&[][..]).chain(rows).flat_map(groups_of).collect()
}

/// The function `find_rows` of `lookups.wgsl`, as straight-line code.
fn find_rows(folded: &Folded) -> String {
    let mut text = "fn find_rows(row: i32, col: i32, position: i32) -> bool {\nvar highest = 0u;\n".to_owned();
    let mut start = 1;
    for (number, lookup) in folded.lookups.iter().enumerate() {
        let _ = writeln!(text, "{{ var index = {start}u;");
        for tap in &lookup.taps {
            let level = format!("level_at({}, row + ({}), col + ({}))", tap.plane, tap.row, tap.col);
            let _ = writeln!(
                text,
                "{{ let level = {level}; index += level * {}; highest = max(highest, level); }}",
                tap.stride
            );
        }
        let _ = writeln!(text, "rows[{number} * POSITIONS + position] = index * LANE_GROUPS; }}");
        start += lookup.table.len() / folded.lanes();
    }
    text + "return highest != NO_LEVEL;\n}\n"
}
