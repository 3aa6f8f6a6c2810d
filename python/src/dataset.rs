//! An open rasterio dataset, which is read a window at a time by calling back into Python.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use numpy::PyReadonlyArray3;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use texseg::raster::{External, Info, ReadWindow, Samples};
use texseg::{Error, Rect, Result};

use crate::image::{Band, Place, band_metadata};

/// The fields of `texseg._job.Windowed`.
#[derive(FromPyObject)]
pub struct Windowed<'py> {
    name: String,
    shape: (usize, usize),
    block: (usize, usize),
    /// Such as `u8` or `f32`.
    sample_type: String,
    bands: Vec<Band>,
    nodata: Vec<Option<f64>>,
    alpha: Option<usize>,
    palette: Option<Vec<[u8; 4]>>,
    class_names: BTreeMap<i64, String>,
    place: Place,
    files: Vec<PathBuf>,
    read: Bound<'py, PyAny>,
    read_mask: Option<Bound<'py, PyAny>>,
}

/// The types that the library holds samples in.
#[derive(FromPyObject)]
enum Window<'py> {
    U8(PyReadonlyArray3<'py, u8>),
    U16(PyReadonlyArray3<'py, u16>),
    F32(PyReadonlyArray3<'py, f32>),
    F64(PyReadonlyArray3<'py, f64>),
}

impl Window<'_> {
    fn samples(&self) -> Samples {
        match self {
            Self::U8(array) => Samples::U8(array.as_array().as_standard_layout().into_owned()),
            Self::U16(array) => Samples::U16(array.as_array().as_standard_layout().into_owned()),
            Self::F32(array) => Samples::F32(array.as_array().as_standard_layout().into_owned()),
            Self::F64(array) => Samples::F64(array.as_array().as_standard_layout().into_owned()),
        }
    }
}

impl Windowed<'_> {
    pub fn external(&self) -> Result<External> {
        let sample_type = serde_json::from_value(self.sample_type.as_str().into())
            .map_err(|_| Error::in_file(&self.name, "its samples are not real numbers of a type that texseg reads"))?;
        let info = Info {
            name: self.name.clone(),
            height: self.shape.0,
            width: self.shape.1,
            bands: self.bands.len(),
            band_metadata: band_metadata(&self.bands).collect(),
            sample_type,
            georef: self.place.georef()?,
            block: self.block,
            warnings: Vec::new(),
        };
        Ok(External {
            info,
            nodata: self.nodata.clone(),
            alpha: self.alpha,
            palette: self.palette.clone(),
            class_names: self.class_names.clone(),
            files: self.files.clone(),
            read: self.reader(&self.read),
            read_mask: self.read_mask.as_ref().map(|read| self.reader(read)),
        })
    }

    fn reader(&self, function: &Bound<PyAny>) -> ReadWindow {
        let (function, name) = (function.clone().unbind(), PathBuf::from(&self.name));
        Arc::new(move |Rect { top, left, height, width }| {
            Python::attach(|py| {
                let window =
                    function.bind(py).call1((top, left, height, width)).and_then(|array| array.extract::<Window>());
                window.map(|window| window.samples()).map_err(|error| {
                    if error.is_instance_of::<PyKeyboardInterrupt>(py) {
                        return Error::Cancelled;
                    }
                    // rasterio keeps GDAL's own message in the cause.
                    let cause = error.cause(py).unwrap_or(error).value(py).to_string();
                    Error::Io { path: name.clone(), source: std::io::Error::other(cause), named_in: None }
                })
            })
        })
    }
}
