//! Scoring class maps against labels.

use std::collections::{BTreeMap, BTreeSet};

use ndarray::Array2;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::areas::{self, Estimates, MappedArea};
use super::matching::{Matching, Pair};
use super::strata::{Draw, strata};
use super::{ClassScore, Confusion};
use crate::class::{Class, NO_CLASS};
use crate::labels::{ClassRaster, Indexed, Labels, LeftOut, is_uniform, tile_size};
use crate::message::{message, option};
use crate::{Engine, Error, Rect, Result, lenient, workers};

/// Pixels are compared this many at a time, since most such runs hold one pair of classes.
const RUN: usize = 32;
/// The column of a tile's counts for pixels that the map gives no class.
const NODATA: usize = 256;

/// How to score class maps.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct EvaluateOptions {
    /// Also estimates each class's true area. The labels must be points, drawn at random within each mapped class.
    pub areas: bool,
    /// The name or code of the map's class that all unlabelled ground is taken to be.
    #[serde(deserialize_with = "lenient::some_parsed")]
    pub background: Option<String>,
}

/// How well class maps agree with labels. A figure that the counts do not define is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evaluation {
    /// The fraction of the scored pixels that have their label's class.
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
    /// All the labels that were not scored, by cause.
    pub left_out: LeftOut,
    /// The classes of the labels, and any others that the maps give to labelled pixels, sorted by code.
    pub classes: Vec<ScoredClass>,
    /// A row for each class as labelled, and a column for each as mapped, in the order of `classes`.
    pub confusion: Confusion,
    /// The areas and the accuracy by area, if [`EvaluateOptions::areas`] asked for them.
    #[serde(flatten)]
    pub estimates: Option<Estimates>,
}

/// A class and its scores.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ScoredClass {
    /// The class, with its code and colour in the maps where they have it.
    #[serde(flatten)]
    pub class: Class,
    /// Its figures.
    #[serde(flatten)]
    pub score: ClassScore,
}

/// For one map, the number of pixels with each labelled class and each mapped value (`None` for nodata).
type Counts = BTreeMap<(u8, Option<i64>), u64>;

/// Scores `maps` together against `labels`, which must have been opened on the maps' grids, in the same order.
///
/// Classes that the labels name are matched by name, those of a colour mask by colour, and the rest by code.
pub fn evaluate(engine: &Engine, maps: &[ClassRaster], labels: &Labels) -> Result<Evaluation> {
    evaluate_with(engine, maps, labels, &EvaluateOptions::default())
}

/// As [`evaluate`], with options.
pub fn evaluate_with(
    engine: &Engine,
    maps: &[ClassRaster],
    labels: &Labels,
    options: &EvaluateOptions,
) -> Result<Evaluation> {
    let Some(first) = maps.first().filter(|_| maps.len() == labels.images()) else {
        return Err(Error::usage(format!("there are {} maps, but labels for {}", maps.len(), labels.images())));
    };
    maps.iter().try_for_each(ClassRaster::check_bands)?;
    options.check(labels)?;
    let areas = maps.iter().map(|map| if options.areas { mapped_areas(map, engine) } else { Ok(Vec::new()) });
    let areas = areas.collect::<Result<Vec<_>>>()?;

    engine.observer().begin("Scoring", maps.iter().map(|map| map.info().rect().area() as u64).sum());
    let mut matching = Matching::new(labels, options.background.as_deref().map(str::trim));
    let (mut pairs, mut strata) = (Vec::<Pair>::new(), Vec::new());
    for (image, (map, areas)) in maps.iter().zip(areas).enumerate() {
        let counts = count(map, labels, image, matching.background(), engine)?;
        let values = counts.keys().filter_map(|(_, value)| *value).chain(areas.iter().map(|(value, _)| *value));
        let classes = matching.match_values(map, values.collect(), engine)?;
        pairs.extend(
            counts.into_iter().map(|((label, value), count)| (label.into(), value.map(|it| classes[&it]), count)),
        );
        strata.extend(areas.into_iter().map(|(value, area)| (classes[&value], area)));
    }
    matching.check_background(first)?;
    let zero_pixels = drop_unscored_zero(&matching, &mut pairs, engine);
    if pairs.is_empty() {
        return Err(first.fault("no labelled pixel falls on it"));
    }

    let given = pairs.iter().filter_map(|&(_, mapped, _)| mapped).chain(strata.iter().map(|&(class, _)| class));
    let (classes, positions) = matching.finish(&BTreeSet::from_iter(given));
    let (mut confusion, mut nodata) = (Confusion::new(classes.len()), 0);
    for (label, mapped, count) in pairs {
        match mapped {
            Some(mapped) => confusion.add(positions[label], positions[mapped], count),
            None => nodata += count,
        }
    }
    let mut mapped = vec![MappedArea::default(); classes.len()];
    for (class, area) in strata {
        mapped[positions[class]].pixels += area.pixels;
        mapped[positions[class]].hectares += area.hectares;
    }
    let estimates = options.areas.then(|| areas::estimate(&classes, &confusion, &mapped)).transpose();
    Ok(Evaluation {
        accuracy: confusion.accuracy(),
        kappa: confusion.kappa(),
        mean_iou: confusion.mean_iou(),
        pixels: confusion.total(),
        nodata,
        contested: labels.left_out().contested_pixels,
        left_out: LeftOut { zero_pixels, nodata_pixels: nodata, ..labels.left_out() },
        classes: classes
            .into_iter()
            .zip(confusion.scores())
            .map(|(class, score)| ScoredClass { class, score })
            .collect(),
        confusion,
        estimates: estimates.map_err(|cause| first.fault(cause))?,
    })
}

