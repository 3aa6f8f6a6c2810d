//! Quantization, the first stage: turns bands into planes of grey levels.
//!
//! Sums are integers, and each float step is one rounded product, so every back end finds the same levels.

use serde::{Deserialize, Serialize};

/// The local mean and deviation are kept in fixed point, with this many steps for each unit of value.
pub const LOCAL_SCALE: i32 = 16;

/// A mix of bands, `(sum of weight * band + offset) div divisor`, that stays within 0 to 65,535.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Channel {
    /// Bands, counted from 0, with their weights. At most three.
    pub weights: Vec<(usize, i32)>,
    /// Added before dividing.
    pub offset: i32,
    /// 1 to 4.
    pub divisor: i32,
}

impl Channel {
    /// One band as it is.
    pub fn band(band: usize) -> Self {
        Self { weights: vec![(band, 1)], offset: 0, divisor: 1 }
    }

    /// The rounded mean of the first three bands, or the first where there are fewer.
    pub fn grey(bands: usize) -> Self {
        if bands < 3 { Self::band(0) } else { Self { weights: vec![(0, 1), (1, 1), (2, 1)], offset: 1, divisor: 3 } }
    }
}

/// How a channel's values become levels. A level is the number of thresholds that a quantity reaches or passes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LevelRule {
    /// The quantity is the value.
    Value {
        /// The thresholds, in rising order.
        #[serde(alias = "cuts")]
        thresholds: Vec<u32>,
    },
    /// The quantity is `|sum over the 8 neighbours that are valid of (neighbour - value)|`.
    Contrast {
        /// The thresholds, in rising order.
        #[serde(alias = "cuts")]
        thresholds: Vec<u32>,
    },
    /// Local contrast normalization. The quantity is the value's distance from the local mean, in local deviations.
    /// Over the `n` valid pixels of a window, with [`LevelRule::local_factors`] and rounding to the nearest, ties to
    /// even:
    ///
    /// ```text
    /// offset = LOCAL_SCALE * value - round(f32(sum of values) * factors(n)[0])
    /// spread = floor + round(f32(sum of |offset|) * factors(n)[1])
    /// level  = the number of thresholds with f32(offset) >= threshold * f32(spread)
    /// ```
    Local {
        /// The window's side: odd, and at most 33.
        window: usize,
        /// Added to the deviation, so that noise in flat areas is not amplified to span all the levels.
        floor: i32,
        /// The thresholds, in rising order.
        #[serde(alias = "cuts")]
        thresholds: Vec<f32>,
    },
}

impl LevelRule {
    /// The number of levels.
    pub fn levels(&self) -> usize {
        1 + match self {
            Self::Value { thresholds } | Self::Contrast { thresholds } => thresholds.len(),
            Self::Local { thresholds, .. } => thresholds.len(),
        }
    }

    /// How far from a pixel the values that decide its level can lie.
    pub fn reach(&self) -> usize {
        match self {
            Self::Value { .. } => 0,
            Self::Contrast { .. } => 1,
            Self::Local { window, .. } => window / 2 * 2,
        }
    }

    /// The factors that turn the sums over `count` pixels into a mean and a standard deviation. GPUs do not divide
    /// exactly, so they take these from a table.
    #[inline(always)]
    pub fn local_factors(count: i32) -> [f32; 2] {
        const DEVIATION_PER_MEAN_ABSOLUTE: f32 = 1.2533;
        let share = 1.0 / count.max(1) as f32;
        [LOCAL_SCALE as f32 * share, DEVIATION_PER_MEAN_ABSOLUTE * share]
    }
}

/// One plane of levels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LevelPlane {
    /// The mix of bands that gives the values.
    pub channel: Channel,
    /// How they are quantized.
    pub rule: LevelRule,
}
