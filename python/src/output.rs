//! An output that a cluster's client claims before its workers start, and writes when they have finished.

use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use texseg::OutputFormat;

use crate::engine::exception;
use crate::model::Model;

/// The right to write one map. `None` once it has been used or given up.
#[pyclass(frozen)]
pub struct Output(Mutex<Option<texseg::Output>>);

#[pymethods]
impl Output {
    #[new]
    fn claim(path: PathBuf, is_vrt: bool, overwrite: bool, inputs: Vec<PathBuf>) -> PyResult<Self> {
        if !is_vrt {
            OutputFormat::GeoTiff.check(&path).map_err(exception)?;
        }
        Ok(Self(Mutex::new(Some(texseg::Output::claim(path, overwrite, &inputs).map_err(exception)?))))
    }

    fn write_vrt(&self, xml: &str, model: &Model) -> PyResult<()> {
        texseg::raster::write_vrt(self.take()?, xml, model.0.classes()).map_err(exception)
    }

    /// Gives up the claim, if it was not used.
    fn close(&self) {
        self.take().ok();
    }
}

impl Output {
    pub fn take(&self) -> PyResult<texseg::Output> {
        let output = self.0.lock().expect("taking cannot panic").take();
        output.ok_or_else(|| PyValueError::new_err("the output is closed"))
    }
}
