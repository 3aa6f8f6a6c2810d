//! Writing rasters, and going on after an interruption.

use std::fs;
use std::path::Path;

use ndarray::{Array2, Array3, s};
use rayon::prelude::*;
use texseg::NO_CLASS;
use texseg::Output;
use texseg::Rect;
use texseg::raster::{Content, Image, OpenOptions, Resume, Reuse, Source, WriteOptions, Writer, write_preview};

use super::files::*;

pub const WHOLE: Rect = Rect::of_size(700, 1100);

/// Patches of three classes, with holes and specks.
pub fn class_map() -> Array2<u8> {
    let specks = noise((1, WHOLE.height, WHOLE.width), 9);
    Array2::from_shape_fn((WHOLE.height, WHOLE.width), |(row, column)| match specks[(0, row, column)] {
        _ if row < 300 && column < 300 => NO_CLASS,
        speck @ 0..90 if row > 520 => [0, 1, 2, NO_CLASS][usize::from(speck % 4)],
        _ => ((row / 310 + column / 333) % 3) as u8,
    })
}

pub fn floats() -> (Array3<f32>, Content) {
    let mut values = noise((2, WHOLE.height, WHOLE.width), 10).mapv(|value| f32::from(value) / 8.0);
    values.slice_mut(s![.., 100..152, 32..400]).fill(f32::NAN);
    (values, Content::Floats { band_names: vec!["inertia 0°".into(), "a<b &amp; c".into()] })
}

pub fn start(path: &Path, content: &Content, options: &WriteOptions) -> texseg::Result<Writer> {
    Writer::create(claim(path), WHOLE.height, WHOLE.width, &placed(0.0, 0.0), content.clone(), options)
}

/// Writes those of `rects` that are missing, and says how many those were.
pub fn fill(writer: &Writer, content: &Content, rects: impl Iterator<Item = Rect>) -> usize {
    let (map, (values, _)) = (class_map(), floats());
    let missing: Vec<_> = rects.filter(|&rect| !writer.has(rect)).collect();
    missing.par_iter().rev().for_each(|&rect| match content {
        Content::Classes(_) => writer.write_classes(rect, map.slice(s![rect.rows(), rect.cols()])).unwrap(),
        Content::Floats { .. } => writer.write_floats(rect, values.slice(s![.., rect.rows(), rect.cols()])).unwrap(),
    });
    missing.len()
}

pub fn write(path: &Path, content: &Content, compress: bool) -> Array3<u32> {
    let writer = start(path, content, &WriteOptions { compress, resume: None }).unwrap();
    fill(&writer, content, WHOLE.tiles(512, 768));
    writer.finish().unwrap().counts
}

fn resuming(fingerprint: &str, go_on: bool, compress: bool) -> WriteOptions {
    let reuse = if go_on { Reuse::Always } else { Reuse::Never };
    WriteOptions { compress, resume: Some(Resume { fingerprint: fingerprint.into(), reuse }) }
}

pub const CODES: [[i64; 3]; 7] = [
    [1, 2, 3],
    [0, 254, 255],
    [0, 300, 65535],
    [-32768, 0, 5],
    [-7, 0, 100_000],
    [0, 1, 4_000_000_000],
    [-3, 0, 1 << 40],
];

#[test]
fn codes_of_any_size_survive_with_their_names_and_counts() {
    let (folder, map) = (tempfile::tempdir().unwrap(), class_map());
    let path = folder.path().join("classes.tif");
    for (codes, bytes) in CODES.into_iter().zip([1, 1, 2, 2, 4, 4, 8]) {
        let counts = write(&path, &Content::Classes(classes(&codes)), true);
        for ((row, column, class), &count) in counts.indexed_iter() {
            let block = Rect::new(256 * row as isize, 256 * column as isize, 256, 256).intersect(&WHOLE).unwrap();
            assert_eq!(
                count as usize,
                map.slice(s![block.rows(), block.cols()]).iter().filter(|&&index| usize::from(index) == class).count()
            );
        }
        fs::remove_file(folder.path().join("classes.tif.aux.xml")).unwrap();
        let image =
            Image::open(std::slice::from_ref(&path), &OpenOptions { stored: true, ..OpenOptions::default() }).unwrap();
        let nodata = image.nodata().unwrap();
        assert!(!codes.contains(&(nodata as i64)) && image.info().sample_type.bytes() == bytes);
        assert!(
            window(&image, WHOLE).slice(s![0, .., ..])
                == map.mapv(|index| codes.get(usize::from(index)).map_or(nodata, |&code| code as f64))
        );
        assert_eq!(*image.class_names(), classes(&codes).into_iter().map(|class| (class.code, class.name)).collect());
        assert_eq!(
            image.palette().map(|palette| palette[codes[2] as usize]),
            (codes[0] >= 0 && bytes <= 2).then_some([80, 200, 7])
        );
    }
}

