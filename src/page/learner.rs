//! The background thread that keeps the model up with the drawing, and exports.
//!
//! After each change it makes a quick fit, which is never interrupted, so that the map keeps moving while the user
//! draws. Once drawing pauses it trains as `train` does, and drops that work if drawing goes on. The first fit pauses
//! for up to a few seconds while the page loads, so that the image shows first.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::drawing::Revisions;
use super::export::{self, Export, Files};
use super::job::Job;
use super::map_tiles::LiveModel;
use super::urgency::Urgency;
use crate::class::Class;
use crate::confusion::Confusion;
use crate::train::{Labelling, Retrainer, TrainOptions, TrainingSet};
use crate::{Error, Observer, Result};

/// Drawing has paused when nothing changes for this long after a quick fit. The view is redrawn by then.
const PAUSE: Duration = Duration::from_secs(1);
/// The first fit pauses for the view only this long after it began, or a user who browses would never get a map.
const LONGEST_DELAY: Duration = Duration::from_secs(3);

/// What the learner has to do, and what it has done.
#[derive(Default)]
pub struct Status {
    /// The drawing's present revisions.
    pub drawn: Revisions,
    /// The revision of the shapes that the last fit saw, and of the drawing that the last full training saw.
    fitted: Option<u64>,
    settled: Option<u64>,
    pub model: Option<Arc<LiveModel>>,
    /// The last full training's results on labels that it held out.
    pub accuracy: Option<Accuracy>,
    /// Why the last training failed, and its warnings.
    pub problem: Option<String>,
    pub warnings: Vec<String>,
    /// Why a layer's file cannot be read.
    pub file_problem: Option<String>,
    pub export: Option<Export>,
    /// The files of an export that has not begun yet.
    pub export_files: Option<Files>,
    pub is_stopping: bool,
}

pub struct Accuracy {
    /// In the order of the matrix.
    pub classes: Vec<Class>,
    pub confusion: Confusion,
    pub range: Option<[f64; 2]>,
}

impl Status {
    pub fn new(drawn: Revisions) -> Self {
        Self { drawn, ..Self::default() }
    }

    /// Whether a quick fit is due or running.
    pub fn is_updating(&self) -> bool {
        self.fitted != Some(self.drawn.shapes)
    }

    /// Whether the full training has seen the present drawing.
    pub fn is_settled(&self) -> bool {
        self.settled == Some(self.drawn.all)
    }
}

/// How thoroughly to train.
#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    Quick,
    /// As `train` does, unless the drawing changes meanwhile.
    Settle,
    /// As `train` does, unless the export is cancelled.
    Export,
}

pub struct Learner<'a> {
    job: &'a Job,
    retrainer: Retrainer,
    versions: u64,
}

/// Works until the job stops.
pub fn run(job: &Job) {
    let retrainer = Retrainer::new(TrainOptions::default()).expect("the default options are valid");
    let mut learner = Learner { job, retrainer, versions: 0 };
    loop {
        let mut status = job.status.lock();
        let is_idle =
            |status: &mut Status| !status.is_stopping && status.export_files.is_none() && !status.is_updating();
        job.wake.wait_while(&mut status, |status| is_idle(status) && status.is_settled());
        job.wake.wait_while_for(&mut status, is_idle, PAUSE);
        if status.is_stopping {
            return;
        }
        let (files, fit) = (status.export_files.take(), if status.is_updating() { Fit::Quick } else { Fit::Settle });
        drop(status);
        match files {
            Some(files) => export::run(job, &mut learner, files),
            // A failure is in the status, for the page to show.
            None => drop(learner.learn(fit)),
        }
    }
}

impl Learner<'_> {
    /// Trains on the present drawing, and shows the result. `None` if it has fewer than two classes.
    pub fn learn(&mut self, fit: Fit) -> Result<Option<Arc<LiveModel>>> {
        let job = self.job;
        let drawing = job.drawing.lock();
        let (drawn, layers) = (drawing.revisions, (drawing.drawn_classes() >= 2).then(|| drawing.read_layers()));
        drop(drawing);
        let last = job.status.lock().model.clone();
        let is_first = job.status.lock().fitted.is_none();
        let urgency = is_first.then(|| (job.images.urgency.clone(), Instant::now() + LONGEST_DELAY));
        let watcher = Arc::new(Watcher { status: job.status.clone(), fit, drawn, urgency, warnings: Mutex::default() });
        let engine = job.engine.observed_by(watcher.clone());
        let train = |layers: Result<_>| {
            let scene = last.filter(|_| fit == Fit::Quick).and_then(|last| last.model.input().scene.clone());
            let (images, labelling) = (job.images.sources(), Labelling::Sources(layers?));
            let set = TrainingSet::with_scene(&engine, images, labelling, &job.options.reading, scene)?;
            let model = match fit {
                Fit::Quick => self.retrainer.update(&engine, &set)?,
                _ => self.retrainer.train(&engine, &set)?,
            };
            self.versions += 1;
            let (version, revision) = (self.versions, drawn.all);
            Ok(Arc::new(LiveModel { model, version, revision, stretches: Mutex::default() }))
        };
        let result = layers.map(train).transpose();
        if matches!(result, Err(Error::Cancelled)) {
            return result;
        }
        job.images.urgency.note();
        job.update_status(|status| {
            status.model = result.as_ref().ok().cloned().flatten();
            status.problem = result.as_ref().err().map(|error| job.words(error));
            status.warnings = std::mem::take(&mut watcher.warnings.lock());
            status.fitted = Some(drawn.shapes);
            if fit != Fit::Quick || status.model.is_none() {
                status.settled = Some(drawn.all);
                status.accuracy = status.model.as_deref().and_then(accuracy);
            }
        });
        result
    }
}

fn accuracy(live: &LiveModel) -> Option<Accuracy> {
    let (record, classes) = (live.model.record(), live.model.classes().to_vec());
    Some(Accuracy { classes, confusion: record.held_out.clone()?, range: record.held_out_range })
}

/// Collects a training's warnings, pauses it, and ends it when nobody wants its result any more.
struct Watcher {
    status: Arc<Mutex<Status>>,
    fit: Fit,
    drawn: Revisions,
    /// What it pauses for, if anything, and until when.
    urgency: Option<(Arc<Urgency>, Instant)>,
    warnings: Mutex<Vec<String>>,
}

impl Observer for Watcher {
    fn warn(&self, message: &str) {
        self.warnings.lock().push(message.to_owned());
    }

    fn cancelled(&self) -> bool {
        if let Some((urgency, deadline)) = &self.urgency {
            urgency.stand_aside(*deadline);
        }
        let status = self.status.lock();
        status.is_stopping
            || match self.fit {
                Fit::Quick => false,
                Fit::Settle => status.drawn != self.drawn,
                Fit::Export => export::is_cancelled(&status),
            }
    }
}
