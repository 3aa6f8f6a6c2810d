//! Writes Cloud Optimized GeoTIFFs from many threads, in any order, and across interruptions.

mod classes;
mod codes;
mod cog;
mod deflate;
mod float_runs;
mod floats;
mod huffman;
mod journal;
mod jpeg_mosaic;
mod legend;
mod picture;
mod pyramid;
mod runs;
mod store;

use std::io;

use ndarray::{Array3, ArrayView2, ArrayView3, s};
use parking_lot::Mutex;

use self::classes::Classes;
pub use self::codes::CodeTable;
use self::cog::Cog;
use self::floats::Floats;
use self::journal::Journal;
pub(crate) use self::jpeg_mosaic::write_jpeg_mosaic;
pub(super) use self::picture::encode_png;
pub use self::picture::write_picture;
use self::store::Store;
use super::read::sidecars::world_files;
use super::sample::flat_mut;
use super::source::check_size;
use crate::class::Class;
use crate::geo::Georef;
use crate::message::{message, option};
use crate::output::{Output, OutputFormat, remove_if_present, with_suffix};
use crate::style::{self, Renderer};
use crate::{Error, Rect, Result, limits};

/// The sidecar files that GDAL reads with a raster. Old ones would describe the new raster wrongly, so they are
/// replaced or removed with it. The first holds the class names.
pub(crate) const SIDECARS: [&str; 4] = [".aux.xml", ".ovr", ".msk", ".msk.ovr"];

/// What a raster holds.
#[derive(Clone, Debug)]
pub enum Content {
    /// Indices into this list, and [`NO_CLASS`](crate::NO_CLASS). The file has the classes' codes.
    Classes(Vec<Class>),
    /// 32-bit floats, with NaN for nodata.
    Floats {
        /// One name for each band.
        band_names: Vec<String>,
    },
}

/// How to write a raster.
#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    /// Whether floats are compressed. Classes always are.
    pub compress: bool,
    /// If set, finished blocks outlive an interruption.
    pub resume: Option<Resume>,
}

/// Saves progress, so that a later run can go on from it.
#[derive(Clone, Debug)]
pub struct Resume {
    /// Text that differs whenever the pixels would: the image, the model, the options.
    pub fingerprint: String,
    /// What to do with progress that an earlier run saved.
    pub reuse: Reuse,
}

/// When a writer goes on from saved progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reuse {
    /// Never. The progress is thrown away.
    Never,
    /// If its fingerprint is the same. Otherwise the progress is thrown away.
    IfSameJob,
    /// Always. Progress with another fingerprint is an error, and is kept.
    Always,
}

/// What was counted while writing.
#[derive(Clone, Debug)]
pub struct Written {
    /// The pixels of each class in each block: rows of blocks by columns of blocks by classes (none for floats).
    pub counts: Array3<u32>,
}

enum Encoding {
    Classes(Box<Classes>),
    Floats(Floats),
}

/// A raster being written. If it is dropped unfinished, only progress that it was asked to save stays behind.
pub struct Writer {
    encoding: Encoding,
    rect: Rect,
    counts: Mutex<Array3<u32>>,
    /// Whether it threw away another job's saved progress.
    restarted: bool,
    store: Store,
    /// Fields are dropped in order, and Windows cannot remove the work folder until the store has closed its files.
    output: Output,
}

impl Writer {
    /// Written rectangles start at multiples of this, and end at one or at the image's edge.
    pub const BLOCK: usize = cog::BLOCK;

