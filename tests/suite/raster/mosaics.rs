//! Images in pieces.

use std::fs;
use std::path::{Path, PathBuf};

use ndarray::{Array3, s};
use texseg::Rect;
use texseg::geo::{Crs, Georef};
use texseg::raster::{Image, OpenOptions, Source};

use super::files::*;

fn cut(folder: &Path, values: &Array3<u8>, rect: Rect) -> PathBuf {
    let path = folder.join(format!("{}-{}.tif", rect.top, rect.left));
    save(path, values.slice(s![.., rect.rows(), rect.cols()]), &placed(rect.top as f64, rect.left as f64))
}

#[test]
fn nine_overlapping_pieces_equal_the_whole() {
    let (folder, values, whole) = (tempfile::tempdir().unwrap(), noise((3, 290, 400), 3), Rect::of_size(290, 400));
    let mut paths: Vec<_> = whole
        .tiles(100, 140)
        .map(|rect| cut(folder.path(), &values, rect.grown(3).intersect(&whole).unwrap()))
        .collect();
    paths.reverse();
    let image = Image::open(&paths, &OpenOptions::default()).unwrap();
    assert_eq!(
        (image.info().rect(), image.info().georef.transform, image.files()),
        (whole, placed(0.0, 0.0).transform, &paths[..])
    );
    windows(290, 400, 40).for_each(|rect| assert_eq!(window(&image, rect), expected(&values, rect)));
    assert_eq!(image.read(whole).unwrap().valid, None);
}

#[test]
fn a_vrt_may_have_more_pieces_than_there_are_file_handles() {
    let (folder, values) = (tempfile::tempdir().unwrap(), noise((1, 200, 240), 4));
    let piece = |rect: Rect| {
        let (name, part) =
            (format!("{}-{}.tif", rect.top, rect.left), values.slice(s![.., rect.rows(), rect.cols()]).to_owned());
        fs::write(folder.path().join(&name), stripped(&part, 4, false, &[])).unwrap();
        (name, rect)
    };
    let pieces: Vec<_> = Rect::of_size(200, 240).tiles(4, 4).map(piece).collect();
    fs::write(folder.path().join("all.vrt"), vrt(200, 250, &pieces)).unwrap();
    let image = open(&folder.path().join("all.vrt")).unwrap();
    assert_eq!((image.files().len(), &image.info().georef), (3001, &placed(0.0, 0.0)));
    assert_eq!(window(&image, image.info().rect()), expected(&values, image.info().rect()));
    if let Ok(handles) = fs::read_dir("/proc/self/fd") {
        assert!(handles.count() < 1000);
    }
}

#[test]
fn a_collar_does_not_hide_the_piece_below() {
    let folder = tempfile::tempdir().unwrap();
    let below = save(folder.path().join("below.tif"), ndarray::array![[[1, 2, 3]]].view(), &placed(0.0, 0.0));
    let above = save(folder.path().join("above.tif"), ndarray::array![[[0, 8, 0]]].view(), &placed(0.0, 1.0));
    let pieces = [("below.tif".into(), Rect::of_size(1, 3)), ("above.tif".into(), Rect::new(0, 1, 1, 3))];
    fs::write(folder.path().join("a.vrt"), vrt(1, 4, &pieces)).unwrap();
    for paths in [vec![below, above], vec![folder.path().join("a.vrt")]] {
        let image = Image::open(&paths, &OpenOptions { nodata: Some(0.0), ..OpenOptions::default() }).unwrap();
        assert_eq!(window(&image, image.info().rect()), ndarray::array![[[1.0, 2.0, 8.0, -1.0]]]);
    }
}

#[test]
fn pieces_that_do_not_fit_are_refused_each_for_its_reason() {
    let folder = tempfile::tempdir().unwrap();
    let first = save(folder.path().join("first.tif"), noise((1, 8, 8), 0).view(), &placed(0.0, 0.0));
    let coarser =
        Georef { transform: placed(0.0, 8.0).transform.map(|grid| grid.scaled(1.1, 1.1)), ..placed(0.0, 0.0) };
    for (bands, georef, cause) in [
        (1, placed(0.0, 8.4), "do not line up"),
        (1, coarser, "differ in size"),
        (3, placed(0.0, 8.0), "3 bands"),
        (1, Georef { crs: Some(Crs::Epsg(32634)), ..placed(0.0, 8.0) }, "projections differ"),
        (1, Georef::default(), "no georeferencing"),
        (1, placed(0.0, 1e12), "over the limit"),
    ] {
        let second = save(folder.path().join("second.tif"), noise((bands, 8, 8), 0).view(), &georef);
        let message = refusal(Image::open(&[first.clone(), second], &OpenOptions::default()));
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn vrts_that_do_more_than_lay_out_files_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path().join("piece.tif"), noise((1, 8, 8), 0).view(), &placed(0.0, 0.0));
    let plain = vrt(8, 8, &[("piece.tif".into(), Rect::of_size(8, 8))]);
    for (from, to, cause) in [
        ("<VRTDataset", r#"<VRTDataset subClass="VRTWarpedDataset""#, "warped VRTs; convert it with: gdal_translate"),
        (r#"<DstRect xOff="0" yOff="0" xSize="8""#, r#"<DstRect xOff="0" yOff="0" xSize="4""#, "resample"),
        ("<SourceBand>", "<ScaleRatio>2</ScaleRatio><SourceBand>", "change their files' values"),
        (">1</SourceBand>", ">2</SourceBand>", "no band 2"),
        ("piece.tif", "a.vrt", "names itself"),
        ("piece.tif", "gone.tif", "gone.tif"),
    ] {
        fs::write(folder.path().join("a.vrt"), plain.replace(from, to)).unwrap();
        let message = refusal(open(&folder.path().join("a.vrt")));
        assert!(message.contains(cause) && message.contains("a.vrt"), "{message}");
    }
}

#[test]
fn an_earlier_map_is_no_piece_of_a_mosaic() {
    let folder = tempfile::tempdir().unwrap();
    let (piece, map) = (cut(folder.path(), &noise((1, 8, 8), 0), Rect::of_size(8, 8)), folder.path().join("map.tif"));
    super::writing::write(&map, &texseg::raster::Content::Classes(classes(&[1, 2, 3])), true);
    for paths in [[piece.clone(), map.clone()], [map, piece]] {
        assert!(refusal(Image::open(&paths, &OpenOptions::default())).contains("map.tif: is a class map"));
    }
}
