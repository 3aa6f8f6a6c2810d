//! Check points, and the areas that are estimated from them.

use std::sync::Arc;

use ndarray::{Array2, Axis};
use serde_json::Value;
use texseg::evaluate::{EvaluateOptions, SampleOptions, evaluate_with, sample};
use texseg::geo::{Affine, Crs, Georef};
use texseg::labels::{ClassRaster, LabelOptions, LabelSource, Labels};
use texseg::raster::ArraySource;
use texseg::vector::{self, Layer};
use texseg::{Engine, Resources};

use crate::labels::desk::*;
use crate::reports::{holds, texts};
use crate::support::texseg;

fn map(codes: Array2<u8>, georef: Georef) -> ClassRaster {
    let source = ArraySource::new("map.tif", codes.insert_axis(Axis(0))).unwrap().with_georef(georef);
    let mut map = ClassRaster::new(Arc::new(source));
    map.legend.nodata = Some(0.0);
    map
}

/// The row and column of each point.
fn pixels(points: &Layer, map: &ClassRaster, engine: &Engine) -> Vec<(usize, usize)> {
    let outlines = points.place(&[map.info()], engine).unwrap().remove(0).outlines;
    outlines.iter().map(|(_, outline)| (outline.bounds().top as usize, outline.bounds().left as usize)).collect()
}

#[test]
fn each_class_gets_its_points_on_any_number_of_threads() {
    let code = |(row, col): (usize, usize)| if (row, col / 3) == (7, 0) { 9 } else { (col / 500) as u8 };
    let (desk, map) = (Desk::new(), map(Array2::from_shape_fn((1100, 1500), code), placed(1, 1, 1.0).georef));
    let draw = |engine: &Engine, per_class, seed| {
        pixels(&sample(engine, &map, &SampleOptions { per_class, seed }).unwrap().points, &map, engine)
    };
    let points = draw(&desk.engine, 40, 0);
    assert_eq!([0, 1, 2, 9].map(|class| points.iter().filter(|&&at| code(at) == class).count()), [0, 40, 40, 3]);
    assert_eq!(points, draw(&Engine::new(Resources { threads: Some(1), ..Resources::default() }).unwrap(), 40, 0));
    assert!(draw(&desk.engine, 20, 0).iter().all(|point| points.contains(point)));
    assert_ne!(points, draw(&desk.engine, 40, 1));
    assert_fails(sample(&desk.engine, &map, &SampleOptions { per_class: 1, seed: 0 }), &["per_class", "from 2"]);
}

#[test]
fn points_are_spread_by_area_on_a_grid_in_degrees() {
    // From 80° north to the equator. The half north of 40° holds 35% of the area.
    let transform = Some(Affine([0.0, 0.02, 0.0, 80.0, 0.0, -0.02]));
    let (desk, map) =
        (Desk::new(), map(Array2::ones((4000, 20)), Georef { transform, crs: Some(Crs::WGS84), ..Georef::default() }));
    let drawn = sample(&desk.engine, &map, &SampleOptions { per_class: 3000, seed: 0 }).unwrap();
    let northern = pixels(&drawn.points, &map, &desk.engine).iter().filter(|(row, _)| *row < 2000).count();
    assert!((950..1150).contains(&northern), "{northern}");
}

#[test]
fn intervals_hold_the_true_area_95_times_in_100() {
    let (desk, mut random) = (Desk::new(), fastrand::Rng::with_seed(1));
    let mapped = Array2::from_shape_fn((100, 100), |(row, _)| 1 + u8::from(row >= 20));
    let truth = mapped.mapv(|code| if random.f32() < 0.25 { 3 - code } else { code });
    // Each pixel is a hectare on the map, and UTM's scale is 0.9996 here.
    let true_hectares = truth.iter().filter(|&&code| code == 1).count() as f64 / 0.9996f64.powi(2);
    let maps = [map(mapped, placed(1, 1, 100.0).georef)];
    let estimate = |seed| {
        let mut points = sample(&desk.engine, &maps[0], &SampleOptions { per_class: 100, seed }).unwrap().points;
        let found =
            pixels(&points, &maps[0], &desk.engine).into_iter().map(|at| vector::Value::Integer(truth[at].into()));
        points.add_column("truth", found).unwrap();
        let labels =
            Labels::new(&desk.engine, vec![LabelSource::Layer(points)], &[maps[0].info()], &LabelOptions::default());
        let options = EvaluateOptions { areas: true, ..EvaluateOptions::default() };
        evaluate_with(&desk.engine, &maps, &labels.unwrap(), &options).unwrap().estimates.unwrap().areas.remove(0)
    };
    let estimates = Vec::from_iter((0..400).map(estimate));
    let held = estimates.iter().filter(|area| (area.low..area.high).contains(&true_hectares)).count();
    let mean = estimates.iter().map(|area| area.hectares).sum::<f64>() / 400.0;
    assert!((368..=392).contains(&held) && (mean / true_hectares - 1.0).abs() < 0.015, "{held}, {mean}");
    assert!((estimates[0].mapped_hectares - 2001.6).abs() < 0.1);
}

