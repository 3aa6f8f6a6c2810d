//! The user's edits. Each is applied to the file as it is at that moment, so no other editor's work is overwritten.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;

use geo::{BoundingRect, Intersects, MultiPolygon};
use lru::LruCache;
use serde::Deserialize;

use super::classes::Classes;
use super::mirror::{Mirror, PlacedShape};
use super::stroke::{Stroke, subtract};
use crate::labels::LabelSource;
use crate::style::{Category, Style};
use crate::vector::edit::{RowChange, Transaction};
use crate::vector::{Layer, write_style};
use crate::{Error, Result};

/// How many edits can be undone, over all tabs.
const HISTORY: NonZeroUsize = NonZeroUsize::new(1000).unwrap();

/// One edit from a page.
#[derive(Deserialize)]
pub struct Edit {
    /// The page's random number for it. An edit that is sent twice is applied once.
    id: u64,
    /// The revision that the page had seen. Shapes that changed after it are not painted over or erased.
    seen: u64,
    action: Action,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Action {
    /// Adds a shape, and cuts it out of those of other classes.
    Paint {
        stroke: Stroke,
        class: String,
    },
    Erase {
        stroke: Stroke,
    },
    AddClass {
        name: String,
    },
    ChangeClass {
        class: String,
        name: String,
        colour: [u8; 3],
    },
    /// Removes a class with its shapes.
    RemoveClass {
        class: String,
    },
    /// Undoes the edit with this id. To redo is to undo that in turn.
    Revert {
        edit: u64,
    },
}

/// Counters that rise with each change, whoever made it.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Revisions {
    pub all: u64,
    /// The value of `all` when a shape last changed, as opposed to a colour or an unused class.
    pub shapes: u64,
}

/// What an edit changed.
#[derive(Clone, Default)]
struct Applied {
    /// By the index of the layer.
    rows: Vec<(usize, Vec<RowChange>)>,
    /// Before and after.
    classes: [Classes; 2],
}

/// The layers of a page: one for all its images, or one for each.
pub struct Drawing {
    layers: Vec<Mirror>,
    pub classes: Classes,
    pub revisions: Revisions,
    history: LruCache<u64, Applied>,
}

impl Drawing {
    pub fn new(layers: Vec<Mirror>) -> Result<Self> {
        let (classes, revisions) = Default::default();
        let mut drawing = Self { layers, classes, revisions, history: LruCache::new(HISTORY) };
        drawing.refresh().map(|()| drawing)
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.layers.iter().map(|layer| layer.file.path.clone()).collect()
    }

    /// The layers as `train` reads them.
    pub fn read_layers(&self) -> Result<Vec<LabelSource>> {
        let read = |layer: &Mirror| Layer::open(&layer.file.path, Some(layer.file.name())).map(LabelSource::Layer);
        self.layers.iter().map(read).collect()
    }

    /// The class key of each shape.
    pub fn shape_classes(&self) -> impl Iterator<Item = &str> {
        let shapes = self.layers.iter().flat_map(|layer| layer.shapes.values());
        shapes.filter(|shape| shape.geometry.is_some() && !shape.key.is_empty()).map(|shape| &*shape.key)
    }

    /// How many classes have a shape.
    pub fn drawn_classes(&self) -> usize {
        HashSet::<&str>::from_iter(self.shape_classes()).len()
    }

    /// The shapes that changed after `revision`, in the pixels of an image.
    pub fn changed_since(&self, revision: u64, image: usize) -> Result<Vec<PlacedShape>> {
        self.locate(image).map(|(layer, image)| self.layers[layer].changed_since(revision, image))
    }

    /// Takes in whatever has been saved to the files.
    pub fn refresh(&mut self) -> Result<()> {
        let mut has_news = false;
        for index in 0..self.layers.len() {
            let (style, next) = (self.layers[index].style.clone(), self.revisions.all + 1);
            let has_changed = self.layers[index].refresh(next)?;
            if has_changed {
                self.revisions = Revisions { all: next, shapes: next };
            }
            has_news |= has_changed || style != self.layers[index].style;
        }
        if has_news {
            self.classes = Classes::of(&self.layers);
            self.revisions.all += 1;
        }
        Ok(())
    }

