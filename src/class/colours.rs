//! Chooses the colours of classes: those that users set, and defaults that can be told apart.

use std::str::FromStr;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Class, class_called, land_cover, unpack_colour};
use crate::message::{message, option};
use crate::{Error, Result, limits};

/// Two colours that are at least this [`distance`] apart are easy to tell apart in a map.
const DISTINCT: f32 = 75.0;
/// Two shades of one hue must be further apart, since a map is often seen half transparent over its image.
const DISTINCT_SHADES: f32 = 150.0;
/// Purple, pink, wine and brown, for land cover whose usual hue is used up. They suggest neither water nor forest.
const SPARE_COLOURS: [u32; 4] = [0x8A62B0, 0xEC9CC0, 0x9C2457, 0x80573B];

/// The "redmean" approximation of perceived colour difference. Black and white are 765 apart.
fn distance(a: [u8; 3], b: [u8; 3]) -> f32 {
    let [red, green, blue] = std::array::from_fn(|channel| (f32::from(a[channel]) - f32::from(b[channel])).powi(2));
    let redness = (f32::from(a[0]) + f32::from(b[0])) / 510.0;
    ((2.0 + redness) * red + 4.0 * green + (3.0 - redness) * blue).sqrt()
}

/// The hues that many kinds of land cover compete for.
#[derive(Clone, Copy, PartialEq)]
enum Hue {
    Green,
    Blue,
}

impl Hue {
    fn of([red, green, blue]: [u8; 3]) -> Option<Self> {
        let exceeds = |level: u8, other: u8| level.saturating_sub(other) >= 15;
        match () {
            () if exceeds(green, red.max(blue)) => Some(Self::Green),
            () if exceeds(blue, green) && green >= red => Some(Self::Blue),
            () => None,
        }
    }
}

/// Whether `colour` would be the first class of its hue, or a second that is much lighter or darker.
fn is_hue_free(colour: [u8; 3], in_use: &[[u8; 3]]) -> bool {
    let Some(hue) = Hue::of(colour) else { return true };
    match Vec::from_iter(in_use.iter().filter(|&&used| Hue::of(used) == Some(hue)))[..] {
        [] => true,
        [&other] => distance(colour, other) >= DISTINCT_SHADES,
        _ => false,
    }
}

/// The colour for a new class: one that suits its name, such as blue for water, and is distinct from those `in_use`.
pub(crate) fn colour_for(name: &str, in_use: &[[u8; 3]]) -> [u8; 3] {
    let gap = |colour: [u8; 3]| in_use.iter().map(|&used| distance(colour, used)).fold(f32::INFINITY, f32::min);
    let shades = land_cover::shades(name).into_iter().flat_map(|own| own.into_iter().chain(SPARE_COLOURS));
    let suited = shades.map(|shade| unpack_colour(shade.into())).filter(|&shade| is_hue_free(shade, in_use));
    let mut furthest = (0.0, [0; 3]);
    for colour in suited.chain((0..=limits::CLASSES).map(Class::default_colour)) {
        match gap(colour) {
            DISTINCT.. => return colour,
            gap if gap > furthest.0 => furthest = (gap, colour),
            _ => {}
        }
    }
    furthest.1
}

/// Gives each class its colour from `given`, or else a default. Classes with land-cover names choose first.
pub(crate) fn assign_colours(classes: &mut [Class], given: impl Fn(usize, &Class) -> Option<[u8; 3]>) {
    let (mut in_use, mut others) = (Vec::new(), Vec::new());
    for (index, class) in classes.iter_mut().enumerate() {
        if let Some(colour) = given(index, class) {
            class.colour = colour;
            in_use.push(colour);
        } else {
            others.push(class);
        }
    }
    others.sort_by_cached_key(|class| land_cover::shades(&class.name).is_none());
    for class in others {
        class.colour = colour_for(&class.name, &in_use);
        in_use.push(class.colour);
    }
}

/// Colours that a user sets for some classes, each known by its name or its code.
///
/// It parses from text such as `water=#3366FF,forest=darkgreen`, in which a colour is written as in CSS.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Colours(pub Vec<(String, [u8; 3])>);

impl Colours {
    /// Sets the colours. Any other class that would then look like one of these gets a new default colour.
    pub fn apply(&self, classes: &mut [Class]) -> Result<()> {
        let mut set = vec![None; classes.len()];
        for (name, colour) in &self.0 {
            let Some(index) = class_called(classes, name, true) else {
                let known = Vec::from_iter(classes.iter().map(|class| &*class.name)).join(", ");
                let cause = message!("{} names {name:?}, which is none of the classes: {known}", option("colours"));
                return Err(Error::usage(cause));
            };
            set[index] = Some(*colour);
        }
        let stands_out = |own: &[u8; 3]| set.iter().flatten().all(|&colour| distance(*own, colour) >= DISTINCT);
        assign_colours(classes, |index, class| set[index].or(Some(class.colour).filter(stands_out)));
        Ok(())
    }
}

fn css_colour(text: &str) -> Result<[u8; 3]> {
    let refusal = |_| Error::usage(format!("{text:?} is not a colour, such as #3366FF or blue"));
    let [red, green, blue, _] = csscolorparser::parse(text).map_err(refusal)?.to_rgba8();
    Ok([red, green, blue])
}

impl FromStr for Colours {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (mut pairs, mut rest) = (Vec::new(), text);
        // A name may hold commas, so it runs up to its equals sign.
        while !rest.trim().is_empty() {
            let (name, after) = rest
                .split_once('=')
                .ok_or_else(|| Error::usage("expected CLASS=COLOUR, as in water=#3366FF,forest=darkgreen"))?;
            let (colour, after) = after.split_once(',').unwrap_or((after, ""));
            pairs.push((name.trim().to_owned(), css_colour(colour)?));
            rest = after;
        }
        Ok(Self(pairs))
    }
}

/// From the text form, or from a map whose colours are text or three levels from 0 to 255.
impl<'de> Deserialize<'de> for Colours {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let colour = |value: Value| match value {
            Value::String(text) => css_colour(&text),
            levels => serde_json::from_value(levels)
                .map_err(|_| Error::usage("a colour is text, or three whole numbers from 0 to 255")),
        };
        let colours = match Value::deserialize(deserializer)? {
            Value::Object(map) => {
                map.into_iter().map(|(name, value)| Ok((name, colour(value)?))).collect::<Result<_>>().map(Self)
            }
            Value::String(text) => text.parse(),
            _ => Err(Error::usage("expected a colour for each of some classes")),
        };
        colours.map_err(serde::de::Error::custom)
    }
}