#[test]
fn a_sample_that_finds_no_error_still_allows_for_some() {
    let desk = Desk::new();
    let mapped = Array2::from_shape_fn((100, 100), |(row, _)| 1 + u8::from(row >= 20));
    let maps = [map(mapped.clone(), placed(1, 1, 100.0).georef)];
    let estimate = |per_class, errors_in_first: usize| {
        let mut points = sample(&desk.engine, &maps[0], &SampleOptions { per_class, seed: 0 }).unwrap().points;
        let mut truth = Vec::from_iter(pixels(&points, &maps[0], &desk.engine).into_iter().map(|at| mapped[at]));
        truth.iter_mut().filter(|code| **code == 1).take(errors_in_first).for_each(|code| *code = 2);
        points.add_column("truth", truth.into_iter().map(|code| vector::Value::Integer(code.into()))).unwrap();
        let labels =
            Labels::new(&desk.engine, vec![LabelSource::Layer(points)], &[maps[0].info()], &LabelOptions::default());
        let options = EvaluateOptions { areas: true, ..EvaluateOptions::default() };
        let found = evaluate_with(&desk.engine, &maps, &labels.unwrap(), &options).unwrap().estimates.unwrap();
        let area = &found.areas[0];
        let ends = [area.low, area.high].map(|end| (end - area.hectares) / area.mapped_hectares);
        [ends, found.adjusted_accuracy_range].map(|range| range.map(|end| (1000.0 * end).round()))
    };
    // The Clopper-Pearson bound for 0 in 50 is 7.11%, and the other class is four times as large.
    assert_eq!(estimate(50, 0), [[-71.0, 284.0], [943.0, 1000.0]]);
    // Errors in its own stratum say nothing of what the other one hides.
    assert_eq!(estimate(50, 1)[0], [-39.0, 287.0]);
    assert_eq!(estimate(8000, 0), [[0.0, 0.0], [1000.0, 1000.0]]);
}

#[test]
fn the_commands_go_from_a_map_to_an_area_table() {
    let desk = Desk::new();
    desk.png("plain.png", &[[1], [1], [1], [1], [2], [2]]);
    std::fs::copy(desk.path("plain.png"), desk.path("map.png")).unwrap();
    let place = "<SRS>EPSG:3035</SRS><GeoTransform>4321000,100,0,3210000,0,-100</GeoTransform>";
    desk.write("map.png.aux.xml", format!("<PAMDataset>{place}</PAMDataset>"));
    let run = |words: &str| texseg().current_dir(desk.path("")).args(words.split(' ')).output().unwrap();
    let refused = |words: &str, phrase: &str| {
        let output = run(words);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && message.contains(phrase), "{words}: {message}");
    };
    for name in ["checks.gpkg", "checks.geojson", "checks.csv"] {
        assert!(run(&format!("sample map.png --per-class 3 -o {name}")).status.success());
        assert_eq!(Layer::open(&desk.path(name), None).unwrap().features().len(), 5);
        refused(&format!("evaluate map.png --labels {name} --areas"), "no feature has a class");
    }
    refused("sample map.png -o checks.shp", ".gpkg");

    let write = |name: &str, points: &[(usize, u8)]| {
        let rows: String =
            points.iter().map(|(col, class)| format!("{},3209950,{class}\n", 4321050 + 100 * col)).collect();
        desk.write(name, format!("x,y,class\n{rows}"));
    };
    write("filled.csv", &[(0, 1), (1, 2), (4, 2), (5, 2)]);
    let result: Value =
        serde_json::from_slice(&run("evaluate map.png --labels filled.csv --areas --json --report page.html").stdout)
            .unwrap();
    let rounded = |class: usize, name: &str| (result["areas"][class][name].as_f64().unwrap() * 100.0).round() / 100.0;
    assert_eq!(
        ["code", "mapped_hectares", "hectares", "low", "high"].map(|name| rounded(0, name)),
        [1.0, 4.0, 2.0, 0.0, 5.92]
    );
    let texts = texts(&std::fs::read_to_string(desk.path("page.html")).unwrap());
    assert!(["Estimated ha", "0 to 5.92", "Accuracy by area"].iter().all(|text| holds(&texts, text)));

    write("few.csv", &[(0, 1), (1, 2)]);
    desk.write("pixels.csv", "x,y,class\n0,0,1\n1,0,1\n4,0,2\n5,0,2\n");
    desk.write("drawn.json", collection("", &[(r#""class":1"#, &square(4321000.0, 3209900.0, 100.0))]));
    refused("evaluate map.png --labels few.csv --areas --report no.html", "class \"2\" has no check points");
    refused("evaluate map.png --labels drawn.json --areas", "random sample of points");
    refused("evaluate map.png --labels plain.png --areas", "random sample of points");
    refused("evaluate plain.png --labels pixels.csv --areas", "size of its pixels");
    refused("evaluate map.png --labels filled.csv --areas --background 2", "--background");
    assert!(!desk.path("no.html").exists());
}
