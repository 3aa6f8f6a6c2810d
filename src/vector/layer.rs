//! A table of features, whatever file it came from.

use std::fmt;
use std::path::PathBuf;

use super::Shape;
use super::{Fault, Geometry};
use crate::class::folded;
use crate::geo::{Crs, Point};
use crate::limits;
use crate::style::Style;

/// One attribute of one feature.
#[derive(Clone, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub enum Value {
    #[default]
    Null,
    Boolean(bool),
    Integer(i64),
    Real(f64),
    Text(String),
    Blob(Vec<u8>),
    /// A list or an object, or a whole number too large for the others.
    Json(Box<serde_json::Value>),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Boolean(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Real(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
            Self::Blob(bytes) => bytes.iter().try_for_each(|byte| write!(f, "{byte:02X}")),
            Self::Json(value) => value.fmt(f),
        }
    }
}

/// A column of attributes.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// Its name. No other field of the layer has the same.
    pub name: String,
    /// Its GeoPackage type, where the file declares one.
    pub(super) declared: Option<&'static str>,
    /// Whether it is a CSV file's x or y.
    pub(crate) is_coordinate: bool,
}

/// A row of a layer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Feature {
    /// Its `id` in GeoJSON or its key in a GeoPackage.
    pub id: Value,
    /// Where it is.
    pub geometry: Option<Geometry>,
    /// Its attributes, in the order of the layer's fields. Nulls at the end may be left off.
    pub values: Vec<Value>,
}

impl Feature {
    /// Whether it is made of polygons, lines or points. `None` if it has no geometry.
    pub fn shape(&self) -> Option<Shape> {
        self.geometry.as_ref()?.shape()
    }

    /// Its value for the field at this index.
    pub fn value(&self, field: usize) -> &Value {
        self.values.get(field).unwrap_or(&Value::Null)
    }
}

/// Features with attributes, in one coordinate system.
#[derive(Clone, Debug, Default)]
pub struct Layer {
    /// What messages call it: usually its path.
    pub name: String,
    /// The system of its coordinates, if it states one.
    pub crs: Option<Crs>,
    /// Its categorized QGIS style, if it has one.
    pub(crate) style: Option<Style>,
    pub(super) fields: Vec<Field>,
    pub(super) features: Vec<Feature>,
    /// The column of a GeoPackage that the features' ids came from.
    pub(super) key: Option<String>,
    pub(super) files: Vec<PathBuf>,
    /// Warnings from reading it, which are given when it is placed on an image.
    pub(super) warnings: Vec<String>,
    /// Whether its coordinates are on a map whose system neither it nor its image states.
    pub(super) is_on_unknown_map: bool,
    vertices: usize,
}

pub(super) fn check_vertices(count: usize) -> Result<(), Fault> {
    if count > limits::VERTICES {
        return Err(format!("it claims more than {} vertices, the limit", limits::VERTICES).into());
    }
    Ok(())
}

impl Layer {
    /// Its columns.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// Its rows, in the file's order.
    pub fn features(&self) -> &[Feature] {
        &self.features
    }

    /// Every file that it was read from.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The index of the field with this name, or failing that with this name in another case.
    pub fn field(&self, name: &str) -> Option<usize> {
        let exact = self.fields.iter().position(|field| field.name == name);
        exact.or_else(|| self.fields.iter().position(|field| folded(&field.name) == folded(name)))
    }

    /// Adds a field, with a number after its name if that is taken. Returns its index.
    pub(super) fn add_field(&mut self, name: &str, declared: Option<&'static str>) -> Result<usize, Fault> {
        if self.fields.len() >= limits::FIELDS {
            return Err(format!("it has more than {} fields, the limit", limits::FIELDS).into());
        }
        let taken: std::collections::HashSet<&str> = self.fields.iter().map(|field| field.name.as_str()).collect();
        let name = unused_name(name, |name| taken.contains(name));
        self.fields.push(Field { name, declared, is_coordinate: false });
        Ok(self.fields.len() - 1)
    }

    pub(super) fn push(&mut self, feature: Feature) -> Result<(), Fault> {
        self.vertices += feature.geometry.as_ref().map_or(0, Geometry::vertex_count);
        check_vertices(self.vertices)?;
        self.features.push(feature);
        Ok(())
    }

    /// The least and the greatest x and y.
    pub(super) fn envelope(&self) -> Option<[Point; 2]> {
        super::geometry::envelope(
            self.features.iter().filter_map(|feature| super::envelope(feature.geometry.as_ref()?.vertices())).flatten(),
        )
    }

    /// Whether its coordinates could be longitudes and latitudes.
    pub(super) fn fits_degrees(&self) -> bool {
        self.envelope().into_iter().flatten().all(|[x, y]| x.abs() <= 360.0 && y.abs() <= 90.0)
    }
}

/// `name`, or else the first of `name_2`, `name_3` and so on that is not `taken`.
pub(super) fn unused_name(name: &str, taken: impl Fn(&str) -> bool) -> String {
    let mut candidate = name.to_owned();
    for number in 2.. {
        if !taken(&candidate) {
            break;
        }
        candidate = format!("{name}_{number}");
    }
    candidate
}
