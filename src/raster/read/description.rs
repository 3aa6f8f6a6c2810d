//! What a raster says about its values and its place, and the XML that VRTs and `.aux.xml` files say it in.

use std::collections::BTreeMap;

use roxmltree::Node;

use super::xml::{attribute, child, children, raw_attribute, text_of};
use crate::geo::{Affine, Crs, Georef};
use crate::raster::bands::BandMetadata;

/// Everything that is known of a raster besides its size and its pixels. Bands are numbered as they are stored.
#[derive(Clone, Debug, Default)]
pub struct Description {
    pub georef: Georef,
    /// The nodata of all bands.
    pub nodata: Option<f64>,
    /// The nodata of single bands, which overrides that.
    pub band_nodata: BTreeMap<usize, f64>,
    /// A value for each band that together are transparent: a PNG's `tRNS` colour, or GDAL's `NODATA_VALUES`.
    pub colour_key: Vec<f64>,
    /// Red, green, blue and alpha for each value.
    pub palette: Option<Vec<[u8; 4]>>,
    /// The band that is tagged as alpha.
    pub alpha: Option<usize>,
    pub bands: BTreeMap<usize, BandMetadata>,
    pub class_names: BTreeMap<i64, String>,
    /// Whether it is a class map that texseg wrote.
    pub is_class_map: bool,
    /// Whether it has JPEG compression, which changes values.
    pub is_lossy: bool,
    /// Whether an orientation tag tells picture viewers to turn or mirror it.
    pub is_rotated: bool,
    /// Whether it holds a sensor model, as rational polynomial coefficients.
    pub has_rpcs: bool,
    /// A scan's pixels per inch, across and down.
    pub pixels_per_inch: Option<(f64, f64)>,
}

impl Description {
    pub fn nodata_of(&self, band: usize) -> Option<f64> {
        self.band_nodata.get(&band).copied().or(self.nodata)
    }

    /// Adds the elements that VRTs and `.aux.xml` files have in common.
    pub fn add_xml(&mut self, dataset: Node, band_element: &str) -> Result<(), String> {
        self.add_place(dataset)?;
        let own_domain = |node: &Node| raw_attribute(*node, "domain").unwrap_or_default().is_empty();
        for item in children(dataset, "Metadata").filter(own_domain).flat_map(|items| children(items, "MDI")) {
            self.set_item(raw_attribute(item, "key").unwrap_or_default(), item.text().unwrap_or_default())?;
        }
        for (position, band) in children(dataset, band_element).enumerate() {
            let index = attribute(band, "band").map_or(position, |number: usize| number.saturating_sub(1));
            let is_hidden = text_of(band, "HideNoDataValue").is_some_and(|flag| !["0", "false"].contains(&flag));
            if let Some(text) = text_of(band, "NoDataValue").filter(|_| !is_hidden) {
                self.band_nodata.insert(index, nodata_value(text)?);
            }
            self.set_role(index, text_of(band, "ColorInterp"));
            for role in ["description", "scale", "offset"] {
                self.set_band_item(index, role, text_of(band, role).unwrap_or_default())?;
            }
            if index == 0 {
                self.add_legend(band);
            }
        }
        Ok(())
    }

    fn add_place(&mut self, dataset: Node) -> Result<(), String> {
        if let Some(text) = text_of(dataset, "GeoTransform") {
            self.georef.transform = Some(affine(six_numbers(text.split(','))?)?);
        }
        // GDAL writes the identity transform beside control points, to mean that there is no transform.
        let points = child(dataset, "GCPList")
            .filter(|&points| child(points, "GCP").is_some())
            .filter(|_| self.georef.transform.is_none_or(|transform| transform == Affine::IDENTITY));
        if let Some(points) = points {
            let point = |node| {
                let [column, row, x, y] = ["Pixel", "Line", "X", "Y"].map(|name| attribute(node, name));
                Some([column?, row?, 0.0, x?, y?, attribute(node, "Z").unwrap_or(0.0)])
            };
            let points: Option<_> = children(points, "GCP").map(point).collect();
            (self.georef.transform, self.georef.control_points) = (None, points.ok_or("a control point is damaged")?);
        }
        let system = points.and_then(|points| raw_attribute(points, "Projection")).filter(|text| !text.is_empty());
        if let Some(text) = system.or(text_of(dataset, "SRS")).filter(|text| !text.is_empty()) {
            self.georef.crs = Some(Crs::parse(text).map_err(|error| error.to_string())?);
        }
        Ok(())
    }

