//! Training images at one pixel size, with their labels.

use std::path::PathBuf;

use ndarray::{Array2, s};
use serde::Deserialize;

use super::limited::LimitedLabels;
use super::on_nodata::remove_labels_on_nodata;
use super::survey::{LabelBlock, Survey, survey};
use crate::class::{Class, Colours, NO_CLASS};
use crate::labels::{ImageClasses, LabelOptions, LabelSource, LabelTile, Labels, NO_OBJECT, Region, class_folder};
use crate::memory::OVERHEAD;
use crate::message::{Message, message, option};
use crate::model::{Input, RangePolicy, Resolution, Scene};
use crate::raster::{Image, Info, OpenOptions, SelectedBands, Source};
use crate::streaming::{TASK_BYTES, decoded_bytes, visit};
use crate::{Engine, Error, Rect, Result, lenient};

/// Where the labels of some images come from.
pub enum Labelling {
    /// One file for each image, or one vector layer for all.
    Files(Vec<PathBuf>),
    /// Likewise, already open or in memory.
    Sources(Vec<LabelSource>),
    /// Each image is all of one class.
    Images(ImageClasses),
}

/// How to read training images and their labels.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Reading {
    /// The pixel size to learn at. Finer images are averaged down to it.
    #[serde(deserialize_with = "lenient::parsed")]
    pub resolution: Resolution,
    /// See [`OpenOptions::nodata`].
    pub nodata: Option<f64>,
    /// See [`OpenOptions::keep_collar`].
    pub keep_collar: bool,
    /// Takes all the files as the bands of one image. See [`OpenOptions::stack`].
    pub stack: bool,
    /// How to read the labels.
    #[serde(flatten)]
    pub labels: LabelOptions,
    /// The name of one more class, which is learnt from all the unlabelled ground.
    #[serde(deserialize_with = "lenient::some_parsed")]
    pub background: Option<String>,
    /// Only the labels and the background in this region are learnt: a box, `xmin,ymin,xmax,ymax` in the first image's
    /// coordinates, or the path of a polygon layer.
    #[serde(deserialize_with = "lenient::some_parsed")]
    pub region: Option<String>,
    /// The layer to read, where the region's file holds several.
    #[serde(deserialize_with = "lenient::some_parsed")]
    pub region_layer: Option<String>,
    /// Colours for some of the classes. The others come from the labels, or suit the classes' names.
    pub colours: Colours,
}

impl Reading {
    /// Opens each file as an image, or all of them as one stack.
    pub(crate) fn open_images(&self, paths: &[PathBuf]) -> Result<Vec<Image>> {
        let Self { nodata, keep_collar, stack, .. } = *self;
        Image::open_each(paths, &OpenOptions { nodata, keep_collar, stack, stored: false })
    }
}

/// Images of one kind and scale, and where each of at least two classes lies in them.
pub struct TrainingSet<'a> {
    pub(super) images: Vec<Box<dyn Source + 'a>>,
    pub(super) labels: LimitedLabels,
    pub(super) input: Input,
    pub(super) blocks: Vec<LabelBlock>,
    pub(super) classes: Vec<Class>,
    /// The index in `classes` for each index of the labels, `NO_CLASS` included.
    pub(super) index: [u8; 256],
    /// The labelled pixels that [`Reading::region`] leaves out.
    pub(super) outside_region: u64,
    pub(super) files: Vec<PathBuf>,
}

impl TrainingSet<'static> {
    /// Opens images and their label files, or one folder with an image or a subfolder for each class.
    pub fn open(engine: &Engine, images: &[PathBuf], labels: &[PathBuf], reading: &Reading) -> Result<Self> {
        let (paths, labelling) = match images {
            [folder] if labels.is_empty() && (folder.is_dir() || !folder.exists()) => {
                let (paths, classes) = class_folder(folder)?;
                (paths, Labelling::Images(classes))
            }
            _ if labels.is_empty() => {
                return Err(Error::usage(message!(
                    "give {}, or one folder with an image or subfolder for each class",
                    option("labels")
                )));
            }
            _ => (images.to_vec(), Labelling::Files(labels.to_vec())),
        };
        if reading.stack && matches!(labelling, Labelling::Images(_)) {
            let (stack, labels) = (option("stack").on(), option("labels"));
            return Err(Error::usage(message!("{} needs {}, not a folder of classes", stack, labels)));
        }
        let images = reading.open_images(&paths)?;
        let files = Vec::from_iter(images.iter().flat_map(Image::files).cloned());
        let mut set = Self::new(engine, images, labelling, reading)?;
        set.files.extend(files);
        Ok(set)
    }
}

