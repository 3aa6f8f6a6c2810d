//! Classes as users know them. Inside the engine a class is its index in a list sorted by code.

mod colours;
mod land_cover;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

pub use self::colours::Colours;
pub(crate) use self::colours::{assign_colours, colour_for};

/// The index of a pixel that has no class: unlabelled, invalid or left unclassified.
pub const NO_CLASS: u8 = u8::MAX;

/// One class of a model or of a set of labels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Class {
    /// Its value in a class raster.
    pub code: i64,
    /// Its name. A class known only by its code has the code as its name, and one from a colour mask `#RRGGBB`.
    pub name: String,
    /// Its colour in maps.
    pub colour: [u8; 3],
}

/// Land-cover hues that differ in lightness too, most distinct first.
const COLOURS: [u32; 16] = [
    0x2E7D4F, 0xE8C15A, 0x3C78C3, 0xC8503C, 0x9BD07A, 0x8A62B0, 0xF09A4A, 0x6CCBD8, 0x80573B, 0xEC9CC0, 0x9AA0A6,
    0x1F3F70, 0x8C8F2B, 0x9C2457, 0xF1E6C8, 0x17A398,
];

impl Class {
    /// The colour of the class at `index` in a list whose labels and names suggest none. No two indices share one.
    pub fn default_colour(index: usize) -> [u8; 3] {
        if let Some(&colour) = COLOURS.get(index) {
            return unpack_colour(colour.into());
        }
        // A low-discrepancy sequence (multiples of irrational steps) spreads the rest evenly through the mid tones.
        [0.819_172_5, 0.671_043_6, 0.549_700_5].map(|step| (40.0 + 195.0 * (step * index as f64).fract()) as u8)
    }

    /// Classes with these names, in this order, with codes from 1 and the default colours.
    pub fn numbered(names: impl IntoIterator<Item = String>) -> Vec<Self> {
        Self::list((1..).zip(names), |_| None)
    }

    /// Classes with these codes and names. Each has the colour that is `given` for its code, or else a default.
    pub(crate) fn list(
        codes_and_names: impl IntoIterator<Item = (i64, String)>,
        given: impl Fn(i64) -> Option<[u8; 3]>,
    ) -> Vec<Self> {
        let mut classes =
            Vec::from_iter(codes_and_names.into_iter().map(|(code, name)| Self { code, name, colour: [0; 3] }));
        assign_colours(&mut classes, |_, class| given(class.code));
        classes
    }
}

/// The index of the class that a user means by `name`. If `by_code`, its code will do too.
pub(crate) fn class_called(classes: &[Class], name: &str, by_code: bool) -> Option<usize> {
    let code = name.parse().ok().filter(|_| by_code);
    let named = classes.iter().position(|class| folded(&class.name) == folded(name));
    named.or_else(|| classes.iter().position(|class| Some(class.code) == code))
}

/// A colour as `#RRGGBB`.
pub fn colour_name([red, green, blue]: [u8; 3]) -> String {
    format!("#{red:02X}{green:02X}{blue:02X}")
}

/// The colour that `#RRGGBB` spells.
pub(crate) fn parse_colour(text: &str) -> Option<[u8; 3]> {
    let digits =
        text.strip_prefix('#').filter(|rest| rest.len() == 6 && rest.bytes().all(|b| b.is_ascii_hexdigit()))?;
    i64::from_str_radix(digits, 16).ok().map(unpack_colour)
}

/// A colour as the number 0xRRGGBB.
pub(crate) fn pack_colour([red, green, blue]: [u8; 3]) -> i64 {
    u32::from_be_bytes([0, red, green, blue]).into()
}

pub(crate) fn unpack_colour(number: i64) -> [u8; 3] {
    [16, 8, 0].map(|shift| (number >> shift) as u8)
}

/// The form in which names are compared: Unicode's compatibility form (NFKC), in lower case, with single spaces between
/// words and without invisible marks.
pub(crate) fn folded(name: &str) -> String {
    let is_invisible =
        |c: &char| matches!(c, '\u{AD}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{2060}' | '\u{FEFF}');
    // A map's legend is XML, where these are written as spaces.
    let is_space = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}');
    let plain = name.chars().filter(|c| !is_invisible(c)).nfkc().collect::<String>().to_lowercase();
    Vec::from_iter(plain.split(is_space).filter(|word| !word.is_empty())).join(" ")
}

/// A name with spaces for the control characters, which XML has no way to hold.
pub(crate) fn xml_safe(name: &str) -> String {
    name.replace(|letter: char| letter.is_control() || matches!(letter, '\u{FFFE}' | '\u{FFFF}'), " ")
}

/// Orders names as people do: `plot 2` before `Plot 10`.
pub(crate) fn natural_order(a: &str, b: &str) -> std::cmp::Ordering {
    // Without their leading zeros, `02` and `1` compare as numbers and not as decimal fractions.
    let key = |name: &str| {
        let mut key = String::new();
        let mut rest = folded(name).chars().collect::<Vec<_>>().into_iter().peekable();
        while let Some(c) = rest.next() {
            let leads = !key.ends_with(|c: char| c.is_ascii_digit()) && rest.peek().is_some_and(char::is_ascii_digit);
            key.extend((c != '0' || !leads).then_some(c));
        }
        key
    };
    natord::compare(&key(a), &key(b)).then_with(|| a.cmp(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn default_colours_are_distinct() {
        let colours: std::collections::BTreeSet<_> = (0..crate::limits::CLASSES).map(Class::default_colour).collect();
        assert_eq!(colours.len(), crate::limits::CLASSES);
    }

    #[test]
    fn names_sort_naturally() {
        let mut names = ["Plot 10", "plot 2", "02", "1", "100", "plot 03"];
        names.sort_by(|a, b| natural_order(a, b));
        assert_eq!(names, ["1", "02", "100", "plot 2", "plot 03", "Plot 10"]);
    }
}
