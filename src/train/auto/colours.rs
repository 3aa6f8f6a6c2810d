//! A sample of the labelled pixels' values, from which the default model takes its thresholds.

use ndarray::{Array2, Axis};

use super::patches::Patch;
use crate::compute::Channel;
use crate::model::Input;
use crate::preprocess::Grey;
use crate::preprocess::{FixedPoint, whole_thresholds};
use crate::texture::Histogram;
use crate::train::TrainingSet;
use crate::{Engine, Result};

/// The pixels that each class gives, about.
const SAMPLES: u64 = 4000;

/// Labelled pixels as the kernels see them.
pub struct Colours {
    /// For each band, if the samples are wider than the kernels take.
    pub fixed_point: Option<Vec<FixedPoint>>,
    /// The channel that stands for grey.
    pub grey: Channel,
    /// Pixels by bands.
    values: Array2<f64>,
    /// For each pixel, how far the sum of its eight neighbours' grey is from eight times its own.
    contrasts: Vec<f64>,
}

impl Colours {
    /// `pixels` is the number of each class in the patches.
    pub fn sample(
        engine: &Engine,
        set: &TrainingSet,
        patches: &[Patch],
        pixels: &[u64],
        band: Option<usize>,
    ) -> Result<Self> {
        let (grey, Input { bands, sample_type, .. }) = (Grey::of(set.info(0), band)?, &set.input);
        let each = SAMPLES.min((4 << 20) / (bands * pixels.len()) as u64);
        let singles = (1..=*bands).map(|band| Grey::of(set.info(0), Some(band))).collect::<Result<Vec<_>>>()?;
        let rows = set.visit(
            engine,
            "Sampling colours",
            patches,
            |patch| patch.image,
            |patch| {
                let read = set.images[patch.image].read(patch.rect.grown(1))?;
                let (mut seen, mut rows) = (vec![0; pixels.len()], Vec::new());
                for label in patch.labels() {
                    let (class, (row, col)) = (usize::from(label.class), label.at);
                    if seen[class] % ((pixels[class] / each) | 1) == 0 {
                        let own = grey.at(&read, row + 1, col + 1);
                        let around =
                            ndarray::indices((3, 3)).into_iter().map(|(down, right)| (row + down, col + right));
                        let around = around.filter(|&place| read.valid.as_ref().is_none_or(|valid| valid[place] != 0));
                        rows.extend(singles.iter().map(|band| band.at(&read, row + 1, col + 1)));
                        rows.push(around.map(|(row, col)| grey.at(&read, row, col) - own).sum::<f64>().abs());
                    }
                    seen[class] += 1;
                }
                Ok(rows)
            },
        )?;
        let rows = rows.concat();
        let mut values = Array2::from_shape_vec((rows.len() / (bands + 1), bands + 1), rows).expect("rows are whole");
        let mut contrasts = values.column(*bands).to_vec();
        values.remove_index(Axis(1), *bands);

        // The bands that make grey share one scale, so that their mean and their differences keep their meaning.
        let fixed_point: Option<Vec<FixedPoint>> = (0..*bands)
            .map(|band| {
                let shared = if grey.bands.contains(&band) { grey.bands.clone() } else { band..band + 1 };
                let histogram = Histogram::of(values.slice(ndarray::s![.., shared]).iter().copied());
                FixedPoint::for_range(*sample_type, histogram.usual_range())
            })
            .collect();
        if let Some(points) = &fixed_point {
            values
                .columns_mut()
                .into_iter()
                .zip(points)
                .for_each(|(mut band, point)| band.mapv_inplace(|value| point.apply(value).round()));
            contrasts.iter_mut().for_each(|contrast| *contrast = (*contrast * points[grey.bands.start].scale).round());
        }
        Ok(Self { fixed_point, grey: grey.channel(), values, contrasts })
    }

    /// Whether the bands ever differ. A grey picture is often saved as three equal ones.
    pub fn has_colour(&self) -> bool {
        self.values.rows().into_iter().any(|pixel| pixel.iter().any(|&value| value != pixel[0]))
    }

    /// The histogram of a channel.
    pub fn histogram(&self, Channel { weights, offset, divisor }: &Channel) -> Histogram {
        Histogram::of(self.values.rows().into_iter().map(|pixel| {
            let sum: f64 = weights.iter().map(|&(band, weight)| f64::from(weight) * pixel[band]).sum();
            ((sum + f64::from(*offset)) / f64::from(*divisor)).floor()
        }))
    }

    /// Cuts that share the contrasts equally among `levels`.
    pub fn contrast_thresholds(&self, levels: usize) -> Vec<u32> {
        whole_thresholds(&Histogram::of(self.contrasts.iter().copied()).equal_thresholds(levels))
    }
}
