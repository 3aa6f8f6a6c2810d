//! The features that `auto` chooses among. A texture flag fixes its part of each.

use super::colours::Colours;
use super::ground::Ground;
use crate::Result;
use crate::compute::{Channel, LevelPlane, LevelRule};
use crate::learn::ClassifierKind;
use crate::learn::network::Hidden;
use crate::model::feature_spec::{FeatureSpec, NamedPlane, Term};
use crate::model::{Features, Input};
use crate::preprocess::{LOCAL_WINDOW, local_rule, whole_thresholds};
use crate::raster::SampleType;
use crate::texture::{Pairs, Preset, Quantizer, TextureOptions};
use crate::train::TrainOptions;

/// One way to describe pixels.
#[derive(Clone)]
pub struct Candidate {
    /// What the user is told that it is.
    pub name: &'static str,
    pub features: Features,
    /// The hidden units of a recipe's network, for each window.
    pub units: usize,
    /// Whether it has several windows, and so needs little smoothing. One small window leaves the rest to a field.
    pub sees_context: bool,
}

/// How a candidate's network is kept from fitting accidents of its examples.
#[derive(Clone, Copy)]
pub struct Regularization {
    pub decay: f32,
    /// The least deviation that a feature is scaled by, so that the noise of a rare one is not blown up.
    pub floor: f32,
    /// The side of a collage's squares.
    pub square: isize,
    /// The share of the examples that are measured on a collage.
    pub pasted: f32,
}

impl Candidate {
    pub fn regularization(&self) -> Regularization {
        if self.sees_context {
            // Most of its widest windows should hold an edge, or it would learn each class by its neighbours.
            Regularization { decay: 0.001, floor: 0.12, square: 24, pasted: 0.8 }
        } else {
            Regularization { decay: 0.003, floor: 0.03, square: 40, pasted: 0.4 }
        }
    }
}

/// The side of the window of fine local levels.
const FINE_WINDOW: usize = 5;

const TEXTURE: &str = "texture alone";
pub const COLOUR: &str = "texture, brightness and colour";
const BRIGHTNESS: &str = "texture and brightness";
const GIVEN: &str = "the features asked for";

/// Whether the options allow features that run folded.
pub fn can_fold(options: &TrainOptions) -> Result<bool> {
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

/// Textures of real matrices, for any classifier. One that is blind to lighting comes first.
pub fn textures(options: &TrainOptions) -> Result<Vec<Candidate>> {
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
        Ok(Candidate { name, features: Features::Texture(flags.texture(preset)?), units: 0, sees_context: false })
    });
    candidates.collect()
}

/// Recipes for the folded kernels. One that is blind to lighting comes first.
pub fn recipes(options: &TrainOptions, ground: &Ground, colours: &Colours) -> Vec<Candidate> {
    let (flags, input) = (&options.texture, &ground.set.input);
    let new = |cell: usize, windows: Vec<usize>| {
        // A window is centred on its cell only if it is an odd number of cells.
        let fitted = |window: usize| {
            [4, 2].into_iter().find(|cell| window >= 3 * cell && window % (2 * cell) == *cell).unwrap_or(1)
        };
        let (cell, windows) =
            flags.window.map_or((cell, windows), |window| (fitted(window), vec![window / fitted(window)]));
        let spec = FeatureSpec {
            fixed_point: colours.fixed_point.clone(),
            planes: Vec::new(),
            terms: Vec::new(),
            cell,
            windows,
        };
        Builder { spec, flags, colours, input }
    };
    let candidate = |name, Builder { spec, .. }, usual: usize, sees_context| {
        let units = match options.learning.hidden {
            Some(Hidden::Units(units)) => (units / spec.windows.len()).max(1),
            _ => usual,
        };
        Candidate { name, units, sees_context, features: Features::FeatureSpec(spec) }
    };
    let grey = || colours.grey.clone();
    let given = flags.quantize.filter(|&quantizer| quantizer != Quantizer::Local).map(Levels::Learnt);

    let mut texture = new(4, vec![3]);
    texture.pairs("", grey(), given.unwrap_or(Levels::Local(LOCAL_WINDOW)), 6, &[1, 2, 4], false);
    if flags.quantize.is_none() {
        // Beside a much brighter class the wide window's levels saturate, and these still show the texture.
        texture.pairs("fine-", grey(), Levels::Local(FINE_WINDOW), 4, &[1], false);
    }
    let units = (3 * ground.pixels.len()).next_multiple_of(8).clamp(16, 64);
    let texture = candidate(if given.is_some() { GIVEN } else { TEXTURE }, texture, units, false);

    // Near an edge, wide local levels depend on what lies across it. Only labels that meet can teach that.
    let mut colour = new(2, vec![1, 5, 15]);
    let is_local = flags.quantize == Some(Quantizer::Local);
    let knows_edges = flags.quantize.is_none() && ground.outlines.meet;
    if !is_local {
        colour.pairs("", grey(), given.unwrap_or(Levels::Learnt(Quantizer::Training)), 6, &[1, 2, 5], true);
    }
    if is_local || knows_edges {
        colour.pairs("", grey(), Levels::Local(LOCAL_WINDOW), 6, &[1, 3], true);
    }
    let has_colour = flags.band.is_none() && colours.has_colour();
    colour.brightness();
    if has_colour {
        colour.colours(knows_edges);
    }
    vec![texture, candidate(if has_colour { COLOUR } else { BRIGHTNESS }, colour, 24, true)]
}

