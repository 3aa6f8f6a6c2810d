//! What a raster says about its values and its place, in its own file or in sidecars.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use roxmltree::{Document, Node};

use super::input::Input;
use crate::Result;
use crate::geo::{Affine, Crs, Georef};
use crate::output::with_suffix;
use crate::raster::bands::BandMetadata;

/// Everything but the size and the pixels.
#[derive(Clone, Debug, Default)]
pub struct Description {
    pub georef: Georef,
    /// No value, one for all bands, or one for each.
    pub nodata: Vec<f64>,
    /// Whether that is a see-through colour, as in a PNG, and no code that labels could give a meaning.
    pub is_colour_key: bool,
    /// Red, green, blue and alpha for each value.
    pub palette: Option<Vec<[u8; 4]>>,
    /// The stored band that is alpha.
    pub alpha: Option<usize>,
    pub class_names: BTreeMap<i64, String>,
    /// By stored band.
    pub bands: BTreeMap<usize, BandMetadata>,
}

impl Description {
    /// Adds what sidecars say, as GDAL does: an `.aux.xml` overrides the file, and a world file stands in for it.
    pub fn add_sidecars(&mut self, path: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
        if let Some(aux) = first_file([with_suffix(path, ".aux.xml")], files)? {
            self.add_xml(parse_xml(&aux, &aux.text()?)?.root_element(), "PAMRasterBand")
                .map_err(|cause| aux.fault(cause))?;
        }
        if let Some(world) = first_file(world_files(path), files)?.filter(|_| !self.georef.is_placed()) {
            self.georef.transform = Some(world_transform(&world.text()?).map_err(|cause| world.fault(cause))?);
        }
        Ok(())
    }

    /// Adds the elements that VRTs and `.aux.xml` files have in common.
    pub fn add_xml(&mut self, dataset: Node, band_element: &str) -> Result<(), String> {
        if let Some(text) = text_of(dataset, "GeoTransform") {
            self.georef.transform = Some(affine(six_numbers(text.split(','))?)?);
        }
        let points = child(dataset, "GCPList").filter(|_| self.georef.transform.is_none());
        if let Some(points) = points {
            let point = |node| ["Pixel", "Line", "", "X", "Y", "Z"].map(|name| attribute(node, name).unwrap_or(0.0));
            self.georef.control_points = children(points, "GCP").map(point).collect();
        }
        let system = points.and_then(|points| points.attribute("Projection")).or(text_of(dataset, "SRS"));
        if let Some(text) = system.filter(|text| !text.is_empty()) {
            self.georef.crs = Some(Crs::parse(text).unwrap_or_else(|_| Crs::Wkt(text.to_owned())));
        }
        let mut nodata = Vec::new();
        for (position, band) in children(dataset, band_element).enumerate() {
            let index = attribute(band, "band").map_or(position, |number: usize| number.saturating_sub(1));
            nodata.extend(text_of(band, "NoDataValue").map(nodata_value).transpose()?);
            self.set_role(index, text_of(band, "ColorInterp"));
            for (element, role) in [("Description", "description"), ("Scale", "scale"), ("Offset", "offset")] {
                self.set_band_item(index, role, text_of(band, element).unwrap_or_default())?;
            }
            if index == 0 {
                self.add_legend(band);
            }
        }
        if !nodata.is_empty() {
            self.nodata = nodata;
        }
        Ok(())
    }

    /// Notes GDAL's colour interpretation of a band.
    pub fn set_role(&mut self, band: usize, role: Option<&str>) {
        match role {
            Some(role) if role.eq_ignore_ascii_case("alpha") => self.alpha = Some(band),
            Some(_) if self.alpha == Some(band) => self.alpha = None,
            _ => {}
        }
    }

