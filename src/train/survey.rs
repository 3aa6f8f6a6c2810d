//! Finds the labelled parts of the images, without reading the images.

use ndarray::Array2;

use crate::class::NO_CLASS;
use crate::labels::{LabelKind, Labels};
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
    pub fn count(&self, class: u8) -> u32 {
        self.pixels.iter().filter(|(own, _)| *own == class).map(|(_, count)| count).sum()
    }
}

/// The blocks that hold labels, by image and then row by row. With `unlabelled`, [`NO_CLASS`] counts as a class.
pub fn survey(engine: &Engine, labels: &Labels, images: &[&Info], unlabelled: bool) -> Result<Vec<LabelBlock>> {
    let squares = images
        .iter()
        .enumerate()
        .flat_map(|(image, info)| info.rect().tiles(BLOCK, BLOCK).map(move |rect| (image, rect)));
    let squares = Vec::from_iter(squares.filter(|&(image, rect)| unlabelled || labels.touches(image, rect)));
    engine.observer().begin("Reading the labels", squares.len() as u64);
    let blocks = workers::map(engine.threads(), &squares, |&(image, rect)| {
        let filled = |class| Some(LabelBlock { image, bounds: rect, pixels: vec![(class, rect.area() as u32)] });
        let block = match labels.kind(image) {
            LabelKind::WholeImage(class) => filled(class),
            _ if !labels.touches(image, rect) => filled(NO_CLASS),
            _ => describe(image, rect, &labels.read(image, rect)?.classes, unlabelled),
        };
        engine.advance(1).map(|()| block)
    })?;
    Ok(blocks.into_iter().flatten().collect())
}

fn describe(image: usize, rect: Rect, classes: &Array2<u8>, unlabelled: bool) -> Option<LabelBlock> {
    let (mut counts, mut bounds) = ([0; 256], None::<Rect>);
    for (top, row) in (rect.top..).zip(classes.rows()) {
        let mut left = rect.left;
        for run in row.to_slice().expect("labels are in standard layout").chunk_by(|a, b| a == b) {
            if unlabelled || run[0] != NO_CLASS {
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
