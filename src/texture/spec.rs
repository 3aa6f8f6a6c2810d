//! The specification of a texture: how grey values become levels, GLCMs and features.

use serde::{Deserialize, Serialize};

use super::histogram::linear_thresholds;
use super::{FeatureSet, GlcmSpec, Histogram, Pairs};
use crate::limits::within;
use crate::message::{message, option};
use crate::{Error, Result, limits};

/// How grey values are quantized to levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Quantizer {
    /// Equalizing each window on its own.
    Window,
    /// Equalizing each window with 10 more pixels on every side.
    Margin,
    /// Equalizing the polygon that the window lies in. A whole image counts as one.
    Polygon,
    /// Equalizing the whole image being read.
    Image,
    /// Equalizing the training pixels.
    Training,
    /// k-means over the training pixels.
    Isodata,
    /// Local contrast normalization: the z-score of a pixel among its neighbours.
    Local,
    /// Equal steps over the given range.
    Linear,
    /// The values are the levels.
    None,
}

/// The GLCM features of a window of grey values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Texture {
    /// The band that stands for grey, counted from 1. Without it, the mean of the first three does.
    pub band: Option<usize>,
    /// How grey values are quantized to levels.
    pub quantizer: Quantizer,
    /// What `linear` spans, or the usual values that `local` is scaled for.
    pub range: Option<[f64; 2]>,
    /// The least value of each level after the first, once a histogram has given them.
    #[serde(alias = "cuts")]
    pub thresholds: Option<Vec<f64>>,
    /// The GLCMs.
    pub matrices: GlcmSpec,
    /// What is measured on them.
    pub set: FeatureSet,
}

impl Texture {
    /// The number of features.
    pub fn feature_count(&self) -> usize {
        self.set.len(&self.matrices)
    }

    /// Whether its grey levels still have to be fitted to a histogram.
    pub fn needs_histogram(&self) -> bool {
        match self.quantizer {
            Quantizer::Window | Quantizer::Margin | Quantizer::None => false,
            Quantizer::Local | Quantizer::Linear => self.range.is_none(),
            _ => self.thresholds.is_none(),
        }
    }

    /// Whether that histogram is of the training pixels, so that the levels are fitted once and stored in the model.
    pub fn learns_levels(&self) -> bool {
        matches!(self.quantizer, Quantizer::Training | Quantizer::Isodata | Quantizer::Local)
    }

    /// A copy with its grey levels fitted to `histogram`.
    pub fn fitted(&self, histogram: &Histogram) -> Self {
        let mut fitted = self.clone();
        match self.quantizer {
            _ if !self.needs_histogram() => {}
            Quantizer::Local => fitted.range = Some(histogram.usual_range()),
            Quantizer::Linear => fitted.range = Some(histogram.range()),
            Quantizer::Isodata => fitted.thresholds = Some(histogram.isodata_thresholds(self.matrices.levels)),
            _ => fitted.thresholds = Some(histogram.equal_thresholds(self.matrices.levels)),
        }
        fitted
    }

    /// The thresholds, where the quantizer has any and they are known.
    pub fn value_thresholds(&self) -> Option<Vec<f64>> {
        let linear = self.range.filter(|_| self.quantizer == Quantizer::Linear);
        linear.map(|range| linear_thresholds(range, self.matrices.levels)).or_else(|| self.thresholds.clone())
    }

    /// Checks it against the limits and against itself.
    pub fn validate(&self) -> Result<()> {
        let GlcmSpec { window, levels, ref distances, pairs, .. } = self.matrices;
        within(option("window"), window, limits::WINDOW)?;
        within(option("levels"), levels, limits::LEVELS)?;
        within(message!("the number of {}", option("distances")), distances.len(), 1..=limits::DISTANCES)?;
        let widest = if pairs == Pairs::Inside { window } else { *limits::WINDOW.end() } - 1;
        for &distance in distances {
            within(format!("with a window of {window}, a distance"), distance, 1..=widest)?;
        }
        within(option("band"), self.band.unwrap_or(1), 1..=limits::BANDS)?;
        within("the number of features", self.feature_count(), 1..=limits::FEATURES)?;
        let by_window = matches!(self.quantizer, Quantizer::Window | Quantizer::Margin);
        let fault = if by_window && pairs == Pairs::Anchored {
            message!(
                "{} needs levels that do not depend on the window: add {} or image",
                option("pairs").set_to("anchored"),
                option("quantize").set_to("training")
            )
        } else if self.range.is_some() && !matches!(self.quantizer, Quantizer::Linear | Quantizer::Local) {
            message!("{} goes with {} or local", option("range"), option("quantize").set_to("linear"))
        } else if self.range.is_some_and(|[low, high]| !(low <= high && (high - low).is_finite())) {
            message!("{} must be two finite numbers, the lower first", option("range"))
        } else if self
            .thresholds
            .as_ref()
            .is_some_and(|thresholds| by_window || thresholds.len() + 1 != levels || !thresholds.is_sorted())
        {
            "the thresholds between levels do not fit the levels".into()
        } else {
            return Ok(());
        };
        Err(Error::usage(fault))
    }
}
