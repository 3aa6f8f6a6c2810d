//! Folds and comparisons.

use ndarray::Array3;
use texseg::compare::{Anova, Comparison, Entrants, MeasuredSet, run_trials};
use texseg::compute::cpu::Cpu;
use texseg::learn::{ClassifierKind, Examples, FOLDS, Folds, Options, Origin};
use texseg::{Rect, Result};

use crate::learners::{clouds, engine};

/// Two classes side by side in one image, each of `polygons` squares of `side` by `side` windows, `step` apart.
fn scene(polygons: usize, side: usize, step: usize) -> Examples {
    let mut examples = clouds(2 * polygons * side * side, 2, 2, 0.1, 0);
    let origin = |example: usize| {
        let (class, polygon, window) = (example % 2, example / 2 / (side * side), example / 2 % (side * side));
        let (top, left) = ((class * side + window / side) * step, (polygon * side + window % side) * step);
        Origin { image: 0, polygon: 2 * polygon + class, window: Rect::new(top as isize, left as isize, 8, 8) }
    };
    examples.origins = Some((0..examples.classes.len()).map(origin).collect());
    examples
}

#[test]
fn folds_test_each_example_once_and_train_on_all_that_no_test_overlaps() {
    for (polygons, side, step, group) in
        [(1, 20, 2, false), (3, 9, 4, false), (20, 3, 4, false), (2, 5, 8, true), (1, 10, 8, false)]
    {
        let examples = scene(polygons, side, step);
        let (folds, origins) = (Folds::new(&examples, group, 0), examples.origins.as_ref().unwrap());
        assert_eq!(folds.grouped(), group || step < 8);
        let (count, mut tested) = (origins.len(), Vec::new());
        for fold in 0..FOLDS {
            let tests = folds.testing(fold);
            let apart = |&other: &usize| {
                tests.iter().all(|&test| origins[test].window.intersect(&origins[other].window).is_none())
            };
            assert_eq!(folds.training(fold), Vec::from_iter((0..count).filter(apart)));
            assert!(folds.training(fold).len() > count / 2, "blocks are compact");
            for members in examples.select(&tests).by_class() {
                assert!((count / 40..=count / 10).contains(&members.len()), "classes are spread evenly");
            }
            tested.extend(tests);
        }
        tested.sort_unstable();
        assert_eq!(tested, Vec::from_iter(0..count));
    }
}

#[test]
fn polygons_stay_whole_where_a_class_has_enough() {
    let examples = scene(12, 3, 8);
    let whole = |group, seed| {
        let tests = examples.select(&Folds::new(&examples, group, seed).testing(0)).origins.unwrap();
        tests.iter().all(|test| tests.iter().filter(|other| other.polygon == test.polygon).count() == 9)
    };
    assert!(whole(true, 0) && whole(true, 1) && !whole(false, 0));
    assert_ne!(Folds::new(&examples, true, 0), Folds::new(&examples, true, 1));
}

pub fn compared(sets: &[(&str, Examples)], kinds: &[ClassifierKind]) -> Result<Comparison> {
    let set = |(name, examples): &(&str, Examples)| MeasuredSet {
        name: (*name).into(),
        features: vec![],
        examples: examples.clone(),
    };
    let options = Entrants { kinds: kinds.to_vec(), learning: Options::default(), group: false };
    run_trials(&engine(1), &Cpu::best(), &Vec::from_iter(sets.iter().map(set)), &options)
}

#[test]
fn a_comparison_finds_the_better_set_without_seeing_its_tests() {
    let sets = [("sharp", clouds(120, 6, 3, 0.1, 0)), ("blurred", clouds(120, 3, 3, 30.0, 1))];
    let json = serde_json::to_value(
        compared(&sets, &[ClassifierKind::Tree, ClassifierKind::Knn, ClassifierKind::Bayes]).unwrap(),
    )
    .unwrap();
    let results = json["results"].as_array().unwrap();
    assert_eq!((results.len(), &results[4]["set"], &results[4]["classifier"]), (6, &"blurred".into(), &"knn".into()));
    for (at, result) in results.iter().enumerate() {
        // A tree that had seen its tests would get them all right.
        assert!(
            if at < 3 { 0.95..=1.0 } else { 0.1..=0.55 }.contains(&result["accuracy"].as_f64().unwrap()),
            "{result}"
        );
        assert_eq!(result["folds"].as_array().unwrap().len(), 10);
    }
    assert_eq!(["set", "classifier", "interaction", "folds"].map(|row| &json["anova"][row]["df"]), [1, 2, 2, 9]);
    assert!(json["anova"]["set"]["p"].as_f64().unwrap() < 1e-6);
}

#[test]
fn comparisons_that_cannot_be_made_say_why() {
    let fault = |sets: &[(&str, Examples)], kinds: &[ClassifierKind]| compared(sets, kinds).unwrap_err().to_string();
    let set = |name, count| (name, clouds(count, 2, 2, 0.1, 0));
    assert!(fault(&[set("a", 9)], &[ClassifierKind::Bayes]).contains("9 windows are too few"));
    assert!(fault(&[("a", scene(1, 4, 1))], &[ClassifierKind::Bayes]).contains("overlap too much"));
    assert!(fault(&[set("a", 20), set("b", 22)], &[ClassifierKind::Bayes]).contains("same windows"));
    assert!(fault(&[set("a", 20)], &[ClassifierKind::Bayes, ClassifierKind::Bayes]).contains("twice"));
    assert!(fault(&[], &[ClassifierKind::Bayes]).contains("needs"));
}

#[test]
fn an_analysis_with_nothing_to_test_has_no_f() {
    let flat = Anova::of(Array3::from_elem((2, 2, 10), 0.7).view());
    assert!(flat.rows().iter().all(|(_, effect)| effect.f.is_none() && effect.p.is_none()));
    let one_set = Anova::of(Array3::from_shape_fn((1, 2, 10), |(_, kind, fold)| (kind * fold) as f64 / 10.0).view());
    assert_eq!(one_set.rows().map(|(_, effect)| effect.p.is_some()), [false, true, false, true, false]);
}
