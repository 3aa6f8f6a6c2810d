//! What every learner must do.

use std::sync::Arc;

use clap::ValueEnum;
use fastrand::Rng;
use ndarray::{Array2, ArrayView2, s};
use serde_json::{Value, json};
use texseg::compute::cpu::Cpu;
use texseg::learn::constraints::{Protocol, learn_target};
use texseg::learn::{self, Classifier, ClassifierKind, Classify, Examples, Options};
use texseg::{Engine, Error, Observer, Resources};

pub fn engine(threads: usize) -> Engine {
    Engine::new(Resources { threads: Some(threads), ..Resources::default() }).unwrap()
}

/// A cluster of points for each class, with the same centres for every seed. Each feature has its own scale, and
/// `noise` makes the clusters overlap.
pub fn clouds(count: usize, features: usize, classes: usize, noise: f32, seed: u64) -> Examples {
    let (mut fixed, mut rng) = (Rng::with_seed(1), Rng::with_seed(seed + 2));
    let centres = Array2::from_shape_simple_fn((classes, features), || fixed.f32());
    let values = Array2::from_shape_fn((count, features), |(example, feature)| {
        (centres[(example % classes, feature)] + noise * (rng.f32() - rng.f32())) * (1 + feature % 5) as f32
    });
    Examples::new(values, (0..count).map(|example| (example % classes) as u8).collect(), classes)
}

pub fn fit_with(examples: &Examples, options: &Options) -> Classifier {
    let (classifier, _) = learn::fit(&engine(1), &Cpu::best(), examples, options).unwrap();
    classifier.validate(examples.features.ncols(), examples.class_count).unwrap();
    classifier
}

pub fn fit(kind: ClassifierKind, examples: &Examples) -> Classifier {
    fit_with(examples, &Options { kind, ..Options::default() })
}

/// The classes and probabilities, after checking that they agree with each other.
pub fn answers(classifier: &Classifier, cpu: Cpu, features: ArrayView2<f32>, classes: usize) -> (Vec<u8>, Vec<f32>) {
    let count = features.nrows();
    let (mut given, mut weighed, mut probabilities) = (vec![99; count], vec![98; count], vec![9.0; count * classes]);
    classifier.predict(cpu.instruction_set(), features, &mut given);
    classifier.predict_probabilities(cpu.instruction_set(), features, &mut weighed, &mut probabilities);
    assert_eq!(given, weighed, "{}", classifier.kind());
    for (&class, probabilities) in given.iter().zip(probabilities.chunks(classes)) {
        assert!((probabilities.iter().sum::<f32>() - 1.0).abs() < 1e-3, "{}: {probabilities:?}", classifier.kind());
        assert!(
            probabilities.iter().all(|share| (0.0..=probabilities[usize::from(class)] + 1e-6).contains(share)),
            "{probabilities:?}"
        );
    }
    (given, probabilities)
}

pub fn classes_given(classifier: &Classifier, examples: &Examples) -> Vec<u8> {
    answers(classifier, Cpu::best(), examples.features.view(), examples.class_count).0
}

fn kinds() -> impl Iterator<Item = ClassifierKind> {
    ClassifierKind::value_variants().iter().copied()
}

#[test]
fn each_learns_clouds_on_every_instruction_set() {
    for features in [3, 16, 37] {
        let (training, test) = (clouds(200, features, 4, 0.1, 0), clouds(101, features, 4, 0.1, 1));
        for kind in kinds() {
            let classifier = fit(kind, &training);
            for cpu in Cpu::all() {
                let (given, _) = answers(&classifier, cpu, test.features.view(), 4);
                let right = given.iter().zip(&test.classes).filter(|(given, truth)| given == truth).count();
                assert!(right >= 95, "{kind} got {right} on {features} features with {}", cpu.instruction_set_name());
            }
        }
    }
}

