//! The features that `auto` measures. A texture option fixes its own part of them.

use super::bands::KernelBands;
use super::basis::Basis;
use super::sample::{Coverage, Labelled};
use super::scene::SceneSample;
use super::tuning::{
    COARSE_METRES, FEW_CLASSES, FEW_UNITS, FINE_SCALE, JOINT_BANDS, THIN_WIDTH, UNITS, USUAL_SCALE, WIDE_WIDTH,
};
use crate::compute::{Channel, GuideBand, LevelPlane, LevelRule};
use crate::learn::ClassifierKind;
use crate::learn::network::Hidden;
use crate::model::feature_spec::{FeatureSpec, NamedPlane, Term};
use crate::model::{Features, Smoothing};
use crate::preprocess::{LOCAL_WINDOW, local_rule, whole_thresholds};
use crate::texture::{Histogram, Pairs, Preset, Quantizer, TextureOptions};
use crate::train::TrainOptions;
use crate::{Engine, Result};

/// The side of the window that fine local levels are normalized over.
const FINE_WINDOW: usize = 5;

/// How a candidate is trained.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// A folded network on texture and all bands through three windows, with edge-aware smoothing.
    LandCover,
    /// A folded network on locally normalized texture through one small window, with a mean-field CRF.
    Texture,
    /// Any classifier on explicit co-occurrence matrices, for options that cannot run folded.
    Glcm,
}

/// One way to describe pixels.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    /// What the user is told that it is.
    pub name: &'static str,
    pub family: Family,
    pub features: Features,
    /// From the features of one window to the classifier's inputs.
    pub basis: Basis,
    /// A folded network's hidden units for each window.
    pub units: usize,
    /// What edge-aware smoothing follows. Explicit matrices have none.
    pub guide: Option<Vec<GuideBand>>,
}

const TEXTURE: &str = "texture alone";
pub const COLOUR: &str = "texture, brightness and colour";
const BRIGHTNESS: &str = "texture and brightness";
const GIVEN: &str = "the features asked for";

/// The candidates for these labels. If there are two, the first is insensitive to lighting.
pub fn choose(
    engine: &Engine,
    labelled: &Labelled,
    scene: &SceneSample,
    options: &TrainOptions,
) -> Result<Vec<Candidate>> {
    if !can_fold(options)? {
        options.smooth.map(Smoothing::unguided).transpose()?;
        return matrices(options);
    }
    let bands = |reduce| KernelBands::new(engine, labelled.set, scene, options.texture.band, reduce);
    let is_local = options.texture.quantize == Some(Quantizer::Local);
    let mut candidates = Vec::new();
    if is_local || labelled.coverage == Coverage::WholeImages {
        candidates.push(texture(&bands(false)?, labelled, options));
    }
    if !is_local {
        candidates.push(land_cover(&bands(true)?, labelled, options));
    }
    Ok(candidates)
}

/// Whether the options allow features that run folded.
fn can_fold(options: &TrainOptions) -> Result<bool> {
    let flags = &options.texture;
    Ok(options.kind()? == ClassifierKind::Network
        && options.learning.hidden != Some(Hidden::CrossValidated)
        && flags.set.as_ref().is_none_or(|set| set.is_tdf())
        && flags.pairs != Some(Pairs::Inside)
        && flags.range.is_none()
        && flags
            .quantize
            .is_none_or(|quantizer| matches!(quantizer, Quantizer::Local | Quantizer::Training | Quantizer::Isodata)))
}

fn matrices(options: &TrainOptions) -> Result<Vec<Candidate>> {
    let flags = &options.texture;
    let preset = if options.kind()? == ClassifierKind::Constraints { Preset::Constraints } else { Preset::Classic };
    let quantizers = match flags.quantize.or(flags.range.as_ref().map(|_| Quantizer::Linear)) {
        Some(given) => vec![(GIVEN, given)],
        None => vec![(TEXTURE, Quantizer::Local), (BRIGHTNESS, Quantizer::Training)],
    };
    let is_plain = preset == Preset::Classic && flags.set.as_ref().is_none_or(|set| set.usual_distances().is_none());
    let window = flags.window.unwrap_or(24);
    let candidates = quantizers.into_iter().map(|(name, quantizer)| {
        let flags = TextureOptions {
            quantize: Some(quantizer),
            window: Some(window),
            levels: flags.levels.or(is_plain.then_some(6)),
            distances: flags.distances.clone().or((is_plain && window > 3).then(|| vec![1, 3])),
            ..flags.clone()
        };
        let (features, mut basis) = (Features::Texture(flags.texture(preset)?), Basis::default());
        basis.add_plain(features.count());
        Ok(Candidate { name, family: Family::Glcm, features, basis, units: 0, guide: None })
    });
    candidates.collect()
}

