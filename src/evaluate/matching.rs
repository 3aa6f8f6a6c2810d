//! Which class of the labels each value of a class map stands for.

use std::collections::{BTreeMap, BTreeSet};

use crate::class::{Class, colour_name, folded, parse_colour};
use crate::labels::{ClassRaster, Labels, Naming};
use crate::{Engine, Result, limits};

/// A label's class, a map's class or none, and how many pixels have the two.
pub(super) type Pair = (usize, Option<usize>, u64);

/// What a map's classes and the labels' are compared by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Rule {
    Code,
    Name,
    Colour,
}

impl Rule {
    fn identity(self, class: &Class) -> String {
        match self {
            Self::Code => class.code.to_string(),
            Self::Name => folded(&class.name),
            Self::Colour => colour_name(parse_colour(&class.name).unwrap_or(class.colour)),
        }
    }
}

/// The classes of the labels, followed by those that only the maps have.
pub(super) struct Matching<'a> {
    labels: &'a Labels,
    classes: Vec<Class>,
    /// For each class, the first that a map had for it.
    mapped: Vec<Option<Class>>,
}

impl<'a> Matching<'a> {
    pub fn new(labels: &'a Labels) -> Self {
        Self { labels, classes: labels.classes().to_vec(), mapped: vec![None; labels.classes().len()] }
    }

    /// The class of each of the `keys` that occur in `map`.
    pub fn columns(&mut self, map: &ClassRaster, keys: BTreeSet<i64>, engine: &Engine) -> Result<BTreeMap<i64, usize>> {
        let listed: BTreeSet<i64> =
            map.legend.names.keys().chain(&keys).copied().filter(|&key| !map.is_nodata(key)).collect();
        let entries: Vec<Class> = listed.iter().enumerate().map(|(index, &key)| entry(map, key, index)).collect();
        let rule = self.rule(map, &entries, engine)?;
        let mut known: BTreeMap<_, _> =
            self.classes.iter().enumerate().rev().map(|(i, class)| (rule.identity(class), i)).collect();
        let mut columns = BTreeMap::new();
        for (key, entry) in listed.into_iter().zip(entries) {
            if keys.contains(&key) && !known.contains_key(&rule.identity(&entry)) {
                known.insert(rule.identity(&entry), self.classes.len());
                self.classes.push(entry.clone());
                self.mapped.push(None);
            }
            let Some(&column) = known.get(&rule.identity(&entry)) else { continue };
            let label = &self.classes[column];
            let name = if has_name(label) || !has_name(&entry) { label.name.clone() } else { entry.name };
            let (code, colour) = (if map.is_rgb() { label.code } else { key }, map.colour(key).unwrap_or(label.colour));
            self.mapped[column].get_or_insert(Class { code, name, colour });
            columns.insert(key, column);
        }
        if self.classes.len() > 2 * limits::CLASSES { Err(map.too_many_classes()) } else { Ok(columns) }
    }

