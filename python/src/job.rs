//! Segmenting and computing features, on whole images or on windows of them.

use std::borrow::Cow;
use std::path::PathBuf;

use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray2, PyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use texseg::Output;
use texseg::geo::Crs;
use texseg::preprocess::{Grey, HistogramAccumulator};
use texseg::raster::{CodeTable, Cropped, Info, SampleType, Source};
use texseg::segment::{
    FeatureOptions, FeatureRun, Layers, Outputs, Provenance, RegionOptions, SegmentOptions, Segmentation,
};
use texseg::texture::Histogram;
use texseg::{Rect, Result};

use crate::engine::{Engine, exception, parse, to_json};
use crate::image::Raster;
use crate::model::Model;

/// The fields of `texseg._job.Job`. With no model it computes features.
#[derive(FromPyObject)]
pub struct Job<'py> {
    engine: Bound<'py, Engine>,
    model: Option<Bound<'py, Model>>,
    image: Raster<'py>,
    /// A JSON object of the options.
    keywords: String,
    /// The first row and column, and the rows and columns, of the part of the results that is wanted.
    window: Option<(isize, isize, usize, usize)>,
    /// The whole image's histogram from [`merge_histograms`], where the grey levels depend on it.
    histogram: Option<String>,
    /// The whole image's stretch from [`Grid`]. With it the image is not sampled and checked again.
    stretch: Option<String>,
}

impl Job<'_> {
    fn window(&self) -> Option<Rect> {
        self.window.map(|(top, left, height, width)| Rect::new(top, left, height, width))
    }

    fn histogram(&self) -> PyResult<Option<Histogram>> {
        Ok(self.histogram.as_deref().map(from_json).transpose()?.map(HistogramAccumulator::histogram))
    }

    fn provenance(&self, files: Vec<PathBuf>) -> Provenance {
        let provenance = Provenance::of_files(files, format!("{:?} {}", self.image.options(), self.keywords));
        // An open dataset may be any view of its files, so they do not determine its pixels.
        let is_in_files = self.image.parts.iter().all(|part| part.path().is_some());
        Provenance { identifies_image: provenance.identifies_image && is_in_files, ..provenance }
    }

    fn segment<T: Send>(&self, work: impl FnOnce(&Segmentation, Rect, Provenance) -> Result<T> + Send) -> PyResult<T> {
        let (region, options): (RegionOptions, SegmentOptions) = (parse(&self.keywords)?, parse(&self.keywords)?);
        let model = &self.model.as_ref().ok_or_else(|| PyValueError::new_err("segmenting needs a model"))?.get().0;
        let model = self.histogram()?.map_or(Cow::Borrowed(model), |histogram| Cow::Owned(model.fitted(&histogram)));
        let ((image, files), window) = (self.image.open().map_err(exception)?, self.window());
        let mut provenance = self.provenance(files);
        let stretch = self.stretch.as_deref().map(from_json).transpose()?;
        self.engine.get().run(self.engine.py(), |engine| {
            let mut segmentation = Segmentation::with_stretch(engine, &model, image, options, stretch)?;
            segmentation.limit_to(&region, &mut provenance)?;
            work(&segmentation, window.unwrap_or(segmentation.area()), provenance)
        })
    }

    fn features<T: Send>(&self, work: impl FnOnce(&FeatureRun, Rect, Provenance) -> Result<T> + Send) -> PyResult<T> {
        let (options, histogram): (FeatureOptions, _) = (parse(&self.keywords)?, self.histogram()?);
        let ((image, files), window) = (self.image.open().map_err(exception)?, self.window());
        let provenance = self.provenance(files);
        self.engine.get().run(self.engine.py(), |engine| {
            let mut run = FeatureRun::new(engine, &*image, &options)?;
            histogram.inspect(|histogram| run.fit(histogram));
            work(&run, window.unwrap_or(run.grid().rect()), provenance)
        })
    }
}

/// The fields of `texseg._job.Grid`: the size and place of a job's results.
#[derive(IntoPyObject)]
pub struct Grid {
    height: usize,
    width: usize,
    transform: Option<[f64; 6]>,
    control_points: Vec<[f64; 6]>,
    crs: Option<String>,
    needs_geotiff: bool,
    halo: usize,
    needs_histogram: bool,
    stretch: Option<String>,
    sample_patches: Option<(usize, usize)>,
    names: Vec<String>,
    files: Vec<PathBuf>,
}

impl Grid {
    fn new(
        info: &Info,
        area: Rect,
        halo: usize,
        awaited: Option<Grey>,
        names: Vec<String>,
        files: Vec<PathBuf>,
    ) -> Self {
        // Text made from a code may bring a datum shift that GDAL would not choose, so a code stays a code.
        let spelled = |crs: &Crs| crs.code().map(|code| format!("EPSG:{code}")).or_else(|| crs.text());
        let crs = info.georef.crs.as_ref().and_then(spelled);
        let georef = info.georef.regridded([area.left as f64, area.top as f64], [1.0, 1.0]);
        Self {
            height: area.height,
            width: area.width,
            transform: georef.transform.map(|transform| transform.0),
            needs_geotiff: (crs.is_none() && info.georef.crs.is_some()) || !info.georef.control_points.is_empty(),
            control_points: georef.control_points,
            crs,
            halo,
            needs_histogram: awaited.is_some(),
            stretch: None,
            sample_patches: None,
            names,
            files,
        }
    }
}