impl<'a> TrainingSet<'a> {
    /// Brings the images to one scale, lays the labels on them and finds the labelled parts.
    /// These images are open already, so they bring their own nodata, and [`Reading::nodata`] is not used.
    pub fn new(
        engine: &Engine,
        images: Vec<impl Source + 'a>,
        labelling: Labelling,
        reading: &Reading,
    ) -> Result<Self> {
        Self::with_scene(engine, images, labelling, reading, None)
    }

    /// As [`new`](Self::new). A `known` scene, from a model of the same images, saves sampling the bands again.
    pub(crate) fn with_scene(
        engine: &Engine,
        images: Vec<impl Source + 'a>,
        labelling: Labelling,
        reading: &Reading,
        known: Option<Scene>,
    ) -> Result<Self> {
        images.iter().flat_map(|image| &image.info().warnings).for_each(|warning| engine.warn(warning));
        let images = align_bands(images)?;
        let native = Vec::from_iter(images.iter().map(|image| image.info().clone()));
        let wanted = common_input(&native)?;
        let images = images.into_iter().map(|image| wanted.resample(engine, image, reading.resolution));
        let images = images.collect::<Result<Vec<_>>>()?;
        let grids = Vec::from_iter(images.iter().map(|image| image.info()));
        let input = common_input(&Vec::from_iter(grids.iter().copied().cloned()))?;
        let averaged = grids.iter().zip(&native).any(|(grid, native)| grid.rect() != native.rect());
        if averaged && reading.resolution == Resolution::Auto {
            engine.warn("the images differ in pixel size; the finer ones are averaged down to the coarsest");
        }
        let options = LabelOptions { native: if averaged { native } else { Vec::new() }, ..reading.labels.clone() };
        let labels = match labelling {
            Labelling::Files(paths) => Labels::open(engine, &paths, &grids, &options)?,
            Labelling::Sources(sources) => Labels::new(engine, sources, &grids, &options)?,
            Labelling::Images(classes) => classes.on(&grids)?,
        };
        labels.set_cache(engine.memory_shares().small_cache());
        let (mut files, mut labels) = (labels.files().to_vec(), LimitedLabels::new(labels));
        if let Some(region) = &reading.region {
            let regions = Region::parse_each(region, reading.region_layer.as_deref(), &grids, engine)?;
            files.extend_from_slice(regions[0].files());
            labels = labels.within(regions);
        } else if reading.region_layer.is_some() {
            return Err(Error::usage(message!("{} goes with {}", option("region_layer"), option("region"))));
        }
        let Survey { mut blocks, outside: outside_region } =
            survey(engine, &labels, &grids, reading.background.is_some())?;
        let on_nodata = remove_labels_on_nodata(engine, &images, &labels, &mut blocks)?;
        let (mut classes, index) =
            super::classes::select(engine, &labels, &blocks, &on_nodata, reading.background.as_deref())?;
        reading.colours.apply(&mut classes)?;
        for (class, _) in blocks.iter_mut().flat_map(|block| &mut block.pixels) {
            *class = index[usize::from(*class)];
        }
        let scene = Scene { averaged, ..Scene::of(images[0].info()) };
        let mut set = Self { files, images, labels, input, blocks, classes, index, outside_region };
        set.input.scene = Some(known.map_or_else(|| super::scene::with_ranges(engine, &set, scene), Ok)?);
        Ok(set)
    }

    /// The classes that fall on the images, sorted by code.
    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    /// The labelled pixels of each class, with any on nodata. [`count_labels`](Self::count_labels) leaves those out.
    pub fn pixels(&self) -> Vec<u64> {
        let mut pixels = vec![0; self.classes.len()];
        for &(class, count) in self.blocks.iter().flat_map(|block| &block.pixels) {
            pixels[usize::from(class)] += u64::from(count);
        }
        pixels
    }

