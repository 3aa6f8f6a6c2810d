//! The suggested places, in the user's coordinates and words.

use serde::Serialize;

use super::sites::Site;
use crate::class::Class;
use crate::geo::{Grid, Reprojection};
use crate::raster::Info;
use crate::vector::{Feature, Geometry, Layer, Value};
use crate::{Error, Result};

/// Above this doubt the likeliest class leads the next by less than a half, so both are named.
const CLOSE_DOUBT: f32 = 0.5;

/// Where to label next.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Suggestions {
    /// The places, best first.
    pub places: Vec<Place>,
}

/// A place where an outline would help.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Place {
    /// The index of its image, from 0.
    pub image: usize,
    /// Its row in that image at full size, from 0.
    pub row: usize,
    /// Its column, likewise.
    pub col: usize,
    /// The middle of that pixel in the image's coordinate system, or in columns if it is not georeferenced.
    pub x: f64,
    /// Likewise, or in rows.
    pub y: f64,
    /// Why it was chosen, such as `oak or pine?` or `unlike any example`. It holds class names as they are.
    pub reason: String,
}

impl Place {
    /// `grid` is the image at the model's pixel size, and `native` at its own.
    pub(super) fn of(site: &Site, classes: &[Class], grid: &Info, native: &Info) -> Self {
        let [across, down] = grid.georef.coarseness(&native.georef);
        // With an even factor the middle lies between two pixels, and rounding error must not choose among them.
        let full_size = |index: usize, factor: f64, length: usize| {
            (((index as f64 + 0.5) * factor + 1e-3) as usize).min(length - 1)
        };
        let (row, col) = (full_size(site.row, down, native.height), full_size(site.col, across, native.width));
        let middle = [col as f64 + 0.5, row as f64 + 0.5];
        let [x, y] = Grid::of(&native.georef).map_or(middle, |grid| grid.to_map(middle));
        Self { image: site.image, row, col, x, y, reason: reason(site, classes) }
    }
}

fn reason(site: &Site, classes: &[Class]) -> String {
    let mut ranked = Vec::from_iter(classes.iter().zip(&site.probabilities));
    ranked.sort_by(|a, b| b.1.total_cmp(a.1));
    let [first, second] = [0, 1].map(|rank| match ranked[rank].0 {
        class if class.name == class.code.to_string() => format!("class {}", class.code),
        class => class.name.clone(),
    });
    if site.novelty > 0.5 {
        "unlike any example".into()
    } else if site.doubt > CLOSE_DOUBT {
        format!("{first} or {second}?")
    } else {
        format!("probably {first}")
    }
}

impl Suggestions {
    /// The places as points with the fields `rank`, `reason` and `image`, in the coordinate system of the first of the
    /// `images` that they were found in.
    pub fn to_layer(&self, images: &[&Info]) -> Result<Layer> {
        let is_placed = |image: &Info| Grid::of(&image.georef).is_some();
        let first = images.first().ok_or_else(|| Error::usage("no image was given"))?;
        let point = |(rank, place): (i64, &Place)| {
            let image = images.get(place.image).ok_or_else(|| Error::usage("a place lies in none of the images"))?;
            let reprojection = Reprojection::between(image.georef.crs.as_ref(), first.georef.crs.as_ref())?;
            let point = reprojection.apply([place.x, place.y]).filter(|_| is_placed(image) == is_placed(first));
            let apart = || format!("it has no place in the coordinates of {}; give one image at a time", first.name);
            let geometry = Some(Geometry::point(point.ok_or_else(|| Error::in_file(&image.name, apart()))?));
            let values = vec![Value::Integer(rank), Value::Text(place.reason.clone()), Value::Text(image.name.clone())];
            Ok(Feature { geometry, values, ..Feature::default() })
        };
        let points = (1..).zip(&self.places).map(point).collect::<Result<Vec<_>>>()?;
        let mut layer = Layer::new("the suggested places", None, &["rank", "reason", "image"], points)?;
        layer.set_crs(first.georef.crs.clone().filter(|_| is_placed(first)), !is_placed(first));
        Ok(layer)
    }
}
