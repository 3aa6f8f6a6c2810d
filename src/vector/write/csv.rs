//! Writing CSV, with the geometry as well-known text.

use std::io::Write;

use super::Names;
use crate::vector::{Fault, Layer, Value, wkt};

const GEOMETRY: &str = "WKT";

pub(super) fn write(layer: &Layer, file: &mut impl Write) -> Result<(), Fault> {
    let mut names = Names::of(layer);
    // Readers find the geometry by its name, so an attribute with that name is the one that gets renamed.
    let spare = names.claim(GEOMETRY);
    let id = layer.has_ids().then(|| names.claim(layer.id_name()));
    let fields = id.iter().chain(layer.fields.iter().map(|field| &field.name));
    let fields = fields.map(|name| if name.eq_ignore_ascii_case(GEOMETRY) { &spare } else { name });
    let header: Vec<String> = [GEOMETRY.into()].into_iter().chain(fields.cloned().map(escape_formula)).collect();
    // Excel takes a file for UTF-8 only when it starts with this mark.
    let is_ascii = |value: &Value| !matches!(value, Value::Text(text) if !text.is_ascii());
    if !header.iter().all(|name| name.is_ascii())
        || !layer.features.iter().flat_map(|feature| &feature.values).all(is_ascii)
    {
        file.write_all("\u{feff}".as_bytes())?;
    }
    let mut writer = csv::Writer::from_writer(file);
    writer.write_record(header)?;
    for feature in &layer.features {
        let values = id.iter().map(|_| &feature.id).chain((0..layer.fields.len()).map(|field| feature.value(field)));
        let geometry = feature.geometry.as_ref().map(wkt::write).unwrap_or_default();
        writer.write_record([geometry].into_iter().chain(values.map(|value| escape_formula(value.to_string()))))?;
    }
    Ok(writer.flush()?)
}

/// Puts an apostrophe before what a spreadsheet would run as a formula.
fn escape_formula(text: String) -> String {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula && !text.parse::<f64>().is_ok_and(f64::is_finite) { format!("'{text}") } else { text }
}
