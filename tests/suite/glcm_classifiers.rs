//! Classifiers inside the GLCM kernels, against the same classifiers on the reference's features.

use std::sync::Arc;

use fastrand::Rng;
use ndarray::{Array2, s};
use texseg::compute::cpu::Cpu;
use texseg::compute::{Backend, Layers, Plan, Scorer};
use texseg::learn::{self, Classifier, ClassifierKind, Classify, Examples, Options};
use texseg::network::{Activation, Network, Shape};
use texseg::texture::{FeatureSet, GlcmSpec, Pairs};
use texseg::{Engine, Rect, Resources};

use crate::glcm::{backends, backends_for, glcm, random_case, random_image, tile};
use crate::glcm_reference::{Image, Quantizer, Texture};

/// Some valid pixels, and their features with `means` for the missing.
struct Sample {
    pixels: Vec<(usize, usize)>,
    features: Array2<f32>,
    means: Arc<[f32]>,
}

impl Sample {
    fn new(rng: &mut Rng, texture: &Texture, image: &Image, tries: usize) -> Self {
        let means: Arc<[f32]> = (0..texture.set.len(&texture.matrices)).map(|_| rng.f32() / 8.0).collect();
        let pixels = (0..tries).map(|_| (rng.usize(..image.nrows()), rng.usize(..image.ncols())));
        let pixels: Vec<_> = pixels.filter(|&pixel| image[pixel].is_some()).collect();
        let found: Vec<_> = pixels.iter().map(|&pixel| texture.features(image, pixel, false)).collect();
        let filled = |(pixel, at): (usize, usize)| Some(found[pixel][at] as f32).filter(|x| !x.is_nan());
        let features = Array2::from_shape_fn((pixels.len(), means.len()), |at| filled(at).unwrap_or(means[at.1]));
        Self { pixels, features, means }
    }

    /// Segments the image on each back end, with probabilities and without.
    fn check(
        &self,
        backends: &[Box<dyn Backend>],
        texture: &Texture,
        image: &Image,
        classifier: Classifier,
        classes: usize,
        tolerance: f32,
    ) {
        let mut expected = vec![0.0; self.pixels.len() * classes];
        classifier.predict_probabilities(
            Cpu::best().instruction_set(),
            self.features.view(),
            &mut vec![0; self.pixels.len()],
            &mut expected,
        );
        let (kind, classifier) = (classifier.kind(), Arc::new(classifier));
        let scorer = Scorer::Glcm { glcm: glcm(texture), means: self.means.clone(), classifier };
        let plan = Plan { layers: Layers::ALL, ..Plan::plain(scorer, classes) };
        let core = Rect::of_size(image.nrows().next_multiple_of(16), image.ncols().next_multiple_of(16));
        let tile = tile(image, core, plan.halo());
        for backend in backends {
            let found = backend.segmenter(&plan).unwrap().run(&tile).unwrap();
            let alone =
                backend.segmenter(&Plan { layers: Layers::default(), ..plan.clone() }).unwrap().run(&tile).unwrap();
            assert_eq!(alone.classes, found.classes, "{kind} on {}, {texture:?}", backend.name());
            for (&(row, col), expected) in self.pixels.iter().zip(expected.chunks(classes)) {
                let context = format!("{kind} at ({row}, {col}) on {}, {texture:?}", backend.name());
                let probabilities = found.probabilities.as_ref().unwrap().slice(s![.., row, col]);
                for (&found, expected) in probabilities.iter().zip(expected) {
                    assert!((found - expected).abs() < tolerance, "{context}");
                }
                let chosen = expected[usize::from(found.classes[(row, col)])];
                assert!(expected.iter().all(|other| chosen > other - tolerance), "{context}");
            }
        }
    }
}

fn random_network(rng: &mut Rng, inputs: usize, classes: usize) -> Classifier {
    let activation = if rng.bool() { Activation::Sigmoid } else { Activation::Relu };
    let shape = Shape::plain(inputs, rng.usize(3..20), classes, activation);
    let weights = (0..shape.weight_count()).map(|_| rng.f32() * 2.0 - 1.0).collect();
    Classifier::Network(Network { shape, weights })
}

#[test]
fn a_network_sees_each_pixels_features_with_means_for_the_missing() {
    for seed in 300..330 {
        let (mut rng, mut texture, image) = random_case(seed);
        texture.set = rng.choice(["tdf", "tdf", "csf", "sullins"]).unwrap().parse().unwrap();
        let (sample, classes) = (Sample::new(&mut rng, &texture, &image, 20), rng.usize(2..7));
        sample.check(
            &backends_for(seed),
            &texture,
            &image,
            random_network(&mut rng, sample.means.len(), classes),
            classes,
            1e-3,
        );
    }
}

#[test]
fn a_network_takes_counts_on_both_sides_of_a_signed_16_bits() {
    let (mut rng, image) = (Rng::with_seed(0), Array2::from_elem((192, 192), Some(9)));
    for window in [181, 182] {
        let matrices = GlcmSpec { window, levels: 2, distances: vec![1], pooled: false, pairs: Pairs::Anchored };
        let texture = Texture { quantizer: Quantizer::Thresholds(vec![5]), matrices, set: FeatureSet::tdf() };
        let features = Array2::from_shape_fn((1, 12), |(_, cell)| f32::from(cell % 3 == 2));
        let sample = Sample { pixels: vec![(95, 95)], features, means: vec![0.3; 12].into() };
        sample.check(&backends(), &texture, &image, random_network(&mut rng, 12, 3), 3, 1e-3);
    }
}

#[test]
fn the_other_learners_predict_the_same_in_the_kernels_as_on_feature_vectors() {
    let engine = Engine::new(Resources { threads: Some(1), ..Resources::default() }).unwrap();
    let kinds = [
        ClassifierKind::Tree,
        ClassifierKind::Bayes,
        ClassifierKind::Tree,
        ClassifierKind::Bayes,
        ClassifierKind::Knn,
        ClassifierKind::Constraints,
    ];
    for (seed, kind) in (400..412).zip(kinds.into_iter().cycle()) {
        let mut rng = Rng::with_seed(seed);
        let quantizer = if rng.bool() { Quantizer::Window(0) } else { Quantizer::Thresholds(vec![64, 128, 192]) };
        let matrices = GlcmSpec { window: 9, levels: 4, distances: vec![1], pooled: rng.bool(), pairs: Pairs::Inside };
        let set = rng.choice(["tdf", "inertia,energy"]).unwrap().parse().unwrap();
        let (texture, image) = (Texture { quantizer, matrices, set }, random_image(&mut rng, (24, 150), 256));
        // Noise keeps thresholds and distances from falling exactly on a pixel's features. Class 1 has no examples.
        let (taught, classes) = (Sample::new(&mut rng, &texture, &image, 120), rng.usize(3..8));
        let labels = taught.pixels.iter().map(|&(_, col)| (col * classes / 150) as u8);
        let labels = labels.map(|class| if class == 1 { 0 } else { class }).collect();
        let examples = Examples::new(taught.features.mapv(|value| value + rng.f32() / 50.0), labels, classes);
        let (classifier, _) =
            learn::fit(&engine, &Cpu::best(), &examples, &Options { kind, ..Options::default() }).unwrap();
        Sample::new(&mut rng, &texture, &image, 100).check(&backends(), &texture, &image, classifier, classes, 3e-3);
    }
}
