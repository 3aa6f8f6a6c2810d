//! Error-adjusted areas and accuracy from a stratified random sample, after Olofsson et al. (2014), "Good practices for
//! estimating area and assessing accuracy of land change", <https://doi.org/10.1016/j.rse.2014.02.015>.
//!
//! Counting a map's pixels gives biased areas, because its errors do not cancel. The sample shows what each mapped class
//! really holds, and those fractions are weighted by the classes' mapped areas.

use serde::Serialize;

use crate::class::Class;
use crate::confusion::Confusion;
use crate::labels::{LabelKind, Labels, Shape};
use crate::message::{message, option};
use crate::{Error, Result};

/// The standard errors on each side of a 95% confidence interval.
const Z_95: f64 = 1.96;
/// The probability on each side of it.
const TAIL: f64 = 0.025;

/// The estimates for a whole map.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Estimates {
    /// The estimated fraction of the map's area that has the right class.
    pub adjusted_accuracy: f64,
    /// Its 95% confidence interval.
    pub adjusted_accuracy_range: [f64; 2],
    /// One for each class, sorted by code.
    pub areas: Vec<AreaEstimate>,
}

/// The estimates for one class.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AreaEstimate {
    /// The class.
    #[serde(flatten)]
    pub class: Class,
    /// The area of the pixels that the map gives it.
    pub mapped_hectares: f64,
    /// The estimate of its true area.
    pub hectares: f64,
    /// The lower end of that estimate's 95% confidence interval, but no less than 0.
    pub low: f64,
    /// The upper end.
    pub high: f64,
    /// The fraction of its mapped area that is truly of it. `None` if the map lacks it.
    pub users_accuracy: Option<f64>,
    /// The fraction of its true area that is mapped as it. `None` if no point has it.
    pub producers_accuracy: Option<f64>,
}

/// The size of one class in the maps.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct MappedArea {
    pub pixels: u64,
    pub hectares: f64,
}

/// The part of a stratum that is truly of one class: a term of equations 9 and 10.
struct Part {
    /// The stratum's check points that have that class, and all of them.
    found: u64,
    points: u64,
    stratum: MappedArea,
}

impl Part {
    fn fraction(&self) -> f64 {
        self.found as f64 / self.points.max(1) as f64
    }

    fn hectares(&self) -> f64 {
        self.stratum.hectares * self.fraction()
    }

    fn variance(&self) -> f64 {
        self.stratum.hectares.powi(2) * self.fraction() * (1.0 - self.fraction()) / (self.points.max(2) - 1) as f64
    }
}

/// The hectares by which the sum of `parts` may truly be lower, and higher, at 95% confidence.
///
/// Where each stratum's points all agree, the estimated variance is 0, though the sample cannot rule out what it missed.
fn margins(parts: &[Part]) -> [f64; 2] {
    match parts.iter().map(Part::variance).sum::<f64>() {
        0.0 => [false, true].map(|is_empty| missed_hectares(parts.iter().filter(|part| (part.found == 0) == is_empty))),
        variance => [Z_95 * variance.sqrt(); 2],
    }
}

/// The most hectares of these strata that all their points may have missed: the Clopper-Pearson bound for no events.
/// It holds for strata of any sizes, because all are taken to be sampled as thinly as the thinnest.
fn missed_hectares<'a>(parts: impl Iterator<Item = &'a Part>) -> f64 {
    let (mut hectares, mut per_point) = (0.0, 0.0);
    // A stratum with a point on every pixel hides nothing.
    for Part { points, stratum, .. } in parts.filter(|part| part.points < part.stratum.pixels) {
        hectares += stratum.hectares;
        per_point = f64::max(per_point, stratum.hectares / *points as f64);
    }
    if hectares > 0.0 { hectares * (1.0 - TAIL.powf(per_point / hectares)) } else { 0.0 }
}

/// Refuses labels other than points, which cannot be a random sample of pixels.
pub(super) fn check_points(labels: &Labels) -> Result<()> {
    let has_only_points = |image: usize| {
        labels.kind(image) == LabelKind::Vector
            && labels.objects(image).iter().all(|object| object.shape == Shape::Point)
    };
    if (0..labels.images()).all(has_only_points) {
        return Ok(());
    }
    let cause = message!(
        "{} needs a random sample of points, and polygons, lines and masks are not one. Draw one with `texseg sample`",
        option("areas")
    );
    Err(Error::in_file(labels.files().first().map_or("the labels".as_ref(), |file| file.as_path()), cause))
}

