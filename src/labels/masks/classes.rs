//! Which classes the values of label rasters stand for.

use std::collections::{BTreeMap, BTreeSet};

use super::survey::Survey;
use crate::class::{Class, colour_name, folded, pack_colour, parse_colour};
use crate::labels::class_raster::NOT_A_CODE;
use crate::labels::options::parse_code;
use crate::labels::{ClassRaster, Naming, Unlabelled};
use crate::message::{message, option};
use crate::{Engine, Error, Result, limits};

/// The classes of several label rasters.
pub(super) struct Classes {
    pub list: Vec<Class>,
    pub naming: Naming,
    pub zero_by_default: bool,
    /// For each raster, the index of the class of each labelled key.
    pub indices: Vec<BTreeMap<i64, u8>>,
}

/// One raster, and the keys in it that count as classes so far.
struct Keys<'a> {
    raster: &'a ClassRaster,
    keys: BTreeSet<i64>,
}

impl Keys<'_> {
    fn has_colours(&self) -> bool {
        self.keys.iter().all(|&key| self.raster.colour(key).is_some())
    }

    /// Whether `value`, as a user typed it, means this key.
    fn is(&self, key: i64, value: &str) -> bool {
        let named = self.raster.legend.names.get(&key).is_some_and(|name| folded(name) == folded(value));
        let coloured = parse_colour(value).is_some_and(|colour| self.raster.colour(key) == Some(colour));
        named || coloured || (!self.raster.is_rgb() && parse_code(value) == Some(key))
    }

    /// Whether 0 means unlabelled here unless the user says otherwise.
    fn drops_zero(&self) -> bool {
        self.raster.legend.nodata.is_none() && self.keys.contains(&0)
    }
}

impl Classes {
    pub fn of(rasters: &[(ClassRaster, Survey)], unlabelled: Option<&Unlabelled>, engine: &Engine) -> Result<Self> {
        let counts =
            |raster: &ClassRaster, key| if unlabelled.is_some() { key != NOT_A_CODE } else { !raster.is_nodata(key) };
        let keys = |raster, survey: &Survey| survey.keys.iter().copied().filter(|&key| counts(raster, key)).collect();
        let mut files: Vec<Keys> =
            rasters.iter().map(|(raster, survey)| Keys { raster, keys: keys(raster, survey) }).collect();
        let naming = naming(&files, engine)?;
        let mut zero_by_default = false;
        match unlabelled {
            Some(unlabelled) => drop_values(&mut files, unlabelled, engine)?,
            None if naming == Naming::Colours => {}
            None => zero_by_default = !drop_zero(&mut files, engine),
        }
        let identity =
            |file: &Keys, key| file.raster.colour(key).filter(|_| naming == Naming::Colours).map_or(key, pack_colour);
        // Each class takes its name and colour from the first file that has it.
        let mut first: BTreeMap<i64, (&Keys, i64)> = BTreeMap::new();
        for (file, &key) in files.iter().flat_map(|file| file.keys.iter().map(move |key| (file, key))) {
            first.entry(identity(file, key)).or_insert((file, key));
            if first.len() > limits::CLASSES {
                return Err(file.raster.too_many_classes());
            }
        }
        let index = |file: &Keys, key: i64| (key, first.range(..identity(file, key)).count() as u8);
        let indices = files.iter().map(|file| file.keys.iter().map(|&key| index(file, key)).collect()).collect();
        let list = first.values().enumerate().map(|(index, &(file, key))| class(index, file, key, naming)).collect();
        Ok(Self { list, naming, zero_by_default, indices })
    }
}

fn class(index: usize, file: &Keys, key: i64, naming: Naming) -> Class {
    let colour =
        file.raster.colour(key).filter(|_| naming != Naming::Codes).unwrap_or_else(|| Class::default_colour(index));
    match naming {
        Naming::Colours => Class { code: index as i64 + 1, name: colour_name(colour), colour },
        _ => Class { code: key, name: file.raster.legend.names.get(&key).cloned().unwrap_or(key.to_string()), colour },
    }
}

