//! The colours of classes, and QGIS styles.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};
use texseg::Class;

use super::polygons::QUICK_MODEL;
use super::scene::*;
use crate::support::qgis_python;

/// Writes `name`, a layer with a polygon on each of the desk's first three squares.
pub fn outline(desk: &Desk, name: &str, covers: [&str; 3]) {
    let feature = |(index, cover): (usize, &&str)| {
        let (left, right) = (500_004 + 48 * index, 500_044 + 48 * index);
        let ring = [[left, 4_999_956], [right, 4_999_956], [right, 4_999_996], [left, 4_999_996], [left, 4_999_956]];
        let properties = json!({"cover": cover, "code": 10 * (index + 1)});
        json!({"type": "Feature", "properties": properties, "geometry": {"type": "Polygon", "coordinates": [ring]}})
    };
    let (features, crs) = (Vec::from_iter(covers.iter().enumerate().map(feature)), json!({"name": "EPSG:32633"}));
    let layer = json!({"type": "FeatureCollection", "crs": {"type": "name", "properties": crs}, "features": features});
    fs::write(desk.path(name), layer.to_string()).unwrap();
}

fn colours(result: &Value) -> Vec<[u8; 3]> {
    let classes: Vec<Class> = serde_json::from_value(result["classes"].clone()).unwrap();
    classes.iter().map(|class| class.colour).collect()
}

fn defaults(names: &[&str]) -> Vec<[u8; 3]> {
    Class::numbered(names.iter().map(|name| name.to_string())).iter().map(|class| class.colour).collect()
}

fn strongest_channel(colour: [u8; 3]) -> &'static str {
    ["red", "green", "blue"][(0..3).max_by_key(|&channel| colour[channel]).unwrap()]
}

#[test]
fn plain_names_get_fitting_colours() {
    let names = ["a", "b", "Buildings", "dead trees", "deep_water", "Eau", "Forêt", "water meadow"];
    let hues = Vec::from_iter(defaults(&names)[2..].iter().copied().map(strongest_channel));
    assert_eq!(hues, ["red", "red", "blue", "blue", "green", "green"]);
    assert_eq!(defaults(&["non-forest"]), defaults(&["other"]));
    // A word inside another means nothing, and names that say nothing keep the usual sequence.
    assert_eq!(defaults(&["season", "1", "2"]), [0, 1, 2].map(Class::default_colour));
}

#[test]
fn only_two_classes_are_green_and_the_others_leave_blue_to_water() {
    let colours = defaults(&["conifers", "meadow", "oaks", "orchard", "water"]);
    assert_eq!(colours.iter().filter(|&&colour| strongest_channel(colour) == "green").count(), 2);
    assert_eq!(colours[4], defaults(&["water"])[0]);
}

#[test]
fn default_colours_stay_distinct_however_alike_the_names() {
    let names = Vec::from_iter((0..254).map(|number| format!("water {number}")));
    let colours = defaults(&Vec::from_iter(names.iter().map(String::as_str)));
    assert_eq!(BTreeSet::from_iter(&colours).len(), 254);
    for (index, a) in colours[..20].iter().enumerate() {
        assert!(colours[..index].iter().all(|b| (0..3).any(|channel| a[channel].abs_diff(b[channel]) >= 25)));
    }
}

#[test]
fn colours_are_set_in_training_or_for_one_map() {
    let desk = Desk::new();
    outline(&desk, "drawn.geojson", ["oak, ash", "road", "water"]);
    let train = format!("train image.tif --labels drawn.geojson --field cover -o model.json {QUICK_MODEL}");
    desk.refuses(&format!("{train} --colours lake=blue"), 2, &["--colours", "\"lake\"", "road, water"]);
    desk.refuses(&format!("{train} --colours water=#12"), 2, &["\"#12\" is not a colour"]);
    desk.refuses(&format!("{train} --colours blue"), 2, &["CLASS=COLOUR"]);
    // The road takes water's usual colour, so water gets another blue.
    let trained = colours(&desk.run(&format!("{train} --colours 1=olive --colors ROAD=#3c78c3")));
    assert_eq!(trained[..2], [[128, 128, 0], [0x3C, 0x78, 0xC3]]);
    assert!(trained[2] != trained[1] && strongest_channel(trained[2]) == "blue");

    let line = "segment image.tif -m model.json -o map.tif --colours";
    assert!(desk.command(line).arg("oak, ash=#f00, water=white").output().unwrap().status.success());
    assert_eq!(colours(&desk.run("polygons map.tif -o map.gpkg")), [[255, 0, 0], trained[1], [255; 3]]);
}

