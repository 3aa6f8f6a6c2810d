//! The features that `auto` chooses among. A texture flag fixes its part of each.

use super::colours::Colours;
use crate::Result;
use crate::compute::{Channel, LevelPlane, LevelRule};
use crate::learn::Kind;
use crate::learn::network::Hidden;
use crate::model::feed::{LOCAL_WINDOW, local_rule, whole_cuts};
use crate::model::recipe::{NamedPlane, Recipe, Term};
use crate::model::{Features, Input, knob, knobs};
use crate::raster::SampleType;
use crate::texture::{Pairs, Preset, Quantizer, TextureOptions};
use crate::train::TrainOptions;

/// One way to describe pixels.
pub struct Candidate {
    /// What the user is told that it is.
    pub name: &'static str,
    pub features: Features,
    /// The hidden units of a recipe's network, for each window.
    pub units: usize,
    /// Whether it looks far enough, and sharply enough, to need little smoothing. If not, it sees a small window, learns
    /// from a [`Collage`](super::collage::Collage) too, and leaves the rest to a field.
    pub sees_context: bool,
}

const TEXTURE: &str = "texture alone";
const COLOUR: &str = "texture, brightness and colour";
const BRIGHTNESS: &str = "texture and brightness";
const GIVEN: &str = "the features asked for";

