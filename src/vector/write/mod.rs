//! Writing layers: one that was read, with more columns, or a stream of new polygons.

mod csv;
mod geojson;
pub(super) mod geopackage;
mod polygons;

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

pub(crate) use self::polygons::{PolygonFormat, PolygonLayer};
use super::layer::unused_name;
use super::open::Format;
use super::{Fault, Layer, Shape, Value};
use crate::output::Output;
use crate::style::{self, Renderer, Style, Symbol};
use crate::{Error, Result};

impl Layer {
    /// Adds a column with a value for each feature, and returns its name. If a field has that name, in any case, the
    /// field stays as it is and the new column gets a number: `class_2`.
    pub fn add_column(&mut self, name: &str, values: impl IntoIterator<Item = Value>) -> Result<String> {
        let name = Names::of(self).claim(name);
        let column = self.add_field(&name, None).map_err(|cause| Error::from_boxed(&self.name, cause))?;
        for (feature, value) in self.features.iter_mut().zip(values) {
            feature.values.resize(column, Value::Null);
            feature.values.push(value);
        }
        Ok(name)
    }

    /// Fails, before any work is done, where [`write`](Self::write) would refuse `path`.
    pub fn check_output(&self, path: &Path) -> Result<()> {
        // Some extensions are read but not written: a .tsv, for one, must not be filled with commas.
        let is_written =
            |name: &std::ffi::OsStr| ["geojson", "json", "gpkg", "csv"].iter().any(|it| name.eq_ignore_ascii_case(it));
        let checked = match Format::of(path).filter(|_| path.extension().is_some_and(is_written)) {
            Some(Format::GeoPackage) => geopackage::check_replaceable(path),
            Some(Format::GeoJson) => geojson::to_degrees(self).map(drop),
            Some(Format::Csv) => Ok(()),
            _ => {
                return Err(Error::usage(format!(
                    "{}: a layer's name must end in .geojson, .gpkg or .csv",
                    path.display()
                )));
            }
        };
        checked.map_err(|cause| Error::from_boxed(path, cause))
    }

    /// Writes it in the format that the output's extension names. GeoJSON is in WGS 84, as its standard asks; the
    /// others keep the layer's coordinates. A GeoPackage that holds other layers is never replaced.
    pub fn write(&self, output: Output) -> Result<()> {
        let (path, temporary) = (output.path(), output.temporary());
        self.check_output(path)?;
        let text = |write: fn(&Self, &mut BufWriter<File>) -> Result<(), Fault>| {
            let mut file = BufWriter::new(File::create(&temporary)?);
            write(self, &mut file)?;
            Ok(file.flush()?)
        };
        let written = match Format::of(path) {
            Some(Format::GeoPackage) => geopackage::write(self, &geopackage::table_name(path), &temporary),
            Some(Format::GeoJson) => text(geojson::write),
            _ => text(csv::write),
        };
        written.map_err(|cause| Error::from_boxed(path, cause))?;
        let symbol = match self.features.iter().find_map(super::Feature::shape) {
            Some(Shape::Point) => Symbol::Marker,
            Some(Shape::Line) => Symbol::Line,
            _ => Symbol::Fill,
        };
        commit_layer(output, self.style.as_ref().map(|style| (style, symbol)))
    }

    /// What the features' ids are called.
    fn id_name(&self) -> &str {
        self.key.as_deref().unwrap_or("id")
    }

    fn has_ids(&self) -> bool {
        self.features.iter().any(|feature| feature.id != Value::Null)
    }
}

/// Commits a layer's file. GeoJSON has no place for a style, so its style goes beside it.
pub(crate) fn commit_layer(output: Output, style: Option<(&Style, Symbol)>) -> Result<()> {
    let is_geojson = Format::of(output.path()) == Some(Format::GeoJson);
    let sidecar = is_geojson.then(|| style::sidecar(&output, Renderer::Vector(style))).flatten();
    output.commit_with(sidecar.as_slice())
}

/// The names of columns that are in use. SQL and GDAL ignore their case.
#[derive(Default)]
struct Names(HashSet<String>);

impl Names {
    fn of(layer: &Layer) -> Self {
        Self(layer.fields.iter().map(|field| field.name.to_lowercase()).collect())
    }

    /// Takes `name`, or a numbered form of it that is free.
    fn claim(&mut self, name: &str) -> String {
        let name = unused_name(name, |name| self.0.contains(&name.to_lowercase()));
        self.0.insert(name.to_lowercase());
        name
    }
}
