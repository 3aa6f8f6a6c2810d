//! File names as users type them: extensions, wildcards and control characters.

use std::fs;

use super::scene::*;

#[test]
fn an_output_that_is_named_as_another_format_is_refused() {
    let desk = Desk::trained("");
    for (line, extension) in [
        ("segment image.tif -m model.json -o map.shp", ".tif, or for polygons in .gpkg"),
        ("segment image.tif -m model.json -o map.PNG", ".tif"),
        ("segment image.tif -m model.json -o map.tif --confidence sure.jpg", ".tif"),
        ("segment image.tif -m model.json -o map.tif --preview small.tif", ".png"),
        ("features image.tif -o features.csv", ".tif"),
        ("train image.tif --labels labels.tif -o model.gpkg", ".json"),
        ("inspect model.json --report model.pdf", ".html"),
        ("evaluate labels.tif --labels labels.tif --report scores.csv", ".html"),
    ] {
        desk.refuses(line, 1, &[&format!("end its name in {extension}")]);
    }
    for name in ["map.TIFF", "map", "map.v2"] {
        desk.run(&format!("segment image.tif -m model.json -o {name}"));
    }
}

#[test]
fn wildcards_are_expanded_where_no_shell_did() {
    let desk = Desk::trained("");
    fs::create_dir(desk.path("tiles[1]")).unwrap();
    for (name, left) in [("a.tif", 0.0), ("b.tif", 150.0)] {
        let place = georef("EPSG:32633", [500_000.0 + left, 5_000_000.0], 0.5);
        desk.put(&format!("tiles[1]/{name}"), &paint(&squares(200, 300), 1), &place);
    }
    fs::write(desk.path("tiles[1]/._a.tif"), "macOS keeps a file's attributes in one like this").unwrap();
    assert_eq!(desk.run("segment tiles[1]/*.tif -m model.json -o map.tif")["width"], 600);
    desk.run("train imag?.tif --labels lab*.tif -o again.json");
    assert_eq!(desk.run("evaluate lab*.tif --labels ?abels.tif")["accuracy"], 1.0);
    desk.refuses("segment *.jpg -m model.json -o none.tif", 1, &["*.jpg", "no file matches"]);
}

#[cfg(unix)]
#[test]
fn control_characters_in_names_never_reach_the_terminal() {
    let desk = Desk::trained("");
    let name = "a\u{1b}[2J\u{9b}31m\u{202e}\u{7}";
    for line in [
        format!("segment {name}.tif -m model.json -o map.tif"),
        format!("segment image.tif -m model.json -o {name}.tif"),
        format!("train image.tif --labels labels.tif -o {name}.json --json"),
        format!("inspect model.json {name}"),
    ] {
        let output = desk.command(&line).env("CLICOLOR_FORCE", "1").output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(text.contains("31m") && !text.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\u{7}']), "{text:?}");
    }
}
