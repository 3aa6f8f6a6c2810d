//! Flags that several commands share. Each group converts into one of the library's option types.

mod choices;
mod colours;
mod image;
mod labels;
mod learning;
mod polygons;
mod segmenting;
mod texture;
mod training;

pub use self::colours::ColourFlags;
pub use self::image::{ImageFlags, ReadingFlags};
pub use self::labels::LabelFlags;
pub use self::learning::LearningFlags;
pub use self::polygons::PolygonFlags;
pub use self::segmenting::{MatchingFlags, RegionFlags, SegmentFlags};
pub use self::texture::TextureFlags;
pub use self::training::TrainingFlags;
use crate::{Error, Mention, Setting};

/// Writes an option of the library as its flag.
pub fn flag(option: &Mention) -> String {
    let flag = format!("--{}", option.name.replace('_', "-"));
    if let Some(Setting::Text(value)) = &option.value { format!("{flag} {value}") } else { flag }
}

/// Parses a flag's value with the library's parser, whose message may mention options.
pub fn parse<T: std::str::FromStr<Err = Error>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: Error| error.message().spelled(flag))
}
