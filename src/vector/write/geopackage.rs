//! Writing a GeoPackage of one layer.

use std::collections::HashSet;
use std::path::Path;

use rusqlite::types::Value as Sql;
use rusqlite::{Connection, ErrorCode, params, params_from_iter};

use super::Names;
use crate::geo::{Crs, Point};
use crate::vector::geometry::{Dimensions, Geometry, GeometryKind, envelope};
use crate::vector::geopackage::{connect, has_log, quoted};
use crate::vector::{Fault, Feature, Layer, Value, wkb, write_style};

/// The tables that version 1.2 of the standard requires. The file is written under a temporary name, so
/// it needs no journal.
const SCHEMA: &str = "
    PRAGMA application_id = 0x47504B47; PRAGMA user_version = 10200; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
    BEGIN;
    CREATE TABLE gpkg_spatial_ref_sys (srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY,
        organization TEXT NOT NULL, organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL, description TEXT);
    CREATE TABLE gpkg_contents (table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL, identifier TEXT UNIQUE,
        description TEXT DEFAULT '', last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
        min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE, srs_id INTEGER REFERENCES gpkg_spatial_ref_sys(srs_id));
    CREATE TABLE gpkg_geometry_columns (table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents(table_name),
        column_name TEXT NOT NULL, geometry_type_name TEXT NOT NULL,
        srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys(srs_id), z TINYINT NOT NULL, m TINYINT NOT NULL,
        PRIMARY KEY (table_name, column_name));
    INSERT INTO gpkg_spatial_ref_sys VALUES ('Undefined Cartesian SRS', -1, 'NONE', -1, 'undefined', NULL),
        ('Undefined geographic SRS', 0, 'NONE', 0, 'undefined', NULL);";
/// The id of a system that has no code.
const OWN_SYSTEM: i32 = 100_000;

/// The layer is named after its file, as in QGIS.
pub(in crate::vector) fn table_name(path: &Path) -> String {
    let stem = crate::output::stem(path);
    let is_reserved = ["gpkg", "sqlite_", "rtree_"].iter().any(|prefix| stem.to_lowercase().starts_with(prefix));
    if is_reserved { format!("layer_{stem}") } else { stem }
}

pub(super) fn check_replaceable(path: &Path) -> Result<(), Fault> {
    // A program that has the file open keeps these beside it even when it has changed nothing. Its next edit would
    // then be applied to our new file, and corrupt it.
    let is_open = ["-wal", "-shm"].iter().any(|suffix| crate::output::with_suffix(path, suffix).exists());
    if is_open || has_log(path) {
        return Err(
            "another program has it open, or left a log of changes beside it. Close it, or choose another name".into(),
        );
    }
    if !path.is_file() {
        return Ok(());
    }
    let query = r"SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT IN (?, 'layer_styles')
        AND name NOT LIKE 'gpkg\_%' ESCAPE '\' AND name NOT LIKE 'rtree\_%' ESCAPE '\' AND name NOT LIKE 'sqlite\_%' ESCAPE '\'";
    let others: rusqlite::Result<Vec<String>> = connect(path)?
        .prepare(query)
        .and_then(|mut rows| rows.query_map([table_name(path)], |row| row.get(0))?.collect());
    match others {
        Ok(others) if others.is_empty() => Ok(()),
        Ok(others) => {
            Err(format!("it holds other layers ({}) and is never replaced. Choose another name", others.join(", "))
                .into())
        }
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) => Ok(()),
        Err(error) => Err(format!("it may hold other layers, and cannot be read: {error}").into()),
    }
}

/// Starts a GeoPackage with no layer, in an open transaction. It also returns the id that `crs` has there.
pub(super) fn create(path: &Path, crs: Option<&Crs>) -> Result<(Connection, i32), Fault> {
    // An absolute path cannot be taken for a URI.
    let database = Connection::open(std::path::absolute(path)?)?;
    database.execute_batch(SCHEMA)?;
    add_system(&database, &Crs::WGS84)?;
    // A local grid that has neither a code nor a definition is stated as no system.
    let crs = crs.filter(|crs| crs.code().is_some() || crs.text().is_some());
    let system = crs.map_or(Ok(-1), |crs| add_system(&database, crs))?;
    Ok((database, system))
}

