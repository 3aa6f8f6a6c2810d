use ndarray::Array2;

use super::geometry::{Dimensions, GeometryKind};
use super::*;
use crate::Rect;
use crate::geo::{Affine, Point, ToPixels};

const SAMPLES: [&str; 8] = [
    "POINT Z(1 2 3)",
    "MULTIPOINT EMPTY",
    "LINESTRING M(0 0 5,4.5 1 6)",
    "POLYGON((0 0,9 0,9 9,0 0),(5 1,8 4,8 1,5 1))",
    "MULTIPOINT((1 1),(2 2))",
    "MULTILINESTRING ZM((0 0 1 2,3 3 4 5),(1 1 6 7,2 2 8 9))",
    "MULTIPOLYGON(((0 0,1 0,1 1,0 0)),((5 5,6 5,6 6,5 5)))",
    "GEOMETRYCOLLECTION(POINT(1 1),LINESTRING EMPTY,POLYGON((0 0,1 0,1 1,0 0)))",
];

fn outline(geometry: &Geometry, image: Rect) -> Option<Outline> {
    Outline::new(geometry, &ToPixels::affine(Affine::IDENTITY), image)
}

fn binary(geometry: &Geometry) -> Vec<u8> {
    let mut bytes = Vec::new();
    wkb::write(geometry, &mut bytes);
    bytes
}

/// A header in well-known binary, a count, and doubles.
fn record(code: u32, count: u32, doubles: &[f64]) -> Vec<u8> {
    let doubles = doubles.iter().flat_map(|value| value.to_le_bytes());
    [1].into_iter().chain(code.to_le_bytes()).chain(count.to_le_bytes()).chain(doubles).collect()
}

#[test]
fn text_and_binary_round_trip() {
    for text in SAMPLES {
        assert_eq!(wkt::write(&wkb::read(&binary(&wkt::read(text).unwrap())).unwrap()), text);
    }
    assert_eq!(wkt::write(&wkt::read("multipoint(1 1 7, 2 2 8)").unwrap()), "MULTIPOINT Z((1 1 7),(2 2 8))");
    assert!(wkt::read("POINT (1 2) POINT (3 4)").is_err());
}

#[test]
fn polygons_hold_the_pixels_whose_centres_they_hold_in_any_tile() {
    let mut random = fastrand::Rng::with_seed(1);
    let image = Rect::of_size(40, 50);
    for _ in 0..60 {
        // A long walk gives chains of edges that lie wholly to one side of a tile.
        let (step, mut at) = ([2.0, 60.0][random.usize(..2)], [25.0, 20.0]);
        let mut walk = |_| {
            at = at.map(|value| value + step * (random.f64() - 0.5));
            at
        };
        let ring: Vec<Point> = (0..if step > 2.0 { 7 } else { 500 }).map(&mut walk).collect();
        let holds = |(row, col): (usize, usize)| {
            let (x, y) = (col as f64 + 0.5, row as f64 + 0.5);
            let edges = ring.iter().zip(ring.iter().cycle().skip(1)).filter(|(a, b)| (a[1] > y) != (b[1] > y));
            (edges.filter(|(a, b)| x < a[0] + (y - a[1]) * (b[0] - a[0]) / (b[1] - a[1])).count() % 2) as u8
        };
        let expected = Array2::from_shape_fn((40, 50), holds);
        let polygon = Geometry::simple(GeometryKind::Polygon, Dimensions::default(), vec![ring.concat()]).unwrap();
        let Some(outline) = outline(&polygon, image) else {
            assert_eq!(expected.sum(), 0, "only a polygon off the image has no outline");
            continue;
        };
        assert_eq!(outline.pixels(), expected.iter().map(|&inside| u64::from(inside)).sum::<u64>());
        for tile in image.tiles(9, 7) {
            assert_eq!(outline.mask(tile), expected.slice(ndarray::s![tile.rows(), tile.cols()]));
        }
    }
}

#[test]
fn a_line_from_far_away_costs_only_its_pixels_in_the_image() {
    let line = outline(&wkt::read("LINESTRING (-1e14 3.5, 1e14 3.5)").unwrap(), Rect::of_size(10, 20)).unwrap();
    assert_eq!((line.pixels(), line.bounds()), (20, Rect::new(3, 0, 1, 20)));
}

#[test]
fn a_circle_of_arcs_has_its_area() {
    let whole = [150.0, 100.0, 50.0, 100.0, 150.0, 100.0];
    let clockwise = [150.0, 100.0, 100.0, 50.0, 50.0, 100.0, 100.0, 150.0, 150.0, 100.0];
    for arcs in [&whole[..], &clockwise] {
        let circle = wkb::read(&[record(10, 1, &[]), record(8, arcs.len() as u32 / 2, arcs)].concat()).unwrap();
        let pixels = outline(&circle, Rect::of_size(200, 200)).unwrap().pixels() as f64;
        assert!((pixels / (std::f64::consts::PI * 2500.0) - 1.0).abs() < 0.005, "{pixels}");
    }
}

#[test]
fn false_counts_and_endless_nesting_are_refused() {
    let message = |bytes: &[u8]| wkb::read(bytes).unwrap_err().to_string();
    assert!(message(&record(2, u32::MAX, &[0.0; 4])).contains("50000000 vertices, the limit"));
    assert!(message(&record(2, 1_000_000, &[0.0; 4])).contains("claims more than the file holds"));
    assert!(message(&record(3, u32::MAX, &[0.0; 4])).contains("claims more than the file holds"));
    assert!(message(&record(7, 1, &[]).repeat(100_000)).contains("nested too deeply"));
    assert!(wkt::read(&"GEOMETRYCOLLECTION (".repeat(100_000)).is_err());
    assert!(geojson::read(&r#"{"type":"GeometryCollection","geometries":["#.repeat(100_000)).is_err());
}

#[test]
fn changed_bytes_never_panic() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut survivors = 0;
    for text in SAMPLES.iter().cycle().take(8_000) {
        let (mut bytes, mut letters) = (binary(&wkt::read(text).unwrap()), text.as_bytes().to_vec());
        for (bytes, replacement) in [(&mut bytes, random.u8(..)), (&mut letters, b"(), 1eZ-"[random.usize(..8)])] {
            let at = random.usize(..bytes.len());
            bytes[at] = replacement;
        }
        for geometry in [wkb::read(&bytes), wkt::read(&String::from_utf8_lossy(&letters))].into_iter().flatten() {
            survivors += usize::from(outline(&geometry, Rect::of_size(12, 12)).is_some());
            assert_eq!(binary(&wkb::read(&binary(&geometry)).unwrap()), binary(&geometry));
        }
    }
    assert!(survivors > 1_000);
}
