//! Greedy maximum coverage: each pick is the site that is like the most doubtful ground which earlier picks are not.
//!
//! The most doubtful sites alone would be outliers, or many of one kind. An outline teaches the model about all the
//! ground that looks like it, and most about such ground nearby, so a site's worth is the doubt of that ground, summed.
//! Doubt that remains around the labels is discounted, since one more outline there would only repeat them.

use ndarray::{Array1, Array2, Axis, s};

use super::sites::{Sample, Site};
use super::squares::stratified;
use crate::learn::principal;
use crate::raster::Info;

/// The principal components that features are compared on.
const COMPONENTS: usize = 24;
/// The sites that can be picked: the most doubtful ones, and a sample of the rest, so that a long list still spreads
/// over the whole scene.
const MOST_DOUBTFUL: usize = 1024;
const OTHERS: usize = 256;
/// The most labelled sites that discount the doubt around them.
const LABELLED: usize = 512;
/// Similarity falls to a quarter at the distance in feature space that this share of all pairs lie within.
const FEATURE_BANDWIDTH: f64 = 0.2;
/// It also falls to a quarter at this share of the scene's side.
const SPATIAL_BANDWIDTH: f64 = 0.12;
/// Picks lie at least this share of the scene's side apart, for as long as any site does.
const SPACING: f64 = 1.0 / 12.0;
/// A site with a smaller share of valid pixels leaves no room for an outline.
const LEAST_VALID_SHARE: f32 = 0.75;

/// The indices of up to `count` unlabelled sites, best first.
pub fn choose(sample: &Sample, grids: &[&Info], count: usize) -> Vec<usize> {
    let sites = &sample.sites;
    let is_free = |&index: &usize| !sites[index].is_labelled && sites[index].valid_share >= LEAST_VALID_SHARE;
    let mut candidates = Vec::from_iter((0..sites.len()).filter(is_free));
    candidates.sort_by(|&a, &b| sites[b].doubt.total_cmp(&sites[a].doubt));
    let others = candidates.split_off(MOST_DOUBTFUL.min(candidates.len()));
    candidates.extend(stratified(others.len(), OTHERS).map(|index| others[index]));
    if candidates.is_empty() {
        return candidates;
    }
    let (side, positions) = (sample.valid_pixels.sqrt(), positions(sites, grids));
    let squared_distance = |a: usize, b: usize| {
        let [a, b] = [positions[a], positions[b]];
        (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)
    };
    let labelled = Vec::from_iter((0..sites.len()).filter(|&index| sites[index].is_labelled));
    let labelled = stratified(labelled.len(), LABELLED).map(|index| labelled[index]);
    let compared = Vec::from_iter(candidates.iter().copied().chain(labelled));
    let mut similarity = feature_similarity(sites, &compared);
    for (mut row, &own) in similarity.outer_iter_mut().zip(&compared) {
        for (site, similarity) in row.iter_mut().enumerate() {
            *similarity *= kernel((squared_distance(own, site) / (SPATIAL_BANDWIDTH * side).powi(2)) as f32);
        }
    }
    // Doubt is squared, since slight doubt is common and seldom means an error.
    let mut uncovered = Array1::from_iter(sites.iter().map(|it| if it.is_labelled { 0.0 } else { it.doubt.powi(2) }));
    let to_labels = similarity.slice(s![candidates.len().., ..]).fold_axis(Axis(0), 0.0, |a, b| b.max(*a));
    uncovered.zip_mut_with(&to_labels, |doubt, similarity| *doubt *= 1.0 - similarity.sqrt());
    // Each candidate's distance from the nearest pick.
    let mut clearance = vec![f64::INFINITY; candidates.len()];
    let (mut spacing, mut picks) = ((SPACING * side).max(1.0), Vec::new());
    while picks.len() < count && spacing >= 1.0 {
        let gain =
            |index: usize| (index, sites[candidates[index]].doubt.sqrt() * similarity.row(index).dot(&uncovered));
        let far_enough = (0..candidates.len()).rev().filter(|&index| clearance[index] >= spacing);
        let Some((best, _)) = far_enough.map(gain).max_by(|a, b| a.1.total_cmp(&b.1)) else {
            spacing /= 2.0;
            continue;
        };
        uncovered.zip_mut_with(&similarity.row(best), |doubt, similarity| *doubt *= 1.0 - similarity);
        for (clearance, &site) in clearance.iter_mut().zip(&candidates) {
            *clearance = clearance.min(squared_distance(site, candidates[best]).sqrt());
        }
        picks.push(candidates[best]);
    }
    picks
}

/// The rational quadratic kernel of a squared distance, which is in units of the squared bandwidth.
fn kernel(squared_distance: f32) -> f32 {
    (1.0 + squared_distance).powi(-2)
}

/// How much each of the sites `compared` looks like every site, from 0 to 1, with a row for each of the former.
fn feature_similarity(sites: &[Site], compared: &[usize]) -> Array2<f32> {
    let shape = (sites.len(), sites[0].features.len());
    let features = Array2::from_shape_fn(shape, |(site, feature)| sites[site].features[feature]);
    let (mean, axes) = principal(features.view(), COMPONENTS.min(shape.1));
    let points = (features - mean).dot(&axes.t());
    let norms = points.map_axis(Axis(1), |point| point.dot(&point));
    let mut distances = points.select(Axis(0), compared).dot(&points.t());
    for (mut row, &site) in distances.outer_iter_mut().zip(compared) {
        row.zip_mut_with(&norms, |product, norm| *product = (norms[site] + norm - 2.0 * *product).max(0.0));
    }
    let mut some = Vec::from_iter(distances.iter().copied().take(MOST_DOUBTFUL * shape.0).step_by(101));
    let rank = (FEATURE_BANDWIDTH * some.len() as f64) as usize;
    let width = some.select_nth_unstable_by(rank, f32::total_cmp).1.max(f32::MIN_POSITIVE);
    distances.mapv_into(|distance| kernel(distance / width))
}

/// Each site's column and row in the first image's grid, so that picks keep apart across the seams of a mosaic. An image
/// that does not share the first one's coordinate system is put far from all others.
fn positions(sites: &[Site], grids: &[&Info]) -> Vec<[f64; 2]> {
    const FAR: f64 = 1e9;
    let first = &grids[0].georef;
    let to_first = first.transform.and_then(|transform| transform.inverse());
    let shares_system = Vec::from_iter(grids.iter().map(|grid| grid.georef.crs == first.crs));
    let position = |site: &Site| {
        let (col, row) = (site.col as f64, site.row as f64);
        match (grids[site.image].georef.transform, to_first) {
            (Some(to_map), Some(to_first)) if shares_system[site.image] => {
                let (x, y) = to_map.apply(col, row);
                to_first.apply(x, y).into()
            }
            _ => [col + FAR * site.image as f64, row],
        }
    };
    sites.iter().map(position).collect()
}