#[test]
fn floats_come_back_exactly_and_stale_sidecars_go() {
    let (folder, (values, content)) = (tempfile::tempdir().unwrap(), floats());
    let path = folder.path().join("a.tif");
    for compress in [false, true] {
        ["a.tif.aux.xml", "a.tif.ovr", "a.tif.msk"]
            .iter()
            .for_each(|name| fs::write(folder.path().join(name), "stale").unwrap());
        write(&path, &content, compress);
        assert_eq!(names_in(folder.path()), ["a.tif"]);
        assert!(
            window(&open(&path).unwrap(), WHOLE)
                == values.mapv(|value| if value.is_nan() { -1.0 } else { value.into() })
        );
    }
}

/// GDAL's COG validator needs this item, from version 3.11, wherever the bands' tiles alternate.
#[test]
fn several_bands_declare_their_interleaving() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.tif");
    for (content, declared) in [(floats().1, true), (Content::Classes(classes(&CODES[0])), false)] {
        write(&path, &content, true);
        let header = String::from_utf8_lossy(&fs::read(&path).unwrap()[..8000]).into_owned();
        assert_eq!(header.contains(r#"<Item name="INTERLEAVE" domain="IMAGE_STRUCTURE">TILE</Item>"#), declared);
    }
}

#[test]
fn a_resumed_file_equals_an_uninterrupted_one_whatever_the_kill_tore() {
    let folder = tempfile::tempdir().unwrap();
    let (straight, path, saved) =
        (folder.path().join("straight.tif"), folder.path().join("a.tif"), folder.path().join("a.tif.texseg-part"));
    let mut rng = fastrand::Rng::with_seed(11);
    for (content, compress) in [(Content::Classes(classes(&CODES[1])), true), (floats().1, false), (floats().1, true)] {
        let counts = write(&straight, &content, compress);
        for torn in [None, Some("journal"), Some("output"), Some("journal")] {
            fs::write(&path, "older").unwrap();
            let writer = start(&path, &content, &resuming("job", false, compress)).unwrap();
            fill(&writer, &content, WHOLE.tiles(256, 256).take(9));
            drop(writer);
            if let Some(name) = torn {
                let bytes = fs::read(saved.join(name)).unwrap();
                fs::write(saved.join(name), [&bytes[..rng.usize(..=bytes.len())], &[0; 40]].concat()).unwrap();
            }
            assert!(claim(&path).has_saved_progress() && fs::read(&path).unwrap() == b"older");
            let writer = start(&path, &content, &resuming("job", true, compress)).unwrap();
            let redone = fill(&writer, &content, WHOLE.tiles(256, 256));
            assert!(torn.is_some() || redone == 6);
            assert_eq!(writer.finish().unwrap().counts, counts);
            assert!(fs::read(&path).unwrap() == fs::read(&straight).unwrap() && !saved.exists());
        }
    }
}

#[test]
fn a_damaged_record_costs_only_its_own_tile() {
    let (folder, content) = (tempfile::tempdir().unwrap(), Content::Classes(classes(&CODES[0])));
    let (path, journal) = (folder.path().join("a.tif"), folder.path().join("a.tif.texseg-part/journal"));
    write(&folder.path().join("straight.tif"), &content, true);
    // Damage the first record's checksum, tile number, lengths and contents in turn.
    for place in [0, 4, 8, 12, 18] {
        fill(&start(&path, &content, &resuming("job", false, true)).unwrap(), &content, WHOLE.tiles(256, 256));
        let mut bytes = fs::read(&journal).unwrap();
        let first_record = bytes.iter().position(|&byte| byte == 0).unwrap() + 1;
        bytes[first_record + place] ^= 0x55;
        fs::write(&journal, bytes).unwrap();
        let writer = start(&path, &content, &resuming("job", true, true)).unwrap();
        assert_eq!(fill(&writer, &content, WHOLE.tiles(256, 256)), 1);
        writer.finish().unwrap();
        assert!(fs::read(&path).unwrap() == fs::read(folder.path().join("straight.tif")).unwrap());
    }
}

#[test]
fn progress_of_another_job_is_refused_and_kept() {
    let (folder, content) = (tempfile::tempdir().unwrap(), Content::Classes(classes(&CODES[0])));
    let path = folder.path().join("a.tif");
    fill(&start(&path, &content, &resuming("job", false, true)).unwrap(), &content, WHOLE.tiles(256, 256).take(1));
    assert!(refusal(start(&path, &content, &resuming("other", true, true))).contains("have changed"));
    assert!(
        refusal(start(&path, &Content::Classes(classes(&CODES[1])), &resuming("job", true, true)))
            .contains("have changed")
    );
    assert!(start(&path, &content, &resuming("job", true, true)).unwrap().has(Rect::of_size(256, 256)));
    let afresh = start(&path, &content, &resuming("job", false, true)).unwrap();
    assert!(!afresh.has(Rect::of_size(256, 256)));
    afresh.discard();
    assert!(refusal(start(&path, &content, &WriteOptions::default()).unwrap().finish()).contains("not all"));
    assert!(names_in(folder.path()).is_empty());
}

#[test]
fn outputs_that_cannot_fit_or_would_harm_an_input_are_refused_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mask) = (folder.path().join("a.tif"), folder.path().join("a.tif.msk"));
    let create = |output, side, bands| {
        let content = Content::Floats { band_names: vec![String::new(); bands] };
        refusal(Writer::create(output, side, side, &placed(0.0, 0.0), content, &resuming("job", false, false)))
    };
    if fs4::available_space(folder.path()).unwrap() < 7 << 40 {
        assert!(create(claim(&path), 100_000, 200).contains("GiB of disk"));
    }
    assert!(create(claim(&path), 1_000_000, 200).contains("over the limit"));
    assert!(names_in(folder.path()).is_empty());
    fs::write(&mask, "an input").unwrap();
    assert!(create(Output::claim(&path, true, &[mask]).unwrap(), 10, 1).contains("is the input"));
}

