//! Changes to a layer that are saved together or not at all, and can be undone.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use rusqlite::types::Value as Sql;
use rusqlite::{Connection, ErrorCode, OptionalExtension, params, params_from_iter};

use super::{EditableLayer, Table, connect_to_write};
use crate::vector::geometry::GeometryKind;
use crate::vector::geopackage::{geometry, quoted, value};
use crate::vector::write::geopackage::blob;
use crate::vector::{Fault, Geometry, Value, envelope};
use crate::{Error, Result};

/// A row's values by column, without its key. Nulls are left out, so a column that is added later changes no row.
type Row = BTreeMap<String, Sql>;

/// One row before and after an edit. `None` means that it did not exist.
#[derive(Clone)]
pub(crate) struct RowChange {
    id: i64,
    before: Option<Row>,
    after: Option<Row>,
}

/// One feature as the file holds it.
pub(crate) struct StoredFeature<'a> {
    pub id: i64,
    pub class: Value,
    /// Its geometry, not yet decoded.
    pub bytes: Option<&'a [u8]>,
}

impl StoredFeature<'_> {
    pub fn geometry(&self) -> Result<Option<Geometry>, Fault> {
        self.bytes.map(geometry).transpose().map_err(|cause| format!("feature {}: {cause}", self.id).into())
    }
}

/// An open transaction. Dropping it rolls it back.
pub(crate) struct Transaction<'a> {
    layer: &'a EditableLayer,
    database: Connection,
    changes: Vec<RowChange>,
}

impl<'a> Transaction<'a> {
    pub(super) fn begin(layer: &'a EditableLayer, statement: &str) -> Result<Self> {
        let begin = || {
            let database = connect_to_write(&layer.path)?;
            database.execute_batch(statement)?;
            if Table::describe(&database, Some(&layer.table.name))?.as_ref() != Some(&layer.table) {
                return Err(
                    "another program has replaced its layer with one of another kind; start texseg again".into()
                );
            }
            Ok(Self { layer, database, changes: Vec::new() })
        };
        begin().map_err(|cause| fault(layer, cause))
    }

    /// Calls `visit` with each feature.
    pub fn each_feature(&self, mut visit: impl FnMut(StoredFeature) -> Result<(), Fault>) -> Result<()> {
        let (layer, table) = (self.layer, &self.layer.table);
        let [key, column, field, name] =
            [&table.key, &table.geometry_column, &layer.field, &table.name].map(|it| quoted(it));
        let mut read = || {
            let mut statement =
                self.database.prepare(&format!("SELECT {key}, {column}, {name}.{field} FROM {name}"))?;
            let mut rows = statement.query([])?;
            while let Some(row) = rows.next()? {
                let (class, bytes) = (value(row.get_ref(2)?, None), row.get_ref(1)?.as_blob_or_null()?);
                visit(StoredFeature { id: row.get(0)?, class, bytes })?;
            }
            Ok(())
        };
        read().map_err(|cause| fault(layer, cause))
    }

    /// Adds a feature of this class.
    pub fn insert(&mut self, shape: geo::Geometry, class: &str) -> Result<()> {
        let row = Row::from([(self.layer.field.clone(), Sql::Text(class.to_owned()))]);
        self.attempt(|own| own.place(None, row, shape))
    }

    /// Gives a feature another geometry, or removes it. Its attributes stay.
    pub fn reshape(&mut self, id: i64, shape: Option<geo::Geometry>) -> Result<()> {
        self.attempt(|own| match own.row(id)?.zip(shape) {
            Some((row, shape)) => own.place(Some(id), row, shape),
            None => own.store(Some(id), None),
        })
    }

    /// Gives a feature another class.
    pub fn set_class(&mut self, id: i64, class: &str) -> Result<()> {
        self.attempt(|own| {
            let mut row = own.row(id)?.unwrap_or_default();
            row.insert(own.layer.field.clone(), Sql::Text(class.to_owned()));
            own.store(Some(id), Some(row))
        })
    }

    /// Undoes `changes`. It fails if any of their rows has been changed since, so that nobody's work is lost.
    pub fn revert(&mut self, changes: &[RowChange]) -> Result<()> {
        self.attempt(|own| {
            changes.iter().rev().try_for_each(|change| {
                if own.row(change.id)? != change.after {
                    return Err("another tab or program has changed that shape since, so it is left as it is".into());
                }
                own.store(Some(change.id), change.before.clone())
            })
        })
    }

