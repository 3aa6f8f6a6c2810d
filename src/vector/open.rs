//! Opening layers, from files or from memory.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{Fault, Feature, Layer, csv, dbase, geojson, geopackage, shapefile};
use crate::geo::Crs;
use crate::message::{message, option};
use crate::{Error, Result, limits};

/// The formats that texseg reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    GeoJson,
    GeoPackage,
    Csv,
    Shapefile,
    Zip,
    /// One that GDAL can convert.
    Other,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "geojson" | "json" | "geojsonl" | "jsonl" | "ndjson" => Self::GeoJson,
            "gpkg" => Self::GeoPackage,
            "csv" | "tsv" | "txt" => Self::Csv,
            "shp" | "shx" | "dbf" => Self::Shapefile,
            "zip" | "shz" => Self::Zip,
            "kml" | "kmz" | "gml" | "gpx" | "fgb" | "gdb" | "tab" | "mif" | "dxf" | "sqlite" | "parquet" => Self::Other,
            _ => return None,
        })
    }
}

impl Layer {
    /// Whether a file's extension is that of a vector format.
    pub fn is_vector(path: &Path) -> bool {
        Format::of(path).is_some()
    }

    /// Reads GeoJSON, a GeoPackage, a shapefile (zipped too) or CSV. `name` picks among several layers.
    pub fn open(path: &Path, name: Option<&str>) -> Result<Self> {
        File::open(path).map_err(Error::io(path))?;
        let mut files = vec![path.to_owned()];
        let mut layer = read(path, name, &mut files).map_err(|cause| Error::from_boxed(path, cause))?;
        layer.style = layer.style.or_else(|| crate::style::read_beside(path));
        Ok(layer.named(path.display().to_string(), files))
    }

    /// Reads a dBase table that stands alone, as ArcGIS's attribute table of a raster does. Its rows have no geometry.
    pub(crate) fn open_table(path: &Path) -> Result<Self> {
        let (mut layer, mut files) = (Self::default(), vec![path.to_owned()]);
        let mut read = || {
            let code_page = sibling(path, "cpg", &mut files)?.map(|text| String::from_utf8_lossy(&text).into_owned());
            dbase::read(&contents(path)?, code_page.as_deref(), &mut layer)
        };
        let rows = read().map_err(|cause| Error::from_boxed(path, cause))?;
        layer.features = rows.into_iter().flatten().map(|values| Feature { values, ..Feature::default() }).collect();
        Ok(layer.named(path.display().to_string(), files))
    }

    /// Reads GeoJSON text, which messages will call `name`. Set [`crs`](Self::crs) to override its system.
    pub fn from_geojson(name: &str, text: &str) -> Result<Self> {
        let layer = geojson::read(text).map_err(|cause| Error::from_boxed(name, cause))?;
        Ok(layer.named(name.to_owned(), Vec::new()))
    }

    /// A layer of features in memory, whose values follow the order of `fields`.
    pub fn new(
        name: &str,
        crs: Option<Crs>,
        fields: &[&str],
        features: impl IntoIterator<Item = Feature>,
    ) -> Result<Self> {
        let mut layer = Self::default().named(name.to_owned(), Vec::new());
        layer.crs = crs;
        let fault = |cause| Error::from_boxed(name, cause);
        fields.iter().try_for_each(|field| layer.add_field(field, None).map(drop)).map_err(fault)?;
        features.into_iter().try_for_each(|feature| layer.push(feature)).map_err(fault)?;
        Ok(layer)
    }

    fn named(mut self, name: String, files: Vec<PathBuf>) -> Self {
        (self.name, self.files) = (name, files);
        self
    }
}

fn read(path: &Path, name: Option<&str>, files: &mut Vec<PathBuf>) -> Result<Layer, Fault> {
    match Format::of(path) {
        Some(Format::GeoJson) => geojson::read(&text(&contents(path)?)?),
        Some(Format::GeoPackage) => geopackage::read(path, name),
        Some(Format::Shapefile) => shapefile::read(|extension| sibling(path, extension, files)),
        Some(Format::Zip) => read_zip(path, name),
        Some(Format::Csv) => {
            let mut layer = csv::read(&text(&contents(path)?)?)?;
            let stated = sibling(path, "prj", files)?.map(|text| shapefile::projection(&text)).transpose()?.flatten();
            // Columns named longitude and latitude are always degrees, so a .prj counts for them only if it is geographic.
            layer.crs = stated.filter(|crs| layer.crs.is_none() || crs.is_geographic()).or(layer.crs);
            Ok(layer)
        }
        Some(Format::Other) | None => Err(format!(
            "texseg reads layers from GeoJSON, GeoPackage, shapefiles and CSV. Convert it: ogr2ogr {:?} {path:?}",
            path.with_extension("gpkg")
        )
        .into()),
    }
}