/// Whether the options allow features that run folded.
pub fn can_fold(options: &TrainOptions) -> Result<bool> {
    let flags = &options.texture;
    Ok(options.kind()? == Kind::Network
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
    let preset = if options.kind()? == Kind::Constraints { Preset::Constraints } else { Preset::Classic };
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
pub fn recipes(options: &TrainOptions, input: &Input, classes: usize, colours: &Colours) -> Vec<Candidate> {
    let flags = &options.texture;
    let new = |cell: usize, windows: Vec<usize>| {
        // A window is centred on its cell only if it is an odd number of cells.
        let fitted = |window: usize| {
            [4, 2].into_iter().find(|cell| window >= 3 * cell && window % (2 * cell) == *cell).unwrap_or(1)
        };
        let (cell, windows) =
            flags.window.map_or((cell, windows), |window| (fitted(window), vec![window / fitted(window)]));
        let recipe =
            Recipe { fixed_point: colours.fixed_point.clone(), planes: Vec::new(), terms: Vec::new(), cell, windows };
        Builder { recipe, flags, colours, input }
    };
    let candidate = |name, Builder { recipe, .. }, usual: usize, sees_context| {
        let units = match options.learning.hidden {
            Some(Hidden::Units(units)) => (units / recipe.windows.len()).max(1),
            _ => usual,
        };
        Candidate { name, units, sees_context, features: Features::Recipe(recipe) }
    };
    let grey = || colours.grey.clone();
    let given = flags.quantize.filter(|&quantizer| quantizer != Quantizer::Local).map(Levels::Learnt);

    let mut texture = new(4, vec![3]);
    texture.pairs("", grey(), given.unwrap_or(Levels::Local(LOCAL_WINDOW)), 6, &[1, 2, 4], false);
    if flags.quantize.is_none() {
        // Beside a much brighter class the wide window's levels saturate, and these still show the texture.
        texture.pairs("fine-", grey(), Levels::Local(5), 4, &[1], false);
    }
    let units = (3 * classes).next_multiple_of(8).clamp(16, 64);
    let texture = candidate(if given.is_some() { GIVEN } else { TEXTURE }, texture, units, false);

    let us = |name: &str, default: &str| Vec::from_iter(knobs(name, default).into_iter().map(|v| v as usize));
    let mut colour = new(2, us("CWIN", "1,5,15"));
    if flags.quantize != Some(Quantizer::Local) {
        colour.pairs(
            "",
            grey(),
            given.unwrap_or(Levels::Learnt(Quantizer::Training)),
            knob("CLEV", 6.0) as usize,
            &us("CDIST", "1,2,5"),
            true,
        );
    }
    if given.is_none() {
        colour.pairs("", grey(), Levels::Local(LOCAL_WINDOW), knob("CLLEV", 6.0) as usize, &us("CLDIST", "1,3"), true);
    }
    colour.histograms();
    let name = if input.bands > 1 && flags.band.is_none() { COLOUR } else { BRIGHTNESS };
    let colour = candidate(name, colour, knob("CUNITS", 24.0) as usize, true);
    if knob("ONLY", 0.0) == 2.0 {
        return vec![colour];
    }
    vec![texture, colour]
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
    recipe: Recipe,
    flags: &'a TextureOptions,
    colours: &'a Colours,
    input: &'a Input,
}

impl Builder<'_> {
    fn plane(&mut self, name: String, channel: Channel, rule: LevelRule) -> usize {
        self.recipe.planes.push(NamedPlane { name, plane: LevelPlane { channel, rule } });
        self.recipe.planes.len() - 1
    }

    /// A plane whose levels are equally common among the labelled pixels.
    fn equalized(&mut self, name: &str, channel: Channel, levels: usize) -> usize {
        let cuts = whole_cuts(&self.colours.histogram(&channel).equal_cuts(levels));
        self.plane(name.into(), channel, LevelRule::Value { cuts })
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
        let cut = |cuts: Vec<f64>| ("grey", LevelRule::Value { cuts: whole_cuts(&cuts) });
        let (name, rule) = match kind {
            Levels::Local(window) => ("local", local_rule(window, levels, high - low)),
            Levels::Learnt(Quantizer::Isodata) => cut(histogram.isodata_cuts(levels)),
            Levels::Learnt(_) => cut(histogram.equal_cuts(levels)),
        };
        let (plane, pooled) =
            (self.plane(format!("{prefix}{name}"), channel, rule), self.flags.pooled.unwrap_or(pooled));
        let distances = self.flags.distances.as_deref().unwrap_or(distances);
        self.recipe.terms.extend(distances.iter().map(|&distance| Term::Pairs { plane, distance, pooled }));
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

    /// Brightness, contrast, and every band's colour.
    fn histograms(&mut self) {
        let (grey, bands) = (self.colours.grey.clone(), if self.flags.band.is_some() { 1 } else { self.input.bands });
        let contrast = LevelRule::Contrast { cuts: self.colours.contrast_cuts(knob("CCON", 10.0) as usize) };
        let mut joints = vec![
            vec![self.equalized("brightness", grey.clone(), knob("CGREY", 16.0) as usize)],
            vec![self.plane("contrast".into(), grey, contrast)],
        ];
        if bands >= 3 {
            let opponents = [("red-green", &[(0, 1), (1, -1)][..]), ("yellow-blue", &[(0, 1), (1, 1), (2, -2)])];
            let mut planes =
                |levels| opponents.map(|(name, weights)| self.equalized(name, self.difference(weights), levels));
            joints.push(planes(knob("CCOL", 6.0) as usize).into());
            joints.extend(planes(knob("MARG", 16.0) as usize).map(|plane| vec![plane]));
            for (name, weights) in opponents.into_iter().skip(knob("SKIP", 1.0) as usize) {
                if knob("COLLOCAL", 0.0) > 0.0 {
                    self.pairs(
                        name,
                        self.difference(weights),
                        Levels::Local(33),
                        5,
                        &[knob("COLLOCAL", 0.0) as usize],
                        true,
                    );
                }
                if knob("COLPAIR", 0.0) > 0.0 {
                    self.pairs(
                        name,
                        self.difference(weights),
                        Levels::Learnt(Quantizer::Training),
                        6,
                        &[knob("COLPAIR", 0.0) as usize],
                        true,
                    );
                }
            }
        }
        let first_other = if bands >= 3 { 3 } else { 1 };
        for band in first_other..bands {
            let name = format!("band{}", band + 1);
            let mut joint = vec![self.equalized(&name, Channel::band(band), if bands > 32 { 4 } else { 8 })];
            // The first is mostly near infrared, which tells most when set against red.
            if band == first_other {
                joint.push(self.equalized(&format!("{name}-band1"), self.difference(&[(band, 1), (0, -1)]), 6));
                self.pairs(&format!("{name}-"), Channel::band(band), Levels::Local(LOCAL_WINDOW), 4, &[1], false);
            }
            joints.push(joint);
        }
        self.recipe.terms.extend(joints.into_iter().map(Term::Histogram));
    }
}
