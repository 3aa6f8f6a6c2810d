//! Layers read, written back and damaged.

use std::path::{Path, PathBuf};

use texseg::Output;
use texseg::vector::{Layer, Value};

use super::desk::*;

/// The same three stands, the second with no geometry. The archive holds GDAL's shapefile, in Windows-1252.
fn fixture(extension: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/stands").with_extension(extension)
}

fn unzipped(desk: &Desk) -> PathBuf {
    zip::ZipArchive::new(std::fs::File::open(fixture("zip")).unwrap()).unwrap().extract(desk.path("")).unwrap();
    desk.path("stands.shp")
}

fn write(layer: &Layer, path: PathBuf) -> texseg::Result<PathBuf> {
    layer.write(Output::claim(&path, true, layer.files())?).map(|()| path)
}

fn column(layer: &Layer, name: &str) -> Vec<String> {
    layer.features().iter().map(|feature| feature.value(layer.field(name).unwrap()).to_string()).collect()
}

/// The pixels that each stand has on its own.
fn pixels(layer: &Layer, desk: &Desk) -> Vec<(usize, u8)> {
    let image = placed(20, 20, 1.0);
    let placed = layer.place(&[&image], &desk.engine).unwrap();
    placed[0].outlines.iter().map(|(index, outline)| (*index, outline.mask(image.rect()).sum())).collect()
}

#[test]
fn every_format_keeps_attributes_and_geometry() {
    let desk = Desk::new();
    for source in [fixture("geojson"), fixture("zip"), unzipped(&desk)] {
        let mut layer = Layer::open(&source, None).unwrap();
        assert_eq!(layer.add_column("Class", [1, 2, 3].map(Value::Integer)).unwrap(), "Class_2");
        layer.add_column("x\"); DROP TABLE out; --", [Value::Boolean(true)]).unwrap();
        layer.add_column("fid", [Value::Text("a".into())]).unwrap();
        for name in ["out.geojson", "out.gpkg", "out.csv"] {
            let back = Layer::open(&write(&layer, desk.path(name)).unwrap(), None).unwrap();
            let formula = if name == "out.csv" { "'=1+1" } else { "=1+1" };
            assert_eq!(column(&back, "class"), ["forêt", formula, "it's \"bog\"; --"]);
            assert_eq!(column(&back, "serial"), ["9007199254740993", "-2", "3"]);
            assert_eq!(column(&back, "area"), ["1.5", "", "-2"]);
            assert_eq!(column(&back, "seen"), ["2024-05-06", "", ""]);
            assert_eq!(column(&back, "Class_2"), ["1", "2", "3"]);
            assert_eq!(column(&back, "x\"); DROP TABLE out; --"), ["true", "", ""]);
            assert_eq!(column(&back, "fid"), ["a", "", ""]);
            assert_eq!(pixels(&back, &desk), [(0, 96), (2, 40)], "{name}");
        }
    }
}

#[test]
fn gdal_reads_what_is_written() {
    let desk = Desk::new();
    let layer = Layer::open(&fixture("zip"), None).unwrap();
    let written = ["out.gpkg", "out.geojson", "out.csv"].map(|name| write(&layer, desk.path(name)).unwrap());
    let script = r#"
import sys, warnings, geopandas, shapely
warnings.simplefilter("error", RuntimeWarning)
source, *outputs = [geopandas.read_file(path) for path in sys.argv[1:]]
assert [layer.crs and layer.crs.to_2d().to_epsg() for layer in outputs] == [32633, 4326, None]
assert outputs[1].geometry[0].exterior.is_ccw and not outputs[1].geometry[0].interiors[0].is_ccw
for layer in outputs:
    shapes = (layer.to_crs(source.crs) if layer.crs else layer).geometry
    assert shapes[1] is None and shapes[0].has_z and int(layer.serial[0]) == 2**53 + 1
    assert all(shapely.hausdorff_distance(shapes[i], source.geometry[i]) < 1e-3 for i in (0, 2))
    assert [layer["class"][i] for i in (0, 2)] == [source["class"][i] for i in (0, 2)]
"#;
    desk.python(script, &[&fixture("geojson"), &written[0], &written[1], &written[2]]);
}

#[test]
fn a_geopackage_with_other_layers_is_never_replaced() {
    let desk = Desk::new();
    let layer = Layer::open(&fixture("geojson"), None).unwrap();
    let survey = desk.path("survey.gpkg");
    std::fs::rename(write(&layer, desk.path("roads.gpkg")).unwrap(), &survey).unwrap();
    let before = std::fs::read(&survey).unwrap();
    assert_fails(write(&layer, survey.clone()), &["survey.gpkg", "other layers (roads)"]);
    assert_eq!(std::fs::read(&survey).unwrap(), before);
    assert_fails(Layer::open(&survey, Some("rivers")), &["no layer \"rivers\"", "roads"]);
    assert_fails(write(&layer, desk.path("out.shp")), &[".geojson, .gpkg or .csv"]);
}

