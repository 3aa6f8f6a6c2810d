//! A model checks an image against its training scene, and brings the image into line with it.

use ndarray::{Array2, Array3, Axis, s};
use texseg::labels::{ClassRaster, LabelSource};
use texseg::raster::{ArraySource, BandMetadata, Source};
use texseg::segment::{Layers, Segmentation};
use texseg::train::{Labelling, Reading, TrainOptions, TrainingSet, train};
use texseg::{Model, Result};

use super::scene::{Desk, classify, engine, flags, learn, paint, source, squares, worst_recall};

const BY_VALUE: &str = "--preset classic --window 8 --quantize training --classifier bayes --set csf";

/// Three bands, in which each class is brightest in its own.
fn colours(classes: &Array2<u8>) -> Array3<u16> {
    let mut random = fastrand::Rng::with_seed(1);
    Array3::from_shape_fn((3, classes.nrows(), classes.ncols()), |(band, row, col)| {
        1000 + 1500 * u16::from(usize::from(classes[(row, col)]) == band) + random.u16(..400)
    })
}

fn described<'a>(image: &'a Array3<u16>, names: [&str; 3], scale: f64, offset: f64) -> impl Source + 'a {
    let band = |name: &str| BandMetadata { name: Some(name.into()), scale, offset, ..BandMetadata::default() };
    source(image).with_band_metadata(names.map(band))
}

fn learn_from(image: impl Source, classes: &Array2<u8>) -> Model {
    let (engine, codes) = (engine(2, 512), (classes + 1).insert_axis(Axis(0)));
    let labels = ClassRaster::new(std::sync::Arc::new(ArraySource::new("labels", codes).unwrap()));
    let labelling = Labelling::Sources(vec![LabelSource::Raster(labels)]);
    train(
        &engine,
        &TrainingSet::new(&engine, vec![image], labelling, &Reading::default()).unwrap(),
        &TrainOptions::default(),
    )
    .unwrap()
}

fn segment(model: &Model, image: impl Source, options: &str) -> Result<Array2<u8>> {
    Ok(Segmentation::new(&engine(2, 512), model, image, flags(options))?.to_arrays(Layers::default())?.classes)
}

#[test]
fn named_bands_and_declared_units_are_brought_to_the_training_scenes() {
    let classes = squares(192, 288);
    let (image, names) = (colours(&classes), ["red", "green", "nir"]);
    let model = learn_from(described(&image, names, 1e-4, 0.0), &classes);
    let model = Model::from_json(model.to_json().as_bytes()).unwrap();
    let map = classify(&model, source(&image));
    assert!(worst_recall(&map, &classes) > 0.9);
    assert_eq!(classify(&model, described(&(&image + 1000), names, 1e-4, -0.1)), map);
    assert_eq!(classify(&model, described(&(&image * 2), names, 5e-5, 0.0)), map);
    let reversed = image.slice(s![..;-1, .., ..]).to_owned();
    assert_eq!(classify(&model, described(&reversed, ["NIR", "Green", "Red"], 1e-4, 0.0)), map);
    let error = segment(&model, described(&image, ["blue", "red", "nir"], 1e-4, 0.0), "").unwrap_err().to_string();
    assert!(error.contains("blue, red, nir") && error.contains("red, green, nir"), "{error}");
    // A tile of one class is an ordinary image.
    assert!(segment(&model, source(&image.slice(s![.., ..90, ..90]).to_owned()), "").is_ok());
}

#[test]
fn another_range_is_refused_unless_it_is_matched_or_taken_as_it_is() {
    let classes = squares(192, 288);
    let bytes = paint(&classes, 1);
    let image = bytes.mapv(f32::from);
    let model = learn(&image, &classes, BY_VALUE);
    let map = classify(&model, source(&image));
    for other in [&image / 256.0, &image * 64.0, &image + 512.0] {
        let error = segment(&model, source(&other), "").unwrap_err().to_string();
        assert!(["values run from", "match_range", "as_is"].iter().all(|word| error.contains(word)), "{error}");
        assert_eq!(segment(&model, source(&other), "--match-range").unwrap(), map);
        assert_ne!(segment(&model, source(&other), "--as-is").unwrap(), map);
    }
    assert!(segment(&model, source(&bytes), "").unwrap_err().to_string().contains("match_range"));
    assert_eq!(segment(&model, source(&bytes), "--match-range").unwrap(), map);
}

#[test]
fn a_tile_of_a_rare_dark_class_is_not_refused() {
    // As in radar, the water is a thousand times darker than the land, and too rare to show in its percentiles.
    let mut classes = squares(480, 480).mapv(|class| class % 2);
    classes.slice_mut(s![..24, ..24]).fill(2);
    let mut image = paint(&classes, 1).mapv(f32::from);
    image.slice_mut(s![.., ..24, ..24]).mapv_inplace(|value| value / 1000.0);
    let water = paint(&Array2::from_elem((64, 64), 2), 2).mapv(|value| f32::from(value) / 1000.0);
    assert!(segment(&learn(&image, &classes, BY_VALUE), source(&water), "").is_ok());
}

#[test]
fn a_model_that_is_blind_to_lighting_is_blind_to_range() {
    let classes = squares(192, 288);
    let image = paint(&classes, 1).mapv(f32::from);
    for quantizer in ["window", "image", "local"] {
        let model = learn(&image, &classes, &BY_VALUE.replace("training", quantizer));
        assert_eq!(classify(&model, source(&(&image / 256.0))), classify(&model, source(&image)), "{quantizer}");
    }
}

#[test]
fn a_model_of_format_1_takes_stored_values_unchecked() {
    let classes = squares(192, 288);
    let (image, names) = (colours(&classes), ["red", "green", "nir"]);
    let mut json: serde_json::Value = serde_json::from_str(&learn(&image, &classes, BY_VALUE).to_json()).unwrap();
    json["format_version"] = 1.into();
    json["input"].as_object_mut().unwrap().remove("scene").unwrap();
    let model = Model::from_json(json.to_string().as_bytes()).unwrap();
    assert_eq!(classify(&model, described(&image, names, 1e-4, -0.1)), classify(&model, source(&image)));
    assert!(segment(&model, source(&(&image * 20)), "").is_ok());
    assert!(segment(&model, source(&image), "--match-range").unwrap_err().to_string().contains("format 1"));
}

#[test]
fn a_model_that_averages_asks_for_an_unknown_pixel_size() {
    let desk = Desk::trained(&format!("{BY_VALUE} --resolution 1"));
    desk.put("bare.tif", &paint(&squares(200, 300), 1), &Default::default());
    desk.refuses("segment bare.tif --model model.json -o map.tif", 1, &["unknown", "--resolution native"]);
    desk.run("segment bare.tif --model model.json -o map.tif --resolution native");
}
