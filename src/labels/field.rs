//! Which attribute of a layer holds the class, and which classes its values stand for.

use std::collections::{BTreeMap, BTreeSet};

use super::names::{add_names, code_names};
use super::options::parse_code;
use super::values::{column, identity};
use super::{Naming, Unlabelled};
use crate::class::{Class, assign_colours, folded, natural_order};
use crate::message::{message, option};
use crate::output::stem;
use crate::vector::Layer;
use crate::{Engine, Result, limits};

/// The name of the empty field that `sample` gives its check points, for the user to fill in.
pub(crate) const CLASS_FIELD: &str = "class";
/// What GIS programs call a column of row numbers.
const ROW_NUMBERS: &[&str] = &["id", "fid", "gid", "ogc_fid", "objectid", "oid", "uuid", "globalid", ""];
/// In a layer with more features than this, a field whose values are all different holds ids, not classes.
const FEW_FEATURES: usize = 20;
/// How many values of each field a message shows.
const SAMPLES: usize = 4;

/// The classes that were found in one or more vector layers.
pub(super) struct Classes {
    pub list: Vec<Class>,
    pub naming: Naming,
    /// For each layer, the index of each feature's class.
    pub indices: Vec<Vec<Option<u8>>>,
    /// How many features have a class and no geometry, or the reverse.
    pub incomplete: u64,
}

impl Classes {
    pub fn of(layers: &[Layer], field: Option<&str>, unlabelled: Option<&Unlabelled>, engine: &Engine) -> Result<Self> {
        let dropped: Vec<String> =
            unlabelled.iter().flat_map(|values| &values.0).map(|value| identity(value)).collect();
        let (mut found, mut identities, mut incomplete) = (BTreeMap::new(), Vec::new(), 0);
        if let Some(layer) = layers.first().filter(|_| layers.iter().all(|layer| layer.features().is_empty())) {
            return Err(layer.fault("it has no features"));
        }
        for layer in layers {
            let (name, spellings) = spellings(layer, field)?;
            incomplete += count_incomplete(layer, &name, &spellings, engine);
            let names = if dropped.is_empty() { Default::default() } else { code_names(layer, &name) };
            let is_dropped = |own: &String| {
                dropped.contains(own) || names.get(own).is_some_and(|it| dropped.contains(&identity(it)))
            };
            let mut identify = |spelling: String| {
                let identity = Some(identity(&spelling)).filter(|identity| !is_dropped(identity))?;
                found.entry(identity.clone()).or_insert(spelling);
                Some(identity)
            };
            identities.push(spellings.into_iter().map(|spelling| spelling.and_then(&mut identify)).collect::<Vec<_>>());
            if found.len() > limits::CLASSES {
                let limit = limits::CLASSES;
                return Err(
                    layer.fault(format!("\"{name}\" has more than {limit} different values, the limit on classes"))
                );
            }
        }
        if let Some(layer) = layers.first().filter(|_| found.is_empty()) {
            return Err(layer.fault(format!("no feature has a class. {}", list_fields(layer))));
        }
        let (mut list, naming) = classes(found.into_values().collect());
        if let Some((layer, stray)) = layers.first().zip(stray_among_codes(&list)) {
            engine.warn(message!(
                "{}: {stray:?} is not a whole number like the other classes, and is taken as one more class. \
                 If it means no class, pass it to {}",
                &layer.name,
                option("unlabelled")
            ));
        }
        let index: BTreeMap<String, u8> = list.iter().map(|class| identity(&class.name)).zip(0..).collect();
        let indices: Vec<Vec<_>> =
            identities.iter().map(|layer| layer.iter().map(|key| Some(index[key.as_ref()?])).collect()).collect();
        let styled = Vec::from_iter(layers.iter().zip(&indices).map(|(layer, indices)| style_colours(layer, indices)));
        if naming == Naming::Codes {
            name_codes(&mut list, layers, &indices);
        }
        assign_colours(&mut list, |index, _| styled.iter().find_map(|colours| colours.get(&(index as u8)).copied()));
        Ok(Self { list, naming, indices, incomplete })
    }
}

