//! Labels from vector layers.

use texseg::NO_CLASS;
use texseg::Rect;
use texseg::labels::{LabelOptions, Labels, NO_OBJECT, Region, Shape};

use super::desk::*;

const UTM: &str = r#""crs":{"type":"name","properties":{"name":"urn:ogc:def:crs:EPSG::32633"}},"#;

#[test]
fn codes_are_kept_and_names_are_numbered() {
    let (desk, image) = (Desk::new(), plain(4, 40));
    let classes = |values: &[&str]| {
        let properties: Vec<_> = values.iter().map(|value| format!(r#""class":{value}"#)).collect();
        let squares: Vec<_> = (0..values.len()).map(|i| square(5.0 * i as f64, 0.0, 3.0)).collect();
        let features: Vec<_> = properties.iter().zip(&squares).map(|(a, b)| (a.as_str(), b.as_str())).collect();
        desk.open(&desk.write("a.geojson", collection("", &features)), &image, None).unwrap()
    };
    let zero = classes(&["0", "\"70000\"", "-3.0", "\" 070000\"", "null"]);
    assert_eq!(listed(&zero), ["-3 -3", "0 0", "70000 70000"]);
    assert_eq!(codes(&zero, 0, &image).row(0).to_vec()[..5], [0, 0, 0, -1, -1]);
    assert!(desk.warnings.take().contains("having no \"class\": 1"));
    let names = classes(&["\"Plot 10\"", "\"plot 2\"", "\" PLOT 10 \"", "\"Été\"", "\"été\"", "7"]);
    assert_eq!(listed(&names), ["7 7", "8 plot 2", "9 Plot 10", "10 Été"]);
    desk.warnings.take();
    assert_eq!(listed(&classes(&["\"oak\\u0000\"", "\"oak\""])), ["1 oak"]);
    assert_eq!(desk.warnings.take(), "");
    assert_eq!(listed(&classes(&["\"1.0E+01\"", "\"２０\"", "\"NA\"", "\"NaN\""])), ["10 10", "20 20"]);
    assert!(desk.warnings.take().contains("having no \"class\": 2"));
    assert_eq!(listed(&classes(&["10", "20", "\"2O\""])), ["10 10", "20 20", "21 2O"]);
    assert!(desk.warnings.take().contains("\"2O\" is not a whole number"));
}

#[test]
fn each_fault_has_its_own_message() {
    let (desk, image) = (Desk::new(), placed(20, 20, 1.0));
    let (near, far) = (square(500_001.0, 5_999_990.0, 4.0), square(700_000.0, 5e6, 4.0));
    let layer = |crs: &str, geometry: &str| {
        let features =
            [(r#""id":1,"cover":"oak","by":"Ann""#, geometry), (r#""id":2,"cover":"bog","by":"Bo""#, geometry)];
        desk.write("plots.geojson", collection(crs, &features))
    };
    assert_fails(desk.open(&layer(UTM, &far), &image, Some("cover")), &["plots.geojson", "does not overlap scene.tif"]);
    let unknown = layer(&UTM.replace("32633", "99999"), &near);
    assert_fails(desk.open(&unknown, &image, Some("cover")), &["plots.geojson", "unknown projection EPSG:99999"]);
    assert_fails(desk.open(&layer(UTM, &near), &image, Some("kind")), &["no field \"kind\"", "cover: oak, bog"]);
    assert_fails(desk.open(&layer(UTM, &near), &image, None), &["`field: NAME`", "cover: oak, bog", "by: Ann, Bo"]);
    assert_fails(desk.open(&desk.write("plots.kml", "<kml/>"), &image, None), &["ogr2ogr"]);
    assert_fails(desk.open(&desk.path("none.gpkg"), &image, None), &["none.gpkg"]);
}

#[test]
fn overlaps_and_specks_are_left_out_and_counted() {
    let (desk, image) = (Desk::new(), plain(10, 10));
    let squares = [(0.0, 4.0), (2.0, 4.0), (3.0, 4.0), (8.6, 0.3)].map(|(at, side)| square(at, at, side));
    let classes = [r#""c":1"#, r#""c":2"#, r#""c":2"#, r#""c":1"#];
    let features: Vec<_> = classes.into_iter().zip(squares.iter().map(String::as_str)).collect();
    let labels = desk.open(&desk.write("a.json", collection("", &features)), &image, None).unwrap();
    let warnings = desk.warnings.take();
    assert!(warnings.contains("two classes claim them: 4") && warnings.contains("scene.tif: 1 (rows 4)"), "{warnings}");
    let tile = labels.read(0, Rect::new(-1, -1, 9, 9)).unwrap();
    assert_eq!(tile.classes.diag().to_vec(), [NO_CLASS, 0, 0, NO_CLASS, NO_CLASS, 1, 1, 1, NO_CLASS]);
    assert_eq!(tile.objects.unwrap().diag().to_vec(), [NO_OBJECT, 0, 0, NO_OBJECT, NO_OBJECT, 1, 1, 2, NO_OBJECT]);
    let last = labels.objects(0).last().unwrap();
    assert_eq!((last.id, last.class, last.shape, last.bounds), (2, 1, Shape::Polygon, Rect::new(3, 3, 4, 4)));
}

#[test]
fn contested_pixels_equal_a_plain_count() {
    let (desk, image, mut random) = (Desk::new(), plain(90, 90), fastrand::Rng::with_seed(3));
    let mut claims = ndarray::Array2::<u8>::zeros((120, 120));
    let mut features = Vec::new();
    for _ in 0..60 {
        let (x, y, side, class) = (random.usize(..90), random.usize(..90), random.usize(1..30), random.u8(..3));
        claims.slice_mut(ndarray::s![y..y + side, x..x + side]).mapv_inplace(|bits| bits | 1 << class);
        features.push((format!(r#""c":{class}"#), square(x as f64, y as f64, side as f64)));
    }
    let features: Vec<_> = features.iter().map(|(a, b)| (a.as_str(), b.as_str())).collect();
    let labels = desk.open(&desk.write("a.json", collection("", &features)), &image, None).unwrap();
    let claims = claims.slice(ndarray::s![..90, ..90]);
    assert_eq!(labels.left_out().contested_pixels, claims.iter().filter(|bits| bits.count_ones() > 1).count() as u64);
    assert_eq!(
        codes(&labels, 0, &image),
        claims.mapv(|bits| if bits.count_ones() == 1 { bits.ilog2().into() } else { -1 })
    );
}

#[test]
fn a_class_missing_from_one_image_shifts_no_codes() {
    let (desk, small, large) = (Desk::new(), plain(5, 5), plain(20, 20));
    let features = [(r#""c":"ash""#, &*square(10.0, 10.0, 2.0)), (r#""c":"yew""#, &*square(0.0, 0.0, 2.0))];
    let path = desk.write("a.json", collection("", &features));
    let labels = Labels::open(&desk.engine, &[path], &[&small, &large], &LabelOptions::default()).unwrap();
    assert_eq!((codes(&labels, 0, &small)[[0, 0]], codes(&labels, 1, &large)[[10, 10]]), (2, 1));
    assert!(labels.touches(1, Rect::new(11, 11, 1, 1)) && !labels.touches(1, Rect::new(2, 2, 8, 8)));
}

#[test]
fn points_as_people_save_them() {
    let (desk, image) = (Desk::new(), placed(3, 3, 100.0));
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let point = |x: &str, y: &str| format!(r#"{{"type":"Point","coordinates":[{x},{y},12]}}"#);
    let geojson =
        [(r#""class":"4""#, &*point("\"15.0008\"", "54.1477")), (r#""class":5"#, &*point("15.0038", "54.1468"))];
    let geojson = collection("", &[geojson[0], ("", "null"), geojson[1]]);
    let files: [(&str, Vec<u8>); 8] = [
        ("a.csv", "x,y,class\n500050.5,5999950,4\n500250,5999850,5\n".into()),
        ("b.CSV", "\u{feff}X;Y;Class\r\n;;\r\n500050,5;5999950;\"4\"\r\n\r\n500\u{a0}250;5999850;5,0\r\n".into()),
        ("c.csv", "Survey, May\n\nLat,Lon,class\n54.1477,15.0008,4\n54.1468,15.0038,5\n,,5".into()),
        ("d.csv", "X,Y,class\n15.0008,54.1477,4\n15.0038,54.1468,5\n".into()),
        ("e.txt", utf16("\u{feff}easting (m)\tnorthing (m)\tclass\n500050\t5999950\t4\n500250\t5999850\t5\n")),
        ("f.csv", "WKT,class\n\"POINT (500050 5999950)\",4\n\"MULTIPOINT Z (500250 5999850 1)\",5\n".into()),
        ("g.geojson", format!("\u{feff}{geojson}").into()),
        (
            "h.geojson",
            geojson
                .replace("\"15.0008\",54.1477", "500050,5999950")
                .replace("15.0038,54.1468", "500250,5999850")
                .into(),
        ),
    ];
    for (name, contents) in files {
        let labels = desk.open(&desk.write(name, contents), &image, None).unwrap();
        assert_eq!(codes(&labels, 0, &image), ndarray::array![[4, -1, -1], [-1, -1, 5], [-1, -1, -1]], "{name}");
    }
    let open = |text: &[u8]| desk.open(&desk.write("z.csv", text), &image, None);
    assert_fails(open(b"x,y,class\n1,2,a\n1,north,b\n"), &["z.csv", "line 3", "\"north\""]);
    assert_fails(open(b"x,y,class\n500050,5,5999950,5,a\n"), &["line 2", "5 values"]);
    assert_fails(open(b"x,y,class\n\"500,050\",\"999,950\",a\n"), &["line 2", "thousands"]);
    assert_fails(open(b"x,y,class\n1,2,for\xEAt\n"), &["UTF-8"]);
    assert_fails(open(b"a,b,class\n1,2,3\n"), &["no header"]);
    assert_fails(open(b"x,y,class\n"), &["z.csv", "no features"]);
    assert_fails(desk.open(&desk.write("z.geojson", ""), &image, Some("class")), &["z.geojson", "no features"]);
}

#[test]
fn an_image_with_no_place_takes_pixels_as_qgis_draws_them() {
    let (desk, image) = (Desk::new(), plain(4, 4));
    let labels = desk.open(&desk.write("a.csv", "x,y,c\n0.5,-0.5,1\n2.5,-3.5,2\n"), &image, None).unwrap();
    assert_eq!(codes(&labels, 0, &image)[[3, 2]], 2);
    let degrees = desk.write("b.csv", "lon,lat,c\n2.501,3.501,1\n2.502,3.502,2\n");
    assert_fails(desk.open(&degrees, &image, None), &["has no georeferencing"]);
}

#[test]
fn a_region_is_a_box_or_polygons() {
    let (desk, image) = (Desk::new(), placed(50, 50, 2.0));
    let region = |text: &str| Region::parse(text, None, &image, &desk.engine);
    assert_eq!(region("499000, 5999980, 500010, 5999996").unwrap().bounds(), Rect::new(2, 0, 8, 5));
    assert_eq!(Region::parse("3,4,10,6", None, &plain(9, 9), &desk.engine).unwrap().bounds(), Rect::new(4, 3, 2, 6));
    let features = [("", &*square(500_000.0, 5_999_996.0, 4.0)), ("", &*square(500_020.0, 5_999_976.0, 4.0))];
    let two = region(desk.write("a.geojson", collection(UTM, &features)).to_str().unwrap()).unwrap();
    assert_eq!((two.bounds(), two.mask(image.rect().grown(3)).sum()), (Rect::of_size(12, 12), 8));
    assert!(!two.touches(Rect::new(2, 2, 8, 8)));
    assert_fails(region("0,0,10,10"), &["does not overlap"]);
    assert_fails(region("5,5,1,1"), &["xmin,ymin,xmax,ymax"]);
    assert_eq!(desk.warnings.take(), "");
}
