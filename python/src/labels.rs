//! The jobs that take labels, polygons or class maps.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::json;
use texseg::evaluate::{EvaluateOptions, SampleOptions, evaluate_with};
use texseg::geo::Crs;
use texseg::labels::{ClassRaster, LabelOptions, LabelSource, Labels, Legend};
use texseg::raster::{Image, OpenOptions, Source};
use texseg::segment::SegmentOptions;
use texseg::suggest::SuggestOptions;
use texseg::train::{Labelling, Reading, TrainOptions, TrainingSet};
use texseg::vector::{Layer, Value};
use texseg::{Error, Output, Result};

use crate::engine::{Engine, exception, parse, to_json};
use crate::image::{Part, Raster};
use crate::model::Model;

/// The code, name and colour of a class.
pub type Class = (i64, String, [u8; 3]);

/// One image's labels, or a class map.
#[derive(FromPyObject)]
#[expect(clippy::large_enum_variant, reason = "there is one for each argument, and pyo3 cannot extract a Box")]
pub enum PyLabels<'py> {
    Raster(Raster<'py>, Vec<Class>),
    /// GeoJSON, and the system that its coordinates are in.
    Layer(String, Option<String>),
}

impl PyLabels<'_> {
    fn open(&self, layer: Option<&str>) -> Result<LabelSource> {
        match self {
            Self::Layer(geojson, crs) => {
                let mut layer = Layer::from_geojson("the GeoDataFrame", geojson)?;
                layer.crs = crs.as_deref().map(Crs::parse).transpose()?;
                Ok(LabelSource::Layer(layer))
            }
            Self::Raster(raster, classes) => {
                let Some(source) = raster.copied() else {
                    return match &raster.parts[0] {
                        Part::File(path) => LabelSource::open(path, layer),
                        dataset => ClassRaster::of_part(&dataset.for_library()?).map(LabelSource::Raster),
                    };
                };
                let names = BTreeMap::from_iter(classes.iter().map(|(code, name, _)| (*code, name.clone())));
                let colours = BTreeMap::from_iter(classes.iter().map(|(code, _, colour)| (*code, *colour)));
                let mut own = ClassRaster::new(source?.into());
                own.legend = Legend { names, colours, nodata: raster.nodata };
                Ok(LabelSource::Raster(own))
            }
        }
    }
}

fn open_all(labels: &[PyLabels], layer: Option<&str>) -> PyResult<Vec<LabelSource>> {
    labels.iter().map(|labels| labels.open(layer)).collect::<Result<_>>().map_err(exception)
}

/// An image, and the files that it comes from.
type Opened<'a> = (Box<dyn Source + 'a>, Vec<PathBuf>);

/// Single files are opened together, so that they agree on which of their bands are data.
fn open_images<'a>(images: &'a [Raster], options: &OpenOptions) -> Result<Vec<Opened<'a>>> {
    if images.iter().any(|image| image.parts.len() != 1) {
        return images.iter().map(Raster::open).collect();
    }
    let parts = images.iter().map(|image| image.parts[0].for_library()).collect::<Result<Vec<_>>>()?;
    let opened = |image: Image| {
        let files = image.files().to_vec();
        (Box::new(image) as _, files)
    };
    Ok(Image::of_each_part(&parts, options)?.into_iter().map(opened).collect())
}

/// The model, and JSON of its labelled pixels and of the labels that were left out. Without labels, the one image's
/// path is a folder of classes.
#[pyfunction]
pub fn train(
    py: Python,
    engine: &Engine,
    images: Vec<Raster>,
    labels: Vec<PyLabels>,
    keywords: &str,
) -> PyResult<(Model, String)> {
    let options: TrainOptions = parse(keywords)?;
    let opening = images.first().map(Raster::options).unwrap_or_default();
    let OpenOptions { nodata, keep_collar, stack, .. } = opening;
    let reading = Reading { nodata, keep_collar, stack, ..parse(keywords)? };
    let train = |engine: &texseg::Engine, set: TrainingSet| {
        let counts = set.count_labels(engine)?;
        let report = json!({"pixels": counts.pixels, "left_out": counts.left_out, "facts": counts.left_out.facts()});
        Ok((Model(texseg::train::train(engine, &set, &options)?), report.to_string()))
    };
    if labels.is_empty() {
        let paths = Vec::from_iter(images.iter().flat_map(|image| &image.parts).filter_map(Part::path).cloned());
        return engine.run(py, |engine| train(engine, TrainingSet::open(engine, &paths, &[], &reading)?));
    }
    let labelling = Labelling::Sources(open_all(&labels, reading.labels.layer.as_deref())?);
    let images = open_images(&images, &opening).map_err(exception)?.into_iter().map(|(image, _)| image).collect();
    engine.run(py, |engine| train(engine, TrainingSet::new(engine, images, labelling, &reading)?))
}