fn texture(bands: &KernelBands, labelled: &Labelled, options: &TrainOptions) -> Candidate {
    let mut builder = Builder::new(bands, options, 4, &[3]);
    let given = options.texture.quantize.filter(|&quantizer| quantizer != Quantizer::Local);
    builder.pairs("", given.map_or(Levels::Local(LOCAL_WINDOW), Levels::Global), 6, &[1, 2, 4], false);
    if options.texture.quantize.is_none() {
        // Beside a much brighter class the wide window's levels saturate, and these still show the texture.
        builder.pairs("fine-", Levels::Local(FINE_WINDOW), 4, &[1], false);
    }
    let units = (3 * labelled.pixels.len()).next_multiple_of(8).clamp(16, 64);
    builder.finish(if given.is_some() { GIVEN } else { TEXTURE }, Family::Texture, units)
}

fn land_cover(bands: &KernelBands, labelled: &Labelled, options: &TrainOptions) -> Candidate {
    let is_coarse = labelled.set.input.pixel_metres.is_some_and(|(height, width)| height.max(width) >= COARSE_METRES);
    let widths = || labelled.shapes.widths.iter().copied();
    let [thinnest, widest] = [widths().fold(f64::MAX, f64::min), widths().fold(0.0, f64::max)];
    let is_thin = thinnest < THIN_WIDTH && widest > WIDE_WIDTH;
    let (cell, windows) = if is_coarse || is_thin { FINE_SCALE } else { USUAL_SCALE };
    let mut builder = Builder::new(bands, options, cell, &windows);
    let has_colour = options.texture.band.is_none() && bands.count() > 1 && bands.sample.has_colour();
    builder.histogram([("brightness", bands.grey.clone(), 24)], &[&[10]]);
    builder.contrast("contrast", bands.grey.clone());
    if has_colour {
        builder.other_bands();
    }
    // Without colour, texture has to tell the classes apart, and there is time to measure more of it.
    let rich = !has_colour;
    let global = Levels::Global(options.texture.quantize.unwrap_or(Quantizer::Training));
    builder.pairs("", global, 6, if rich { &[1, 4] } else { &[2] }, true);
    if options.texture.quantize.is_none() {
        builder.pairs("fine-", Levels::Local(FINE_WINDOW), 4, &[1], true);
        if rich {
            builder.pairs("", Levels::Local(LOCAL_WINDOW), 6, &[2, 6], true);
        }
    }
    let is_easy = has_colour && labelled.coverage == Coverage::Sparse && labelled.pixels.len() <= FEW_CLASSES;
    let units = if is_easy { FEW_UNITS } else { UNITS };
    builder.finish(if has_colour { COLOUR } else { BRIGHTNESS }, Family::LandCover, units)
}

/// Where the grey levels of pairs come from.
#[derive(Clone, Copy)]
enum Levels {
    /// The mean and deviation over a window of this side.
    Local(usize),
    /// The scene's histogram.
    Global(Quantizer),
}

struct Builder<'a> {
    spec: FeatureSpec,
    basis: Basis,
    bands: &'a KernelBands,
    options: &'a TrainOptions,
}

impl<'a> Builder<'a> {
    fn new(bands: &'a KernelBands, options: &'a TrainOptions, cell: usize, windows: &[usize]) -> Self {
        let (cell, windows) = options.texture.window.map_or((cell, windows.to_vec()), |window| {
            // A window is centred on its cell only if it is an odd number of cells.
            let fits = |own: &usize| *own <= cell && window >= 3 * own && window % (2 * own) == *own;
            let cell = [4, 2].into_iter().find(fits).unwrap_or(1);
            (cell, vec![window / cell])
        });
        Self { spec: FeatureSpec { cell, windows, ..bands.empty.clone() }, basis: Basis::default(), bands, options }
    }

    fn finish(self, name: &'static str, family: Family, usual_units: usize) -> Candidate {
        let units = match self.options.learning.hidden {
            Some(Hidden::Units(units)) => (units / self.spec.windows.len()).max(1),
            _ => usual_units,
        };
        let guide = Some(self.bands.guide(self.options.texture.band));
        Candidate { name, family, features: Features::FeatureSpec(self.spec), basis: self.basis, units, guide }
    }

    fn plane(&mut self, name: &str, channel: Channel, rule: LevelRule) -> usize {
        self.spec.planes.push(NamedPlane { name: name.into(), plane: LevelPlane { channel, rule } });
        self.spec.planes.len() - 1
    }