#[test]
fn a_pixel_gets_the_same_answer_anywhere_in_a_batch() {
    let (training, mut test) = (clouds(150, 21, 5, 0.9, 0), clouds(170, 21, 5, 0.9, 1));
    // Long stretches of one class, as in an image, are what lets a search stop early.
    test = test.select(&test.by_class().concat());
    for kind in kinds() {
        let classifier = fit(kind, &training);
        let (classes, probabilities) = answers(&classifier, Cpu::best(), test.features.view(), 5);
        for rows in [0..0, 7..8, 3..70, 131..170] {
            let part = answers(&classifier, Cpu::best(), test.features.slice(s![rows.clone(), ..]), 5);
            assert_eq!(
                part,
                (classes[rows.clone()].to_vec(), probabilities[rows.start * 5..rows.end * 5].to_vec()),
                "{kind}"
            );
        }
    }
}

#[test]
fn a_model_survives_saving_and_ignores_the_number_of_threads() {
    let training = clouds(300, 7, 3, 0.8, 0);
    for kind in kinds() {
        let classifier = fit(kind, &training);
        let loaded: Classifier = serde_json::from_str(&serde_json::to_string(&classifier).unwrap()).unwrap();
        assert_eq!(loaded, classifier);
        assert_eq!(classes_given(&loaded, &training), classes_given(&classifier, &training));
        let options = Options { kind, ..Options::default() };
        assert_eq!(learn::fit(&engine(3), &Cpu::best(), &training, &options).unwrap().0, classifier);
    }
}

#[test]
fn constant_features_are_harmless() {
    let mut training = clouds(90, 8, 3, 0.05, 0);
    training.features.column_mut(2).fill(0.1);
    training.features.column_mut(5).fill(0.0);
    for kind in kinds() {
        assert_eq!(classes_given(&fit(kind, &training), &training), training.classes, "{kind}");
    }
}

#[test]
fn equal_examples_of_different_classes_go_to_the_lowest() {
    let training = Examples::new(Array2::from_elem((40, 3), 0.3), [2, 1].repeat(20), 3);
    for kind in kinds() {
        let given = classes_given(&fit(kind, &training), &training);
        // A network's outputs are never exactly equal.
        assert!(
            given.iter().all(|&class| class == 1 || (kind == ClassifierKind::Network && class == 2)),
            "{kind}: {given:?}"
        );
    }
}

#[test]
fn fewer_examples_than_folds_give_a_result() {
    for kind in kinds() {
        let (one, six) = (clouds(1, 4, 2, 0.01, 0), clouds(6, 4, 2, 0.01, 0));
        assert_eq!(classes_given(&fit(kind, &one), &one), [0], "{kind}");
        assert_eq!(classes_given(&fit(kind, &six), &six), six.classes, "{kind}");
    }
}

#[test]
fn unusable_examples_are_refused() {
    let (mut infinite, mut unknown) = (clouds(20, 2, 2, 0.1, 0), clouds(20, 2, 2, 0.1, 0));
    (infinite.features[(3, 1)], unknown.classes[4]) = (f32::INFINITY, 2);
    let cases = [(clouds(0, 2, 2, 0.1, 0), "no examples"), (infinite, "not finite"), (unknown, "does not exist")];
    for (examples, cause) in cases {
        for kind in kinds() {
            let error = learn::fit(&engine(1), &Cpu::best(), &examples, &Options { kind, ..Options::default() });
            assert!(error.unwrap_err().to_string().contains(cause));
        }
    }
}

#[test]
fn training_stops_part_way_when_asked() {
    struct Impatient(std::sync::OnceLock<()>);
    impl Observer for Impatient {
        fn begin(&self, _: &str, _: u64) {
            self.0.get_or_init(|| ());
        }
        fn cancelled(&self) -> bool {
            self.0.get().is_some()
        }
    }
    for kind in kinds().filter(|&kind| kind != ClassifierKind::Bayes) {
        let engine = engine(1).observed_by(Arc::new(Impatient(Default::default())));
        let result =
            learn::fit(&engine, &Cpu::best(), &clouds(60, 3, 2, 0.5, 0), &Options { kind, ..Options::default() });
        assert!(matches!(result, Err(Error::Cancelled)), "{kind}");
    }
}

