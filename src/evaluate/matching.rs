//! Which class of the labels each value of a class map stands for.

use std::collections::{BTreeMap, BTreeSet};

use crate::class::{Class, colour_name, folded, parse_colour};
use crate::labels::{ClassRaster, LabelKind, Labels, Naming, Zero};
use crate::message::{message, option};
use crate::{Engine, Result, limits};

/// A cell of the confusion matrix: the labelled class, the mapped class (`None` for nodata), and the number of pixels.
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
    /// How many of `classes` come from the labels.
    labelled: usize,
    /// The index and the name of the class that all unlabelled ground is taken to be, if there is one.
    background: Option<(usize, &'a str)>,
    /// For each class, the code, name and colour that it has in the first map that has it.
    mapped: Vec<Option<Class>>,
}

impl<'a> Matching<'a> {
    pub fn new(labels: &'a Labels, background: Option<&'a str>) -> Self {
        let mut classes = labels.classes().to_vec();
        let background = background.map(|name| (background_index(&mut classes, labels, name), name));
        if let (Zero::Unlabelled(zero), None) = (&labels.zero, background) {
            classes.push(zero.clone());
        }
        Self { labels, labelled: classes.len(), background, mapped: vec![None; classes.len()], classes }
    }

    /// The index of the class that unlabelled ground is taken to be, if there is one.
    pub fn background(&self) -> Option<u8> {
        self.background.map(|(index, _)| index as u8)
    }

    /// Refuses a background that none of the maps has, since every unlabelled pixel would be scored as wrong.
    pub fn check_background(&self, map: &ClassRaster) -> Result<()> {
        let Some((_, name)) = self.background.filter(|&(index, _)| self.mapped[index].is_none()) else { return Ok(()) };
        let classes = list(&Vec::from_iter(self.mapped.iter().flatten().cloned()), Rule::Name);
        Err(map
            .fault(message!("it has no class for {}. Its classes are: {classes}", option("background").set_to(name))))
    }

    /// The index of the class of each of the `values` that occur in `map`.
    pub fn match_values(
        &mut self,
        map: &ClassRaster,
        values: BTreeSet<i64>,
        engine: &Engine,
    ) -> Result<BTreeMap<i64, usize>> {
        let listed: BTreeSet<i64> =
            map.legend.names.keys().chain(&values).copied().filter(|&value| !map.is_nodata(value)).collect();
        let entries: Vec<Class> = listed.iter().enumerate().map(|(index, &value)| entry(map, value, index)).collect();
        let rule = self.rule(map, &entries, engine)?;
        // A background that the labels lack has a made-up code and colour, so only its name can match it.
        let made_up = self.background.map(|(index, _)| index).filter(|&index| index == self.labels.classes().len());
        let matchable = self.classes.iter().enumerate().rev().filter(|(index, _)| Some(*index) != made_up);
        let mut known: BTreeMap<_, _> = matchable.map(|(index, class)| (rule.identity(class), index)).collect();
        if let Some((index, name)) = self.background {
            let is_background = |entry: &&Class| folded(&entry.name) == folded(name) || entry.code.to_string() == name;
            known.extend(entries.iter().filter(is_background).map(|entry| (rule.identity(entry), index)));
        }
        let mut positions = BTreeMap::new();
        for (value, entry) in listed.into_iter().zip(entries) {
            if values.contains(&value) && !known.contains_key(&rule.identity(&entry)) {
                known.insert(rule.identity(&entry), self.classes.len());
                self.classes.push(entry.clone());
                self.mapped.push(None);
            }
            let Some(&position) = known.get(&rule.identity(&entry)) else { continue };
            let label = &self.classes[position];
            let is_named = has_name(label) && Some(position) != made_up;
            let name = if is_named || !has_name(&entry) { label.name.clone() } else { entry.name };
            let (code, colour) =
                (if map.is_rgb() { label.code } else { value }, map.colour(value).unwrap_or(label.colour));
            self.mapped[position].get_or_insert(Class { code, name, colour });
            positions.insert(value, position);
        }
        if self.classes.len() > 2 * limits::CLASSES { Err(map.too_many_classes()) } else { Ok(positions) }
    }

