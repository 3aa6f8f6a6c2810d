//! Labels that count only inside some regions: the one that a user gives, or a fold's training windows.

use std::ops::Deref;
use std::sync::Arc;

use crate::class::NO_CLASS;
use crate::labels::{LabelTile, Labels, Region, Zero};
use crate::{Rect, Result, limits};

/// Stands for a pixel outside the regions. No class has this index.
pub const OUTSIDE: u8 = limits::CLASSES as u8;

/// Labels with the regions that they are limited to.
#[derive(Clone)]
pub struct LimitedLabels {
    labels: Arc<Labels>,
    /// Each limit has one region for each image. A pixel counts only if it is within all limits.
    limits: Vec<Arc<[Region]>>,
}

impl LimitedLabels {
    pub fn new(labels: Labels) -> Self {
        Self { labels: Arc::new(labels), limits: Vec::new() }
    }

    /// Adds a limit, with one region for each image.
    pub fn within(mut self, regions: Vec<Region>) -> Self {
        self.limits.push(regions.into());
        self
    }

    /// Whether there is any limit.
    pub fn is_limited(&self) -> bool {
        !self.limits.is_empty()
    }

    /// `false` if all of `rect` is certainly outside the limits.
    pub fn may_count(&self, image: usize, rect: Rect) -> bool {
        self.limits.iter().all(|regions| regions[image].touches(rect))
    }

    /// The labels of `rect`. All pixels outside the limits are [`OUTSIDE`], whether they have a label or not.
    pub fn read(&self, image: usize, rect: Rect) -> Result<LabelTile> {
        Ok(self.read_and_count(image, rect)?.0)
    }

    /// As [`read`](Self::read), with the number of labelled pixels that are outside the limits.
    pub fn read_and_count(&self, image: usize, rect: Rect) -> Result<(LabelTile, u64)> {
        let (mut tile, mut outside) = (self.labels.read(image, rect)?, 0);
        // In a mask of one thing, the zeros are no labels: they mark the ground that was not drawn on.
        let zero = self.classes().iter().position(|class| class.code == 0).filter(|_| self.zero == Zero::Background);
        let zero = zero.map_or(NO_CLASS, |index| index as u8);
        for regions in &self.limits {
            tile.classes.zip_mut_with(&regions[image].mask(rect), |label, &is_inside| {
                if is_inside == 0 {
                    outside += u64::from(![NO_CLASS, OUTSIDE, zero].contains(label));
                    *label = OUTSIDE;
                }
            });
        }
        Ok((tile, outside))
    }
}

impl Deref for LimitedLabels {
    type Target = Labels;

    fn deref(&self) -> &Labels {
        &self.labels
    }
}
