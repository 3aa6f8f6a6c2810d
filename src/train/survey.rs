//! Finds the labelled parts of the images, without reading the images.

use ndarray::Array2;

use super::limited::{LimitedLabels, OUTSIDE};
use crate::class::NO_CLASS;
use crate::labels::LabelKind;
use crate::raster::Info;
use crate::{Engine, Rect, Result, workers};

/// The side of the squares that images are surveyed in.
pub const BLOCK: usize = 256;

/// The labels in one square of an image.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LabelBlock {
    pub image: usize,
    /// Their bounding box.
    pub bounds: Rect,
    /// Classes with their numbers of pixels.
    pub pixels: Vec<(u8, u32)>,
}

impl LabelBlock {
    /// Its bounds in strips that are low enough for hundreds of bands to fit in memory.
    pub fn strips(&self) -> impl Iterator<Item = Rect> + use<> {
        const ROWS: usize = 32;
        self.bounds.tiles(ROWS, self.bounds.width)
    }

    pub fn count(&self, class: u8) -> u32 {
        self.pixels.iter().filter(|(own, _)| *own == class).map(|(_, count)| count).sum()
    }
}

/// Where the labels lie.
pub struct Survey {
    /// The blocks that hold labels, by image and then row by row.
    pub blocks: Vec<LabelBlock>,
    /// The labelled pixels outside the limits.
    pub outside: u64,
}

/// With `unlabelled`, [`NO_CLASS`] counts as a class.
pub fn survey(engine: &Engine, labels: &LimitedLabels, images: &[&Info], unlabelled: bool) -> Result<Survey> {
    let squares = images
        .iter()
        .enumerate()
        .flat_map(|(image, info)| info.rect().tiles(BLOCK, BLOCK).map(move |rect| (image, rect)));
    let is_wanted = |&(image, rect): &_| (unlabelled && labels.may_count(image, rect)) || labels.touches(image, rect);
    let squares = Vec::from_iter(squares.filter(is_wanted));
    engine.observer().begin("Reading the labels", squares.len() as u64);
    let blocks = workers::map(engine.threads(), &squares, |&(image, rect)| {
        let filled = |class| Some(LabelBlock { image, bounds: rect, pixels: vec![(class, rect.area() as u32)] });
        let block = match labels.kind(image) {
            LabelKind::WholeImage(class) if !labels.is_limited() => (filled(class), 0),
            _ if !labels.is_limited() && !labels.touches(image, rect) => (filled(NO_CLASS), 0),
            _ => {
                let (tile, outside) = labels.read_and_count(image, rect)?;
                (describe(image, rect, &tile.classes, unlabelled), outside)
            }
        };
        engine.advance(1).map(|()| block)
    })?;
    let outside = blocks.iter().map(|(_, outside)| outside).sum();
    Ok(Survey { blocks: blocks.into_iter().filter_map(|(block, _)| block).collect(), outside })
}

fn describe(image: usize, rect: Rect, classes: &Array2<u8>, unlabelled: bool) -> Option<LabelBlock> {
    let (mut counts, mut bounds) = ([0; 256], None::<Rect>);
    for (top, row) in (rect.top..).zip(classes.rows()) {
        let mut left = rect.left;
        for run in row.to_slice().expect("labels are in standard layout").chunk_by(|a, b| a == b) {
            if run[0] != OUTSIDE && (unlabelled || run[0] != NO_CLASS) {
                counts[usize::from(run[0])] += run.len() as u32;
                let span = Rect::new(top, left, 1, run.len());
                bounds = Some(bounds.map_or(span, |bounds| bounds.union(&span)));
            }
            left += run.len() as isize;
        }
    }
    Some(LabelBlock {
        image,
        bounds: bounds?,
        pixels: (0..=u8::MAX).zip(counts).filter(|&(_, count)| count > 0).collect(),
    })
}
