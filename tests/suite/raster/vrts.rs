//! The options of VRTs. `gdal_check.py` compares more of them with GDAL.

use std::fs;

use ndarray::array;
use texseg::raster::{SampleType, Source};
use texseg::{Error, Rect};

use super::files::*;

/// A VRT of one row of three pixels. Each band has a type, other elements, and a band of a file.
fn stacked(bands: &[(&str, &str, &str, usize)]) -> String {
    let band = |(kind, more, file, band): &(&str, &str, &str, usize)| {
        format!(
            r#"<VRTRasterBand dataType="{kind}">{more}<SimpleSource><SourceFilename relativeToVRT="1">{file}
            </SourceFilename><SourceBand>{band}</SourceBand></SimpleSource></VRTRasterBand>"#
        )
    };
    format!(r#"<VRTDataset rasterXSize="3" rasterYSize="1">{}</VRTDataset>"#, String::from_iter(bands.iter().map(band)))
}

#[test]
fn each_band_has_its_own_type_and_nodata_and_vrts_nest() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    typed(at("a.tif"), &array![[[1u16, 7, 3]]], "");
    typed(at("b.tif"), &array![[[0.5f32, 7.0, -1.0]]], "");
    let nodata = ["<NoDataValue>65535</NoDataValue>", "<NoDataValue>-1</NoDataValue>"];
    fs::write(at("in.vrt"), stacked(&[("UInt16", nodata[0], "a.tif", 1), ("Float32", nodata[1], "b.tif", 1)])).unwrap();
    fs::write(at("out.vrt"), stacked(&[("Float32", nodata[1], "in.vrt", 2)])).unwrap();
    let image = open(&at("in.vrt")).unwrap();
    assert_eq!(image.info().sample_type, SampleType::F32);
    assert_eq!(window(&image, image.info().rect()), array![[[1.0, 7.0, -1.0]], [[0.5, 7.0, -1.0]]]);
    assert_eq!(invalid(&open(&at("out.vrt")).unwrap()), 1);
}

#[test]
fn the_colour_roles_of_a_vrt_override_those_of_its_files() {
    let folder = tempfile::tempdir().unwrap();
    let alpha = "<ColorInterp>Alpha</ColorInterp>";
    let values = array![[[1u8, 2, 3]], [[255, 0, 255]]];
    typed(folder.path().join("a.tif"), &values, &format!(r#"<PAMRasterBand band="2">{alpha}</PAMRasterBand>"#));
    for (role, wanted) in [("", (2, 0)), (alpha, (1, 1))] {
        fs::write(folder.path().join("a.vrt"), stacked(&[("Byte", "", "a.tif", 1), ("Byte", role, "a.tif", 2)]))
            .unwrap();
        let image = open(&folder.path().join("a.vrt")).unwrap();
        assert_eq!((image.info().bands, invalid(&image)), wanted);
    }
}

#[cfg(unix)]
#[test]
fn the_paths_of_a_linked_vrt_start_where_it_really_is() {
    let (folder, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    typed(folder.path().join("a.tif"), &noise((1, 1, 3), 0), "");
    fs::write(folder.path().join("a.vrt"), stacked(&[("Byte", "", "a.tif", 1)])).unwrap();
    std::os::unix::fs::symlink(folder.path().join("a.vrt"), elsewhere.path().join("link.vrt")).unwrap();
    assert!(open(&elsewhere.path().join("link.vrt")).is_ok());
}

#[test]
fn control_points_stand_over_the_placeholder_transform() {
    let folder = tempfile::tempdir().unwrap();
    typed(folder.path().join("a.tif"), &noise((1, 1, 3), 0), "");
    let points = r#"<GeoTransform>0,1,0,0,0,1</GeoTransform>
        <GCPList Projection="EPSG:32633"><GCP Pixel="3" Line="1" X="5" Y="6"/></GCPList></VRTDataset>"#;
    fs::write(folder.path().join("a.vrt"), stacked(&[("Byte", "", "a.tif", 1)]).replace("</VRTDataset>", points))
        .unwrap();
    let georef = open(&folder.path().join("a.vrt")).unwrap().info().georef.clone();
    assert_eq!((georef.transform, georef.control_points), (None, vec![[3.0, 1.0, 0.0, 5.0, 6.0, 0.0]]));
}

#[test]
fn what_is_not_understood_is_refused_and_a_missing_file_is_an_io_error() {
    let folder = tempfile::tempdir().unwrap();
    typed(folder.path().join("a.tif"), &noise((1, 8, 8), 0), "");
    let (path, plain) = (folder.path().join("a.vrt"), vrt(8, 8, &[("a.tif".into(), Rect::of_size(8, 8))]));
    for (element, cause) in [
        (r#"<OpenOptions><OOI key="OVERVIEW_LEVEL">0</OOI></OpenOptions>"#, "OVERVIEW_LEVEL"),
        ("<LUT>0:255,255:0</LUT>", "<LUT>"),
        ("<ColorTableComponent>1</ColorTableComponent>", "<ColorTableComponent>"),
        ("<SomethingNew/>", "<SomethingNew>"),
    ] {
        fs::write(&path, plain.replace("<SourceBand>", &format!("{element}<SourceBand>"))).unwrap();
        assert!(refusal(open(&path)).contains(cause), "{element}");
    }
    fs::write(&path, plain.replace("a.tif", "gone.tif")).unwrap();
    assert!(matches!(open(&path), Err(Error::Io { named_in: Some(_), .. })));
}
