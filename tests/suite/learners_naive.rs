//! The tree and nearest neighbours, against slow and plain statements of their rules.

use fastrand::Rng;
use ndarray::Array2;
use texseg::Rect;
use texseg::compute::cpu::Cpu;
use texseg::learn::tree::Node;
use texseg::learn::{Classifier, ClassifierKind, Examples, Metric, Options, Origin, Tree};
use texseg::texture::{Feature, Quantity};

use crate::learners::{answers, classes_given, clouds, engine, fit, fit_with};

/// A tree's test: a feature and its threshold.
type Test = (usize, f32);

fn sides(node: &Examples, (feature, threshold): Test) -> [Examples; 2] {
    let side =
        |low| Vec::from_iter((0..node.classes.len()).filter(|&at| (node.features[(at, feature)] <= threshold) == low));
    [node.select(&side(true)), node.select(&side(false))]
}

fn counts(node: &Examples) -> Vec<f64> {
    node.by_class().iter().map(|members| members.len() as f64).filter(|&count| count > 0.0).collect()
}

fn information(counts: &[f64]) -> f64 {
    counts.iter().map(|count| count * (counts.iter().sum::<f64>() / count).log2()).sum()
}

fn gain_ratio(node: &Examples, test: Test) -> f64 {
    let [low, high] = sides(node, test);
    let gain = information(&counts(node)) - information(&counts(&low)) - information(&counts(&high));
    gain / information(&[low.classes.len() as f64, high.classes.len() as f64])
}

fn tests_of(node: &Examples, feature: usize) -> Vec<Test> {
    let mut values = node.features.column(feature).to_vec();
    values.sort_by(f32::total_cmp);
    values.dedup();
    values.windows(2).map(|pair| (feature, pair[0].midpoint(pair[1]))).collect()
}

fn all_tests(node: &Examples) -> Vec<Test> {
    (0..node.features.ncols()).flat_map(|feature| tests_of(node, feature)).collect()
}

fn best(node: &Examples, tests: Vec<Test>) -> Option<Test> {
    tests
        .into_iter()
        .reduce(|best, test| if gain_ratio(node, test) > gain_ratio(node, best) + 1e-6 { test } else { best })
}

fn leaf_bits(node: &Examples) -> f64 {
    let (examples, classes) = (node.classes.len() as f64, node.class_count as f64);
    let errors = examples - counts(node).into_iter().fold(0.0, f64::max);
    1.0 + classes.log2() + errors * (examples.log2() + (classes - 1.0).log2())
}

fn test_bits(node: &Examples) -> f64 {
    1.0 + (all_tests(node).len() as f64).log2()
}

fn score_with(node: &Examples, test: Test, metric: Metric) -> f64 {
    let below = sides(node, test).map(|side| {
        let grown = best(&side, all_tests(&side)).filter(|_| counts(&side).len() > 1);
        let grown = grown.map(|test| score_with(&side, test, metric));
        match metric {
            Metric::Tests => grown.unwrap_or(0.0),
            Metric::Leaves => grown.unwrap_or(1.0),
            Metric::Length => grown.unwrap_or(f64::MAX).min(leaf_bits(&side)),
        }
    });
    let own = match metric {
        Metric::Tests => node.classes.len() as f64,
        Metric::Leaves => 0.0,
        Metric::Length => test_bits(node),
    };
    own + below[0] + below[1]
}

/// Checks that each test from `index` down is a best one, and returns the leaves and the bits left after pruning.
fn check(tree: &Tree, index: usize, node: &Examples, metric: Metric) -> (usize, f64) {
    let Node::Test { feature, threshold, low } = tree.nodes()[index] else {
        assert_eq!(tree.nodes()[index], Node::Leaf([(node.classes[0], node.classes.len() as u32)].into()));
        return (1, leaf_bits(node));
    };
    let test = (feature as usize, threshold);
    let candidates =
        Vec::from_iter((0..node.features.ncols()).filter_map(|feature| best(node, tests_of(node, feature))));
    let least = candidates.iter().map(|&test| score_with(node, test, metric)).fold(f64::MAX, f64::min);
    assert!(candidates.contains(&test) && score_with(node, test, metric) < least + 1e-5, "{metric:?}, node {index}");
    let sides = sides(node, test);
    let [first, second] = [0, 1].map(|side| check(tree, low as usize + side, &sides[side], metric));
    let bits = test_bits(node) + first.1 + second.1;
    if leaf_bits(node) < bits { (1, leaf_bits(node)) } else { (first.0 + second.0, bits) }
}

fn tree(examples: &Examples, metric: Metric, prune: bool) -> Tree {
    match fit_with(examples, &Options { kind: ClassifierKind::Tree, metric, prune, ..Options::default() }) {
        Classifier::Tree(tree) => tree,
        _ => panic!("the wrong kind"),
    }
}

#[test]
fn each_test_of_a_tree_is_best_by_its_metric_and_pruning_follows_the_bits() {
    let mut pruned_away = 0;
    for seed in 0..6 {
        let examples = clouds(36, 4, 3, 0.8, seed);
        for metric in [Metric::Tests, Metric::Leaves, Metric::Length] {
            let (whole, pruned) = (tree(&examples, metric, false), tree(&examples, metric, true));
            assert_eq!(pruned.nodes().len().div_ceil(2), check(&whole, 0, &examples, metric).0);
            pruned_away += whole.nodes().len() - pruned.nodes().len();
        }
    }
    assert!(pruned_away > 0);
}

