//! One map for each of several photographs.

use std::fs;

use texseg::geo::Georef;

use super::polygons::QUICK_MODEL;
use super::scene::*;

fn photographs() -> Desk {
    let desk = Desk::trained(QUICK_MODEL);
    fs::create_dir(desk.path("maps")).unwrap();
    for (name, width) in [("a.1.png", 120), ("b.png", 200), ("c.png", 70)] {
        desk.put(name, &paint(&squares(100, width), width as u64), &Georef::default());
    }
    desk
}

#[test]
fn each_photograph_gets_the_map_that_it_would_get_alone() {
    let desk = photographs();
    let batch = desk.run("segment *.png -m model.json -o maps/{}.tif --confidence maps/{}_sure.tif");
    assert_eq!([&batch["maps"][0]["output"], &batch["maps"][2]["image"]], ["maps/a.1.tif", "c.png"]);
    let alone = desk.run("segment b.png -m model.json -o alone.tif --confidence sure.tif");
    assert_eq!(batch["maps"][1]["classes"], alone["classes"]);
    assert_eq!(desk.values("maps/b.tif"), desk.values("alone.tif"));
    assert_eq!(desk.values("maps/b_sure.tif"), desk.values("sure.tif"));
}

#[test]
fn a_damaged_photograph_stops_no_other_and_a_resumed_batch_does_only_the_rest() {
    let (desk, line) = (photographs(), "segment *.png -m model.json -o maps/{}.tif");
    let whole = fs::read(desk.path("b.png")).unwrap();
    fs::write(desk.path("b.png"), &whole[..20]).unwrap();
    let output = desk.command(line).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(1) && message.contains("b.png") && message.contains("1 of the 3"),
        "{message}"
    );
    assert!(desk.path("maps/c.tif").exists() && !desk.path("maps/b.tif").exists());

    fs::write(desk.path("b.png"), whole).unwrap();
    desk.refuses(line, 1, &["already exists"]);
    let resumed = desk.run(&format!("{line} --resume"));
    assert_eq!(resumed["skipped"], serde_json::json!(["a.1.png", "c.png"]));
    assert_eq!(resumed["maps"][0]["image"], "b.png");
}

#[test]
fn names_that_would_lose_a_file_are_refused_before_any_work() {
    let desk = photographs();
    fs::copy(desk.path("b.png"), desk.path("maps/B.png")).unwrap();
    fs::copy(desk.path("image.tif"), desk.path("b.tif")).unwrap();
    for (line, status, words) in [
        ("b.png maps/B.png -o {}_map.tif", 1, &["written twice"][..]),
        ("c.png b.png b.tif -o {}.tif --overwrite", 1, &["b.tif", "never replaced"]),
        ("*.png -o {}_map.tif --preview same.png", 2, &["same.png", "{}"]),
        ("*.png -o missing/{}.tif", 1, &["folder does not exist"]),
        ("*.png -o {}_map.tif --stack", 2, &["--stack"]),
        ("*.png -o map.tif", 1, &["mosaic", "maps/{}.tif"]),
    ] {
        desk.refuses(&format!("segment -m model.json {line}"), status, words);
    }
}
