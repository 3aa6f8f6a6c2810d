//! What tests share: the command, and the optional things that some of them need.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Passes `found` through. Where it is missing, CI fails and any other run says what it skips.
pub fn needs<T>(what: &str, found: Option<T>) -> Option<T> {
    if found.is_none() {
        assert!(std::env::var_os("CI").is_none(), "CI needs {what}");
        // Not `eprintln!`, which the test harness would hide.
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        std::io::stderr().write_all(format!("SKIPPED {test}: it needs {what}\n").as_bytes()).unwrap();
    }
    found
}

/// A path in the folder of real images: `TEXSEG_DATA`, or `shared/data` beside the checkout.
pub fn shared_data(path: &str) -> Option<PathBuf> {
    let beside = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    let folder = std::env::var_os("TEXSEG_DATA").map_or(beside, PathBuf::from);
    needs("the folder of real images (TEXSEG_DATA)", folder.is_dir().then(|| folder.join(path)))
}

/// A Python that has the reference libraries, named by `TEXSEG_PYTHON`.
pub fn python() -> Option<Command> {
    needs("a Python with the reference libraries (TEXSEG_PYTHON)", std::env::var_os("TEXSEG_PYTHON").map(Command::new))
}

/// The command under test.
pub fn texseg() -> assert_cmd::Command {
    assert_cmd::Command::new(env!("CARGO_BIN_EXE_texseg"))
}

/// The system's Python, where it has QGIS's bindings, set to run without a screen.
pub fn qgis_python() -> Option<Command> {
    let python = || Command::new("/usr/bin/python3");
    let has_qgis = python().args(["-c", "import qgis.core"]).output().is_ok_and(|output| output.status.success());
    let mut python = needs("QGIS's Python bindings (python3-qgis)", has_qgis.then(python))?;
    python.env("QT_QPA_PLATFORM", "offscreen");
    Some(python)
}
