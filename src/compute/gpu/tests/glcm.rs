//! The counts family under WebGPU's minimum limits. `tests/suite/glcm.rs` holds it to the plain definitions.

use std::sync::Arc;

use ndarray::{Array3, Axis};

use super::segmenting::{assert_agrees, mean_field, run, with_holes};
use super::{cramped_gpu, gpu};
use crate::compute::agreement::Answer;
use crate::compute::cpu::Cpu;
use crate::compute::synthetic::{self, by_value, local};
use crate::compute::{
    Backend, Bands, Channel, Extraction, Filter, FilterKind, GlcmFeatures, GlcmLevels, Layers, Plan, Scorer, Tile,
};
use crate::learn::{ClassifierKind, Examples, Options, fit};
use crate::network::{Activation, Network, Shape};
use crate::texture::FeatureSet;
use crate::texture::{GlcmSpec, Pairs};
use crate::{Engine, Resources, limits};

pub(super) fn fixed(levels: u32) -> GlcmLevels {
    GlcmLevels::Fixed(by_value(Channel::band(0), levels))
}

pub(super) fn equalized(margin: usize) -> GlcmLevels {
    GlcmLevels::Equalized { channel: Channel::band(0), margin }
}

/// Four levels in a window of nine.
pub(super) fn small(levels: GlcmLevels, set: &str) -> GlcmFeatures {
    let matrices = GlcmSpec { window: 9, levels: 4, distances: vec![1], pooled: false, pairs: Pairs::Inside };
    GlcmFeatures { levels, matrices, set: set.parse().unwrap() }
}

fn extract(backend: &dyn Backend, extraction: &Extraction, tile: &Tile) -> Array3<f32> {
    backend.extractor(extraction).unwrap().run(tile).unwrap()
}

/// Naive Bayes, trained to tell the quarters of a tile apart.
pub(super) fn bayes_on(glcm: GlcmFeatures) -> Plan {
    let extraction = Extraction { glcm: glcm.clone(), average: false, step: 1 };
    let planes = extract(&Cpu::best(), &extraction, &synthetic::tile(1, (72, 72), glcm.reach()));
    let features = planes.to_shape((planes.dim().0, 72 * 72)).unwrap().t().as_standard_layout().into_owned();
    let means = features.mean_axis(Axis(0)).unwrap().to_vec().into();
    let classes = (0..72 * 72).map(|pixel| (pixel / 72 / 36 * 2 + pixel % 72 / 36) as u8).collect();
    let engine = Engine::new(Resources { threads: Some(1), ..Resources::default() }).unwrap();
    let options = Options { kind: ClassifierKind::Bayes, ..Options::default() };
    let (classifier, _) = fit(&engine, &Cpu::best(), &Examples::new(features, classes, 4), &options).unwrap();
    Plan::plain(Scorer::Glcm { glcm, means, classifier: Arc::new(classifier) }, 4)
}

/// The classic 144-8 network on each window's GLCMs, with these levels.
pub(super) fn counted(levels: GlcmLevels, classes: usize) -> Plan {
    let matrices = GlcmSpec { window: 32, levels: 8, distances: vec![1], pooled: false, pairs: Pairs::Inside };
    network_on(GlcmFeatures { levels, matrices, set: FeatureSet::tdf() }, 8, classes)
}

/// A network of sigmoids on these features.
pub(super) fn network_on(glcm: GlcmFeatures, hidden: usize, classes: usize) -> Plan {
    let inputs = glcm.set.len(&glcm.matrices);
    let shape = Shape::plain(inputs, hidden, classes, Activation::Sigmoid);
    let network = Network { weights: synthetic::weights(&shape, 40.0, &mut fastrand::Rng::with_seed(3)), shape };
    let means = vec![1.0 / glcm.matrices.cells() as f32; inputs];
    Plan::plain(Scorer::Glcm { glcm, means: means.into(), classifier: Arc::new(network) }, classes)
}

/// With noise in the new low bits.
fn widened(tile: Tile, bytes: usize) -> Tile {
    let (Bands::U8(bands), mut random) = (&tile.bands, fastrand::Rng::with_seed(8)) else { unreachable!() };
    let bands = match bytes {
        1 => return tile,
        2 => Bands::U16(bands.mapv(|value| u16::from_be_bytes([value, random.u8(..)]))),
        _ => Bands::Ranks(bands.index_axis(Axis(0), 0).mapv(|value| u32::from(value) << 24 | random.u32(..1 << 24))),
    };
    Tile { bands, ..tile }
}

/// One pair more or less in a cell is far outside the tolerance.
#[track_caller]
fn assert_same_counts(gpu: &dyn Backend, extraction: &Extraction, tile: &Tile) {
    let (right, found) = (extract(&Cpu::best(), extraction, tile), extract(gpu, extraction, tile));
    assert!(right.dim() == found.dim() && right.varies(), "{extraction:?}");
    let same = |(a, b): (&f32, &f32)| (a - b).abs() < 5e-7 || a.is_nan() && b.is_nan();
    assert!(right.iter().zip(&found).all(same), "{extraction:?}");
}

