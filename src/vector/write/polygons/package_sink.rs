//! Streams polygons into a GeoPackage with a spatial index.

use std::io::Write;
use std::path::Path;

use rusqlite::{Connection, MAIN_DB, params, params_from_iter};

use super::{PolygonLayer, Vertex};
use crate::geo::Point;
use crate::style::Style;
use crate::vector::geometry::{Dimensions, GeometryKind};
use crate::vector::geopackage::quoted;
use crate::vector::write::geopackage;
use crate::vector::{Fault, Value, wkb, write_style};

/// A geometry of more bytes than this goes to SQLite in parts.
const PART_BYTES: usize = 1 << 20;
/// SQLite's default limit on a row, less some room for the fields.
const MOST_BYTES: usize = 999_000_000;
/// The length of a GeoPackage geometry's header, with an envelope.
const HEADER_BYTES: usize = 40;

pub struct PackageSink {
    database: Connection,
    table: String,
    system: i32,
    /// The statements that add a row with a whole geometry, a row with room for one, and an entry of the spatial index.
    inserts: [String; 3],
    extent: Envelope,
    blob: Vec<u8>,
}

impl PackageSink {
    pub fn create(layer: &PolygonLayer, path: &Path) -> Result<Self, Fault> {
        let (database, system) = geopackage::create(path, layer.crs.as_ref())?;
        let table = geopackage::table_name(&layer.path);
        let (name, index) = (quoted(&table), quoted(&format!("rtree_{table}_geom")));
        let fields: String =
            layer.fields.iter().map(|(name, declared)| format!("{} {declared}, ", quoted(name))).collect();
        // SQLite can reserve room for a value without holding it in memory only in the last column.
        database.execute_batch(&format!(
            "CREATE TABLE {name} (fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, {fields}geom POLYGON);
            CREATE VIRTUAL TABLE {index} USING rtree(id, minx, maxx, miny, maxy);"
        ))?;
        let insert =
            |geometry| format!("INSERT INTO {name} VALUES (NULL, {}{geometry})", "?, ".repeat(layer.fields.len()));
        let inserts = [insert("?"), insert("zeroblob(?)"), format!("INSERT INTO {index} VALUES (?, ?, ?, ?, ?)")];
        Ok(Self { database, table, system, inserts, extent: Envelope::EMPTY, blob: Vec::new() })
    }

    pub fn push<R>(
        &mut self,
        layer: &PolygonLayer,
        values: &[Value],
        rings: impl Iterator<Item = R> + Clone,
    ) -> Result<(), Fault>
    where
        R: ExactSizeIterator<Item = Vertex>,
    {
        let Self { database, blob, .. } = self;
        blob.clear();
        blob.resize(HEADER_BYTES, 0);
        wkb::write_header(GeometryKind::Polygon, Dimensions::default(), blob);
        blob.extend((rings.clone().count() as u32).to_le_bytes());
        let length = blob.len() + rings.clone().map(|ring| 4 + 16 * ring.len()).sum::<usize>();
        if length > MOST_BYTES {
            let cause = format!("a polygon has {} million vertices, more than a GeoPackage holds", length / 16_000_000);
            return Err(format!("{cause}. Merge small patches, or simplify the borders").into());
        }
        let values = Vec::from_iter(values.iter().map(geopackage::cell));
        let insert = |statement: &str, geometry: &dyn rusqlite::ToSql| {
            let row = values.iter().map(|value| value as _).chain([geometry]);
            database.prepare_cached(statement)?.execute(params_from_iter(row))
        };
        let mut in_parts = None;
        if length > PART_BYTES {
            insert(&self.inserts[1], &(length as i64))?;
            in_parts = Some(database.blob_open(MAIN_DB, &*self.table, "geom", database.last_insert_rowid(), false)?);
        }
        let mut envelope = Envelope::EMPTY;
        for ring in rings {
            blob.extend((ring.len() as u32).to_le_bytes());
            for vertex in ring {
                let point = layer.on_map(vertex.map(f64::from));
                envelope.add(point);
                blob.extend_from_slice(point.map(f64::to_le_bytes).as_flattened());
                if blob.len() > PART_BYTES
                    && let Some(stored) = &mut in_parts
                {
                    stored.write_all(blob)?;
                    blob.clear();
                }
            }
        }
        let Envelope([low, high]) = envelope;
        let header = geopackage::geometry_header(self.system, Some([low, high]));
        if let Some(mut stored) = in_parts {
            stored.write_all(blob)?;
            stored.write_all_at(&header, 0)?;
            stored.close()?;
        } else {
            blob[..HEADER_BYTES].copy_from_slice(&header);
            insert(&self.inserts[0], blob)?;
        }
        let entry = params![database.last_insert_rowid(), low[0], high[0], low[1], high[1]];
        database.prepare_cached(&self.inserts[2])?.execute(entry)?;
        self.extent.add(low);
        self.extent.add(high);
        Ok(())
    }

