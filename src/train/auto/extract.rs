//! The second step: a candidate's features at the examples, and at the scene's unlabelled sites.

use std::collections::HashMap;

use ndarray::{ArcArray2, Array1, Array2, Axis};
use parking_lot::Mutex;

use super::candidates::{Candidate, Family};
use super::cutmix::CutMix;
use super::lighting;
use super::patches::{clusters, piece_side};
use super::sample::{Coverage, Labelled, Sample};
use super::scene::SceneSample;
use super::tuning::{CUTMIX_SHARE, DENSE_LIGHTING_SHARE, DEVIATION_FLOOR, LIGHTING_SHARE};
use crate::compute::Tile;
use crate::compute::cpu::{Cpu, histogram_terms};
use crate::learn::Examples;
use crate::learn::network::StandardScaler;
use crate::model::Features;
use crate::model::feature_spec::FeatureSpec;
use crate::preprocess::sampling::fill_gaps;
use crate::train::measure::{learn_levels, measure};
use crate::train::{TrainingSet, hash, windows};
use crate::{Engine, Rect, Result};

/// The most feature values that are held at a time, before they are reduced to the network's inputs.
const BATCH_VALUES: usize = 2 << 20;

/// A pixel: its image, row and column.
pub type Place = (usize, isize, isize);

/// One candidate's examples.
pub struct Extracted {
    pub candidate: Candidate,
    pub samples: Vec<Sample>,
    /// One for each sample. A folded network's are standardized.
    pub examples: Examples,
    pub scaler: StandardScaler,
    /// The mean of each of the model's features.
    pub means: Vec<f32>,
    /// For the land-cover model: unlabelled sites all over the scene, and their standardized inputs.
    pub scene_places: Vec<Place>,
    pub scene_inputs: ArcArray2<f32>,
}

/// How a share of the pixels is altered before it is measured.
#[derive(Clone, Copy)]
enum Augmentation<'a> {
    None,
    /// This share is measured in other light.
    Lighting(f32),
    CutMix(&'a CutMix),
}

impl Extracted {
    /// Measures `samples`. What `earlier` measured of the same land-cover features on the same images is kept.
    pub fn new(
        engine: &Engine,
        labelled: &Labelled,
        scene: &SceneSample,
        candidate: &Candidate,
        samples: &[Sample],
        earlier: Option<&Self>,
        seed: u64,
    ) -> Result<Self> {
        let (mut candidate, samples) = (candidate.clone(), samples.to_vec());
        let (set, sites) = (labelled.set, Vec::from_iter(samples.iter().map(|sample| sample.site)));
        let pixels = Vec::from_iter(samples.iter().map(|sample| (sample.place(), labelled.patches[sample.patch].rect)));
        let earlier = earlier.filter(|earlier| earlier.candidate == candidate && candidate.family == Family::LandCover);
        let (mut scene_places, mut scene_inputs) = (Vec::new(), ArcArray2::zeros((0, 0)));
        let (features, scaler, means) = match (&mut candidate.features, candidate.family) {
            (Features::Texture(texture), _) => {
                *texture = learn_levels(engine, set, texture)?;
                let mut features = measure(engine, set, texture, &sites)?;
                let scaler = StandardScaler::of(features.view(), |_| DEVIATION_FLOOR);
                fill_gaps(&mut features, &scaler.means);
                (features, scaler.clone(), scaler.means)
            }
            (Features::FeatureSpec(spec), Family::Texture) => {
                let cutmix = CutMix::new(engine, labelled, spec, &samples, seed)?;
                let (mut inputs, means) = inputs_at(engine, set, &candidate, &pixels, Augmentation::CutMix(&cutmix))?;
                let scaler = StandardScaler::of(inputs.view(), |_| DEVIATION_FLOOR);
                scaler.apply(&mut inputs);
                (inputs, scaler, means)
            }
            (Features::FeatureSpec(_), _) => {
                let earlier = match earlier {
                    Some(earlier) => earlier,
                    None => &Self::of_scene(engine, set, scene, &candidate)?,
                };
                (scene_places, scene_inputs) = (earlier.scene_places.clone(), earlier.scene_inputs.clone());
                (earlier.extended(engine, labelled, &pixels)?, earlier.scaler.clone(), earlier.means.clone())
            }
        };
        // Folds are kept this window apart. Parts of one shape need a wider gap than separate shapes do, but the widest
        // window would leave a small scene no examples.
        let sides = candidate.features.windows();
        let gap = sides[if labelled.holds_out_whole_shapes() { 0 } else { sides.len() / 2 }];
        let examples = windows::examples(features, &sites, set.classes().len(), gap);
        Ok(Self { candidate, samples, examples, scaler, means, scene_places, scene_inputs })
    }