#[test]
fn a_preview_is_the_commonest_class_of_each_square() {
    let (folder, classes) = (tempfile::tempdir().unwrap(), classes(&CODES[4]));
    let (path, png) = (folder.path().join("a.tif"), folder.path().join("a.png"));
    let map = noise((1, 40, 3000), 12).slice(s![0, .., ..]).mapv(|value| [0, 1, 2, NO_CLASS][usize::from(value % 4)]);
    let writer = Writer::create(
        claim(&path),
        40,
        3000,
        &placed(0.0, 0.0),
        Content::Classes(classes.clone()),
        &WriteOptions::default(),
    )
    .unwrap();
    writer.write_classes(Rect::of_size(40, 3000), map.view()).unwrap();
    writer.finish().unwrap();
    write_preview(&path, &classes, claim(&png)).unwrap();
    let preview = image::open(png).unwrap().into_rgba8();
    assert_eq!(preview.dimensions(), (1500, 20));
    for (square, pixel) in map.exact_chunks((2, 2)).into_iter().zip(preview.pixels()) {
        let count = |index: &&u8| square.iter().filter(|other| other == index).count();
        let mode =
            square.iter().filter(|&&index| index != NO_CLASS).min_by_key(|index| std::cmp::Reverse(count(index)));
        assert_eq!(pixel.0, mode.map_or([0; 4], |&index| [index * 40, 200, 7, 255]));
    }
}

#[test]
fn a_new_class_map_has_only_its_own_names_and_overviews() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.tif");
    write(&path, &Content::Classes(classes(&CODES[1])), true);
    fs::write(folder.path().join("a.tif.ovr"), "stale").unwrap();
    write(&path, &Content::Classes(classes(&CODES[0])), true);
    assert_eq!(names_in(folder.path()), ["a.qml", "a.tif", "a.tif.aux.xml"]);
    assert!(open(&path).unwrap().class_names().keys().eq(&CODES[0]));
}

#[test]
fn a_second_run_cannot_touch_the_first_ones_work() {
    let (folder, content) = (tempfile::tempdir().unwrap(), Content::Classes(classes(&CODES[0])));
    let (straight, path) = (folder.path().join("straight.tif"), folder.path().join("a.tif"));
    write(&straight, &content, true);
    let first = start(&path, &content, &resuming("job", false, true)).unwrap();
    fill(&first, &content, WHOLE.tiles(256, 256).take(4));
    assert!(refusal(Output::claim(&path, true, &[])).contains("already being written"));
    fill(&first, &content, WHOLE.tiles(256, 256));
    first.finish().unwrap();
    assert!(fs::read(&path).unwrap() == fs::read(&straight).unwrap());
}
