//! Inputs are standardized for training, and the scaling is folded back into the weights.

use ndarray::{Array2, ArrayView2};

use crate::network::{Network, Shape};

/// Z-score standardization: each feature's mean is subtracted, and the result is multiplied by its scale.
#[derive(Clone, Debug)]
pub struct StandardScaler {
    /// The means, leaving out NaN.
    pub means: Vec<f32>,
    /// The reciprocals of the standard deviations, or 0 for a constant feature.
    pub scales: Vec<f32>,
}

impl StandardScaler {
    /// Fits the scaler. `floor` gives a least standard deviation for each feature, added in quadrature, so that the
    /// noise in a rarely used GLCM cell is not amplified.
    pub fn of(features: ArrayView2<f32>, floor: impl Fn(usize) -> f32) -> Self {
        let [mut counts, mut sums, mut squares] = std::array::from_fn(|_| vec![0.0; features.ncols()]);
        for example in features.rows() {
            let totals = counts.iter_mut().zip(&mut sums).zip(&mut squares);
            for (((count, sum), square), &value) in totals.zip(example.to_slice().expect("rows are contiguous")) {
                let (known, value) = if value.is_nan() { (0.0, 0.0) } else { (1.0, f64::from(value)) };
                *count += known;
                *sum += value;
                *square += value * value;
            }
        }
        let (means, scales) = (0..features.ncols())
            .map(|feature| {
                let [mean, square] =
                    [sums[feature], squares[feature]].map(|total| total / f64::max(counts[feature], 1.0));
                let variance = square - mean * mean;
                let varies = variance > square * 1e-10;
                (mean as f32, if varies { 1.0 / (variance.sqrt() as f32).hypot(floor(feature)) } else { 0.0 })
            })
            .unzip();
        Self { means, scales }
    }

    /// Standardizes `features`. NaN becomes the mean.
    pub fn apply(&self, features: &mut Array2<f32>) {
        for example in features.rows_mut() {
            let example = example.into_slice().expect("rows are contiguous");
            for ((value, mean), scale) in example.iter_mut().zip(&self.means).zip(&self.scales) {
                *value = if value.is_nan() { 0.0 } else { (*value - mean) * scale };
            }
        }
    }

    /// Folds the scaling into `weights`, which were trained on standardized features, so that the network takes raw
    /// ones.
    pub fn network(&self, shape: &Shape, mut weights: Vec<f32>) -> Network {
        for block in &shape.weight_matrices()[..shape.first.len()] {
            for unit in weights[block.weights()].chunks_exact_mut(block.inputs + 1) {
                let (weights, bias) = unit.split_at_mut(block.inputs);
                let mut shift = 0.0;
                for (input, weight) in (block.first_input..).zip(weights) {
                    *weight *= self.scales[input];
                    shift += f64::from(*weight) * f64::from(self.means[input]);
                }
                bias[0] -= shift as f32;
            }
        }
        Network { shape: shape.clone(), weights }
    }
}
