//! Labels: vector layers, label rasters and folders, as the class of each pixel of each image.

mod class_raster;
mod drawn;
mod field;
mod folder;
mod masks;
mod open;
mod options;
mod region;
mod resample;

use std::path::PathBuf;

use ndarray::{Array2, s};

pub use self::class_raster::{ClassRaster, Legend};
pub(crate) use self::class_raster::{Indexed, is_uniform, tile_size};
pub use self::drawn::Object;
pub use self::folder::ImageClasses;
pub use self::folder::class_folder;
pub use self::open::LabelSource;
pub use self::options::{LabelOptions, Unlabelled};
pub use self::region::Region;
use crate::class::{Class, NO_CLASS};
pub use crate::vector::Shape;
use crate::{Rect, Result};

/// The object of a pixel that has no class.
pub const NO_OBJECT: u32 = u32::MAX;

/// How an image is labelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelKind {
    /// All of it is of the class with this index.
    WholeImage(u8),
    /// By a label raster.
    Raster,
    /// By polygons, lines or points.
    Vector,
}

/// The labels of a rectangle of an image.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelTile {
    /// Each pixel's index in [`Labels::classes`], or [`NO_CLASS`], as outside the image.
    pub classes: Array2<u8>,
    /// For vector labels, the [`Object::id`] that each pixel came from, or [`NO_OBJECT`].
    pub objects: Option<Array2<u32>>,
}

/// What the user's files identify classes by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Naming {
    Codes,
    /// Codes that come with their colours.
    Palette,
    Names,
    Colours,
}

enum Placed {
    Whole(u8),
    Mask(Box<masks::Mask>),
    Drawn(drawn::Drawn),
}

/// The labels of several images, with one list of classes. Many threads can read them at once.
pub struct Labels {
    classes: Vec<Class>,
    images: Vec<(Rect, Placed)>,
    files: Vec<PathBuf>,
    pub(crate) naming: Naming,
    /// Whether 0 is a class only because there would otherwise be just one.
    pub(crate) zero_by_default: bool,
}

impl Labels {
    /// The classes, sorted by code. A layer's classes are all here, whether or not they fall on an image.
    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    /// The number of images.
    pub fn images(&self) -> usize {
        self.images.len()
    }

    /// Every file that the labels were read from.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// How an image is labelled.
    pub fn kind(&self, image: usize) -> LabelKind {
        match self.images[image].1 {
            Placed::Whole(class) => LabelKind::WholeImage(class),
            Placed::Mask(_) => LabelKind::Raster,
            Placed::Drawn(_) => LabelKind::Vector,
        }
    }

    /// The polygons, lines and points that cover pixels of an image, sorted by id.
    pub fn objects(&self, image: usize) -> &[Object] {
        if let Placed::Drawn(drawn) = &self.images[image].1 { &drawn.objects } else { &[] }
    }

    /// How many pixels of an image are left out because two classes claim them.
    pub fn contested(&self, image: usize) -> u64 {
        if let Placed::Drawn(drawn) = &self.images[image].1 { drawn.contested } else { 0 }
    }

    /// `false` if `rect` surely holds no label. It reads nothing.
    pub fn touches(&self, image: usize, rect: Rect) -> bool {
        let (whole, placed) = &self.images[image];
        rect.intersect(whole).is_some_and(|rect| match placed {
            Placed::Whole(_) => true,
            Placed::Mask(mask) => mask.touches(rect),
            Placed::Drawn(drawn) => drawn.touches(rect),
        })
    }

    /// The labels of `rect`, which may reach outside the image.
    pub fn read(&self, image: usize, rect: Rect) -> Result<LabelTile> {
        let (whole, placed) = &self.images[image];
        let mut classes = Array2::from_elem((rect.height, rect.width), NO_CLASS);
        let inside = rect.intersect(whole).map(|inside| (inside, inside.within(&rect)));
        match (placed, inside) {
            (Placed::Drawn(drawn), _) => return Ok(drawn.read(rect)),
            (_, None) => {}
            (Placed::Whole(class), Some((_, part))) => classes.slice_mut(s![part.rows(), part.cols()]).fill(*class),
            (Placed::Mask(mask), Some((inside, part))) => {
                mask.read(inside, classes.slice_mut(s![part.rows(), part.cols()]))?;
            }
        }
        Ok(LabelTile { classes, objects: None })
    }

    /// Lets label rasters keep up to `bytes` of decoded blocks, in all, between reads.
    pub fn set_cache(&self, bytes: usize) {
        (0..self.images())
            .filter_map(|image| self.raster(image))
            .for_each(|raster| raster.set_cache(bytes / self.images()));
    }

    /// The label raster of an image, if it has one.
    pub(crate) fn raster(&self, image: usize) -> Option<&ClassRaster> {
        if let Placed::Mask(mask) = &self.images[image].1 { Some(&mask.raster) } else { None }
    }
}
