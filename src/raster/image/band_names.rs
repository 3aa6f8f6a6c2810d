//! Names for the bands of a stack, by which a model can tell that a file is missing, swapped or out of order.

use std::collections::HashSet;
use std::path::Path;

use crate::output::stem;
use crate::raster::source::Info;

/// A name for each band of `files`. These are the bands' own descriptions if those tell all of them apart. Otherwise
/// they come from the files' names, so that `T33_0701_B04.tif` and `T33_0815_B04.tif` both give `B04`.
pub fn band_names(files: &[&Info]) -> Vec<Option<String>> {
    let described = Vec::from_iter(files.iter().flat_map(|file| &file.band_metadata).map(|band| band.name.clone()));
    if !described.contains(&None) && are_distinct(&described) {
        return described;
    }
    let paths = || files.iter().map(|file| Path::new(&file.name));
    let mut names = own_words(paths().map(stem));
    if !are_distinct(&names) {
        names = own_words(paths().map(|path| path.with_extension("").to_string_lossy().into()));
    }
    let numbered = |(file, name): (&&Info, String)| {
        let bands = file.bands;
        (1..=bands).map(move |band| match (name.is_empty(), bands) {
            (true, _) => None,
            (false, 1) => Some(name.clone()),
            (false, _) => Some(format!("{name} {band}")),
        })
    };
    files.iter().zip(names).flat_map(numbered).collect()
}

fn are_distinct<T: Eq + std::hash::Hash>(items: &[T]) -> bool {
    HashSet::<&T>::from_iter(items).len() == items.len()
}

/// Each name without the words that all of them have, such as a scene's place and date.
fn own_words(names: impl Iterator<Item = String>) -> Vec<String> {
    let words = |name: String| {
        Vec::from_iter(
            name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).map(String::from),
        )
    };
    let mut names = Vec::from_iter(names.map(words));
    for word in names.first().cloned().unwrap_or_default() {
        // One occurrence goes at a time, since a band's number may also be part of the date.
        let places: Option<Vec<_>> = names.iter().map(|name| name.iter().position(|own| *own == word)).collect();
        for (name, place) in names.iter_mut().zip(places.unwrap_or_default()) {
            name.remove(place);
        }
    }
    names.iter().map(|words| words.join("_")).collect()
}