    /// Notes a band's description, scale or offset.
    pub fn set_band_item(&mut self, band: usize, role: &str, text: &str) -> Result<(), String> {
        let (band, text) = (self.bands.entry(band).or_default(), text.trim());
        let number = text.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite());
        match (role, number) {
            _ if text.is_empty() => {}
            ("description", _) => band.name = Some(text.to_owned()),
            ("scale", Some(scale)) if scale != 0.0 => band.scale = scale,
            ("offset", Some(offset)) => band.offset = offset,
            ("scale" | "offset", _) => return Err(format!("a band's {role} cannot be {text:?}")),
            _ => {}
        }
        Ok(())
    }

    fn add_legend(&mut self, band: Node) {
        if let Some(table) = child(band, "ColorTable") {
            let entry = |node| ["c1", "c2", "c3", "c4"].map(|name| attribute(node, name).unwrap_or(u8::MAX));
            self.palette = Some(children(table, "Entry").map(entry).collect());
        }
        let names = child(band, "CategoryNames").into_iter().flat_map(|names| children(names, "Category"));
        self.class_names.extend((0..).zip(names).filter_map(|(code, name)| Some((code, name.text()?.to_owned()))));
    }
}

/// The first of `paths` that exists, which joins `files`.
pub fn first_file(paths: impl IntoIterator<Item = PathBuf>, files: &mut Vec<PathBuf>) -> Result<Option<Input>> {
    let path = paths.into_iter().find(|path| path.is_file());
    files.extend(path.clone());
    path.map(|path| Input::new(&path)).transpose()
}

/// For `a.tif`: `a.tfw`, `a.tifw` and `a.wld`, in either case.
pub fn world_files(path: &Path) -> impl Iterator<Item = PathBuf> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let short = extension.chars().take(1).chain(extension.chars().last()).chain(['w']).collect();
    let extensions = [short, format!("{extension}w"), "wld".to_owned()];
    extensions
        .into_iter()
        .flat_map(|extension| [path.with_extension(&extension), path.with_extension(extension.to_uppercase())])
}

/// A world file places the centre of the first pixel. Some locales write it with decimal commas.
fn world_transform(text: &str) -> Result<Affine, String> {
    let [a, d, b, e, x, y] = six_numbers(text.replace(',', ".").split_whitespace().take(6))?;
    affine([x - 0.5 * a - 0.5 * b, a, b, y - 0.5 * d - 0.5 * e, d, e])
}

fn six_numbers<'a>(words: impl Iterator<Item = &'a str>) -> Result<[f64; 6], String> {
    let numbers: Option<Vec<f64>> = words.map(|word| word.trim().parse().ok()).collect();
    numbers
        .and_then(|numbers| numbers.try_into().ok())
        .ok_or_else(|| "its georeferencing is not six numbers".to_owned())
}

/// Checks that the terms can place pixels.
pub fn affine(terms: [f64; 6]) -> Result<Affine, String> {
    let usable = terms.iter().all(|term| term.is_finite()) && (terms[1] * terms[5] - terms[2] * terms[4]).is_normal();
    usable.then_some(Affine(terms)).ok_or_else(|| "its georeferencing gives pixels no size or no place".to_owned())
}

pub fn nodata_value(text: &str) -> Result<f64, String> {
    let text = text.trim();
    // Microsoft's C library printed NaN and infinity as 1.#QNAN and 1.#INF. Either is invalid anyway.
    let value = if text.contains(".#") { Ok(f64::NAN) } else { text.replace(',', ".").parse() };
    value.map_err(|_| format!("its nodata value {text:?} is not a number"))
}

pub fn parse_xml<'a>(input: &Input, text: &'a str) -> Result<Document<'a>> {
    Document::parse(text).map_err(|error| input.fault(format!("damaged XML: {error}")))
}

pub fn children<'a, 'x>(node: Node<'a, 'x>, name: &str) -> impl Iterator<Item = Node<'a, 'x>> {
    node.children().filter(move |child| child.has_tag_name(name))
}

pub fn child<'a, 'x>(node: Node<'a, 'x>, name: &str) -> Option<Node<'a, 'x>> {
    children(node, name).next()
}

pub fn text_of<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    child(node, name)?.text().map(str::trim)
}

pub fn attribute<T: std::str::FromStr>(node: Node, name: &str) -> Option<T> {
    node.attribute(name)?.trim().parse().ok()
}
