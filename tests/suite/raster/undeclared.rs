//! What files leave unsaid or say wrongly: collars, nodata in some bands, false alpha, pages, rotation and sidecars.

use std::fs;

use ndarray::{Array3, s};
use texseg::geo::Georef;
use texseg::raster::{ArraySource, BandOrigin, Image, OpenOptions, SelectedBands, Source};

use super::files::*;
use crate::support::shared_data;

/// Noise that is never pure black or white.
fn ground(dim: (usize, usize, usize), seed: u64) -> Array3<u8> {
    noise(dim, seed).mapv(|value| value.clamp(1, 254))
}

#[test]
fn a_flat_collar_is_nodata_unless_the_user_keeps_it() {
    let folder = tempfile::tempdir().unwrap();
    // The widest image is probed before its border is read in full.
    for (name, width, value) in [("a.tif", 200, 0), ("a.png", 200, 255), ("wide.tif", 7000, 255)] {
        let mut values = ground((3, 100, width), 1);
        values.slice_mut(s![.., 90.., width / 2..]).fill(value);
        let path = save(folder.path().join(name), values.view(), &Georef::default());
        let image = open(&path).unwrap();
        assert_eq!((invalid(&image), invalid(&open_with_collar(&path))), (5 * width, 0), "{name}");
        assert_eq!(image.info().warnings[0].options().next().unwrap().name, "nodata");
        assert_eq!(invalid(&ArraySource::new("array", values).unwrap().surveyed(false).unwrap()), 5 * width);
    }
}

#[test]
fn short_runs_and_flat_ground_inside_are_no_collar() {
    let (folder, mut values) = (tempfile::tempdir().unwrap(), ground((3, 200, 200), 2));
    values.slice_mut(s![.., 20..180, 20..180]).fill(255);
    // One run that is under a tenth of the border, and many that are each too short.
    values.slice_mut(s![.., 0, 50..120]).fill(255);
    (0..6).for_each(|run| values.slice_mut(s![.., 199, 32 * run..32 * run + 31]).fill(255));
    assert_eq!(invalid(&open(&save(folder.path().join("a.tif"), values.view(), &Georef::default())).unwrap()), 0);
}

#[test]
fn the_black_of_a_binary_image_is_data() {
    let values = Array3::from_shape_fn((1, 100, 100), |(_, row, column)| u8::from(row > 9 && column % 2 == 0) * 255);
    assert_eq!(invalid(&ArraySource::new("binary", values).unwrap().surveyed(false).unwrap()), 0);
}

#[test]
fn the_collar_of_one_piece_hides_no_other() {
    let (folder, values) = (tempfile::tempdir().unwrap(), ground((1, 100, 150), 3));
    let mut right = values.slice(s![.., .., 50..]).to_owned();
    right.slice_mut(s![.., .., ..30]).fill(0);
    let left = save(folder.path().join("l.tif"), values.slice(s![.., .., ..100]), &placed(0.0, 0.0));
    let right = save(folder.path().join("r.tif"), right.view(), &placed(0.0, 50.0));
    let pieces =
        [("l.tif".into(), texseg::Rect::of_size(100, 100)), ("r.tif".into(), texseg::Rect::new(0, 50, 100, 100))];
    fs::write(folder.path().join("a.vrt"), vrt(100, 150, &pieces)).unwrap();
    for paths in [vec![left, right], vec![folder.path().join("a.vrt")]] {
        let image = Image::open(&paths, &OpenOptions::default()).unwrap();
        assert_eq!(window(&image, image.info().rect()), expected(&values, image.info().rect()));
    }
}

#[test]
fn saturated_sand_keeps_its_class() {
    let Some(path) = shared_data("dubai/tile3/test/6.jpg") else { return };
    assert_eq!(invalid(&open(&path).unwrap()), 0);
}

