//! The files beside a raster that describe it: `.aux.xml`, world files and `.prj`.

use std::path::{Path, PathBuf};

use roxmltree::Node;

use super::description::{Description, affine, six_numbers};
use super::file::RasterFile;
use super::xml::{child, children, is_named, parse_xml, raw_attribute, text_of};
use crate::Result;
use crate::geo::{Affine, Crs};
use crate::output::with_suffix;

/// The extensions of files that can place a raster, and that are not read.
const UNREAD: [&str; 5] = ["tab", "aux", "rpb", "map", "points"];

/// Adds what the sidecars of the raster at `path` say, and lists them in `files`. As in GDAL, an `.aux.xml` overrides
/// the raster's own tags, and a world file is used only if nothing else places it.
///
/// Returns a warning if the raster is left with no place or projection because something was not understood.
pub fn add_sidecars(
    description: &mut Description,
    path: &Path,
    (height, width): (usize, usize),
    files: &mut Vec<PathBuf>,
) -> Result<Option<String>> {
    let aux = first_file([".aux.xml", ".AUX.XML"].map(|suffix| with_suffix(path, suffix)), files)?;
    let text = aux.as_ref().map(RasterFile::text).transpose()?.unwrap_or_default();
    // A program that was stopped while it saved statistics leaves an empty file.
    let aux =
        aux.filter(|_| !text.trim().is_empty()).map(|aux| parse_xml(&aux, &text).map(|xml| (aux, xml))).transpose()?;
    if let Some((aux, xml)) = &aux {
        description.add_xml(xml.root_element(), "PAMRasterBand").map_err(|cause| aux.fault(cause))?;
    }
    if let Some(world) = first_file(world_files(path), files)?.filter(|_| !description.georef.is_placed()) {
        description.georef.transform = Some(world_transform(&world.text()?).map_err(|cause| world.fault(cause))?);
    }
    if let Some((aux, xml)) = aux.filter(|(_, xml)| child(xml.root_element(), "GeoTransform").is_none())
        && let Some(transform) = xml.descendants().find(|&node| is_named(node, "GeodataXform"))
    {
        add_arcgis_transform(description, transform, height, width).map_err(|cause| aux.fault(cause))?;
    }
    let lost = |file: &Path, cause: &str| Some(format!("{}: {cause}", file.display()));
    if !description.georef.is_placed() {
        let cause = "this kind of georeferencing is not read, so results have none; gdalwarp can apply it first";
        let mut unread = UNREAD.iter().flat_map(|extension| in_either_case(path, extension));
        let unread = unread.find(|file| file.is_file()).or(description.has_rpcs.then(|| path.to_owned()));
        return Ok(unread.and_then(|file| lost(&file, cause)));
    }
    // Beside a shapefile of the same name, the `.prj` is the shapefile's.
    if description.georef.crs.is_none()
        && !path.with_extension("shp").is_file()
        && let Some(prj) = first_file(in_either_case(path, "prj"), files)?
    {
        description.georef.crs = Crs::parse(&prj.text()?).ok();
        if description.georef.crs.is_none() {
            return Ok(lost(&prj.path, "its projection is not understood, so results have none"));
        }
    }
    Ok(None)
}

/// The first of `paths` that exists. It is added to `files`.
pub fn first_file(paths: impl IntoIterator<Item = PathBuf>, files: &mut Vec<PathBuf>) -> Result<Option<RasterFile>> {
    let path = paths.into_iter().find(|path| path.is_file());
    files.extend(path.clone());
    path.map(|path| RasterFile::new(&path)).transpose()
}

fn in_either_case(path: &Path, extension: &str) -> [PathBuf; 2] {
    [path.with_extension(extension), path.with_extension(extension.to_uppercase())]
}

/// The names that a world file can have. For `a.tif` they are `a.tfw`, `a.tifw` and `a.wld`, in either case.
pub fn world_files(path: &Path) -> impl Iterator<Item = PathBuf> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let short = extension.chars().take(1).chain(extension.chars().last()).chain(['w']).collect();
    [short, format!("{extension}w"), "wld".to_owned()]
        .into_iter()
        .flat_map(|extension| in_either_case(path, &extension))
}

/// A world file places the centre of the first pixel. Some locales write it with decimal commas.
fn world_transform(text: &str) -> Result<Affine, String> {
    let [a, d, b, e, x, y] = six_numbers(text.replace(',', ".").split_whitespace().take(6))?;
    from_centres([x, a, b, y, d, e])
}

/// The transform of pixels' corners, from that of their centres.
fn from_centres([x, a, b, y, d, e]: [f64; 6]) -> Result<Affine, String> {
    affine([x - 0.5 * a - 0.5 * b, a, b, y - 0.5 * d - 0.5 * e, d, e])
}

/// Adds what ArcGIS's georeferencing tool saves in an `.aux.xml`: a projection, with control points or a polynomial.
fn add_arcgis_transform(description: &mut Description, node: Node, height: usize, width: usize) -> Result<(), String> {
    let georef = &mut description.georef;
    let numbers = |name| {
        let items = child(node, name).into_iter().flat_map(|list| children(list, "Double"));
        Vec::from_iter(items.filter_map(|item| item.text()?.trim().parse::<f64>().ok()))
    };
    let (sources, targets) = (numbers("SourceGCPs"), numbers("TargetGCPs"));
    let system = child(node, "SpatialReference").and_then(|system| text_of(system, "WKT"));
    let system = system.map(|text| Crs::parse(text).map_err(|error| error.to_string())).transpose()?;
    if sources.len() >= 6 && sources.len() == targets.len() {
        let sources = sources.as_chunks::<2>().0;
        let rows_go_down = sources.iter().all(|&[_, y]| y <= 0.0);
        // The sources are in the coordinates that the raster had before: those of its own transform, or the inches of
        // a scan, or pixels.
        let pixel =
            |[x, y]: [f64; 2]| match (georef.transform.and_then(|old| old.inverse()), description.pixels_per_inch) {
                (Some(to_pixels), _) => to_pixels.apply(x, y),
                (None, Some((across, down))) if !rows_go_down => (x * across, height as f64 - y * down),
                (None, _) => (x, if rows_go_down { -y } else { y }),
            };
        let point = |(&source, &[x, y]): (&[f64; 2], &[f64; 2])| [pixel(source).0, pixel(source).1, 0.0, x, y, 0.0];
        let points = Vec::from_iter(sources.iter().zip(targets.as_chunks().0).map(point));
        let is_inside =
            |point: &[f64; 6]| (point[0] / width as f64 - 0.5).abs().max((point[1] / height as f64 - 0.5).abs()) < 1.0;
        // Sources that miss the image under its transform are older than that transform, which then stands.
        if georef.transform.is_none() || points.iter().all(is_inside) {
            (georef.transform, georef.control_points) = (None, points);
            georef.crs = system.or(georef.crs.take());
            return Ok(());
        }
    } else if let (&[x, a, b], &[y, d, e], false) = (&numbers("CoeffX")[..], &numbers("CoeffY")[..], georef.is_placed())
    {
        georef.transform = Some(from_centres([x, a, -b, y, d, -e])?);
    } else if let Some(kind) = raw_attribute(node, "type").filter(|kind| !kind.ends_with("IdentityXform")) {
        return Err(format!("texseg does not read this {kind}; export the raster from ArcGIS with it applied"));
    }
    georef.crs = georef.crs.take().or(system);
    Ok(())
}