fn text(bytes: &[u8]) -> Result<std::borrow::Cow<'_, str>, Fault> {
    let (text, encoding, faults) = encoding_rs::UTF_8.decode(bytes);
    if faults { Err(format!("it is not {} text: save it as UTF-8", encoding.name()).into()) } else { Ok(text) }
}

fn contents(path: &Path) -> Result<Vec<u8>, Fault> {
    let file = File::open(path)?;
    read_all(file.metadata()?.len(), file)
}

fn read_all(size: u64, source: impl Read) -> Result<Vec<u8>, Fault> {
    if size > limits::LAYER_BYTES {
        return Err(format!("it is larger than {} GiB, the limit", limits::LAYER_BYTES >> 30).into());
    }
    let mut bytes = Vec::new();
    source.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The contents of the file beside `path` that has this extension, in either case.
fn sibling(path: &Path, extension: &str, files: &mut Vec<PathBuf>) -> Result<Option<Vec<u8>>, Fault> {
    let candidates = [extension.to_owned(), extension.to_uppercase()].map(|extension| path.with_extension(extension));
    let Some(found) = candidates.into_iter().find(|candidate| candidate.is_file()) else { return Ok(None) };
    let bytes = contents(&found).map_err(|cause| format!("its .{extension} file: {cause}"))?;
    files.extend((found != path).then_some(found));
    Ok(Some(bytes))
}

fn read_zip(path: &Path, wanted: Option<&str>) -> Result<Layer, Fault> {
    let file = File::open(path)?;
    let most = file.metadata()?.len().saturating_mul(limits::DEFLATE_RATIO);
    let mut archive = zip::ZipArchive::new(std::io::BufReader::new(file))?;
    let entries: Vec<String> = archive.file_names().map(|name| Ok(name?.into_owned())).collect::<Result<_, Fault>>()?;
    // macOS adds a metadata file called `._name` beside each file, which is no shapefile.
    let shapefiles = entries.iter().filter(|entry| entry.to_lowercase().ends_with(".shp"));
    let (stems, names): (Vec<&str>, Vec<&str>) = shapefiles
        .map(|entry| &entry[..entry.len() - ".shp".len()])
        .map(|stem| (stem, stem.rsplit('/').next().unwrap_or(stem)))
        .filter(|(_, name)| !name.starts_with("._"))
        .unzip();
    if stems.is_empty() {
        return Err("it holds no shapefile".into());
    }
    let stem = stems[choose_layer(&names, wanted)?];
    shapefile::read(|extension| {
        let name = format!("{stem}.{extension}");
        let Some(index) = entries.iter().position(|entry| entry.eq_ignore_ascii_case(&name)) else { return Ok(None) };
        let mut entry = archive.by_index(index)?;
        if entry.size() > most {
            return Err(format!("it is damaged: {name} claims more than the archive could hold").into());
        }
        let bytes = read_all(entry.size(), &mut entry)?;
        // The checksum is compared when a read finds the end.
        if entry.read(&mut [0])? > 0 { Err(format!("{name} is longer than it claims").into()) } else { Ok(Some(bytes)) }
    })
}

/// The index of the layer that is `wanted`, or of the only one.
pub(super) fn choose_layer(names: &[&str], wanted: Option<&str>) -> Result<usize, Fault> {
    let list = names.join(", ");
    match (wanted, names.len()) {
        (_, 0) => Err("it holds no vector layer".into()),
        (None, 1) => Ok(0),
        (None, count) => Err(message!("it holds {count} layers: {list}. Choose one with {}", option("layer")).into()),
        (Some(wanted), _) => {
            let exact = names.iter().position(|name| *name == wanted);
            let found = exact.or_else(|| names.iter().position(|name| name.eq_ignore_ascii_case(wanted)));
            Ok(found.ok_or_else(|| format!("it has no layer \"{wanted}\". Its layers are: {list}"))?)
        }
    }
}
