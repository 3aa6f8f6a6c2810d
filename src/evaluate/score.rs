//! Scoring class maps against labels.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde::Serialize;

use super::matching::Matching;
use super::{ClassScore, Confusion};
use crate::class::{Class, NO_CLASS};
use crate::labels::{ClassRaster, Indexed, Labels, is_uniform, tile_size};
use crate::{Engine, Error, Rect, Result, workers};

/// Pixels are compared this many at a time, since most such runs hold one pair of classes.
const RUN: usize = 32;
/// The column of a tile's counts for pixels that the map gives no class.
const NODATA: usize = 256;
/// The most that a thread holds for each pixel of its tile: labels, objects, and a map of doubles.
const BYTES_PER_PIXEL: usize = 24;

/// How well class maps agree with labels. A figure that the counts do not define is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evaluation {
    /// The share of the scored pixels that have their label's class.
    pub accuracy: Option<f64>,
    /// Cohen's kappa.
    pub kappa: Option<f64>,
    /// The mean IoU of the classes that occur among the scored pixels.
    pub mean_iou: Option<f64>,
    /// The pixels that were scored.
    pub pixels: u64,
    /// Labelled pixels that were left out because the map gives them no class.
    pub nodata: u64,
    /// Pixels that were left out because two classes of labels claim them.
    pub contested: u64,
    /// The classes of the labels, and any others that the maps give to labelled pixels, sorted by code.
    pub classes: Vec<ScoredClass>,
    /// A row for each class as labelled, and a column for each as mapped, in the order of `classes`.
    pub confusion: Confusion,
}

/// A class and how it fared.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ScoredClass {
    /// The class, with its code and colour in the maps where they have it.
    #[serde(flatten)]
    pub class: Class,
    /// Its figures.
    #[serde(flatten)]
    pub score: ClassScore,
}

/// The pixels of one map with each label's class and each key, or none.
type Counts = BTreeMap<(u8, Option<i64>), u64>;

/// Scores `maps` together against `labels`, which must have been opened on the maps' grids, in the same order.
///
/// Classes that the labels name are matched by name, those of a colour mask by colour, and the rest by code.
pub fn evaluate(engine: &Engine, maps: &[ClassRaster], labels: &Labels) -> Result<Evaluation> {
    if maps.len() != labels.images() {
        return Err(Error::usage(format!("there are {} maps, but labels for {}", maps.len(), labels.images())));
    }
    maps.iter().try_for_each(ClassRaster::check_bands)?;
    engine.observer().begin("Scoring", maps.iter().map(|map| map.info().rect().area() as u64).sum());
    let (mut matching, mut pairs) = (Matching::new(labels), Vec::new());
    for (image, map) in maps.iter().enumerate() {
        let counts = count(map, labels, image, engine)?;
        let columns = matching.columns(map, counts.keys().filter_map(|(_, key)| *key).collect(), engine)?;
        pairs.extend(
            counts.into_iter().map(|((label, key), count)| (usize::from(label), key.map(|key| columns[&key]), count)),
        );
    }
    if let Some(map) = maps.first().filter(|_| pairs.is_empty()) {
        return Err(map.fault("no labelled pixel falls on it"));
    }
    let (classes, positions) = matching.finish(&mut pairs);
    let (mut confusion, mut nodata) = (Confusion::new(classes.len()), 0);
    for (label, mapped, count) in pairs {
        match mapped {
            Some(mapped) => confusion.add(positions[label], positions[mapped], count),
            None => nodata += count,
        }
    }
    Ok(Evaluation {
        accuracy: confusion.accuracy(),
        kappa: confusion.kappa(),
        mean_iou: confusion.mean_iou(),
        pixels: confusion.total(),
        nodata,
        contested: (0..maps.len()).map(|image| labels.contested(image)).sum(),
        classes: classes
            .into_iter()
            .zip(confusion.scores())
            .map(|(class, score)| ScoredClass { class, score })
            .collect(),
        confusion,
    })
}

fn count(map: &ClassRaster, labels: &Labels, image: usize, engine: &Engine) -> Result<Counts> {
    let (height, width) = tile_size(map.info(), 1);
    // Only as many work as half the memory allows.
    let workers = (engine.memory() / 2 / (height * width * BYTES_PER_PIXEL)).clamp(1, engine.threads());
    let rasters = || labels.raster(image).into_iter().chain([map]);
    rasters().for_each(|raster| raster.set_cache(engine.memory() / 8));
    let counts = Mutex::default();
    workers::map(workers, &Vec::from_iter(map.info().rect().tiles(height, width)), |&tile| {
        if labels.touches(image, tile) {
            count_tile(map, labels, image, tile, &counts)?;
        }
        engine.advance(tile.area() as u64)
    })?;
    rasters().for_each(|raster| raster.source.set_cache(0));
    Ok(counts.into_inner())
}

fn count_tile(map: &ClassRaster, labels: &Labels, image: usize, tile: Rect, counts: &Mutex<Counts>) -> Result<()> {
    let (truth, mapped) = (labels.read(image, tile)?.classes, map.read(tile)?);
    let mut table = vec![[0u32; NODATA + 1]; 256];
    for (row, truth) in truth.outer_iter().enumerate() {
        count_row(truth.to_slice().expect("labels are in standard layout"), &mapped, row, &mut table);
    }
    let mut counts = counts.lock();
    for (label, row) in (0..NO_CLASS).zip(&table).take(labels.classes().len()) {
        for (byte, &count) in row.iter().enumerate().filter(|(_, count)| **count > 0) {
            let key = mapped.keys.get(byte).copied().filter(|&key| !map.is_nodata(key));
            *counts.entry((label, key)).or_default() += u64::from(count);
        }
    }
    if counts.len() > (NODATA + 1) * labels.classes().len() { Err(map.too_many_classes()) } else { Ok(()) }
}

fn count_row(truth: &[u8], mapped: &Indexed, row: usize, table: &mut [[u32; NODATA + 1]]) {
    let mut validity = mapped.valid_row(row).map(|valid| valid.chunks(RUN));
    for (truth, bytes) in truth.chunks(RUN).zip(mapped.row(row).chunks(RUN)) {
        let valid = validity.as_mut().and_then(Iterator::next).unwrap_or(&[1; RUN]);
        let mut add = |label: u8, byte: u8, valid: u8, count: usize| {
            table[usize::from(label)][if valid == 0 { NODATA } else { byte.into() }] += count as u32;
        };
        if is_uniform(truth) && (truth[0] == NO_CLASS || (is_uniform(bytes) && is_uniform(valid))) {
            add(truth[0], bytes[0], valid[0], truth.len());
        } else {
            truth.iter().zip(bytes).zip(valid).for_each(|((&label, &byte), &valid)| add(label, byte, valid, 1));
        }
    }
}
