//! Labels are never dropped, crossed or invented in silence.

use std::sync::Arc;

use ndarray::{Array2, Axis, s};
use texseg::labels::{ClassRaster, LabelOptions, LabelSource, Labels, LeftOut};
use texseg::raster::{ArraySource, Info};

use super::desk::*;
use crate::support::texseg;

fn mask(name: &str, codes: Array2<u8>) -> LabelSource {
    LabelSource::Raster(ClassRaster::new(Arc::new(ArraySource::new(name, codes.insert_axis(Axis(0))).unwrap())))
}

#[test]
fn names_pair_masks_with_images() {
    let desk = Desk::new();
    // The position of the mask that each image gets.
    let pairs = |images: &str, masks: &str| {
        let images = Vec::from_iter(images.split(' ').map(|name| Info { name: name.into(), ..plain(1, 1) }));
        let masks = masks.split(' ').zip(1..).map(|(name, code)| mask(name, ndarray::array![[code]])).collect();
        let labels = Labels::new(&desk.engine, masks, &Vec::from_iter(&images), &LabelOptions::default())?;
        Ok(Vec::from_iter(images.iter().enumerate().map(|(index, image)| codes(&labels, index, image)[[0, 0]])))
    };
    for (images, masks, expected) in [
        ("1.png 10.png 2.png", "10_mask.png 1_mask.png 2_mask.png", [2, 1, 3]),
        ("img_01.jpg img_02.jpg img_03.jpg", "GT3.png GT1.png GT2.png", [2, 3, 1]),
        ("a/image.tif b/image.tif c/image.tif", "b/mask.tif a/mask.tif c/mask.tif", [2, 1, 3]),
        ("p1.tif p10.tif p2.tif", "p10_ben.tif p1_anna.tif p2_anna.tif", [2, 1, 3]),
    ] {
        assert_eq!(pairs(images, masks).unwrap(), expected, "{masks}");
        assert!(desk.warnings.take().contains("by name"));
    }
    assert_eq!(pairs("north.tif south.tif", "b.png a.png").unwrap(), [1, 2]);
    assert_eq!(pairs("array array", "array array").unwrap(), [1, 2]);
    assert_eq!(desk.warnings.take(), "");
    assert_fails(pairs("1.png 2.png 3.png", "2_m.png 3_m.png 4_m.png"), &["1.png: no label file has its name"]);
}

