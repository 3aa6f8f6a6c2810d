//! Self-training: the scene's unlabelled sites get pseudo-labels, and the final network learns from those too.
//!
//! A few outlines miss most of a class's variety. But a site that lies near an outline and looks like it is probably of
//! its class, so the first network's probabilities are weighted by a kernel density over place and appearance.

use ndarray::{Array1, Array2, Axis, s};

use super::extract::Extracted;
use super::tuning::{DENSITY_FLOOR, SPATIAL_BANDWIDTH};

/// The likeliest class of each of the scene's sites, with its probability. `anchors` are examples of all classes in
/// equal numbers, and `probabilities` are the first network's at the sites.
pub fn pseudo_labels(data: &Extracted, anchors: &[usize], probabilities: Array2<f32>) -> Vec<(u8, f32)> {
    let (windows, width) = (data.candidate.spec().windows.len(), data.candidate.basis.inputs);
    let middle = s![.., windows / 2 * width..(windows / 2 + 1) * width];
    let (sites, examples) =
        (data.scene_inputs.slice(middle), data.examples.features.slice(middle).select(Axis(0), anchors));
    let [site_norms, example_norms] = [sites, examples.view()].map(|rows| rows.map_axis(Axis(1), |row| row.dot(&row)));
    let mut feature_distances = sites.dot(&examples.t());
    for (mut row, norm) in feature_distances.outer_iter_mut().zip(site_norms) {
        row.zip_mut_with(&example_norms, |product, other| *product = (norm + other - 2.0 * *product).max(0.0));
    }

    let places = Vec::from_iter(anchors.iter().map(|&anchor| data.samples[anchor].place()));
    let distances = |&(image, row, col): &(usize, isize, isize)| {
        let squared = move |other: &(usize, isize, isize)| ((row - other.1).pow(2) + (col - other.2).pow(2)) as f32;
        places.iter().map(move |other| if other.0 == image { squared(other) } else { f32::INFINITY })
    };
    let nearest = data.scene_places.iter().map(|place| distances(place).fold(f32::INFINITY, f32::min));
    let spatial_width = SPATIAL_BANDWIDTH * (1.0 + quantile(nearest.filter(|distance| distance.is_finite()), 0.5));
    let feature_width = quantile(feature_distances.iter().copied().step_by(101), 0.1).max(f32::MIN_POSITIVE);

    let mut density = Array2::<f32>::zeros(probabilities.dim());
    for ((mut density, feature_distance), place) in
        density.outer_iter_mut().zip(feature_distances.outer_iter()).zip(&data.scene_places)
    {
        for ((feature_distance, distance), &anchor) in feature_distance.iter().zip(distances(place)).zip(anchors) {
            density[usize::from(data.examples.classes[anchor])] +=
                ((1.0 + distance / spatial_width) * (1.0 + feature_distance / feature_width)).powi(-2);
        }
    }
    let usual = quantile(density.sum_axis(Axis(1)).into_iter().filter(|&sum| sum > 0.0), 0.5) / density.ncols() as f32;
    let weighted =
        probabilities * density.mapv(|density| (density / usual.max(f32::MIN_POSITIVE)).min(1e6) + DENSITY_FLOOR);
    let best = |row: ndarray::ArrayView1<f32>| {
        let class = (0..row.len()).rev().max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap_or(0);
        (class as u8, row[class] / row.sum())
    };
    weighted.outer_iter().map(best).collect()
}

/// Each class's share of the pseudo-labels.
pub fn shares(labels: &[(u8, f32)], classes: usize) -> Array1<f32> {
    let mut shares = Array1::zeros(classes);
    labels.iter().for_each(|&(class, _)| shares[usize::from(class)] += 1.0 / labels.len() as f32);
    shares
}

/// The value that this share of the values lie below, or 0 if there are none.
pub fn quantile(values: impl IntoIterator<Item = f32>, share: f64) -> f32 {
    let mut values = Vec::from_iter(values);
    let index = (share * values.len() as f64) as usize;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(index, f32::total_cmp).1 }
}
