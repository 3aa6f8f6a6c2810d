//! `texseg suggest`.

use std::path::PathBuf;

use clap::ValueHint::FilePath;

use super::flags::{LabelFlags, MatchingFlags, ReadingFlags};
use super::session::Session;
use super::wildcards::expand;
use crate::labels::{LabelOptions, LabelSource};
use crate::raster::{Image, Info, OpenOptions, Source};
use crate::report::aligned;
use crate::suggest::{Place, SuggestOptions, suggest};
use crate::vector::Layer;
use crate::{Model, Result};

/// Find the places where one more outline would help a model most
#[derive(clap::Args)]
#[command(after_help = "Outline what is at each place, train again, and repeat.

Examples:
  texseg suggest ortho.tif --model model.json --labels examples.gpkg
  texseg suggest tiles/*.tif --model model.json --labels examples.gpkg --count 20 -o next.gpkg")]
pub struct Suggest {
    /// The images to search, as texseg train takes them
    #[arg(required = true, value_name = "IMAGE", value_hint = FilePath)]
    images: Vec<PathBuf>,
    /// A model from texseg train
    #[arg(long, short, value_name = "MODEL", value_hint = FilePath)]
    model: PathBuf,
    /// The most places to give
    #[arg(long, value_name = "N", default_value_t = SuggestOptions::default().count)]
    count: usize,
    /// Also write the places as a layer of points: .gpkg, .geojson or .csv
    #[arg(long, short, value_name = "NEXT", value_hint = FilePath)]
    output: Option<PathBuf>,
    #[command(flatten)]
    matching: MatchingFlags,
    #[command(flatten)]
    reading: ReadingFlags,
    /// The labels so far, whose ground is not suggested: one file for each image, or one layer for all
    #[arg(long, num_args = 1.., value_name = "LABELS", value_hint = FilePath, help_heading = "Labels")]
    labels: Vec<PathBuf>,
    #[command(flatten)]
    label_flags: LabelFlags,
}

impl Suggest {
    pub fn run(self, session: &Session) -> Result<()> {
        let (model, paths) = (Model::load(&self.model)?, expand(&self.images)?);
        let (opening, reading) = (OpenOptions::from(self.reading), LabelOptions::from(self.label_flags));
        let images = Image::open_each(&paths, &opening)?;
        let open = |path: &PathBuf| LabelSource::open(path, reading.layer.as_deref());
        let labels = expand(&self.labels)?.iter().map(open).collect::<Result<Vec<_>>>()?;
        let inputs = images.iter().flat_map(Image::files).chain(labels.iter().flat_map(LabelSource::files));
        let inputs = Vec::from_iter(inputs.chain([&self.model]).cloned());
        let claim = |path: &PathBuf| Layer::default().check_output(path).and_then(|()| session.claim(path, &inputs));
        let output = self.output.as_ref().map(claim).transpose()?;

        let options = SuggestOptions { count: self.count, segmenting: self.matching.into(), labels: reading };
        let suggestions = suggest(&session.engine, &model, &images, labels, &options)?;
        let images = Vec::from_iter(images.iter().map(Source::info));
        if let Some(output) = output {
            suggestions.to_layer(&images)?.write(output)?;
        }
        session.print(&suggestions, || {
            let wrote = self.output.map(|path| format!("\nWrote {}", path.display()));
            text(&suggestions.places, &images) + &wrote.unwrap_or_default()
        })
    }
}

fn text(places: &[Place], images: &[&Info]) -> String {
    if places.is_empty() {
        return "No valid, unlabelled ground was found.".into();
    }
    let head = ["Reason", "Row", "Column", "X", "Y", "Image"];
    let columns = head.len() - usize::from(images.len() == 1);
    let rows = places.iter().map(|Place { image, row, col, x, y, reason }| {
        let digits = if images[*image].georef.crs.as_ref().is_some_and(|crs| crs.is_geographic()) { 7 } else { 2 };
        let [x, y] = [x, y].map(|coordinate| format!("{coordinate:.digits$}"));
        [reason.clone(), row.to_string(), col.to_string(), x, y, images[*image].name.clone()][..columns].to_vec()
    });
    aligned(&head[..columns], rows) + "\nThe best place comes first. Outline what is at each one, and train again."
}
