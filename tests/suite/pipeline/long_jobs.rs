//! Kills, full disks, closed pipes and damage in mid-image.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::scene::*;

/// Little memory makes many tiles.
const SEGMENT: &str = "segment large.tif --model model.json -o map.tif --confidence sure.tif --memory 32M --overwrite";
const FEATURES: &str = "features large.tif --set energy --window 9 -o map.tif --memory 40M --overwrite";

fn large() -> Desk {
    let desk = Desk::trained("");
    desk.put("large.tif", &paint(&squares(1500, 1500), 2), &utm(0.5));
    desk
}

#[test]
fn fifty_kills_leave_no_partial_file_and_resume_to_the_same_pixels() {
    let (desk, mut random) = (large(), fastrand::Rng::with_seed(0));
    for (line, kills) in [(SEGMENT, 40), (FEATURES, 10)] {
        let start = Instant::now();
        desk.run(line);
        let (mut span, expected) = (start.elapsed(), desk.values("map.tif"));
        let mut killed = 0;
        while killed < kills {
            fs::write(desk.path("map.tif"), "older").unwrap();
            let mut child = desk.command(line).stdout(Stdio::null()).spawn().unwrap();
            std::thread::sleep(span.mul_f64(random.f64()));
            child.kill().unwrap();
            if child.wait().unwrap().success() {
                span = span.mul_f64(0.8);
            } else {
                killed += 1;
            }
            if fs::read(desk.path("map.tif")).unwrap() != b"older" {
                assert!(desk.values("map.tif") == expected, "a partial file has the output's name");
            }
            desk.run(&format!("{line} --resume"));
            assert!(desk.values("map.tif") == expected);
            assert!(!desk.path("map.tif.texseg-part").exists());
        }
    }
}

/// Runs a command that may write no file past 40 kB.
fn with_full_disk(desk: &Desk, line: &str) {
    let mut shell = Command::new("bash");
    shell.args(["-c", r#"trap '' XFSZ; ulimit -f 40; exec "$@""#, "bash", env!("CARGO_BIN_EXE_texseg")]);
    let output = shell.args(line.split_whitespace()).current_dir(desk.0.path()).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains(".tif") && message.contains("too large"), "{message}");
    assert!(!desk.path("map.tif").exists());
}

#[test]
fn after_a_full_disk_only_the_same_job_resumes() {
    let desk = large();
    with_full_disk(&desk, SEGMENT);
    desk.refuses(&format!("{SEGMENT} --resume --smooth none"), 1, &["map.tif", "changed"]);
    let image = fs::File::options().write(true).open(desk.path("large.tif")).unwrap();
    let modified = image.metadata().unwrap().modified().unwrap();
    image.set_modified(modified + Duration::from_secs(1)).unwrap();
    desk.refuses(&format!("{SEGMENT} --resume"), 1, &["map.tif", "changed"]);
    image.set_modified(modified).unwrap();
    desk.run(&format!("{SEGMENT} --resume"));
    let resumed = desk.values("map.tif");

    fs::remove_file(desk.path("map.tif")).unwrap();
    with_full_disk(&desk, SEGMENT);
    let output = desk.command(&format!("{SEGMENT} --smooth none")).output().unwrap();
    assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains("starting again"));
    assert!(desk.values("map.tif") != resumed);
}

#[test]
fn a_corrupt_tile_is_named_by_its_place_and_the_finished_tiles_stay() {
    let desk = large();
    desk.run("segment large.tif --model model.json -o map.tif --confidence tiled.tif");
    let mut bytes = fs::read(desk.path("tiled.tif")).unwrap();
    let middle = bytes.len() * 2 / 3;
    bytes[middle..middle + 4000].fill(0xAA);
    fs::write(desk.path("tiled.tif"), bytes).unwrap();
    let output =
        desk.command("features tiled.tif --quantize linear --range 0,1 --memory 150M -o out.tif").output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(1) && ["tiled.tif", "row", "column"].iter().all(|word| message.contains(word)),
        "{message}"
    );
    assert!(desk.path("out.tif.texseg-part/journal").exists() && !desk.path("out.tif").exists());
}

#[test]
fn a_closed_pipe_and_a_read_only_folder_are_errors() {
    let desk = Desk::trained("");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = desk.command("inspect model.json").stdout(writer).output().unwrap();
    assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("standard output"));

    // Permissions do not bind root, and another user may not reach the build folder.
    assert!(Command::new("cp").arg(env!("CARGO_BIN_EXE_texseg")).arg(desk.0.path()).status().unwrap().success());
    let mut command = Command::new(desk.path("texseg"));
    if desk.0.path().metadata().unwrap().uid() == 0 {
        command.uid(65_534);
    }
    let permit = |mode| fs::set_permissions(desk.0.path(), fs::Permissions::from_mode(mode)).unwrap();
    permit(0o555);
    let output =
        command.args(["segment", "image.tif", "-m", "model.json", "-o", "map.tif"]).current_dir(desk.0.path()).output();
    permit(0o755);
    let output = output.unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains("map.tif: cannot write"), "{message}");
}
