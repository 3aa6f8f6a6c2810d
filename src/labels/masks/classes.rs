//! Which classes the values of label rasters stand for.

use std::collections::{BTreeMap, BTreeSet};

use super::lossy;
use super::survey::Survey;
use crate::class::{Class, assign_colours, colour_name, folded, pack_colour, parse_colour};
use crate::labels::class_raster::NOT_A_CODE;
use crate::labels::options::parse_code;
use crate::labels::{ClassRaster, Naming, Unlabelled, Zero};
use crate::message::{message, option};
use crate::{Engine, Error, Result, limits};

/// The classes of several label rasters.
pub(super) struct Classes {
    pub list: Vec<Class>,
    pub naming: Naming,
    pub zero: Zero,
    /// For each raster, the index of the class of each labelled value.
    pub indices: Vec<BTreeMap<i64, u8>>,
}

/// One raster, and the values in it that count as classes so far.
struct MaskValues<'a> {
    raster: &'a ClassRaster,
    values: BTreeSet<i64>,
}

impl MaskValues<'_> {
    fn has_colours(&self) -> bool {
        self.values.iter().all(|&value| self.raster.colour(value).is_some())
    }

    /// Whether the code, colour or name that a user typed means this value.
    fn is(&self, value: i64, typed: &str) -> bool {
        let named = self.raster.legend.names.get(&value).is_some_and(|name| folded(name) == folded(typed));
        let coloured = parse_colour(typed).is_some_and(|colour| self.raster.colour(value) == Some(colour));
        named || coloured || (!self.raster.is_rgb() && parse_code(typed) == Some(value))
    }

    /// Whether 0 means unlabelled here unless the user says otherwise.
    fn drops_zero(&self) -> bool {
        self.raster.legend.nodata.is_none() && self.values.contains(&0)
    }
}

impl Classes {
    pub fn of(rasters: &[(ClassRaster, Survey)], unlabelled: Option<&Unlabelled>, engine: &Engine) -> Result<Self> {
        let counts = |raster: &ClassRaster, value| {
            if unlabelled.is_some() { value != NOT_A_CODE } else { !raster.is_nodata(value) }
        };
        let values = |raster, survey: &Survey| {
            survey.values.iter().map(|count| count.value).filter(|&value| counts(raster, value)).collect()
        };
        let mut files: Vec<MaskValues> =
            rasters.iter().map(|(raster, survey)| MaskValues { raster, values: values(raster, survey) }).collect();
        let naming = naming(&files, engine)?;
        let zero = match unlabelled {
            Some(unlabelled) => drop_values(&mut files, unlabelled, engine).map(|()| Zero::Ordinary)?,
            None if naming == Naming::Colours => Zero::Ordinary,
            None => drop_zero(&mut files, naming, engine),
        };
        files
            .iter()
            .zip(rasters)
            .try_for_each(|(file, (raster, survey))| lossy::check(raster, survey, &file.values))?;
        let identity = |file: &MaskValues, value| {
            file.raster.colour(value).filter(|_| naming == Naming::Colours).map_or(value, pack_colour)
        };
        // Each class takes its name and colour from the first file that has it.
        let mut first: BTreeMap<i64, (&MaskValues, i64)> = BTreeMap::new();
        for (file, &value) in files.iter().flat_map(|file| file.values.iter().map(move |value| (file, value))) {
            first.entry(identity(file, value)).or_insert((file, value));
            if first.len() > limits::CLASSES {
                return Err(file.raster.too_many_classes());
            }
        }
        let index = |file: &MaskValues, value: i64| (value, first.range(..identity(file, value)).count() as u8);
        let indices = files.iter().map(|file| file.values.iter().map(|&value| index(file, value)).collect()).collect();
        let mut list =
            Vec::from_iter(first.values().enumerate().map(|(index, &(file, value))| class(index, file, value, naming)));
        assign_colours(&mut list, |_, class| (naming != Naming::Codes).then_some(class.colour));
        Ok(Self { list, naming, zero, indices })
    }
}

