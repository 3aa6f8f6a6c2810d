//! What a benchmark found, as plain data.

use serde::Serialize;

use super::TOLERANCE;
use crate::compute::gpu::{Adapter, ShaderTime};
use crate::compute::{GridSmoothing, LevelRule, Plan, Scorer};

/// All that a benchmark found.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// The CPU's instruction set.
    pub instruction_set: &'static str,
    /// The CPU's worker threads.
    pub threads: usize,
    /// The GPU, if one was used.
    pub adapter: Option<Adapter>,
    /// The time that loading the drivers took.
    pub driver_seconds: Option<f64>,
    /// The time that opening the GPU took after that.
    pub device_seconds: Option<f64>,
    /// What each segmenting job is.
    pub jobs: Vec<JobFacts>,
    /// How closely the GPU matched the CPU.
    pub agreement: Vec<Agreement>,
    /// The rates of the kernels and of training.
    pub results: Vec<Rates>,
    /// The rates from file to file.
    pub files: Vec<FileRates>,
    /// Where the card's time goes.
    pub shaders: Vec<ShaderProfile>,
    /// The GPU's rates at each size of workgroup, with the data already on the device.
    pub workgroups: Vec<WorkgroupRate>,
}

impl Report {
    /// The jobs on which the GPU failed, or differed from the CPU by more than rounding.
    pub fn disagreements(&self) -> impl Iterator<Item = &Agreement> {
        self.agreement.iter().filter(|check| check.difference > TOLERANCE)
    }
}

/// One segmenting job.
#[derive(Debug, Serialize)]
pub struct JobFacts {
    /// Its name.
    pub job: &'static str,
    /// Its model and its image, in words.
    pub description: &'static str,
    /// The time that compiling its shaders and running a first small tile took. Drivers keep what they compiled before.
    pub compile_seconds: Option<f64>,
    /// The sizes of its network, if that runs folded.
    pub network: Option<NetworkSizes>,
}

/// The sizes of a folded network and its smoothing, from which another program can do the same work.
#[derive(Debug, Serialize)]
pub struct NetworkSizes {
    /// For each plane of grey levels, the window of its local normalization, or 1.
    pub planes: Vec<usize>,
    /// For each table, the number of levels that index it and its number of rows.
    pub tables: Vec<(usize, usize)>,
    /// The side of the squares of pixels that the network runs on.
    pub cell: usize,
    /// Each window's side in cells, and the number of sums taken over it.
    pub windows: Vec<(usize, usize)>,
    /// The number of classes.
    pub classes: usize,
    /// The strides of edge-aware smoothing, in cells.
    pub strides: Vec<usize>,
}

impl NetworkSizes {
    pub(super) fn of(plan: &Plan) -> Option<Self> {
        let Scorer::Folded(folded) = &plan.scorer else { return None };
        let window = |rule: &LevelRule| if let LevelRule::Local { window, .. } = rule { *window } else { 1 };
        Some(Self {
            planes: folded.planes.iter().map(|plane| window(&plane.rule)).collect(),
            tables: folded.lookups.iter().map(|it| (it.taps.len(), it.table.len() / folded.lanes())).collect(),
            cell: folded.cell,
            windows: folded.groups.iter().map(|group| (group.window, group.lanes.len())).collect(),
            classes: plan.classes,
            strides: match &plan.smoothing {
                GridSmoothing::EdgeAware(filter) => filter.rounds.iter().map(|round| round.stride).collect(),
                _ => Vec::new(),
            },
        })
    }
}

/// One job on both back ends.
#[derive(Debug, Serialize)]
pub struct Agreement {
    /// The job's name.
    pub job: &'static str,
    /// The share of pixels that differ, or for training the relative error of the losses and the gradient. It is 1 if
    /// the GPU failed.
    pub difference: f64,
    /// If that is more than rounding: in which stage and pixels they differ, or how the GPU failed.
    pub detail: Option<String>,
}

/// One job at one size. A rate is `None` without a GPU, or where measuring it would take too long.
#[derive(Debug, Serialize)]
pub struct Rates {
    /// The job's name.
    pub job: &'static str,
    /// A square tile's side, or the number of examples.
    pub size: usize,
    /// `Mpx/s` or `epochs/s`.
    pub unit: &'static str,
    /// On the CPU, with all worker threads.
    pub cpu: Option<f64>,
    /// On the GPU, with the data already on the device.
    pub gpu_resident: Option<f64>,
    /// With uploads and read-backs: of each tile, or of the examples once in 100 epochs.
    pub gpu_with_transfers: Option<f64>,
}

/// One job from a TIFF of JPEG tiles to a class map.
#[derive(Debug, Serialize)]
pub struct FileRates {
    /// The job's name.
    pub job: &'static str,
    /// The side of the image.
    pub side: usize,
    /// The time on the CPU, with all worker threads.
    pub cpu_seconds: f64,
    /// The time on a GPU that has already started.
    pub gpu_seconds: Option<f64>,
}

/// The time of each shader on one tile of a job.
#[derive(Debug, Serialize)]
pub struct ShaderProfile {
    /// The job's name.
    pub job: &'static str,
    /// The tile's side.
    pub size: usize,
    /// In the order of first use.
    pub times: Vec<ShaderTime>,
}

/// One job at one size of workgroup.
#[derive(Debug, Serialize)]
pub struct WorkgroupRate {
    /// The job's name.
    pub job: &'static str,
    /// The threads in a workgroup.
    pub threads: usize,
    /// Megapixels a second, with the data on the device.
    pub gpu_resident: Option<f64>,
}
