//! Labels and projections against GDAL and PROJ.

use std::path::Path;

use ndarray::Array2;

use texseg::raster::{Image, Info, OpenOptions, Source};

use super::desk::*;
use crate::support::shared_data;

/// Prints each pixel's class as GDAL burns it, numbered in the order of the names, with -1 for none or for two.
/// Then saves the layer in other systems and formats.
const BURN: &str = r#"
import sys, geopandas, numpy, rasterio, rasterio.features
image, layer, field = rasterio.open(sys.argv[1]), geopandas.read_file(sys.argv[2]), sys.argv[3]
names = sorted(set(layer[field]), key=str.lower)
shapes = [layer[layer[field] == name].geometry for name in names]
masks = numpy.array([rasterio.features.rasterize(each, image.shape, transform=image.transform) for each in shapes])
print(*numpy.where(masks.sum(0) == 1, masks.argmax(0) + 1, -1).ravel())
layer = layer[[field, "geometry"]]
for code, name in [(4326, "a.geojson"), (4326, "a.shp"), (3857, "b.shp.zip"), (3857, "a.gpkg")][: int(sys.argv[4])]:
    layer.to_crs(code).to_file(name)
layer.to_crs(4326).to_file("a.csv", GEOMETRY="AS_WKT")
"#;

fn info(path: &Path) -> Info {
    Image::open(&[path.to_owned()], &OpenOptions::default()).unwrap().info().clone()
}

fn array(text: &str, image: &Info) -> Array2<i64> {
    let values = text.split_whitespace().map(|value| value.parse().unwrap()).collect();
    Array2::from_shape_vec((image.height, image.width), values).unwrap()
}

fn differing(ours: &Array2<i64>, theirs: &Array2<i64>) -> usize {
    ours.iter().zip(theirs).filter(|(ours, theirs)| ours != theirs).count()
}

#[test]
fn real_layers_equal_gdals_in_every_format() {
    let baker_lake = "new-brunswick/BakerLake_2017_clipped.gpkg";
    for (image, layer, field) in [
        ("new-brunswick/23322E759967N_clipped_1m_1of2.tif", baker_lake, "Niveau_3"),
        ("new-brunswick/23322E759967N_clipped_1m_2of2.tif", baker_lake, "Niveau_3"),
        ("deadwood-finland/R70C21.tif", "deadwood-finland/R70C21.shp", "label"),
        ("naip-river/river_subset.tif", "naip-river/training_data.shp", "label"),
    ] {
        let (Some(image), Some(layer), desk) = (shared_data(image), shared_data(layer), Desk::new()) else { return };
        let Some(burnt) = desk.python(BURN, &[&image, &layer, field.as_ref(), "4".as_ref()]) else { return };
        let (image, ours) =
            (info(&image), |path: &Path, image: &Info| codes(&desk.open(path, image, Some(field)).unwrap(), 0, image));
        let expected = array(&burnt, &image);
        assert_eq!(differing(&ours(&layer, &image), &expected), 0, "{layer:?}");
        let labelled = expected.iter().filter(|&&code| code > 0).count();
        for name in ["a.geojson", "a.shp", "b.shp.zip", "a.gpkg", "a.csv"] {
            let wrong = differing(&ours(&desk.path(name), &image), &expected);
            assert!(wrong * 200 < labelled, "{layer:?} as {name}: {wrong} of {labelled}");
        }
    }
}

#[test]
fn random_shapes_equal_gdals_even_on_ties() {
    let script = r#"
import geopandas, numpy, rasterio, shapely
random = numpy.random.default_rng(5)
grid = rasterio.Affine(2, 0, 5e5, 0, -2, 6e6)
rasterio.open("scene.tif", "w", "GTiff", 400, 400, 1, "EPSG:32633", grid, "uint8").close()
def vertices(centre, count, snap):
    pixels = centre + random.uniform(-12, 12, (count, 2))
    return [grid * tuple(pixel) for pixel in (numpy.round(pixels * 2) / 2 if snap else pixels)]
def shape(i):
    centre, snap = random.uniform(0, 400, 2), i % 2
    hull = lambda: shapely.MultiPoint(vertices(centre, 9, snap)).convex_hull
    box = shapely.MultiPoint(vertices(centre, 5, snap)).envelope
    holed = box.difference(box.buffer(-4, join_style="mitre"))
    line, points = shapely.LineString(vertices(centre, 4, snap)), shapely.MultiPoint(vertices(centre, 3, snap))
    both = shapely.GeometryCollection([hull(), line])
    return [hull(), box.reverse(), holed, shapely.MultiPolygon([hull(), hull()]), line, points, both][i % 7]
layer = geopandas.GeoDataFrame({"c": list("abc") * 100}, geometry=[shape(i) for i in range(300)], crs=32633)
layer.to_file("shapes.gpkg")
"#;
    let desk = Desk::new();
    let Some(_) = desk.python(script, &[]) else { return };
    let burnt = desk.python(BURN, &["scene.tif", "shapes.gpkg", "c", "0"].map(Path::new)).unwrap();
    let image = info(&desk.path("scene.tif"));
    let ours = codes(&desk.open(&desk.path("shapes.gpkg"), &image, None).unwrap(), 0, &image);
    assert_eq!(differing(&ours, &array(&burnt, &image)), 0);
}

#[test]
fn a_mask_in_another_projection_equals_gdals_warp() {
    let script = r#"
import numpy, rasterio, rasterio.vrt
rows, cols = numpy.mgrid[:300, :300]
grid = rasterio.Affine(2e-5, 2e-6, 15.0, 1e-6, -1e-5, 54.148)
with rasterio.open("mask.tif", "w", "GTiff", 300, 300, 1, "EPSG:4326", grid, "int16", -1) as mask:
    mask.write((rows // 7 + cols // 5) % 9 * 300, 1)
grid = rasterio.Affine(2, 0, 5e5, 0, -2, 6e6)
view = dict(crs="EPSG:32633", transform=grid, width=250, height=200, tolerance=1e-9)
print(*rasterio.vrt.WarpedVRT(rasterio.open("mask.tif"), **view).read(1).ravel())
"#;
    let (desk, image) = (Desk::new(), placed(200, 250, 2.0));
    let Some(warped) = desk.python(script, &[]) else { return };
    let ours = codes(&desk.open(&desk.path("mask.tif"), &image, None).unwrap(), 0, &image);
    let wrong = differing(&ours, &array(&warped, &image));
    assert!(wrong < 25, "{wrong}");
}