    pub fn finish(self, style: &Style) -> Result<(), Fault> {
        let Self { database, table, system, extent: Envelope(extent), .. } = self;
        geopackage::add_contents(&database, &table, Some(extent).filter(|[low, high]| low[0] <= high[0]), system)?;
        database.execute(
            "INSERT INTO gpkg_geometry_columns VALUES (?, 'geom', 'POLYGON', ?, 0, 0)",
            params![table, system],
        )?;
        register_index(&database, &table)?;
        write_style(&database, &table, style)?;
        Ok(database.execute_batch("COMMIT")?)
    }
}

/// Declares the R-tree as the standard's extension does, with the triggers that keep it right when the layer is edited.
fn register_index(database: &Connection, table: &str) -> rusqlite::Result<()> {
    database.execute_batch(
        "CREATE TABLE gpkg_extensions (table_name TEXT, column_name TEXT, extension_name TEXT NOT NULL,
            definition TEXT NOT NULL, scope TEXT NOT NULL, CONSTRAINT ge_tce UNIQUE (table_name, column_name, extension_name))",
    )?;
    let definition = "http://www.geopackage.org/spec120/#extension_rtree";
    database.execute(
        "INSERT INTO gpkg_extensions VALUES (?, 'geom', 'gpkg_rtree_index', ?, 'write-only')",
        [table, definition],
    )?;
    let index = quoted(&format!("rtree_{table}_geom"));
    let (present, absent) =
        ("(NEW.geom NOT NULL AND NOT ST_IsEmpty(NEW.geom))", "(NEW.geom IS NULL OR ST_IsEmpty(NEW.geom))");
    let bounds = "ST_MinX(NEW.geom), ST_MaxX(NEW.geom), ST_MinY(NEW.geom), ST_MaxY(NEW.geom)";
    let add = format!("INSERT OR REPLACE INTO {index} VALUES (NEW.fid, {bounds});");
    let remove = |ids| format!("DELETE FROM {index} WHERE id IN ({ids});");
    for (name, event, condition, action) in [
        ("insert", "INSERT", present.to_owned(), add.clone()),
        ("update1", "UPDATE OF geom", format!("OLD.fid = NEW.fid AND {present}"), add.clone()),
        ("update2", "UPDATE OF geom", format!("OLD.fid = NEW.fid AND {absent}"), remove("OLD.fid")),
        ("update3", "UPDATE", format!("OLD.fid != NEW.fid AND {present}"), remove("OLD.fid") + &add),
        ("update4", "UPDATE", format!("OLD.fid != NEW.fid AND {absent}"), remove("OLD.fid, NEW.fid")),
        ("delete", "DELETE", "OLD.geom NOT NULL".to_owned(), remove("OLD.fid")),
    ] {
        let (name, table) = (quoted(&format!("rtree_{table}_geom_{name}")), quoted(table));
        database.execute_batch(&format!(
            "CREATE TRIGGER {name} AFTER {event} ON {table} WHEN {condition} BEGIN {action} END"
        ))?;
    }
    Ok(())
}

/// The least and the greatest x and y so far.
#[derive(Clone, Copy)]
struct Envelope([Point; 2]);

impl Envelope {
    const EMPTY: Self = Self([[f64::INFINITY; 2], [f64::NEG_INFINITY; 2]]);

    #[inline]
    fn add(&mut self, [x, y]: Point) {
        let [low, high] = self.0;
        self.0 = [[low[0].min(x), low[1].min(y)], [high[0].max(x), high[1].max(y)]];
    }
}