pub(super) fn write(layer: &Layer, table: &str, path: &Path) -> Result<(), Fault> {
    write_as(layer, common_kind(layer), table, path)
}

/// Writes the layer with a geometry column of this `kind`, or of any kind if that is `None`.
pub(in crate::vector) fn write_as(
    layer: &Layer,
    kind: Option<GeometryKind>,
    table: &str,
    path: &Path,
) -> Result<(), Fault> {
    let (database, system) = create(path, layer.crs.as_ref())?;
    let keyed = ids_are_keys(layer);
    let (geometry_column, columns) = columns(layer, kind, keyed);
    database.execute(&format!("CREATE TABLE {} ({})", quoted(table), columns.join(", ")), [])?;
    describe(&database, layer, (table, &geometry_column), kind, system)?;
    let slots = vec!["?"; columns.len()].join(",");
    let mut insert = database.prepare(&format!("INSERT INTO {} VALUES ({slots})", quoted(table)))?;
    for feature in &layer.features {
        let key = if keyed { cell(&feature.id) } else { Sql::Null };
        let geometry = feature.geometry.as_ref().map_or(Sql::Null, |geometry| Sql::Blob(blob(geometry, kind, system)));
        let values = (0..layer.fields.len()).map(|field| feature.value(field)).chain([&feature.id]).map(cell);
        insert.execute(params_from_iter([key, geometry].into_iter().chain(values).take(columns.len())))?;
    }
    layer.style.iter().try_for_each(|style| write_style(&database, table, style))?;
    Ok(database.execute_batch("COMMIT")?)
}

fn add_system(database: &Connection, crs: &Crs) -> rusqlite::Result<i32> {
    let code = crs.code().and_then(|code| i32::try_from(code).ok());
    let (id, authority) = code.map_or((OWN_SYSTEM, "NONE"), |code| (code, "EPSG"));
    let row = params![
        crs.to_string().trim_matches('"').to_owned(),
        id,
        authority,
        crs.text().unwrap_or_else(|| "undefined".into())
    ];
    database.execute("INSERT OR IGNORE INTO gpkg_spatial_ref_sys VALUES (?1, ?2, ?3, ?2, ?4, NULL)", row)?;
    Ok(id)
}

/// Lists the table among the file's layers.
pub(super) fn add_contents(
    database: &Connection,
    table: &str,
    extent: Option<[Point; 2]>,
    system: i32,
) -> rusqlite::Result<()> {
    let bound = |corner: usize, axis: usize| extent.map(|extent| extent[corner][axis]);
    let statement = "INSERT INTO gpkg_contents (table_name, data_type, identifier, min_x, min_y, max_x, max_y, srs_id)
        VALUES (?1, 'features', ?1, ?2, ?3, ?4, ?5, ?6)";
    database.execute(statement, params![table, bound(0, 0), bound(0, 1), bound(1, 0), bound(1, 1), system]).map(drop)
}

/// Lists the table and its geometry column.
fn describe(
    database: &Connection,
    layer: &Layer,
    (table, column): (&str, &str),
    kind: Option<GeometryKind>,
    system: i32,
) -> rusqlite::Result<()> {
    add_contents(database, table, layer.envelope(), system)?;
    // 0 forbids heights or measures, 1 requires them and 2 allows them.
    let use_of = |has: fn(Dimensions) -> bool| {
        let with = geometries(layer).filter(|geometry| has(geometry.dimensions())).count();
        u8::from(with > 0) + u8::from(with > 0 && with < geometries(layer).count())
    };
    let row = params![
        table,
        column,
        type_name(kind),
        system,
        use_of(|dimensions| dimensions.z),
        use_of(|dimensions| dimensions.m)
    ];
    database.execute("INSERT INTO gpkg_geometry_columns VALUES (?, ?, ?, ?, ?, ?)", row).map(drop)
}

fn geometries(layer: &Layer) -> impl Iterator<Item = &Geometry> {
    layer.features.iter().flat_map(|feature| &feature.geometry)
}

/// The one type that all the geometries can be stored as. A polygon among multipolygons is stored as a multipolygon.
pub(in crate::vector) fn common_kind(layer: &Layer) -> Option<GeometryKind> {
    let widest = geometries(layer).map(|geometry| geometry.kind()).max_by_key(|&kind| kind as u8)?;
    geometries(layer)
        .all(|geometry| geometry.kind() == widest || Some(geometry.kind()) == widest.member())
        .then_some(widest)
}

