//! The images of a page. The one in view keeps its decoded blocks, and gets overviews if it lacks them.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::PageOptions;
use super::job::Job;
use super::urgency::{self, Urgency};
use crate::preprocess::ValueSample;
use crate::raster::{Image, Info, Pixels, Pyramid, Source};
use crate::{Engine, Error, Rect, Result, workers};

/// The most rows that a tile of the map reads, with its halo.
const TILE_ROWS: usize = 1536;
/// The most threads that build overviews, each of which holds a piece of the image.
const BUILDERS: usize = 4;

pub struct Images {
    all: Vec<Arc<ViewedImage>>,
    in_view: AtomicUsize,
    /// The bytes of decoded blocks that the image in view keeps.
    cache: usize,
    /// Pauses the building of overviews, and the first fit.
    pub urgency: Arc<Urgency>,
}

/// An image whose cache no job can resize while it is in view.
pub struct ViewedImage {
    image: Arc<Image>,
    /// The size of its cache while it is in view, and otherwise 0.
    kept_cache: AtomicUsize,
    overviews: Mutex<Option<Arc<Overviews>>>,
    /// What the display's contrast stretch is taken from.
    pub values: OnceLock<ValueSample>,
}

/// An image's pyramid, and how far its building has come.
pub struct Overviews {
    pub pyramid: Pyramid,
    pieces: Vec<Rect>,
    built: AtomicUsize,
}

impl Images {
    pub fn open(engine: &Engine, options: &PageOptions) -> Result<Self> {
        let mut all = Vec::new();
        for image in options.reading.open_images(&options.images)? {
            image.info().warnings.iter().for_each(|warning| engine.warn(warning));
            engine.check_memory(&image.info().name, image.least_cache(TILE_ROWS))?;
            let (kept_cache, overviews, values) = Default::default();
            all.push(Arc::new(ViewedImage { image: image.into(), kept_cache, overviews, values }));
        }
        let cache = engine.memory_shares().image_cache();
        let images = Self { all, in_view: 0.into(), cache, urgency: Arc::default() };
        images.view(0)?;
        Ok(images)
    }

    pub fn sources(&self) -> Vec<Arc<ViewedImage>> {
        self.all.clone()
    }

    pub fn infos(&self) -> Vec<&Info> {
        self.all.iter().map(|image| image.info()).collect()
    }

    /// Every file that they read.
    pub fn files(&self) -> Vec<PathBuf> {
        self.all.iter().flat_map(|viewed| viewed.image.files()).cloned().collect()
    }

    pub fn get(&self, index: usize) -> Result<&Arc<ViewedImage>> {
        self.all.get(index).ok_or_else(|| Error::usage(format!("there is no image {index}")))
    }

    /// The image with this index, which is now the one in view.
    pub fn view(&self, index: usize) -> Result<&Arc<ViewedImage>> {
        let image = self.get(index)?;
        let before = self.in_view.swap(index, Relaxed);
        if before != index {
            self.all[before].keep_cache(0);
        }
        image.keep_cache(self.cache.max(image.least_cache(TILE_ROWS)));
        Ok(image)
    }

    /// Builds the overviews of whichever image is in view, until the job stops.
    pub fn build_overviews(&self, job: &Job) {
        while !job.is_stopping() {
            let image = &self.all[self.in_view.load(Relaxed)];
            let is_free = !self.urgency.is_recent() && !job.status.lock().is_updating();
            let Some(overviews) = image.overviews().ok().filter(|overviews| is_free && overviews.percent() < 100)
            else {
                std::thread::sleep(urgency::POLL);
                continue;
            };
            // A file that is decoded from the top must be read in order.
            let threads = if image.least_cache(1) > 0 { 1 } else { job.engine.threads().min(BUILDERS) };
            let (before, waiting) = (overviews.percent(), &overviews.pieces[overviews.built.load(Relaxed)..]);
            let pieces = &waiting[..threads.min(waiting.len())];
            // A damaged piece stays blank. The page gets the error when it asks for those pixels at full size.
            let _ = workers::map(threads, pieces, |&piece| Ok(overviews.pyramid.build(piece)));
            overviews.built.fetch_add(pieces.len(), Relaxed);
            if overviews.percent() != before {
                job.changes.announce();
            }
        }
    }
}

impl ViewedImage {
    /// Its overviews, which are looked for on first use.
    pub fn overviews(&self) -> Result<Arc<Overviews>> {
        let mut slot = self.overviews.lock();
        if let Some(overviews) = &*slot {
            return Ok(overviews.clone());
        }
        // Overviews that cannot be read are built anew.
        let pyramid = Pyramid::new(self.image.clone(), self.image.overviews().unwrap_or_default())?;
        Ok(slot.insert(Arc::new(Overviews { pieces: pyramid.pieces(), pyramid, built: 0.into() })).clone())
    }

    fn keep_cache(&self, bytes: usize) {
        if self.kept_cache.swap(bytes, Relaxed) != bytes {
            self.image.set_cache(bytes);
        }
    }
}

impl Overviews {
    /// How much of them is built.
    pub fn percent(&self) -> usize {
        (100 * self.built.load(Relaxed)).checked_div(self.pieces.len()).unwrap_or(100)
    }
}

impl Source for ViewedImage {
    fn info(&self) -> &Info {
        self.image.info()
    }

    fn read(&self, rect: Rect) -> Result<Pixels> {
        self.image.read(rect)
    }

    fn set_cache(&self, bytes: usize) {
        let kept = self.kept_cache.load(Relaxed);
        self.image.set_cache(if kept > 0 { kept } else { bytes });
    }

    fn least_cache(&self, rows: usize) -> usize {
        self.image.least_cache(rows)
    }
}
