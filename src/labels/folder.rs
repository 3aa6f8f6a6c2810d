//! Labels for images that each show one class.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Labels, LeftOut, Naming, Placed, Zero};
use crate::class::{Class, folded, natural_order};
use crate::message::{message, option};
use crate::raster::Info;
use crate::{Error, Result, limits};

/// Formats that texseg cannot read are here too, so that such a file gives an error instead of being skipped.
const IMAGES: &[&str] =
    &["tif", "tiff", "jpg", "jpeg", "png", "vrt", "jp2", "ecw", "sid", "bmp", "gif", "webp", "heic"];
const LAYERS: &[&str] = &["gpkg", "shp", "geojson"];
const MASK_FOLDERS: &[&str] = &["masks", "mask", "labels", "label", "annotations", "gt"];

/// The class of each of several images.
#[derive(Clone, Debug)]
pub struct ImageClasses {
    classes: Vec<Class>,
    of_images: Vec<u8>,
}

impl ImageClasses {
    /// From the name of each image's class. The classes get codes from 1, in the natural order of their names.
    pub fn new(names: &[impl AsRef<str>]) -> Result<Self> {
        let mut different = BTreeMap::new();
        for name in names.iter().map(AsRef::as_ref) {
            different.entry(folded(name)).or_insert_with(|| name.trim().to_owned());
        }
        if different.len() > limits::CLASSES {
            return Err(Error::input(format!(
                "{} classes are more than the limit of {}",
                different.len(),
                limits::CLASSES
            )));
        }
        let mut sorted: Vec<String> = different.into_values().collect();
        sorted.sort_by(|a, b| natural_order(a, b));
        let index: BTreeMap<String, u8> = sorted.iter().map(|name| folded(name)).zip(0..).collect();
        Ok(Self {
            of_images: names.iter().map(|name| index[&folded(name.as_ref())]).collect(),
            classes: Class::numbered(sorted),
        })
    }

    /// The labels of those images, in the same order, on these grids.
    pub fn on(self, images: &[&Info]) -> Result<Labels> {
        if images.len() != self.of_images.len() {
            return Err(Error::usage(format!(
                "there are {} images, but classes for {}",
                images.len(),
                self.of_images.len()
            )));
        }
        let images =
            images.iter().zip(self.of_images).map(|(image, class)| (image.rect(), Placed::Whole(class))).collect();
        Ok(Labels {
            classes: self.classes,
            images,
            files: Vec::new(),
            naming: Naming::Names,
            zero: Zero::Ordinary,
            left_out: LeftOut::default(),
        })
    }
}

/// Lists a folder that holds one image, or one subfolder of images, for each class. Open the images, then call
/// [`ImageClasses::on`] for their labels.
pub fn class_folder(folder: &Path) -> Result<(Vec<PathBuf>, ImageClasses)> {
    let entries = list(folder)?;
    let loose = images(folder, &entries)?;
    if let Some(layer) = entries.iter().find(|entry| has_extension(entry, LAYERS)).filter(|_| !loose.is_empty()) {
        return Err(not_classes(folder, "it holds a vector layer", &loose[0], layer));
    }
    let mut found: Vec<(String, PathBuf)> = loose.into_iter().map(|image| (text(image.file_stem()), image)).collect();
    for subfolder in entries.iter().filter(|entry| entry.is_dir()) {
        let name = text(subfolder.file_name());
        if MASK_FOLDERS.contains(&&*folded(&name)) {
            return Err(not_classes(
                folder,
                "it holds images and masks",
                &folder.join("IMAGES/*"),
                &subfolder.join("*"),
            ));
        }
        let images = images(subfolder, &list(subfolder)?)?;
        if images.is_empty() {
            return Err(Error::in_file(subfolder, "each subfolder is a class, but this one holds no image"));
        }
        found.extend(images.into_iter().map(|image| (name.clone(), image)));
    }
    if found.is_empty() {
        return Err(Error::in_file(folder, "it holds no images. It needs one image, or one subfolder, for each class"));
    }
    found.sort_by(|a, b| natural_order(&a.0, &b.0));
    let (names, paths): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    Ok((paths, ImageClasses::new(&names).map_err(|error| error.inside(folder))?))
}

fn text(name: Option<&std::ffi::OsStr>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    extensions.contains(&&*folded(&text(path.extension())))
}

/// What a folder holds, in natural order, without hidden files and macOS's metadata.
fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(Error::io(folder))?;
    entries.retain(|entry| !text(entry.file_name()).starts_with('.') && !entry.ends_with("__MACOSX"));
    entries.sort_by(|a, b| natural_order(&text(a.file_name()), &text(b.file_name())));
    Ok(entries)
}

/// The images among a folder's entries. Two that differ only in their extension are refused as an image and its mask.
fn images(folder: &Path, entries: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let images: Vec<PathBuf> =
        entries.iter().filter(|entry| has_extension(entry, IMAGES) && !entry.is_dir()).cloned().collect();
    let mut stems = BTreeMap::new();
    for image in &images {
        if let Some(twin) = stems.insert(image.file_stem(), image) {
            let mut pair = [twin, image];
            // A mask is most often the PNG, and never the JPEG.
            pair.sort_by_key(|path| (has_extension(path, &["png"]), !has_extension(path, &["jpg", "jpeg"])));
            let cause = format!(
                "{} and {} look like an image and its mask",
                text(pair[0].file_name()),
                text(pair[1].file_name())
            );
            let [images, masks] = pair.map(|path| folder.join(format!("*.{}", text(path.extension()))));
            return Err(not_classes(folder, &cause, &images, &masks));
        }
    }
    Ok(images)
}

fn not_classes(folder: &Path, cause: &str, images: &Path, labels: &Path) -> Error {
    let (images, labels) = (images.display(), option("labels").set_to(labels.display()));
    Error::in_file(
        folder,
        message!("{cause}, so it is not a folder of classes. Try the images {images} with {}", labels),
    )
}