/// Where the levels of pairs come from.
#[derive(Clone, Copy)]
enum Levels {
    /// The mean and deviation over a window of this side.
    Local(usize),
    /// The labelled pixels' histogram.
    Learnt(Quantizer),
}

struct Builder<'a> {
    spec: FeatureSpec,
    flags: &'a TextureOptions,
    colours: &'a Colours,
    input: &'a Input,
}

impl Builder<'_> {
    fn plane(&mut self, name: String, channel: Channel, rule: LevelRule) -> usize {
        self.spec.planes.push(NamedPlane { name, plane: LevelPlane { channel, rule } });
        self.spec.planes.len() - 1
    }

    /// A plane whose levels are equally common among the labelled pixels.
    fn equalized(&mut self, name: &str, channel: Channel, levels: usize) -> usize {
        let thresholds = whole_thresholds(&self.colours.histogram(&channel).equal_thresholds(levels));
        self.plane(name.into(), channel, LevelRule::Value { thresholds })
    }

    fn pairs(
        &mut self,
        prefix: &str,
        channel: Channel,
        kind: Levels,
        levels: usize,
        distances: &[usize],
        pooled: bool,
    ) {
        let (levels, histogram) = (self.flags.levels.unwrap_or(levels), self.colours.histogram(&channel));
        let [low, high] = histogram.usual_range();
        let cut = |thresholds: Vec<f64>| ("grey", LevelRule::Value { thresholds: whole_thresholds(&thresholds) });
        let (name, rule) = match kind {
            Levels::Local(window) => ("local", local_rule(window, levels, high - low)),
            Levels::Learnt(Quantizer::Isodata) => cut(histogram.isodata_thresholds(levels)),
            Levels::Learnt(_) => cut(histogram.equal_thresholds(levels)),
        };
        let (plane, pooled) =
            (self.plane(format!("{prefix}{name}"), channel, rule), self.flags.pooled.unwrap_or(pooled));
        let distances = self.flags.distances.as_deref().unwrap_or(distances);
        self.spec.terms.extend(distances.iter().map(|&distance| Term::Pairs { plane, distance, pooled }));
    }

    /// One band against others, with the offset and the divisor that keep it within 16 bits.
    fn difference(&self, weights: &[(usize, i32)]) -> Channel {
        let greatest: i32 = if self.input.sample_type == SampleType::U8 { u8::MAX.into() } else { u16::MAX.into() };
        let reach: i32 = weights.iter().map(|(_, weight)| weight.max(&0)).sum();
        Channel {
            weights: weights.to_vec(),
            offset: reach * greatest,
            divisor: if greatest > 255 { 2 * reach } else { 1 },
        }
    }

    fn histogram(&mut self, planes: impl Into<Vec<usize>>) {
        self.spec.terms.push(Term::Histogram(planes.into()));
    }

    fn brightness(&mut self) {
        let (grey, thresholds) = (self.colours.grey.clone(), self.colours.contrast_thresholds(10));
        let planes = [
            self.equalized("brightness", grey.clone(), 16),
            self.plane("contrast".into(), grey, LevelRule::Contrast { thresholds }),
        ];
        planes.into_iter().for_each(|plane| self.histogram([plane]));
    }

    /// The opponent colours of the first three bands, and every other band.
    fn colours(&mut self, knows_edges: bool) {
        let bands = self.input.bands;
        if bands >= 3 {
            let (red, yellow) = (self.difference(&[(0, 1), (1, -1)]), self.difference(&[(0, 1), (1, 1), (2, -2)]));
            let mut planes = |levels| {
                [("red-green", &red), ("yellow-blue", &yellow)]
                    .map(|(name, own)| self.equalized(name, own.clone(), levels))
            };
            let (joint, singles) = (planes(6), planes(16));
            self.histogram(joint);
            singles.into_iter().for_each(|plane| self.histogram([plane]));
            self.spec.terms.push(Term::Pairs { plane: joint[1], distance: 4, pooled: true });
            if knows_edges {
                self.pairs("yellow-blue-", yellow, Levels::Local(LOCAL_WINDOW), 5, &[2], true);
            }
        }
        let first_other = if bands >= 3 { 3 } else { 1 };
        for band in first_other..bands {
            let name = format!("band{}", band + 1);
            let mut joint = vec![self.equalized(&name, Channel::band(band), if bands > 32 { 4 } else { 8 })];
            // The first is mostly near infrared, which tells most when set against red.
            if band == first_other {
                joint.push(self.equalized(&format!("{name}-band1"), self.difference(&[(band, 1), (0, -1)]), 6));
                self.pairs(&format!("{name}-"), Channel::band(band), Levels::Local(FINE_WINDOW), 4, &[1], false);
            }
            self.histogram(joint);
        }
    }
}