fn type_name(kind: Option<GeometryKind>) -> String {
    kind.map_or("GEOMETRY".to_owned(), |kind| kind.name().to_uppercase())
}

fn ids_are_keys(layer: &Layer) -> bool {
    let mut seen = HashSet::new();
    layer.features.iter().all(|feature| matches!(feature.id, Value::Integer(id @ 0..) if seen.insert(id)))
}

/// The name of the geometry column, and the declarations of the key, the geometry, the fields and any other ids.
fn columns(layer: &Layer, kind: Option<GeometryKind>, keyed: bool) -> (String, Vec<String>) {
    // Of two fields whose names differ only in case, the second is renamed. The rest keep their names.
    let (mut all, mut earlier) = (Names::of(layer), HashSet::new());
    let mut columns = Vec::new();
    for (index, field) in layer.fields.iter().enumerate() {
        let name = if earlier.insert(field.name.to_lowercase()) { field.name.clone() } else { all.claim(&field.name) };
        let declared = field.declared.unwrap_or_else(|| fitting_type(layer, |feature| feature.value(index)));
        columns.push(format!("{} {declared}", quoted(&name)));
    }
    if layer.has_ids() && !keyed {
        columns.push(format!("{} {}", quoted(&all.claim(layer.id_name())), fitting_type(layer, |feature| &feature.id)));
    }
    let (key, geometry) = (all.claim(layer.key.as_deref().unwrap_or("fid")), all.claim("geom"));
    let key = format!("{} INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL", quoted(&key));
    columns.splice(..0, [key, format!("{} {}", quoted(&geometry), type_name(kind))]);
    (geometry, columns)
}

/// The narrowest type that holds every value of a column.
fn fitting_type(layer: &Layer, value: impl Fn(&Feature) -> &Value) -> &'static str {
    let values = layer.features.iter().map(value).filter(|value| **value != Value::Null).collect::<Vec<_>>();
    let all = |fits: fn(&Value) -> bool| !values.is_empty() && values.iter().all(|value| fits(value));
    if all(|value| matches!(value, Value::Integer(_))) {
        "INTEGER"
    } else if all(|value| {
        matches!(value, Value::Real(_)) || matches!(value, Value::Integer(n) if n.unsigned_abs() <= 1 << 53)
    }) {
        "REAL"
    } else if all(|value| matches!(value, Value::Boolean(_))) {
        "BOOLEAN"
    } else if all(|value| matches!(value, Value::Blob(_))) {
        "BLOB"
    } else {
        "TEXT"
    }
}

pub(super) fn cell(value: &Value) -> Sql {
    match value {
        Value::Null => Sql::Null,
        Value::Boolean(value) => (*value).into(),
        Value::Integer(value) => (*value).into(),
        Value::Real(value) => (*value).into(),
        Value::Blob(bytes) => bytes.clone().into(),
        Value::Text(_) | Value::Json(_) => value.to_string().into(),
    }
}

/// What precedes a geometry's well-known binary. An empty geometry has no envelope.
pub(super) fn geometry_header(system: i32, envelope: Option<[Point; 2]>) -> Vec<u8> {
    const LITTLE_ENDIAN: u8 = 1;
    const HAS_ENVELOPE: u8 = 2;
    const EMPTY: u8 = 16;
    let mut blob = vec![b'G', b'P', 0, LITTLE_ENDIAN | if envelope.is_some() { HAS_ENVELOPE } else { EMPTY }];
    blob.extend(system.to_le_bytes());
    blob.extend(
        envelope.into_iter().flat_map(|[low, high]| [low[0], high[0], low[1], high[1]]).flat_map(f64::to_le_bytes),
    );
    blob
}

/// A geometry as a GeoPackage stores it, in a column of this `kind`.
pub(in crate::vector) fn blob(geometry: &Geometry, kind: Option<GeometryKind>, system: i32) -> Vec<u8> {
    let mut blob = geometry_header(system, envelope(geometry.vertices()));
    if let Some(multiple) = kind.filter(|&kind| kind != geometry.kind()) {
        wkb::write_header(multiple, geometry.dimensions(), &mut blob);
        blob.extend(1u32.to_le_bytes());
    }
    wkb::write(geometry, &mut blob);
    blob
}