    /// Every file that it reads.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    pub(super) fn info(&self, image: usize) -> &Info {
        self.images[image].info()
    }

    /// The index in [`classes`](Self::classes) of a class of the labels.
    pub(super) fn class_of(&self, label: u8) -> u8 {
        self.index[usize::from(label)]
    }

    /// Whether unlabelled ground is learnt as a class.
    pub(super) fn has_background(&self) -> bool {
        self.class_of(NO_CLASS) != NO_CLASS
    }

    /// The labels of `rect`, as indices into [`classes`](Self::classes).
    pub(super) fn read_labels(&self, image: usize, rect: Rect) -> Result<LabelTile> {
        let mut tile = self.labels.read(image, rect)?;
        let inside = rect.intersect(&self.info(image).rect()).map(|inside| inside.within(&rect)).unwrap_or_default();
        let (mut classes, inside) = (Array2::from_elem(tile.classes.dim(), NO_CLASS), s![inside.rows(), inside.cols()]);
        classes
            .slice_mut(inside)
            .zip_mut_with(&tile.classes.slice(inside), |class, &label| *class = self.class_of(label));
        // An object has no pixels where its class is not learnt.
        if let Some(objects) = &mut tile.objects {
            objects
                .zip_mut_with(&classes, |object, &class| *object = if class == NO_CLASS { NO_OBJECT } else { *object });
        }
        tile.classes = classes;
        Ok(tile)
    }

    /// Runs `work` on each task in parallel. See [`visit`].
    pub(super) fn visit<T: Sync, R: Send>(
        &self,
        engine: &Engine,
        stage: &str,
        tasks: &[T],
        image_of: impl Fn(&T) -> usize + Sync,
        work: impl Fn(&T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        visit(engine, &self.images, stage, tasks, image_of, work)
    }

    /// Refuses at once if holding `bytes`, beside one task and the cache, is over the budget.
    pub(super) fn check_memory(&self, engine: &Engine, bytes: usize) -> Result<()> {
        let (held, images) = (OVERHEAD + TASK_BYTES / 2 + bytes, decoded_bytes(&self.images));
        engine.check_memory(&self.info(0).name, held + images.min(held / 3))
    }

    /// The error for a class that gives no example.
    pub(super) fn unusable(&self, class: usize, cause: impl Into<Message>) -> Error {
        let image = self.blocks.iter().find(|block| block.count(class as u8) > 0).map_or(0, |block| block.image);
        let name = &self.classes[class].name;
        Error::in_file(&self.info(image).name, message!("class {name:?} {}", cause))
    }
}

/// The images with the first one's bands, in its order and under its scale and offset.
fn align_bands<'a>(images: Vec<impl Source + 'a>) -> Result<Vec<Box<dyn Source + 'a>>> {
    let images = Vec::from_iter(images.into_iter().map(SelectedBands::non_empty));
    let Some(first) = images.first().map(|image| image.info().clone()) else { return Ok(Vec::new()) };
    let input = Input::of(&first);
    let align = |(index, image): (usize, SelectedBands<_>)| -> Result<Box<dyn Source + 'a>> {
        let (info, kind) = (image.info(), input.kind());
        let (own, is_declared) =
            (Input::of(info).kind(), info.band_metadata.iter().any(|band| band.scaling().is_some()));
        if own != kind && (info.bands != first.bands || !is_declared) {
            return Err(Error::in_file(&info.name, format!("it has {own}, but {} has {kind}", first.name)));
        }
        if index == 0 { Ok(Box::new(image)) } else { input.align_bands(image, RangePolicy::Check) }
    };
    images.into_iter().enumerate().map(align).collect()
}

/// The first image's bands and type, with the pixel size of the coarsest image.
fn common_input(images: &[Info]) -> Result<Input> {
    let first = images.first().ok_or_else(|| Error::usage("there are no images to learn from"))?;
    let sizes = images.iter().filter_map(|image| Input::of(image).pixel_metres);
    Ok(Input { pixel_metres: sizes.max_by(|a, b| (a.0 * a.1).total_cmp(&(b.0 * b.1))), ..Input::of(first) })
}
