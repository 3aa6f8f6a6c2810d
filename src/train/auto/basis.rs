//! Linear binning: each fine histogram bin is shared between the two nearest of a few knots.
//!
//! The network learns a weight for each knot, so similar colours get similar weights and a few examples go further.
//! The mapping is linear, so the trained weights expand to one for each bin, and segmenting knows nothing of knots.

use crate::network::Network;

/// A sparse matrix from one window's features to the network's inputs for that window.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Basis {
    /// For each feature, the inputs that it adds to, and by how much.
    rows: Vec<Vec<(usize, f32)>>,
    pub inputs: usize,
}

impl Basis {
    /// Appends features that are inputs as they are.
    pub fn add_plain(&mut self, features: usize) {
        self.rows.extend((self.inputs..self.inputs + features).map(|input| vec![(input, 1.0)]));
        self.inputs += features;
    }

    /// Appends a joint histogram of planes with these levels, of which the first varies fastest. Each of `grids` gives
    /// the knots along every plane; one knot adds up all of a plane's levels.
    pub fn add_histogram(&mut self, levels: &[usize], grids: &[&[usize]]) {
        let first = self.rows.len();
        self.rows.resize(first + levels.iter().product::<usize>(), Vec::new());
        for grid in grids {
            for (mut bin, row) in self.rows[first..].iter_mut().enumerate() {
                let (mut shares, mut stride) = (vec![(self.inputs, 1.0)], 1);
                for (&levels, &knots) in levels.iter().zip(*grid) {
                    let place = (bin % levels * (knots - 1)) as f32 / (levels - 1) as f32;
                    let nearest = [(place as usize, 1.0 - place.fract()), (place as usize + 1, place.fract())];
                    let split = |(input, share): (usize, f32)| {
                        nearest.map(|(knot, part)| (input + knot * stride, share * part))
                    };
                    shares = shares.into_iter().flat_map(split).filter(|&(_, share)| share > 0.0).collect();
                    (bin, stride) = (bin / levels, stride * knots);
                }
                row.extend(shares);
            }
            self.inputs += grid.iter().product::<usize>();
        }
    }

    /// The features of one window.
    pub fn features(&self) -> usize {
        self.rows.len()
    }

    /// Writes the inputs for the features of any number of windows.
    pub fn reduce(&self, features: &[f32], inputs: &mut [f32]) {
        inputs.fill(0.0);
        for (features, inputs) in features.chunks_exact(self.features()).zip(inputs.chunks_exact_mut(self.inputs)) {
            for (&feature, row) in features.iter().zip(&self.rows).filter(|(feature, _)| **feature != 0.0) {
                row.iter().for_each(|&(input, share)| inputs[input] += share * feature);
            }
        }
    }

    /// The network that does on features what `network`, with a part for each window, does on inputs.
    pub fn expand_network(&self, network: &Network) -> Network {
        let (mut shape, mut weights) = (network.shape.clone(), Vec::new());
        let (first, later) = network.weights.split_at(shape.hidden() * (self.inputs + 1));
        for unit in first.chunks_exact(self.inputs + 1) {
            weights.extend(self.expand(unit).chain([unit[self.inputs]]));
        }
        weights.extend(later);
        shape.first.iter_mut().for_each(|part| part.inputs = self.features());
        Network { shape, weights }
    }

    /// The weight of each feature, for a unit with these weights for one window's inputs.
    fn expand<'a>(&'a self, weights: &'a [f32]) -> impl Iterator<Item = f32> + 'a {
        self.rows.iter().map(|row| row.iter().map(|&(input, share)| share * weights[input]).sum())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expanded_weights_give_the_same_sums_as_reduced_features() {
        let (mut basis, mut random) = (Basis::default(), fastrand::Rng::with_seed(1));
        basis.add_plain(3);
        basis.add_histogram(&[7, 5], &[&[4, 1], &[1, 5], &[3, 2]]);
        assert_eq!((basis.features(), basis.inputs), (38, 18));
        let [features, weights] = [38, 18].map(|count| Vec::from_iter((0..count).map(|_| random.f32())));
        let mut inputs = vec![0.0; 18];
        basis.reduce(&features, &mut inputs);
        let reduced: f32 = inputs.iter().zip(&weights).map(|(input, weight)| input * weight).sum();
        let expanded: f32 = basis.expand(&weights).zip(&features).map(|(weight, feature)| weight * feature).sum();
        assert!((reduced - expanded).abs() < 1e-4, "{reduced} is not {expanded}");
        // Each grid shares out the whole of every bin.
        assert!((inputs[3..].iter().sum::<f32>() - 3.0 * features[3..].iter().sum::<f32>()).abs() < 1e-4);
    }
}