#[pyfunction]
pub fn grid(job: Job) -> PyResult<Grid> {
    if job.model.is_none() {
        return job.features(|run, area, from| {
            Ok(Grid::new(&run.grid(), area, run.reach()?, run.awaited_histogram()?, run.names(), from.files))
        });
    }
    job.segment(|run, area, from| {
        let names = run.classes().iter().map(|class| class.name.clone()).collect();
        Ok(Grid {
            stretch: Some(to_json(run.stretch())),
            sample_patches: run.sample_patches(),
            ..Grid::new(run.grid(), area, run.reach()?, run.awaited_histogram()?, names, from.files)
        })
    })
}

/// Text that differs between two jobs on files whenever their pixels could, apart from the model.
#[pyfunction]
pub fn fingerprint(job: Job) -> PyResult<String> {
    job.segment(|run, _, provenance| provenance.fingerprint(&format!("{:?}", run.grid().georef)))
}

/// The histogram of the grey values in the job's window, as JSON.
#[pyfunction]
pub fn histogram(job: Job) -> PyResult<String> {
    let accumulator = match job.model {
        None => job.features(|run, area, _| run.accumulate_histogram(area)),
        Some(_) => job.segment(|run, area, _| run.accumulate_histogram(area)),
    };
    Ok(write_histogram(&accumulator?))
}

/// The sum of several histograms.
#[pyfunction]
pub fn merge_histograms(py: Python, parts: Vec<String>) -> PyResult<String> {
    py.detach(|| {
        let parts = parts.iter().map(|part| from_json(part)).collect::<PyResult<Vec<HistogramAccumulator>>>()?;
        let all = parts.into_iter().reduce(|mut all, part| (all.merge(part), all).1);
        all.as_ref().map(write_histogram).ok_or_else(|| PyValueError::new_err("there is nothing to merge"))
    })
}

fn from_json<T: serde::de::DeserializeOwned>(json: &str) -> PyResult<T> {
    serde_json::from_str(json).map_err(|error| PyValueError::new_err(error.to_string()))
}

fn write_histogram(accumulator: &HistogramAccumulator) -> String {
    to_json(accumulator)
}

/// Class codes in the type that a class raster would have.
enum Codes {
    U8(Array2<u8>),
    Wider(Array2<i64>),
}

type MapArrays<'py> = (Bound<'py, PyAny>, Option<Bound<'py, PyArray2<f32>>>, Option<Bound<'py, PyArray3<f32>>>);

/// The codes, and the confidence and probabilities if they are wanted.
#[pyfunction]
pub fn map_arrays<'py>(
    py: Python<'py>,
    job: Job<'py>,
    confidence: bool,
    probabilities: bool,
) -> PyResult<MapArrays<'py>> {
    let (codes, confidence, probabilities) = job.segment(|run, area, _| {
        let (map, table) = (run.window(area, Layers { confidence, probabilities })?, CodeTable::of(run.classes()));
        let codes = match table.sample_type {
            SampleType::U8 => Codes::U8(
                Array2::from_shape_vec(map.classes.dim(), table.bytes(&map.classes.into_raw_vec_and_offset().0))
                    .expect("one for each pixel"),
            ),
            _ => Codes::Wider(map.classes.mapv(|index| table.values[usize::from(index)])),
        };
        Ok((codes, map.confidence, map.probabilities))
    })?;
    let codes = match codes {
        Codes::U8(codes) => codes.into_pyarray(py).into_any(),
        Codes::Wider(codes) => codes.into_pyarray(py).into_any(),
    };
    Ok((codes, confidence.map(|array| array.into_pyarray(py)), probabilities.map(|array| array.into_pyarray(py))))
}

/// Writes the classes and any of confidence, probabilities and preview. Returns the JSON that `texseg segment` prints.
#[pyfunction]
pub fn map_files(
    job: Job,
    classes: PathBuf,
    others: [Option<PathBuf>; 3],
    overwrite: bool,
    resume: bool,
    polygons: &str,
) -> PyResult<String> {
    let polygons = parse(polygons)?;
    job.segment(|run, area, mut provenance| {
        provenance.resume = resume && provenance.identifies_image;
        let claim = |path: PathBuf| Output::claim(path, overwrite, &provenance.files);
        let [confidence, probabilities, preview] = others.map(|path| path.map(claim).transpose());
        let outputs = Outputs {
            classes: claim(classes)?,
            confidence: confidence?,
            probabilities: probabilities?,
            preview: preview?,
        };
        Ok(to_json(&run.window_to_polygons(area, outputs, &polygons, &provenance)?))
    })
}

/// Joins class rasters that the job wrote, each with its first row and column in the whole.
#[pyfunction]
pub fn join(job: Job, pieces: Vec<(PathBuf, isize, isize)>, output: &crate::output::Output) -> PyResult<()> {
    let output = output.take()?;
    job.segment(|run, area, _| {
        let grid = Cropped::new(run.image(), area)?.info().clone();
        run.join(&grid, &pieces, output).map(drop)
    })
}

#[pyfunction]
pub fn feature_array<'py>(py: Python<'py>, job: Job<'py>) -> PyResult<Bound<'py, PyArray3<f32>>> {
    Ok(job.features(|run, area, _| run.window(area))?.into_pyarray(py))
}

#[pyfunction]
pub fn feature_file(job: Job, output: PathBuf, compress: bool, overwrite: bool, resume: bool) -> PyResult<()> {
    job.features(|run, _, mut provenance| {
        provenance.resume = resume && provenance.identifies_image;
        run.to_file(Output::claim(output, overwrite, &provenance.files)?, compress, &provenance)
    })
}