/// Whole numbers are their own codes. Other names are numbered in natural order, from 1 or after the largest code.
fn classes(spellings: Vec<String>) -> (Vec<Class>, Naming) {
    let mut codes = Vec::from_iter(spellings.iter().filter_map(|spelling| parse_code(spelling)));
    let mut names = Vec::from_iter(spellings.into_iter().filter(|spelling| parse_code(spelling).is_none()));
    codes.sort_unstable();
    names.sort_by(|a, b| natural_order(a, b));
    let naming = if names.is_empty() { Naming::Codes } else { Naming::Names };
    let largest = codes.last().map_or(0, |&code| code.clamp(0, i64::MAX - limits::CLASSES as i64));
    let unused = (largest..=i64::MAX).skip(1).chain(1..).filter(|code| !codes.contains(code));
    let mut all = Vec::from_iter(codes.iter().map(|&code| (code, code.to_string())).chain(unused.zip(names)));
    all.sort_unstable();
    (Class::list(all, |_| None), naming)
}

/// Gives the classes the names that go with their codes, where the layers hold any.
fn name_codes(classes: &mut [Class], layers: &[Layer], indices: &[Vec<Option<u8>>]) {
    let mut names = BTreeMap::new();
    for (layer, indices) in layers.iter().zip(indices) {
        let codes = indices.iter().map(|index| index.map(|index| classes[usize::from(index)].code));
        add_names(layer, &Vec::from_iter(codes), &mut names);
    }
    for class in classes {
        if let Some(name) = names.remove(&class.code) {
            class.name = name;
        }
    }
}

/// The colour in which the layer's QGIS style draws each class. `indices` holds each feature's class.
///
/// The style may be on another field, such as the names that go with a field of codes. So a class takes a colour only
/// if all its features are drawn in it. Where classes share a colour, only the first keeps it.
fn style_colours(layer: &Layer, indices: &[Option<u8>]) -> BTreeMap<u8, [u8; 3]> {
    let Some((style, field)) = layer.style.as_ref().and_then(|style| Some((style, layer.field(&style.field)?))) else {
        return BTreeMap::new();
    };
    let categories = style.categories.iter().rev().map(|category| (identity(&category.value), category.colour));
    let (of_value, mut drawn) = (BTreeMap::from_iter(categories), BTreeMap::new());
    for (value, class) in column(layer, field).into_iter().zip(indices) {
        if let Some((class, &colour)) = class.zip(value.and_then(|value| of_value.get(&identity(&value)))) {
            drawn.entry(class).or_insert(Some(colour)).take_if(|first| *first != colour);
        }
    }
    let mut taken = BTreeSet::new();
    drawn.into_iter().filter_map(|(class, colour)| Some((class, colour.filter(|&own| taken.insert(own))?))).collect()
}

/// A class whose name is text though others' are whole numbers, which is often a slip in typing.
fn stray_among_codes(classes: &[Class]) -> Option<&str> {
    let is_code = |class: &Class| parse_code(&class.name).is_some();
    let stray = classes.iter().find(|class| !is_code(class))?;
    classes.iter().any(is_code).then_some(&stray.name)
}

/// The name of the class field, and each feature's value of it. A layer with no attributes is one class.
fn spellings(layer: &Layer, wanted: Option<&str>) -> Result<(String, Vec<Option<String>>)> {
    let field = match wanted {
        // Formats such as GeoJSON know their fields only from their features.
        _ if layer.features().is_empty() => None,
        Some(name) => Some(
            layer
                .field(name)
                .ok_or_else(|| layer.fault(format!("it has no field \"{name}\". {}", list_fields(layer))))?,
        ),
        None => only_field(layer)?,
    };
    let Some(field) = field else {
        return Ok((stem(&layer.name), vec![Some(stem(&layer.name)); layer.features().len()]));
    };
    let name = layer.fields()[field].name.clone();
    Ok((name, column(layer, field)))
}

/// The name of the field to write classes into, if the layer has one. It is never a field of row numbers, unless that is
/// `wanted`. Where the values do not show it, it is the one that the style shows, [`CLASS_FIELD`], or the only one.
#[cfg(feature = "page")]
pub(crate) fn class_field(layer: &Layer, wanted: Option<&str>) -> Result<Option<String>> {
    let name = |index: usize| layer.fields()[index].name.clone();
    match wanted {
        Some(wanted) if layer.features().is_empty() => return Ok(layer.field(wanted).map(name)),
        Some(_) => return spellings(layer, wanted).map(|(name, _)| Some(name)),
        None => {}
    }
    let is_usable =
        |&index: &usize| !ROW_NUMBERS.contains(&&*folded(&name(index))) && !layer.fields()[index].is_coordinate;
    let usable = Vec::from_iter((0..layer.fields().len()).filter(is_usable));
    let styled = layer.style.as_ref().and_then(|style| layer.field(&style.field));
    let field = match only_field(layer) {
        Ok(found) => {
            let only = usable.first().copied().filter(|_| usable.len() == 1);
            found.filter(is_usable).or(styled).or(layer.field(CLASS_FIELD)).or(only)
        }
        Err(error) => Some(styled.ok_or(error)?),
    };
    Ok(field.map(name))
}

