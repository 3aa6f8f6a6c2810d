//! Reading GeoPackages.

use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, OptionalExtension};

use super::bytes::Bytes;
use super::code_page::CodePage;
use super::{Fault, Feature, Geometry, Layer, Value, wkb};
use crate::geo::Crs;

/// The types that the standard allows a column.
const TYPES: [&str; 13] = [
    "BOOLEAN",
    "TINYINT",
    "SMALLINT",
    "MEDIUMINT",
    "INT",
    "INTEGER",
    "FLOAT",
    "DOUBLE",
    "REAL",
    "TEXT",
    "BLOB",
    "DATE",
    "DATETIME",
];

/// Quotes a name as an SQL identifier.
pub(super) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\"").replace('\0', "\u{fffd}"))
}

/// Whether an editor has changes to the file in an SQLite log beside it.
pub(super) fn has_log(path: &Path) -> bool {
    ["-wal", "-journal"].iter().any(|suffix| {
        let mut log = path.as_os_str().to_owned();
        log.push(suffix);
        std::fs::metadata(log).is_ok_and(|log| log.len() > 0)
    })
}

/// Opens the file without writing anything beside it, which a read-only folder would refuse.
pub(super) fn connect(path: &Path) -> Result<Connection, Fault> {
    let escaped: String = path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02X}")).collect();
    let uri = format!("file:{escaped}?immutable={}", u8::from(!has_log(path)));
    // An editor that was killed in the middle of a change leaves a journal, and SQLite must write to roll that back.
    let is_unfinished = crate::output::with_suffix(path, "-journal").exists();
    let access = if is_unfinished { OpenFlags::SQLITE_OPEN_READ_WRITE } else { OpenFlags::SQLITE_OPEN_READ_ONLY };
    distrust(Connection::open_with_flags(uri, access | OpenFlags::SQLITE_OPEN_URI)?)
}

/// Limits what the file's own schema can make SQLite do.
pub(super) fn distrust(database: Connection) -> Result<Connection, Fault> {
    // Views are turned off, since a view runs a query from the file, and that query might never end.
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    Ok(database)
}

pub(super) fn read(path: &Path, wanted: Option<&str>) -> Result<Layer, Fault> {
    let database = connect(path)?;
    let tables =
        feature_tables(&database).map_err(|error| format!("it is not a GeoPackage with vector layers: {error}"))?;
    let names: Vec<&str> = tables.iter().map(|(name, ..)| name.as_str()).collect();
    let (table, geometry_column, system) = &tables[super::open::choose_layer(&names, wanted)?];
    let mut layer = Layer::default();
    layer.crs = crs(&database, *system)?;
    let (key, columns) = add_fields(&database, table, geometry_column, &mut layer)?;
    let id = key.as_deref().map_or("NULL".to_owned(), quoted);
    let selected = [quoted(geometry_column), id].into_iter().chain(columns.iter().map(|name| quoted(name)));
    let query = format!("SELECT {} FROM {} NOT INDEXED", selected.collect::<Vec<_>>().join(","), quoted(table));
    let mut statement = database.prepare(&query)?;
    let (mut rows, most) = (statement.query([])?, std::fs::metadata(path)?.len().max(1 << 24));
    while let Some(row) = rows.next()? {
        let number = layer.features.len() + 1;
        if number as u64 > most {
            return Err("it is damaged: it gives more rows than it has bytes".into());
        }
        let blob = row.get_ref(0)?.as_blob_or_null().map_err(Fault::from);
        let geometry = blob.and_then(|blob| blob.map(geometry).transpose());
        let geometry = geometry.map_err(|cause| format!("feature {number}: {cause}"))?;
        let values = layer.fields.iter().enumerate().map(|(i, field)| Ok(value(row.get_ref(i + 2)?, field.declared)));
        let values = values.collect::<Result<_, Fault>>()?;
        layer.push(Feature { id: value(row.get_ref(1)?, None), geometry, values })?;
    }
    (layer.key, layer.style) = (key, super::read_style(&database, table));
    Ok(layer)
}

/// Each layer's table, geometry column and coordinate system.
pub(super) fn feature_tables(database: &Connection) -> rusqlite::Result<Vec<(String, String, i64)>> {
    let mut statement =
        database.prepare("SELECT table_name, column_name, srs_id FROM gpkg_geometry_columns ORDER BY 1")?;
    statement.query_map([], |row| row.try_into())?.collect()
}

fn crs(database: &Connection, id: i64) -> Result<Option<Crs>, Fault> {
    let query = "SELECT organization, organization_coordsys_id, definition FROM gpkg_spatial_ref_sys WHERE srs_id = ?";
    let row: Option<(String, i64, String)> = database.query_row(query, [id], |row| row.try_into()).optional()?;
    // The standard reserves the ids 0 and -1 for layers with no system, and GDAL writes "Undefined SRS" for them.
    let Some((authority, code, text)) = row.filter(|(.., text)| id > 0 && !text.contains("Undefined SRS")) else {
        return Ok(None);
    };
    let coded = u32::try_from(code).ok().filter(|_| authority.eq_ignore_ascii_case("EPSG")).map(Crs::Epsg);
    match Crs::parse(&text) {
        Ok(spelled) if spelled.code().is_some() => Ok(Some(spelled)),
        Ok(spelled) => Ok(coded.filter(|coded| coded.text().is_some()).or(Some(spelled))),
        Err(_) if text.eq_ignore_ascii_case("undefined") => Ok(coded),
        Err(error) => Ok(Some(coded.ok_or(error)?)),
    }
}

/// Adds the table's attribute columns to `layer`. Returns the name of the primary key, and those columns' names.
fn add_fields(
    database: &Connection,
    table: &str,
    geometry_column: &str,
    layer: &mut Layer,
) -> Result<(Option<String>, Vec<String>), Fault> {
    let (mut key, mut names) = (None, Vec::new());
    let mut statement = database.prepare("SELECT name, type, pk FROM pragma_table_info(?)")?;
    for column in statement.query_map([table], |row| row.try_into())? {
        let (name, declared, in_key): (String, String, bool) = column?;
        let base = declared.split('(').next().unwrap_or_default().trim();
        let declared = TYPES.into_iter().find(|known| known.eq_ignore_ascii_case(base));
        if in_key && key.is_none() && declared == Some("INTEGER") {
            key = Some(name);
        } else if !name.eq_ignore_ascii_case(geometry_column) {
            layer.add_field(&name, declared)?;
            names.push(name);
        }
    }
    Ok((key, names))
}

pub(super) fn value(cell: ValueRef, declared: Option<&str>) -> Value {
    match cell {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number @ (0 | 1)) if declared == Some("BOOLEAN") => Value::Boolean(number == 1),
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Real(number),
        ValueRef::Text(text) => Value::Text(CodePage::UTF_8.decode(text).unwrap_or_else(|guessed| guessed)),
        ValueRef::Blob(bytes) => Value::Blob(bytes.to_vec()),
    }
}

/// Reads a GeoPackage geometry: a header and a bounding box, then well-known binary.
pub(super) fn geometry(blob: &[u8]) -> Result<Geometry, Fault> {
    let mut bytes = Bytes::new(blob);
    let header = bytes.take(1, 8)?;
    let envelope = [0, 4, 6, 6, 8].get(usize::from(header[3] >> 1 & 7)).filter(|_| header.starts_with(b"GP"));
    bytes.take(*envelope.ok_or("its geometry is not in GeoPackage's format")?, 8)?;
    wkb::read(bytes.rest())
}