#[test]
fn a_deleted_row_takes_its_shape_with_it() {
    let desk = Desk::new();
    let path = unzipped(&desk);
    let mut table = std::fs::read(path.with_extension("dbf")).unwrap();
    let first_row = usize::from(u16::from_le_bytes([table[8], table[9]]));
    table[first_row] = b'*';
    desk.write("stands.dbf", table);
    std::fs::remove_file(path.with_extension("shx")).unwrap();
    let layer = Layer::open(&path, None).unwrap();
    assert_eq!(
        (column(&layer, "serial"), pixels(&layer, &desk)),
        (vec!["-2".to_owned(), "3".to_owned()], vec![(1, 40)])
    );
    assert_eq!(layer.files().len(), 4);
}

#[test]
fn damaged_layers_give_labels_or_a_message() {
    let (desk, image, mut random) = (Desk::new(), placed(20, 20, 1.0), fastrand::Rng::with_seed(7));
    let layer = Layer::open(&unzipped(&desk), None).unwrap();
    let mut files: Vec<PathBuf> = layer.files().to_vec();
    files.extend(["a.gpkg", "a.csv"].map(|name| write(&layer, desk.path(name)).unwrap()));
    files
        .extend(["zip", "geojson"].map(|kind| desk.write(&format!("a.{kind}"), std::fs::read(fixture(kind)).unwrap())));
    let (mut read, mut refused) = (0, 0);
    for file in files.iter().cycle().take(1_800) {
        let whole = std::fs::read(file).unwrap();
        let mut damaged = whole.clone();
        // Most of a GeoPackage is padding.
        let used: Vec<usize> = (0..whole.len()).filter(|&at| whole.len() < 10_000 || whole[at] != 0).collect();
        for at in (0..random.usize(1..4)).map(|_| used[random.usize(..used.len())]).collect::<Vec<_>>() {
            damaged[at] = [0, 0x7F, 0xFF, b'9', random.u8(..)][random.usize(..5)];
        }
        damaged.truncate(if random.u8(..4) == 0 { random.usize(..whole.len()) } else { whole.len() });
        std::fs::write(file, damaged).unwrap();
        let path = if Layer::is_vector(file) { file.clone() } else { file.with_extension("shp") };
        match desk.open(&path, &image, Some("class")) {
            Ok(labels) => read += usize::from(codes(&labels, 0, &image).iter().any(|&code| code > 0)),
            Err(error) => refused += usize::from(error.to_string().starts_with(path.to_str().unwrap())),
        }
        std::fs::write(file, whole).unwrap();
    }
    assert!(read > 300 && refused > 300 && read + refused > 1_750, "{read} read, {refused} refused");
}

#[test]
fn a_csv_keeps_its_geometry_beside_a_field_named_wkt() {
    let (desk, mut layer) = (Desk::new(), Layer::open(&fixture("geojson"), None).unwrap());
    layer.add_column("wkt", [Value::Text("a note".into())]).unwrap();
    let back = Layer::open(&write(&layer, desk.path("out.csv")).unwrap(), None).unwrap();
    assert_eq!(
        (column(&back, "WKT_2")[0].as_str(), &back.features()[0].geometry),
        ("a note", &layer.features()[0].geometry)
    );
    for name in ["out.tsv", "out.geojsonl"] {
        assert_fails(write(&layer, desk.path(name)), &[name, "must end in"]);
    }
}

#[test]
fn degrees_in_a_csv_take_their_datum_from_a_prj() {
    let desk = Desk::new();
    let points = desk.write("points.csv", "lon,lat,class\n-66,46,pine\n");
    for (stated, expected) in [(4267, 4267), (32619, 4326)] {
        desk.write("points.prj", texseg::geo::Crs::Epsg(stated).text().unwrap());
        assert_eq!(Layer::open(&points, None).unwrap().crs.unwrap().code(), Some(expected));
    }
    desk.write("points.prj", "Projection GEOGRAPHIC");
    assert_fails(Layer::open(&points, None), &["points.csv", ".prj", "unknown projection"]);
}

#[test]
fn an_empty_layer_among_several_needs_no_field() {
    let (desk, image) = (Desk::new(), placed(20, 20, 1.0));
    let layers = [fixture("geojson"), desk.write("empty.geojson", collection("", &[]))];
    let options = texseg::labels::LabelOptions { field: Some("class".into()), ..Default::default() };
    let labels = texseg::labels::Labels::open(&desk.engine, &layers, &[&image; 2], &options).unwrap();
    assert!(!labels.objects(0).is_empty() && labels.objects(1).is_empty());
}
