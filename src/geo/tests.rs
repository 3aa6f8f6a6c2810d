use super::*;

const BRITISH_ESRI: &str = r#"PROJCS["British_National_Grid",GEOGCS["GCS_OSGB_1936",DATUM["D_OSGB_1936",
SPHEROID["Airy_1830",6377563.396,299.3249646]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],
PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",400000.0],PARAMETER["False_Northing",-100000.0],
PARAMETER["Central_Meridian",-2.0],PARAMETER["Scale_Factor",0.9996012717],PARAMETER["Latitude_Of_Origin",49.0],
UNIT["Meter",1.0]]"#;

fn placed(code: u32, transform: [f64; 6]) -> Georef {
    Georef { transform: Some(Affine(transform)), crs: Some(Crs::Epsg(code)), ..Georef::default() }
}

#[test]
fn an_affine_and_its_inverse_cancel() {
    let grid = Affine([100.0, 2.0, 0.5, 900.0, -0.25, -3.0]);
    let (x, y) = grid.shifted(4.0, 6.0).scaled(2.0, 3.0).apply(1.0, 1.0);
    let (col, row) = grid.inverse().unwrap().apply(x, y);
    assert!((col - 6.0).abs() < 1e-9 && (row - 9.0).abs() < 1e-9);
    assert_eq!(Affine([0.0, 1.0, 2.0, 0.0, 2.0, 4.0]).inverse(), None);
}

#[test]
fn spellings_of_one_system_are_the_same() {
    let british = Crs::parse("urn:ogc:def:crs:EPSG::27700").unwrap();
    let esri = Crs::parse(BRITISH_ESRI).unwrap();
    for spelling in [esri.clone(), Crs::GeoKeys(esri.to_geokeys()), Crs::GeoKeys(british.to_geokeys())] {
        assert!(spelling.same_as(&british), "{spelling}");
    }
    assert!(!Crs::Epsg(32618).same_as(&Crs::Epsg(32619)));
    assert!(!Crs::Epsg(4267).same_as(&Crs::WGS84));
    assert!(Crs::parse(&"A[".repeat(100_000)).is_err());
}

#[test]
fn a_datum_named_in_esri_text_is_shifted() {
    let to_grid = |crs: &Crs| Reprojection::new(&Crs::WGS84, crs).unwrap().apply([-0.1, 51.5]).unwrap();
    let (named, coded) = (to_grid(&Crs::parse(BRITISH_ESRI).unwrap()), to_grid(&Crs::Epsg(27700)));
    assert!((named[0] - coded[0]).hypot(named[1] - coded[1]) < 0.01);
}

#[test]
fn areas_are_those_on_the_ground() {
    let area = |georef: Georef| georef.ground().unwrap().pixel_area(0.0, 0.0).unwrap();
    // At 60° north, a degree is 111,412 m of latitude and 55,800 m of longitude.
    let degrees = area(placed(4326, [10.0, 1e-5, 0.0, 60.0, 0.0, -1e-5]));
    assert!((degrees / (1.11412 * 0.55800) - 1.0).abs() < 1e-4);
    let mercator = area(placed(3857, [0.0, 1.0, 0.0, 8_399_737.89, 0.0, -1.0]));
    assert!((mercator / (0.5 * 111_412.0 * 55_800.0 / 111_319.49f64.powi(2)) - 1.0).abs() < 1e-4);
    let rotated_feet = area(placed(2263, [1e6, 0.6, 0.8, 2e5, 0.8, -0.6]));
    assert!((rotated_feet / 0.3048f64.powi(2) - 1.0).abs() < 1e-4);
}

#[test]
fn control_points_place_a_raster() {
    let point = |col: f64, row: f64| [col, row, 0.0, 5e5 + 2.0 * col, 4e6 - 3.0 * row, 0.0];
    for side in [2, 3] {
        let control_points = (0..side * side).map(|i| point(f64::from(i % side) * 50.0, f64::from(i / side) * 40.0));
        let georef = Georef { transform: None, crs: Some(Crs::Epsg(32618)), control_points: control_points.collect() };
        let (height, width) = georef.pixel_metres(80, 100).unwrap();
        assert!((height * 0.9996 - 3.0).abs() < 1e-4 && (width * 0.9996 - 2.0).abs() < 1e-4);
        let [col, row] = ToPixels::new(None, &georef, crate::Rect::of_size(80, 100))
            .unwrap()
            .unwrap()
            .apply([500_020.0, 3_999_970.0])
            .unwrap();
        assert!((col - 10.0).abs() < 1e-5 && (row - 10.0).abs() < 1e-5);
    }
}
