//! The features that `auto` chooses among. A texture flag fixes its part of each.

use super::colours::Colours;
use crate::compute::{Channel, LevelPlane, LevelRule};
use crate::learn::Kind;
use crate::learn::network::Hidden;
use crate::model::feed::{LOCAL_WINDOW, local_rule, whole_cuts};
use crate::model::recipe::{NamedPlane, Recipe, Term};
use crate::model::{Features, Input, knob, knobs};
use crate::raster::SampleType;
use crate::texture::{Pairs, Preset, Quantizer, TextureOptions};
use crate::train::TrainOptions;
use crate::{Result, limits};

/// One way to describe pixels.
pub struct Candidate {
    /// What the user is told that it is.
    pub name: &'static str,
    pub features: Features,
    /// The units of a recipe's network: for each window, and then for each later hidden layer.
    pub units: Vec<usize>,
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
        Ok(Candidate { name, features: Features::Texture(flags.texture(preset)?), units: Vec::new() })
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
    let units = |recipe: &Recipe, each: usize, later: &[usize]| {
        let first = match options.learning.hidden {
            Some(Hidden::Units(units)) => return vec![units.div_ceil(recipe.windows.len()); recipe.windows.len()],
            _ => vec![each.min(limits::HIDDEN_UNITS / recipe.windows.len()); recipe.windows.len()],
        };
        [&first, later].concat()
    };
    let us = |name: &str, default: &str| Vec::from_iter(knobs(name, default).into_iter().map(|v| v as usize));
    let mut candidates = Vec::new();

    let mut texture = new(knob("TCELL", 4.0) as usize, us("TWIN", "3"));
    let quantizer = flags.quantize.unwrap_or(Quantizer::Local);
    texture.pairs("", colours.grey.clone(), quantizer, knob("TLEV", 6.0) as usize, &us("TDIST", "1,2,4"), false);
    if knob("TWO", 0.0) > 0.0 {
        texture.pairs(
            "fine-",
            colours.grey.clone(),
            quantizer,
            knob("TLEV2", 4.0) as usize,
            &us("TDIST2", "1,2"),
            false,
        );
        let rule = &mut texture.recipe.planes[1].plane.rule;
        if let LevelRule::Local { window, .. } = rule {
            *window = knob("TWO", 0.0) as usize;
        }
    }
    let name = if quantizer == Quantizer::Local { TEXTURE } else { GIVEN };
    let each = (classes * knob("TPER", 3.0) as usize / 2).next_multiple_of(8).clamp(knob("TUNITS", 16.0) as usize, 64);
    candidates.push(Candidate {
        name,
        units: units(&texture.recipe, each, &us("TLATER", "")),
        features: Features::Recipe(texture.recipe),
    });
    if knob("ONLY", 0.0) == 1.0 {
        return candidates;
    }

    let mut colour = new(knob("CCELL", 2.0) as usize, us("CWIN", "1,5,13,41"));
    if flags.quantize != Some(Quantizer::Local) {
        let quantizer = flags.quantize.unwrap_or(Quantizer::Training);
        colour.pairs("", colours.grey.clone(), quantizer, knob("CLEV", 8.0) as usize, &us("CDIST", "1,3"), true);
    }
    if quantizer == Quantizer::Local {
        colour.pairs(
            "",
            colours.grey.clone(),
            Quantizer::Local,
            knob("CLLEV", 6.0) as usize,
            &us("CLDIST", "2,6"),
            true,
        );
    }
    colour.histograms();
    let name = if input.bands > 1 && flags.band.is_none() { COLOUR } else { BRIGHTNESS };
    let each = knob("CUNITS", 16.0) as usize;
    candidates.push(Candidate {
        name,
        units: units(&colour.recipe, each, &us("CLATER", "")),
        features: Features::Recipe(colour.recipe),
    });
    if knob("ONLY", 0.0) == 2.0 {
        candidates.remove(0);
    }
    candidates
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
        quantizer: Quantizer,
        levels: usize,
        distances: &[usize],
        pooled: bool,
    ) {
        let (levels, histogram) = (self.flags.levels.unwrap_or(levels), self.colours.histogram(&channel));
        let [low, high] = histogram.usual_range();
        let (name, rule) = match quantizer {
            Quantizer::Local => ("local", local_rule(knob("LOCAL", LOCAL_WINDOW as f32) as usize, levels, high - low)),
            Quantizer::Isodata => ("grey", LevelRule::Value { cuts: whole_cuts(&histogram.isodata_cuts(levels)) }),
            _ => ("grey", LevelRule::Value { cuts: whole_cuts(&histogram.equal_cuts(levels)) }),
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
        if knob("BC", 0.0) > 0.0 {
            let cuts = self.colours.contrast_cuts(5);
            let grey = self.colours.grey.clone();
            joints.push(vec![
                self.equalized("b", grey.clone(), 8),
                self.plane("c".into(), grey, LevelRule::Contrast { cuts }),
            ]);
        }
        if knob("RGB", 0.0) > 0.0 {
            let n = knob("RGB", 0.0) as usize;
            let opponents = [("red-green", &[(0, 1), (1, -1)][..]), ("yellow-blue", &[(0, 1), (1, 1), (2, -2)])];
            let mut joint: Vec<usize> =
                opponents.map(|(name, weights)| self.equalized(name, self.difference(weights), n)).into();
            joint.push(self.equalized("b", self.colours.grey.clone(), n));
            joints.push(joint);
        }
        if knob("MARG", 0.0) > 0.0 {
            let opponents = [("red-green", &[(0, 1), (1, -1)][..]), ("yellow-blue", &[(0, 1), (1, 1), (2, -2)])];
            joints.extend(opponents.map(|(name, weights)| {
                vec![self.equalized(name, self.difference(weights), knob("MARG", 0.0) as usize)]
            }));
        }
        if bands >= 3 && knob("CCOL", 8.0) > 0.0 {
            let opponents = [("red-green", &[(0, 1), (1, -1)][..]), ("yellow-blue", &[(0, 1), (1, 1), (2, -2)])];
            joints.push(
                opponents
                    .map(|(name, weights)| self.equalized(name, self.difference(weights), knob("CCOL", 8.0) as usize))
                    .into(),
            );
        }
        let first_other = if bands >= 3 { 3 } else { 1 };
        for band in first_other..bands {
            let name = format!("band{}", band + 1);
            let mut joint = vec![self.equalized(&name, Channel::band(band), if bands > 32 { 4 } else { 8 })];
            // The first is mostly near infrared, which tells most when set against red.
            if band == first_other {
                joint.push(self.equalized(&format!("{name}-band1"), self.difference(&[(band, 1), (0, -1)]), 6));
                self.pairs(&format!("{name}-"), Channel::band(band), Quantizer::Local, 4, &[1], false);
            }
            joints.push(joint);
        }
        self.recipe.terms.extend(joints.into_iter().map(Term::Histogram));
    }
}
