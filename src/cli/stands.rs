//! `texseg stands`.

use std::path::PathBuf;

use clap::ValueHint::FilePath;

use super::flags::{ImageFlags, SegmentFlags};
use super::session::Session;
use crate::report::{aligned, one_line};

use crate::stands::{Stand, stands};
use crate::vector::Layer;
use crate::{Model, Result};

/// Give each polygon of a layer a class
#[derive(clap::Args)]
#[command(after_help = "With a model from --preset stands, each polygon is equalized and its windows vote.
With any other, its pixels are classified, and each class's share and hectares are given too.

Examples:
  texseg stands ortho.tif --polygons stands.gpkg --model model.json -o typed.gpkg
  texseg stands ortho.tif --polygons parcels.shp --model model.json -o cover.csv")]
pub struct Stands {
    #[command(flatten)]
    image: ImageFlags,
    /// The polygons
    #[arg(long, value_name = "LAYER", value_hint = FilePath)]
    polygons: PathBuf,
    /// The layer to read, where that file holds several
    #[arg(long, value_name = "NAME")]
    layer: Option<String>,
    /// A model from texseg train
    #[arg(long, short, value_name = "MODEL", value_hint = FilePath)]
    model: PathBuf,
    /// The layer to write, with the attributes that it had and the findings: .geojson, .gpkg or .csv
    #[arg(long, short, value_name = "OUT", value_hint = FilePath)]
    output: PathBuf,
    #[command(flatten)]
    options: SegmentFlags,
}

impl Stands {
    pub fn run(self, session: &Session) -> Result<()> {
        let (model, (image, provenance)) = (Model::load(&self.model)?, self.image.open(false)?);
        let mut layer = Layer::open(&self.polygons, self.layer.as_deref())?;
        layer.check_output(&self.output)?;
        let output = session.claim(&self.output, &[&provenance.files, layer.files(), &[self.model]].concat())?;
        let found = stands(&session.engine, &model, image, &mut layer, self.options.into())?;
        let columns = found.annotate(&mut layer)?;
        layer.write(output)?;

        let mut counts = vec![0; found.classes.len()];
        found.stands.iter().filter_map(Stand::majority).for_each(|class| counts[class] += 1);
        found.warn_of_unclassified(&session.engine);
        session.print(&found, || {
            let rows =
                found.classes.iter().zip(counts).map(|(class, count)| vec![class.name.clone(), count.to_string()]);
            let (output, columns) = (self.output.display(), one_line(&columns.join(", ")));
            format!("Wrote {output}, with the new columns {columns}\n\n{}", aligned(&["Class", "Polygons"], rows))
        })
    }
}