    /// Runs other statements in the transaction, such as those of the layer's style.
    pub fn with_database<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Fault>) -> Result<T> {
        work(&self.database).map_err(|cause| fault(self.layer, cause))
    }

    /// Saves all the changes, and returns them.
    pub fn commit(mut self) -> Result<Vec<RowChange>> {
        self.attempt(|own| {
            own.update_contents()?;
            Ok(own.database.execute_batch("COMMIT")?)
        })?;
        Ok(self.changes)
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Fault>) -> Result<()> {
        work(self).map_err(|cause| fault(self.layer, cause))
    }

    /// Stores `row` with this geometry. In a layer of single polygons, each further part becomes a copy of the row.
    fn place(&mut self, mut id: Option<i64>, mut row: Row, shape: geo::Geometry) -> Result<(), Fault> {
        let table = &self.layer.table;
        let whole = Geometry::flat(shape);
        let is_split = table.kind == Some(GeometryKind::Polygon) && whole.kind().has_members();
        for part in if is_split { whole.members() } else { vec![whole] } {
            row.insert(table.geometry_column.clone(), Sql::Blob(blob(&part, table.kind, table.system)));
            self.store(id.take(), Some(row.clone()))?;
        }
        Ok(())
    }

    fn row(&self, id: i64) -> Result<Option<Row>, Fault> {
        let Table { name, key, .. } = &self.layer.table;
        let mut statement =
            self.database.prepare_cached(&format!("SELECT * FROM {} WHERE {} = ?", quoted(name), quoted(key)))?;
        let names = Vec::from_iter(statement.column_names().map(String::from));
        let cells = |row: &rusqlite::Row| (0..names.len()).map(|index| row.get(index)).collect::<Result<Vec<Sql>, _>>();
        let cells = statement.query_row([id], cells).optional()?;
        Ok(cells.map(|cells| {
            names.into_iter().zip(cells).filter(|(name, cell)| name != key && *cell != Sql::Null).collect()
        }))
    }

    /// Makes the row with this key, or with a new one, into `row`, and notes the change.
    fn store(&mut self, id: Option<i64>, row: Option<Row>) -> Result<(), Fault> {
        let [table, key] = [&self.layer.table.name, &self.layer.table.key].map(|name| quoted(name));
        let before = id.map(|id| self.row(id)).transpose()?.flatten();
        let columns = BTreeSet::from_iter(before.iter().chain(&row).flat_map(Row::keys).filter(|_| row.is_some()));
        let names = Vec::from_iter(columns.iter().map(|name| quoted(name))).join(", ");
        let slots = vec!["?"; columns.len()].join(", ");
        let statement = match (&before, &row) {
            (_, None) => format!("DELETE FROM {table} WHERE {key} = ?"),
            (None, Some(_)) => format!("INSERT INTO {table} ({names}, {key}) VALUES ({slots}, ?)"),
            (Some(_), Some(_)) => format!("UPDATE {table} SET ({names}) = ({slots}) WHERE {key} = ?"),
        };
        let cells =
            columns.iter().map(|&name| row.as_ref().and_then(|row| row.get(name)).cloned().unwrap_or(Sql::Null));
        self.database.execute(&statement, params_from_iter(cells.chain([Sql::from(id)])))?;
        let id = id.unwrap_or_else(|| self.database.last_insert_rowid());
        // It is read back, since defaults and the columns' types may have changed its values.
        self.changes.push(RowChange { id, before, after: self.row(id)? });
        Ok(())
    }

    /// Widens the extent that the file lists for the layer, which QGIS zooms to, and notes the time.
    fn update_contents(&self) -> Result<(), Fault> {
        let table = &self.layer.table;
        let stored =
            self.changes.iter().filter_map(|change| match change.after.as_ref()?.get(&table.geometry_column)? {
                Sql::Blob(bytes) => envelope(geometry(bytes).ok()?.vertices()),
                _ => None,
            });
        if let Some([[left, bottom], [right, top]]) = envelope(stored.flatten()) {
            // An extent that is unknown stays so, unless these are the layer's only features.
            let statement = format!(
                "UPDATE gpkg_contents SET min_x = min(coalesce(min_x, ?1), ?1), min_y = min(coalesce(min_y, ?2), ?2),
                    max_x = max(coalesce(max_x, ?3), ?3), max_y = max(coalesce(max_y, ?4), ?4)
                 WHERE table_name = ?5 AND (min_x NOT NULL OR (SELECT count(*) FROM {}) <= ?6)",
                quoted(&table.name)
            );
            self.database
                .execute(&statement, params![left, bottom, right, top, table.name, self.changes.len() as i64])?;
        }
        let statement =
            "UPDATE gpkg_contents SET last_change = strftime('%Y-%m-%dT%H:%M:%fZ', 'now') WHERE table_name = ?";
        Ok(self.database.execute(statement, [&table.name]).map(drop)?)
    }
}

fn fault(layer: &EditableLayer, cause: Fault) -> Error {
    match cause.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code) {
        Some(ErrorCode::DatabaseBusy) => {
            Error::io(&layer.path)(io::Error::new(io::ErrorKind::ResourceBusy, "another program has it locked"))
        }
        Some(ErrorCode::ReadOnly) => Error::in_file(&layer.path, "it or its folder is read-only"),
        _ => Error::from_boxed(&layer.path, cause),
    }
}
