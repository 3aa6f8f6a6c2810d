//! Labels from label rasters and folders.

use std::path::PathBuf;
use std::sync::Arc;

use ndarray::{Array2, Axis, s};
use texseg::NO_CLASS;
use texseg::Rect;
use texseg::labels::{ClassRaster, LabelKind, LabelOptions, LabelSource, Labels, class_folder};
use texseg::raster::{ArraySource, Info};

use super::desk::*;

fn in_memory(codes: Array2<f32>, place: &Info) -> ClassRaster {
    let source = ArraySource::new("truth", codes.insert_axis(Axis(0))).unwrap();
    ClassRaster::new(Arc::new(source.with_georef(place.georef.clone())))
}

fn options(unlabelled: Option<&str>) -> LabelOptions {
    LabelOptions { unlabelled: unlabelled.map(|text| text.parse().unwrap()), ..LabelOptions::default() }
}

#[test]
fn which_value_is_unlabelled() {
    let (desk, image) = (Desk::new(), plain(1, 4));
    let read = |values: [f32; 4], nodata: Option<f64>, unlabelled: Option<&str>| {
        let source = ArraySource::new("truth", ndarray::arr3(&[[values]])).unwrap();
        let mut raster = ClassRaster::new(Arc::new(source));
        raster.legend.nodata = nodata;
        let labels = Labels::new(&desk.engine, vec![LabelSource::Raster(raster)], &[&image], &options(unlabelled));
        labels.map(|labels| codes(&labels, 0, &image).row(0).to_vec())
    };
    assert_eq!(read([0.0, 1.0, 2.0, 900.0], None, None).unwrap(), [-1, 1, 2, 900]);
    assert_eq!(read([0.0, 255.0, 255.0, 0.0], None, None).unwrap(), [0, 255, 255, 0]);
    assert_eq!(read([0.0, 1.0, 2.0, 9.0], Some(9.0), None).unwrap(), [0, 1, 2, -1]);
    assert_eq!(read([0.0, 1.0, 2.0, 9.0], Some(9.0), Some("none")).unwrap(), [0, 1, 2, 9]);
    assert_eq!(read([0.0, 1.0, 2.0, 9.0], Some(9.0), Some("0,9")).unwrap(), [-1, 1, 2, -1]);
    assert_eq!(read([0.0, 1.0, 2.0, 9.0], None, Some("9")).unwrap(), [0, 1, 2, -1]);
    assert_eq!(read([0.0, 1.0, 2.0, f32::MIN], Some(-3.40282e38), None).unwrap(), [0, 1, 2, -1]);
    assert_eq!(desk.warnings.take(), "");
    assert_fails(read([0.0; 4], None, None), &["truth", "every pixel is unlabelled"]);
    assert_fails(read([0.0, 1.0, 1.5, 2.0], None, None), &["truth", "1.5"]);
}

#[test]
fn colours_are_numbered_once_across_all_masks() {
    let (desk, image) = (Desk::new(), plain(1, 3));
    let (black, grey, red, blue) = ([0; 3], [0x9B; 3], [255, 0, 0], [0, 0, 255]);
    let masks = [desk.png("a.png", &[red, grey, red]), desk.png("b.png", &[blue, black, red])];
    let open = |unlabelled| Labels::open(&desk.engine, &masks, &[&image; 2], &options(unlabelled));
    let labels = open(Some("#9b9b9b")).unwrap();
    assert_eq!(listed(&labels), ["1 #000000", "2 #0000FF", "3 #FF0000"]);
    assert_eq!((labels.classes()[2].colour, labels.files()), (red, &masks[..]));
    assert_eq!(codes(&labels, 0, &image).row(0).to_vec(), [3, -1, 3]);
    assert_eq!(open(None).unwrap().classes().len(), 4);
    assert_fails(open(Some("0")), &["#RRGGBB"]);
}