    /// Saves an edit. When it returns, the edit is on the disk.
    pub fn apply(&mut self, Edit { id, seen, action }: Edit) -> Result<()> {
        if self.history.contains(&id) {
            return Ok(());
        }
        self.refresh()?;
        let (mut classes, all, is_numeric) =
            (self.classes.clone(), 0..self.layers.len(), self.layers[0].file.is_numeric);
        let of_class = |layer: &Mirror, key: &str| {
            let shapes = layer.shapes.iter().filter(|(_, shape)| shape.key == key && shape.revision <= seen);
            Vec::from_iter(shapes.map(|(&id, _)| id))
        };
        match action {
            Action::Paint { stroke, class } => {
                let (value, (layers, area)) = (classes.get(&class)?.value.clone(), self.area(&stroke)?);
                self.save(id, layers, classes, |_, layer, transaction| {
                    cut(layer, transaction, &area, seen, Some(&class))?;
                    transaction.insert(area.clone().into(), &value)
                })
            }
            Action::Erase { stroke } => {
                let (layers, area) = self.area(&stroke)?;
                self.save(id, layers, classes, |_, layer, transaction| cut(layer, transaction, &area, seen, None))
            }
            Action::AddClass { name } => {
                classes.add(&name, is_numeric)?;
                self.save(id, all, classes, |_, _, _| Ok(()))
            }
            Action::ChangeClass { class, name, colour } => {
                let value = classes.change(&class, &name, colour, is_numeric)?.value.clone();
                let is_renamed = value != self.classes.get(&class)?.value;
                self.save(id, all, classes, |_, layer, transaction| {
                    let mut renamed = of_class(layer, &class).into_iter().filter(|_| is_renamed);
                    renamed.try_for_each(|id| transaction.set_class(id, &value))
                })
            }
            Action::RemoveClass { class } => {
                classes.get(&class)?;
                classes.remove(&class);
                self.save(id, all, classes, |_, layer, transaction| {
                    of_class(layer, &class).into_iter().try_for_each(|id| transaction.reshape(id, None))
                })
            }
            Action::Revert { edit } => {
                let applied = self.history.peek(&edit).cloned();
                let Applied { rows, classes: [before, after] } =
                    applied.ok_or_else(|| Error::input("that edit is too old to undo"))?;
                classes.revert(&before, &after);
                let layers = rows.first().zip(rows.last()).map_or(0..0, |(first, last)| first.0..last.0 + 1);
                let first = layers.start;
                self.save(id, layers, classes, |index, _, transaction| transaction.revert(&rows[index - first].1))?;
                self.history.pop(&edit);
                Ok(())
            }
        }
    }

    /// Runs `change` in a transaction on each of `layers`, gives them the style of `classes`, and notes it all as edit `id`.
    fn save(
        &mut self,
        id: u64,
        layers: Range<usize>,
        classes: Classes,
        change: impl Fn(usize, &Mirror, &mut Transaction) -> Result<()>,
    ) -> Result<()> {
        let mut applied = Applied { rows: Vec::new(), classes: [self.classes.clone(), classes.clone()] };
        let saved = layers.into_iter().try_for_each(|index| {
            let (layer, next) = (&mut self.layers[index], self.revisions.all + 1);
            layer.forget_stamp();
            let file = layer.file.clone();
            let mut transaction = file.write()?;
            if layer.read(&transaction, next)? {
                self.revisions = Revisions { all: next, shapes: next };
            }
            change(index, layer, &mut transaction)?;
            if layer.style != classes.0 {
                // The category with no value is QGIS's "all other values", which shows a class that is added there.
                let others = Category { value: String::new(), label: String::new(), colour: [160; 3] };
                let style = Style { field: layer.file.field.clone(), categories: [&classes.0[..], &[others]].concat() };
                transaction.with_database(|database| Ok(write_style(database, layer.file.name(), &style)?))?;
            }
            applied.rows.push((index, transaction.commit()?));
            Ok(())
        });
        if !applied.rows.is_empty() {
            self.history.put(id, applied);
        }
        // The edit is saved even if the file cannot be read back just now. That is reported apart, and tried again.
        let _ = self.refresh();
        saved
    }

    /// The index of an image's layer, and the image's index among those that the layer serves.
    fn locate(&self, image: usize) -> Result<(usize, usize)> {
        let (layer, own) = if self.layers.len() == 1 { (0, image) } else { (image, 0) };
        let exists = self.layers.get(layer).is_some_and(|layer| own < layer.mappings.len());
        exists.then_some((layer, own)).ok_or_else(|| Error::usage(format!("there is no image {image}")))
    }

    /// The one layer that a stroke goes into, and its area there.
    fn area(&self, stroke: &Stroke) -> Result<(Range<usize>, MultiPolygon)> {
        let (layer, image) = self.locate(stroke.image)?;
        Ok((layer..layer + 1, stroke.area(&self.layers[layer].mappings[image])?))
    }
}

/// Takes `area` out of the labelled shapes that the page had `seen`, other than those of the class `spared`.
fn cut(
    layer: &Mirror,
    transaction: &mut Transaction,
    area: &MultiPolygon,
    seen: u64,
    spared: Option<&str>,
) -> Result<()> {
    let reach = area.bounding_rect();
    for (&id, shape) in layer.shapes.iter().filter(|(_, shape)| shape.revision <= seen && !shape.key.is_empty()) {
        if let Some((geometry, bounds)) = &shape.geometry
            && spared != Some(&shape.key)
            && reach.is_some_and(|reach| reach.intersects(bounds))
            && geometry.intersects(area)
        {
            transaction.reshape(id, subtract(geometry, area))?;
        }
    }
    Ok(())
}
