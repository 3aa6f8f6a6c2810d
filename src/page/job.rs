//! All that the requests and the background threads of one page share.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use super::PageOptions;
use super::drawing::{Drawing, Edit};
use super::images::Images;
use super::layer_files;
use super::learner::Status;
use crate::suggest::{Place, SuggestOptions, suggest};
use crate::{Device, Engine, Error, Resources, Result};

pub struct Job {
    pub engine: Engine,
    /// For the tiles of the view: each runs on one thread, and reports nothing.
    pub tile_engine: Engine,
    /// Its `reading` names the class field.
    pub options: PageOptions,
    pub images: Images,
    pub drawing: Mutex<Drawing>,
    pub status: Arc<Mutex<Status>>,
    /// Wakes the learner when `status` has work for it.
    pub wake: Condvar,
    pub changes: Changes,
    /// One permit for each megabyte that tiles may take at a time.
    tile_memory: Arc<Semaphore>,
}

/// Counts the changes of anything that the page shows. Its clones share the count.
#[derive(Clone, Default)]
pub struct Changes(watch::Sender<u64>);

impl Changes {
    /// Tells every open page that something has changed.
    pub fn announce(&self) {
        self.0.send_modify(|sequence| *sequence += 1);
    }

    pub fn sequence(&self) -> u64 {
        *self.0.borrow()
    }

    pub fn subscribe(&self) -> watch::Receiver<u64> {
        self.0.subscribe()
    }
}

impl Job {
    pub fn open(engine: &Engine, mut options: PageOptions) -> Result<Self> {
        let images = Images::open(engine, &options)?;
        let drawing = Drawing::new(layer_files::open(engine, &images, &mut options)?)?;
        let tile_resources = Resources { device: Device::Cpu, threads: Some(1), memory: engine.memory() };
        Ok(Self {
            engine: engine.clone(),
            tile_engine: Engine::new(tile_resources)?,
            options,
            images,
            status: Arc::new(Mutex::new(Status::new(drawing.revisions))),
            drawing: Mutex::new(drawing),
            wake: Condvar::new(),
            changes: Changes::default(),
            tile_memory: Semaphore::new(tile_megabytes(engine) as usize).into(),
        })
    }

    /// Changes the status, and tells the pages and the learner.
    pub fn update_status(&self, change: impl FnOnce(&mut Status)) {
        change(&mut self.status.lock());
        self.wake.notify_all();
        self.changes.announce();
    }

    /// Saves an edit.
    pub fn edit(&self, edit: Edit) -> Result<()> {
        self.with_drawing(|drawing| drawing.apply(edit))
    }

    /// Takes in what other programs have saved. A file that cannot be read is reported until it can.
    pub fn follow_files(&self) {
        let problem = self.with_drawing(Drawing::refresh).err().map(|error| self.words(&error));
        if self.status.lock().file_problem != problem {
            self.update_status(|status| status.file_problem = problem);
        }
    }

    fn with_drawing(&self, work: impl FnOnce(&mut Drawing) -> Result<()>) -> Result<()> {
        let mut drawing = self.drawing.lock();
        let (before, result) = (drawing.revisions, work(&mut drawing));
        if drawing.revisions != before {
            self.update_status(|status| status.drawn = drawing.revisions);
        }
        result
    }

    /// The places where one more outline would help the present model most.
    pub fn suggest(&self) -> Result<Vec<Place>> {
        let live = self.status.lock().model.clone();
        let live = live.ok_or_else(|| Error::input("there is no map yet. Paint examples of two classes first"))?;
        let (engine, layers) = (self.engine.observed_by(Arc::new(())), self.drawing.lock().read_layers()?);
        let options = SuggestOptions { labels: self.options.reading.labels.clone(), ..SuggestOptions::default() };
        Ok(suggest(&engine, &live.model, &self.images.sources(), layers, &options)?.places)
    }

    /// Waits until a tile that takes `bytes` may be computed. No more run at a time than the engine has threads.
    pub async fn tile_permit(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        let all = tile_megabytes(&self.engine);
        let share = (bytes >> 20).clamp((all as usize / self.engine.threads()).max(1), all as usize);
        self.tile_memory.clone().acquire_many_owned(share as u32).await.ok()
    }

    /// An error as the user should read it.
    pub fn words(&self, error: &Error) -> String {
        error.message().spelled(|option| self.engine.observer().spell(option))
    }

    /// It takes the lock on the status, so it must not be called with that held.
    pub fn is_stopping(&self) -> bool {
        self.status.lock().is_stopping || self.engine.observer().cancelled()
    }

    /// Ends the background threads.
    pub fn stop(&self) {
        self.update_status(|status| status.is_stopping = true);
    }
}

fn tile_megabytes(engine: &Engine) -> u32 {
    (engine.memory_shares().small_cache() >> 20).clamp(1, 1 << 20) as u32
}
