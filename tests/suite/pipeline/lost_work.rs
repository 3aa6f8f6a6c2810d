//! Finished work survives kills, reruns and disks that lack some operations. strace makes the system calls fail.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use super::scene::*;
use crate::support::needs;

const SEGMENT: &str = "segment image.tif --model model.json -o map.tif --confidence sure.tif --preview map.png";
const RENAMES: &str = "?rename,?renameat,renameat2";

/// Runs a command with these faults, in strace's notation.
fn with_faults(desk: &Desk, faults: &[&str], line: &str) -> Option<Output> {
    let mut strace = Command::new("strace");
    strace.args(["-f", "-o", "/dev/null"]).args(faults.iter().map(|fault| format!("-einject={fault}")));
    strace.arg(env!("CARGO_BIN_EXE_texseg")).args(line.split_whitespace()).current_dir(desk.0.path());
    needs("strace", strace.output().ok())
}

/// Leaves the job with every tile saved, and no output named.
fn kill_before_naming(desk: &Desk) -> Option<()> {
    let killed = with_faults(desk, &[&format!("{RENAMES}:signal=KILL")], SEGMENT)?;
    assert!(!killed.status.success() && !desk.path("map.tif").exists());
    Some(())
}

/// Whether a rerun goes on from the saved tiles. A fresh start would have to delete them, which is made to fail.
fn goes_on(desk: &Desk) -> bool {
    let mut strace = Command::new("strace");
    strace.args([
        "-f",
        "-o",
        "/dev/null",
        "-P",
        "map.tif.texseg-part/journal",
        "-einject=?unlink,unlinkat:signal=KILL",
    ]);
    strace.arg(env!("CARGO_BIN_EXE_texseg")).args(SEGMENT.split_whitespace()).current_dir(desk.0.path());
    strace.output().unwrap();
    let named = desk.path("map.tif").exists();
    for name in
        desk.names().iter().filter(|name| ["map.", "sure."].iter().any(|own| name.to_str().unwrap().starts_with(own)))
    {
        let path = desk.0.path().join(name);
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
    }
    named
}

#[test]
fn the_same_job_goes_on_without_the_flag_even_after_qgis_added_statistics() {
    let desk = Desk::trained("");
    let band = |inner: &str| format!("<PAMDataset>\n<PAMRasterBand band=\"1\">{inner}</PAMRasterBand></PAMDataset>");
    let statistics = r#"<Histograms><HistItem><HistMin>0</HistMin></HistItem></Histograms>
        <Metadata><MDI key="STATISTICS_MEAN">99.5</MDI></Metadata>"#;
    for (before, after, same) in [
        (None, band(statistics), true),
        (
            Some(band("<NoDataValue>7</NoDataValue>")),
            band(&format!("<NoDataValue>7.0E+00</NoDataValue>{statistics}")),
            true,
        ),
        (Some(band("<NoDataValue>7</NoDataValue>")), band("<NoDataValue>8</NoDataValue>"), false),
    ] {
        before.inspect(|xml| fs::write(desk.path("image.tif.aux.xml"), xml).unwrap());
        let Some(()) = kill_before_naming(&desk) else { return };
        fs::write(desk.path("image.tif.aux.xml"), &after).unwrap();
        assert_eq!(goes_on(&desk), same, "{after}");
    }
}

#[test]
fn a_kill_between_any_two_renames_is_resumed_without_overwrite() {
    let desk = Desk::trained("");
    let outputs = ["map.tif", "map.tif.aux.xml", "map.qml", "sure.tif", "map.png"];
    desk.run(SEGMENT);
    let (expected, names) = (outputs.map(|name| fs::read(desk.path(name)).unwrap()), desk.names());
    for rename in 1..=outputs.len() {
        outputs.iter().for_each(|name| fs::remove_file(desk.path(name)).unwrap());
        let Some(killed) = with_faults(&desk, &[&format!("{RENAMES}:signal=KILL:when={rename}")], SEGMENT) else {
            return;
        };
        assert!(!killed.status.success());
        if rename == outputs.len() {
            desk.refuses(&format!("{SEGMENT} --smooth none"), 1, &["already exists"]);
        }
        desk.run(&format!("{SEGMENT} --resume"));
        assert!(outputs.map(|name| fs::read(desk.path(name)).unwrap()) == expected);
        assert_eq!(desk.names(), names);
    }
}

#[test]
fn segmenting_to_polygons_goes_on_from_its_tiles_after_a_kill_at_either_rename() {
    let (desk, line) = (Desk::trained(super::polygons::QUICK_MODEL), "segment image.tif -m model.json -o map.gpkg");
    for when in 1..=2 {
        let Some(killed) = with_faults(&desk, &[&format!("{RENAMES}:signal=KILL:when={when}")], line) else { return };
        assert!(!killed.status.success() && desk.path("map.gpkg.texseg-part/journal").exists());
    }
    desk.run(&format!("{line} --resume --min-area 9px"));
    assert!(desk.run("evaluate labels.tif --labels map.gpkg --field code")["accuracy"].as_f64() > Some(0.8));
    assert!(!desk.path("map.gpkg.texseg-part").exists());
}

#[test]
fn outputs_appear_on_a_disk_without_sync_links_locks_or_modes() {
    let desk = Desk::trained("");
    for error in ["EOPNOTSUPP", "EINVAL", "ENOSYS"] {
        let lacking = format!("fsync,fdatasync,?link,linkat,?chmod,fchmodat,?chown,fchownat:error={error}");
        let line = format!("{SEGMENT} --overwrite");
        let Some(run) = with_faults(&desk, &[&lacking, "flock:error=ENOLCK"], &line) else { return };
        assert!(run.status.success() && desk.path("map.tif").exists(), "{}", String::from_utf8_lossy(&run.stderr));
    }
    let failed = with_faults(&desk, &["fdatasync:error=EIO"], "inspect model.json --report model.html").unwrap();
    assert!(!failed.status.success() && !desk.path("model.html").exists());
}

#[test]
fn a_model_that_cannot_be_renamed_is_kept() {
    let desk = Desk::new();
    let line = "train image.tif --labels labels.tif -o model.json";
    let Some(run) = with_faults(&desk, &[&format!("{RENAMES}:error=EACCES")], line) else { return };
    assert!(String::from_utf8_lossy(&run.stderr).contains("kept as model.json.texseg-part/output"));
    desk.run("inspect model.json.texseg-part/output");
}

#[test]
fn a_replaced_file_keeps_its_mode() {
    let desk = Desk::trained("");
    desk.run(SEGMENT);
    fs::remove_file(desk.path("map.tif.aux.xml")).unwrap();
    for (name, mode) in [("map.tif", 0o600), ("map.png", 0o664)] {
        fs::set_permissions(desk.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }
    desk.run(&format!("{SEGMENT} --overwrite"));
    let mode = |name| desk.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(["map.tif", "map.tif.aux.xml", "map.png"].map(mode), [0o600, 0o600, 0o664]);
}
