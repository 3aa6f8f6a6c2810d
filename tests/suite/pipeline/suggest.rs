//! Where to label next.

use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::{Array2, Array3, Axis, s};
use serde_json::json;
use texseg::labels::{ClassRaster, LabelSource};
use texseg::raster::{ArraySource, Info, Pixels, Samples, Source};
use texseg::suggest::{Place, SuggestOptions, suggest};
use texseg::vector::Layer;
use texseg::{Model, NO_CLASS, Rect};

use super::scene::*;

/// A small outline in the middle of each square of the first row.
fn outlines(truth: &Array2<u8>) -> Array2<u8> {
    let is_drawn = |row: usize, col: usize| (32..64).contains(&row) && (32..64).contains(&(col % 96));
    Array2::from_shape_fn(truth.dim(), |(row, col)| if is_drawn(row, col) { truth[(row, col)] } else { NO_CLASS })
}

fn trained() -> &'static Model {
    static MODEL: std::sync::OnceLock<Model> = std::sync::OnceLock::new();
    let truth = squares(200, 300);
    MODEL.get_or_init(|| learn(&paint(&truth, 1), &outlines(&truth), ""))
}

fn places(model: &Model, images: &[impl Source], labels: Option<Array2<u8>>, count: usize) -> Vec<Place> {
    let raster = |codes: Array2<u8>| ArraySource::new("labels", codes.insert_axis(Axis(0))).unwrap();
    let labels = labels.map(|codes| LabelSource::Raster(ClassRaster::new(std::sync::Arc::new(raster(codes)))));
    let options = SuggestOptions { count, ..SuggestOptions::default() };
    suggest(&engine(2, 512), model, images, Vec::from_iter(labels), &options).unwrap().places
}

fn least_distance(points: &[[f64; 2]]) -> f64 {
    let pairs = points.iter().enumerate().flat_map(|(index, a)| points[..index].iter().map(move |b| (a, b)));
    pairs.map(|(a, b)| (a[0] - b[0]).hypot(a[1] - b[1])).fold(f64::MAX, f64::min)
}

#[test]
fn ground_that_no_example_shows_comes_first() {
    let mut image = paint(&Array2::zeros((400, 400)), 2);
    image.slice_mut(s![.., 240..360, 40..160]).mapv_inplace(|grey| 190 + grey % 4);
    let found = places(trained(), &[source(&image)], None, 3);
    assert!((240..360).contains(&found[0].row) && (40..160).contains(&found[0].col), "{found:?}");
    assert_eq!(found[0].reason, "unlike any example");
}

#[test]
fn a_blend_of_two_classes_is_found_and_named() {
    let truth = Array2::from_shape_fn((400, 400), |(_, col)| u8::from(col >= 200));
    let mut image = paint(&truth, 2);
    let blend = Array2::from_shape_fn((400, 400), |(row, col)| ((row / 8 + col / 8) % 2) as u8);
    image.slice_mut(s![.., 240..360, 40..160]).assign(&paint(&blend, 3).slice(s![.., 240..360, 40..160]));
    let found = places(trained(), &[source(&image)], None, 1);
    assert!((240..360).contains(&found[0].row) && (40..160).contains(&found[0].col), "{found:?}");
    assert!(["class 1 or class 2?", "class 2 or class 1?"].contains(&&*found[0].reason), "{found:?}");
}

#[test]
fn places_are_apart_and_keep_off_nodata_and_labels() {
    let image = paint(&squares(400, 400), 2);
    let valid = Array2::from_shape_fn((400, 400), |(row, _)| u8::from(row >= 150));
    let labels = Array2::from_shape_fn((400, 400), |(row, col)| if col < 150 { 1 + (row % 2) as u8 } else { 0 });
    let images = [source(&image).with_valid(valid).unwrap()];
    let found = places(trained(), &images, Some(labels.clone()), 200);
    assert_eq!(found.len(), 200);
    assert!(found.iter().all(|place| place.row >= 150 && place.col >= 150));
    let points = Vec::from_iter(found.iter().map(|place| [place.x, place.y]));
    assert!(least_distance(&points[..10]) >= 25.0 && least_distance(&points) >= 1.0);
    assert_eq!(places(trained(), &images, Some(labels), 7), found[..7]);

    assert_eq!(places(trained(), &images, Some(squares(400, 400) + 1), 5), []);
    assert_eq!(places(trained(), &[source(&image).with_valid(Array2::zeros((400, 400))).unwrap()], None, 5), []);
}

