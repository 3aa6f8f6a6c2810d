//! Editing one layer of a GeoPackage in place, while other programs may edit it too.
//!
//! The file is open only during a transaction, so on Windows it can be moved or replaced between two edits.

mod spatial_index;
mod transaction;

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, OpenFlags};

pub(crate) use self::transaction::{RowChange, Transaction};
use super::geometry::GeometryKind;
use super::geopackage::{connect, distrust, feature_tables, quoted};
use super::open::{Format, choose_layer};
use super::write::geopackage::{common_kind, table_name, write_as};
use super::{Fault, Layer};
use crate::output::{Output, with_suffix};
use crate::{Error, Result};

/// How long a transaction waits for another program's lock. It then fails with [`std::io::ErrorKind::ResourceBusy`].
const LOCK_WAIT: Duration = Duration::from_secs(1);

/// A table of a GeoPackage that can take polygons, with the field that holds their classes.
pub(crate) struct EditableLayer {
    pub path: PathBuf,
    pub field: String,
    /// Whether the field is declared as a number.
    pub is_numeric: bool,
    table: Table,
}

/// The sizes and times of a file and of SQLite's log of it.
pub(crate) type Stamp = [Option<(u64, SystemTime)>; 2];

/// What the file says about a table's geometries.
#[derive(PartialEq)]
struct Table {
    name: String,
    key: String,
    geometry_column: String,
    system: i32,
    /// The one type that it takes, or `None` if it takes any.
    kind: Option<GeometryKind>,
}

impl Table {
    /// `None` if it cannot take plain polygons, or has no key.
    fn describe(database: &Connection, wanted: Option<&str>) -> Result<Option<Self>, Fault> {
        let mut tables = feature_tables(database)?;
        let index = choose_layer(&Vec::from_iter(tables.iter().map(|(name, ..)| name.as_str())), wanted)?;
        let (name, geometry_column, system) = tables.swap_remove(index);
        let query = "SELECT upper(geometry_type_name), z = 1 OR m = 1,
            (SELECT name FROM pragma_table_info(?1) WHERE pk AND upper(type) = 'INTEGER')
            FROM gpkg_geometry_columns WHERE table_name = ?1";
        let (kind, needs_heights, key): (String, bool, Option<String>) =
            database.query_row(query, [&name], |row| row.try_into())?;
        let kind = match kind.as_str() {
            "POLYGON" | "CURVEPOLYGON" | "SURFACE" => Some(GeometryKind::Polygon),
            "MULTIPOLYGON" | "MULTISURFACE" => Some(GeometryKind::MultiPolygon),
            "GEOMETRY" => None,
            _ => return Ok(None),
        };
        let system = i32::try_from(system)?;
        Ok(key.filter(|_| !needs_heights).map(|key| Self { name, key, geometry_column, system, kind }))
    }
}

impl EditableLayer {
    /// Whether the layer is in a GeoPackage, and can take polygons with no heights and no attribute but `field`. A shape
    /// that is cut in two becomes two rows, so no column may be unique either.
    pub fn is_editable(path: &Path, layer: Option<&str>, field: &str) -> Result<bool> {
        if Format::of(path) != Some(Format::GeoPackage) {
            return Ok(false);
        }
        let check = || {
            let database = connect(path)?;
            let Some(table) = Table::describe(&database, layer)? else { return Ok(false) };
            let query = r#"SELECT NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE "unique")
                AND NOT EXISTS (SELECT 1 FROM pragma_table_info(?1)
                    WHERE "notnull" AND dflt_value IS NULL AND NOT pk AND name NOT IN (?2, ?3))"#;
            Ok(database.query_row(query, [&table.name, &table.geometry_column, field], |row| row.get(0))?)
        };
        check().map_err(|cause| Error::from_boxed(path, cause))
    }

    /// Writes `layer` as a GeoPackage that is editable. By default the layer is named after the file.
    pub fn create(layer: &Layer, name: Option<&str>, output: Output) -> Result<()> {
        let (path, temporary) = (output.path(), output.temporary());
        if Format::of(path) != Some(Format::GeoPackage) {
            return Err(Error::usage(format!("{}: a new layer's name must end in .gpkg", path.display())));
        }
        layer.check_output(path)?;
        // A layer of polygons alone keeps its type, and an empty one gets one, since QGIS would ask which type to show.
        let kind = match common_kind(layer) {
            None if layer.envelope().is_none() => Some(GeometryKind::MultiPolygon),
            kind => kind.filter(|kind| matches!(kind, GeometryKind::Polygon | GeometryKind::MultiPolygon)),
        };
        let create = || {
            write_as(layer, kind, &name.map_or_else(|| table_name(path), String::from), &temporary)?;
            // Heights and measures become optional, since drawn shapes have none.
            let statement = "UPDATE gpkg_geometry_columns SET z = 2 * (z > 0), m = 2 * (m > 0)";
            Ok(connect_to_write(&temporary)?.execute(statement, [])?)
        };
        create().map_err(|cause| Error::from_boxed(path, cause))?;
        output.commit()
    }

    /// Opens a layer that [`is_editable`](Self::is_editable). If it has no field of this name, one is added.
    pub fn open(path: &Path, layer: Option<&str>, field: &str) -> Result<Self> {
        let open = || {
            let database = connect_to_write(path)?;
            let table = Table::describe(&database, layer)?.ok_or("its layer cannot hold polygons")?;
            let query = "SELECT max(upper(type)) FROM pragma_table_info(?) WHERE name = ?";
            let declared: Option<String> = database.query_row(query, [&table.name, field], |row| row.get(0))?;
            if declared.is_none() {
                database
                    .execute(&format!("ALTER TABLE {} ADD COLUMN {} TEXT", quoted(&table.name), quoted(field)), [])?;
            }
            let numbers = ["INT", "REAL", "FLOAT", "DOUBLE", "BOOLEAN"];
            let is_numeric = declared.is_some_and(|declared| numbers.iter().any(|part| declared.contains(part)));
            Ok(Self { path: path.to_owned(), field: field.to_owned(), is_numeric, table })
        };
        open().map_err(|cause| Error::from_boxed(path, cause))
    }

    /// The layer's name in its file.
    pub fn name(&self) -> &str {
        &self.table.name
    }

    /// It changes when any program saves an edit.
    pub fn stamp(&self) -> Stamp {
        [self.path.clone(), with_suffix(&self.path, "-wal")].map(|path| {
            let metadata = path.metadata().ok().filter(|metadata| metadata.len() > 0)?;
            Some((metadata.len(), metadata.modified().ok()?))
        })
    }

    /// Starts a transaction that only reads.
    pub fn read(&self) -> Result<Transaction<'_>> {
        Transaction::begin(self, "BEGIN")
    }

    /// Starts a transaction during which no other program can write.
    pub fn write(&self) -> Result<Transaction<'_>> {
        Transaction::begin(self, "BEGIN IMMEDIATE")
    }
}

fn connect_to_write(path: &Path) -> Result<Connection, Fault> {
    // An absolute path cannot be taken for a URI.
    let database =
        distrust(Connection::open_with_flags(std::path::absolute(path)?, OpenFlags::SQLITE_OPEN_READ_WRITE)?)?;
    database.busy_timeout(LOCK_WAIT)?;
    spatial_index::add_functions(&database)?;
    // Each commit reaches the disk before it returns, the removal of its journal included.
    database.pragma_update(None, "synchronous", "EXTRA")?;
    Ok(database)
}
