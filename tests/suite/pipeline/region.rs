//! Training on a part of the labels: `train --region`, and the folds of `compare --preset auto`.

use std::fs;

use ndarray::{Array2, Axis, s};
use serde_json::Value;

use super::colours::outline;
use super::polygons::QUICK_MODEL;
use super::scene::*;

/// The desk's first 96 rows and 192 columns: one square of its first class, and one of its second.
const CHECKED: &str = "500000,4999952,500096,5000000";

fn pixels(trained: &Value) -> Vec<u64> {
    trained["classes"].as_array().unwrap().iter().map(|class| class["pixels"].as_u64().unwrap()).collect()
}

#[test]
fn the_background_is_learnt_only_where_everything_was_outlined() {
    let (desk, truth) = (Desk::new(), squares(200, 300));
    // The first class fills more squares, and only one of them is outlined.
    let mut labels = Array2::zeros(truth.dim());
    labels.slice_mut(s![..96, ..96]).fill(1);
    labels.slice_mut(s![190..200, 290..]).fill(1);
    desk.put("one.tif", &labels.insert_axis(Axis(0)), &utm(0.5));
    let train = "train image.tif --labels one.tif --background rest -o model.json";
    let trained = desk.run(&format!("{train} --region 500000,4999952,500144,5000000"));
    assert_eq!(pixels(&trained), [2 * 96 * 96, 96 * 96]);
    assert_eq!(trained["left_out"]["pixels_outside_region"].as_u64(), Some(100));
    desk.run("segment image.tif -m model.json -o map.tif");
    let map = desk.values("map.tif").index_axis_move(Axis(0), 0).mapv(|code| code as u8);
    assert!(worst_recall(&map, &truth.mapv(|class| u8::from(class == 0))) > 0.85);
}

#[test]
fn a_region_limits_outlines_with_any_preset() {
    let desk = Desk::new();
    outline(&desk, "drawn.geojson", ["a", "b", "c"]);
    for preset in [QUICK_MODEL, "--preset stands --window 12 --classifier bayes"] {
        let train = format!("train image.tif --labels drawn.geojson --field cover -o model.json --overwrite {preset}");
        let trained = desk.run(&format!("{train} --region 500000,4999976,500096,5000000"));
        assert_eq!(pixels(&trained), [40 * 80, 40 * 80]);
        assert_eq!(trained["left_out"]["pixels_outside_region"].as_u64(), Some(2 * 80 * 80));
    }
}

#[test]
fn a_layer_is_a_region_on_the_images_that_it_reaches() {
    let desk = Desk::new();
    outline(&desk, "checked.geojson", ["", "", ""]);
    desk.put("far.tif", &paint(&squares(200, 300), 2), &georef("EPSG:32633", [600_000.0, 5_000_000.0], 0.5));
    desk.put("far_labels.tif", &(squares(200, 300) + 1).insert_axis(Axis(0)), &Default::default());
    let train = format!("train far.tif image.tif --labels far_labels.tif labels.tif {QUICK_MODEL} --overwrite");
    let before = fs::read(desk.path("checked.geojson")).unwrap();
    assert_eq!(pixels(&desk.run(&format!("{train} --region checked.geojson -o model.json"))), [80 * 80; 3]);
    fs::write(desk.path("checked.json"), before).unwrap();
    desk.refuses(&format!("{train} --region checked.json -o checked.json"), 1, &["is the input"]);
}

#[test]
fn a_region_that_holds_nothing_is_refused() {
    let desk = Desk::new();
    outline(&desk, "drawn.geojson", ["a", "b", "c"]);
    let train = "train image.tif --labels drawn.geojson --field cover -o model.json";
    desk.refuses(&format!("{train} --region 0,0,10,10"), 1, &["does not overlap"]);
    desk.refuses(&format!("{train} --region 500000,4999900,500100,4999940 --background x"), 1, &["inside --region"]);
    desk.refuses(&format!("{train} --region 1,2,3"), 2, &["xmin,ymin,xmax,ymax"]);
}

#[test]
fn the_default_model_is_compared_on_the_same_folds_without_seeing_their_labels() {
    let desk = Desk::new();
    let compare = "compare image.tif --preset auto --window 12 --sets csf --classifiers bayes --labels";
    let results = desk.run(&format!("{compare} labels.tif --region {CHECKED}"))["results"].clone();
    assert_eq!([&results[0]["set"], &results[1]["set"]], ["auto", "csf"]);
    assert!(results[0]["accuracy"].as_f64() > Some(0.9), "{results}");
    let tested = |trial: &Value| -> Vec<u64> {
        let rows: Vec<Vec<u64>> = serde_json::from_value(trial["confusion"].clone()).unwrap();
        rows.iter().map(|row| row.iter().sum()).collect()
    };
    assert_eq!(tested(&results[0]), tested(&results[1]));

    // The third class has one window, so the fold that tests it has no labels of it to learn from.
    let mut labels = Array2::zeros((200, 300));
    labels.slice_mut(s![20..60, 20..60]).fill(1);
    labels.slice_mut(s![20..60, 120..160]).fill(2);
    labels.slice_mut(s![40..52, 232..244]).fill(3);
    desk.put("few.tif", &labels.insert_axis(Axis(0)), &utm(0.5));
    let confusion = desk.run(&format!("{compare} few.tif"))["results"][0].clone();
    assert_eq!((tested(&confusion)[2], confusion["confusion"][2][2].as_u64()), (1, Some(0)));
}
