//! Bayes and nearest neighbours against scikit-learn, and the analysis of variance against statsmodels.

use ndarray::{Array2, Array3};
use serde_json::{Value, json};
use texseg::compare::Anova;
use texseg::compute::cpu::Cpu;
use texseg::learn::{Classifier, ClassifierKind};

use crate::learners::{answers, clouds, fit};
use crate::support::python;

fn ask(request: &Value) -> Option<Value> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("request.json");
    std::fs::write(&path, request.to_string()).unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/learners_peers.py");
    let output = python()?.arg(script).arg(path).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(serde_json::from_slice(&output.stdout).unwrap())
}

#[test]
fn bayes_and_nearest_neighbours_agree_with_scikit_learn() {
    // Unequal classes give the priors work to do.
    let training = clouds(900, 19, 5, 1.3, 0).select(&Vec::from_iter((0..900).filter(|at| at % 5 > 1 || at % 3 == 0)));
    let pixels = clouds(400, 19, 5, 1.3, 1).features;
    let (bayes, knn) = (fit(ClassifierKind::Bayes, &training), fit(ClassifierKind::Knn, &training));
    let Classifier::Knn(neighbours) = &knn else { panic!("the wrong kind") };
    let rows = |array: &Array2<f32>| Vec::from_iter(array.rows().into_iter().map(|row| row.to_vec()));
    let (examples, k) = (rows(&training.features), neighbours.k());
    let Some(peer) = ask(&json!({"examples": examples, "classes": training.classes, "pixels": rows(&pixels), "k": k}))
    else {
        return;
    };
    for classifier in [bayes, knn] {
        let kind = classifier.kind().to_string();
        let expected: (Vec<u8>, Vec<f32>) = serde_json::from_value(peer[&kind].clone()).unwrap();
        for cpu in Cpu::all() {
            let (classes, probabilities) = answers(&classifier, cpu, pixels.view(), 5);
            assert_eq!(classes, expected.0, "{kind}");
            assert!(probabilities.iter().zip(&expected.1).all(|(ours, theirs)| (ours - theirs).abs() < 1e-4), "{kind}");
        }
    }
}

#[test]
fn the_analysis_of_variance_agrees_with_statsmodels() {
    let mut rng = fastrand::Rng::with_seed(0);
    let accuracies =
        Array3::from_shape_fn((3, 4, 10), |(set, kind, _)| 0.6 + 0.004 * (set * kind) as f64 + 0.1 * rng.f64());
    let Some(peer) = ask(&json!({"shape": accuracies.shape(), "accuracies": accuracies.as_slice()})) else { return };
    for (name, effect) in &Anova::of(accuracies.view()).rows()[..4] {
        let theirs: [f64; 4] = serde_json::from_value(peer[name].clone()).unwrap();
        let ours = [effect.df as f64, effect.sum_of_squares, effect.f.unwrap(), effect.p.unwrap()];
        assert!(
            ours.iter().zip(theirs).all(|(ours, theirs)| (ours / theirs - 1.0).abs() < 1e-8),
            "{ours:?} {theirs:?}"
        );
    }
}
