//! A model's file and its classes.

use std::path::PathBuf;

use pyo3::prelude::*;
use texseg::raster::CodeTable;
use texseg::train::Reading;
use texseg::{NO_CLASS, Output, OutputFormat};

use crate::engine::{exception, parse};

/// A trained model.
#[pyclass(frozen)]
pub struct Model(pub texseg::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python, json: &str) -> PyResult<Self> {
        py.detach(|| texseg::Model::from_json(json.as_bytes())).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        py.detach(|| texseg::Model::load(path)).map(Self).map_err(exception)
    }

    fn save(&self, py: Python, path: PathBuf, overwrite: bool) -> PyResult<()> {
        py.detach(|| {
            OutputFormat::Model.check(&path)?;
            self.0.save(Output::claim(path, overwrite, &[])?)
        })
        .map_err(exception)
    }

    fn with_colours(&self, keywords: &str) -> PyResult<Self> {
        let Reading { colours, .. } = parse(keywords)?;
        self.0.clone().with_colours(&colours).map(Self).map_err(exception)
    }

    fn json(&self) -> String {
        self.0.to_json()
    }

    fn classes(&self) -> Vec<(i64, String, (u8, u8, u8))> {
        self.0.classes().iter().map(|class| (class.code, class.name.clone(), class.colour.into())).collect()
    }

    /// The type of its class maps, such as `U8`, and their nodata.
    fn coding(&self) -> (String, i64) {
        let table = CodeTable::of(self.0.classes());
        (format!("{:?}", table.sample_type), table.values[usize::from(NO_CLASS)])
    }

    fn summary(&self) -> String {
        texseg::report::ModelReport::of(&self.0, "").text()
    }
}
