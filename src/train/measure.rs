//! Extracts the GLCM features of training windows, with grey levels fitted to the training set, an image or a polygon.

use std::collections::BTreeMap;

use ndarray::{Array2, Axis};
use parking_lot::Mutex;

use super::TrainingSet;
use super::sites::{Parcel, Site};
use crate::class::NO_CLASS;
use crate::preprocess::sampling::{features_at, fitted_within, neighbourhood, piece_size};
use crate::preprocess::{Grey, HistogramAccumulator};
use crate::streaming::fitted;
use crate::texture::{Quantizer, Texture};
use crate::{Engine, Result};

/// Fits the grey levels of `texture` to all the labelled pixels, if its quantizer learns them in training.
pub fn learn_levels(engine: &Engine, set: &TrainingSet, texture: &Texture) -> Result<Texture> {
    let grey = Grey::of(set.info(0), texture.band)?;
    if !(texture.learns_levels() && texture.needs_histogram()) {
        return Ok(texture.clone());
    }
    let all = Mutex::new(HistogramAccumulator::new(set.input.sample_type));
    set.visit(
        engine,
        "Counting grey values",
        &set.blocks,
        |block| block.image,
        |block| {
            let mut accumulator = HistogramAccumulator::new(set.input.sample_type);
            let (rows, columns) = piece_size(set.info(0));
            for rect in block.bounds.tiles(rows, columns) {
                let labelled =
                    set.read_labels(block.image, rect)?.classes.mapv_into(|class| u8::from(class != NO_CLASS));
                accumulator.add(
                    &grey,
                    &set.images[block.image].read(rect)?,
                    Some(labelled.view()),
                    (rect.top, rect.left),
                );
            }
            all.lock().merge(accumulator);
            Ok(())
        },
    )?;
    Ok(texture.fitted(&all.into_inner().histogram()))
}

/// Fits the grey levels of `texture` to one whole image, if its quantizer takes them from each image.
pub fn on_image(engine: &Engine, set: &TrainingSet, texture: &Texture, image: usize) -> Result<Texture> {
    let own = fitted(engine, &*set.images[image], texture)?;
    if texture.needs_histogram() {
        set.images[image].set_cache(0);
    }
    Ok(own)
}

/// Sites by features. A row is NaN where its pixel is invalid, and so are the features of a matrix with no pair.
pub fn measure(engine: &Engine, set: &TrainingSet, texture: &Texture, sites: &[Site]) -> Result<Array2<f32>> {
    let by_polygon = texture.quantizer == Quantizer::Polygon;
    let scope = |site: &Site| (site.image, by_polygon.then_some((site.object, site.class)));
    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, site) in sites.iter().enumerate() {
        groups
            .entry((site.image, neighbourhood(set.info(0), (site.row, site.col)), scope(site)))
            .or_default()
            .push(index);
    }
    let textures: BTreeMap<_, Texture> = if by_polygon {
        let used = std::collections::BTreeSet::from_iter(sites.iter().map(scope));
        let key = |parcel: &Parcel| (parcel.image, Some((parcel.object, parcel.class)));
        let parcels = Vec::from_iter(Parcel::all(set).into_iter().filter(|parcel| used.contains(&key(parcel))));
        let fit = |parcel: &Parcel| {
            Ok((
                key(parcel),
                fitted_within(texture, &*set.images[parcel.image], parcel.bounds, |rect| parcel.mask(set, rect))?,
            ))
        };
        set.visit(engine, "Equalizing polygons", &parcels, |parcel| parcel.image, fit)?.into_iter().collect()
    } else {
        let images = std::collections::BTreeSet::from_iter(sites.iter().map(|site| site.image));
        images
            .into_iter()
            .map(|image| Ok(((image, None), on_image(engine, set, texture, image)?)))
            .collect::<Result<_>>()?
    };

    let features = Mutex::new(Array2::zeros((sites.len(), texture.feature_count())));
    let groups = Vec::from_iter(groups.into_values());
    set.visit(
        engine,
        "Measuring",
        &groups,
        |group| sites[group[0]].image,
        |group| {
            let first = &sites[group[0]];
            let pixels = Vec::from_iter(group.iter().map(|&index| (sites[index].row, sites[index].col)));
            let measured = features_at(&textures[&scope(first)], &*set.images[first.image], &pixels)?;
            let mut features = features.lock();
            group
                .iter()
                .zip(measured.axis_iter(Axis(0)))
                .for_each(|(&index, row)| features.row_mut(index).assign(&row));
            Ok(())
        },
    )?;
    Ok(features.into_inner())
}
