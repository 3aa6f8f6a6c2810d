//! The texture definitions in slow, plain loops over an image. They share nothing with the kernels.

use ndarray::Array2;
use texseg::texture::{FeatureSet, FirstOrder, GlcmSpec, Measure, Pairs, Statistic};

/// Values, or `None` where a pixel is invalid.
pub type Image = Array2<Option<u32>>;

/// A row and a column, which may lie outside the image.
type Place = (isize, isize);

const STEPS: [Place; 4] = [(0, 1), (-1, 1), (-1, 0), (-1, -1)];

/// How values become levels.
#[derive(Clone, Debug)]
pub enum Quantizer {
    /// A value's level is the number of these thresholds that it reaches.
    Thresholds(Vec<u32>),
    /// By equalizing each window with this margin.
    Window(usize),
}

#[derive(Clone, Debug)]
pub struct Texture {
    pub quantizer: Quantizer,
    pub matrices: GlcmSpec,
    pub set: FeatureSet,
}

fn value(image: &Image, (row, col): Place) -> Option<u32> {
    *image.get((usize::try_from(row).ok()?, usize::try_from(col).ok()?))?
}

fn square((top, left): Place, side: usize) -> impl Iterator<Item = Place> + Clone {
    (top..top + side as isize).flat_map(move |row| (left..left + side as isize).map(move |col| (row, col)))
}

impl Texture {
    /// One pixel's features.
    pub fn features(&self, image: &Image, (row, col): (usize, usize), average: bool) -> Vec<f64> {
        let GlcmSpec { window, levels, distances, pooled, .. } = &self.matrices;
        let corner = (row as isize - *window as isize / 2, col as isize - *window as isize / 2);
        let level = self.levels(image, corner);
        let seen: Vec<f64> = square(corner, *window).filter_map(&level).map(|level| level as f64).collect();
        let mean = seen.iter().sum::<f64>() / seen.len() as f64;
        let first_order = self.set.first_order().iter().map(|first| match first {
            FirstOrder::Mean => mean,
            FirstOrder::Variance => seen.iter().map(|level| (level - mean).powi(2)).sum::<f64>() / seen.len() as f64,
        });
        let mut features: Vec<f64> = first_order.collect();
        for &distance in distances {
            let matrices = STEPS.map(|step| self.symmetric_counts(&level, corner, distance as isize, step));
            if *pooled {
                features.extend(self.measure(&matrices.iter().fold(Array2::zeros((*levels, *levels)), |a, b| a + b)));
                continue;
            }
            let angles = matrices.map(|matrix| self.measure(&matrix));
            if average {
                features.extend((0..angles[0].len()).map(|at| angles.iter().map(|angle| angle[at]).sum::<f64>() / 4.0));
            } else {
                features.extend(angles.concat());
            }
        }
        if image[(row, col)].is_none() {
            features.fill(f64::NAN);
        }
        features
    }

    /// The level of each pixel, as the window at `corner` sees it.
    fn levels(&self, image: &Image, corner: Place) -> impl Fn(Place) -> Option<usize> {
        let mut ranked: Vec<u32> = Vec::new();
        if let Quantizer::Window(margin) = self.quantizer {
            let outer = (corner.0 - margin as isize, corner.1 - margin as isize);
            ranked.extend(square(outer, self.matrices.window + 2 * margin).filter_map(|place| value(image, place)));
            ranked.sort_unstable();
        }
        move |place| {
            let value = value(image, place)?;
            Some(match &self.quantizer {
                Quantizer::Thresholds(thresholds) => thresholds.iter().filter(|&&cut| value >= cut).count(),
                Quantizer::Window(_) => {
                    let twice = ranked.partition_point(|&v| v < value) + ranked.partition_point(|&v| v <= value);
                    (twice * self.matrices.levels - 1) / (2 * ranked.len())
                }
            })
        }
    }

