//! Pairing images with their label files by name. A shell sorts `1.png` before `10.png`, but `10_mask.png` before
//! `1_mask.png`, so the order of two lists of files cannot be trusted.

use std::collections::HashMap;
use std::path::Path;

use super::LabelSource;
use crate::class::folded;
use crate::output::stem;
use crate::raster::Info;
use crate::{Engine, Error, Result};

/// Puts one label file for each image in the order of the images.
pub(super) fn in_order_of(images: &[&Info], sources: Vec<LabelSource>, engine: &Engine) -> Result<Vec<LabelSource>> {
    let image_names = Vec::from_iter(images.iter().map(|image| &*image.name));
    let order = pair(&image_names, &Vec::from_iter(sources.iter().map(LabelSource::name)), engine)?;
    let mut sources = Vec::from_iter(sources.into_iter().map(Some));
    Ok(order.into_iter().filter_map(|index| sources[index].take()).collect())
}

/// The index of each image's label file. Names decide where they show a pairing, and otherwise the order does.
pub(crate) fn pair(images: &[&str], labels: &[&str], engine: &Engine) -> Result<Vec<usize>> {
    let whole_path = |name: &str| Path::new(name).with_extension("").to_string_lossy().into_owned();
    // Where files share a name, as `a/image.tif` and `b/image.tif` do, their folders tell them apart.
    let keys =
        |names: &[&str]| distinctive_words(names, |name| stem(name)).or_else(|| distinctive_words(names, whole_path));
    let in_order = Vec::from_iter(0..labels.len());
    let Some((image_keys, label_keys)) = keys(images).zip(keys(labels)) else { return Ok(in_order) };
    let by_key: HashMap<&Vec<String>, usize> = label_keys.iter().zip(0..).collect();
    let mut partners = Vec::from_iter(image_keys.iter().map(|key| by_key.get(key).copied()));
    if partners.contains(&None) {
        let all_words = |names: &[&str]| Vec::from_iter(names.iter().map(|name| words(&stem(name))));
        partners = pair_by_inclusion(&all_words(images), &all_words(labels)).unwrap_or(partners);
    }
    let crossed =
        partners.iter().enumerate().find_map(|(image, label)| Some((image, label.filter(|&label| label != image)?)));
    let Some((image, label)) = crossed else { return Ok(in_order) };
    let example = format!("{} goes with {}", labels[label], images[image]);
    if let Some(unpaired) = partners.iter().position(Option::is_none) {
        return Err(Error::in_file(
            images[unpaired],
            format!("no label file has its name, though by their names {example}"),
        ));
    }
    engine.warn(format!("the label files are paired with the images by name, not by order: {example}"));
    Ok(partners.into_iter().flatten().collect())
}

/// For label files whose names have more words than their images', as `plot_1_anna` and `plot_10_ben` do. Each goes with
/// the longest image name that it includes. `None` unless that gives every image a file.
fn pair_by_inclusion(images: &[Vec<String>], labels: &[Vec<String>]) -> Option<Vec<Option<usize>>> {
    let by_words: HashMap<&[String], usize> = images.iter().map(Vec::as_slice).zip(0..).collect();
    let mut partners = vec![None; images.len()];
    for (label, words) in labels.iter().enumerate() {
        let mut runs = (1..=words.len()).rev().flat_map(|length| words.windows(length));
        partners[*runs.find_map(|run| by_words.get(run))?] = Some(label);
    }
    (!partners.contains(&None)).then_some(partners)
}

/// Each name's words and numbers, without those that all the names start or end with. `None` if two are then the same.
fn distinctive_words(names: &[&str], part: impl Fn(&str) -> String) -> Option<Vec<Vec<String>>> {
    let mut keys = Vec::from_iter(names.iter().map(|name| words(&part(name))));
    for _start_then_end in 0..2 {
        while keys.iter().all(|key| !key.is_empty() && key.last() == keys[0].last()) {
            keys.iter_mut().for_each(|key| key.truncate(key.len() - 1));
        }
        keys.iter_mut().for_each(|key| key.reverse());
    }
    (keys.iter().collect::<std::collections::HashSet<_>>().len() == keys.len()).then_some(keys)
}

/// The runs of letters and of digits in a name, in lower case and without leading zeros.
fn words(name: &str) -> Vec<String> {
    let letters = Vec::from_iter(folded(name).chars());
    let runs = letters.chunk_by(|a, b| (a.is_numeric(), a.is_alphabetic()) == (b.is_numeric(), b.is_alphabetic()));
    runs.filter(|run| run[0].is_alphanumeric()).map(|run| run.iter().skip_while(|&&c| c == '0').collect()).collect()
}
