//! `texseg segment` with one map for each image, which `{}` in the output's name asks for.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::flags::flag;
use super::session::Session;
use crate::report::{aligned, one_line, percent};
use crate::segment::Summary;
use crate::{Error, Result};

/// In an output's name, this stands for the image's name without its extension.
const PLACEHOLDER: &str = "{}";

/// The names of a job's outputs: the classes, and then any of confidence, probabilities and preview.
pub type Names = (PathBuf, [Option<PathBuf>; 3]);

#[derive(Default, Serialize)]
struct Batch {
    maps: Vec<Mapped>,
    /// The images whose maps an earlier run wrote.
    skipped: Vec<String>,
    failed: Vec<Failed>,
}

#[derive(Serialize)]
struct Mapped {
    image: String,
    output: String,
    #[serde(flatten)]
    summary: Summary,
}

#[derive(Serialize)]
struct Failed {
    image: String,
    error: String,
}

pub fn is_template(path: &Path) -> bool {
    path.to_str().is_some_and(|text| text.contains(PLACEHOLDER))
}

fn all((classes, others): &Names) -> impl Iterator<Item = &PathBuf> {
    [classes].into_iter().chain(others.iter().flatten())
}

fn names_for(image: &Path, (classes, others): &Names) -> Names {
    let fill = |template: &PathBuf| {
        let parts = Vec::from_iter(template.to_string_lossy().split(PLACEHOLDER).map(OsString::from));
        PathBuf::from(parts.join(image.file_stem().unwrap_or_default()))
    };
    (fill(classes), others.each_ref().map(|template| template.as_ref().map(fill)))
}

/// Refuses, before any work, outputs that would replace each other, an image, or a file that may not be replaced.
fn check_names(images: &[PathBuf], names: &[Names], may_exist: bool) -> Result<()> {
    // Windows and macOS ignore case.
    let identity = |path: &Path| {
        let folder = Path::new(".").join(path).with_file_name("").canonicalize()?;
        Ok(folder.join(path.file_name().unwrap_or_default()).to_string_lossy().to_lowercase())
    };
    let mut taken = HashMap::new();
    for image in images {
        let message = format!("is the image {}, which is never replaced", image.display());
        taken.extend(image.canonicalize().and_then(|real| identity(&real)).ok().map(|real| (real, message)));
    }
    for (image, output) in images.iter().zip(names).flat_map(|(image, own)| all(own).map(move |path| (image, path))) {
        let own = identity(output).map_err(|_: std::io::Error| Error::in_file(output, "its folder does not exist"))?;
        let message = format!("would be written twice, first for {}; give the files different names", image.display());
        if let Some(earlier) = taken.insert(own, message) {
            return Err(Error::in_file(output, earlier));
        }
        if !may_exist && output.exists() {
            return Err(Error::OutputExists { path: output.clone() });
        }
    }
    Ok(())
}

/// Calls `segment` for each image. One that fails does not stop the rest. With `resume`, finished maps are kept.
pub fn run(
    session: &Session,
    images: &[PathBuf],
    templates: &Names,
    resume: bool,
    segment: impl Fn(&PathBuf, Names) -> Result<Summary>,
) -> Result<()> {
    if let Some(fixed) = all(templates).find(|path| !is_template(path)) {
        let cause = "one output has {} in its name, for each image's name, so all need it";
        return Err(Error::usage(format!("{}: {cause}", fixed.display())));
    }
    let names = Vec::from_iter(images.iter().map(|image| names_for(image, templates)));
    check_names(images, &names, resume || session.overwrite)?;
    let mut batch = Batch::default();
    for (path, names) in images.iter().zip(names) {
        let (image, output) = (path.display().to_string(), names.0.display().to_string());
        if resume && !session.overwrite && all(&names).all(|own| own.is_file()) {
            batch.skipped.push(image);
            continue;
        }
        match segment(path, names) {
            Ok(summary) => batch.maps.push(Mapped { image, output, summary }),
            // The image cannot be the cause of these, so every other would fail likewise.
            Err(error) if error.is_usage() || matches!(error, Error::Cancelled | Error::Device { .. }) => {
                return Err(error);
            }
            Err(error) => {
                let error = one_line(&error.message().spelled(flag));
                session.engine.warn(format!("no map of {image}: {error}"));
                batch.failed.push(Failed { image, error });
            }
        }
    }
    session.print(&batch, || batch.text())?;
    match batch.failed.len() {
        0 => Ok(()),
        count => Err(Error::input(format!("{count} of the {} images got no map", images.len()))),
    }
}

impl Batch {
    /// A table of each class's share of each map.
    fn text(&self) -> String {
        let classes = self.maps.iter().take(1).flat_map(|map| &map.summary.classes).map(|area| &*area.class.name);
        let rows = self.maps.iter().map(|Mapped { output, summary, .. }| {
            let total: u64 = summary.classes.iter().map(|area| area.pixels).sum();
            let shares =
                summary.classes.iter().map(|area| percent((total > 0).then(|| area.pixels as f64 / total as f64)));
            [output.clone()].into_iter().chain(shares).collect()
        });
        let table = aligned(&Vec::from_iter(["Map"].into_iter().chain(classes)), rows);
        let counts = format!("Maps written: {}. Already there: {}", self.maps.len(), self.skipped.len());
        if self.maps.is_empty() { counts } else { format!("{table}\n{counts}") }
    }
}
