//! The default model on generated scenes, labelled in each way that people label.

use ndarray::{Array2, Array3, Axis, concatenate, s};
use texseg::NO_CLASS;
use texseg::model::Smoothing;

use super::scene::*;

fn only(classes: &Array2<u8>, keep: impl Fn(usize, usize) -> bool) -> Array2<u8> {
    Array2::from_shape_fn(classes.dim(), |(row, col)| if keep(row, col) { classes[(row, col)] } else { NO_CLASS })
}

#[test]
fn it_learns_from_masks_patches_lines_and_points() {
    let classes = squares(384, 480);
    let (image, other) = (paint(&classes, 1), paint(&classes, 2));
    let inner = |place: usize| (38..58).contains(&(place % 96));
    let labellings = [
        ("a mask", classes.clone()),
        ("patches", only(&classes, |row, col| row < 192 && col < 288 && inner(row) && inner(col))),
        ("lines", only(&classes, |row, col| row % 192 == 48 && (10..86).contains(&(col % 96)))),
        ("points", only(&classes, |row, col| row % 96 == 48 && [20, 48, 76].contains(&(col % 96)))),
    ];
    for (name, labels) in labellings {
        let model = learn(&image, &labels, "");
        let recall = worst_recall(&classify(&model, source(&other)), &classes);
        assert!(recall > 0.92, "{name}: {recall}");
        assert!(model.record().held_out.as_ref().unwrap().accuracy().unwrap() > 0.9, "{name}");
    }
}

#[test]
fn a_rare_class_of_small_objects_survives() {
    let classes = Array2::from_shape_fn((512, 512), |(row, col)| {
        u8::from((50..64).contains(&(row % 128)) && (50..64).contains(&(col % 128)))
    });
    let model = learn(&paint(&classes, 1), &classes, "");
    let recall = worst_recall(&classify(&model, source(&paint(&classes, 2))), &classes);
    assert!(recall > 0.7 && model.smallest_patch() <= 14, "{recall} with {}", model.smoothing());
}

#[test]
fn the_smallest_patch_is_about_what_smoothing_keeps() {
    let classes = squares(288, 288);
    for smoothing in ["field:33", "field:65", "majority:41"] {
        let model = learn(&paint(&classes, 1), &classes, &format!("--smooth {smoothing}"));
        assert_eq!(model.smoothing(), smoothing.parse::<Smoothing>().unwrap());
        let survives = |side: usize| {
            let mut classes = Array2::zeros((256, 256));
            classes.slice_mut(s![100..100 + side, 100..100 + side]).fill(1);
            classify(&model, source(&paint(&classes, 2)))[(100 + side / 2, 100 + side / 2)] == 1
        };
        assert!(survives(model.smallest_patch() * 5 / 4) && !survives(model.smallest_patch() * 2 / 3), "{smoothing}");
    }
}

#[test]
fn it_uses_near_infrared_at_every_depth() {
    let classes = squares(288, 288);
    let image = |seed: u64| {
        let noise = |band| paint(&Array2::from_elem(classes.dim(), 2), seed + band);
        let infrared = noise(3) / 4 + classes.mapv(|class| 60 * class).insert_axis(Axis(0));
        concatenate![Axis(0), noise(0), noise(1), noise(2), infrared]
    };
    fn check<T: texseg::raster::Sample>(images: [Array3<u8>; 2], classes: &Array2<u8>, convert: fn(u8) -> T) {
        let [image, other] = images.map(|image| image.mapv(convert));
        let recall = worst_recall(&classify(&learn(&image, classes, ""), source(&other)), classes);
        assert!(recall > 0.93, "{}: {recall}", std::any::type_name::<T>());
    }
    check([image(10), image(20)], &classes, |value| value);
    check([image(10), image(20)], &classes, |value| 30_000 + 100 * u16::from(value));
    check([image(10), image(20)], &classes, |value| f32::from(value) * 1e-3 - 0.1);
}

#[test]
fn an_undeclared_fill_value_does_not_flatten_the_rest() {
    let classes = squares(288, 288);
    let mut image = paint(&classes, 1).mapv(f32::from);
    image.slice_mut(s![.., ..40, ..]).fill(-3.4e38);
    let map = classify(&learn(&image, &classes, ""), source(&paint(&classes, 2).mapv(f32::from)));
    assert!(worst_recall(&map, &classes) > 0.8);
}