/// Counts the features that lack a value in the class field `name`, or a geometry, and warns of them.
fn count_incomplete(layer: &Layer, name: &str, spellings: &[Option<String>], engine: &Engine) -> u64 {
    let features = || layer.features().iter().zip(spellings);
    let unnamed = features().filter(|(feature, class)| class.is_none() && feature.shape().is_some()).count();
    let unplaced = features().filter(|(feature, class)| class.is_some() && feature.shape().is_none()).count();
    for (count, lack) in [(unnamed, format!("\"{name}\"")), (unplaced, "geometry".to_owned())] {
        if count > 0 && count < spellings.len() {
            engine.warn(format!("{}: features left out for having no {lack}: {count}", layer.name));
        }
    }
    (unnamed + unplaced) as u64
}

/// A summary of the values in one field.
struct FieldSummary {
    /// The first different ones, up to one more than there may be classes.
    different: Vec<String>,
    /// How many features have a value.
    filled: usize,
}

impl FieldSummary {
    fn of(layer: &Layer, field: usize) -> Self {
        let (mut summary, mut seen) = (Self { different: Vec::new(), filled: 0 }, std::collections::HashSet::new());
        for spelling in column(layer, field).into_iter().flatten() {
            summary.filled += 1;
            if seen.len() <= limits::CLASSES && seen.insert(identity(&spelling)) {
                summary.different.push(spelling);
            }
        }
        summary
    }

    /// Ranks how likely this attribute is to hold classes: 0 for measurements, 1 for ids, 2 for a constant and 3 for
    /// the rest.
    fn fit(&self, name: &str) -> u8 {
        let is_measure = |text: &String| parse_code(text).is_none() && text.replace(',', ".").parse::<f64>().is_ok();
        let never_repeats = self.different.len() == self.filled;
        match self.different.len() {
            count if count == 0 || count > limits::CLASSES || self.different.iter().any(is_measure) => 0,
            _ if never_repeats && (self.filled > FEW_FEATURES || ROW_NUMBERS.contains(&&*folded(name))) => 1,
            1 => 2,
            _ => 3,
        }
    }
}

/// The one field that fits better than the others. If no field has any value, it is the empty [`CLASS_FIELD`] of
/// check points that are not filled in yet, or else `None`.
fn only_field(layer: &Layer) -> Result<Option<usize>> {
    let attributes = layer.fields().iter().enumerate().filter(|(_, field)| !field.is_coordinate);
    let summaries = attributes
        .map(|(index, field)| (index, field, FieldSummary::of(layer, index)))
        .filter(|(.., summary)| summary.filled > 0);
    let fits: Vec<(u8, usize)> = summaries.map(|(index, field, summary)| (summary.fit(&field.name), index)).collect();
    let Some(&(best, index)) = fits.iter().max() else { return Ok(layer.field(CLASS_FIELD)) };
    if best > 0 && fits.iter().filter(|(fit, _)| *fit == best).count() == 1 {
        return Ok(Some(index));
    }
    Err(layer.fault(message!(
        "say which field holds the class, with {}. {}",
        option("field").set_to("NAME"),
        list_fields(layer)
    )))
}

fn list_fields(layer: &Layer) -> String {
    let line = |(index, field): (usize, &crate::vector::Field)| {
        let different = FieldSummary::of(layer, index).different;
        let samples: Vec<String> =
            different.iter().take(SAMPLES).map(|text| format!("{:.30}", text.escape_debug().to_string())).collect();
        let more = match different.len() {
            0 => "(empty)",
            count if count > SAMPLES => ", ...",
            _ => "",
        };
        format!("\n  {}: {}{more}", field.name.escape_debug(), samples.join(", "))
    };
    match layer.fields() {
        [] => "It has no fields".to_owned(),
        fields => {
            format!("Its fields, with some of their values:{}", fields.iter().enumerate().map(line).collect::<String>())
        }
    }
}