fn class(index: usize, file: &MaskValues, value: i64, naming: Naming) -> Class {
    let colour =
        file.raster.colour(value).filter(|_| naming != Naming::Codes).unwrap_or_else(|| Class::default_colour(index));
    match naming {
        Naming::Colours => Class { code: index as i64 + 1, name: colour_name(colour), colour },
        _ => Class {
            code: value,
            name: file.raster.legend.names.get(&value).cloned().unwrap_or(value.to_string()),
            colour,
        },
    }
}

fn naming(files: &[MaskValues], engine: &Engine) -> Result<Naming> {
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

/// Whether each index has the same colour in every mask. PNG optimizers give each file a palette of its own, and then
/// only the colours identify classes.
fn palettes_agree(files: &[MaskValues]) -> bool {
    let unnamed = files.iter().filter(|file| file.raster.legend.names.is_empty());
    let entries: BTreeSet<_> =
        unnamed.flat_map(|file| file.values.iter().map(|&value| (value, file.raster.colour(value)))).collect();
    let values: BTreeSet<_> = entries.iter().map(|entry| entry.0).collect();
    values.len() == entries.len()
}

/// Makes 0 unlabelled in the files with no nodata. It stays a class if only one other would be left.
fn drop_zero(files: &mut [MaskValues], naming: Naming, engine: &Engine) -> Zero {
    let Some(first) = files.iter().find(|file| file.drops_zero()) else { return Zero::Ordinary };
    let zero = class(limits::CLASSES, first, 0, naming);
    let kept = files.iter().flat_map(|file| file.values.iter().filter(|&&value| value != 0 || !file.drops_zero()));
    if kept.collect::<BTreeSet<_>>().len() == 1 {
        return Zero::Background;
    }
    let vivid = |file: &MaskValues| file.raster.colour(0).filter(|&[red, green, blue]| red != green || green != blue);
    if let Some((file, colour)) =
        files.iter().filter(|file| file.drops_zero()).find_map(|file| Some((file, vivid(file)?)))
    {
        let (name, colour) = (&file.raster.info().name, colour_name(colour));
        let advice = message!("If it is a class, give {} the colour that is not, or none", option("unlabelled"));
        engine.warn(message!("{name}: index 0 ({colour}) is taken as unlabelled. {}", advice));
    }
    files.iter_mut().filter(|file| file.drops_zero()).for_each(|file| file.values.retain(|&value| value != 0));
    Zero::Unlabelled(zero)
}

fn drop_values(files: &mut [MaskValues], Unlabelled(typed_values): &Unlabelled, engine: &Engine) -> Result<()> {
    for typed in typed_values {
        let given = option("unlabelled").set_to(typed);
        if parse_colour(typed).is_none() && files.iter().all(|file| file.raster.is_rgb()) {
            return Err(Error::usage(message!("{}: the masks hold colours, so give one as '#RRGGBB'", given)));
        }
        if parse_colour(typed).is_some() && !files.iter().any(MaskValues::has_colours) {
            return Err(Error::usage(message!("{}: the labels hold codes, so give a number", given)));
        }
        if !files.iter().any(|file| file.values.iter().any(|&value| file.is(value, typed))) {
            engine.warn(message!("{}: no label has that value", given));
        }
    }
    for file in files.iter_mut() {
        file.values = file
            .values
            .iter()
            .copied()
            .filter(|&value| !typed_values.iter().any(|typed| file.is(value, typed)))
            .collect();
    }
    let of_codes = files.iter().filter(|file| !file.raster.is_rgb());
    let promoted = of_codes.flat_map(|file| file.values.iter().filter(|&&value| file.raster.is_nodata(value))).next();
    if let Some(nodata) = promoted.filter(|_| !typed_values.is_empty()) {
        let both = option("unlabelled").set_to(format!("{},{nodata}", typed_values.join(",")));
        engine.warn(message!("the labels' nodata, {nodata}, now counts as a class. To leave it out: {}", both));
    }
    Ok(())
}
