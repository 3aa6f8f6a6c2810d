//! The names that go with a layer's class codes, from the legend of its style.
//!
//! Another field is never taken for them: plot names, notes and a model's own predictions can match the codes by chance.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::values::{column, identity, is_missing};
use crate::class::folded;
use crate::vector::Layer;

/// Names for the codes that lack one in `names`. `codes` holds each feature's code. No two codes get the same name.
pub(super) fn add_names(layer: &Layer, codes: &[Option<i64>], names: &mut BTreeMap<i64, String>) {
    let labels = legend_labels(layer).unwrap_or_default();
    for (code, name) in one_to_one(codes, &labels).unwrap_or_default() {
        if names.values().all(|taken| folded(taken) != folded(name)) {
            names.entry(code).or_insert_with(|| name.to_owned());
        }
    }
}

/// The names that training gives the codes in `field`, by the [`identity`] of each code.
pub(crate) fn code_names(layer: &Layer, field: &str) -> HashMap<String, String> {
    let values = layer.field(field).map(|field| column(layer, field)).unwrap_or_default();
    let code = |value: &Option<String>| super::options::parse_code(value.as_deref()?);
    let (codes, mut names) = (Vec::from_iter(values.iter().map(code)), BTreeMap::new());
    if codes.iter().flatten().count() == values.iter().flatten().count() {
        add_names(layer, &codes, &mut names);
    }
    names.into_iter().map(|(code, name)| (code.to_string(), name)).collect()
}

/// What the legend of the layer's style calls each feature.
fn legend_labels(layer: &Layer) -> Option<Vec<Option<String>>> {
    let style = layer.style.as_ref()?;
    let categories = style.categories.iter().rev().map(|category| (identity(&category.value), category.label.trim()));
    let labels = HashMap::<_, _>::from_iter(categories);
    let label = |value: Option<String>| labels.get(&identity(&value?)).map(|&label| label.to_owned());
    Some(column(layer, layer.field(&style.field)?).into_iter().map(label).collect())
}

/// Each code's name, given each feature's. `None` if a code has two, or two codes share one. A number is no name.
fn one_to_one<'a>(codes: &[Option<i64>], names: &'a [Option<String>]) -> Option<BTreeMap<i64, &'a str>> {
    let is_number = |text: &str| folded(text).replace(',', ".").parse::<f64>().is_ok();
    let is_name = |text: &&str| !text.is_empty() && !is_missing(text) && !is_number(text);
    let named = codes.iter().zip(names).filter_map(|(code, name)| code.zip(name.as_deref().filter(is_name)));
    let mut found = BTreeMap::new();
    for (code, name) in named {
        let first = *found.entry(code).or_insert(name);
        if first != name && folded(first) != folded(name) {
            return None;
        }
    }
    (HashSet::<_>::from_iter(found.values().map(|name| folded(name))).len() == found.len()).then_some(found)
}
