//! Each fault gets one message that names the file and the cause, and leaves no output.

use ndarray::{Array3, Axis};

use super::scene::*;

#[test]
fn faulty_files() {
    let desk = Desk::trained("");
    let image = std::fs::read(desk.path("image.tif")).unwrap();
    std::fs::write(desk.path("cut.tif"), &image[..image.len() / 2]).unwrap();
    std::fs::write(desk.path("text.tif"), "not an image").unwrap();
    desk.put("rgb.tif", &Array3::from_elem((3, 200, 300), 9), &utm(0.5));
    desk.put("small.png", &(squares(100, 120) + 1).insert_axis(Axis(0)), &Default::default());
    desk.put("one.tif", &Array3::from_elem((1, 200, 300), 4), &utm(0.5));
    for name in ["missing.tif", "cut.tif", "text.tif"] {
        desk.refuses(&format!("segment {name} --model model.json -o out.tif --confidence sure.tif"), 1, &[name]);
        desk.refuses(&format!("features {name} -o out.tif"), 1, &[name]);
        desk.refuses(&format!("train {name} --labels labels.tif -o out.json"), 1, &[name]);
        desk.refuses(&format!("segment image.tif --model {name} -o out.tif"), 1, &[name]);
    }
    let faults: [(&str, &[&str]); 12] = [
        ("segment image.tif --model model.json -o out.tif --confidence out.tif.ovr", &["out.tif.ovr", "sidecar"]),
        ("train image.tif --labels small.png -o out.json", &["small.png", "120", "300"]),
        ("train image.tif --labels one.tif -o out.json", &["one.tif", "one class"]),
        (
            "train image.tif --labels labels.tif --preset classic --window 120 -o out.json",
            &["image.tif", "no room", "120"],
        ),
        ("train image.tif rgb.tif --labels labels.tif labels.tif -o out.json", &["rgb.tif", "3 bands", "1 band"]),
        ("train one.tif --nodata 4 --labels labels.tif -o out.json", &["one.tif", "not valid"]),
        ("segment rgb.tif --model model.json -o out.tif", &["rgb.tif", "3 bands", "1 band"]),
        ("segment image.tif --model model.json -o labels.tif", &["labels.tif", "--overwrite"]),
        ("segment image.tif --model model.json -o model.json --overwrite", &["model.json", "never replaced"]),
        ("train image.tif --labels labels.tif -o labels.tif --overwrite", &["labels.tif", "never replaced"]),
        ("segment image.tif --model model.json -o out.tif --memory 1M", &["image.tif", "needs --memory"]),
        ("features image.tif --quantize none -o out.tif", &["image.tif", "levels 0 to 7"]),
    ];
    faults.iter().for_each(|(line, words)| desk.refuses(line, 1, words));
}

#[test]
fn a_model_refuses_another_sample_type() {
    let classes = squares(200, 300);
    let (image, engine) = (paint(&classes, 1), engine(1, 512));
    let (model, wide) = (learn(&image, &classes, ""), image.mapv(u16::from));
    let error = texseg::segment::Segmentation::new(&engine, &model, source(&wide), Default::default()).err().unwrap();
    assert!(error.to_string().contains("u16, but the model is for 1 band of u8"), "{error}");
}

#[test]
fn flags_out_of_range() {
    let desk = Desk::trained("");
    for (flags, word) in [
        ("--window 100000", "2 to 255"),
        ("--levels 1", "2 to 64"),
        ("--preset classic --pairs anchored", "--quantize"),
        ("--preset classic --window 4 --distances 4", "distance"),
        ("--hidden 0", "--hidden"),
        ("--prune", "the classifier tree"),
        ("--smooth blur", "median:N"),
        ("--resolution 0", "metres"),
    ] {
        desk.refuses(&format!("train image.tif --labels labels.tif -o out.json {flags}"), 2, &[word]);
    }
    desk.refuses("train image.tif -o out.json", 2, &["--labels"]);
    desk.refuses("segment image.tif --model model.json -o out.tif --min-confidence 80", 2, &["0 to 1"]);
    desk.refuses("features image.tif -o out.tif --step 0", 2, &["--step"]);
    assert!(desk.run("completions bash").as_str().unwrap().contains("--min-confidence"));
}

#[test]
fn a_stray_world_file_does_not_place_a_map() {
    let desk = Desk::trained("");
    desk.put("plain.png", &paint(&squares(64, 64), 1), &Default::default());
    std::fs::write(desk.path("out.tfw"), "1 0 0 -1 500 500").unwrap();
    desk.refuses("segment plain.png --model model.json -o out.tif", 1, &["out.tif", "out.tfw", "no georeferencing"]);
    assert_eq!(desk.run("segment image.tif --model model.json -o out.tif")["width"], 300);
}

#[test]
fn the_library_checks_what_the_command_line_cannot_spell() {
    use texseg::segment::{Outputs, SegmentOptions, Segmentation};
    let (classes, desk) = (squares(200, 300), Desk::new());
    let (image, engine) = (paint(&classes, 1), engine(1, 512));
    let model = learn(&image, &classes, "");
    for smooth in [texseg::model::Smoothing::Median(1000), texseg::model::Smoothing::Field(0)].map(Some) {
        assert!(texseg::train::TrainOptions { smooth, ..Default::default() }.check().is_err());
        assert!(
            Segmentation::new(&engine, &model, source(&image), SegmentOptions { smooth, ..Default::default() })
                .is_err()
        );
    }
    let run = Segmentation::new(&engine, &model, source(&image), Default::default()).unwrap();
    let outputs = Outputs::classes(texseg::Output::claim(desk.path("out.tif"), false, &[]).unwrap());
    let summary = run.window_to_files(texseg::Rect::new(-9, 290, 20, 400), outputs, &Default::default()).unwrap();
    assert_eq!((summary.height, summary.width), (11, 10));
}