#[test]
fn one_band_of_nodata_is_enough_in_deep_data_unless_it_is_zero() {
    let folder = tempfile::tempdir().unwrap();
    let count = |value: f32, text: &str| {
        let mut values = ground((3, 20, 20), 4).mapv(f32::from);
        values.slice_mut(s![1, 5..10, 5..10]).fill(value);
        values.slice_mut(s![.., 15, 15]).fill(value);
        invalid(&open(&typed(folder.path().join("a.tif"), &values, &nodata_xml(3, text))).unwrap())
    };
    assert_eq!((count(-9999.0, "-9999"), count(0.0, "0")), (26, 1));
    for rounded in ["-3.4028234663852886e+38", "-3.40282306073709653e+38", "-3.402823e+38", "-3.4e+38"] {
        assert_eq!(count(f32::MIN, rounded), 26, "{rounded}");
    }
}

#[test]
fn nodata_values_make_one_colour_transparent() {
    let (folder, values) = (tempfile::tempdir().unwrap(), ndarray::array![[[1u8, 1, 3]], [[2, 2, 2]], [[3, 4, 1]]]);
    let xml = r#"<Metadata><MDI key="NODATA_VALUES">1 2 3</MDI></Metadata>"#;
    let image = open(&typed(folder.path().join("a.tif"), &values, xml)).unwrap();
    assert_eq!(image.read(image.info().rect()).unwrap().valid, Some(ndarray::array![[0, 1, 1]]));
}

#[test]
fn a_wholly_empty_band_is_left_out() {
    let (folder, mut values) = (tempfile::tempdir().unwrap(), ground((3, 20, 20), 5).mapv(f32::from));
    for empty in [-9999.0, f32::NAN] {
        values.slice_mut(s![1, .., ..]).fill(empty);
        let image = open(&typed(folder.path().join("a.tif"), &values, &nodata_xml(3, "-9999"))).unwrap();
        assert_eq!((invalid(&image), SelectedBands::non_empty(&image).info().bands), (0, 2));
    }
}

#[test]
fn near_infrared_that_is_tagged_as_alpha_is_data_in_every_piece() {
    let folder = tempfile::tempdir().unwrap();
    let piece = |name: &str, values: &Array3<u8>, left: f64| {
        let role = r#"<PAMRasterBand band="4"><ColorInterp>Alpha</ColorInterp></PAMRasterBand>"#;
        typed(folder.path().join(name), values, &(grid_xml(left, 1.0) + role))
    };
    let mut values = ground((4, 64, 64), 6);
    values[(3, 9, 9)] = 0;
    let infrared = piece("infrared.tif", &values, 0.0);
    values.slice_mut(s![3, .., ..]).fill(255);
    let saturated = piece("saturated.tif", &values, 64.0);
    let image = Image::open(&[saturated, infrared], &OpenOptions::default()).unwrap();
    assert_eq!((image.info().bands, invalid(&image)), (4, 0));
    // Models of format 1 still take it as a mask.
    let tagged = SelectedBands::as_tagged(&image);
    assert_eq!((tagged.info().bands, invalid(&tagged)), (3, 1));

    // A mask with a feathered edge is still a mask.
    (0..32).for_each(|column| values.slice_mut(s![3, .., column]).fill(8 * column as u8));
    let masked = open(&piece("masked.tif", &values, 0.0)).unwrap();
    assert_eq!((masked.info().bands, invalid(&masked)), (3, 64));
}

/// A TIFF of several pages, each a copy of the first one's directory.
fn paged(values: &Array3<u8>, pages: usize, changes: &[(u16, u32)]) -> Vec<u8> {
    let mut file = stripped(values, 4, false, changes);
    let directory = file[u32::from_le_bytes(file[4..8].try_into().unwrap()) as usize..].to_vec();
    for _ in 1..pages {
        let end = file.len();
        file[end - 4..].copy_from_slice(&(end as u32).to_le_bytes());
        file.extend(&directory);
    }
    file
}