#[test]
fn the_classic_network_agrees_on_both_kinds_of_levels() {
    let Some(gpu) = gpu() else { return };
    for levels in [fixed(8), equalized(0)] {
        let plan = counted(levels, 5);
        assert_agrees(&gpu, &plan, &with_holes(synthetic::tile(1, (48, 240), plan.halo())));
    }
}

#[test]
fn every_classifier_feeds_the_field_and_the_filter() {
    let Some(gpu) = gpu() else { return };
    let mut glcm = small(GlcmLevels::Equalized { channel: Channel::grey(3), margin: 2 }, "tdf,window-mean");
    glcm.matrices.distances = vec![1, 3];
    for plan in [network_on(glcm.clone(), 70, 5), bayes_on(small(fixed(4), "csf"))] {
        let filter = Some(Filter { kind: FilterKind::Majority, window: 3 });
        let plan = Plan {
            grid: 2,
            smoothing: mean_field([3, 3, 1]),
            filter,
            layers: Layers::ALL,
            posterior_window: 3,
            ..plan
        };
        assert_agrees(&gpu, &plan, &with_holes(synthetic::tile(3, (48, 64), plan.halo() + 1)));
    }
}

#[test]
fn the_most_features_and_units_agree() {
    let Some(gpu) = gpu() else { return };
    let matrices = GlcmSpec { window: 6, levels: 64, distances: vec![1, 2], pooled: false, pairs: Pairs::Inside };
    let glcm = GlcmFeatures { matrices, ..small(fixed(64), "tdf") };
    let plan = Plan { layers: Layers::ALL, posterior_window: 1, ..network_on(glcm, limits::HIDDEN_UNITS, 5) };
    let tile = synthetic::tile(1, (16, 16), plan.halo());
    assert!(run(&Cpu::best(), &plan, &tile).disagreement(&run(&gpu, &plan, &tile)) < 1e-4);
}

#[test]
fn every_statistic_of_the_most_levels_fits_the_loop_budget() {
    let Some(gpu) = gpu() else { return };
    let mut glcm = small(equalized(0), "haralick,tdf");
    glcm.matrices.levels = *limits::LEVELS.end();
    let extraction = Extraction { glcm, average: true, step: 1 };
    let tile = synthetic::tile(1, (2, 8), extraction.glcm.reach());
    assert_eq!(extract(&Cpu::best(), &extraction, &tile).disagreement(&extract(&gpu, &extraction, &tile)), 0.0);
}

#[test]
fn the_widest_windows_fit_the_loop_budget() {
    let Some(gpu) = gpu() else { return };
    for (levels, bytes, core, step) in [
        (fixed(9), 1, (700, 3), 1),
        (equalized(10), 1, (1500, 1), 140),
        (equalized(10), 2, (1, 2), 1),
        (equalized(10), 4, (1, 2), 1),
    ] {
        let matrices = GlcmSpec { window: 255, levels: 9, distances: vec![200], pooled: false, pairs: Pairs::Inside };
        let extraction = Extraction { glcm: GlcmFeatures { matrices, ..small(levels, "tdf") }, average: false, step };
        assert_same_counts(&gpu, &extraction, &widened(synthetic::tile(1, core, extraction.glcm.reach()), bytes));
    }
}

#[test]
fn mixed_bands_and_local_levels_agree() {
    let Some(gpu) = gpu() else { return };
    let past_a_byte = Channel { weights: vec![(0, 1), (2, -1)], offset: 255, divisor: 1 };
    let equalized = small(GlcmLevels::Equalized { channel: past_a_byte, margin: 0 }, "tdf");
    let matrices = GlcmSpec { window: 5, levels: 6, distances: vec![2, 5], pooled: true, pairs: Pairs::Anchored };
    let local = GlcmFeatures { matrices, ..small(GlcmLevels::Fixed(local(Channel::grey(3), 9)), "tdf") };
    for glcm in [equalized, local] {
        let tile = with_holes(synthetic::tile(3, (21, 50), glcm.reach()));
        assert_same_counts(&gpu, &Extraction { glcm, average: false, step: 1 }, &tile);
    }
}

#[test]
fn small_buffers_change_no_feature_and_no_class() {
    let cases = [(fixed(4), 1, 1, 48), (fixed(4), 2, 3, 48), (equalized(0), 1, 2, 256), (equalized(1), 2, 1, 48)];
    for (levels, bytes, step, kibibytes) in cases {
        let (Some(roomy), Some(cramped)) = (gpu(), cramped_gpu(kibibytes << 10)) else { return };
        let plan = Plan { layers: Layers::ALL, posterior_window: 1, ..network_on(small(levels.clone(), "tdf"), 8, 5) };
        let tile = widened(with_holes(synthetic::tile(1, (48, 64), plan.halo())), bytes);
        let (whole, joined) = (run(&roomy, &plan, &tile), run(&cramped, &plan, &tile));
        assert!(whole.probabilities == joined.probabilities && whole.disagreement(&joined) == 0.0);
        let extraction = Extraction { glcm: small(levels, "csf"), average: false, step };
        let [whole, cut] = [&roomy, &cramped].map(|gpu| extract(gpu, &extraction, &tile).mapv(f32::to_bits));
        assert!(whole == cut);
    }
}
