//! Export: the model that `train` gives for the layer, and the map that `segment` gives of each image.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use serde::Serialize;

use super::job::{Changes, Job};
use super::learner::{Fit, Learner, Status};
use crate::message::shell_word;
use crate::model::Resolution;
use crate::output::stem;
use crate::raster::Source;
use crate::segment::{Outputs, Provenance, SegmentOptions, Segmentation, Summary};
use crate::{Error, Observer, Output, Result};

/// How an export is going.
#[derive(Clone, Serialize)]
#[serde(tag = "stage", rename_all = "camelCase")]
pub enum Export {
    Training,
    Mapping { percent: u64 },
    Cancelling,
    Cancelled,
    Failed { message: String },
    Done { model: String, maps: Vec<WrittenMap>, commands: Vec<String> },
}

#[derive(Clone, Serialize)]
pub struct WrittenMap {
    path: String,
    #[serde(flatten)]
    summary: Summary,
}

/// The claimed outputs: the model, and a map for each image.
pub struct Files {
    model: Output,
    maps: Vec<Output>,
}

/// Claims the outputs, which lie beside the labels, and asks the learner to write them.
pub fn request(job: &Job, overwrite: bool) -> Result<()> {
    if matches!(job.status.lock().export, Some(Export::Training | Export::Mapping { .. } | Export::Cancelling)) {
        return Err(Error::input("an export is running already"));
    }
    let labels = job.drawing.lock().files();
    let inputs = [job.images.files(), labels.clone()].concat();
    let claim = |image: &Path, ending: &str| {
        Output::claim(labels[0].with_file_name(format!("{}-{ending}", stem(image))), overwrite, &inputs)
    };
    let maps = job.options.images.iter().take(job.images.infos().len()).map(|image| claim(image, "map.tif"));
    let files = Files { model: claim(&job.options.images[0], "model.json")?, maps: maps.collect::<Result<_>>()? };
    job.update_status(|status| (status.export, status.export_files) = (Some(Export::Training), Some(files)));
    Ok(())
}

pub fn cancel(job: &Job) {
    job.update_status(|status| {
        if let Some(export @ (Export::Training | Export::Mapping { .. })) = &mut status.export {
            *export = Export::Cancelling;
        }
    });
}

pub fn is_cancelled(status: &Status) -> bool {
    status.is_stopping || matches!(status.export, Some(Export::Cancelling))
}

/// Writes the files, and leaves the result in the job's status.
pub fn run(job: &Job, learner: &mut Learner, files: Files) {
    let export = write(job, learner, files).unwrap_or_else(|error| match error {
        Error::Cancelled => Export::Cancelled,
        error => Export::Failed { message: job.words(&error) },
    });
    job.update_status(|status| status.export = Some(export));
}

fn write(job: &Job, learner: &mut Learner, files: Files) -> Result<Export> {
    job.follow_files();
    let status = job.status.lock();
    let settled = status.model.clone().filter(|_| status.is_settled());
    drop(status);
    let live = settled.map_or_else(|| learner.learn(Fit::Export), |live| Ok(Some(live)))?;
    let live = live.ok_or_else(|| Error::input("paint examples of at least two classes first"))?;

    let commands = commands(job, &files);
    let (count, mut maps) = (files.maps.len() as u64, Vec::new());
    for ((index, image), output) in (0..).zip(job.images.sources()).zip(files.maps) {
        let (status, changes) = (job.status.clone(), job.changes.clone());
        let progress = Progress { status, changes, image: (index, count), done: 0.into(), total: 0.into() };
        // The other half stays with the view and the examples.
        let memory = (job.engine.memory() / 2 + image.least_cache(1)).min(job.engine.memory());
        let engine = job.engine.observed_by(Arc::new(progress));
        let segment = |engine| Segmentation::new(engine, &live.model, &*image, SegmentOptions::default());
        let path = absolute(output.path());
        let summary =
            segment(&engine.with_memory(memory))?.to_files(Outputs::classes(output), &Provenance::default())?;
        maps.push(WrittenMap { path, summary });
    }
    let model = absolute(files.model.path());
    live.model.save(files.model).map(|()| Export::Done { model, maps, commands })
}

/// A path in full, for a user who does not know the working folder.
pub fn absolute(path: &Path) -> String {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).display().to_string()
}

/// The command lines that write the same files.
fn commands(job: &Job, files: &Files) -> Vec<String> {
    let (images, reading) = (&job.options.images, &job.options.reading);
    let word = |path: &Path| shell_word(&path.to_string_lossy());
    let words = |paths: &[PathBuf]| Vec::from_iter(paths.iter().map(|path| word(path))).join(" ");
    let flag =
        |name: &str, value: Option<String>| value.map_or(String::new(), |it| format!(" --{name}={}", shell_word(&it)));
    let nodata = reading.nodata.map(|value| value.to_string()).or(reading.keep_collar.then(|| "none".into()));
    let opening = flag("nodata", nodata) + if reading.stack { " --stack" } else { "" };
    let resolution = if let Resolution::Metres(metres) = reading.resolution { Some(metres.to_string()) } else { None };
    let (labels, model) = (words(&job.drawing.lock().files()), word(files.model.path()));
    let choices =
        [("layer", reading.labels.layer.clone()), ("field", reading.labels.field.clone()), ("resolution", resolution)];
    let choices = String::from_iter(choices.map(|(name, value)| flag(name, value)));
    let train = format!("texseg train {}{opening} --labels {labels}{choices} -o {model} --overwrite", words(images));
    let segment = |(paths, map): (&[PathBuf], &Output)| {
        format!("texseg segment {}{opening} --model {model} -o {} --overwrite", words(paths), word(map.path()))
    };
    [train].into_iter().chain(images.chunks(images.len() / files.maps.len()).zip(&files.maps).map(segment)).collect()
}

/// Turns the segmenting of one image into the percentage of the whole export.
struct Progress {
    status: Arc<Mutex<Status>>,
    changes: Changes,
    /// The image's index, and the number of images.
    image: (u64, u64),
    done: AtomicU64,
    total: AtomicU64,
}

impl Observer for Progress {
    fn begin(&self, stage: &str, total: u64) {
        self.total.store(if stage == "Segmenting" { total } else { 0 }, Relaxed);
    }

    fn advance(&self, steps: u64) {
        let Some(total) = Some(self.total.load(Relaxed)).filter(|&total| total > 0) else { return };
        let own = 100 * (self.done.fetch_add(steps, Relaxed) + steps) / total;
        let percent = (100 * self.image.0 + own.min(100)) / self.image.1;
        match &mut self.status.lock().export {
            Some(Export::Mapping { percent: shown }) if *shown >= percent => return,
            Some(export @ (Export::Training | Export::Mapping { .. })) => *export = Export::Mapping { percent },
            _ => return,
        }
        self.changes.announce();
    }

    fn cancelled(&self) -> bool {
        is_cancelled(&self.status.lock())
    }
}
