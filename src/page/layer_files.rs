//! Which GeoPackages a page draws in: existing ones, new ones, or copies of layers that cannot be edited in place.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::PageOptions;
use super::images::Images;
use super::mirror::Mirror;
use crate::labels::{CLASS_FIELD, class_field, code_names, pair_by_name};
use crate::message::{message, option};
use crate::output::stem;
use crate::raster::Info;
use crate::vector::edit::EditableLayer;
use crate::vector::{Layer, Value};
use crate::{Engine, Error, Output, Result};

/// Opens one layer for all the images, or one for each. The field and the layer that it settles on go into `options`.
pub fn open(engine: &Engine, images: &Images, options: &mut PageOptions) -> Result<Vec<Mirror>> {
    let infos = images.infos();
    let paths = choose_paths(engine, &infos, options)?;
    let (groups, inputs) = (infos.chunks(infos.len() / paths.len()), images.files());
    let (wanted, mut mirrors) = (&mut options.reading.labels, Vec::new());
    let mut is_copied = false;
    for (path, images) in paths.iter().zip(groups) {
        let exists = path.try_exists().map_err(Error::io(path))?;
        let mut layer = match exists {
            true if !Layer::is_vector(path) => {
                return Err(Error::in_file(path, "the page draws in a vector layer, such as a .gpkg, not in a raster"));
            }
            true => Layer::open(path, wanted.layer.as_deref())?,
            false => {
                Layer::new("", images[0].georef.crs.clone(), &[wanted.field.as_deref().unwrap_or(CLASS_FIELD)], [])?
            }
        };
        let mappings = layer.pixel_mappings(images, engine)?;
        let found = class_field(&layer, wanted.field.as_deref())?;
        let field = found.clone().or(wanted.field.clone()).unwrap_or(CLASS_FIELD.into());
        let (path, table) = if !exists {
            let advise =
                |error: Error| Error::input(message!("{}. Choose another with {}", error.message(), option("labels")));
            EditableLayer::create(
                &layer,
                wanted.layer.as_deref(),
                Output::claim(path, false, &inputs).map_err(advise)?,
            )?;
            (path.clone(), None)
        } else if EditableLayer::is_editable(path, wanted.layer.as_deref(), &field)?
            && (found.is_some() || layer.features().is_empty())
        {
            (path.clone(), wanted.layer.as_deref())
        } else {
            if found.is_none() {
                // As in `train`, a layer with no attributes is one class, named after its file.
                layer.add_column(&field, std::iter::repeat(Value::Text(stem(path))))?;
            }
            is_copied = true;
            (copy(engine, &layer, path)?, None)
        };
        mirrors.push(Mirror::new(EditableLayer::open(&path, table, &field)?, mappings, code_names(&layer, &field)));
        wanted.field = Some(field);
    }
    wanted.layer.take_if(|_| is_copied);
    Ok(mirrors)
}

/// The label files in the order of the images.
fn choose_paths(engine: &Engine, images: &[&Info], options: &PageOptions) -> Result<Vec<PathBuf>> {
    let stems: HashSet<_> = options.images.iter().take(images.len()).map(|image| stem(image).to_lowercase()).collect();
    if stems.len() < images.len() {
        return Err(Error::usage("two of the images have the same name, which their maps would share; rename one"));
    }
    // One layer serves several images only if their georeferencing keeps their shapes apart.
    let can_share = images.len() == 1 || images.iter().all(|image| image.georef.is_placed());
    match &options.labels[..] {
        [] => {
            let named = options.images.iter().take(if can_share { 1 } else { images.len() });
            Ok(named.map(|image| labels_beside(image)).collect())
        }
        [only] if can_share => Ok(vec![only.clone()]),
        each if each.len() == images.len() => {
            let names = Vec::from_iter(each.iter().map(|path| path.to_string_lossy()));
            let images = Vec::from_iter(images.iter().map(|image| &*image.name));
            let order = pair_by_name(&images, &Vec::from_iter(names.iter().map(|name| &**name)), engine)?;
            Ok(order.into_iter().map(|index| each[index].clone()).collect())
        }
        _ => Err(Error::usage(message!(
            "{} takes one layer for each image, or one for all if they are georeferenced",
            option("labels")
        ))),
    }
}

/// Copies a layer that cannot take drawn shapes into a GeoPackage beside it, and returns that.
fn copy(engine: &Engine, layer: &Layer, path: &Path) -> Result<PathBuf> {
    let copy = labels_beside(path);
    let name = copy.display().to_string();
    if copy.exists() {
        return Err(Error::in_file(
            path,
            message!(
                "it was copied to {name} before. Go on with {}, or remove that copy",
                option("labels").set_to(&name)
            ),
        ));
    }
    EditableLayer::create(layer, None, Output::claim(&copy, false, layer.files())?)?;
    engine.warn(format!(
        "{} cannot take drawn shapes, so it stays as it is and they go into a copy, {name}",
        path.display()
    ));
    Ok(copy)
}

fn labels_beside(path: &Path) -> PathBuf {
    path.with_file_name(format!("{}-labels.gpkg", stem(path)))
}
