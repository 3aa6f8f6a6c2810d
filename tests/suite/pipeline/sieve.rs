//! The sieve against a naive one that labels the whole map again after every merge.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use ndarray::{Array2, Axis};
use texseg::labels::ClassRaster;
use texseg::polygons::{Area, PolygonOptions, polygons};
use texseg::raster::ArraySource;
use texseg::{NO_CLASS, Output};

use super::scene::{Desk, engine};

type Pixel = (usize, usize);

fn neighbours(map: &Array2<u8>, (row, col): Pixel) -> impl Iterator<Item = Pixel> {
    let around = [(row.wrapping_sub(1), col), (row + 1, col), (row, col.wrapping_sub(1)), (row, col + 1)];
    around.into_iter().filter(|&pixel| map.get(pixel).is_some_and(|&class| class != NO_CLASS))
}

/// The pixels of each patch, in the order in which the patches start, and the patch of each pixel.
fn patches(map: &Array2<u8>) -> (Vec<Vec<Pixel>>, Array2<Option<usize>>) {
    let (mut patches, mut labels) = (Vec::new(), Array2::default(map.dim()));
    for (seed, &class) in map.indexed_iter().filter(|(_, class)| **class != NO_CLASS) {
        let (mut pixels, mut waiting) = (Vec::new(), vec![seed]);
        while let Some(pixel) = waiting.pop() {
            if map[pixel] == class && Option::is_none(&labels[pixel]) {
                labels[pixel] = Some(patches.len());
                pixels.push(pixel);
                waiting.extend(neighbours(map, pixel));
            }
        }
        patches.extend((!pixels.is_empty()).then_some(pixels));
    }
    (patches, labels)
}

fn naive_sieve(mut map: Array2<u8>, min_area: usize) -> Array2<u8> {
    loop {
        let (patches, labels) = patches(&map);
        let mut small = Vec::from_iter((0..patches.len()).filter(|&patch| patches[patch].len() < min_area));
        small.sort_by_key(|&patch| patches[patch].len());
        let merge = small.into_iter().find_map(|patch| {
            let mut borders = BTreeMap::<usize, usize>::new();
            let touched =
                patches[patch].iter().flat_map(|&pixel| neighbours(&map, pixel)).flat_map(|pixel| labels[pixel]);
            touched.filter(|&other| other != patch).for_each(|other| *borders.entry(other).or_default() += 1);
            let longest =
                borders.into_iter().max_by_key(|&(other, length)| (length, patches[other].len(), Reverse(other)));
            longest.map(|(other, _)| (patch, map[patches[other][0]]))
        });
        let Some((patch, class)) = merge else { return map };
        patches[patch].iter().for_each(|&pixel| map[pixel] = class);
    }
}

#[test]
fn the_sieve_equals_the_naive_one() {
    let (desk, engine, mut random) = (Desk::new(), engine(1, 512), fastrand::Rng::with_seed(1));
    for _ in 0..100 {
        let (classes, nodata, min_area) = (random.u8(2..6), random.f32() * 0.4, random.usize(..30));
        let mut map = Array2::from_shape_fn((random.usize(1..25), random.usize(1..25)), |_| random.u8(..classes));
        map.iter_mut().skip(1).filter(|_| random.f32() < nodata).for_each(|class| *class = NO_CLASS);
        let mut raster = ClassRaster::new(Arc::new(ArraySource::new("map", map.clone().insert_axis(Axis(0))).unwrap()));
        raster.legend.nodata = Some(NO_CLASS.into());
        let options = PolygonOptions { min_area: Some(Area::Pixels(min_area as f64)), simplify: None };
        let output = Output::claim(desk.path("sieved.tif"), true, &[]).unwrap();
        let summary = polygons(&engine, &raster, &options, output).unwrap();
        let expected = naive_sieve(map.clone(), min_area);
        assert_eq!(summary.polygons, patches(&expected).0.len() as u64);
        assert_eq!(
            desk.values("sieved.tif"),
            expected.mapv(f64::from).insert_axis(Axis(0)),
            "{min_area} pixels in\n{map}"
        );
    }
}

#[test]
fn areas_parse_with_their_units() {
    for (text, area) in [
        ("0.5ha", Area::Hectares(0.5)),
        ("200 m²", Area::Hectares(0.02)),
        ("2km2", Area::Hectares(200.0)),
        ("50PX", Area::Pixels(50.0)),
    ] {
        assert_eq!(text.parse::<Area>().unwrap(), area);
    }
    assert!(["50", "ha", "3 acres"].iter().all(|text| text.parse::<Area>().is_err()));
}