    /// The scene's sites, and no examples yet.
    fn of_scene(engine: &Engine, set: &TrainingSet, scene: &SceneSample, candidate: &Candidate) -> Result<Self> {
        let mut pixels = Vec::new();
        for square in scene.sites() {
            pixels.extend(square.places.iter().map(|&(row, col)| ((square.image, row, col), square.rect)));
        }
        let (mut scene_inputs, means) = inputs_at(engine, set, candidate, &pixels, Augmentation::None)?;
        let scaler = StandardScaler::of(scene_inputs.view(), |_| DEVIATION_FLOOR);
        // A colour that the scene's sites lack may still be the mark of a rare class, so no input is switched off.
        let scales = scaler.scales.iter().map(|&scale| if scale > 0.0 { scale } else { 1.0 / DEVIATION_FLOOR });
        let scaler = StandardScaler { scales: scales.collect(), ..scaler };
        scaler.apply(&mut scene_inputs);
        Ok(Self {
            candidate: candidate.clone(),
            samples: Vec::new(),
            examples: Examples::new(Array2::zeros((0, scene_inputs.ncols())), Vec::new(), 0),
            scaler,
            means,
            scene_places: pixels.into_iter().map(|pixel| pixel.0).collect(),
            scene_inputs: scene_inputs.into_shared(),
        })
    }

    /// The standardized inputs at `pixels`. Only those that are not among its examples are measured.
    fn extended(&self, engine: &Engine, labelled: &Labelled, pixels: &[(Place, Rect)]) -> Result<Array2<f32>> {
        let share = if labelled.coverage == Coverage::Dense { DENSE_LIGHTING_SHARE } else { LIGHTING_SHARE };
        let known: HashMap<Place, usize> = self.samples.iter().map(Sample::place).zip(0..).collect();
        let fresh = Vec::from_iter(pixels.iter().copied().filter(|(place, _)| !known.contains_key(place)));
        let (mut measured, _) =
            inputs_at(engine, labelled.set, &self.candidate, &fresh, Augmentation::Lighting(share))?;
        self.scaler.apply(&mut measured);
        if fresh.len() == pixels.len() {
            return Ok(measured);
        }
        let (mut inputs, mut measured) = (Array2::zeros((pixels.len(), measured.ncols())), measured.outer_iter());
        for (mut row, (place, _)) in inputs.outer_iter_mut().zip(pixels) {
            let source = known.get(place).map(|&index| self.examples.features.row(index)).or_else(|| measured.next());
            row.assign(&source.expect("every pixel is known or was measured"));
        }
        Ok(inputs)
    }
}

impl Candidate {
    /// The features of a folded network.
    pub fn spec(&self) -> &FeatureSpec {
        let Features::FeatureSpec(spec) = &self.features else { unreachable!("only folded families are asked") };
        spec
    }

    /// The classifier's inputs for each example.
    pub fn inputs(&self) -> usize {
        self.basis.inputs * self.features.windows().len()
    }
}

