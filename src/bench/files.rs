//! Times a whole job, from a TIFF of JPEG tiles to a class map, on both devices.

use std::path::Path;

use super::clock::timed;
use super::jobs::{Job, Landscape};
use super::{Bench, FileRates, Report};
use crate::raster::{Image, OpenOptions, write_jpeg_mosaic};
use crate::segment::{Outputs, Provenance, SegmentOptions, Segmentation};
use crate::{Engine, Error, Output, Result};

/// The sides of the images that may be used, largest first. The first is a gigapixel, and 300 MB on the disk.
const SIDES: [usize; 5] = [32_768, 16_384, 8192, 4096, 1024];
/// The image is the largest that the slower device's kernels would finish in this many seconds.
const SECONDS: f64 = 35.0;

/// Times `job` from file to file. Returns `None` if there is no time left for it.
pub(super) fn measure(bench: &Bench, landscape: &Landscape, job: &Job, report: &Report) -> Result<Option<FileRates>> {
    let name = job.spec.name;
    let best = |rate: fn(&super::Rates) -> Option<f64>| {
        report.results.iter().filter(|rates| rates.job == name).filter_map(rate).reduce(f64::max)
    };
    let on_gpu = best(|rates| rates.gpu_with_transfers).filter(|_| report.disagreements().all(|it| it.job != name));
    // Decoding slows even the fastest kernels to about 150 megapixels a second on each thread.
    let decoding = 150.0 * bench.engine.threads() as f64;
    let slowest = [best(|rates| rates.cpu), on_gpu].into_iter().flatten().fold(decoding, f64::min);
    let seconds = if bench.quick { 0.0 } else { SECONDS.min(bench.clock.seconds_left() / 3.0) };
    let fits = |&side: &usize| (side * side) as f64 / 1e6 / slowest < seconds;
    let Some(side) = SIDES.into_iter().find(fits).or(bench.quick.then_some(512)) else { return Ok(None) };

    let folder = tempfile::tempdir().map_err(Error::io(&std::env::temp_dir()))?;
    let image = folder.path().join("image.tif");
    write_jpeg_mosaic(&image, landscape.scene.picture.view(), side)?;
    let time = |engine: &Engine| timed(|| segment(engine, job, &image)).map(|((), seconds)| seconds);
    let gpu = bench.gpu.as_ref().filter(|_| on_gpu.is_some());
    let gpu_seconds = gpu.map(|gpu| time(&bench.engine.on_gpu(gpu))).transpose()?;
    Ok(Some(FileRates { job: name, side, cpu_seconds: time(bench.engine)?, gpu_seconds }))
}

fn segment(engine: &Engine, job: &Job, path: &Path) -> Result<()> {
    let image = Image::open(&[path.to_owned()], &OpenOptions::default())?;
    let outputs = Outputs::classes(Output::claim(path.with_file_name("classes.tif"), true, &[])?);
    let segmentation = Segmentation::new(engine, &job.model, image, SegmentOptions::default())?;
    segmentation.to_files(outputs, &Provenance::default()).map(drop)
}