    fn rule(&self, map: &ClassRaster, entries: &[Class], engine: &Engine) -> Result<Rule> {
        let (labels, naming) = (self.labels.classes(), self.labels.naming);
        let shared = |rule: Rule| {
            let mapped: BTreeSet<String> = entries.iter().map(|entry| rule.identity(entry)).collect();
            labels.iter().filter(|class| mapped.contains(&rule.identity(class))).count()
        };
        let named_by_colour = entries.iter().any(|entry| parse_colour(&entry.name).is_some());
        let has_colours = named_by_colour || map.is_rgb() || !map.legend.colours.is_empty();
        let is_bare = map.legend.names.is_empty() && !map.is_rgb();
        let rule = match naming {
            _ if entries.is_empty() => return Ok(Rule::Code),
            Naming::Names if !is_bare => Rule::Name,
            Naming::Colours if !is_bare || (has_colours && shared(Rule::Colour) > 0) => Rule::Colour,
            Naming::Names | Naming::Colours => {
                let order: Vec<String> =
                    labels.iter().map(|class| format!("{} = {}", class.code, class.name)).collect();
                engine.warn(format!("{}: it names no classes, so {} is assumed", map.info().name, order.join(", ")));
                Rule::Code
            }
            _ if labels.iter().all(has_name) && shared(Rule::Name) == labels.len() => Rule::Name,
            Naming::Palette if named_by_colour || map.is_rgb() => Rule::Colour,
            Naming::Palette if has_colours && are_all_different(labels) && shared(Rule::Colour) == labels.len() => {
                Rule::Colour
            }
            Naming::Codes | Naming::Palette => Rule::Code,
        };
        // A map that lists its classes and has none of the labels' is not a bad map, but a map of something else.
        if !is_bare && (shared(rule) == 0 || (map.is_rgb() && rule == Rule::Code)) {
            let (ours, theirs) = (list(entries, rule), list(labels, rule));
            return Err(map.fault(format!("none of its classes ({ours}) is among those of the labels ({theirs})")));
        }
        Ok(rule)
    }

    /// The classes, sorted by code, and the position that each now has.
    pub fn finish(self, pairs: &mut Vec<Pair>) -> (Vec<Class>, Vec<usize>) {
        // Labels of 0 and one other value say "this and the rest" only to a map that has a class 0.
        let is_void = |&index: &usize| self.classes[index].code == 0 && self.mapped[index].is_none();
        let void = (0..self.labels.classes().len()).find(is_void).filter(|_| self.labels.zero_by_default);
        let void =
            void.filter(|_| self.mapped.iter().flatten().count() > 1 || self.mapped.iter().flatten().any(has_name));
        pairs.retain(|&(label, ..)| Some(label) != void);
        // A class that no map has keeps its code, unless a map uses that code for another.
        let mut taken: BTreeSet<i64> = self.mapped.iter().flatten().map(|class| class.code).collect();
        let mut unmapped = |class: Class| {
            let code = if taken.contains(&class.code) {
                taken.last().map_or(1, |last| last.saturating_add(1))
            } else {
                class.code
            };
            taken.insert(code);
            Class { code, ..class }
        };
        let all =
            self.classes.into_iter().zip(self.mapped).map(|(class, mapped)| mapped.unwrap_or_else(|| unmapped(class)));
        let mut sorted: Vec<(usize, Class)> = all.enumerate().collect();
        let mut positions = vec![0; sorted.len()];
        sorted.retain(|(index, _)| Some(*index) != void);
        sorted.sort_by_key(|(_, class)| class.code);
        sorted.iter().enumerate().for_each(|(position, (index, _))| positions[*index] = position);
        (sorted.into_iter().map(|(_, class)| class).collect(), positions)
    }
}

/// The class that a map's key stands for in the map itself.
fn entry(map: &ClassRaster, key: i64, index: usize) -> Class {
    let colour = map.colour(key).unwrap_or_else(|| Class::default_colour(index));
    let plain = if map.is_rgb() { colour_name(colour) } else { key.to_string() };
    Class { code: key, name: map.legend.names.get(&key).cloned().unwrap_or(plain), colour }
}

fn has_name(class: &Class) -> bool {
    class.name != class.code.to_string()
}

fn are_all_different(classes: &[Class]) -> bool {
    classes.iter().map(|class| class.colour).collect::<BTreeSet<_>>().len() == classes.len()
}

fn list(classes: &[Class], rule: Rule) -> String {
    const SHOWN: usize = 8;
    let shown = |class: &Class| {
        if rule == Rule::Code && parse_colour(&class.name).is_none() {
            rule.identity(class)
        } else {
            class.name.clone()
        }
    };
    let names: Vec<String> = classes.iter().take(SHOWN).map(shown).collect();
    names.join(", ") + if classes.len() > SHOWN { ", ..." } else { "" }
}