#[test]
fn a_named_code_is_still_known_by_its_code() {
    let desk = Desk::new();
    outline(&desk, "drawn.geojson", ["oak", "road", "water"]);
    let style = r#"<qgis><renderer-v2 type="categorizedSymbol" attr="code"><categories>
        <category value="10" label="oak" symbol="0"/><category value="20" label="road" symbol="0"/>
        <category value="30" label="water" symbol="0"/></categories><symbols>
        <symbol name="0"><layer><prop k="color" v="1,2,3,255"/></layer></symbol></symbols></renderer-v2></qgis>"#;
    fs::write(desk.path("drawn.qml"), style).unwrap();
    let labels = "--labels drawn.geojson --field code --background 20";
    let trained = desk.run(&format!("train image.tif {labels} -o model.json {QUICK_MODEL}"));
    desk.run("segment image.tif -m model.json -o map.tif");
    for result in [trained, desk.run(&format!("evaluate map.tif {labels}"))] {
        let classes: Vec<Class> = serde_json::from_value(result["classes"].clone()).unwrap();
        let found = Vec::from_iter(classes.iter().map(|class| (class.code, &*class.name)));
        assert_eq!(found, [(10, "oak"), (20, "road"), (30, "water")]);
    }
}

#[test]
fn styles_of_old_and_new_qgis_versions_give_colours() {
    let desk = Desk::new();
    outline(&desk, "drawn.geojson", ["a", "b", "water"]);
    let train = format!("train image.tif --labels drawn.geojson --field cover -o m.json --overwrite {QUICK_MODEL}");
    let style = r#"<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
        <qgis><renderer-v2 type="categorizedSymbol" attr="&quot;cover&quot;"><categories>
        <category value="a" symbol="0"/><category value="B" symbol="1"/><category value="" symbol="0"/></categories><symbols>
        <symbol name="0"><layer><prop k="color" v="1,2,3,255"/></layer></symbol>
        <symbol name="1"><layer><Option type="Map"><Option name="color" value="255,0,51,128,rgb:1,0,0.2,0.5"/></Option></layer>
        </symbol></symbols></renderer-v2></qgis>"#;
    fs::write(desk.path("drawn.qml"), style).unwrap();
    assert_eq!(colours(&desk.run(&train)), [[1, 2, 3], [255, 0, 51], defaults(&["water"])[0]]);
    fs::write(desk.path("drawn.qml"), &style[..300]).unwrap();
    assert_eq!(colours(&desk.run(&train)), defaults(&["a", "b", "water"]));
}

#[test]
fn a_style_file_never_replaces_a_users_or_restyles_an_input() {
    let desk = Desk::trained(QUICK_MODEL);
    let style = |name| fs::read_to_string(desk.path(name)).ok();
    fs::write(desk.path("mine.qml"), "<qgis/>").unwrap();
    desk.run("segment image.tif -m model.json -o mine.tif --overwrite");
    assert_eq!(style("mine.qml").unwrap(), "<qgis/>");
    desk.run("segment ./image.tif -m model.json -o image.geojson");
    assert_eq!(style("image.qml"), None);

    desk.run("segment image.tif -m model.json -o map.tif");
    assert_eq!(style("map.qml").unwrap().matches("<paletteEntry").count(), 3);
    desk.run("features image.tif -o map.tif --overwrite --set energy --window 5");
    assert_eq!(style("map.qml"), None);
}

#[test]
fn qgis_loads_our_styles_and_we_read_those_that_it_saves() {
    let Some(mut python) = qgis_python() else { return };
    let desk = Desk::new();
    outline(&desk, "drawn.geojson", ["<a> & \"b\"", "forêt", "water"]);
    python.args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/pipeline/styles.py"), env!("CARGO_BIN_EXE_texseg")]);
    let output = python.args(QUICK_MODEL.split(' ')).current_dir(&desk.0).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
