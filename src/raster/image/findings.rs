//! Decides the [`Rules`] for a set of files from a sample of their pixels, and says what was decided.

use std::sync::Arc;

use super::OpenOptions;
use super::dataset::{Dataset, Interpreted, Rules, Storage};
use crate::message::Message;
use crate::raster::source::Source;
use crate::raster::survey::{AlphaSample, BandCoverage, collar_warning, collars, empty_warning};
use crate::raster::validity::is_decisive;
use crate::{Error, Result};

/// The borders of a mosaic's files are read until about this many pixels are decoded, so that opening a huge mosaic for
/// a small region stays quick.
const BORDER_PIXELS: usize = 1 << 28;
/// About the most pixels that are decoded to probe the border of one tiled file.
const PROBED_PIXELS: usize = 1 << 20;
/// The most files whose bands are sampled, and the fewest whose borders are read.
const SAMPLES: usize = 16;

/// The rules for reading `datasets` alike. What the user should know of them is added to `warnings`.
pub fn decide(datasets: &[Arc<Dataset>], options: &OpenOptions, warnings: &mut Vec<Message>) -> Result<Rules> {
    let rules = band_rules(datasets, options, warnings)?;
    with_collars(rules, datasets, options, warnings)
}

/// Decides which bands are data and which are empty.
pub fn band_rules(datasets: &[Arc<Dataset>], options: &OpenOptions, warnings: &mut Vec<Message>) -> Result<Rules> {
    let mut rules = Rules { stored: options.stored, nodata: options.nodata, ..Rules::default() };
    let Some(first) = datasets.first().filter(|_| !options.stored) else { return Ok(rules) };
    if let Some((name, band)) = false_alpha(datasets)? {
        rules.alpha_is_data = true;
        warnings
            .push(format!("{name}: band {} is tagged as alpha but is no mask, so it is read as data", band + 1).into());
    }
    rules.empty = empty_bands(datasets, &rules)?;
    warnings.extend(empty_warning(&first.stored.name, &rules.empty));
    Ok(rules)
}

/// Adds the collars that the files do not declare, unless the options say not to look for any.
pub fn with_collars(
    mut rules: Rules,
    datasets: &[Arc<Dataset>],
    options: &OpenOptions,
    warnings: &mut Vec<Message>,
) -> Result<Rules> {
    if !options.finds_collars() {
        return Ok(rules);
    }
    let mut files = Vec::new();
    datasets.iter().for_each(|dataset| add_files(dataset, &mut files));
    let cost = |file: &Arc<Dataset>| {
        let (area, block) = (file.stored.rect().area(), file.stored.block);
        if file.is_streamed() { area } else { area.min(PROBED_PIXELS.max(block.0 * block.1)) }
    };
    let mean_cost = files.iter().map(cost).sum::<usize>() / files.len().max(1);
    // The empty bands of a VRT are not numbered as those of its members.
    let is_direct = |file: &Arc<Dataset>| datasets.iter().any(|dataset| Arc::ptr_eq(dataset, file));
    for file in spread(&files, (BORDER_PIXELS / mean_cost.max(1)).max(SAMPLES)) {
        let empty = if !rules.empty.is_empty() && is_direct(file) { rules.empty.clone() } else { Vec::new() };
        let image = Interpreted::new(file, &Rules { empty, ..rules.clone() });
        for collar in tolerate_damage(collars(&image, file.is_streamed()))? {
            warnings.push(collar_warning(&image.info().name, collar));
            rules.collars.push(collar);
        }
    }
    Ok(rules)
}

/// A damaged block says nothing about its image. The job reports it if it needs that block, and keeps what it has done.
pub fn tolerate_damage<T: Default>(result: Result<T>) -> Result<T> {
    if let Err(Error::Input { .. }) = result { Ok(T::default()) } else { result }
}

/// Up to `most` of `items`, evenly spaced, with the first and the last.
fn spread<T>(items: &[T], most: usize) -> impl Iterator<Item = &T> {
    let count = items.len().min(most);
    (0..count).map(move |step| &items[step * (items.len() - 1) / (count - 1).max(1)])
}

/// Lists the raster files behind a dataset.
fn add_files(dataset: &Arc<Dataset>, files: &mut Vec<Arc<Dataset>>) {
    match &dataset.storage {
        Storage::File { .. } | Storage::External(_) => files.push(dataset.clone()),
        Storage::Vrt(vrt) => vrt.members().iter().for_each(|member| add_files(member, files)),
    }
}

/// A file and its band, if what is tagged as alpha is data.
fn false_alpha(datasets: &[Arc<Dataset>]) -> Result<Option<(&str, usize)>> {
    let with_alpha = datasets.iter().filter(|dataset| dataset.description.palette.is_none());
    let tagged = Vec::from_iter(with_alpha.filter_map(|dataset| Some((dataset, dataset.description.alpha?))));
    let Some(&(first, alpha)) = tagged.first() else { return Ok(None) };
    let (mut sample, rules) = (AlphaSample::default(), Rules { alpha_is_data: true, ..Rules::default() });
    for &(dataset, alpha) in spread(&tagged, SAMPLES) {
        tolerate_damage(sample.add(dataset.stored.rect(), alpha, |rect| dataset.read_stored(rect, &rules)))?;
    }
    let is_untagged_elsewhere =
        datasets.iter().any(|other| other.description.alpha.is_none() && other.stored.bands == first.stored.bands);
    Ok((is_untagged_elsewhere || sample.is_data()).then_some((first.stored.name.as_str(), alpha)))
}

/// The bands that would otherwise make every pixel invalid.
fn empty_bands(datasets: &[Arc<Dataset>], rules: &Rules) -> Result<Vec<usize>> {
    let count = datasets[0].data_bands(rules).len();
    let mut coverage = BandCoverage::new(count);
    for dataset in spread(datasets, SAMPLES) {
        let sample_type = dataset.stored.sample_type;
        let nodata = |band| {
            let values = dataset.description.nodata_of(band).into_iter().chain(rules.nodata);
            (band, Vec::from_iter(values.filter(|&value| is_decisive(value, sample_type))))
        };
        let bands = Vec::from_iter(dataset.data_bands(rules).into_iter().map(nodata));
        let cannot_be_empty = sample_type.is_integer() && bands.iter().all(|(_, nodata)| nodata.is_empty());
        if count == 1 || bands.len() != count || cannot_be_empty {
            return Ok(Vec::new());
        }
        tolerate_damage(
            coverage.add(dataset.stored.rect(), sample_type, &bands, |rect| dataset.read_stored(rect, rules)),
        )?;
    }
    Ok(coverage.empty())
}
