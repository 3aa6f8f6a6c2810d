//! Quantization: turns bands into planes of grey levels.

use super::box_sum::{BoxSum, Summands};
use super::buffer::Buffer;
use super::context::Context;
use super::job::Job;
use super::plane::Plane;
use super::shader::{Shader, Source, shared, wgsl};
use super::tile::Uploaded;
use crate::compute::{Channel, LOCAL_SCALE, LevelPlane, LevelRule};
use crate::{Rect, Result};

shared! {
    struct Rule { kind: i32, thresholds: i32, layer: i32 }
}

shared! {
    struct Local { stage: i32, floor: i32 }
}

/// The stage that makes a plan's planes of levels.
pub(super) struct Levels {
    shader: Shader,
    planes: Vec<Thresholder>,
}

/// What one plane needs.
struct Thresholder {
    channel: Channel,
    rule: Rule,
    thresholds: Buffer,
    local: Option<LocalSums>,
}

/// The window sums of [`LevelRule::Local`].
struct LocalSums {
    sums: BoxSum,
    factors: Buffer,
    window: usize,
    floor: i32,
}

impl Levels {
    pub fn new(context: &Context, planes: &[LevelPlane]) -> Result<Self> {
        let shader = context.compile(Source::new("quantize").with(wgsl!("tile")).with(wgsl!("levels")))?;
        let planes = planes.iter().zip(0..).map(|(plane, layer)| Thresholder::new(context, plane, layer));
        Ok(Self { shader, planes: planes.collect::<Result<_>>()? })
    }

    /// The levels of the pixels of `area`, a layer for each plane. `level_planes.wgsl` reads them as `levels`.
    pub fn run(&self, job: &mut Job, tile: &Uploaded, area: Rect) -> Plane {
        let levels = job.plane(area, self.planes.len(), 1);
        for Thresholder { channel, rule, thresholds, local } in &self.planes {
            let (offsets, spreads) = match local {
                Some(local) => local.run(job, tile, channel, area),
                None => (job.no_plane(), job.no_plane()),
            };
            job.dispatch(&self.shader)
                .with(tile)
                .with(channel)
                .uniform("rule", *rule)
                .buffer("thresholds", thresholds)
                .plane("offsets", &offsets)
                .plane("spreads", &spreads)
                .plane("levels", &levels)
                .threads([area.width.div_ceil(4), area.height, 1]);
        }
        levels
    }
}

impl Thresholder {
    fn new(context: &Context, plane: &LevelPlane, layer: i32) -> Result<Self> {
        let whole = |thresholds: &[u32]| thresholds.iter().map(|&threshold| threshold as f32).collect();
        let (kind, thresholds, local): (_, Vec<f32>, _) = match &plane.rule {
            LevelRule::Value { thresholds } => (0, whole(thresholds), None),
            LevelRule::Contrast { thresholds } => (1, whole(thresholds), None),
            LevelRule::Local { window, floor, thresholds } => {
                (2, thresholds.clone(), Some(LocalSums::new(context, *window, *floor)?))
            }
        };
        let rule = Rule { kind, thresholds: thresholds.len() as i32, layer };
        Ok(Self { channel: plane.channel.clone(), rule, thresholds: context.table(&thresholds)?, local })
    }
}

impl LocalSums {
    fn new(context: &Context, window: usize, floor: i32) -> Result<Self> {
        let source = BoxSum::source("local_levels").with(wgsl!("tile")).with(wgsl!("levels_local"));
        let source = source.constant("LOCAL_SCALE", LOCAL_SCALE as usize);
        let sums = BoxSum::new(context, source, Summands { lanes: 2, window, store_iterations: 0 })?;
        let factors: Vec<_> = (0..=(window * window) as i32).map(LevelRule::local_factors).collect();
        Ok(Self { sums, factors: context.table(&factors)?, window, floor })
    }

    /// The offsets and the spreads of at least `area`.
    fn run(&self, job: &mut Job, tile: &Uploaded, channel: &Channel, area: Rect) -> (Plane, Plane) {
        let (none, offsets) = (job.no_plane(), job.plane(area.grown(self.window / 2), 1, 4));
        let spreads = job.plane(area, 1, 4);
        for (stage, from, to) in [(0, &none, &offsets), (1, &offsets, &spreads)] {
            self.sums.run(job, (to.area, 1), self.window, |dispatch| {
                dispatch
                    .with(tile)
                    .with(channel)
                    .uniform("local", Local { stage, floor: self.floor })
                    .buffer("factors", &self.factors)
                    .plane("offsets", from)
                    .plane("found", to)
            });
        }
        (offsets, spreads)
    }
}
