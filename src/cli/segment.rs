//! `texseg segment`.

use std::path::PathBuf;

use clap::ValueHint::FilePath;

use super::batch;
use super::flags::{ColourFlags, ImageFlags, PolygonFlags, RegionFlags, SegmentFlags};
use super::session::Session;
use crate::message::message;
use crate::raster::Image;
use crate::report::{aligned, number, percent};
use crate::segment::{ClassArea, Outputs, Provenance, Segmentation, Summary};
use crate::{Error, Model, Result};

/// Give every pixel of an image a class
#[derive(clap::Args)]
#[command(after_help = "Examples:
  texseg segment ortho.tif --model model.json -o classes.tif --preview classes.png
  texseg segment tiles/*.tif --model model.json -o classes.tif --confidence confidence.tif
  texseg segment photos/*.jpg --model model.json -o \"maps/{}.tif\"
  texseg segment ortho.tif --model model.json -o cover.gpkg --min-area 0.5ha --simplify 1
  texseg segment ortho.tif --model model.json -o trial.tif --region 402000,5120000,403000,5121000")]
pub struct Segment {
    #[command(flatten)]
    image: ImageFlags,
    /// A model from texseg train
    #[arg(long, short, value_name = "MODEL", value_hint = FilePath)]
    model: PathBuf,
    /// The classes to write: a GeoTIFF, or polygons if it ends in .gpkg or .geojson. With {} in the name, each
    /// image gets its own map, named after it
    #[arg(long, short, value_name = "CLASSES.tif", value_hint = FilePath)]
    output: PathBuf,
    /// Also write the probability of each pixel's class
    #[arg(long, value_name = "F.tif", value_hint = FilePath)]
    confidence: Option<PathBuf>,
    /// Also write each class's probability, one band each
    #[arg(long, value_name = "F.tif", value_hint = FilePath)]
    probabilities: Option<PathBuf>,
    /// Also write a small picture of the classes
    #[arg(long, value_name = "F.png", value_hint = FilePath)]
    preview: Option<PathBuf>,
    #[command(flatten)]
    region: RegionFlags,
    /// Stop if the saved progress is of other files or options [default: start again; the same job always goes on].
    /// With {} in the output's name, also keep the maps that are finished
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    options: SegmentFlags,
    #[command(flatten)]
    colours: ColourFlags,
    #[command(flatten)]
    polygons: PolygonFlags,
}

impl Segment {
    pub fn run(self, session: &Session) -> Result<()> {
        let (engine, model) = (&session.engine, Model::load(&self.model)?.with_colours(&self.colours.into())?);
        let (options, region, polygons) = (self.options.into(), self.region.into(), self.polygons.into());
        let segment = |(image, mut provenance): (Image, Provenance), (classes, others): batch::Names| {
            let mut segmentation = Segmentation::new(engine, &model, image, options)?;
            segmentation.limit_to(&region, &mut provenance)?;
            let inputs = [&provenance.files[..], std::slice::from_ref(&self.model)].concat();
            let classes = session.claim(&classes, &inputs)?;
            let [confidence, probabilities, preview] =
                others.map(|path| path.map(|path| session.claim(&path, &inputs)).transpose());
            let outputs =
                Outputs { classes, confidence: confidence?, probabilities: probabilities?, preview: preview? };
            segmentation.window_to_polygons(segmentation.area(), outputs, &polygons, &provenance)
        };
        let names = (self.output.clone(), [self.confidence, self.probabilities, self.preview]);
        if batch::is_template(&self.output) {
            return batch::run(session, &self.image.separate_files()?, &names, self.resume, |path, names| {
                let opened = self.image.with_file(path).open(self.resume)?;
                if !opened.0.class_names().is_empty() {
                    return Err(Error::in_file(path, "is a class map, not imagery; leave it out"));
                }
                segment(opened, names)
            });
        }
        let with_advice = |error: Error| match self.image.are_photographs() {
            true => {
                Error::input(message!("{}. For one map of each image, write {}", error.message(), "-o \"maps/{}.tif\""))
            }
            false => error,
        };
        let summary = segment(self.image.open(self.resume).map_err(with_advice)?, names)?;
        let Summary { width, height, .. } = summary;
        session.print(&summary, || {
            format!("Wrote {}, {width} x {height} pixels\n\n{}", self.output.display(), table(&summary))
        })
    }
}

/// An area for a table.
pub fn hectares(area: f64) -> String {
    if area < 1.0 { number(area) } else { format!("{area:.2}") }
}

fn table(summary: &Summary) -> String {
    let head = ["Class", "Code", "Pixels", "Share", "Hectares"];
    let columns = head.len() - usize::from(summary.classes.iter().all(|area| area.hectares.is_none()));
    let total: u64 = summary.classes.iter().map(|area| area.pixels).sum();
    let rows = summary.classes.iter().map(|ClassArea { class, pixels, hectares: area }| {
        let share = percent((total > 0).then(|| *pixels as f64 / total as f64));
        let cells = [class.name.clone(), class.code.to_string(), pixels.to_string(), share];
        cells.into_iter().chain(area.map(hectares)).collect()
    });
    let none =
        (summary.unclassified > 0).then(|| vec!["(no class)".into(), String::new(), summary.unclassified.to_string()]);
    aligned(&head[..columns], rows.chain(none))
}
