//! Writes results that are already in Python as a GeoTIFF, a block at a time.

use std::path::PathBuf;
use std::sync::RwLock;

use numpy::{PyReadonlyArray2, PyReadonlyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use texseg::raster::{Content, WriteOptions};
use texseg::{Class, Output, Rect, Result};

use crate::engine::exception;
use crate::image::Place;

/// A raster being written. `None` once it is finished or given up.
#[pyclass(frozen)]
pub struct Writer(RwLock<Option<texseg::raster::Writer>>);

/// The classes of a map, or the names of bands of floats.
#[derive(FromPyObject)]
enum PyContent {
    Classes(Vec<crate::labels::Class>),
    Floats(Vec<String>),
}

/// Indices into the classes, or bands of floats.
#[derive(FromPyObject)]
enum Values<'py> {
    Classes(PyReadonlyArray2<'py, u8>),
    Floats(PyReadonlyArray3<'py, f32>),
}

#[pymethods]
impl Writer {
    #[classattr]
    const BLOCK: usize = texseg::raster::Writer::BLOCK;

    #[new]
    fn create(
        path: PathBuf,
        overwrite: bool,
        shape: (usize, usize),
        place: Place,
        content: PyContent,
    ) -> PyResult<Self> {
        let content = match content {
            PyContent::Classes(list) => {
                Content::Classes(list.into_iter().map(|(code, name, colour)| Class { code, name, colour }).collect())
            }
            PyContent::Floats(band_names) => Content::Floats { band_names },
        };
        let create = || {
            let (output, options) =
                (Output::claim(path, overwrite, &[])?, WriteOptions { compress: true, resume: None });
            texseg::raster::Writer::create(output, shape.0, shape.1, &place.georef()?, content, &options)
        };
        Ok(Self(RwLock::new(Some(create().map_err(exception)?))))
    }

    /// Writes whole blocks, from this row and column. Many threads may call it at once.
    fn write(&self, py: Python, top: isize, left: isize, values: Values) -> PyResult<()> {
        let rect = |shape: &[usize]| Rect::new(top, left, shape[0], shape[1]);
        match &values {
            Values::Classes(indices) => {
                let indices = indices.as_array();
                self.with_writer(py, |writer| writer.write_classes(rect(indices.shape()), indices))
            }
            Values::Floats(bands) => {
                let bands = bands.as_array();
                self.with_writer(py, |writer| writer.write_floats(rect(&bands.shape()[1..]), bands))
            }
        }
    }

    /// Completes the file, and gives it its name.
    fn finish(&self, py: Python) -> PyResult<()> {
        py.detach(|| self.take().ok_or_else(closed)?.finish().map(drop).map_err(exception))
    }

    /// Gives up, if it is not finished.
    fn close(&self, py: Python) {
        py.detach(|| drop(self.take()));
    }
}

impl Writer {
    fn take(&self) -> Option<texseg::raster::Writer> {
        self.0.write().expect("taking cannot panic").take()
    }

    fn with_writer(
        &self,
        py: Python,
        write: impl FnOnce(&texseg::raster::Writer) -> Result<()> + Send,
    ) -> PyResult<()> {
        let written = py.detach(|| self.0.read().expect("taking cannot panic").as_ref().map(write));
        written.ok_or_else(closed)?.map_err(exception)
    }
}

fn closed() -> PyErr {
    PyValueError::new_err("the output is closed")
}
