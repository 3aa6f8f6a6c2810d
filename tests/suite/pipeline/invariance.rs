//! Results do not depend on tiles, threads, memory, pieces or the back end.

use ndarray::{Array2, Array3, s};
use texseg::NO_CLASS;
use texseg::Rect;
use texseg::compute::gpu::Adapter;
use texseg::segment::{FeatureOptions, FeatureRun, Layers, SegmentOptions, Segmentation};

use super::scene::*;
use crate::support::needs;

const MODELS: [&str; 5] = [
    "",
    "--quantize training --smooth field:17",
    "--preset classic --window 9 --smooth majority:7",
    "--preset classic --window 16 --quantize training --pairs anchored --smooth median:6",
    "--preset classic --window 16 --quantize image --set csf --classifier bayes --smooth field:21",
];

fn bits<D: ndarray::Dimension>(values: ndarray::ArrayView<f32, D>) -> ndarray::Array<u32, D> {
    values.mapv(f32::to_bits)
}

#[test]
fn models_and_pixels_are_the_same_for_any_threads_memory_and_window() {
    let (classes, large) = (squares(200, 300), paint(&squares(700, 1100), 2));
    let image = paint(&classes, 1);
    let valid =
        Array2::from_shape_fn((700, 1100), |(row, col)| u8::from(row + col > 300 && (row / 40, col / 50) != (6, 5)));
    for options in MODELS {
        let model = learn_on(&engine(1, 512), &image, &classes, options);
        assert!(model.to_json() == learn_on(&engine(3, 128), &image, &classes, options).to_json(), "{options}");
        let run = |threads, memory, rect| {
            let (engine, image) = (engine(threads, memory), source(&large).with_valid(valid.view()).unwrap());
            let segmentation = Segmentation::new(&engine, &model, image, SegmentOptions::default()).unwrap();
            segmentation.window(rect, Layers { confidence: true, probabilities: true }).unwrap()
        };
        let all = Rect::of_size(700, 1100);
        let whole = run(1, 512, all);
        assert_eq!(whole.classes.mapv(|class| u8::from(class != NO_CLASS)), valid, "{options}");
        for (threads, memory, rect) in [(4, 512, all), (1, 30, all), (2, 512, Rect::new(37, 251, 530, 601))] {
            let part = run(threads, memory, rect);
            assert!(part.classes == whole.classes.slice(s![rect.rows(), rect.cols()]), "{options} {rect:?}");
            let expected = whole.probabilities.as_ref().unwrap().slice(s![.., rect.rows(), rect.cols()]);
            assert!(bits(part.probabilities.unwrap().view()) == bits(expected), "{options} {rect:?}");
        }
    }
}

#[test]
fn a_crop_at_multiples_of_16_gets_the_mosaics_classes_away_from_the_cut() {
    let classes = squares(600, 600);
    let image = paint(&classes, 3);
    let model = learn(&image, &classes, "--smooth field:33");
    let crop = image.slice(s![.., 48.., 112..]).to_owned();
    let (whole, part) = (classify(&model, source(&image)), classify(&model, source(&crop)));
    assert!(part.slice(s![128.., 128..]) == whole.slice(s![176.., 240..]));
}

#[test]
fn features_at_a_step_are_those_of_every_pixel() {
    let (image, engine) = (paint(&squares(530, 700), 4), engine(2, 512));
    let image = source(&image).with_georef(utm(2.0));
    let run = |options: &str| FeatureRun::new(&engine, &image, &flags::<FeatureOptions>(options)).unwrap();
    let all = run("--window 7").to_array().unwrap();
    for step in [2, 7, 300] {
        let run = run(&format!("--window 7 --step {step}"));
        assert!(bits(run.to_array().unwrap().view()) == bits(all.slice(s![.., ..;step, ..;step])), "{step}");
        let centre = run.grid().georef.transform.unwrap().apply(1.5, 1.5);
        assert_eq!(centre, utm(2.0).transform.unwrap().apply(step as f64 + 0.5, step as f64 + 0.5));
    }
}

#[test]
fn nine_files_and_a_region_give_the_classes_of_the_whole() {
    let (desk, image) = (Desk::trained(""), paint(&squares(200, 300), 1));
    let mut pieces = String::new();
    for piece in Rect::of_size(200, 300).tiles(70, 101) {
        let mut georef = utm(0.5);
        georef.transform = georef.transform.map(|grid| grid.shifted(piece.left as f64, piece.top as f64));
        let name = format!("{}_{}.tif", piece.top, piece.left);
        desk.put(&name, &image.slice(s![.., piece.rows(), piece.cols()]).to_owned(), &georef);
        pieces += &format!(" {name}");
    }
    desk.run("segment image.tif --model model.json -o whole.tif");
    desk.run(&format!("segment {pieces} --model model.json -o nine.tif"));
    assert!(desk.values("nine.tif") == desk.values("whole.tif"));
    desk.run("segment image.tif --model model.json -o part.tif --region 500010.5,4999920,500100,4999995");
    assert!(desk.values("part.tif") == desk.values("whole.tif").slice(s![.., 10..160, 21..200]));
}

#[test]
fn both_back_ends_agree_on_ordinary_tiny_flat_and_empty_images() {
    let devices: &[&str] =
        if needs("a GPU adapter", Adapter::all().pop()).is_some() { &["cpu", "gpu"] } else { &["cpu"] };
    for options in [MODELS[0], MODELS[2]] {
        let desk = Desk::trained(options);
        for (name, size) in [("dot.tif", (1, 1)), ("line.tif", (1, 300)), ("small.tif", (5, 4))] {
            desk.put(name, &paint(&squares(size.0, size.1), 5), &utm(0.5));
        }
        desk.put("flat.tif", &Array3::from_elem((1, 40, 40), 7), &utm(0.5));
        for image in ["image.tif", "dot.tif", "line.tif", "small.tif", "flat.tif", "flat.tif --nodata 7"] {
            let maps = Vec::from_iter(devices.iter().map(|device| {
                desk.run(&format!("segment {image} --model model.json -o map.tif --overwrite --device {device}"));
                desk.values("map.tif")
            }));
            let expected = if image.contains("nodata") { 255.0..=255.0 } else { 1.0..=3.0 };
            assert!(maps.iter().flatten().all(|code| expected.contains(code)), "{options} {image}");
            let different = maps[0].iter().zip(&maps[maps.len() - 1]).filter(|(cpu, gpu)| cpu != gpu).count();
            assert!(different * 10_000 <= maps[0].len(), "{options} {image}: {different}");
        }
    }
}

#[test]
fn both_back_ends_lower_confidence_alike_on_unfamiliar_ground() {
    let Some(_) = needs("a GPU adapter", Adapter::all().pop()) else { return };
    let (desk, mut image) = (Desk::trained(""), paint(&squares(200, 300), 2));
    image.slice_mut(s![.., 100.., 200..]).fill(130);
    desk.put("other.tif", &image, &utm(0.5));
    for smoothing in ["edges", "field"] {
        let [cpu, gpu] = ["cpu", "gpu"].map(|device| {
            let flags = format!("--smooth {smoothing} --device {device} --overwrite");
            desk.run(&format!("segment other.tif --model model.json -o map.tif --probabilities all.tif {flags}"));
            desk.values("all.tif")
        });
        assert!(cpu.slice(s![.., 160, 260]).iter().all(|&probability| probability < 0.6), "{smoothing}");
        assert!(cpu.iter().zip(&gpu).all(|(cpu, gpu)| (cpu - gpu).abs() < 0.01), "{smoothing}");
    }
}