    /// Notes an item of GDAL's metadata about the whole raster.
    pub fn set_item(&mut self, name: &str, text: &str) -> Result<(), String> {
        if name.eq_ignore_ascii_case("NODATA_VALUES") {
            self.colour_key = text.split_whitespace().map(nodata_value).collect::<Result<_, _>>()?;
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
        self.class_names.extend(child(band, "GDALRasterAttributeTable").and_then(table_names).unwrap_or_default());
        let names = child(band, "CategoryNames").into_iter().flat_map(|names| children(names, "Category"));
        self.class_names.extend((0..).zip(names).filter_map(|(code, name)| Some((code, name.text()?.to_owned()))));
    }
}

/// The class names in a raster attribute table: its column of names, or else its first column of text.
fn table_names(table: Node) -> Option<Vec<(i64, String)>> {
    // GDAL's numbers for what a column is used for, and for its type.
    const NAME: &str = "2";
    const MINIMUM: &str = "3";
    const VALUE: &str = "5";
    const TEXT: &str = "2";
    let column = |element: &str, wanted: &str| {
        children(table, "FieldDefn")
            .position(|field| text_of(field, element).is_some_and(|text| text.eq_ignore_ascii_case(wanted)))
    };
    let names = column("Usage", NAME).or(column("Type", TEXT))?;
    let values = column("Usage", VALUE).or(column("Usage", MINIMUM)).or(column("Name", "value"));
    // Without a column of values, the rows are evenly spaced values.
    let (first, step) = (attribute(table, "Row0Min").unwrap_or(0.0), attribute(table, "BinSize").unwrap_or(1.0));
    let entry = |(index, row): (usize, Node)| {
        let cell = |column| children(row, "F").nth(column)?.text().map(str::trim);
        let value: f64 = values.map_or(Some(first + step * index as f64), |column| cell(column)?.parse().ok())?;
        Some((value.ceil() as i64, cell(names)?.to_owned()))
    };
    Some(children(table, "Row").enumerate().filter_map(entry).collect())
}

pub fn six_numbers<'a>(words: impl Iterator<Item = &'a str>) -> Result<[f64; 6], String> {
    let numbers: Option<Vec<f64>> = words.map(|word| word.trim().parse().ok()).collect();
    numbers
        .and_then(|numbers| numbers.try_into().ok())
        .ok_or_else(|| "its georeferencing is not six numbers".to_owned())
}

/// The transform with these terms, provided that it is finite and can be inverted.
pub fn affine(terms: [f64; 6]) -> Result<Affine, String> {
    let usable = terms.iter().all(|term| term.is_finite()) && (terms[1] * terms[5] - terms[2] * terms[4]).is_normal();
    usable.then_some(Affine(terms)).ok_or_else(|| "its georeferencing gives pixels no size or no place".to_owned())
}

pub fn nodata_value(text: &str) -> Result<f64, String> {
    let text = text.trim();
    // Microsoft's C library printed NaN and infinity as 1.#QNAN and 1.#INF. Both make a pixel invalid anyway.
    let value = if text.contains(".#") { Ok(f64::NAN) } else { text.replace(',', ".").parse() };
    value.map_err(|_| format!("its nodata value {text:?} is not a number"))
}

/// Whether EXIF data asks for a picture to be turned or mirrored.
pub fn is_rotated(exif: &[u8]) -> bool {
    use image::metadata::Orientation;
    Orientation::from_exif_chunk(exif).is_some_and(|orientation| orientation != Orientation::NoTransforms)
}
