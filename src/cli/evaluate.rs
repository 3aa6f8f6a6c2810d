//! `texseg evaluate`.

use std::path::PathBuf;

use super::label_flags::LabelFlags;
use super::session::Session;
use crate::Result;
use crate::evaluate::{Evaluation, ScoredClass, evaluate};
use crate::labels::{ClassRaster, Labels};

/// Past this many classes the confusion matrix outgrows a terminal.
const WIDEST_MATRIX: usize = 20;

/// Score class maps against labels
#[derive(clap::Args)]
#[command(
    mut_arg("labels", |labels| labels.required(true)),
    override_usage = "texseg evaluate <CLASSES>... --labels <LABELS>... [OPTIONS]",
    after_help = "Examples:
  texseg evaluate classes.tif --labels checks.gpkg --field cover
  texseg evaluate maps/*.tif --labels masks/*.png --unlabelled '#9B9B9B' --json"
)]
pub struct Evaluate {
    /// Class rasters, from texseg or any other tool; several are scored as one
    #[arg(required = true, value_name = "CLASSES")]
    maps: Vec<PathBuf>,
    #[command(flatten)]
    labels: LabelFlags,
}

impl Evaluate {
    pub fn run(self, session: &Session) -> Result<()> {
        let maps: Vec<ClassRaster> = self.maps.iter().map(|path| ClassRaster::open(path)).collect::<Result<_>>()?;
        let grids: Vec<_> = maps.iter().map(ClassRaster::info).collect();
        let labels = Labels::open(&self.labels.labels, &grids, &self.labels.options(), &session.engine)?;
        let evaluation = evaluate(&maps, &labels, &session.engine)?;
        session.print(&evaluation, || text(&evaluation))
    }
}

fn text(evaluation: &Evaluation) -> String {
    let Evaluation { accuracy, kappa, mean_iou, pixels, nodata, contested, classes, .. } = evaluation;
    let kappa = kappa.map_or("-".to_owned(), |kappa| format!("{kappa:.3}"));
    let mut text = format!(
        "Accuracy {}, kappa {kappa}, mean IoU {}, on {pixels} pixels\n",
        percent(*accuracy),
        percent(*mean_iou)
    );
    for (count, reason) in [(nodata, "have no class in the map"), (contested, "two classes of labels claim")] {
        if *count > 0 {
            text += &format!("Left out: {count} labelled pixels that {reason}\n");
        }
    }
    let header = ["Class", "Labelled", "Mapped", "Precision", "Recall", "F1", "IoU"].map(String::from).to_vec();
    let rows = classes.iter().map(|scored @ ScoredClass { score, .. }| {
        let shares = [score.precision, score.recall, score.f1, score.iou].map(percent);
        [title(scored), score.labelled.to_string(), score.predicted.to_string()].into_iter().chain(shares).collect()
    });
    text += &format!("\n{}", table(header, rows));
    if classes.len() <= WIDEST_MATRIX {
        let header = ["Labelled \\ mapped".to_owned()]
            .into_iter()
            .chain(classes.iter().map(|scored| scored.class.code.to_string()));
        let rows = classes.iter().zip(evaluation.confusion.rows());
        let rows =
            rows.map(|(scored, row)| [title(scored)].into_iter().chain(row.iter().map(u64::to_string)).collect());
        text += &format!("\n{}", table(header.collect(), rows));
    }
    text
}

fn title(ScoredClass { class, .. }: &ScoredClass) -> String {
    let name = class.name.replace(char::is_control, " ");
    if name == class.code.to_string() { name } else { format!("{} {name}", class.code) }
}

fn percent(share: Option<f64>) -> String {
    share.map_or("-".to_owned(), |share| format!("{:.2}%", 100.0 * share))
}

/// Aligns the first column to the left and the rest to the right.
fn table(header: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = [header].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let rest: String = row.iter().zip(&widths).skip(1).map(|(cell, &width)| format!("  {cell:>width$}")).collect();
        format!("{:<1$}{rest}\n", row[0], widths[0])
    };
    rows.iter().map(line).collect()
}
