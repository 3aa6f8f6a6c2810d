//! The style file beside a dataset, which QGIS loads with it.
//!
//! QGIS finds it by the name without its extension, so `map.tif` and `map.geojson` share `map.qml`. That file can hold
//! a raster's renderer and a vector layer's side by side, and each kind of layer ignores the other's.

use std::path::{Path, PathBuf};

use super::write::{MARK, document, palette};
use super::{Style, Symbol};
use crate::class::Class;
use crate::limits;
use crate::output::{Output, Sidecar};

/// How an output is drawn. `None` leaves that to QGIS.
#[derive(Clone, Copy)]
pub(crate) enum Renderer<'a> {
    Raster(Option<&'a [Class]>),
    Vector(Option<(&'a Style, Symbol)>),
}

fn path_beside(dataset: &Path) -> PathBuf {
    dataset.with_extension("qml")
}

fn text(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= limits::STYLE_BYTES)?;
    std::fs::read_to_string(path).ok()
}

/// The categorized style beside a vector file, if it has one.
pub(crate) fn read_beside(dataset: &Path) -> Option<Style> {
    Style::from_qml(&text(&path_beside(dataset))?)
}

/// The change to the style file that goes with an output, if any. A user's own style is left alone. So is the look of
/// an input with the same name, such as `photo.jpg` beside the map `photo.tif`, which QGIS would draw with this style.
pub(crate) fn sidecar(output: &Output, renderer: Renderer) -> Option<Sidecar> {
    let path = path_beside(output.path());
    let old = match path.symlink_metadata() {
        Ok(_) => text(&path).filter(|old| old.contains(MARK))?,
        Err(_) if output.inputs().iter().any(|input| is_same_name(&path_beside(input), &path)) => return None,
        Err(_) => String::new(),
    };
    let kept = |name: &str| {
        let (start, end) = (format!("<{name}"), format!("</{name}>"));
        old.get(old.find(&start)?..old.find(&end)? + end.len()).map(|element| format!("{element}\n"))
    };
    let renderers = match renderer {
        Renderer::Raster(classes) => [classes.map(palette), kept("renderer-v2")],
        Renderer::Vector(style) => [kept("pipe"), style.map(|(style, symbol)| style.renderer(symbol))],
    };
    let renderers: String = renderers.into_iter().flatten().collect();
    Some((path, (!renderers.is_empty()).then(|| document(&renderers))))
}

/// Whether two paths, which need not exist, name one file on a disk that ignores case.
fn is_same_name(a: &Path, b: &Path) -> bool {
    let is_same_folder =
        || same_file::is_same_file(Path::new(".").join(a).parent()?, Path::new(".").join(b).parent()?).ok();
    a.file_name().zip(b.file_name()).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b)) && is_same_folder() == Some(true)
}
