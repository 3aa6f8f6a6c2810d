//! Writing GeoJSON as RFC 7946 has it: in WGS 84, with outer rings counter-clockwise.

use std::io::Write;

use serde_json::{Map, Value as Json, json};

use crate::geo::{Crs, Reprojection};
use crate::vector::geometry::{Geometry, GeometryKind, is_clockwise};
use crate::vector::{Fault, Layer, Value};

pub(super) fn to_degrees(layer: &Layer) -> Result<Reprojection, Fault> {
    if layer.is_on_unknown_map {
        return Err(
            "GeoJSON is in WGS 84, but neither the layer nor the image states a projection. Write a .gpkg or a .csv"
                .into(),
        );
    }
    let reprojection = layer.crs.as_ref().map_or(Ok(Reprojection::IDENTITY), |crs| Reprojection::new(crs, &Crs::WGS84));
    Ok(reprojection.map_err(|error| format!("GeoJSON is in WGS 84, but the layer has an {error}. Write a .gpkg"))?)
}

pub(super) fn write(layer: &Layer, file: &mut impl Write) -> Result<(), Fault> {
    let reprojection = to_degrees(layer)?;
    write!(file, r#"{{"type":"FeatureCollection","features":["#)?;
    for (index, feature) in layer.features.iter().enumerate() {
        let unreachable = || format!("feature {} lies outside its projection. Write a .gpkg", index + 1);
        let shape = feature.geometry.as_ref().map(|shape| geometry(shape, &reprojection).ok_or_else(unreachable));
        let fields = layer.fields.iter().enumerate();
        let properties: Map<_, _> = fields.map(|(i, field)| (field.name.clone(), value(feature.value(i)))).collect();
        let mut object = json!({ "type": "Feature" });
        if feature.id != Value::Null {
            object["id"] = value(&feature.id);
        }
        (object["properties"], object["geometry"]) = (properties.into(), shape.transpose()?.into());
        write!(file, "{}\n{object}", if index > 0 { "," } else { "" })?;
    }
    Ok(writeln!(file, "\n]}}")?)
}

pub(super) fn value(value: &Value) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Boolean(value) => (*value).into(),
        Value::Integer(value) => (*value).into(),
        Value::Real(value) => (*value).into(),
        Value::Json(value) => Json::clone(value),
        Value::Text(_) | Value::Blob(_) => value.to_string().into(),
    }
}

fn geometry(shape: &Geometry, reprojection: &Reprojection) -> Option<Json> {
    let mut object = json!({ "type": shape.kind().name() });
    if shape.kind() == GeometryKind::GeometryCollection {
        object["geometries"] =
            shape.members().iter().map(|member| geometry(member, reprojection)).collect::<Option<_>>()?;
    } else {
        object["coordinates"] = coordinates(shape, reprojection)?;
    }
    Some(object)
}

fn coordinates(shape: &Geometry, reprojection: &Reprojection) -> Option<Json> {
    if shape.kind().has_members() {
        return shape.members().iter().map(|member| coordinates(member, reprojection)).collect();
    }
    let position = |vertex: &[f64]| {
        let height = vertex.get(2).filter(|z| shape.dimensions().z && z.is_finite());
        Some(reprojection.apply([vertex[0], vertex[1]])?.iter().chain(height).copied().collect::<Vec<f64>>())
    };
    let path =
        |path: &Vec<f64>| path.chunks_exact(shape.dimensions().stride()).map(position).collect::<Option<Vec<_>>>();
    let mut paths: Vec<Vec<Vec<f64>>> = shape.paths().iter().map(path).collect::<Option<_>>()?;
    if shape.kind() != GeometryKind::Polygon {
        let line = paths.pop().unwrap_or_default();
        return Some(if shape.kind() == GeometryKind::Point { line.concat().into() } else { line.into() });
    }
    for (index, ring) in paths.iter_mut().enumerate() {
        if is_clockwise(ring.iter().map(|position| [position[0], position[1]]).collect()) == (index == 0) {
            ring.reverse();
        }
    }
    Some(paths.into())
}
