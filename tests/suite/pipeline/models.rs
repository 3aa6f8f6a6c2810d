//! Stored models, whole and damaged.

use std::path::Path;

use serde_json::Value;
use texseg::Model;
use texseg::segment::{Layers, Segmentation};

use super::scene::*;

/// Trained on `Desk::new`'s scene. They stand for users' files, so they are never made again.
fn stored() -> impl Iterator<Item = (&'static str, Vec<u8>)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/models/1");
    let names = ["auto", "network", "folded", "tree", "bayes", "knn", "constraints"];
    names.into_iter().map(move |name| (name, std::fs::read(folder.join(name).with_extension("json")).unwrap()))
}

#[test]
fn models_of_format_1_open_whole_and_segment() {
    let classes = squares(200, 300);
    for (name, json) in stored() {
        let model = Model::from_json(&json).unwrap();
        assert!(model.to_json().as_bytes() == json.trim_ascii(), "{name}");
        let recall = worst_recall(&classify(&model, source(&paint(&classes, 9))), &classes);
        assert!(recall > 0.7, "{name}: {recall}");
    }
}

#[test]
fn a_newer_format_is_named_as_such() {
    let error = Model::from_json(br#"{"format_version": 3, "classes": "of another shape"}"#).unwrap_err().to_string();
    assert!(error.contains("version 2 is newer"), "{error}");
}

/// Every number in a document, but only the first few of a long list.
fn numbers<'a>(value: &'a mut Value, found: &mut Vec<&'a mut Value>) {
    match value {
        Value::Array(items) => items.iter_mut().take(4).for_each(|item| numbers(item, found)),
        Value::Object(fields) => fields.values_mut().for_each(|field| numbers(field, found)),
        Value::Number(_) => found.push(value),
        _ => {}
    }
}

#[test]
fn damaged_models_are_refused_or_run() {
    let (mut random, engine, image) = (fastrand::Rng::with_seed(1), engine(1, 512), paint(&squares(20, 20), 1));
    let extremes = [
        "0",
        "1",
        "2",
        "-1",
        "255",
        "256",
        "65536",
        "2147483647",
        "-2147483648",
        "18446744073709551615",
        "3e38",
        "1e300",
        "-1e300",
    ];
    let (mut refused, mut ran) = (0, 0);
    for (_, json) in stored() {
        let document: Value = serde_json::from_slice(&json).unwrap();
        for round in 0..200 {
            let (mut damaged, at) = (json.clone(), random.usize(..json.len()));
            match round % 4 {
                0 => damaged.truncate(at),
                1 => damaged[at] = random.u8(..),
                _ => {
                    let (mut document, mut found) = (document.clone(), Vec::new());
                    numbers(&mut document, &mut found);
                    *random.choice(found).unwrap() = random.choice(extremes).unwrap().parse().unwrap();
                    damaged = document.to_string().into_bytes();
                }
            }
            let result = Model::from_json(&damaged).and_then(|model| {
                texseg::report::ModelReport::of(&model, "").html();
                let layers = Layers { confidence: true, probabilities: false };
                Segmentation::new(&engine, &model, source(&image), Default::default())?.to_arrays(layers)
            });
            match result {
                Ok(map) => {
                    assert!(map.classes.iter().all(|&class| class < 3));
                    ran += 1;
                }
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 700 && ran > 50, "{refused} refused and {ran} ran");
}