    /// The co-occurrence of grey levels. The last three arguments hold unless an option overrides them.
    fn pairs(&mut self, prefix: &str, kind: Levels, levels: usize, distances: &[usize], pooled: bool) {
        let (flags, grey) = (&self.options.texture, self.bands.grey.clone());
        let (levels, histogram) = (flags.levels.unwrap_or(levels), Histogram::of(self.bands.sample.channel(&grey)));
        let [low, high] = histogram.usual_range();
        let global = |thresholds: Vec<f64>| ("grey", LevelRule::Value { thresholds: whole_thresholds(&thresholds) });
        let (name, rule) = match kind {
            Levels::Local(window) => ("local", local_rule(window, levels, high - low)),
            Levels::Global(Quantizer::Isodata) => global(histogram.isodata_thresholds(levels)),
            Levels::Global(_) => global(histogram.equal_thresholds(levels)),
        };
        let (plane, pooled) = (self.plane(&format!("{prefix}{name}"), grey, rule), flags.pooled.unwrap_or(pooled));
        let distances = flags.distances.as_deref().unwrap_or(distances);
        self.spec.terms.extend(distances.iter().map(|&distance| Term::Pairs { plane, distance, pooled }));
        self.basis.add_plain(self.spec.window_features() - self.basis.features());
    }

    /// The joint histogram of some channels, each with its name and its levels. `grids` are the knots of its basis.
    fn histogram<const N: usize>(&mut self, channels: [(&str, Channel, usize); N], grids: &[&[usize]]) {
        self.basis.add_histogram(&channels.each_ref().map(|channel| channel.2), grids);
        let planes = channels.map(|(name, channel, levels)| {
            let thresholds = half_equalized(self.bands.sample.channel(&channel), levels);
            self.plane(name, channel, LevelRule::Value { thresholds })
        });
        self.spec.terms.push(Term::Histogram(planes.into()));
    }

    /// The histogram of each pixel's difference from its neighbours.
    fn contrast(&mut self, name: &str, channel: Channel) {
        let thresholds = whole_thresholds(&Histogram::of(self.bands.sample.contrast(&channel)).equal_thresholds(10));
        let plane = self.plane(name, channel, LevelRule::Contrast { thresholds });
        self.spec.terms.push(Term::Histogram(vec![plane]));
        self.basis.add_histogram(&[10], &[&[6]]);
    }

    /// All that the bands hold beside brightness.
    fn other_bands(&mut self) {
        const JOINT: &[&[usize]] = &[&[8, 1], &[1, 8], &[6, 6]];
        let count = self.bands.count();
        if self.spec.projection.is_some() {
            let names = Vec::from_iter((1..=count).map(|number| format!("component{number}")));
            let component = |index: usize| (names[index].as_str(), Channel::band(index), 16);
            if count >= 3 {
                self.histogram([component(1), component(2)], JOINT);
            }
            (if count >= 3 { 3 } else { 1 }..count).for_each(|index| self.histogram([component(index)], &[&[6]]));
            return;
        }
        if count >= 3 {
            let (red, yellow) = (self.difference(&[(0, 1), (1, -1)]), self.difference(&[(0, 1), (1, 1), (2, -2)]));
            self.histogram([("red-green", red, 16), ("yellow-blue", yellow, 16)], JOINT);
        }
        // The first further band is mostly near infrared, which tells most when set against the first band.
        let (mut previous, grids) = (0, if count <= JOINT_BANDS { JOINT } else { &JOINT[..2] });
        for band in if count >= 3 { 3 } else { 1 }..count {
            let (name, difference) = (format!("band{}", band + 1), self.difference(&[(band, 1), (previous, -1)]));
            let against = format!("{name}-band{}", previous + 1);
            self.histogram([(&*name, Channel::band(band), 16), (&*against, difference, 16)], grids);
            previous = band;
        }
        if count != 3 {
            // The last band may hold heights, whose roughness tells trees from roofs.
            self.contrast(&format!("band{count}-contrast"), Channel::band(count - 1));
        }
    }

    /// One band against others, with the offset and the divisor that keep it within 16 bits.
    fn difference(&self, weights: &[(usize, i32)]) -> Channel {
        let (greatest, reach) = (self.bands.greatest, weights.iter().map(|(_, weight)| weight.max(&0)).sum::<i32>());
        Channel {
            weights: weights.to_vec(),
            offset: reach * greatest,
            divisor: if greatest > 255 { 2 * reach } else { 1 },
        }
    }
}

/// Thresholds halfway between equal shares of the pixels and equal steps of value. Equal shares alone would put a
/// rare class with extreme values, such as water, into one level with its neighbours.
fn half_equalized(mut values: Vec<f64>, levels: usize) -> Vec<u32> {
    values.sort_unstable_by(f64::total_cmp);
    let (count, [low, high]) = (values.len(), Histogram::of(values.iter().copied()).usual_range());
    let [low, high] =
        [values[count / 1000].max(low - (high - low)), values[count - 1 - count / 1000].min(high + (high - low))];
    values.extend((0..count).map(|step| (low + (high - low) * step as f64 / count as f64).round()));
    whole_thresholds(&Histogram::of(values).equal_thresholds(levels))
}
