//! Tests the default model on one fold of windows, so that it can be compared with classifiers that learn from windows.

use std::collections::BTreeMap;

use super::survey::survey;
use super::{TrainOptions, TrainingSet, train};
use crate::class::NO_CLASS;
use crate::labels::Region;
use crate::learn::Origin;
use crate::model::Resolution;
use crate::raster::Source;
use crate::segment::{Layers, SegmentOptions, Segmentation};
use crate::{Engine, Rect, Result};

/// The test pixels in one square of this side are mapped together.
const SQUARE: isize = 512;

impl TrainingSet<'_> {
    /// Trains on the labels inside the `training` windows, and gives the index of the class that the model maps at the
    /// centre of each `testing` window.
    pub(crate) fn classify_fold(
        &self,
        engine: &Engine,
        options: &TrainOptions,
        training: &[Origin],
        testing: &[Origin],
    ) -> Result<Vec<u8>> {
        let (fold, original) = self.within(engine, training)?;
        if let [only] = original[..] {
            return Ok(vec![only; testing.len()]);
        }
        let model = train(engine, &fold, options)?;
        let mut squares = BTreeMap::<usize, BTreeMap<_, Vec<(usize, Rect)>>>::new();
        for (index, Origin { image, window, .. }) in testing.iter().enumerate() {
            let centre =
                Rect::new(window.top + window.height as isize / 2, window.left + window.width as isize / 2, 1, 1);
            let square = (centre.top / SQUARE, centre.left / SQUARE);
            squares.entry(*image).or_default().entry(square).or_default().push((index, centre));
        }
        let as_trained = SegmentOptions { resolution: Resolution::Native, as_is: true, ..SegmentOptions::default() };
        let mut given = vec![NO_CLASS; testing.len()];
        for (image, squares) in squares {
            let segmentation = Segmentation::new(engine, &model, &self.images[image], as_trained)?;
            for centres in squares.into_values() {
                let hull = centres.iter().fold(centres[0].1, |hull, (_, centre)| hull.union(centre));
                let map = segmentation.window(hull, Layers::default())?.classes;
                for (index, centre) in centres {
                    let class = map[(centre.top.abs_diff(hull.top), centre.left.abs_diff(hull.left))];
                    given[index] = original.get(usize::from(class)).copied().unwrap_or(NO_CLASS);
                }
            }
            // Each image has its own cache, and there may be thousands.
            self.images[image].set_cache(0);
        }
        Ok(given)
    }

    /// The set with only the labels inside `windows`, and the index here of each class that it still has.
    fn within(&self, engine: &Engine, windows: &[Origin]) -> Result<(TrainingSet<'_>, Vec<u8>)> {
        let grids = Vec::from_iter(self.images.iter().map(|image| image.info()));
        let mut rects = vec![Vec::new(); grids.len()];
        windows.iter().for_each(|origin| rects[origin.image].push(origin.window));
        let regions = rects.iter().zip(&grids).map(|(rects, grid)| Region::of_rects(rects, grid.rect()));
        let labels = self.labels.clone().within(regions.collect());
        let mut blocks = survey(engine, &labels, &grids, self.has_background())?.blocks;
        blocks.retain_mut(|block| {
            block.pixels.retain(|&(label, _)| self.class_of(label) != NO_CLASS);
            !block.pixels.is_empty()
        });
        let mut original =
            Vec::from_iter(blocks.iter().flat_map(|block| &block.pixels).map(|own| self.class_of(own.0)));
        original.sort_unstable();
        original.dedup();
        let index = self.index.map(|class| original.binary_search(&class).map_or(NO_CLASS, |place| place as u8));
        blocks
            .iter_mut()
            .flat_map(|block| &mut block.pixels)
            .for_each(|(label, _)| *label = index[usize::from(*label)]);
        let fold = TrainingSet {
            images: self.images.iter().map(|image| Box::new(image) as Box<dyn Source>).collect(),
            labels,
            input: self.input.clone(),
            blocks,
            classes: original.iter().map(|&class| self.classes()[usize::from(class)].clone()).collect(),
            index,
            outside_region: 0,
            files: Vec::new(),
        };
        Ok((fold, original))
    }
}