#[test]
fn palette_indices_are_codes_unless_the_palettes_differ() {
    let (desk, image) = (Desk::new(), plain(1, 2));
    let mask = |colours: [[u8; 3]; 2]| {
        let mut raster = in_memory(ndarray::array![[4.0, 7.0]], &image);
        raster.legend.colours = [4, 7].into_iter().zip(colours).collect();
        LabelSource::Raster(raster)
    };
    let open = |masks| Labels::new(&desk.engine, masks, &[&image; 2], &options(None)).unwrap();
    let (red, blue) = ([255, 0, 0], [0, 0, 255]);
    let same = open(vec![mask([red, blue]), mask([red, blue])]);
    assert_eq!((listed(&same), same.classes()[1].colour), (vec!["4 4".to_owned(), "7 7".to_owned()], blue));
    let swapped = open(vec![mask([red, blue]), mask([blue, red])]);
    assert_eq!([0, 1].map(|i| codes(&swapped, i, &image).row(0).to_vec()), [[2, 1], [1, 2]]);
}

#[test]
fn masks_follow_an_image_that_is_averaged_or_cropped() {
    let (desk, native) = (Desk::new(), placed(300, 420, 1.0));
    let truth =
        Array2::from_shape_fn((300, 420), |(row, col)| if row < 140 { (1 + (row * 7 + col) % 5) as f32 } else { 0.0 });
    let expected = truth.mapv(|code| if code == 0.0 { -1 } else { code as i64 });
    let mut cropped = placed(100, 90, 1.0);
    cropped.georef.transform = cropped.georef.transform.map(|grid| grid.shifted(30.0, 70.0));
    let grids = [
        (placed(100, 140, 3.0), s![1..;3, 1..;3]),
        (placed(150, 210, 2.0), s![1..;2, 1..;2]),
        (cropped, s![70..170, 30..120]),
    ];
    for (image, part) in grids {
        for place in [&native, &plain(300, 420)] {
            let options = LabelOptions { native: vec![native.clone()], ..LabelOptions::default() };
            let mask = vec![LabelSource::Raster(in_memory(truth.clone(), place))];
            let labels = Labels::new(&desk.engine, mask, &[&image], &options).unwrap();
            assert_eq!(codes(&labels, 0, &image), expected.slice(part));
            assert!(labels.read(0, Rect::new(-2, -2, 2, 50)).unwrap().classes.iter().all(|&class| class == NO_CLASS));
            assert!(image.height == 100 || !labels.touches(0, Rect::new(140, 0, 10, 210)));
        }
    }
}

#[test]
fn masks_that_do_not_fit_are_refused() {
    let desk = Desk::new();
    let mask = desk.png("mask.png", &[[1], [2], [3]]);
    assert_fails(desk.open(&mask, &plain(1, 4), None), &["mask.png", "3 x 1", "scene.tif is 4 x 1"]);
    assert_fails(
        Labels::open(&desk.engine, &[&mask], &[&plain(1, 3); 2], &options(None)),
        &["one file for each image"],
    );
    let photo: Vec<[u8; 3]> = (0..300u16).map(|i| [i as u8, (i >> 8) as u8, 0]).collect();
    assert_fails(
        desk.open(&desk.png("photo.png", &photo), &plain(1, 300), None),
        &["photo.png", "254 different colours"],
    );
    desk.write("mask.pgw", "1\n0\n0\n-1\n10\n10\n");
    assert_fails(desk.open(&mask, &placed(1, 3, 1.0), None), &["mask.png", "does not overlap"]);
}

#[test]
fn a_folder_has_a_class_for_each_image_or_subfolder() {
    let desk = Desk::new();
    for name in
        ["a/Plot 10.png", "a/plot 9.TIF", "a/plot 9.tfw", "a/bog/2.jpg", "a/bog/1.jpg", "a/._x.png", "a/notes.txt"]
    {
        desk.write(name, "");
    }
    let (paths, classes) = class_folder(&desk.path("a")).unwrap();
    let expected: [PathBuf; 4] =
        ["a/bog/1.jpg", "a/bog/2.jpg", "a/plot 9.TIF", "a/Plot 10.png"].map(|name| desk.path(name));
    assert_eq!(paths, expected);
    assert_fails(classes.clone().on(&[&plain(2, 2); 3]), &["3 images", "for 4"]);
    let labels = classes.on(&[&plain(2, 2); 4]).unwrap();
    assert_eq!(listed(&labels), ["1 bog", "2 plot 9", "3 Plot 10"]);
    assert_eq!(labels.kind(3), LabelKind::WholeImage(2));
    assert_eq!(labels.read(1, Rect::new(1, 1, 1, 2)).unwrap().classes, ndarray::array![[0, NO_CLASS]]);
    for name in ["b/1.png", "b/1.jpg", "c/ortho.tif", "c/plots.gpkg"] {
        desk.write(name, "");
    }
    assert_fails(class_folder(&desk.path("b")), &["1.jpg and 1.png", "*.jpg with `labels:", "*.png`"]);
    assert_fails(class_folder(&desk.path("c")), &["ortho.tif with `labels:", "plots.gpkg"]);
}

