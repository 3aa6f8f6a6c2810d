//! Labels: vector layers, label rasters and folders, as the class of each pixel of each image.

mod class_raster;
mod drawn;
mod field;
mod folder;
mod left_out;
mod masks;
mod names;
mod open;
mod options;
mod pairing;
mod region;
mod resample;
mod value_table;
mod values;

use std::path::PathBuf;

use ndarray::{Array2, s};

pub use self::class_raster::{ClassRaster, Legend};
pub(crate) use self::class_raster::{Indexed, is_uniform, tile_size};
pub use self::drawn::Object;
pub(crate) use self::field::CLASS_FIELD;
pub use self::folder::ImageClasses;
pub use self::folder::class_folder;
pub use self::left_out::LeftOut;
pub use self::open::LabelSource;
pub use self::options::{LabelOptions, Unlabelled};
pub use self::region::Region;
#[cfg(feature = "page")]
pub(crate) use self::{
    field::class_field,
    names::code_names,
    pairing::pair as pair_by_name,
    values::{identity as class_key, spelling as class_spelling},
};
use crate::class::{Class, NO_CLASS, class_called};
pub use crate::vector::Shape;
use crate::{Rect, Result};

/// The [`Object::id`] of a pixel that no labelled feature covers.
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

/// What the value 0 means in label rasters that declare no nodata.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Zero {
    /// Nothing had to be assumed: no such raster holds 0, or the user has said what is unlabelled.
    Ordinary,
    /// It is a class, because there would otherwise be just one, as in a mask of 0 and 255.
    Background,
    /// It is unlabelled. Scoring still takes it as this class if the map has that class too.
    Unlabelled(Class),
}

/// The labels of one image.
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
    pub(crate) zero: Zero,
    left_out: LeftOut,
}

impl Labels {
    /// The classes, sorted by code. A layer's classes are all here, whether or not they fall on an image.
    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    /// The index of the class that a user means by `name`. A code will do, if the labels hold codes.
    pub(crate) fn class_called(&self, name: &str) -> Option<usize> {
        class_called(&self.classes, name, self.naming == Naming::Codes)
    }

    /// The number of images.
    pub fn images(&self) -> usize {
        self.images.len()
    }

    /// Every file that the labels were read from.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The labels that are not used, over all the images. No image has been read, so none is counted as on nodata.
    pub fn left_out(&self) -> LeftOut {
        self.left_out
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

    /// `false` if `rect` certainly holds no label. No file is read to decide this.
    pub fn touches(&self, image: usize, rect: Rect) -> bool {
        self.touches_with_zero(image, rect, NO_CLASS)
    }

    /// As [`touches`](Self::touches), with the pixels of [`Zero::Unlabelled`] taken as the class of index `zero_class`.
    pub(crate) fn touches_with_zero(&self, image: usize, rect: Rect, zero_class: u8) -> bool {
        let (whole, placed) = &self.images[image];
        rect.intersect(whole).is_some_and(|rect| match placed {
            Placed::Whole(_) => true,
            Placed::Mask(mask) => mask.touches(rect, zero_class),
            Placed::Drawn(drawn) => drawn.touches(rect),
        })
    }

    /// The labels of `rect`, which may reach outside the image.
    pub fn read(&self, image: usize, rect: Rect) -> Result<LabelTile> {
        self.read_with_zero(image, rect, NO_CLASS)
    }

    /// As [`read`](Self::read), with the pixels of [`Zero::Unlabelled`] taken as the class of index `zero_class`.
    pub(crate) fn read_with_zero(&self, image: usize, rect: Rect, zero_class: u8) -> Result<LabelTile> {
        let (whole, placed) = &self.images[image];
        let mut classes = Array2::from_elem((rect.height, rect.width), NO_CLASS);
        let inside = rect.intersect(whole).map(|inside| (inside, inside.within(&rect)));
        match (placed, inside) {
            (Placed::Drawn(drawn), _) => return Ok(drawn.read(rect, NO_CLASS)),
            (_, None) => {}
            (Placed::Whole(class), Some((_, part))) => classes.slice_mut(s![part.rows(), part.cols()]).fill(*class),
            (Placed::Mask(mask), Some((inside, part))) => {
                mask.read(inside, zero_class, classes.slice_mut(s![part.rows(), part.cols()]))?;
            }
        }
        Ok(LabelTile { classes, objects: None })
    }

    /// The classes of `rect`, which lies in the image, with the index `background` for each pixel that no label claims.
    pub(crate) fn read_with_background(&self, image: usize, rect: Rect, background: u8) -> Result<Array2<u8>> {
        if let Placed::Drawn(drawn) = &self.images[image].1 {
            return Ok(drawn.read(rect, background).classes);
        }
        Ok(self.read(image, rect)?.classes.mapv_into(|class| if class == NO_CLASS { background } else { class }))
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