/// A folded network's inputs at some pixels, and the mean of each feature there. Each pixel comes with a rectangle,
/// and those that share one are read together.
fn inputs_at(
    engine: &Engine,
    set: &TrainingSet,
    candidate: &Candidate,
    pixels: &[(Place, Rect)],
    augmentation: Augmentation,
) -> Result<(Array2<f32>, Vec<f32>)> {
    let (spec, count) = (candidate.spec(), candidate.features.count());
    let (terms, inputs) = (spec.histogram_terms(), Mutex::new(Array2::zeros((pixels.len(), candidate.inputs()))));
    let located = pixels.iter().enumerate().map(|(index, &((image, row, col), rect))| (index, image, rect, (row, col)));
    let sums = set.visit(
        engine,
        "Measuring",
        &clusters(located, piece_side(set, terms.reach(), spec.planes.len() + 8)),
        |cluster| cluster.image,
        |cluster| {
            let (image, rect) = (cluster.image, cluster.rect.grown(terms.reach()));
            let (preprocessor, mut read) = (spec.preprocessor(set.info(image))?, set.images[image].read(rect)?);
            let at = |index: usize| (pixels[index].0.1, pixels[index].0.2);
            let (mut sums, mut counts) = (Array1::<f64>::zeros(count), Array1::<f64>::zeros(count));
            let mut measure = |tile: &Tile, members: &[usize]| {
                for members in members.chunks((BATCH_VALUES / count).max(1)) {
                    let cell = |&index: &usize| {
                        let (row, col) = at(index);
                        (row.abs_diff(cluster.rect.top) / spec.cell, col.abs_diff(cluster.rect.left) / spec.cell)
                    };
                    let cells = Vec::from_iter(members.iter().map(cell));
                    let features = histogram_terms::sample(Cpu::best().instruction_set(), &terms, tile, &cells);
                    let mut reduced = vec![0.0; candidate.inputs()];
                    for (&index, features) in members.iter().zip(features.axis_iter(Axis(0))) {
                        candidate.basis.reduce(features.to_slice().expect("rows are contiguous"), &mut reduced);
                        inputs.lock().row_mut(index).assign(&ndarray::aview1(&reduced));
                        ndarray::azip!((sum in &mut sums, count in &mut counts, &feature in features) {
                            *sum += if feature.is_nan() { 0.0 } else { f64::from(feature) };
                            *count += if feature.is_nan() { 0.0 } else { 1.0 };
                        });
                    }
                }
            };
            let share = match augmentation {
                Augmentation::None => 0.0,
                Augmentation::Lighting(share) => share,
                Augmentation::CutMix(_) => CUTMIX_SHARE,
            };
            let (varied, plain): (Vec<usize>, Vec<usize>) = cluster.members.iter().partition(|&&index| {
                (hash([image as u64, at(index).0 as u64, at(index).1 as u64, 1]) as f32) < share * u64::MAX as f32
            });
            let tile = preprocessor.tile(read.clone(), terms.reach())?;
            measure(&tile, &plain);
            if let Augmentation::CutMix(cutmix) = augmentation {
                let (white, black): (Vec<usize>, _) =
                    varied.iter().partition(|&&index| cutmix.is_white(image, at(index)));
                for (keep_white, members) in [(true, white), (false, black)] {
                    let mut pasted = tile.clone();
                    cutmix.paste(image, rect, &mut pasted, keep_white);
                    measure(&pasted, &members);
                }
            } else if !varied.is_empty() {
                lighting::vary(&mut read.samples, rect);
                measure(&preprocessor.tile(read, terms.reach())?, &varied);
            }
            Ok((sums, counts))
        },
    )?;
    let zeros = Array1::<f64>::zeros(count);
    let (sums, counts) = sums.into_iter().fold((zeros.clone(), zeros), |all, own| (all.0 + own.0, all.1 + own.1));
    let means = sums.iter().zip(counts).map(|(sum, count)| (sum / count.max(1.0)) as f32).collect();
    Ok((inputs.into_inner(), means))
}
