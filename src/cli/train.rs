//! `texseg train`.

use std::path::PathBuf;

use serde::Serialize;

use super::flags::{LearningFlags, TextureFlags, TrainingFlags, parse};
use super::session::Session;
use crate::class::Class;
use crate::confusion::Confusion;
use crate::labels::LeftOut;
use crate::model::Smoothing;
use crate::report::{Fact, aligned, one_line, percent};
use crate::train::{ClassifierKind, LabelCounts, TrainOptions, train};
use crate::{Model, OutputFormat, Result};

/// If this share of a class's held-out pixels is taken for one other class, the summary asks for more examples.
const CONFUSED: f64 = 0.1;

/// Learn classes from labelled images, and write a model
#[derive(clap::Args)]
#[command(after_help = "Examples:
  texseg train ortho.tif --labels examples.gpkg --field cover -o model.json
  texseg train drone.tif --labels dead.geojson --background forest --region checked.gpkg -o model.json
  texseg train train/*.jpg --labels train/*.png -o model.json
  texseg train textures/ --preset classic -o model.json")]
pub struct Train {
    /// The model to write
    #[arg(long, short, value_name = "MODEL", value_hint = clap::ValueHint::FilePath)]
    output: PathBuf,
    #[command(flatten)]
    inputs: TrainingFlags,
    #[command(flatten)]
    texture: TextureFlags,
    /// The classifier [default: network, or constraints with that preset]
    #[arg(long, value_enum, ignore_case = true, help_heading = "Learning")]
    classifier: Option<ClassifierKind>,
    #[command(flatten)]
    learning: LearningFlags,
    /// The smoothing that the model stores: none, edges[:N], field[:N], median:N or majority:N [default: auto
    /// chooses; none for the other presets]
    #[arg(long, value_name = "KIND", value_parser = parse::<Smoothing>, help_heading = "Learning")]
    smooth: Option<Smoothing>,
}

#[derive(Serialize)]
struct Trained<'a> {
    model: String,
    classes: Vec<TrainedClass<'a>>,
    left_out: LeftOut,
    smoothing: Smoothing,
    smallest_patch: usize,
    held_out_accuracy: Option<f64>,
    held_out_range: Option<[f64; 2]>,
    held_out_confusion: Option<&'a Confusion>,
    epochs: Option<usize>,
    facts: Vec<Fact>,
}

#[derive(Serialize)]
struct TrainedClass<'a> {
    #[serde(flatten)]
    class: &'a Class,
    pixels: u64,
    examples: usize,
    held_out_accuracy: Option<f64>,
    /// The class that it is most often mistaken for, and the share, if that reaches [`CONFUSED`].
    confused_with: Option<(&'a str, f64)>,
}

impl Train {
    pub fn run(self, session: &Session) -> Result<()> {
        let options = TrainOptions {
            texture: self.texture.into(),
            classifier: self.classifier,
            learning: self.learning.into(),
            smooth: self.smooth,
        };
        options.check()?;
        let set = self.inputs.open(&session.engine)?;
        let output = session.claim_as(OutputFormat::Model, &self.output, set.files())?;
        let LabelCounts { pixels, left_out } = set.count_labels(&session.engine)?;
        let model = train(&session.engine, &set, &options)?;
        model.save(output)?;
        let record = model.record();
        let trained = Trained {
            model: self.output.display().to_string(),
            classes: pixels.into_iter().enumerate().map(|(index, pixels)| class(&model, index, pixels)).collect(),
            left_out,
            smoothing: model.smoothing(),
            smallest_patch: model.smallest_patch(),
            held_out_accuracy: record.held_out.as_ref().and_then(Confusion::accuracy),
            held_out_range: record.held_out_range,
            held_out_confusion: record.held_out.as_ref(),
            epochs: record.curve.as_ref().map(|curve| curve.training.len()),
            facts: model.facts(),
        };
        session.print(&trained, || trained.text(self.inputs.background.is_some()))
    }
}

fn class(model: &Model, index: usize, pixels: u64) -> TrainedClass<'_> {
    let row = model.record().held_out.as_ref().map(|confusion| &confusion.rows()[index]);
    let total = row.map(|row| row.iter().sum::<u64>()).filter(|&total| total > 0);
    let share = |given: usize| row.zip(total).map(|(row, total)| row[given] as f64 / total as f64);
    let others = model.classes().iter().enumerate().filter(|(other, _)| *other != index);
    let worst =
        others.filter_map(|(other, class)| Some((&*class.name, share(other)?))).max_by(|a, b| a.1.total_cmp(&b.1));
    TrainedClass {
        class: &model.classes()[index],
        pixels,
        examples: model.record().examples[index],
        held_out_accuracy: share(index),
        confused_with: worst.filter(|(_, share)| *share >= CONFUSED),
    }
}

impl Trained<'_> {
    fn text(&self, has_background: bool) -> String {
        let head = ["Class", "Code", "Labelled pixels", "Examples", "Held-out accuracy"];
        let columns = head.len() - usize::from(self.held_out_confusion.is_none());
        let rows = self.classes.iter().map(|TrainedClass { class, pixels, examples, held_out_accuracy, .. }| {
            let cells = [class.name.clone(), class.code.to_string(), pixels.to_string(), examples.to_string()];
            cells.into_iter().chain([percent(*held_out_accuracy)]).take(columns).collect()
        });
        let mut lines = vec![aligned(&head[..columns], rows)];
        lines.extend(self.left_out.facts().iter().chain(&self.facts).map(|(label, value)| format!("{label}: {value}")));
        lines.extend(self.held_out_accuracy.zip(self.held_out_range).map(|(share, [low, high])| {
            let [share, low, high] = [share, low, high].map(percent);
            format!("Held-out accuracy: {share} of labelled pixels (95% range: {low} to {high})")
        }));
        lines.push(String::new());
        for TrainedClass { class, confused_with, .. } in &self.classes {
            lines.extend(confused_with.map(|(other, share)| {
                one_line(&format!("{} of {} was taken for {other}: add examples of both.", percent(share), class.name))
            }));
        }
        lines.extend((self.left_out.zero_pixels > 0).then(|| "If 0 is a class, add --unlabelled none.".into()));
        lines.push(format!("Every pixel will get one of these {} classes.", self.classes.len()));
        let advice = "For ground that is none of them, label one more class or add --background NAME.";
        lines.extend((!has_background).then(|| advice.into()));
        lines.push("To find where more examples would help most, run texseg suggest with this model.".into());
        lines.push(format!("Wrote {}", self.model));
        lines.join("\n")
    }
}
