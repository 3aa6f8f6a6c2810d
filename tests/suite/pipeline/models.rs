//! Stored models, whole and damaged.

use std::path::{Path, PathBuf};

use ndarray::{Array2, Array3};
use serde_json::Value;
use texseg::Model;
use texseg::raster::{Image, OpenOptions, Source};
use texseg::segment::{Layers, Segmentation};

use super::scene::*;

fn fixture(name: &str, extension: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/models/1").join(name).with_extension(extension)
}

/// Models of format 1, trained on `Desk::new`'s scene. They stand for users' files, so they are never made again.
fn stored() -> impl Iterator<Item = (&'static str, Vec<u8>)> {
    let names = ["auto", "network", "folded", "tree", "bayes", "knn", "constraints"];
    names.into_iter().map(|name| (name, std::fs::read(fixture(name, "json")).unwrap()))
}

/// A default model of format 2, with principal components, a smoothing guide and a novelty detector. It was trained on
/// [`many_bands`] of `squares(200, 300)`, with `--hidden 12`.
fn stored_default() -> Vec<u8> {
    std::fs::read(fixture("../2/auto", "json")).unwrap()
}

/// Twenty bands of stripes and noise. Each class is brighter in every third one.
fn many_bands(classes: &Array2<u8>) -> Array3<u8> {
    let grey = paint(classes, 1);
    Array3::from_shape_fn((20, classes.nrows(), classes.ncols()), |(band, row, col)| {
        grey[(0, row, col)]
            + 40 * u8::from(usize::from(classes[(row, col)]) == band % 3)
            + (band * (row + col) % 7) as u8
    })
}

#[test]
fn a_stored_default_model_of_format_2_maps_its_scene() {
    let (model, classes) = (Model::from_json(&stored_default()).unwrap(), squares(200, 300));
    let recall = worst_recall(&classify(&model, source(&many_bands(&classes))), &classes);
    assert!(recall > 0.97, "{recall}");
}

/// Beside each model is the map that texseg 0.1.0 made with it of `image.png`, as class codes.
#[test]
fn models_of_format_1_give_the_maps_that_they_gave() {
    let open = |name| Image::open(&[fixture(name, "png")], &OpenOptions::default()).unwrap();
    for (name, json) in stored() {
        let model = Model::from_json(&json).unwrap();
        let (map, old) = (classify(&model, open("image")), open(name));
        let old = old.read(old.info().rect()).unwrap().samples.to_f64();
        let changed = map.iter().zip(&old).filter(|&(&class, &code)| f64::from(class + 1) != code).count();
        // Instruction sets may break a tie between two classes differently.
        assert!(map.len() == old.len() && changed <= 5, "{name}: {changed}");
        let saved_again = Model::from_json(model.to_json().as_bytes()).unwrap();
        assert_eq!(classify(&saved_again, open("image")), map, "{name}");
    }
}

#[test]
fn a_newer_format_is_named_as_such() {
    let error = Model::from_json(br#"{"format_version": 3, "classes": "of another shape"}"#).unwrap_err().to_string();
    assert!(error.contains("version 3 is newer"), "{error}");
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
    let classes = squares(200, 300);
    let current = learn(&paint(&classes, 1), &classes, "--preset classic --quantize training --set csf").to_json();
    let (bands, grey) = (many_bands(&squares(20, 20)), stored().map(|(_, json)| json).chain([current.into_bytes()]));
    for (json, image) in grey.map(|json| (json, &image)).chain([(stored_default(), &bands)]) {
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
                Segmentation::new(&engine, &model, source(image), Default::default())?.to_arrays(layers)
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