#[test]
fn a_transparent_colour_or_index_is_unlabelled() {
    let (desk, image) = (Desk::new(), plain(1, 3));
    let colours = [255, 255, 255, 0, 128, 0, 255, 0, 255];
    for indexed in [false, true] {
        let mut encoder = png::Encoder::new(std::fs::File::create(desk.path("mask.png")).unwrap(), 3, 1);
        encoder.set_color(if indexed { png::ColorType::Indexed } else { png::ColorType::Rgb });
        encoder.set_trns(if indexed { &[255, 255, 255, 0][..] } else { &[0, 255, 0, 0, 0, 255] });
        if indexed {
            encoder.set_palette([&[0; 3][..], &colours].concat());
        }
        encoder.write_header().unwrap().write_image_data(if indexed { &[2, 1, 3] } else { &colours }).unwrap();
        let labels = desk.open(&desk.path("mask.png"), &image, None).unwrap();
        assert_eq!(codes(&labels, 0, &image).row(0).to_vec(), [2, 1, -1], "indexed: {indexed}");
    }
}

#[test]
fn a_transparent_grey_stays_unlabelled_beside_other_colours() {
    let (desk, image) = (Desk::new(), plain(1, 4));
    let mut encoder = png::Encoder::new(std::fs::File::create(desk.path("mask.png")).unwrap(), 4, 1);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_trns(&[0, 255, 0, 255, 0, 255][..]);
    encoder.write_header().unwrap().write_image_data(&[0, 9, 0, 9, 0, 0, 0, 0, 255, 255, 255, 255]).unwrap();
    let labels = Labels::open(&desk.engine, &[desk.path("mask.png")], &[&image], &options(Some("#0000FF")));
    assert_eq!(codes(&labels.unwrap(), 0, &image).row(0).to_vec(), [1, 2, -1, -1]);
}

#[test]
fn the_see_through_nodata_of_a_vrt_can_be_a_class() {
    let (desk, image) = (Desk::new(), plain(1, 3));
    image::GrayImage::from_raw(3, 1, vec![0, 1, 2]).unwrap().save(desk.path("codes.png")).unwrap();
    let entries = [0, 255, 255].map(|alpha| format!(r#"<Entry c1="0" c2="0" c3="0" c4="{alpha}"/>"#)).concat();
    let mask = desk.write(
        "mask.vrt",
        format!(
            r#"<VRTDataset rasterXSize="3" rasterYSize="1"><VRTRasterBand dataType="Byte" band="1">
            <NoDataValue>0</NoDataValue><ColorInterp>Palette</ColorInterp><ColorTable>{entries}</ColorTable>
            <SimpleSource><SourceFilename relativeToVRT="1">codes.png</SourceFilename></SimpleSource>
            </VRTRasterBand></VRTDataset>"#
        ),
    );
    for (unlabelled, expected) in [(None, [-1, 1, 2]), (Some("none"), [0, 1, 2])] {
        let labels = Labels::open(&desk.engine, &[&mask], &[&image], &options(unlabelled));
        assert_eq!(codes(&labels.unwrap(), 0, &image).row(0).to_vec(), expected);
    }
}

#[test]
fn an_unlabelled_name_matches_in_any_case() {
    let (desk, image) = (Desk::new(), plain(1, 3));
    let mut raster = in_memory(ndarray::arr2(&[[1.0, 2.0, 3.0]]), &image);
    raster.legend.names.insert(3, "forêt".into());
    let labels = Labels::new(&desk.engine, vec![LabelSource::Raster(raster)], &[&image], &options(Some("FORÊT")));
    assert_eq!(codes(&labels.unwrap(), 0, &image).row(0).to_vec(), [1, 2, -1]);
}
