//! Scoring class maps.

use std::sync::Arc;

use ndarray::{Array2, Axis};
use serde_json::json;
use texseg::evaluate::{Confusion, EvaluateOptions, Evaluation, evaluate, evaluate_with};
use texseg::labels::{ClassRaster, LabelOptions, LabelSource, Labels};
use texseg::raster::ArraySource;

use crate::labels::desk::*;
use crate::reports::{holds, texts};
use crate::support::texseg;

/// A map whose nodata is 9.
fn map(codes: Array2<u16>, names: &[(i64, &str)]) -> ClassRaster {
    let source = ArraySource::new("map.tif", codes.insert_axis(Axis(0))).unwrap();
    let mut map = ClassRaster::new(Arc::new(source));
    map.legend.nodata = Some(9.0);
    map.legend.names = names.iter().map(|&(code, name)| (code, name.to_owned())).collect();
    map
}

fn score(desk: &Desk, map: ClassRaster, truth: LabelSource) -> texseg::Result<Evaluation> {
    let labels = Labels::new(&desk.engine, vec![truth], &[map.info()], &LabelOptions::default())?;
    evaluate(&desk.engine, &[map], &labels)
}

fn classes(evaluation: &Evaluation) -> Vec<(i64, &str)> {
    evaluation.classes.iter().map(|scored| (scored.class.code, scored.class.name.as_str())).collect()
}

#[test]
fn counts_equal_a_plain_count_and_nodata_is_apart() {
    let (desk, mut random) = (Desk::new(), fastrand::Rng::with_seed(4));
    let mut patches = |side: usize| {
        let noisy = |(row, col): (usize, usize)| {
            if random.u8(..50) == 0 { random.u16(..4) } else { ((row / side + col / side) % 4) as u16 }
        };
        Array2::from_shape_fn((1100, 1300), noisy).mapv(|class| [0, 5, 700, 9][usize::from(class)])
    };
    let (truth, mapped) = (patches(90), patches(130));
    let index = |code: &u16| [0, 5, 700].iter().position(|known| known == code);
    let pairs = || truth.iter().zip(&mapped).filter_map(|(truth, mapped)| Some((index(truth)?, index(mapped))));
    let expected = Confusion::of_pairs(3, pairs().filter_map(|(truth, mapped)| Some((truth, mapped?))));
    let evaluation = score(&desk, map(mapped.clone(), &[]), LabelSource::Raster(map(truth.clone(), &[]))).unwrap();
    assert_eq!((&evaluation.confusion, evaluation.accuracy), (&expected, expected.accuracy()));
    assert_eq!(evaluation.nodata, pairs().filter(|(_, mapped)| mapped.is_none()).count() as u64);
}

#[test]
fn a_layers_codes_are_matched_as_codes_whatever_its_style_calls_them() {
    let desk = Desk::new();
    let style = r#"<qgis><renderer-v2 type="categorizedSymbol" attr="cover"><categories>
        <category value="1" label="oak" symbol="0"/><category value="2" label="bog" symbol="0"/></categories><symbols>
        <symbol name="0"><layer><prop k="color" v="1,2,3,255"/></layer></symbol></symbols></renderer-v2></qgis>"#;
    desk.write("checks.qml", style);
    let checks = LabelSource::open(&desk.write("checks.csv", "x,y,cover\n0,0,1\n1,0,2"), None).unwrap();
    let evaluation = score(&desk, map(ndarray::array![[2, 1]], &[(1, "bog"), (2, "oak")]), checks).unwrap();
    assert_eq!(evaluation.accuracy, Some(0.0));
}

#[test]
fn names_are_matched_whatever_their_codes() {
    let desk = Desk::new();
    let checks = || {
        LabelSource::open(&desk.write("checks.csv", "x,y,cover\n0,0,WATER\n1,0,oak\n2,0,oak\n3,0,sand"), None).unwrap()
    };
    let codes = || ndarray::array![[3, 2, 1, 3]];
    let evaluation = score(&desk, map(codes(), &[(1, "bog"), (2, "Oak"), (3, "water")]), checks()).unwrap();
    assert_eq!(classes(&evaluation), [(1, "bog"), (2, "oak"), (3, "WATER"), (4, "sand")]);
    assert_eq!(evaluation.confusion.rows(), [[0, 0, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 1, 0]]);
    assert_fails(
        score(&desk, map(codes(), &[(1, "1"), (2, "2"), (3, "3")]), checks()),
        &["map.tif", "1, 2, 3", "oak, sand"],
    );
    assert_eq!(score(&desk, map(codes(), &[]), checks()).unwrap().accuracy, Some(0.5));
    assert!(desk.warnings.take().contains("1 = oak, 2 = sand, 3 = WATER"));
}

#[test]
fn colours_are_matched_whatever_their_codes() {
    let desk = Desk::new();
    let (red, blue) = ([255, 0, 0], [0, 0, 255]);
    let mask = || LabelSource::open(&desk.png("mask.png", &[red, red, blue, blue]), None).unwrap();
    let ours = map(ndarray::array![[3, 3, 2, 1]], &[(1, "#000000"), (2, "#0000FF"), (3, "#FF0000")]);
    let mut paletted = map(ndarray::array![[0, 0, 7, 8]], &[]);
    paletted.legend.colours = [(0, red), (7, blue), (8, [1; 3])].into();
    let painted = ClassRaster::open(&desk.png("map.png", &[red, red, blue, red])).unwrap();
    for map in [ours, paletted, painted] {
        assert_eq!(score(&desk, map, mask()).unwrap().accuracy, Some(0.75));
    }
}