/// The estimates, from the sample's `confusion` matrix and each class's `mapped` area. It fails, with the cause, if a
/// mapped class has too few points.
pub(super) fn estimate(classes: &[Class], confusion: &Confusion, mapped: &[MappedArea]) -> Result<Estimates, String> {
    if confusion.total() == 0 {
        return Err("it has no class at any check point".into());
    }
    let counts = confusion.rows();
    let points = Vec::from_iter((0..classes.len()).map(|stratum| counts.iter().map(|row| row[stratum]).sum::<u64>()));
    let strata = Vec::from_iter((0..classes.len()).filter(|&stratum| mapped[stratum].pixels > 0));
    if let Some(&stratum) = strata.iter().find(|&&stratum| points[stratum] < mapped[stratum].pixels.min(2)) {
        let (name, found) =
            (&classes[stratum].name, ["no check points", "only one check point"][points[stratum] as usize]);
        return Err(format!("its class {name:?} has {found}, and areas need at least two in every class of the map"));
    }
    let part = |truth: usize, stratum: usize| Part {
        found: counts[truth][stratum],
        points: points[stratum],
        stratum: mapped[stratum],
    };
    let total: f64 = mapped.iter().map(|area| area.hectares).sum();
    // The groups are independent, so their margins add in quadrature.
    let interval = |groups: &[Vec<Part>]| {
        let hectares: f64 = groups.iter().flatten().map(Part::hectares).sum();
        let [below, above] = [0, 1].map(|side| groups.iter().map(|group| margins(group)[side]).fold(0.0, f64::hypot));
        [hectares, f64::max(hectares - below, 0.0), f64::min(hectares + above, total)]
    };
    let area = |(index, class): (usize, &Class)| {
        // Its own stratum shows the errors of commission, and the others show those of omission.
        let parts = |is_own: bool| {
            let group = strata.iter().filter(|&&stratum| (stratum == index) == is_own);
            Vec::from_iter(group.map(|&stratum| part(index, stratum)))
        };
        let [hectares, low, high] = interval(&[parts(true), parts(false)]);
        let right_of = |whole: f64| (whole > 0.0).then(|| part(index, index).hectares() / whole);
        let mapped_hectares = mapped[index].hectares;
        let (users_accuracy, producers_accuracy) = (right_of(mapped_hectares), right_of(hectares));
        AreaEstimate { class: class.clone(), mapped_hectares, hectares, low, high, users_accuracy, producers_accuracy }
    };
    let [right, low, high] =
        interval(&[strata.iter().map(|&stratum| part(stratum, stratum)).collect()]).map(|it| it / total);
    Ok(Estimates {
        adjusted_accuracy: right,
        adjusted_accuracy_range: [low, high],
        areas: classes.iter().enumerate().map(area).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worked_example_of_olofsson_et_al() {
        let mut confusion = Confusion::new(4);
        for (stratum, row) in [[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]].iter().enumerate() {
            row.iter().enumerate().for_each(|(truth, &count)| confusion.add(truth, stratum, count));
        }
        let mapped = [200_000, 150_000, 3_200_000, 6_450_000]
            .map(|pixels| MappedArea { pixels, hectares: pixels as f64 * 0.09 });
        let found = estimate(&Class::numbered(["a", "b", "c", "d"].map(String::from)), &confusion, &mapped).unwrap();
        let areas = Vec::from_iter(found.areas.iter().map(|it| [it.hectares, it.high - it.hectares].map(f64::round)));
        assert_eq!(areas, [[21_158.0, 6_158.0], [11_686.0, 3_756.0], [285_770.0, 15_510.0], [581_386.0, 16_282.0]]);
        let [low, high] = found.adjusted_accuracy_range;
        let first = &found.areas[0];
        let figures = [
            found.adjusted_accuracy,
            (high - low) / 2.0,
            first.users_accuracy.unwrap(),
            first.producers_accuracy.unwrap(),
        ];
        assert_eq!(figures.map(|figure| (100.0 * figure).round()), [95.0, 2.0, 88.0, 75.0]);
    }
}
