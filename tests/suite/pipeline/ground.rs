//! Ground scale, areas and codes.

use ndarray::{Array3, Axis};
use texseg::raster::Source;

use super::scene::*;

#[test]
fn a_finer_image_is_averaged_down_and_a_coarser_one_refused() {
    let (desk, image) = (Desk::trained(""), paint(&squares(200, 300), 1));
    desk.put(
        "fine.tif",
        &Array3::from_shape_fn((1, 600, 900), |(_, row, col)| image[(0, row / 3, col / 3)]),
        &utm(0.5 / 3.0),
    );
    desk.run("segment image.tif --model model.json -o map.tif");
    desk.run("segment fine.tif --model model.json -o averaged.tif");
    assert!(desk.values("averaged.tif") == desk.values("map.tif"));
    assert!((desk.open("averaged.tif").info().georef.transform.unwrap().0[1] - 0.5).abs() < 1e-9);

    desk.run("train fine.tif --labels labels.tif --resolution 0.5 -o scaled.json");
    desk.run("segment image.tif --model scaled.json -o scaled.tif");
    assert!(desk.values("scaled.tif") == desk.values("map.tif"));

    desk.put("coarse.tif", &image, &utm(2.0));
    desk.refuses(
        "segment coarse.tif --model model.json -o out.tif",
        1,
        &["coarse.tif", "2 m", "0.5 m", "--resolution native"],
    );
    desk.run("segment coarse.tif --model model.json -o out.tif --resolution native");
    assert!(desk.values("out.tif") == desk.values("map.tif"));
}

#[test]
fn hectares_are_true_ground_area() {
    let desk = Desk::trained("");
    // The ground under one unit squared, from the ellipsoid's radii of curvature at 60 degrees north.
    let (meridian, normal) = (6_383_453.857_f64, 6_394_209.174_f64);
    let places = [
        (utm(1.0), 1.0 / 0.9996_f64.powi(2)),
        (georef("EPSG:3857", [1e6, 8_399_837.9], 1.0), 0.25 * meridian * normal / 6_378_137_f64.powi(2)),
        (georef("EPSG:4326", [10.0, 60.001], 1e-5), 0.5 * meridian * normal * 1e-5_f64.to_radians().powi(2)),
        (georef("EPSG:2263", [984_250.0, 200_000.0], 1.0), (1200.0_f64 / 3937.0).powi(2)),
    ];
    for (georef, pixel) in places {
        desk.put("placed.tif", &paint(&squares(200, 300), 1), &georef);
        let map = desk.run("segment placed.tif --model model.json -o map.tif --overwrite --resolution native");
        for class in map["classes"].as_array().unwrap() {
            let ratio = class["hectares"].as_f64().unwrap() * 1e4 / (class["pixels"].as_f64().unwrap() * pixel);
            assert!((ratio - 1.0).abs() < 1e-4, "{:?}: {ratio}", georef.crs);
        }
    }
}

#[test]
fn users_codes_survive() {
    let desk = Desk::new();
    desk.put(
        "codes.tif",
        &squares(200, 300).mapv(|class| [0, 40, 255][usize::from(class)]).insert_axis(Axis(0)),
        &utm(0.5),
    );
    desk.run("train image.tif --labels codes.tif --unlabelled none -o model.json");
    desk.run("segment image.tif --model model.json -o map.tif");
    let map = desk.values("map.tif");
    assert_eq!([48, 144, 240].map(|col| map[(0, 48, col)]), [0.0, 40.0, 255.0]);
    assert_eq!(desk.open("map.tif").nodata(), Some(254.0));
}

#[test]
fn classic_cuts_the_papers_3249_windows_from_each_image() {
    let desk = Desk::new();
    std::fs::create_dir(desk.path("classes")).unwrap();
    for class in 0..2 {
        desk.put(
            &format!("classes/{class}.png"),
            &paint(&ndarray::Array2::from_elem((256, 256), class), 1),
            &Default::default(),
        );
    }
    let trained = desk.run("train classes --preset classic --classifier bayes -o model.json");
    assert_eq!([0, 1].map(|class| trained["classes"][class]["examples"].as_u64()), [Some(3249); 2]);
}