    fn symmetric_counts(
        &self,
        level: impl Fn(Place) -> Option<usize>,
        corner: Place,
        distance: isize,
        (down, right): Place,
    ) -> Array2<f64> {
        let GlcmSpec { window, levels, distances, pairs, .. } = &self.matrices;
        let (down, right) = (down * distance, right * distance);
        let inside = |at: isize, start: isize| (start..start + *window as isize).contains(&at);
        let mut counts = Array2::zeros((*levels, *levels));
        for (row, col) in square(corner, *window) {
            let (first, counted) = match pairs {
                Pairs::Inside => ((row, col), inside(row + down, corner.0) && inside(col + right, corner.1)),
                Pairs::Anchored => {
                    let usable = distances.iter().map(|&d| d as isize).all(|d| {
                        square((0, 0), 2).all(|(y, x)| level((row - d / 2 + y * d, col - d / 2 + x * d)).is_some())
                    });
                    ((row - distance / 2 + (-down).max(0), col - distance / 2 + (-right).max(0)), usable)
                }
            };
            if counted && let (Some(a), Some(b)) = (level(first), level((first.0 + down, first.1 + right))) {
                counts[(a, b)] += 1.0;
                counts[(b, a)] += 1.0;
            }
        }
        counts
    }

    fn measure(&self, counts: &Array2<f64>) -> Vec<f64> {
        let p = counts / counts.sum();
        let triangle =
            || p.indexed_iter().filter(|((i, j), _)| j <= i).map(|((i, j), p)| if i == j { *p } else { 2.0 * p });
        let of_measure = |measure: &Measure| match measure {
            Measure::Tdf => triangle().collect(),
            Measure::Statistic(_) if counts.sum() == 0.0 => vec![f64::NAN],
            Measure::Statistic(which) => vec![statistic(&p, *which)],
        };
        self.set.measures().iter().flat_map(of_measure).collect()
    }
}

fn statistic(p: &Array2<f64>, which: Statistic) -> f64 {
    let mean_of =
        |term: &dyn Fn(f64, f64) -> f64| p.indexed_iter().map(|((i, j), p)| p * term(i as f64, j as f64)).sum();
    let entropy_of = |bin: &dyn Fn(usize, usize) -> usize| -> f64 {
        let mut histogram = vec![0.0; p.len()];
        p.indexed_iter().for_each(|((i, j), p)| histogram[bin(i, j)] += p);
        histogram.iter().filter(|&&p| p > 0.0).map(|p| -p * p.ln()).sum()
    };
    let mean: f64 = mean_of(&|i, _| i);
    let variance = mean_of(&|i, _| (i - mean).powi(2));
    let flat = p.diag().iter().any(|&p| p == 1.0);
    let information = || 2.0 * entropy_of(&|i, _| i) - entropy_of(&|i, j| i * p.nrows() + j);
    match which {
        Statistic::Energy => p.iter().map(|p| p * p).sum(),
        Statistic::Inertia => mean_of(&|i, j| (i - j).powi(2)),
        Statistic::Correlation if flat => 1.0,
        Statistic::Correlation => mean_of(&|i, j| (i - mean) * (j - mean)) / variance,
        Statistic::Variance => variance,
        Statistic::Homogeneity => mean_of(&|i, j| 1.0 / (1.0 + (i - j).powi(2))),
        Statistic::SumAverage => mean_of(&|i, j| i + j),
        Statistic::SumVariance => mean_of(&|i, j| (i + j - 2.0 * mean).powi(2)),
        Statistic::SumEntropy => entropy_of(&|i, j| i + j),
        Statistic::Entropy => entropy_of(&|i, j| i * p.nrows() + j),
        Statistic::DifferenceVariance => mean_of(&|i, j| (i - j).powi(2)) - mean_of(&|i, j| (i - j).abs()).powi(2),
        Statistic::DifferenceEntropy => entropy_of(&|i, j| i.abs_diff(j)),
        Statistic::Information1 if flat => 0.0,
        Statistic::Information1 => -information() / entropy_of(&|i, _| i),
        Statistic::Information2 => (1.0 - (-2.0 * information()).exp()).max(0.0).sqrt(),
        Statistic::Dissimilarity => mean_of(&|i, j| (i - j).abs()),
        Statistic::ClusterShade => mean_of(&|i, j| (i + j - 2.0 * mean).powi(3)),
        Statistic::ClusterProminence => mean_of(&|i, j| (i + j - 2.0 * mean).powi(4)),
        Statistic::Mean => mean,
    }
}
