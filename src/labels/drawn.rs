//! Labels from polygons, lines and points.

use ndarray::{Array2, Zip};
use rayon::prelude::*;

use super::field::Classes;
use super::{LabelOptions, LabelTile, Labels, NO_OBJECT, Placed};
use crate::class::NO_CLASS;
use crate::raster::Info;
use crate::vector::{Layer, Outline, OutlineIndex, Placement, Shape, Span};
use crate::{Engine, Rect, Result};

/// The rows that are searched at a time for pixels that two classes claim.
const BAND: usize = 64;
/// How many features a warning names.
const NAMED: usize = 5;

/// A labelled feature on one image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Object {
    /// Its position among the features of all layers. A feature that lies on two images has one id.
    pub id: u32,
    /// The index of its class.
    pub class: u8,
    /// Whether it is a polygon, a line or a point.
    pub shape: Shape,
    /// The least rectangle that holds its pixels, within the image.
    pub bounds: Rect,
}

/// The labelled features on one image.
pub(super) struct Drawn {
    pub objects: Vec<Object>,
    /// The outline of each object.
    outlines: Vec<Outline>,
    index: OutlineIndex,
    pub contested: u64,
}

/// Labels from one layer for all the images, or from one for each.
pub(super) fn labels(layers: &[Layer], images: &[&Info], options: &LabelOptions, engine: &Engine) -> Result<Labels> {
    let classes = Classes::of(layers, options.field.as_deref(), options.unlabelled.as_ref(), engine)?;
    let (mut placed, mut first_id) = (Vec::new(), 0);
    let shares = images.chunks(if layers.len() == 1 { images.len() } else { 1 });
    for ((layer, indices), images) in layers.iter().zip(&classes.indices).zip(shares) {
        // Among several layers, an empty one says that its image has no labels.
        let blank = layers.len() > 1 && layer.features().is_empty();
        let placements = if blank { vec![Placement::default()] } else { layer.place(images, engine)? };
        for (placement, image) in placements.into_iter().zip(images) {
            let labelled = placement.outlines.into_iter().filter_map(|(i, outline)| Some((i, indices[i]?, outline)));
            let (covering, missed): (Vec<_>, Vec<_>) = labelled.partition(|(.., outline)| outline.pixels() > 0);
            let tiny = missed.iter().filter(|(.., outline)| outline.is_within(image.rect())).map(|(index, ..)| *index);
            let objects = covering.into_iter().map(|(index, class, outline)| {
                let shape = layer.features()[index].shape();
                let (id, shape) = ((first_id + index) as u32, shape.unwrap_or(Shape::Polygon));
                (Object { id, class, shape, bounds: outline.bounds() }, outline)
            });
            let drawn = Drawn::new(objects.unzip(), image.rect(), engine);
            for warning in drawn.warnings(&tiny.collect::<Vec<_>>(), &image.name) {
                engine.warn(format!("{}: {warning}", layer.name));
            }
            placed.push((image.rect(), Placed::Drawn(drawn)));
        }
        first_id += layer.features().len();
    }
    let files = layers.iter().flat_map(Layer::files).cloned().collect();
    Ok(Labels { classes: classes.list, images: placed, files, naming: classes.naming, zero_by_default: false })
}

impl Drawn {
    fn new((objects, outlines): (Vec<Object>, Vec<Outline>), image: Rect, engine: &Engine) -> Self {
        let mut drawn = Self { objects, index: OutlineIndex::new(&outlines), outlines, contested: 0 };
        let bands = image.tiles(BAND, image.width.max(1)).par_bridge();
        drawn.contested =
            engine.install(|| bands.map(|band| drawn.contested_spans(band).iter().map(Span::len).sum::<u64>()).sum());
        drawn
    }

    fn warnings(&self, tiny: &[usize], image: &str) -> Vec<String> {
        let mut warnings = Vec::new();
        if !tiny.is_empty() {
            let numbers: Vec<String> = tiny.iter().take(NAMED).map(|index| (index + 1).to_string()).collect();
            let (count, more) = (tiny.len(), if tiny.len() > NAMED { ", ..." } else { "" });
            let rows = numbers.join(", ");
            warnings.push(format!(
                "polygons too small to hold the centre of a pixel of {image}: {count} (rows {rows}{more})"
            ));
        }
        if self.contested > 0 {
            warnings.push(format!("pixels of {image} left out because two classes claim them: {}", self.contested));
        }
        if self.objects.is_empty() {
            warnings.push(format!("no label falls on {image}"));
        }
        warnings
    }

    pub fn touches(&self, rect: Rect) -> bool {
        // The bounds of a long road hold much that the road does not.
        let reaches = |index: usize| {
            let bounds = self.objects[index].bounds;
            bounds.intersect(&rect) == Some(bounds) || !self.outlines[index].spans(rect).is_empty()
        };
        self.index.near(rect).any(reaches)
    }

    pub fn read(&self, rect: Rect) -> LabelTile {
        let mut classes = Array2::from_elem((rect.height, rect.width), NO_CLASS);
        let mut ids = Array2::from_elem(classes.dim(), NO_OBJECT);
        for (object, outline) in self.index.near(rect).map(|index| (self.objects[index], &self.outlines[index])) {
            for span in outline.spans(rect) {
                // A pixel with an id and no class is one that two classes have claimed.
                Zip::from(span.cells(&mut classes, rect)).and(span.cells(&mut ids, rect)).for_each(|class, id| {
                    *class = if *id == NO_OBJECT || *class == object.class { object.class } else { NO_CLASS };
                    *id = object.id.min(*id);
                });
            }
        }
        Zip::from(&mut ids).and(&classes).for_each(|id, &class| *id = if class == NO_CLASS { NO_OBJECT } else { *id });
        LabelTile { classes, objects: Some(ids) }
    }

    /// The pixels of `band` that two classes claim, each once. The cost follows the outlines, not the area.
    fn contested_spans(&self, band: Rect) -> Vec<Span> {
        let claims = |index: usize| {
            self.outlines[index].spans(band).into_iter().map(move |span| (span, self.objects[index].class))
        };
        let mut spans: Vec<(Span, u8)> = self.index.near(band).flat_map(claims).collect();
        spans.sort_unstable();
        let mut contested = Vec::new();
        for row in spans.chunk_by(|a, b| a.0.row == b.0.row) {
            // How far the row's spans reach so far, and in which class, and how far it is already contested.
            let (mut reach, mut leader, mut done) = (isize::MIN, NO_CLASS, isize::MIN);
            for &(span, class) in row {
                let overlap = Span { start: span.start.max(done), end: span.end.min(reach), ..span };
                if class != leader && overlap.start < overlap.end {
                    contested.push(overlap);
                    done = overlap.end;
                }
                (reach, leader) = if span.end > reach { (span.end, class) } else { (reach, leader) };
            }
        }
        contested
    }
}
