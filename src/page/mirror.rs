//! A copy in memory of one layer's shapes and style, which knows at which revision each shape last changed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use geo::{BoundingRect, MapCoords};
use serde::Serialize;

use crate::Result;
use crate::geo::Point;
use crate::labels::{class_key, class_spelling};
use crate::style::Category;
use crate::vector::edit::{EditableLayer, Stamp, Transaction};
use crate::vector::{self, Geometry, PixelMapping, read_style};

pub struct Mirror {
    pub file: Arc<EditableLayer>,
    /// One for each image that the layer serves.
    pub mappings: Vec<PixelMapping>,
    /// The features by id. One that was removed stays with no geometry, so that every page hears of it.
    pub shapes: BTreeMap<i64, Shape>,
    /// The categories of the layer's style, if that is of the class field.
    pub style: Vec<Category>,
    /// The names that went with the codes of a field of numbers when the layer was opened, by key.
    pub names: HashMap<String, String>,
    /// What the file looked like when it was last read.
    stamp: Option<Stamp>,
}

/// One feature.
#[derive(Default)]
pub struct Shape {
    /// Its value in the class field, and the key that classes are compared by. Both are empty if it has none.
    pub class: String,
    pub key: String,
    /// Its geometry and bounding box, in the layer's coordinates.
    pub geometry: Option<(geo::Geometry, geo::Rect)>,
    pub revision: u64,
    /// Of its geometry and class as they are stored. It is 0 once the feature is removed.
    hash: u64,
}

/// A shape in the pixels of one image.
#[derive(Serialize)]
pub struct PlacedShape {
    id: i64,
    class: String,
    /// Each point, line and polygon, as one path or as rings. A shape that was removed has none.
    parts: Vec<(vector::Shape, Vec<Vec<Point>>)>,
}

impl Mirror {
    pub fn new(file: EditableLayer, mappings: Vec<PixelMapping>, names: HashMap<String, String>) -> Self {
        Self { file: file.into(), mappings, shapes: BTreeMap::new(), style: Vec::new(), names, stamp: None }
    }

    /// Reads the file if it may have changed. Shapes that did get this `revision`, and it returns whether there are any.
    pub fn refresh(&mut self, revision: u64) -> Result<bool> {
        let stamp = Some(self.file.stamp());
        if stamp == self.stamp {
            return Ok(false);
        }
        let has_changed = self.read(&self.file.clone().read()?, revision)?;
        self.stamp = stamp;
        Ok(has_changed)
    }

    /// As [`refresh`](Self::refresh), in a transaction that is open.
    pub fn read(&mut self, transaction: &Transaction, revision: u64) -> Result<bool> {
        let (mut present, mut changed) = (HashSet::new(), Vec::new());
        transaction.each_feature(|feature| {
            let (class, mut hasher) = (class_spelling(&feature.class).unwrap_or_default(), DefaultHasher::new());
            (&class, feature.bytes).hash(&mut hasher);
            present.insert(feature.id);
            let hash = hasher.finish() | 1;
            if self.shapes.get(&feature.id).is_none_or(|known| known.hash != hash) {
                let planar = feature.geometry()?.map(Geometry::into_planar);
                let geometry = planar.and_then(|planar| planar.bounding_rect().map(|bounds| (planar, bounds)));
                changed.push((feature.id, Shape { key: class_key(&class), class, geometry, revision, hash }));
            }
            Ok(())
        })?;
        let style = transaction.with_database(|database| Ok(read_style(database, self.file.name())))?;
        let style = style.filter(|style| style.field.eq_ignore_ascii_case(&self.file.field));
        self.style = style.map(|style| style.categories).unwrap_or_default();
        let removed = self.shapes.iter().filter(|(id, shape)| shape.hash != 0 && !present.contains(id));
        changed.extend(removed.map(|(&id, _)| (id, Shape { revision, ..Shape::default() })));
        let has_changed = !changed.is_empty();
        self.shapes.extend(changed);
        Ok(has_changed)
    }

    /// Makes the next [`refresh`](Self::refresh) read the file, whose time may be too coarse to show a change.
    pub fn forget_stamp(&mut self) {
        self.stamp = None;
    }

    /// The shapes that changed after `revision`, on the layer's image with this index.
    pub fn changed_since(&self, revision: u64, image: usize) -> Vec<PlacedShape> {
        // A hundredth of a pixel cannot be seen, and keeps the message short.
        let to_pixel = |point: geo::Coord| {
            let pixel = self.mappings[image].to_pixel(point.into()).ok_or(())?;
            Ok::<_, ()>(geo::Coord::from(pixel.map(|value| (value * 100.0).round() / 100.0)))
        };
        let place = |(&id, shape): (&i64, &Shape)| {
            let placed = shape.geometry.as_ref().and_then(|(planar, _)| planar.try_map_coords(to_pixel).ok());
            let points = |path: &[geo::Coord]| path.iter().map(|&point| point.into()).collect();
            let parts = placed.iter().flat_map(vector::parts);
            let parts = parts.map(|(kind, paths)| (kind, paths.into_iter().map(points).collect()));
            PlacedShape { id, class: shape.key.clone(), parts: parts.collect() }
        };
        self.shapes.iter().filter(|(_, shape)| shape.revision > revision).map(place).collect()
    }
}