fn naming(files: &[Keys], engine: &Engine) -> Result<Naming> {
    let plain = files.iter().find(|file| !file.has_colours());
    match (files.iter().find(|file| file.raster.is_rgb()), plain) {
        (Some(rgb), Some(plain)) => {
            Err(plain.raster.fault(format!("it holds codes, but {} holds colours", rgb.raster.info().name)))
        }
        (Some(_), None) => Ok(Naming::Colours),
        (None, Some(_)) => Ok(Naming::Codes),
        (None, None) if palettes_agree(files) => Ok(Naming::Palette),
        (None, None) => {
            engine.warn("the masks' palettes differ, so each colour is a class, whatever its index");
            Ok(Naming::Colours)
        }
    }
}

/// Programs that shrink PNGs give each file a palette of its own, and then an index means nothing.
fn palettes_agree(files: &[Keys]) -> bool {
    let unnamed = files.iter().filter(|file| file.raster.legend.names.is_empty());
    let entries: BTreeSet<_> =
        unnamed.flat_map(|file| file.keys.iter().map(|&key| (key, file.raster.colour(key)))).collect();
    let keys: BTreeSet<_> = entries.iter().map(|entry| entry.0).collect();
    keys.len() == entries.len()
}

/// Makes 0 unlabelled in the files with no nodata. Returns `false`, and does nothing, if that would leave one class.
fn drop_zero(files: &mut [Keys], engine: &Engine) -> bool {
    let kept = files.iter().flat_map(|file| file.keys.iter().filter(|&&key| key != 0 || !file.drops_zero()));
    if kept.collect::<BTreeSet<_>>().len() == 1 && files.iter().any(Keys::drops_zero) {
        return false;
    }
    let vivid = |file: &Keys| file.raster.colour(0).filter(|&[red, green, blue]| red != green || green != blue);
    if let Some((file, colour)) =
        files.iter().filter(|file| file.drops_zero()).find_map(|file| Some((file, vivid(file)?)))
    {
        let (name, colour) = (&file.raster.info().name, colour_name(colour));
        let advice = message!("If it is a class, give {} the colour that is not, or none", option("unlabelled"));
        engine.warn(message!("{name}: index 0 ({colour}) is taken as unlabelled. {}", advice));
    }
    files.iter_mut().filter(|file| file.drops_zero()).for_each(|file| file.keys.retain(|&key| key != 0));
    true
}

fn drop_values(files: &mut [Keys], Unlabelled(values): &Unlabelled, engine: &Engine) -> Result<()> {
    for value in values {
        let given = option("unlabelled").set_to(value);
        if parse_colour(value).is_none() && files.iter().all(|file| file.raster.is_rgb()) {
            return Err(Error::usage(message!("{}: the masks hold colours, so give one as '#RRGGBB'", given)));
        }
        if parse_colour(value).is_some() && !files.iter().any(Keys::has_colours) {
            return Err(Error::usage(message!("{}: the labels hold codes, so give a number", given)));
        }
        if !files.iter().any(|file| file.keys.iter().any(|&key| file.is(key, value))) {
            engine.warn(message!("{}: no label has that value", given));
        }
    }
    for file in files.iter_mut() {
        file.keys = file.keys.iter().copied().filter(|&key| !values.iter().any(|value| file.is(key, value))).collect();
    }
    let of_codes = files.iter().filter(|file| !file.raster.is_rgb());
    let promoted = of_codes.flat_map(|file| file.keys.iter().filter(|&&key| file.raster.is_nodata(key))).next();
    if let Some(nodata) = promoted.filter(|_| !values.is_empty()) {
        let both = option("unlabelled").set_to(format!("{},{nodata}", values.join(",")));
        engine.warn(message!("the labels' nodata, {nodata}, now counts as a class. To leave it out: {}", both));
    }
    Ok(())
}
