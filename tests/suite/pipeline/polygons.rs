//! `texseg polygons`, and `segment` to a layer.

use std::fs;

use ndarray::{Array2, Array3, Axis, array};
use texseg::geo::Georef;

use super::scene::*;
use crate::support::python;

pub const QUICK_MODEL: &str = "--preset classic --quantize training --set csf --window 12 --classifier bayes";

fn noise(side: usize, classes: u8) -> Array3<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    Array3::from_shape_fn((1, side, side), |_| random.u8(..classes))
}

#[test]
fn geos_and_gdal_find_the_polygons_valid_exact_and_without_gaps() {
    let (Some(mut python), folder) = (python(), tempfile::tempdir().unwrap()) else { return };
    python
        .args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/pipeline/polygons.py"), env!("CARGO_BIN_EXE_texseg")]);
    let output = python.current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn a_small_patch_joins_the_longest_border_not_the_largest_neighbour() {
    let desk = Desk::new();
    let map: Array2<u8> =
        array![[1, 1, 1, 1, 1, 1], [1, 1, 1, 1, 1, 1], [1, 1, 2, 3, 2, 1], [1, 1, 2, 3, 2, 1], [1, 1, 2, 2, 2, 1]];
    desk.put("map.tif", &map.clone().insert_axis(Axis(0)), &utm(10.0));
    for (area, merges) in [("3px", true), ("2px", false), ("300m2", true), ("0.019ha", false)] {
        desk.run(&format!("polygons map.tif -o sieved.tif --min-area {area} --overwrite"));
        let expected = map.mapv(|code| f64::from(if merges { code.min(2) } else { code }));
        assert_eq!(desk.values("sieved.tif"), expected.insert_axis(Axis(0)), "{area}");
    }
}

#[test]
fn a_sieved_raster_counts_the_patches_that_tracing_finds() {
    let desk = Desk::new();
    desk.put("noise.tif", &noise(150, 4), &utm(2.0));
    for options in ["", "--min-area 3px", "--min-area 90m2"] {
        let [counted, traced] = ["tif", "gpkg"]
            .map(|format| desk.run(&format!("polygons noise.tif -o out.{format} --overwrite {options}")));
        for (counted, traced) in (0..4).map(|class| (&counted["classes"][class], &traced["classes"][class])) {
            assert_eq!([&counted["polygons"], &counted["pixels"]], [&traced["polygons"], &traced["pixels"]]);
            assert!((counted["hectares"].as_f64().unwrap() - traced["hectares"].as_f64().unwrap()).abs() < 1e-9);
        }
    }
}

#[test]
fn segmenting_to_a_layer_gives_the_polygons_of_the_map() {
    let desk = Desk::trained(QUICK_MODEL);
    let (job, options) = ("segment image.tif -m model.json --smooth none", "--min-area 5m2 --simplify 1");
    let map = desk.run(&format!("{job} -o map.tif"));
    let apart = desk.run(&format!("polygons map.tif -o apart.geojson {options}"));
    let direct = desk.run(&format!("{job} -o direct.geojson {options} --confidence sure.tif --preview map.png"));
    assert_eq!(fs::read(desk.path("apart.geojson")).unwrap(), fs::read(desk.path("direct.geojson")).unwrap());
    assert_eq!(direct["classes"][1]["hectares"], apart["classes"][1]["hectares"]);

    assert_eq!(desk.run(&format!("{job} -o cover.gpkg"))["classes"][2]["pixels"], map["classes"][2]["pixels"]);
    assert_eq!(desk.run("evaluate map.tif --labels cover.gpkg --field code")["accuracy"], 1.0);
    assert!(
        desk.names().iter().all(|name| !name.to_str().unwrap().contains("texseg-part") && name != "cover.gpkg.aux.xml")
    );
}

#[test]
fn the_polygons_do_not_depend_on_threads_or_memory() {
    let desk = Desk::new();
    desk.put(
        "wide.tif",
        &Array3::from_shape_fn((1, 300, 9000), |(_, y, x)| ((x * x / 900 + y * y / 70) / 999 % 3) as u8),
        &utm(1.0),
    );
    let written = ["--threads 1 --memory 24M", "--threads 3"].map(|resources| {
        desk.run(&format!("polygons wide.tif -o out.geojson --min-area 20px --simplify 2 --overwrite {resources}"));
        fs::read(desk.path("out.geojson")).unwrap()
    });
    assert!(written[0] == written[1]);
}

#[test]
fn too_many_patches_for_the_budget_are_refused_with_one_that_is_enough() {
    let desk = Desk::new();
    desk.put("noise.tif", &noise(700, 4), &utm(1.0));
    let line = "polygons noise.tif -o out.gpkg --min-area 50px --memory";
    desk.refuses(&format!("{line} 16M"), 1, &["noise.tif", "needs --memory"]);
    let message = String::from_utf8(desk.command(&format!("{line} 16M")).output().unwrap().stderr).unwrap();
    desk.run(&format!("{line} {}", message.split("--memory ").nth(1).unwrap().split(',').next().unwrap()));
}

#[test]
fn bad_input_gets_one_message_and_leaves_nothing() {
    let desk = Desk::trained(QUICK_MODEL);
    desk.put("plain.tif", &noise(20, 3), &Georef::default());
    desk.put("local.tif", &noise(20, 3), &Georef { crs: None, ..utm(1.0) });
    desk.put("dateline.tif", &noise(20, 3), &georef("EPSG:32660", [830_000.0, 100_000.0], 1000.0));
    desk.put("photo.tif", &Array3::from_elem((3, 20, 20), 9), &utm(1.0));
    desk.put("grey.tif", &noise(200, 255), &utm(1.0));
    for (line, status, words) in [
        ("polygons plain.tif -o out.gpkg --min-area 0.5ha", 1, &["plain.tif", "--min-area 50px"][..]),
        ("polygons local.tif -o out.tif --min-area 200m2", 1, &["local.tif", "--min-area 50px"]),
        ("polygons plain.tif -o out.gpkg --simplify 2", 1, &["plain.tif", "--simplify is in metres"]),
        ("polygons labels.tif -o out.gpkg --min-area 50", 2, &["0.5ha, 200m2 or 50px"]),
        ("polygons labels.tif -o out.gpkg --min-area -1px", 2, &["--min-area", "from 0 up"]),
        ("polygons labels.tif -o out.gpkg --simplify nan", 2, &["--simplify", "from 0 up"]),
        ("polygons labels.tif -o out.tif --simplify 2", 2, &["--simplify", ".gpkg"]),
        ("polygons labels.tif -o out.shp", 1, &[".gpkg, .geojson or .tif"]),
        ("polygons labels.tif -o labels.tif --overwrite", 1, &["is the input"]),
        ("polygons local.tif -o out.geojson", 1, &["no projection", ".gpkg"]),
        ("polygons dateline.tif -o out.geojson", 1, &["180°", ".gpkg"]),
        ("polygons photo.tif -o out.gpkg", 1, &["photo.tif", "3 bands"]),
        ("polygons grey.tif -o out.gpkg", 1, &["grey.tif", "254 different values"]),
        ("polygons missing.tif -o out.gpkg", 1, &["missing.tif"]),
        ("segment image.tif -m model.json -o out.tif --min-area 9px", 2, &["--min-area", ".gpkg"]),
        ("segment image.tif -m model.json -o out.gpkg --simplify -1", 2, &["--simplify"]),
    ] {
        desk.refuses(line, status, words);
    }
}
