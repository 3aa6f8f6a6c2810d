//! A stratified random sample of check points, for estimating a map's accuracy and areas.

use serde::{Deserialize, Serialize};

use super::matching::entry;
use super::strata::{Draw, random_at, strata};
use crate::class::Class;
use crate::geo::Grid;
use crate::labels::{CLASS_FIELD, ClassRaster};
use crate::message::{message, option};
use crate::vector::{Feature, Geometry, Layer};
use crate::{Engine, Error, Result};

/// One point gives a class no variance, and no one checks more than the upper limit by eye.
const PER_CLASS: std::ops::RangeInclusive<usize> = 2..=10_000;

/// How to draw check points.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default)]
pub struct SampleOptions {
    /// The points in each class of the map. A class with fewer pixels gets a point in every one.
    pub per_class: usize,
    /// The seed of the random choice. With the same seed, a larger sample holds all the points of a smaller one.
    pub seed: u64,
}

impl Default for SampleOptions {
    /// Fifty points for each class is Congalton's (1991) rule of thumb.
    fn default() -> Self {
        Self { per_class: 50, seed: 0 }
    }
}

/// Check points, and how they are spread over a map's classes.
#[derive(Clone, Debug, Serialize)]
pub struct Sample {
    /// The map's classes, sorted by code.
    pub classes: Vec<SampledClass>,
    /// A point at the centre of each chosen pixel, with an empty field `class` to fill in. The points are in random
    /// order and do not show the mapped class, so that the map cannot sway whoever labels them.
    #[serde(skip)]
    pub points: Layer,
}

/// A class of the map, as a stratum of the sample.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SampledClass {
    /// The class.
    #[serde(flatten)]
    pub class: Class,
    /// Its pixels in the map.
    pub pixels: u64,
    /// How many of them were chosen.
    pub points: usize,
}

/// Draws the same number of random points from each class of `map`.
pub fn sample(engine: &Engine, map: &ClassRaster, options: &SampleOptions) -> Result<Sample> {
    let SampleOptions { per_class, seed } = *options;
    if !PER_CLASS.contains(&per_class) {
        let (least, most) = PER_CLASS.into_inner();
        return Err(Error::usage(message!("{} must be from {least} to {most}", option("per_class"))));
    }
    let strata = strata(map, Draw { count: per_class, seed }, engine)?;
    if strata.is_empty() {
        return Err(map.fault("no pixel has a class"));
    }
    let mut pixels = Vec::from_iter(strata.values().flat_map(|stratum| &stratum.chosen).map(|it| (it.row, it.col)));
    // The keys that chose the pixels are smaller in large classes, so the order comes from another seed.
    pixels.sort_by_key(|&(row, col)| random_at(!seed, row, col));
    let (georef, grid) = (&map.info().georef, Grid::of(&map.info().georef));
    let point = |(row, col): (usize, usize)| {
        let centre = [col as f64 + 0.5, row as f64 + 0.5];
        let geometry = Some(Geometry::point(grid.as_ref().map_or(centre, |grid| grid.to_map(centre))));
        Feature { geometry, ..Feature::default() }
    };
    let mut points = Layer::new("the check points", None, &[CLASS_FIELD], pixels.into_iter().map(point))?;
    points.set_crs(georef.crs.clone().filter(|_| grid.is_some()), grid.is_none());
    let classes = strata.iter().enumerate().map(|(index, (&value, stratum))| SampledClass {
        class: entry(map, value, index),
        pixels: stratum.pixels,
        points: stratum.chosen.len(),
    });
    Ok(Sample { classes: classes.collect(), points })
}