    /// Chooses how to match, by what both the map and the labels state.
    fn rule(&self, map: &ClassRaster, entries: &[Class], engine: &Engine) -> Result<Rule> {
        let (labels, naming) = (self.labels.classes(), self.labels.naming);
        let shared = |rule: Rule| {
            let mapped: BTreeSet<String> = entries.iter().map(|entry| rule.identity(entry)).collect();
            labels.iter().filter(|class| mapped.contains(&rule.identity(class))).count()
        };
        let named_by_colour = entries.iter().any(|entry| parse_colour(&entry.name).is_some());
        let has_colours = named_by_colour || map.is_rgb() || !map.legend.colours.is_empty();
        let is_unnamed = map.legend.names.is_empty() && !map.is_rgb();
        let rule = match naming {
            _ if entries.is_empty() => return Ok(Rule::Code),
            Naming::Names if !is_unnamed => Rule::Name,
            Naming::Colours if !is_unnamed || (has_colours && shared(Rule::Colour) > 0) => Rule::Colour,
            Naming::Names | Naming::Colours => {
                let order: Vec<String> =
                    labels.iter().map(|class| format!("{} = {}", class.code, class.name)).collect();
                engine.warn(format!("{}: it names no classes, so {} is assumed", map.info().name, order.join(", ")));
                Rule::Code
            }
            // A layer's codes are what its user wrote. Their names only come from its style.
            Naming::Codes if self.labels.kind(0) == LabelKind::Vector => Rule::Code,
            _ if labels.iter().all(has_name) && shared(Rule::Name) == labels.len() => Rule::Name,
            Naming::Palette if named_by_colour || map.is_rgb() => Rule::Colour,
            Naming::Palette if has_colours && are_all_different(labels) && shared(Rule::Colour) == labels.len() => {
                Rule::Colour
            }
            Naming::Codes | Naming::Palette => Rule::Code,
        };
        // If a map lists its classes and shares none with the labels, the wrong file was given. A score of 0 would hide that.
        if !is_unnamed && (shared(rule) == 0 || (map.is_rgb() && rule == Rule::Code)) {
            let (ours, theirs) = (list(entries, rule), list(labels, rule));
            return Err(map.fault(format!("none of its classes ({ours}) is among those of the labels ({theirs})")));
        }
        Ok(rule)
    }

    /// The index of the labels' class 0, if its pixels are not scored: a mask's 0 is a class only where a map has it too.
    pub fn unscored_zero(&self) -> Option<usize> {
        let zero = (0..self.labelled).find(|&index| self.classes[index].code == 0 && self.mapped[index].is_none());
        let mut mapped = self.mapped.iter().flatten();
        zero.filter(|_| match self.labels.zero {
            _ if self.background.is_some() => false,
            Zero::Ordinary => false,
            Zero::Unlabelled(_) => true,
            // A map that holds one unnamed value throughout may simply have found none of class 0.
            Zero::Background => mapped.clone().count() > 1 || mapped.any(has_name),
        })
    }

    /// Whether a mask's 0, which training leaves out, is scored because a map has that class.
    pub fn scores_default_zero(&self) -> bool {
        matches!(self.labels.zero, Zero::Unlabelled(_)) && self.background.is_none() && self.unscored_zero().is_none()
    }

    /// The classes to report, sorted by code, and for each old index its position among them. `given` are the classes that
    /// the maps give to scored pixels.
    pub fn finish(self, given: &BTreeSet<usize>) -> (Vec<Class>, Vec<usize>) {
        let (unscored, labelled) = (self.unscored_zero(), self.labelled);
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
        sorted.retain(|(index, _)| Some(*index) != unscored && (*index < labelled || given.contains(index)));
        sorted.sort_by_key(|(_, class)| class.code);
        sorted.iter().enumerate().for_each(|(position, (index, _))| positions[*index] = position);
        (sorted.into_iter().map(|(_, class)| class).collect(), positions)
    }
}

/// The index among the labels' `classes` of the background called `name`. It is added if they lack it, as in training.
fn background_index(classes: &mut Vec<Class>, labels: &Labels, name: &str) -> usize {
    let zero = classes.iter().position(|class| class.code == 0).filter(|_| labels.zero == Zero::Background);
    labels.class_called(name).or(zero).unwrap_or_else(|| {
        let code = classes.last().map_or(1, |class| class.code.saturating_add(1));
        classes.push(Class { code, name: name.to_owned(), colour: Class::default_colour(classes.len()) });
        classes.len() - 1
    })
}

/// The code, name and colour that the map itself gives a value.
pub(super) fn entry(map: &ClassRaster, value: i64, index: usize) -> Class {
    let colour = map.colour(value).unwrap_or_else(|| Class::default_colour(index));
    let plain = if map.is_rgb() { colour_name(colour) } else { value.to_string() };
    Class { code: value, name: map.legend.names.get(&value).cloned().unwrap_or(plain), colour }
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
