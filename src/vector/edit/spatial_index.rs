//! The SQL functions that the triggers of a GeoPackage's R-tree call. Without them, a layer from QGIS cannot be changed.

use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags};

use crate::geo::Point;
use crate::vector::envelope;
use crate::vector::geopackage::geometry;

pub(super) fn add_functions(database: &Connection) -> rusqlite::Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
    for (name, corner, axis) in [("ST_MinX", 0, 0), ("ST_MinY", 0, 1), ("ST_MaxX", 1, 0), ("ST_MaxY", 1, 1)] {
        database.create_scalar_function(name, 1, flags, move |call| Ok(extent(call).map(|it| it[corner][axis])))?;
    }
    database.create_scalar_function("ST_IsEmpty", 1, flags, |call| Ok(extent(call).is_none()))
}

/// The extent of the geometry that a function was called with.
fn extent(call: &Context) -> Option<[Point; 2]> {
    envelope(geometry(call.get_raw(0).as_blob().ok()?).ok()?.vertices())
}