#[test]
fn places_do_not_depend_on_threads_or_memory() {
    let image = paint(&squares(600, 700), 2);
    let [one, two] = [engine(1, 64), engine(3, 512)]
        .map(|engine| suggest(&engine, trained(), &[source(&image)], Vec::new(), &SuggestOptions::default()).unwrap());
    assert_eq!(one, two);
}

#[test]
fn every_kind_of_model_and_any_size_of_image_gets_places() {
    let (truth, image) = (squares(200, 300), paint(&squares(200, 300), 1));
    let bayes = learn(&image, &truth, "--preset classic --classifier bayes --quantize image");
    assert_eq!(places(&bayes, &[source(&image)], None, 4).len(), 4);
    for (height, width) in [(1, 1), (1, 300), (5, 3)] {
        let part = image.slice(s![.., ..height, ..width]).to_owned();
        let found = places(trained(), &[source(&part)], None, 4);
        assert!(!found.is_empty() && found.iter().all(|place| place.row < height && place.col < width));
    }
}

/// A picture that repeats over 65536 x 65536 pixels, of which only a band along the diagonal may be valid.
struct Vast {
    info: Info,
    picture: Array3<u8>,
    band: usize,
    pixels_read: AtomicUsize,
}

impl Source for Vast {
    fn info(&self) -> &Info {
        &self.info
    }

    fn read(&self, rect: Rect) -> texseg::Result<Pixels> {
        self.pixels_read.fetch_add(rect.area(), Ordering::Relaxed);
        let at = |row: usize, col: usize| (rect.top + row as isize, rect.left + col as isize);
        let valid = Array2::from_shape_fn((rect.height, rect.width), |(row, col)| {
            let (row, col) = at(row, col);
            u8::from(row.abs_diff(col) < self.band && row.min(col) >= 0 && row.max(col) < 1 << 16)
        });
        let samples = Array3::from_shape_fn((1, rect.height, rect.width), |(_, row, col)| {
            let (row, col) = at(row, col);
            self.picture[(0, row.rem_euclid(288) as usize, col.rem_euclid(288) as usize)]
        });
        Ok(Pixels { samples: Samples::U8(samples), valid: Some(valid) })
    }
}

#[test]
fn a_vast_image_is_only_sampled_even_if_it_is_nearly_all_nodata() {
    for band in [1 << 16, 800] {
        let picture = paint(&squares(288, 288), 2);
        let info = Info { height: 1 << 16, width: 1 << 16, ..source(&picture).info().clone() };
        let image = Vast { info, picture, band, pixels_read: AtomicUsize::new(0) };
        let found = places(trained(), &[&image], None, 20);
        assert!(image.pixels_read.into_inner() < image.info.rect().area() / 20);
        assert!(found.len() == 20 && found.iter().all(|place| place.row.abs_diff(place.col) < band));
        let spacing = least_distance(&Vec::from_iter(found.iter().map(|place| [place.x, place.y])));
        assert!(spacing > band as f64 / 16.0 && spacing > 256.0, "{spacing}");
    }
}

#[test]
fn the_command_gives_full_size_pixels_map_coordinates_and_a_layer() {
    let desk = Desk::new();
    trained().save(texseg::Output::claim(desk.path("model.json"), false, &[]).unwrap()).unwrap();
    let image = paint(&squares(200, 300), 1);
    let fine = Array3::from_shape_fn((1, 600, 900), |(_, row, col)| image[(0, row / 3, col / 3)]);
    desk.put("fine.tif", &fine, &utm(0.5 / 3.0));
    let own = desk.run("suggest image.tif --model model.json --count 5 -o next.gpkg");
    let averaged = desk.run("suggest fine.tif --model model.json --count 5 --resolution 0.5");
    desk.run("suggest image.tif --model model.json --count 5 -o next.csv");
    let table = std::fs::read_to_string(desk.path("next.csv")).unwrap();
    let layer = Layer::open(&desk.path("next.gpkg"), None).unwrap();
    assert_eq!((layer.features().len(), layer.crs.as_ref().unwrap().code()), (5, Some(32633)));
    for (index, feature) in layer.features().iter().enumerate() {
        let (own, averaged) = (&own["places"][index], &averaged["places"][index]);
        let [row, col, x, y] = ["row", "col", "x", "y"].map(|name| own[name].as_f64().unwrap());
        assert_eq!([x, y], [500_000.25 + col / 2.0, 4_999_999.75 - row / 2.0]);
        assert_eq!([&averaged["row"], &averaged["col"]], [3.0 * row + 1.0, 3.0 * col + 1.0]);
        assert!(table.contains(&format!("POINT({x} {y}),{},", index + 1)), "{table}");
        assert_eq!(feature.value(layer.field("reason").unwrap()).to_string(), own["reason"]);
    }

    desk.refuses("suggest image.tif --model model.json --count 0", 2, &["--count", "1000"]);
    desk.refuses("suggest image.tif --model model.json -o next.shp", 2, &[".gpkg"]);
    desk.refuses("suggest image.tif --model model.json -o model.json --overwrite", 1, &["model.json"]);
}

