//! `stands`, `compare` and `inspect`, through the command, on a generated scene.

use std::process::Output;

use serde_json::Value as Json;
use texseg::vector::Layer;

use crate::labels::desk::{Desk, collection, square};
use crate::reports::{holds, texts};

/// The classes. A spreadsheet would run the first, and a browser would take it for markup.
const COARSE: &str = "=1+1 <b>oak</b>";
const FINE: &str = "épicéa";
const CLASSIFIERS: [&str; 5] = ["network", "tree", "bayes", "knn", "constraints"];
const UTM: &str = r#""crs":{"type":"name","properties":{"name":"EPSG:32633"}},"#;
const LABELLED: &str = "scene.png --labels labels.geojson --field type --nodata 0";
const VOTING: &str = "--preset stands --window 16 --hidden 3";
const BY_PIXEL: &str = "--preset classic --window 8 --levels 4";

/// A square of the scene's 2 m pixels, on the map.
fn patch(row: u32, col: u32, side: u32) -> String {
    square(5e5 + f64::from(2 * col), 6e6 - f64::from(2 * (row + side)), f64::from(2 * side))
}

/// Two textures of 96 x 96 side by side, above 32 rows of black, with labels and parcels.
struct Scene(Desk);

impl Scene {
    fn new() -> Self {
        let desk = Desk::new();
        let noise = |x: u32, y: u32| fastrand::Rng::with_seed(u64::from(x) << 32 | u64::from(y)).u8(1..);
        let grey = |x: u32, y: u32| match (x, y) {
            (_, 96..) => 0,
            (96.., _) => noise(x, y),
            _ => noise(x / 3, y / 3),
        };
        image::GrayImage::from_fn(192, 128, |x, y| [grey(x, y)].into()).save(desk.path("scene.png")).unwrap();
        let place = "<SRS>EPSG:32633</SRS><GeoTransform>500000, 2, 0, 6000000, 0, -2</GeoTransform>";
        desk.write("scene.png.aux.xml", format!("<PAMDataset>{place}</PAMDataset>"));
        let [coarse, fine] = [COARSE, FINE].map(|name| format!(r#""type":"{name}""#));
        desk.write("labels.geojson", collection(UTM, &[(&coarse, &patch(0, 0, 96)), (&fine, &patch(0, 96, 96))]));
        let parcels: [(&str, &str); 9] = [
            (r#""name":"coarse","age":80,"height":21.5"#, &patch(8, 8, 64)),
            (r#""name":"fine","age":15,"note":"thin, \"soon\"""#, &patch(8, 112, 48)),
            (r#""name":"mixed""#, &patch(16, 48, 64)),
            (r#""name":"over the edge""#, &patch(64, 160, 64)),
            (r#""name":"tiny""#, &patch(40, 120, 8)),
            (r#""name":"black""#, &patch(96, 0, 32)),
            (r#""name":"far""#, &patch(0, 1000, 64)),
            (r#""name":"unmapped""#, "null"),
            (r#""name":"mast""#, r#"{"type":"Point","coordinates":[500050,5999950]}"#),
        ];
        desk.write("parcels.geojson", collection(UTM, &parcels));
        Self(desk)
    }

    #[track_caller]
    fn exits(&self, code: i32, line: &str) -> Output {
        let mut command = crate::support::texseg();
        command.current_dir(self.0.path("")).args(line.split_whitespace()).assert().code(code).get_output().clone()
    }

    #[track_caller]
    fn json(&self, line: &str) -> Json {
        serde_json::from_slice(&self.exits(0, &format!("{line} --json")).stdout).unwrap()
    }

    #[track_caller]
    fn refuses(&self, code: i32, line: &str, phrase: &str) {
        let message = String::from_utf8(self.exits(code, line).stderr).unwrap();
        assert!(message.contains(phrase), "{message}");
    }

    fn train(&self, flags: &str) {
        self.exits(0, &format!("train {LABELLED} {flags} -o model.json --overwrite"));
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path(name)).unwrap()
    }

    fn layer(&self, name: &str) -> Layer {
        Layer::open(&self.0.path(name), None).unwrap()
    }
}

fn stands(flags: &str) -> String {
    format!("stands scene.png --nodata 0 --model model.json {flags}")
}

#[track_caller]
fn column(layer: &Layer, name: &str) -> Vec<String> {
    let field = layer.field(name).expect(name);
    layer.features().iter().map(|feature| feature.value(field).to_string()).collect()
}

#[track_caller]
fn number(layer: &Layer, name: &str, feature: usize) -> f64 {
    column(layer, name)[feature].parse().unwrap()
}

#[test]
fn windows_vote_and_every_feature_comes_back_in_each_format() {
    let scene = Scene::new();
    scene.train(VOTING);
    let parcels = scene.layer("parcels.geojson");
    for name in ["out.geojson", "out.gpkg", "out.csv"] {
        let output = scene.exits(0, &stands(&format!("--polygons parcels.geojson -o {name}")));
        let warnings = String::from_utf8(output.stderr).unwrap();
        assert!(warnings.contains("1 of 9 features got no class: too small for a window"), "{warnings}");
        assert!(warnings.contains("2 of 9 features got no class: not a polygon"), "{warnings}");

        let layer = scene.layer(name);
        let coarse = if name == "out.csv" { &format!("'{COARSE}") } else { COARSE };
        assert_eq!(column(&layer, "class"), [coarse, FINE, coarse, FINE, "", "", "", "", ""]);
        assert_eq!(column(&layer, "code"), ["1", "2", "1", "2", "", "", "", "", ""]);
        assert_eq!(column(&layer, "share"), ["1", "1", "0.75", "1", "", "", "", "", ""]);
        assert_eq!(column(&layer, "windows"), ["16", "9", "16", "4", "0", "0", "0", "0", "0"]);
        let notes = column(&layer, "note_2");
        assert_eq!(notes[..7], ["", "", "", "", "too small for a window", "no classified pixels", "outside the image"]);
        assert_eq!(notes[7..], ["not a polygon"; 2]);
        for field in parcels.fields() {
            assert_eq!(column(&layer, &field.name), column(&parcels, &field.name), "{name}");
        }

        // The shapes came through if they give the same findings again.
        scene.exits(0, &stands(&format!("--polygons {name} -o again.csv --overwrite")));
        assert_eq!(column(&scene.layer("again.csv"), "windows_2"), column(&layer, "windows"), "{name}");
    }
}

#[test]
fn any_other_model_gives_each_class_its_share_and_hectares() {
    let scene = Scene::new();
    for flags in [BY_PIXEL, ""] {
        scene.train(flags);
        let found = scene.json(&stands("--polygons parcels.geojson -o out.gpkg --overwrite"));
        assert_eq!((&found["by_windows"], found["stands"].as_array().unwrap().len()), (&false.into(), 9));
        let layer = scene.layer("out.gpkg");
        assert_eq!(column(&layer, "class"), [COARSE, FINE, COARSE, FINE, FINE, "", "", "", ""]);
        assert_eq!(column(&layer, "pixels"), ["4096", "2304", "4096", "1024", "64", "0", "0", "0", "0"]);
        let notes = ["no classified pixels", "outside the image", "not a polygon", "not a polygon"];
        assert_eq!(column(&layer, "note_2")[5..], notes);

        // UTM shrinks lengths on its central meridian to 0.9996.
        let hectares = number(&layer, "hectares", 2);
        assert!((hectares - (1.28f64 / 0.9996).powi(2)).abs() < 1e-4, "{hectares}");
        for (name, expected) in [(COARSE, 0.75), (FINE, 0.25)] {
            let share = number(&layer, &format!("share_{name}"), 2);
            assert!((share - expected).abs() < 0.06, "{share}");
            assert!((number(&layer, &format!("hectares_{name}"), 2) - share * hectares).abs() < 1e-9);
        }
    }
}

#[test]
fn a_geopackage_with_other_layers_is_never_replaced_and_refusals_write_nothing() {
    let scene = Scene::new();
    scene.train(VOTING);
    let to = |output: &str| stands(&format!("--polygons parcels.geojson -o {output}"));
    scene.exits(0, &to("roads.gpkg"));
    scene.refuses(1, &to("roads.gpkg"), "--overwrite");
    scene.exits(0, &to("roads.gpkg --overwrite"));

    let (project, bytes) = (scene.0.path("project.gpkg"), std::fs::read(scene.0.path("roads.gpkg")).unwrap());
    std::fs::write(&project, &bytes).unwrap();
    scene.refuses(1, &to("project.gpkg --overwrite"), "other layers (roads)");
    assert_eq!(std::fs::read(project).unwrap(), bytes);

    let parcels = scene.read("parcels.geojson");
    scene.refuses(1, &to("parcels.geojson --overwrite"), "input");
    assert_eq!(scene.read("parcels.geojson"), parcels);

    scene.refuses(2, &to("out.shp"), ".geojson, .gpkg or .csv");
    scene.refuses(2, &to("out.csv --smooth majority:9"), "windows vote");
    scene.0.write("mast.geojson", collection(UTM, &[("", r#"{"type":"Point","coordinates":[500050,5999950]}"#)]));
    scene.refuses(1, &stands("--polygons mast.geojson -o out.csv"), "no polygon on scene.png");
    scene.0.write("far.geojson", collection(UTM, &[("", &patch(0, 1000, 64))]));
    scene.refuses(1, &stands("--polygons far.geojson -o out.csv"), "does not overlap");
    assert!(!scene.0.path("out.csv").exists() && !scene.0.path("out.shp").exists());
}

#[test]
fn compare_crosses_sets_with_classifiers_and_reports_them() {
    let scene = Scene::new();
    let found = scene.json(&format!("compare {LABELLED} {VOTING} --report report.html"));
    let results = found["results"].as_array().unwrap();
    let pairs = Vec::from_iter(results.iter().map(|trial| (trial["set"].as_str(), trial["classifier"].as_str())));
    let crossed = ["tdf", "csf"].map(|set| ["network", "tree", "knn", "bayes"].map(|kind| (Some(set), Some(kind))));
    assert_eq!(pairs, crossed.concat());
    for trial in results {
        let folds: Vec<f64> = serde_json::from_value(trial["folds"].clone()).unwrap();
        let accuracy = trial["accuracy"].as_f64().unwrap();
        assert_eq!(folds.len(), 10);
        assert!(accuracy > 0.9 && (accuracy - folds.iter().sum::<f64>() / 10.0).abs() < 1e-12, "{trial}");
    }
    for (source, df) in [("set", 1), ("classifier", 3), ("interaction", 3), ("folds", 9)] {
        let effect = &found["anova"][source];
        assert!(effect["df"] == df && effect.get("f").is_some() && effect.get("p").is_some(), "{effect}");
    }
    assert!(found["examples"] == 72 && found["grouped"] == false);
    let page = texts(&scene.read("report.html"));
    assert!([COARSE, FINE, "Analysis of variance"].iter().all(|text| holds(&page, text)), "{page:?}");
}

#[test]
fn compare_groups_its_folds_when_asked_and_when_windows_overlap() {
    let scene = Scene::new();
    for flags in ["--preset stands --window 16 --group", BY_PIXEL] {
        let found = scene.json(&format!("compare {LABELLED} {flags} --sets tdf,mean+variance --classifiers bayes"));
        assert!(found["grouped"] == true && found["results"][1]["set"] == "mean+variance", "{found}");
        assert!(found["anova"]["set"]["p"].as_f64().unwrap() < 0.05, "{found}");
    }
}

#[test]
fn compare_refuses_what_it_cannot_do_and_leaves_no_report() {
    let scene = Scene::new();
    for (code, flags, phrase) in [
        (1, "--preset stands --window 48", "8 windows are too few for 10 folds"),
        (1, "--window 100", "no room for a window"),
        (2, "--set tdf", "--sets"),
        (2, "--sets csf,csf", "named twice"),
        (2, "--classifiers tree,bayes --hidden 4", "--hidden"),
        (2, "--classifiers network --prune", "--prune"),
    ] {
        scene.refuses(code, &format!("compare {LABELLED} {flags} --report report.html"), phrase);
        assert!(!scene.0.path("report.html").exists());
    }
}

#[test]
fn inspect_draws_each_classifier_and_the_default_model() {
    let scene = Scene::new();
    let flags = CLASSIFIERS.map(|kind| (kind, format!("{BY_PIXEL} --classifier {kind}")));
    let headings = ["Output layer", "Tree", "Densities", "Examples kept", "Constraints", "Output layer"];
    for ((kind, flags), heading) in flags.into_iter().chain([("network", String::new())]).zip(headings) {
        scene.train(&flags);
        let summary = scene.exits(0, "inspect model.json --report model.html --overwrite").stdout;
        let (summary, page) = (String::from_utf8(summary).unwrap(), texts(&scene.read("model.html")));
        assert!(["Smoothing", COARSE, FINE].iter().all(|text| summary.contains(text)), "{summary}");
        assert!([heading, COARSE, FINE].iter().all(|text| holds(&page, text)), "{flags}: {page:?}");
        let found = scene.json("inspect model.json");
        assert!(found["classifier"] == kind && found["classes"][1]["name"] == FINE, "{found}");
    }
    scene.refuses(1, "inspect model.json --report model.json --overwrite", "input");
    scene.refuses(1, "inspect labels.geojson", "labels.geojson");
}

#[test]
fn each_classifier_trains_saves_loads_and_segments_with_each_set() {
    let scene = Scene::new();
    for kind in CLASSIFIERS {
        for set in ["tdf", "csf", "haralick", "sullins"] {
            scene.train(&format!("--preset classic --window 12 --levels 4 --set {set} --classifier {kind}"));
            scene.exits(0, "segment scene.png --nodata 0 --model model.json -o map.tif --overwrite");
            let score = scene.json("evaluate map.tif --labels labels.geojson --field type");
            assert!(score["pixels"] == 96 * 192 && score["accuracy"].as_f64() > Some(0.9), "{kind}, {set}: {score}");
        }
    }
}
