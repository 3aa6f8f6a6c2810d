//! Windows of single files.

use std::fs;

use ndarray::{Array3, array};
use rayon::prelude::*;
use texseg::Rect;
use texseg::geo::{Affine, Georef};
use texseg::raster::{Image, OpenOptions, Source};

use super::files::*;

fn check_windows(image: &Image, values: &Array3<u8>, count: usize) {
    let (_, height, width) = values.dim();
    let rects: Vec<_> = windows(height, width, count).collect();
    rects
        .par_iter()
        .for_each(|&rect| assert!(window(image, rect) == expected(values, rect), "{} at {rect:?}", image.info().name));
}

#[test]
fn any_window_of_any_layout_is_the_same_under_any_cache() {
    let (folder, values) = (tempfile::tempdir().unwrap(), noise((1, 300, 9000), 1));
    let mut paths = ["tiled.tif", "whole.png"]
        .map(|name| save(folder.path().join(name), values.view(), &Georef::default()))
        .to_vec();
    for (rows, deflate) in [(1, false), (7, false), (300, false), (1, true), (7, true), (300, true)] {
        paths.push(folder.path().join(format!("{rows}-{deflate}.tif")));
        fs::write(paths.last().unwrap(), stripped(&values, rows, deflate, &[])).unwrap();
    }
    for image in paths.iter().map(|path| open(path).unwrap()) {
        for cache in [0, 600_000, 1 << 30] {
            image.set_cache(cache);
            check_windows(&image, &values, 12);
        }
        assert_eq!(image.read(Rect::new(3, 4, 200, 500)).unwrap().valid, None);
    }
}

#[test]
fn huge_strips_and_pngs_stream_in_little_memory() {
    let (folder, values) = (tempfile::tempdir().unwrap(), noise((1, 9000, 4000), 2));
    let (strips, png) = (folder.path().join("strips.tif"), folder.path().join("big.png"));
    fs::write(&strips, stripped(&values, 4600, true, &[])).unwrap();
    let mut encoder = png::Encoder::new(fs::File::create(&png).unwrap(), 4000, 9000);
    encoder.set_compression(png::Compression::NoCompression);
    encoder.write_header().unwrap().write_image_data(values.as_slice().unwrap()).unwrap();
    for image in [strips, png].map(|path| open(&path).unwrap()) {
        assert!((800_000..3_000_000).contains(&image.least_cache(200)));
        image.set_cache(image.least_cache(200));
        check_windows(&image, &values, 10);
        let across_strips = Rect::new(4500, 3900, 4600, 200);
        assert!(window(&image, across_strips) == expected(&values, across_strips));
    }
}

#[test]
fn nodata_of_bytes_needs_every_band_and_may_come_from_a_sidecar_or_the_user() {
    let folder = tempfile::tempdir().unwrap();
    let values = array![[[0, 0, 255, 9]], [[0, 1, 255, 9]], [[0, 0, 255, 9]]];
    let path = save(folder.path().join("a.tif"), values.view(), &Georef::default());
    let aux = folder.path().join("a.tif.aux.xml");
    fs::write(&aux, format!("<PAMDataset>{}</PAMDataset>", nodata_xml(3, "0"))).unwrap();
    let valid = |nodata, stored| {
        let image = Image::open(std::slice::from_ref(&path), &OpenOptions { nodata, stored, ..OpenOptions::default() })
            .unwrap();
        assert_eq!((image.files(), image.nodata()), (&[path.clone(), aux.clone()][..], Some(0.0)));
        image.read(image.info().rect()).unwrap().valid
    };
    assert_eq!(valid(None, false), Some(array![[0, 1, 1, 1]]));
    assert_eq!(valid(Some(255.0), false), Some(array![[0, 1, 0, 1]]));
    assert_eq!(valid(Some(265.0), false), valid(Some(9.5), false));
    assert_eq!(valid(None, true), None);
}

#[test]
fn a_world_file_places_the_first_centre() {
    let folder = tempfile::tempdir().unwrap();
    let path = save(folder.path().join("a.png"), noise((1, 2, 2), 0).view(), &Georef::default());
    fs::write(folder.path().join("a.pgw"), "\u{feff}0,5\r\n0\r\n0\r\n-0,5\r\n100,25\r\n199,75\r\n").unwrap();
    assert_eq!(open(&path).unwrap().info().georef.transform, Some(Affine([100.0, 0.5, 0.0, 200.0, 0.0, -0.5])));
    fs::write(folder.path().join("a.pgw"), "0.5\n0\n0\n").unwrap();
    assert!(refusal(open(&path)).contains("a.pgw: its georeferencing is not six numbers"));
}