/// Damages one place in `value`, chosen at random.
fn damage(value: &mut Value, rng: &mut Rng) {
    match value {
        Value::Object(fields) => {
            let field = rng.usize(..fields.len());
            damage(fields.values_mut().nth(field).unwrap(), rng);
        }
        Value::Array(items) if !items.is_empty() => match (rng.usize(..items.len()), rng.u8(..8)) {
            (at, 0) => items.truncate(at),
            (at, 1) => items.push(items[at].clone()),
            (at, _) => damage(&mut items[at], rng),
        },
        Value::String(text) if text.len() > 16 => {
            let at = rng.usize(..text.len() - 4);
            text.replace_range(at..at + 4, ["", "////", "f39/", "fn5+"][rng.usize(..4)]);
        }
        _ => *value = json!([0, 1, 2, 200, -1, u32::MAX, u64::MAX, 3e38, -3e38, 1e39, 2e-38])[rng.usize(..11)].clone(),
    }
}

/// Damaged copies of a classifier that still pass as valid for `training`.
pub fn damaged_but_valid(kind: ClassifierKind, training: &Examples, tries: usize) -> Vec<Classifier> {
    let (sound, mut rng) = (serde_json::to_value(fit(kind, training)).unwrap(), Rng::with_seed(0));
    let damaged = (0..tries).filter_map(|_| {
        let mut value = sound.clone();
        damage(&mut value, &mut rng);
        serde_json::from_value::<Classifier>(value).ok()
    });
    damaged.filter(|damaged| damaged.validate(training.features.ncols(), training.class_count).is_ok()).collect()
}

#[test]
fn a_damaged_model_is_refused_or_still_gives_classes() {
    let training = clouds(40, 7, 3, 0.9, 0);
    for kind in kinds() {
        let valid = damaged_but_valid(kind, &training, 400);
        assert!((1..400).contains(&valid.len()), "{kind}");
        for classifier in valid {
            let (mut classes, mut probabilities) = ([0; 40], [0.0; 120]);
            classifier.predict(Cpu::best().instruction_set(), training.features.view(), &mut classes);
            assert!(classes.iter().all(|&class| class < 3), "{kind}");
            classifier.predict_probabilities(
                Cpu::best().instruction_set(),
                training.features.view(),
                &mut classes,
                &mut probabilities,
            );
            assert!(
                classes.iter().all(|&class| class < 3) && probabilities.iter().all(|share| share.is_finite()),
                "{kind}"
            );
        }
        let sound = fit(kind, &training);
        assert!(sound.validate(1, 3).is_err() && sound.validate(7, 2).is_err(), "{kind}");
    }
}

#[test]
fn constraints_read_as_the_ranges_that_pass() {
    // The first feature spans 0 to 8, so it is its own S.
    let values = ndarray::array![[0.0, 1.0], [2.4, 1.0], [8.0, 1.0]];
    let Classifier::Constraints(constraints) =
        fit(ClassifierKind::Constraints, &Examples::new(values, vec![0, 1, 2], 3))
    else {
        panic!("the wrong kind");
    };
    let [varying, constant] = &constraints.of_class(1)[0][..] else { panic!("both features are constrained") };
    assert_eq!(varying.bits, [true, true, true, false, false].map(Some));
    assert_eq!((&varying.ranges[..], &constant.ranges[..]), (&[2.0..=3.0][..], &[1.0..=1.0][..]));
}

#[test]
fn constraint_motion_is_more_accurate_than_its_noisy_labels() {
    let examples = clouds(2000, 26, 8, 0.25, 0);
    let run = |wrong_labels, count| {
        learn_target(&examples, &Options::default(), Protocol { target: 2, wrong_labels, examples: count })
    };
    let (clean, noisy) = (run(0.0, 3000).unwrap(), run(0.3, 10_000).unwrap());
    assert!(matches!(clean.curve[..], [(0, ..0.55), .., (3000, 0.93..)]), "{clean:?}");
    assert!(matches!(noisy.curve[..], [(0, ..0.55), .., (10_000, 0.85..)]), "{noisy:?}");
    assert!(matches!(clean.distribution, Some(0.1..=1.0)));
    assert!(run(0.7, 500).unwrap_err().to_string().contains("0 to 0.5"));
}
