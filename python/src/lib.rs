//! The compiled half of the Python package: it converts arguments and results, and nothing else.

mod engine;
mod image;
mod job;
mod labels;
mod model;

use std::ffi::OsString;

use pyo3::prelude::*;

/// As in the command, and for the same reason.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the `texseg` command, and returns its exit status.
#[pyfunction]
fn command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| texseg::cli::run(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        command,
        engine::Engine,
        job::{census, feature_array, feature_file, grid, join, map_arrays, map_files, merge},
        labels::{evaluate, train},
        model::Model,
    };
}