impl EvaluateOptions {
    fn check(&self, labels: &Labels) -> Result<()> {
        match &self.background {
            Some(_) if self.areas => Err(Error::usage(message!(
                "{} is for outlines and {} for check points: give only one",
                option("background"),
                option("areas")
            ))),
            Some(name) if name.trim().is_empty() => {
                Err(Error::usage(message!("{} needs a name", option("background"))))
            }
            _ if self.areas => areas::check_points(labels),
            _ => Ok(()),
        }
    }
}

/// The size of each value in a map.
fn mapped_areas(map: &ClassRaster, engine: &Engine) -> Result<Vec<(i64, MappedArea)>> {
    let strata = strata(map, Draw::default(), engine)?;
    let areas =
        strata.iter().map(|(&value, it)| Some((value, MappedArea { pixels: it.pixels, hectares: it.hectares()? })));
    areas.collect::<Option<_>>().ok_or_else(|| {
        map.fault(
            "the size of its pixels on the ground is unknown. Areas need a map with a projection that texseg knows",
        )
    })
}

/// Takes the pixels of a mask's 0 out of `pairs` unless a map has that class. Returns how many they were.
fn drop_unscored_zero(matching: &Matching, pairs: &mut Vec<Pair>, engine: &Engine) -> u64 {
    if matching.scores_default_zero() {
        let advice = message!("If it means unlabelled, add {}", option("unlabelled").set_to("0"));
        engine.warn(message!("the labels' 0 is scored as a class, because the map has that class. {}", advice));
    }
    let unscored = matching.unscored_zero();
    pairs.extract_if(.., |&mut (label, ..)| Some(label) == unscored).map(|(.., count)| count).sum()
}

fn count(map: &ClassRaster, labels: &Labels, image: usize, background: Option<u8>, engine: &Engine) -> Result<Counts> {
    let (height, width) = tile_size(map.info(), 1);
    let rasters = || labels.raster(image).into_iter().chain([map]);
    rasters().for_each(|raster| raster.set_cache(engine.memory_shares().small_cache()));
    // A mask's unlabelled 0 is counted under the next index, until it is known whether a map has that class.
    let (zero_class, counts) = (labels.classes().len() as u8, Mutex::default());
    let tiles = Vec::from_iter(map.info().rect().tiles(height, width));
    workers::map(super::workers(engine, height * width), &tiles, |&tile| {
        if let Some(background) = background {
            count_tile(map, tile, &labels.read_with_background(image, tile, background)?, &counts)?;
        } else if labels.touches_with_zero(image, tile, zero_class) {
            count_tile(map, tile, &labels.read_with_zero(image, tile, zero_class)?.classes, &counts)?;
        }
        if counts.lock().len() > (NODATA + 1) * (labels.classes().len() + 1) {
            return Err(map.too_many_classes());
        }
        engine.advance(tile.area() as u64)
    })?;
    rasters().for_each(|raster| raster.source.set_cache(0));
    Ok(counts.into_inner())
}

fn count_tile(map: &ClassRaster, tile: Rect, truth: &Array2<u8>, counts: &Mutex<Counts>) -> Result<()> {
    let mapped = map.read(tile)?;
    let mut table = vec![[0u32; NODATA + 1]; 256];
    for (row, truth) in truth.outer_iter().enumerate() {
        count_row(truth.to_slice().expect("labels are in standard layout"), &mapped, row, &mut table);
    }
    let mut counts = counts.lock();
    for (label, row) in (0..NO_CLASS).zip(&table) {
        for (byte, &count) in row.iter().enumerate().filter(|(_, count)| **count > 0) {
            let value = mapped.values.get(byte).copied().filter(|&value| !map.is_nodata(value));
            *counts.entry((label, value)).or_default() += u64::from(count);
        }
    }
    Ok(())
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