#[test]
fn features_that_are_left_out_are_counted_in_one_message() {
    let desk = Desk::new();
    let image = |index: usize| {
        let mut image = placed(10, 10, 1.0);
        image.georef.transform = image.georef.transform.map(|grid| grid.shifted(10.0 * index as f64, 0.0));
        Info { name: format!("{index}.tif"), ..image }
    };
    let images = Vec::from_iter((0..500).map(image));
    let shapes = [(8.0, 4.0), (31.0, 4.0), (-90.0, 4.0), (1.1, 0.2), (41.0, 2.0)];
    let shapes = shapes.map(|(x, side)| square(5e5 + x, 6e6 - 6.0, side));
    let features = Vec::from_iter([r#""c":1"#; 4].into_iter().chain([""]).zip(shapes.iter().map(String::as_str)));
    let path = desk.write("a.json", collection(r#""crs":"EPSG:32633","#, &features));
    let labels = Labels::open(&desk.engine, &[path], &Vec::from_iter(&images), &LabelOptions::default()).unwrap();
    let expected =
        LeftOut { features_off_images: 1, features_too_small: 1, features_incomplete: 1, ..LeftOut::default() };
    assert_eq!(labels.left_out(), expected);
    assert_eq!([0, 1, 2, 3].map(|index| labels.objects(index).len()), [1, 1, 0, 1]);
    let warnings = desk.warnings.take();
    assert_eq!(warnings.lines().count(), 4, "{warnings}");
    assert!(warnings.contains("any image: 1 (rows 3)") && warnings.contains("497 of the 500 images: 2.tif, 4.tif"));
}

#[test]
fn the_summary_counts_zeros_and_labels_on_nodata() {
    let (desk, mut random) = (Desk::new(), fastrand::Rng::with_seed(1));
    let mut pixel = |x: u32, y: u32| {
        if y < 8 {
            7
        } else if x < 32 {
            100
        } else {
            random.u8(10..)
        }
    };
    image::GrayImage::from_fn(64, 64, |x, y| [pixel(x, y)].into()).save(desk.path("image.png")).unwrap();
    let code = |x: u32, y: u32| if y >= 48 { 0 } else { 1 + u8::from(x >= 32) };
    image::GrayImage::from_fn(64, 64, |x, y| [code(x, y)].into()).save(desk.path("mask.png")).unwrap();
    let run = |flags: &str| {
        let words = format!(
            "train image.png --labels mask.png --nodata 7 --preset classic --classifier bayes --window 4 -o m.json --overwrite {flags}"
        );
        let run = texseg().current_dir(desk.path("")).args(words.split_whitespace()).assert().success();
        String::from_utf8(run.get_output().stdout.clone()).unwrap()
    };
    let summary: serde_json::Value = serde_json::from_str(&run("--json")).unwrap();
    assert_eq!([&summary["classes"][0]["pixels"], &summary["classes"][1]["pixels"]], [40 * 32; 2]);
    assert_eq!([&summary["left_out"]["zero_pixels"], &summary["left_out"]["nodata_pixels"]], [16 * 64, 8 * 64]);
    let text = run("");
    assert!(text.contains("taken as unlabelled: 1024") && text.contains("--unlabelled none"), "{text}");
}

#[test]
fn a_mask_with_jpeg_ringing_is_refused_in_any_format() {
    let (desk, image) = (Desk::new(), plain(96, 96));
    let disc = |x: u32, y: u32| (x as f32 - 48.0).hypot(y as f32 - 48.0) < 30.0;
    for (outside, inside) in [(0, 255), (10, 20)] {
        let drawn = image::GrayImage::from_fn(96, 96, |x, y| [if disc(x, y) { inside } else { outside }].into());
        drawn.save(desk.path("mask.jpg")).unwrap();
        assert_fails(desk.open(&desk.path("mask.jpg"), &image, None), &["mask.jpg", "JPEG compression", "stray"]);
        if inside == 255 {
            image::open(desk.path("mask.jpg")).unwrap().save(desk.path("mask.png")).unwrap();
            assert_fails(desk.open(&desk.path("mask.png"), &image, None), &["mask.png", "stray"]);
        }
    }
    let script = "import rasterio, numpy as np
codes = 1 + np.indices((1, 96, 96)).sum(axis=0) // 37 % 3 * 2
with rasterio.open('mask.tif', 'w', 'GTiff', 96, 96, 1, dtype='uint8', compress='jpeg') as file: file.write(codes)";
    if desk.python(script, &[]).is_some() {
        assert_fails(desk.open(&desk.path("mask.tif"), &image, None), &["mask.tif", "its JPEG compression"]);
    }
    // Flat blocks of 8 x 8 come through JPEG unchanged.
    image::GrayImage::from_fn(96, 96, |x, _| [if x < 48 { 0 } else { 255 }].into())
        .save(desk.path("mask.jpg"))
        .unwrap();
    assert_eq!(desk.open(&desk.path("mask.jpg"), &image, None).unwrap().classes().len(), 2);
    // Labelled points are single pixels too, but they are no strays.
    let mut points = Array2::zeros((96, 96));
    points.slice_mut(s![..20, ..20]).fill(13);
    (1..13).for_each(|code| points[[50, 4 * code]] = code as u8);
    let labels = Labels::new(&desk.engine, vec![mask("points", points)], &[&image], &LabelOptions::default());
    assert_eq!(labels.unwrap().classes().len(), 13);
}
