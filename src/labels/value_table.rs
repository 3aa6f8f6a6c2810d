//! The class names in ArcGIS's value attribute table, `NAME.tif.vat.dbf`.

use std::collections::BTreeMap;
use std::path::Path;

use super::options::parse_code;
use crate::Result;
use crate::vector::{Layer, Value};

/// The table beside a raster, if it has one.
pub(super) fn open(raster: &Path) -> Option<Result<Layer>> {
    let path = crate::output::with_suffix(raster, ".vat.dbf");
    path.is_file().then(|| Layer::open_table(&path))
}

/// The name of each value, from the column that ArcGIS keeps for it or else from the first column of text.
pub(super) fn names(table: &Layer) -> BTreeMap<i64, String> {
    let rows = table.features();
    let is_text = |&column: &usize| rows.iter().any(|row| matches!(row.value(column), Value::Text(_)));
    let usual = ["class_name", "classname", "name"].into_iter().filter_map(|name| table.field(name));
    let columns = table.field("value").zip(usual.chain(0..table.fields().len()).find(is_text));
    let Some((value, name)) = columns else { return BTreeMap::new() };
    rows.iter()
        .filter_map(|row| Some((parse_code(&row.value(value).to_string())?, row.value(name).to_string())))
        .collect()
}
