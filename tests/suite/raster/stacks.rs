//! Files as the bands of one image.

use std::path::PathBuf;

use ndarray::{Array3, array};
use texseg::raster::{Image, OpenOptions, SampleType, Source};

use super::files::*;
use crate::support::shared_data;

fn stack(paths: &[PathBuf]) -> texseg::Result<Image> {
    Image::open(paths, &OpenOptions { stack: true, ..OpenOptions::default() })
}

#[test]
fn files_may_differ_in_type_nodata_extent_and_pixel_size() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let first = typed(at("a.tif"), &array![[[1u8, 2, 3, 4, 5], [6, 7, 8, 9, 10]]], &grid_xml(0.0, 2.0));
    let coarse = typed(at("b.tif"), &array![[[-1i16, -2]]], &grid_xml(2.0, 4.0));
    let mut fine = Array3::from_shape_fn((1, 4, 10), |(_, _, column)| column as f32);
    fine.slice_mut(ndarray::s![0, 2.., 8..]).fill(-9999.0);
    let fine = typed(at("c.tif"), &fine, &(grid_xml(0.0, 1.0) + &nodata_xml(1, "-9999")));
    let image = stack(&[first, coarse, fine]).unwrap();
    assert_eq!(image.info().sample_type, SampleType::F32);
    let wanted = array![
        [[-1.0, 2.0, 3.0, 4.0, 5.0], [-1.0, 7.0, 8.0, 9.0, -1.0]],
        [[-1.0, -1.0, -1.0, -2.0, -2.0], [-1.0, -1.0, -1.0, -2.0, -1.0]],
        [[-1.0, 2.5, 4.5, 6.5, 8.5], [-1.0, 2.5, 4.5, 6.5, -1.0]]
    ];
    assert_eq!(window(&image, image.info().rect()), wanted);
}

#[test]
fn any_window_of_a_resampled_stack_is_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let file = |(index, (side, size)): (usize, (usize, f64))| {
        typed(folder.path().join(format!("{index}.tif")), &noise((1, side, side), index as u64), &grid_xml(0.0, size))
    };
    let paths = Vec::from_iter([(150, 1.0), (70, 2.3), (400, 0.4)].into_iter().enumerate().map(file));
    let image = stack(&paths).unwrap();
    let whole = window(&image, image.info().rect());
    windows(150, 150, 20).for_each(|rect| assert_eq!(window(&image, rect), expected(&whole, rect)));
}

#[test]
fn bands_are_named_by_what_differs_between_the_files_names() {
    let folder = tempfile::tempdir().unwrap();
    for (files, wanted) in [
        (["T33_0701_B04_10m", "T33_0701_B11_20m"], ["B04_10m", "B11_20m"]),
        (["lsat_10_10", "lsat_10_20"], ["10", "20"]),
        (["red/tile", "nir/tile"], ["red", "nir"]),
    ] {
        let paths = files.map(|name| {
            let path = folder.path().join(format!("{name}.tif"));
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            typed(path, &noise((1, 4, 4), 0), "")
        });
        let image = stack(&paths).unwrap();
        assert!(image.info().band_metadata.iter().map(|band| band.name.as_deref().unwrap()).eq(wanted), "{files:?}");
    }
}

#[test]
fn files_that_cannot_be_stacked_are_refused_each_for_its_reason() {
    let folder = tempfile::tempdir().unwrap();
    let first = typed(folder.path().join("a.tif"), &noise((1, 8, 8), 0), &grid_xml(0.0, 1.0));
    for (xml, cause) in [
        (grid_xml(8.0, 1.0), "do not overlap"),
        (grid_xml(0.0, 1.0).replace("32633", "32634"), "projections differ"),
        (String::new(), "not both georeferenced"),
    ] {
        let second = typed(folder.path().join("b.tif"), &noise((1, 9, 9), 1), &xml);
        let message = refusal(stack(&[first.clone(), second]));
        assert!(message.contains(cause) && message.contains("b.tif"), "{message}");
    }
}

#[test]
fn bands_are_never_laid_over_each_other() {
    let folder = tempfile::tempdir().unwrap();
    let band = |seed| typed(folder.path().join(format!("{seed}.tif")), &noise((1, 8, 8), seed), &grid_xml(0.0, 1.0));
    let paths = [band(1), band(2)];
    let error = Image::open(&paths, &OpenOptions::default()).err().unwrap();
    assert_eq!(error.message().options().next().unwrap().name, "stack");
    let apart = Image::open_each(&paths, &OpenOptions::default()).unwrap();
    assert_eq!(apart[0].info().warnings[0].options().next().unwrap().name, "stack");
}

#[test]
fn the_gap_in_a_landsat_band_is_nodata() {
    let Some(folder) = shared_data("north-carolina") else { return };
    let paths =
        Vec::from_iter(names_in(&folder).iter().filter(|name| name.starts_with("band")).map(|name| folder.join(name)));
    let image = stack(&paths).unwrap();
    assert_eq!(image.info().bands, 6);
    assert_eq!(invalid(&image), invalid(&open(&paths[5]).unwrap()));
    assert!(invalid(&image) > invalid(&open(&paths[0]).unwrap()));
}