    /// Refuses at once a raster that is named as another format, is over the limits, or surely does not fit its disk.
    pub fn create(
        output: Output,
        height: usize,
        width: usize,
        georef: &Georef,
        content: Content,
        options: &WriteOptions,
    ) -> Result<Self> {
        if !output.is_intermediate() {
            check_name(&output, georef)?;
        }
        let job = format!(
            "texseg {} {height} {width} {georef:?} {content:?} {}",
            env!("CARGO_PKG_VERSION"),
            options.compress
        );
        let (encoding, cog) = plan(height, width, georef, content, options.compress)
            .map_err(|cause| Error::in_file(output.path(), cause))?;
        let classes = if let Encoding::Classes(classes) = &encoding { classes.list.len() } else { 0 };
        let mut counts = Array3::zeros((cog.levels[0].down, cog.levels[0].across, classes));
        let fingerprint = options.resume.as_ref().map(|resume| format!("{job} {}", resume.fingerprint));
        let (saved, reuse) =
            (output.has_saved_progress(), options.resume.as_ref().map_or(Reuse::Never, |own| own.reuse));
        let same_job = match &fingerprint {
            Some(own) if saved && reuse != Reuse::Never => {
                Journal::is_of(&output.journal(), own).map_err(Error::io(output.path()))?
            }
            _ => false,
        };
        let refusal = |output: &Output, cog: &Cog, done: usize| {
            let shortage = shortage(output, cog, done).filter(|_| !cog.compressed)?;
            Some(Error::in_file(output.path(), format!("it needs {shortage}")))
        };
        // A store for terabytes takes seconds to set up. Only saved progress can change what fits.
        if !saved && let Some(error) = refusal(&output, &cog, 0) {
            return Err(error);
        }
        let store = if same_job {
            let fingerprint = fingerprint.unwrap_or_default();
            Store::reopen(&output, cog, &fingerprint, |tile, summary| encoding.count(&mut counts, tile, summary))
        } else if saved && reuse == Reuse::Always {
            let advice = message!("run without {} to start again", option("resume").on());
            let changed = message!("cannot resume: the image, the model or the options have changed; {}", advice);
            return Err(Error::in_file(output.path(), changed));
        } else {
            output.check_fresh_start()?;
            Store::create(&output, cog, fingerprint.as_deref())
        };
        let store = store.map_err(Error::io(output.path()))?;
        let (rect, restarted) = (Rect::of_size(height, width), saved && !same_job);
        let writer = Self { encoding, rect, counts: Mutex::new(counts), restarted, store, output };
        match refusal(&writer.output, &writer.store.cog, writer.store.done()) {
            Some(error) => {
                if writer.is_empty() {
                    writer.discard();
                }
                Err(error)
            }
            None => Ok(writer),
        }
    }

    /// The memory that a class map of this size needs for its tile index, its class counts and its header.
    pub(crate) fn class_index_bytes(height: usize, width: usize, classes: usize) -> usize {
        height.div_ceil(Self::BLOCK) * width.div_ceil(Self::BLOCK) * (64 + classes * size_of::<u32>())
    }

