//! The compiled half of the Python package: it converts arguments and results, and nothing else.

mod dataset;
mod engine;
mod image;
mod job;
mod labels;
mod model;
mod output;
mod writer;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyString;

/// Tile buffers are freed and allocated again all the time. mimalloc keeps their pages, where the system's allocator
/// would hand them back.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the `texseg` command, and returns its exit status.
#[pyfunction]
fn command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| texseg::cli::run(arguments))
}

/// For the cluster's command, since the shells of Windows do not expand wildcards.
#[pyfunction]
fn expand_wildcards(paths: Vec<PathBuf>) -> PyResult<Vec<PathBuf>> {
    texseg::cli::expand_wildcards(&paths).map_err(engine::exception)
}

/// Text that is safe to print on a terminal.
#[pyfunction]
fn one_line(text: &Bound<PyString>) -> String {
    texseg::report::one_line(&text.to_string_lossy())
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        command,
        engine::Engine,
        expand_wildcards,
        image::find_collars,
        job::{
            feature_array, feature_file, fingerprint, grid, histogram, join, map_arrays, map_files, merge_histograms,
        },
        labels::{evaluate, polygons, sample, stands, suggest, train},
        model::Model,
        one_line,
        output::Output,
        writer::Writer,
    };
}
