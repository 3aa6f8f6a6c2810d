//! Labels from polygons, lines and points.

use ndarray::{Array2, Zip};
use rayon::prelude::*;

use super::field::Classes;
use super::{LabelOptions, LabelTile, Labels, LeftOut, NO_OBJECT, Placed, Zero};
use crate::class::NO_CLASS;
use crate::raster::Info;
use crate::vector::{Layer, Outline, OutlineIndex, Placement, Shape, Span};
use crate::{Engine, Rect, Result};

/// The rows that are searched at a time for pixels that two classes claim.
const BAND: usize = 64;
/// How many features or images a warning names.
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
    /// The pixels that features of two classes claim.
    contested: u64,
}

/// Labels from one layer for all the images, or from one for each.
pub(super) fn labels(layers: &[Layer], images: &[&Info], options: &LabelOptions, engine: &Engine) -> Result<Labels> {
    let classes = Classes::of(layers, options.field.as_deref(), options.unlabelled.as_ref(), engine)?;
    let (mut placed, mut first_id) = (Vec::new(), 0);
    let mut left_out = LeftOut { features_incomplete: classes.incomplete, ..LeftOut::default() };
    let groups = images.chunks(if layers.len() == 1 { images.len() } else { 1 });
    for ((layer, indices), images) in layers.iter().zip(&classes.indices).zip(groups) {
        // Among several layers, an empty one says that its image has no labels.
        let blank = layers.len() > 1 && layer.features().is_empty();
        let placements = if blank { vec![Placement::default()] } else { layer.place(images, engine)? };
        let mut coverage = vec![Coverage::OffImages; indices.len()];
        for (placement, image) in placements.into_iter().zip(images) {
            let (mut objects, mut outlines) = (Vec::new(), Vec::new());
            for (index, outline) in placement.outlines {
                coverage[index] = coverage[index].max(Coverage::of(&outline, image.rect()));
                if let Some(class) = indices[index].filter(|_| outline.pixels() > 0) {
                    let shape = layer.features()[index].shape().unwrap_or(Shape::Polygon);
                    objects.push(Object { id: (first_id + index) as u32, class, shape, bounds: outline.bounds() });
                    outlines.push(outline);
                }
            }
            placed.push(Drawn::new(objects, outlines, image.rect(), engine));
        }
        let count = |wanted: Coverage, what: &str| {
            let is_label = |row: usize| indices[row].is_some() && layer.features()[row].shape().is_some();
            let rows = Vec::from_iter((0..indices.len()).filter(|&row| coverage[row] == wanted && is_label(row)));
            if !rows.is_empty() {
                let examples = first_few(rows.iter().map(|row| row + 1));
                engine.warn(format!("{}: {what}: {} (rows {examples})", layer.name, rows.len()));
            }
            rows.len() as u64
        };
        let target = if let [image] = images { &image.name } else { "any image" };
        left_out.features_off_images +=
            count(Coverage::OffImages, &format!("features left out for not lying on {target}"));
        left_out.features_too_small +=
            count(Coverage::TooSmall, &format!("polygons too small to hold the centre of a pixel of {target}"));
        first_id += layer.features().len();
    }
    left_out.contested_pixels = placed.iter().map(|drawn| drawn.contested).sum();
    warn_of_images(&placed, images, left_out.contested_pixels, engine);
    let files = layers.iter().flat_map(Layer::files).cloned().collect();
    let images = images.iter().map(|image| image.rect()).zip(placed.into_iter().map(Placed::Drawn)).collect();
    Ok(Labels { classes: classes.list, images, files, naming: classes.naming, zero: Zero::Ordinary, left_out })
}

/// Gives one warning of each kind, however many images there are.
fn warn_of_images(placed: &[Drawn], images: &[&Info], contested: u64, engine: &Engine) {
    let names = |test: fn(&Drawn) -> bool| {
        Vec::from_iter(placed.iter().zip(images).filter(|(drawn, _)| test(drawn)).map(|(_, image)| &image.name))
    };
    if contested > 0 {
        let names = first_few(names(|drawn| drawn.contested > 0));
        engine.warn(format!("pixels of {names} left out because two classes claim them: {contested}"));
    }
    match &names(|drawn| drawn.objects.is_empty())[..] {
        [] => {}
        [name] => engine.warn(format!("no label falls on {name}")),
        names => engine.warn(format!(
            "no label falls on {} of the {} images: {}",
            names.len(),
            images.len(),
            first_few(names)
        )),
    }
}

fn first_few(items: impl IntoIterator<Item: ToString>) -> String {
    let mut items = items.into_iter();
    let listed = Vec::from_iter(items.by_ref().take(NAMED).map(|item| item.to_string())).join(", ");
    if items.next().is_some() { listed + ", ..." } else { listed }
}

/// How much of the images a feature covers, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Coverage {
    OffImages,
    TooSmall,
    Pixels,
}

impl Coverage {
    fn of(outline: &Outline, image: Rect) -> Self {
        match outline.pixels() {
            0 if outline.is_within(image) => Self::TooSmall,
            0 => Self::OffImages,
            _ => Self::Pixels,
        }
    }
}

impl Drawn {
    fn new(objects: Vec<Object>, outlines: Vec<Outline>, image: Rect, engine: &Engine) -> Self {
        let mut drawn = Self { objects, index: OutlineIndex::new(&outlines), outlines, contested: 0 };
        let bands = image.tiles(BAND, image.width.max(1)).par_bridge();
        drawn.contested =
            engine.install(|| bands.map(|band| drawn.contested_spans(band).iter().map(Span::len).sum::<u64>()).sum());
        drawn
    }

    pub fn touches(&self, rect: Rect) -> bool {
        // The bounding box of a long, thin feature is mostly empty, so its pixels are checked too.
        let reaches = |index: usize| {
            let bounds = self.objects[index].bounds;
            bounds.intersect(&rect) == Some(bounds) || !self.outlines[index].spans(rect).is_empty()
        };
        self.index.near(rect).any(reaches)
    }

    /// The labels of `rect`, with the class index `unlabelled` where no feature lies.
    pub fn read(&self, rect: Rect, unlabelled: u8) -> LabelTile {
        let mut classes = Array2::from_elem((rect.height, rect.width), unlabelled);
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

    /// The pixels of `band` that two classes claim, each once. It compares runs of pixels, so a large polygon costs little.
    fn contested_spans(&self, band: Rect) -> Vec<Span> {
        let claims = |index: usize| {
            self.outlines[index].spans(band).into_iter().map(move |span| (span, self.objects[index].class))
        };
        let mut spans: Vec<(Span, u8)> = self.index.near(band).flat_map(claims).collect();
        spans.sort_unstable();
        let mut contested = Vec::new();
        for row in spans.chunk_by(|a, b| a.0.row == b.0.row) {
            // A sweep from left to right. `reach` is the furthest end of the spans so far, `leader` is the class of that
            // span, and `done` is the end of the pixels that are already counted.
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