    /// What the user should know before the work starts.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let restarted =
            "an interrupted run saved progress here, but not for the same files, model and options; starting again";
        // The size of compressed floats cannot be known in advance, so a shortage of disk is no reason to refuse them.
        let shortage = shortage(&self.output, &self.store.cog, self.store.done())
            .filter(|_| matches!(self.encoding, Encoding::Floats(_)));
        let warnings =
            [self.restarted.then(|| restarted.into()), shortage.map(|size| format!("it may need up to {size}"))];
        warnings.into_iter().flatten().map(|warning| format!("{}: {warning}", self.output.path().display()))
    }

    /// Whether no block is written yet, by this run or the one that it resumes.
    pub fn is_empty(&self) -> bool {
        self.store.done() == 0
    }

    /// Whether all of `rect` is written, by this run or the one that it resumes.
    pub fn has(&self, rect: Rect) -> bool {
        let bands = 0..self.store.cog.bands;
        self.blocks(rect).all(|block| bands.clone().all(|band| self.store.journal.has(self.tile(block, band))))
    }

    /// Writes class indices. Panics if the raster holds floats, or `rect` is not whole blocks of the array's size.
    pub fn write_classes(&self, rect: Rect, indices: ArrayView2<u8>) -> Result<()> {
        let Encoding::Classes(classes) = &self.encoding else { panic!("this raster holds floats") };
        assert_eq!(indices.dim(), (rect.height, rect.width));
        for block in self.blocks(rect) {
            let (tile, part) = (self.tile(block, 0), block.within(&rect));
            let summary =
                self.named(pyramid::put(&self.store, &**classes, tile, indices.slice(s![part.rows(), part.cols()])))?;
            self.encoding.count(&mut self.counts.lock(), tile, &summary);
        }
        Ok(())
    }

    /// Writes bands by rows by columns. Panics if the raster holds classes, or as [`write_classes`](Self::write_classes).
    pub fn write_floats(&self, rect: Rect, values: ArrayView3<f32>) -> Result<()> {
        let Encoding::Floats(floats) = &self.encoding else { panic!("this raster holds classes") };
        assert_eq!(values.dim(), (self.store.cog.bands, rect.height, rect.width));
        for block in self.blocks(rect) {
            let part = block.within(&rect);
            for (band, values) in values.slice(s![.., part.rows(), part.cols()]).outer_iter().enumerate() {
                self.named(pyramid::put(&self.store, floats, self.tile(block, band), values))?;
            }
        }
        Ok(())
    }

    /// [`seal`](Self::seal) and [`commit`](Sealed::commit).
    pub fn finish(self) -> Result<Written> {
        self.seal()?.commit()
    }

    /// Builds the overviews, on the current thread pool, and completes the file without yet giving it its name.
    /// A job with several outputs seals them all before it commits any.
    pub fn seal(self) -> Result<Sealed> {
        if !self.has(self.rect) {
            return Err(Error::in_file(self.output.path(), "not all of its pixels were written"));
        }
        let (built, classes) = match &self.encoding {
            Encoding::Classes(classes) => {
                (pyramid::build_overviews(&self.store, &**classes), Some(classes.list.clone()))
            }
            Encoding::Floats(floats) => (pyramid::build_overviews(&self.store, floats), None),
        };
        self.named(built.and_then(|()| self.store.assemble()))?;
        Ok(Sealed { output: self.output, classes, written: Written { counts: self.counts.into_inner() } })
    }

    /// Gives up, and throws saved progress away too.
    pub fn discard(self) {
        drop(self.store);
        // If this fails, the progress merely stays.
        remove_if_present(&self.output.journal()).ok();
    }

    fn blocks(&self, rect: Rect) -> impl Iterator<Item = Rect> {
        rect.tiles(Self::BLOCK, Self::BLOCK).inspect(move |block| {
            let whole =
                Rect { height: Self::BLOCK, width: Self::BLOCK, ..*block }.intersect(&self.rect) == Some(*block);
            assert!(whole && (block.top | block.left) % Self::BLOCK as isize == 0, "{rect:?} is not whole blocks");
        })
    }

    fn tile(&self, block: Rect, band: usize) -> usize {
        self.store.cog.tile(0, block.top as usize / Self::BLOCK, block.left as usize / Self::BLOCK, band)
    }

    fn named<T>(&self, result: io::Result<T>) -> Result<T> {
        result.map_err(Error::io(self.output.path()))
    }
}

impl Encoding {
    /// Notes the class counts in a tile's summary.
    fn count(&self, counts: &mut Array3<u32>, tile: usize, summary: &[u8]) {
        if let Self::Classes(classes) = self {
            flat_mut(counts)[tile * classes.list.len()..]
                .iter_mut()
                .zip(classes.counts(summary))
                .for_each(|(to, count)| *to = count);
        }
    }
}

/// The disk space that a raster would take without compression beyond its `done` tiles, in words, if that is more than
/// is free.
fn shortage(output: &Output, cog: &Cog, done: usize) -> Option<String> {
    let (free, all, left) = (output.free_space()?, cog.tile_count() as u64, (cog.tile_count() - done) as u64);
    // Reduced copies for the overviews add a sixteenth, and compressed tiles are copied once more at the end.
    let need = (left + left / 16 + if cog.compressed { all } else { 0 }) * cog.tile_bytes() as u64;
    (need > free).then(|| format!("{} of disk, and {} is free", gibibytes(need), gibibytes(free)))
}

