//! The training windows of a preset, as examples.

use ndarray::Array2;

use super::TrainingSet;
use super::measure::{learn_levels, measure};
use super::sites::{Placing, Site, sites};
use crate::learn::network::StandardScaler;
use crate::learn::{Examples, Origin};
use crate::preprocess::sampling::{fill_gaps, measured_rows};
use crate::texture::{Preset, Texture};
use crate::{Engine, Result};

/// The most feature values that a classifier is given.
const VALUES: usize = 16 << 20;

/// The training windows of a preset, on which several textures can be measured.
pub struct Windows<'a> {
    set: &'a TrainingSet<'a>,
    sites: Vec<Site>,
}

/// The features of one texture on the training windows.
pub struct Measured {
    /// The texture, with the grey levels that it learnt from the training pixels.
    pub texture: Texture,
    /// One example for each window whose centre pixel is valid.
    pub examples: Examples,
    /// Each feature's mean, which is imputed where a GLCM has no valid pair.
    pub means: Vec<f32>,
}

impl<'a> Windows<'a> {
    /// Places at most about `most` windows as `preset` does. `largest` is the texture with the most features that
    /// will be measured.
    pub fn cut(
        engine: &Engine,
        set: &'a TrainingSet<'a>,
        preset: Preset,
        largest: &Texture,
        most: usize,
        seed: u64,
    ) -> Result<Self> {
        let placing = match preset {
            Preset::Auto | Preset::Classic => Placing::Every(4),
            Preset::Stands => Placing::Packed,
            Preset::Constraints => Placing::Every(1),
        };
        let most = most.min(VALUES / largest.feature_count()).max(1);
        Ok(Self { set, sites: sites(engine, set, largest.matrices.window, placing, most, seed)? })
    }

    /// Measures a texture whose window is the one that these were cut for.
    pub fn measure(&self, engine: &Engine, texture: &Texture) -> Result<Measured> {
        // Learners make one copy.
        self.set.check_memory(engine, 2 * self.sites.len() * texture.feature_count() * size_of::<f32>())?;
        let texture = learn_levels(engine, self.set, texture)?;
        let features = measure(engine, self.set, &texture, &self.sites)?;
        let means = StandardScaler::of(features.view(), |_| 0.0).means;
        let mut examples = examples(features, &self.sites, self.set.classes().len(), texture.matrices.window);
        let valid = measured_rows(&examples.features);
        if valid.len() < self.sites.len() {
            examples = examples.select(&valid);
        }
        fill_gaps(&mut examples.features, &means);
        match examples.by_class().iter().position(Vec::is_empty) {
            Some(class) => Err(self.set.unusable(class, "has no window on valid pixels")),
            None => Ok(Measured { texture, examples, means }),
        }
    }
}

/// The sites' features as examples. NaN is not yet imputed.
pub(super) fn examples(features: Array2<f32>, sites: &[Site], class_count: usize, window: usize) -> Examples {
    let origin = |site: &Site| Origin { image: site.image, polygon: site.object as usize, window: site.window(window) };
    let (classes, origins) = sites.iter().map(|site| (site.class, origin(site))).unzip();
    Examples { features, classes, class_count, origins: Some(origins) }
}
