//! The folded network on the GPU: grey levels, table look-ups summed over cells, box sums over windows, and the
//! network's head.

use super::box_sum::BoxSum;
use super::buffer::Buffer;
use super::context::Context;
use super::head::Head;
use super::job::Job;
use super::levels::Levels;
use super::lookups::Cells;
use super::packed::PackedPlanes;
use super::plane::regrid;
use super::scores::{Score, Scores, Wanted};
use super::shader::{Shader, Source, wgsl};
use super::tile::Uploaded;
use crate::Result;
use crate::compute::{Folded, UnitGroup};

/// The most loop iterations of a head that is fused with the box sum. With more, the loop budget would leave a
/// workgroup too few rows.
const MOST_FUSED_ITERATIONS: usize = 200;

pub(super) struct FoldedScorer {
    levels: Levels,
    cells: Cells,
    sums: BoxSum,
    scaling: Buffer,
    head: Head,
    /// The head's own shader, unless it is part of the window sums.
    later: Option<Shader>,
    groups: Vec<UnitGroup>,
    cell: usize,
    lanes: usize,
    /// How far the widest window reaches from its cell, in cells.
    window_reach: usize,
    tap_reach: usize,
}

impl FoldedScorer {
    pub fn new(context: &Context, folded: &Folded, wanted: Wanted) -> Result<Self> {
        let units: Vec<usize> = folded.groups.iter().flat_map(|group| group.lanes.clone()).collect();
        let head = Head::new(context, &folded.network, &units, wanted)?;
        let widest = folded.groups.iter().map(|group| group.window).max().unwrap_or(1);
        let source = BoxSum::source("sum_windows").with(wgsl!("folded"));
        let (sums, later) = if folded.lanes() == 8 && head.iterations() <= MOST_FUSED_ITERATIONS {
            (
                PackedPlanes::sums(
                    context,
                    head.add_to(source).with(wgsl!("folded_narrow")),
                    widest,
                    head.iterations(),
                )?,
                None,
            )
        } else {
            let later = context.compile(head.add_to(Source::new("score_hidden")).with(wgsl!("hidden")))?;
            (PackedPlanes::sums(context, source.with(wgsl!("folded_wide")), widest, 0)?, Some(later))
        };
        let pairs = folded.scale.chunks(8).zip(folded.bias.chunks(8));
        let scaling: Vec<f32> = pairs.flat_map(|(scale, bias)| [scale, bias].concat()).collect();
        Ok(Self {
            levels: Levels::new(context, &folded.planes)?,
            cells: Cells::new(context, folded)?,
            sums,
            scaling: context.table(&scaling)?,
            head,
            later,
            groups: folded.groups.clone(),
            cell: folded.cell,
            lanes: folded.lanes(),
            window_reach: widest / 2,
            tap_reach: folded.tap_reach(),
        })
    }
}

impl Score for FoldedScorer {
    fn score(&self, job: &mut Job, tile: &Uploaded, scores: &Scores) -> Result<()> {
        let area = scores.area();
        let summed = area.grown(self.window_reach);
        let levels = self.levels.run(job, tile, regrid(summed, self.cell, 1).grown(self.tap_reach));
        let (cells, coverage) = self.cells.run(job, &levels, summed, tile.masked());
        let hidden = job.plane(area, if self.later.is_some() { self.lanes / 4 } else { 0 }, 16);
        let full = (!tile.masked()).then_some(self.cell * self.cell);
        for UnitGroup { window, lanes } in &self.groups {
            self.sums.run(job, (area, lanes.len().div_ceil(8)), *window, |dispatch| {
                dispatch
                    .with(&PackedPlanes { cells: &cells, first: lanes.start / 8, coverage: &coverage, full })
                    .buffer("scaling", &self.scaling)
                    .plane("hidden", &hidden)
                    .with(&self.head)
                    .with(scores)
            });
        }
        if let Some(later) = &self.later {
            let dispatch = job.dispatch(later).plane("hidden", &hidden).with(&self.head).with(scores);
            dispatch.threads([area.width, area.height, 1]);
        }
        Ok(())
    }
}