#[test]
fn a_place_is_the_middle_of_its_coarse_pixel_even_if_the_last_one_is_cut_short() {
    let image = paint(&squares(200, 300), 1);
    let model = learn(&image, &squares(200, 300), "--preset classic --classifier bayes --quantize image");
    let fine = Array3::from_shape_fn((1, 797, 1197), |(_, row, col)| image[(0, row / 4, col / 4)]);
    let fine = source(&fine).with_georef(georef("EPSG:32633", [500_000.0, 5_000_000.0], 0.1));
    let mut options = SuggestOptions::default();
    options.segmenting.resolution = texseg::model::Resolution::Metres(0.4);
    let found = suggest(&engine(2, 512), &model, &[fine], Vec::new(), &options).unwrap().places;
    let is_middle = |index: usize, last: usize| index % 4 == 2 || index == last;
    assert_eq!(found.len(), 10);
    assert!(found.iter().all(|place| is_middle(place.row, 796) && is_middle(place.col, 1196)), "{found:?}");
}

#[test]
fn places_keep_apart_across_the_seams_of_tiles() {
    let image = paint(&squares(400, 400), 2);
    let tile = |rect: Rect| {
        let corner = [500_000.0 + rect.left as f64, 5_000_000.0 - rect.top as f64];
        let samples = image.slice(s![.., rect.rows(), rect.cols()]);
        ArraySource::new("tile", samples).unwrap().with_georef(georef("EPSG:32633", corner, 1.0))
    };
    let found = places(trained(), &Vec::from_iter(Rect::of_size(400, 400).tiles(100, 100).map(tile)), None, 30);
    assert!(least_distance(&Vec::from_iter(found.iter().map(|place| [place.x, place.y]))) >= 33.0);
    assert!(found.iter().all(|place| place.x == 500_000.5 + (place.image % 4 * 100 + place.col) as f64));
}

#[test]
fn of_equally_doubtful_ground_that_far_from_the_labels_comes_first() {
    let picture = paint(&Array2::from_shape_fn((288, 288), |(row, col)| ((row / 8 + col / 8) % 2) as u8), 2);
    let georef = georef("EPSG:32633", [500_000.0, 5_000_000.0], 1.0);
    let info = Info { height: 1 << 16, width: 1 << 16, georef, ..source(&picture).info().clone() };
    let image = Vast { info, picture, band: 1 << 16, pixels_read: AtomicUsize::new(0) };
    for labelled_half in [0, 1] {
        // Points on a grid over one half.
        let point = |index: usize| {
            let [x, y] = [index % 4 + 4 * labelled_half, index / 4].map(|step| (4096 + 8192 * step) as f64);
            let geometry = json!({ "type": "Point", "coordinates": [500_000.0 + x, 5_000_000.0 - y] });
            json!({ "type": "Feature", "geometry": geometry, "properties": { "class": 1 + index % 2 } })
        };
        let points = json!({ "type": "FeatureCollection", "features": Vec::from_iter((0..32).map(point)) });
        let mut layer = Layer::from_geojson("points", &points.to_string()).unwrap();
        layer.crs = image.info.georef.crs.clone();
        let options = SuggestOptions { count: 2, ..SuggestOptions::default() };
        let found = suggest(&engine(2, 512), trained(), &[&image], vec![LabelSource::Layer(layer)], &options).unwrap();
        assert!(found.places.iter().all(|place| place.col >> 15 != labelled_half), "{found:?}");
    }
}