#[test]
fn a_tree_separates_adjacent_floats_and_exclusive_or() {
    let near = 1.0f32.next_up();
    let values = ndarray::array![[near, 0.0], [near, 1.0], [near.next_up(), 0.0], [near.next_up(), 1.0]];
    let examples = Examples::new(values, vec![0, 1, 1, 0], 2);
    assert_eq!(classes_given(&fit(ClassifierKind::Tree, &examples), &examples), examples.classes);
}

#[test]
fn alternating_classes_do_not_make_a_chain() {
    let values = Array2::from_shape_fn((6000, 1), |(example, _)| example as f32);
    let examples = Examples::new(values, [0, 1].repeat(3000), 2);
    let tree = tree(&examples, Metric::Tests, false);
    assert!(tree.depths().last().unwrap() < &250);
    assert_eq!(classes_given(&Classifier::Tree(tree), &examples), examples.classes);
}

#[test]
fn a_tree_with_a_cycle_is_refused() {
    let test = |low| format!(r#"{{"test": {{"feature": 0, "threshold": 0.5, "low": {low}}}}}"#);
    let leaf = r#"{"leaf": [[0, 1]]}"#;
    for nodes in [format!("{}, {leaf}, {leaf}", test(0)), format!("{leaf}, {}, {leaf}", test(1)), String::new()] {
        let tree: Classifier = serde_json::from_str(&format!(r#"{{"tree": {{"nodes": [{nodes}]}}}}"#)).unwrap();
        assert!(tree.validate(1, 1).is_err(), "{nodes}");
    }
}

/// A random walk of small integers, so that distances are exact and often equal, and neighbours are alike as in a row
/// of pixels.
fn random_walk(count: usize, features: usize, rng: &mut Rng) -> Array2<f32> {
    let mut point = vec![0.0; features];
    Array2::from_shape_fn((count, features), |(_, feature)| {
        if rng.u8(..4) == 0 {
            point[feature] = (point[feature] + rng.i8(-2..=2) as f32).clamp(-5.0, 5.0);
        }
        point[feature]
    })
}

#[test]
fn nearest_neighbours_are_those_that_measuring_every_example_finds() {
    let mut rng = Rng::with_seed(0);
    for (count, features) in [(9, 1), (300, 2), (4200, 5), (700, 17), (500, 70)] {
        let classes =
            (0..count).map(|example| if rng.u8(..3) == 0 { rng.u8(..4) } else { (example / 40 % 4) as u8 }).collect();
        let (training, pixels) =
            (Examples::new(random_walk(count, features, &mut rng), classes, 4), random_walk(80, features, &mut rng));
        let cells = vec![Feature { quantity: Quantity::Cell(0, 0), distance: None, angle: None }; features];
        let classifier =
            fit_with(&training, &Options { kind: ClassifierKind::Knn, features: cells, ..Options::default() });
        let Classifier::Knn(knn) = &classifier else { panic!("the wrong kind") };
        let mut expected = Vec::new();
        for pixel in pixels.rows() {
            let distances = training.features.rows().into_iter().map(|example| (&example - &pixel).pow2().sum() as u32);
            let mut all: Vec<(u32, &u8)> = distances.zip(&training.classes).collect();
            all.sort_unstable();
            expected.extend((0..4).map(|class| all[..knn.k()].iter().filter(|near| *near.1 == class).count()));
        }
        for cpu in Cpu::all() {
            let (_, probabilities) = answers(&classifier, cpu, pixels.view(), 4);
            assert_eq!(
                Vec::from_iter(probabilities.iter().map(|share| (share * knn.k() as f32).round() as usize)),
                expected
            );
        }
    }
}

#[test]
fn overlapping_windows_do_not_fool_the_choice_of_k() {
    // Each place is seen four times, through windows a pixel apart.
    let mut examples = clouds(300, 4, 2, 1.2, 0).select(&Vec::from_iter((0..1200).map(|example| example / 4)));
    let k = |examples: &Examples| match fit(ClassifierKind::Knn, examples) {
        Classifier::Knn(knn) => (knn.k(), knn.accuracies()[0]),
        _ => panic!("the wrong kind"),
    };
    assert!(matches!(k(&examples), (1, 0.98..)));
    let origin = |at: isize| Origin { image: 0, polygon: 0, window: Rect::new(0, at / 4 * 20 + at % 4, 8, 8) };
    examples.origins = Some((0..1200).map(origin).collect());
    assert!(matches!(k(&examples), (2.., ..0.9)), "{:?}", k(&examples));
}

#[test]
fn overlapping_windows_do_not_fool_early_stopping() {
    // The classes are pure noise, and each place is seen eight times. Only memorizing can lower the validation loss.
    let mut examples = clouds(200, 100, 2, 100.0, 0).select(&Vec::from_iter((0..1600).map(|example| example / 8)));
    let least_loss = |examples: &Examples| {
        let (_, curve) = texseg::learn::fit(&engine(1), &Cpu::best(), examples, &Options::default()).unwrap();
        curve.unwrap().held_out.into_iter().fold(f32::MAX, f32::min)
    };
    assert!(least_loss(&examples) < 0.05, "{}", least_loss(&examples));
    let origin = |at: isize| Origin { image: 0, polygon: 0, window: Rect::new(0, at / 8 * 40 + at % 8, 16, 16) };
    examples.origins = Some((0..1600).map(origin).collect());
    assert!(least_loss(&examples) > 0.15, "{}", least_loss(&examples));
}
