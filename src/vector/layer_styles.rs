//! The table `layer_styles`, in which QGIS keeps the styles of a GeoPackage's layers.

use rusqlite::{Connection, params};

use crate::style::{Style, Symbol};

/// The name of texseg's own style among a layer's.
const OWN_NAME: &str = "texseg";

/// The columns that QGIS creates and looks for.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS layer_styles (id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, f_table_catalog TEXT(256),
        f_table_schema TEXT(256), f_table_name TEXT(256), f_geometry_column TEXT(256), styleName TEXT(30), styleQML TEXT,
        styleSLD TEXT, useAsDefault BOOLEAN, description TEXT, owner TEXT(30), ui TEXT(30),
        update_time DATETIME DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')));
    INSERT OR IGNORE INTO gpkg_contents (table_name, data_type, identifier, srs_id)
        VALUES ('layer_styles', 'attributes', 'layer_styles', 0);";

/// The style that QGIS would show for a table, if it is categorized: the default one, or else the newest. As in QGIS,
/// a style that cannot be read counts as none.
pub(crate) fn read_style(database: &Connection, table: &str) -> Option<Style> {
    let query = "SELECT styleQML FROM layer_styles WHERE f_table_name = ?
        ORDER BY useAsDefault IS TRUE DESC, update_time DESC, rowid DESC";
    let qml: String = database.query_row(query, [table], |row| row.get(0)).ok()?;
    Style::from_qml(&qml)
}

/// Adds or replaces texseg's own style of a table, and makes it the default. The table's other styles stay. The table
/// must be listed in `gpkg_geometry_columns`. It opens no transaction of its own.
pub(crate) fn write_style(database: &Connection, table: &str, style: &Style) -> rusqlite::Result<()> {
    let query = "SELECT column_name, upper(geometry_type_name) FROM gpkg_geometry_columns WHERE table_name = ?";
    let (column, kind): (String, String) = database.query_row(query, [table], |row| row.try_into())?;
    let symbol = match &*kind {
        "POINT" | "MULTIPOINT" => Symbol::Marker,
        "LINESTRING" | "MULTILINESTRING" | "CIRCULARSTRING" | "COMPOUNDCURVE" | "CURVE" | "MULTICURVE" => Symbol::Line,
        _ => Symbol::Fill,
    };
    database.execute_batch(SCHEMA)?;
    database.execute("DELETE FROM layer_styles WHERE f_table_name = ? AND styleName = ?", [table, OWN_NAME])?;
    database.execute("UPDATE layer_styles SET useAsDefault = 0 WHERE f_table_name = ?", [table])?;
    let insert =
        "INSERT INTO layer_styles (f_table_catalog, f_table_schema, f_table_name, f_geometry_column, styleName,
        styleQML, styleSLD, useAsDefault, description, owner) VALUES ('', '', ?, ?, ?, ?, '', 1, 'Classes', '')";
    database.execute(insert, params![table, column, OWN_NAME, style.to_qml(symbol)]).map(drop)
}