/// Refuses a name that promises another format, or whose sidecars are in the way.
fn check_name(output: &Output, georef: &Georef) -> Result<()> {
    OutputFormat::GeoTiff.check(output.path())?;
    SIDECARS.iter().try_for_each(|suffix| output.check_sidecar(suffix))?;
    if let Some(stray) = world_files(output.path()).find(|file| !georef.is_placed() && file.is_file()) {
        let cause = "would place this output, whose image has no georeferencing; remove it or choose another name";
        return Err(Error::in_file(output.path(), format!("{} {cause}", stray.display())));
    }
    Ok(())
}

fn plan(
    height: usize,
    width: usize,
    georef: &Georef,
    content: Content,
    compress: bool,
) -> Result<(Encoding, Cog), String> {
    check_size(height, width, 1)?;
    let (count, most, what) = match &content {
        Content::Classes(list) => (list.len(), limits::CLASSES, "classes"),
        Content::Floats { band_names } => (band_names.len(), limits::FEATURES, "bands"),
    };
    if !(1..=most).contains(&count) {
        return Err(format!("it would have {count} {what}, and must have 1 to {most}"));
    }
    let (cog, encoding) = match content {
        Content::Classes(list) => {
            let classes = Box::new(Classes::new(list));
            (classes.cog(height, width, georef), Encoding::Classes(classes))
        }
        Content::Floats { band_names } => {
            let floats = Floats { compress };
            (floats.cog(height, width, georef, &band_names), Encoding::Floats(floats))
        }
    };
    if cog.tile_count() > limits::BLOCKS {
        let size = gibibytes(cog.tile_count() as u64 * cog.tile_bytes() as u64);
        return Err(format!(
            "it would hold {size} in {} tiles, over the limit of {} tiles",
            cog.tile_count(),
            limits::BLOCKS
        ));
    }
    Ok((encoding, cog))
}

/// Writes a VRT that lays out finished maps of these classes, and removes the sidecars of any file that had its name
/// before.
pub fn write_vrt(output: Output, xml: &str, classes: &[Class]) -> Result<()> {
    SIDECARS.iter().try_for_each(|suffix| output.check_sidecar(suffix))?;
    std::fs::write(output.temporary(), xml).map_err(Error::io(output.path()))?;
    commit(output, None, Some(classes))
}

/// Commits a raster with its `.aux.xml`, and with a QGIS style if it holds classes.
fn commit(output: Output, mut aux_xml: Option<String>, classes: Option<&[Class]>) -> Result<()> {
    let mut sidecars = Vec::from(SIDECARS.map(|suffix| (with_suffix(output.path(), suffix), aux_xml.take())));
    sidecars.extend(style::sidecar(&output, Renderer::Raster(classes)));
    output.commit_with(&sidecars)
}

/// A complete raster that does not have its name yet.
pub struct Sealed {
    output: Output,
    classes: Option<Vec<Class>>,
    written: Written,
}

impl Sealed {
    /// Where the raster is until it is committed. [`write_preview`](super::write_preview) can read it there.
    pub fn path(&self) -> std::path::PathBuf {
        self.output.temporary()
    }

    /// For a raster that is only a step to the real output: where it now is, and that output.
    pub(crate) fn set_aside(self) -> Result<(std::path::PathBuf, Output, Written)> {
        Ok((self.output.set_aside()?, self.output, self.written))
    }

    /// Gives it its name, and replaces or removes the sidecars of any raster that had the name before.
    pub fn commit(self) -> Result<Written> {
        let classes = self.classes.as_deref();
        commit(self.output, classes.map(legend::aux_xml), classes)?;
        Ok(self.written)
    }
}

/// A size on disk, for messages.
fn gibibytes(bytes: u64) -> String {
    format!("{:.2} GiB", bytes as f64 / f64::from(1 << 30))
}
