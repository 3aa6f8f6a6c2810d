//! Streams polygons into a GeoJSON file, in WGS 84.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::Map;

use super::{PolygonLayer, Vertex};
use crate::geo::Point;
use crate::vector::write::geojson;
use crate::vector::{Fault, Value};

/// A straight edge on the map is a curve in WGS 84, so GeoJSON gets a vertex at least once in this many pixels.
const LONGEST_EDGE: u32 = 64;

pub struct JsonSink {
    file: BufWriter<File>,
    is_empty: bool,
}

impl JsonSink {
    pub fn create(path: &Path) -> Result<Self, Fault> {
        let mut file = BufWriter::with_capacity(1 << 16, File::create(path)?);
        file.write_all(br#"{"type":"FeatureCollection","features":["#)?;
        Ok(Self { file, is_empty: true })
    }

    pub fn push(
        &mut self,
        layer: &PolygonLayer,
        values: &[Value],
        rings: impl Iterator<Item = impl Iterator<Item = Vertex>>,
    ) -> Result<(), Fault> {
        let properties = layer.fields.iter().zip(values).map(|(field, value)| (field.0.into(), geojson::value(value)));
        let properties = serde_json::Value::Object(Map::from_iter(properties));
        let separator = if std::mem::take(&mut self.is_empty) { "\n" } else { ",\n" };
        write!(
            self.file,
            r#"{separator}{{"type":"Feature","properties":{properties},"geometry":{{"type":"Polygon","coordinates":["#
        )?;
        let is_reprojected = layer.to_degrees.as_ref().is_some_and(|reprojection| !reprojection.is_identity());
        for (index, ring) in rings.enumerate() {
            self.file.write_all(if index == 0 { b"[" } else { b",[" })?;
            let (mut previous, mut longitude) = (None, None);
            for vertex in ring {
                let from = previous.replace(vertex).filter(|_| is_reprojected).unwrap_or(vertex);
                for pixel in densified(from, vertex) {
                    let point = layer.placed(pixel).ok_or("the map lies outside its projection. Write a .gpkg")?;
                    if let Some(last) = longitude.replace(point[0]) {
                        if is_reprojected && (point[0] - last).abs() > 180.0 {
                            return Err(
                                "the map crosses longitude 180°, where GeoJSON tears polygons. Write a .gpkg".into()
                            );
                        }
                        self.file.write_all(b",")?;
                    }
                    serde_json::to_writer(&mut self.file, &point).map_err(std::io::Error::from)?;
                }
            }
            self.file.write_all(b"]")?;
        }
        Ok(self.file.write_all(b"]}}")?)
    }

    pub fn finish(mut self) -> Result<(), Fault> {
        self.file.write_all(b"\n]}\n")?;
        Ok(self.file.flush()?)
    }
}

/// Evenly spaced points after `from`, up to `to`. The sums are exact, so the polygon on the edge's other side, which
/// runs the other way, gets the very same points.
fn densified(from: Vertex, to: Vertex) -> impl Iterator<Item = Point> {
    let parts = from[0].abs_diff(to[0]).max(from[1].abs_diff(to[1])).div_ceil(LONGEST_EDGE).max(1);
    let weighted = |coordinate: u32, weight: u32| f64::from(coordinate) * f64::from(weight);
    (1..=parts).map(move |part| {
        [0, 1].map(|axis| (weighted(from[axis], parts - part) + weighted(to[axis], part)) / f64::from(parts))
    })
}
