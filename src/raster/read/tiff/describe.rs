//! The tags that say what a TIFF's values mean and where they lie, read as GDAL reads them.

use super::directory::Directory;
use crate::Result;
use crate::geo::{Crs, GeoKeys, Georef};
use crate::raster::read::blocks::Layout;
use crate::raster::read::description::{Description, affine, nodata_value};
use crate::raster::read::xml::{attribute, children};
use crate::raster::tags;

/// The key that says whether coordinates are of a pixel's corner (1) or of its centre (2).
const RASTER_TYPE: u16 = 1025;
/// A value of `RESOLUTION_UNIT`.
const INCH: usize = 2;
/// A value of `COMPRESSION`.
const JPEG: usize = 7;

pub fn describe(directory: &Directory, layout: &Layout) -> Result<Description> {
    let mut description =
        Description { georef: georef(directory)?, palette: palette(directory, layout)?, ..Description::default() };
    let nodata = directory.text(tags::GDAL_NODATA)?;
    if !nodata.trim().is_empty() {
        description.nodata = Some(nodata_value(&nodata).map_err(|cause| directory.damaged(cause))?);
    }
    description.is_rotated = directory.number(tags::ORIENTATION, 1).is_ok_and(|code| (2..=8).contains(&code));
    description.is_lossy = directory.number(tags::COMPRESSION, 1)? == JPEG;
    description.has_rpcs = directory.has(tags::RPC_COEFFICIENTS);
    if directory.number(tags::RESOLUTION_UNIT, 0).is_ok_and(|unit| unit == INCH) {
        description.pixels_per_inch =
            directory.rational(tags::X_RESOLUTION).zip(directory.rational(tags::Y_RESOLUTION));
    }
    let extras = directory.integers(tags::EXTRA_SAMPLES)?;
    let alpha = extras.iter().position(|kind| matches!(kind, 1 | 2));
    description.alpha = alpha.and_then(|extra| (layout.bands() + extra).checked_sub(extras.len()));
    add_metadata(&mut description, &directory.text(tags::GDAL_METADATA)?).map_err(|cause| directory.damaged(cause))?;
    Ok(description)
}

/// Other programs put free text in this tag, so like GDAL we pass over what is not XML.
fn add_metadata(description: &mut Description, xml: &str) -> Result<(), String> {
    let Ok(document) = roxmltree::Document::parse(xml) else { return Ok(()) };
    for item in children(document.root_element(), "Item") {
        let name = item.attribute("name").unwrap_or_default();
        if let (Some("colorinterp"), Some(band)) = (item.attribute("role"), attribute(item, "sample")) {
            description.set_role(band, item.text());
        } else if let (Some(role), Some(band)) = (item.attribute("role"), attribute(item, "sample")) {
            description.set_band_item(
                band,
                role,
                &html_escape::decode_html_entities(item.text().unwrap_or_default()),
            )?;
        } else if let Some(code) = name.strip_prefix(tags::CLASS_ITEM).and_then(|code| code.parse().ok()) {
            // GDAL escapes these values twice.
            description
                .class_names
                .insert(code, html_escape::decode_html_entities(item.text().unwrap_or_default()).into());
            description.is_class_map = true;
        } else if item.attribute("domain").is_none() {
            description.set_item(name, item.text().unwrap_or_default())?;
        }
    }
    Ok(())
}

fn palette(directory: &Directory, layout: &Layout) -> Result<Option<Vec<[u8; 4]>>> {
    const WHITE_IS_ZERO: usize = 0;
    const PALETTE: usize = 3;
    let (bits, photometric) = (layout.packing.bits, directory.number(tags::PHOTOMETRIC, 1)?);
    let map = directory.integers(tags::COLOUR_MAP)?;
    if bits > 16 || map.len() != 3 << bits {
        return match photometric {
            PALETTE => Err(directory.damaged("its palette has the wrong size")),
            WHITE_IS_ZERO if bits == 1 => Ok(Some(vec![[255; 4], [0, 0, 0, 255]])),
            _ => Ok(None),
        };
    }
    // Channels have 16 bits, made by multiplying by 257 or by 256. Some old programs wrote 8.
    let unit = if map.iter().all(|&value| value < 256) {
        1
    } else if map.iter().all(|&value| value % 256 == 0) {
        256
    } else {
        257
    };
    let channel = |index: usize, channel: usize| (map[(channel << bits) + index] / unit) as u8;
    Ok(Some((0..1 << bits).map(|index| [channel(index, 0), channel(index, 1), channel(index, 2), 255]).collect()))
}

fn georef(directory: &Directory) -> Result<Georef> {
    let mut keys: Vec<u16> = directory.integers(tags::GEO_KEYS)?.into_iter().map(|value| value as u16).collect();
    let mut entries = keys.as_chunks_mut::<4>().0.iter_mut().skip(1);
    let names_system = keys_name_a_system(&directory.integers(tags::GEO_KEYS)?);
    // PixelIsPoint coordinates are converted to those of pixel corners, so the key is set to PixelIsArea.
    let centred =
        entries.find(|entry| entry[0] == RASTER_TYPE).is_some_and(|entry| std::mem::replace(&mut entry[3], 1) == 2);
    let half = if centred { 0.5 } else { 0.0 };
    let mut georef = Georef::default();
    if names_system {
        // Keys point at bytes of this text, so each byte must stay one character.
        let ascii =
            directory.bytes(tags::GEO_ASCII)?.into_iter().map(|byte| if byte.is_ascii() { byte as char } else { '?' });
        let ascii = ascii.collect::<String>().trim_end_matches('\0').to_owned();
        georef.crs =
            Some(Crs::GeoKeys(GeoKeys { directory: keys, doubles: directory.doubles(tags::GEO_DOUBLES)?, ascii }));
    }
    let (scale, ties) = (directory.doubles(tags::PIXEL_SCALE)?, directory.doubles(tags::TIE_POINTS)?);
    let terms = match (&scale[..], &ties[..], &directory.doubles(tags::TRANSFORMATION)?[..]) {
        (&[across, down, ..], &[column, row, _, x, y, ..], _) if across != 0.0 && down != 0.0 => {
            // GDAL takes a negative scale for a mistake, and the image for north-up.
            [x - column * across, across, 0.0, y + row * down.abs(), 0.0, -down.abs()]
        }
        (_, _, &[a, b, _, x, d, e, _, y, _, _, _, _, _, _, _, _]) => [x, a, b, y, d, e],
        _ => {
            let points = ties.as_chunks().0.iter();
            georef.control_points =
                points.map(|&[column, row, _, x, y, z]| [column + half, row + half, 0.0, x, y, z]).collect();
            return Ok(georef);
        }
    };
    let [x, a, b, y, d, e] = terms;
    let terms = [x - (a * half + b * half), a, b, y - (d * half + e * half), d, e];
    georef.transform = Some(affine(terms).map_err(|cause| directory.damaged(cause))?);
    Ok(georef)
}

fn keys_name_a_system(keys: &[u64]) -> bool {
    keys.chunks_exact(4).skip(1).any(|entry| entry[0] != 0 && entry[0] != u64::from(RASTER_TYPE))
}
