//! `texseg inspect`.

use std::path::PathBuf;

use super::session::Session;
use crate::report::ModelReport;
use crate::{Model, OutputFormat, Result};

/// Describe a model, and draw what it learnt
#[derive(clap::Args)]
#[command(after_help = "Examples:
  texseg inspect model.json
  texseg inspect model.json --report model.html")]
pub struct Inspect {
    /// A model from texseg train
    #[arg(value_name = "MODEL", value_hint = clap::ValueHint::FilePath)]
    model: PathBuf,
    /// Also write one HTML page with its weights, tree or constraints, its learning curve and its confusions
    #[arg(long, value_name = "F.html", value_hint = clap::ValueHint::FilePath)]
    report: Option<PathBuf>,
}

impl Inspect {
    pub fn run(self, session: &Session) -> Result<()> {
        let model = Model::load(&self.model)?;
        let title = self.model.file_name().unwrap_or_default().to_string_lossy();
        let report = ModelReport::of(&model, &title);
        if let Some(path) = &self.report {
            session.claim_as(OutputFormat::Html, path, std::slice::from_ref(&self.model))?.write(report.html())?;
        }
        let json = serde_json::json!({
            "classifier": model.classifier().kind(),
            "classes": model.classes(),
            "input": model.input(),
            "features": report.features,
            "smoothing": model.smoothing(),
            "facts": report.facts,
            "confusion": report.confusion,
        });
        session.print(&json, || report.text())
    }
}