/// Classifies polygons, and returns the new columns as a JSON object of lists. `output` is as in [`suggest`].
#[pyfunction]
pub fn stands(
    py: Python,
    engine: &Engine,
    model: &Model,
    image: Raster,
    polygons: PyLabels,
    output: Option<(PathBuf, bool, Vec<PathBuf>)>,
    keywords: &str,
) -> PyResult<String> {
    let (options, LabelOptions { layer, .. }): (SegmentOptions, _) = (parse(keywords)?, parse(keywords)?);
    let LabelSource::Layer(mut layer) = polygons.open(layer.as_deref()).map_err(exception)? else {
        return Err(exception(Error::usage("the polygons are a vector layer or a GeoDataFrame, not a raster")));
    };
    let (image, files) = image.open().map_err(exception)?;
    engine.run(py, |engine| {
        let claim = |(path, overwrite, inputs): (PathBuf, bool, Vec<PathBuf>)| {
            layer.check_output(&path)?;
            Output::claim(path, overwrite, &[&inputs, &files, layer.files()].concat())
        };
        let output = output.map(claim).transpose()?;
        let found = texseg::stands::stands(engine, &model.0, image, &mut layer, options)?;
        found.warn_of_unclassified(engine);
        let first = layer.fields().len();
        let names = found.annotate(&mut layer)?;
        output.map(|output| layer.write(output)).transpose()?;
        let column = |field| layer.features().iter().map(|feature| cell(feature.value(field))).collect();
        Ok(to_json(&serde_json::Map::from_iter(names.into_iter().zip((first..).map(column)))))
    })
}

fn cell(value: &Value) -> serde_json::Value {
    match value {
        Value::Null => json!(null),
        Value::Integer(number) => json!(number),
        Value::Real(number) => json!(number),
        other => json!(other.to_string()),
    }
}

/// Returns the JSON that `texseg suggest` prints. `output` is a layer to write, whether it may be overwritten, and the
/// model's files, which it may not replace.
#[pyfunction]
pub fn suggest(
    py: Python,
    engine: &Engine,
    model: &Model,
    images: Vec<Raster>,
    labels: Vec<PyLabels>,
    output: Option<(PathBuf, bool, Vec<PathBuf>)>,
    keywords: &str,
) -> PyResult<String> {
    let options: SuggestOptions = parse(keywords)?;
    let labels = open_all(&labels, options.labels.layer.as_deref())?;
    let opening = images.first().map(Raster::options).unwrap_or_default();
    let (images, files): (Vec<_>, Vec<_>) = open_images(&images, &opening).map_err(exception)?.into_iter().unzip();
    engine.run(py, |engine| {
        let claim = |(path, overwrite, mut inputs): (PathBuf, bool, Vec<PathBuf>)| {
            inputs.extend(files.iter().flatten().chain(labels.iter().flat_map(LabelSource::files)).cloned());
            Layer::default().check_output(&path)?;
            Output::claim(path, overwrite, &inputs)
        };
        let output = output.map(claim).transpose()?;
        let suggestions = texseg::suggest::suggest(engine, &model.0, &images, labels, &options)?;
        if let Some(output) = output {
            suggestions.to_layer(&Vec::from_iter(images.iter().map(Source::info)))?.write(output)?;
        }
        Ok(to_json(&suggestions))
    })
}

/// The JSON that `texseg evaluate` prints.
#[pyfunction]
pub fn evaluate(
    py: Python,
    engine: &Engine,
    maps: Vec<PyLabels>,
    labels: Vec<PyLabels>,
    keywords: &str,
) -> PyResult<String> {
    let (reading, options): (LabelOptions, EvaluateOptions) = (parse(keywords)?, parse(keywords)?);
    let (maps, labels) = (open_all(&maps, None)?, open_all(&labels, reading.layer.as_deref())?);
    engine.run(py, |engine| {
        let maps = maps.into_iter().map(class_map).collect::<Result<Vec<_>>>()?;
        let labels = Labels::new(engine, labels, &Vec::from_iter(maps.iter().map(ClassRaster::info)), &reading)?;
        Ok(to_json(&evaluate_with(engine, &maps, &labels, &options)?))
    })
}

/// Writes check points, and returns the JSON that `texseg sample` prints.
#[pyfunction]
pub fn sample(
    py: Python,
    engine: &Engine,
    map: PyLabels,
    output: PathBuf,
    overwrite: bool,
    keywords: &str,
) -> PyResult<String> {
    let options: SampleOptions = parse(keywords)?;
    let map = map.open(None).and_then(class_map).map_err(exception)?;
    engine.run(py, |engine| {
        Layer::default().check_output(&output)?;
        let output = Output::claim(output, overwrite, map.files())?;
        let drawn = texseg::evaluate::sample(engine, &map, &options)?;
        drawn.points.write(output)?;
        Ok(to_json(&drawn))
    })
}

fn class_map(source: LabelSource) -> Result<ClassRaster> {
    match source {
        LabelSource::Raster(raster) => Ok(raster),
        LabelSource::Layer(layer) => Err(Error::usage(format!("{}: it is a layer, not a class map", layer.name))),
    }
}

/// Writes a class map's polygons, and returns the JSON that `texseg polygons` prints.
#[pyfunction]
pub fn polygons(
    py: Python,
    engine: &Engine,
    map: PyLabels,
    output: PathBuf,
    overwrite: bool,
    keywords: &str,
) -> PyResult<String> {
    let (options, map) = (parse(keywords)?, map.open(None).and_then(class_map).map_err(exception)?);
    engine.run(py, |engine| {
        let summary =
            texseg::polygons::polygons(engine, &map, &options, Output::claim(output, overwrite, map.files())?)?;
        Ok(to_json(&summary))
    })
}