#[test]
fn zero_beside_one_label_is_a_class_only_if_the_map_has_it() {
    let desk = Desk::new();
    let truth = || LabelSource::open(&desk.png("truth.png", &[[0], [0], [2], [2]]), None).unwrap();
    let score = |codes, names: &[(i64, &str)]| score(&desk, map(codes, names), truth()).unwrap();
    let binary = score(ndarray::array![[0, 2, 2, 2]], &[(0, "0"), (2, "2")]);
    assert_eq!((binary.pixels, binary.accuracy), (4, Some(0.75)));
    let sparse = score(ndarray::array![[1, 3, 2, 2]], &[(1, "1"), (2, "2"), (3, "3")]);
    assert_eq!((sparse.pixels, sparse.accuracy), (2, Some(1.0)));
}

#[test]
fn zero_among_many_labels_is_scored_only_if_the_map_has_it() {
    let desk = Desk::new();
    let truth = || LabelSource::open(&desk.png("truth.png", &[[0], [0], [1], [2]]), None).unwrap();
    let score = |codes, names: &[(i64, &str)]| score(&desk, map(codes, names), truth()).unwrap();
    let sparse = score(ndarray::array![[5, 1, 1, 2]], &[]);
    assert_eq!(
        (sparse.accuracy, sparse.left_out.zero_pixels, classes(&sparse)),
        (Some(1.0), 2, vec![(1, "1"), (2, "2")])
    );
    assert_eq!(desk.warnings.take(), "");
    assert_eq!(score(ndarray::array![[0, 1, 1, 2]], &[]).accuracy, Some(0.75));
    assert_eq!(score(ndarray::array![[1, 1, 1, 2]], &[(0, "bog"), (1, "oak"), (2, "ash")]).accuracy, Some(0.5));
    assert!(desk.warnings.take().contains("0 is scored"));
}

#[test]
fn unlabelled_ground_is_scored_as_the_background() {
    let desk = Desk::new();
    let score = |truth: &std::path::Path, names: &[(i64, &str)], background: &str| {
        let maps = [map(ndarray::array![[1, 1, 2, 2, 1, 9]], names)];
        let options = EvaluateOptions { background: Some(background.into()), ..EvaluateOptions::default() };
        evaluate_with(&desk.engine, &maps, &desk.open(truth, maps[0].info(), None)?, &options)
    };
    let outline = |class: &str| collection("", &[(class, &square(0.0, 0.0, 3.0))]);
    let (named, coded) = (desk.write("a.json", outline(r#""c":"dead""#)), desk.write("b.json", outline(r#""c":1"#)));
    let mask = desk.png("mask.png", &[[1], [1], [1], [0], [0], [0]]);
    let names = [(1, "dead"), (2, "forest")];
    for truth in [&named, &coded, &mask] {
        for (names, background) in [(&names[..], "Forest"), (&names, "2"), (&[], "2")] {
            let evaluation = score(truth, names, background).unwrap();
            assert_eq!((evaluation.confusion.rows(), evaluation.nodata), (&[vec![2, 1], vec![1, 1]][..], 1));
        }
    }
    assert_fails(score(&named, &names, "wood"), &["map.tif", "wood", "dead, forest"]);
}

#[test]
fn the_command_prints_figures_or_null() {
    let desk = Desk::new();
    let (mapped, truth) = (desk.png("map.png", &[[1]; 5]), desk.png("truth.png", &[[1], [1], [1], [2], [0]]));
    let run = |flags: &[&str]| {
        texseg().arg("evaluate").arg(&mapped).arg("--labels").arg(&truth).args(flags).output().unwrap()
    };
    let result: serde_json::Value = serde_json::from_slice(&run(&["--json"]).stdout).unwrap();
    assert_eq!([&result["accuracy"], &result["kappa"], &result["mean_iou"]], [0.75, 0.0, 0.375]);
    assert_eq!((&result["confusion"], &result["classes"][1]["precision"]), (&json!([[3, 0], [1, 0]]), &json!(null)));
    let single: serde_json::Value = serde_json::from_slice(&run(&["--json", "--unlabelled", "0,2"]).stdout).unwrap();
    assert_eq!((&single["accuracy"], &single["kappa"]), (&json!(1.0), &json!(null)));
    assert!(
        String::from_utf8(run(&[]).stdout)
            .unwrap()
            .starts_with("Accuracy 75.0%, kappa 0.000, mean IoU 37.5%\nPixels scored: 4\n")
    );
    assert_eq!(run(&["--unlabelled", "#12"]).status.code(), Some(2));
    texseg().arg("evaluate").arg(&mapped).assert().code(2);
}

#[test]
fn the_command_writes_a_page_and_replaces_no_input() {
    let desk = Desk::new();
    let mapped = desk.png("map.png", &[[1], [2], [2]]);
    let checks = desk.write("checks.csv", "x,y,cover\n0,0,<b>oak\n1,0,pine\u{1b}[2J\n2,0,<b>oak\n");
    let run = |page: &str, flags: &[&str]| {
        let mut command = texseg();
        command.arg("evaluate").arg(&mapped).arg("--labels").arg(&checks).arg("--report").arg(desk.path(page));
        command.args(flags).assert()
    };
    let printed = run("page.html", &[]).success().get_output().stdout.clone();
    assert!(!printed.contains(&0x1b));
    let texts = texts(&std::fs::read_to_string(desk.path("page.html")).unwrap());
    assert!(["map.png against checks.csv", "<b>oak", "66.7%", "Pixels scored"].iter().all(|text| holds(&texts, text)));
    run("page.html", &[]).code(1);
    run("page.html", &["--overwrite"]).success();
    for input in ["checks.csv", "map.png"] {
        let refusal = run(input, &["--overwrite"]).code(1).get_output().stderr.clone();
        assert!(String::from_utf8(refusal).unwrap().contains("never replaced"));
    }
}