#[test]
fn labels_on_nodata_do_not_make_their_class_expected() {
    let noise = |width, seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        Array3::from_shape_fn((3, 192, width), |(.., col)| if col < 288 { random.f32() } else { f32::NAN })
    };
    let mut classes = Array2::zeros((192, 4096));
    classes.slice_mut(s![.., ..288]).assign(&squares(192, 288));
    // Noise tells nothing, so the map shows what the model expects.
    let map = classify(&learn(&noise(4096, 1), &classes, "--smooth none"), source(&noise(288, 2)));
    assert!(map.iter().filter(|&&class| class == 0).count() < map.len() / 2);
}

#[test]
fn a_class_of_one_pixel_is_not_scored() {
    let classes = squares(96, 192);
    let model = learn(&paint(&classes, 1), &only(&classes, |row, col| row == 48 && col % 96 == 48), "");
    assert_eq!(model.record().held_out.as_ref().unwrap().total(), 0);
}

#[test]
fn the_memory_that_a_refusal_names_is_enough() {
    let (desk, line) = (Desk::new(), "train image.tif --labels labels.tif -o model.json --memory");
    let message = String::from_utf8(desk.command(&format!("{line} 20M")).output().unwrap().stderr).unwrap();
    desk.run(&format!("{line} {}", message.split("--memory ").nth(1).unwrap().split(',').next().unwrap()));
}

#[test]
fn flags_fix_their_choices() {
    let classes = squares(200, 300);
    for (options, window) in [("--window 8 --levels 4", 8), ("--window 20 --set csf", 20), ("--classifier bayes", 24)] {
        let model = learn(&paint(&classes, 1), &classes, options);
        assert_eq!(model.features().windows(), [window]);
        assert!(worst_recall(&classify(&model, source(&paint(&classes, 2))), &classes) > 0.8, "{options}");
    }
}

#[test]
fn background_is_a_class_of_the_unlabelled_ground() {
    let desk = Desk::new();
    let squares = [(500_048.0, 5e6), (500_000.0, 4_999_952.0)].map(|(x, y): (f64, f64)| {
        let ring = [[x, y], [x + 48.0, y], [x + 48.0, y - 48.0], [x, y - 48.0], [x, y]];
        serde_json::json!({"type": "Feature", "properties": {"cover": "vines"}, "geometry": {"type": "Polygon", "coordinates": [ring]}})
    });
    let crs = serde_json::json!({"type": "name", "properties": {"name": "EPSG:32633"}});
    let layer = serde_json::json!({"type": "FeatureCollection", "crs": crs, "features": squares});
    std::fs::write(desk.path("vines.geojson"), layer.to_string()).unwrap();
    desk.refuses(
        "train image.tif --labels vines.geojson -o model.json",
        1,
        &["vines.geojson", "one class", "--background"],
    );
    desk.run("train image.tif --labels vines.geojson --background other -o model.json");
    let map = desk.run("segment image.tif --model model.json -o map.tif");
    assert_eq!((&map["classes"][0]["name"], &map["classes"][1]["name"]), (&"vines".into(), &"other".into()));
    assert!((16_000..23_000).contains(&map["classes"][0]["pixels"].as_u64().unwrap()), "{map}");
}

#[test]
fn one_pass_gives_classes_confidence_and_probabilities() {
    let desk = Desk::trained("");
    desk.run("segment image.tif --model model.json -o map.tif --confidence sure.tif --probabilities all.tif --preview map.png");
    let [map, sure, all] = ["map.tif", "sure.tif", "all.tif"].map(|name| desk.values(name));
    assert!(all.sum_axis(Axis(0)).iter().all(|sum| (sum - 1.0).abs() < 1e-5));
    assert!(map.indexed_iter().all(|((_, row, col), code)| sure[(0, row, col)] == all[(*code as usize - 1, row, col)]));
    let at_edge = sure.slice(s![0, 48, 92..100]).fold(1.0, |least: f64, &sure| least.min(sure));
    assert!(sure[(0, 48, 48)] > 0.8 && at_edge < sure[(0, 48, 48)] - 0.1, "doubt lies along the edges");
    assert_eq!(desk.values("map.png").shape()[1..], [200, 300]);

    desk.run("segment image.tif --model model.json -o doubt.tif --min-confidence 0.75");
    let expected =
        ndarray::Zip::from(&map).and(&sure).map_collect(|&code, &sure| if sure < 0.75 { 255.0 } else { code });
    assert!(desk.values("doubt.tif") == expected);
}

#[test]
fn the_demo_maps_its_scene() {
    let desk = Desk::new();
    assert!(desk.run("demo")["accuracy"].as_f64().unwrap() > 0.95);
    assert!(texseg::demo::FILES.iter().all(|(name, _)| desk.path("texseg-demo").join(name).is_file()));
    desk.refuses("demo", 1, &["--overwrite"]);
}
