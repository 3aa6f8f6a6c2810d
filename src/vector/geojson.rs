//! GeoJSON, with the `crs` member of its older form, and with one feature to a line.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Map, Value as Json};

use super::geometry::{Dimensions, Geometry, GeometryKind};
use super::layer::check_vertices;
use super::{Fault, Feature, Layer, Value};
use crate::geo::Crs;

/// A collection, a feature or a bare geometry.
#[derive(Deserialize)]
#[serde(expecting = "a GeoJSON object")]
struct Object {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    crs: Json,
    features: Option<Vec<Option<Object>>>,
    #[serde(default)]
    id: Json,
    #[serde(default)]
    properties: Json,
    geometry: Option<Parsed>,
    #[serde(default)]
    coordinates: Json,
    geometries: Option<Vec<Parsed>>,
}

/// A geometry, converted as soon as it is read, so that only one at a time is held as JSON.
#[derive(Deserialize)]
#[serde(try_from = "Box<Object>")]
struct Parsed(Geometry);

impl TryFrom<Box<Object>> for Parsed {
    type Error = Fault;

    fn try_from(object: Box<Object>) -> Result<Self, Fault> {
        Ok(Self(match GeometryKind::named(&object.kind)? {
            kind @ GeometryKind::GeometryCollection => {
                Geometry::group(kind, object.geometries.into_iter().flatten().map(|member| member.0).collect())?
            }
            kind => geometry(kind, &object.coordinates, Dimensions { z: has_heights(&object.coordinates), m: false })?,
        }))
    }
}

fn has_heights(coordinates: &Json) -> bool {
    match coordinates.as_array().map(Vec::as_slice) {
        Some(lists @ [Json::Array(_), ..]) => lists.iter().any(has_heights),
        Some(position) => position.len() > 2,
        None => false,
    }
}

fn geometry(kind: GeometryKind, coordinates: &Json, dimensions: Dimensions) -> Result<Geometry, Fault> {
    let misshapen =
        || Fault::from(format!("the coordinates of a {} are not numbers in lists of the right depth", kind.name()));
    let list = |json| Json::as_array(json).ok_or_else(misshapen);
    let path = |positions: &[Json]| {
        let mut path = Vec::with_capacity(positions.len() * dimensions.stride());
        for position in positions {
            let number =
                |index| position.get(index).and_then(|n: &Json| n.as_f64().or_else(|| n.as_str()?.parse().ok()));
            let (x, y) = number(0).zip(number(1)).ok_or_else(misshapen)?;
            path.extend(&[x, y, number(2).unwrap_or(0.0)][..dimensions.stride()]);
        }
        Ok::<_, Fault>(path)
    };
    let items = list(coordinates)?;
    if let Some(member) = kind.member() {
        return Geometry::group(
            kind,
            items.iter().map(|item| geometry(member, item, dimensions)).collect::<Result<_, _>>()?,
        );
    }
    let paths = match kind {
        GeometryKind::Point if !items.is_empty() => vec![path(std::slice::from_ref(coordinates))?],
        GeometryKind::Polygon => items.iter().map(|ring| path(list(ring)?)).collect::<Result<_, _>>()?,
        _ => vec![path(items)?],
    };
    Geometry::simple(kind, dimensions, paths)
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(value) => Self::Boolean(value),
            Json::String(text) => Self::Text(text),
            Json::Number(number) if number.is_f64() => number.as_f64().map_or(Self::Null, Self::Real),
            other => other.as_i64().map_or_else(|| Self::Json(Box::new(other)), Self::Integer),
        }
    }
}

pub(super) fn read(text: &str) -> Result<Layer, Fault> {
    // Every vertex opens a bracket, so this bounds their number before anything is parsed.
    check_vertices(text.bytes().filter(|&byte| byte == b'[').count())?;
    let (mut layer, mut columns) = (Layer::default(), HashMap::new());
    for object in serde_json::Deserializer::from_str(text).into_iter::<Object>() {
        let mut object = object.map_err(|error| format!("it is not valid GeoJSON: {error}"))?;
        layer.crs = stated_crs(&object.crs)?.or(layer.crs);
        for feature in object.features.take().unwrap_or_else(|| vec![Some(object)]).into_iter().flatten() {
            add_feature(&mut layer, &mut columns, feature)?;
        }
    }
    // The standard requires WGS 84, but many tools write projected coordinates without a `crs` member.
    if layer.crs.is_none() && layer.fits_degrees() {
        layer.crs = Some(Crs::WGS84);
    }
    Ok(layer)
}

fn stated_crs(crs: &Json) -> Result<Option<Crs>, Fault> {
    let properties = &crs["properties"];
    match crs.as_str().or(properties["name"].as_str()) {
        _ if crs.is_null() => Ok(None),
        Some(name) => Ok(Some(Crs::parse(name)?)),
        None if properties["code"].is_u64() => Ok(Some(Crs::parse(&format!("EPSG:{}", properties["code"]))?)),
        None => Err("unknown projection: its crs member has no name".into()),
    }
}

fn add_feature(layer: &mut Layer, columns: &mut HashMap<String, usize>, mut object: Object) -> Result<(), Fault> {
    let mut feature = Feature { id: object.id.take().into(), ..Feature::default() };
    let properties = if let Json::Object(properties) = object.properties.take() { properties } else { Map::new() };
    for (name, value) in properties {
        if !columns.contains_key(&name) {
            columns.insert(name.clone(), layer.add_field(&name, None)?);
        }
        let column = columns[&name];
        feature.values.resize(feature.values.len().max(column + 1), Value::Null);
        feature.values[column] = value.into();
    }
    let is_feature = object.kind.eq_ignore_ascii_case("Feature");
    let geometry = if is_feature { object.geometry } else { Some(Box::new(object).try_into()?) };
    layer.push(Feature { geometry: geometry.map(|parsed| parsed.0), ..feature })
}