#[test]
fn pages_are_read_as_bands_or_refused() {
    let (folder, values) = (tempfile::tempdir().unwrap(), ground((1, 8, 12), 7));
    let path = folder.path().join("a.tif");
    fs::write(&path, paged(&values, 3, &[])).unwrap();
    let image = open(&path).unwrap();
    assert_eq!(window(&image, image.info().rect()), values.mapv(f64::from).broadcast((3, 8, 12)).unwrap());
    assert_eq!(image.info().band_metadata[2].origin, BandOrigin::Page);
    assert_eq!(SelectedBands::as_tagged(image).info().bands, 1);
    fs::write(&path, paged(&values, 2, &[(256, 4), (277, 3)])).unwrap();
    assert!(refusal(open(&path)).contains("2 pages"));
}

#[test]
fn a_rotated_photograph_is_refused() {
    let (folder, values) = (tempfile::tempdir().unwrap(), ground((1, 8, 8), 8));
    let (tiff, jpeg) = (folder.path().join("a.tif"), folder.path().join("a.jpg"));
    fs::write(&tiff, stripped(&values, 8, false, &[(274, 6)])).unwrap();
    image::GrayImage::new(8, 8).save(&jpeg).unwrap();
    let exif = b"\xFF\xE1\0\x22Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x03\0\0\0\0\0\0\0";
    let plain = fs::read(&jpeg).unwrap();
    fs::write(&jpeg, [&plain[..2], exif, &plain[2..]].concat()).unwrap();
    for path in [tiff, jpeg] {
        assert!(refusal(open(&path)).contains("EXIF"));
    }
}

#[test]
fn a_prj_file_gives_the_pixel_size_and_one_piece_can_give_the_projection() {
    let folder = tempfile::tempdir().unwrap();
    let piece = |name: &str, left: f64| {
        let path = save(folder.path().join(name), ground((3, 8, 8), 9).view(), &Georef::default());
        fs::write(path.with_extension("pgw"), format!("2\n0\n0\n-2\n{}\n4000000\n", 5e5 + left)).unwrap();
        path
    };
    let paths = [piece("a.png", 0.0), piece("b.png", 16.0)];
    let prj = r#"PROJCS["WGS_1984_UTM_Zone_33N",GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",
        SPHEROID["WGS_1984",6378137.0,298.257223563]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],
        PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",500000.0],PARAMETER["False_Northing",0.0],
        PARAMETER["Central_Meridian",15.0],PARAMETER["Scale_Factor",0.9996],PARAMETER["Latitude_Of_Origin",0.0],
        UNIT["Meter",1.0]]"#;
    fs::write(folder.path().join("b.prj"), prj).unwrap();
    let image = Image::open(&paths, &OpenOptions::default()).unwrap();
    assert!((image.info().georef.pixel_metres(8, 16).unwrap().0 - 2.0).abs() < 0.01);
    fs::write(folder.path().join("b.prj"), "no projection at all").unwrap();
    assert!(open(&paths[1]).unwrap().info().warnings[0].to_string().contains("b.prj"));
}

#[test]
fn the_control_points_of_arcgis_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let list = |numbers: [i32; 6]| numbers.map(|number| format!("<Double>{number}</Double>")).concat();
    let (sources, targets) = (list([0, 0, 8, 0, 0, -8]), list([100, 200, 116, 200, 100, 184]));
    let xml = format!(
        r#"<Metadata domain="xml:ESRI" format="xml"><GeodataXform><SourceGCPs>{sources}</SourceGCPs>
        <TargetGCPs>{targets}</TargetGCPs></GeodataXform></Metadata>"#
    );
    let image = open(&typed(folder.path().join("a.tif"), &ground((1, 8, 8), 10), &xml)).unwrap();
    assert_eq!(image.info().georef.control_points[2], [0.0, 8.0, 0.0, 100.0, 184.0, 0.0]);
}
