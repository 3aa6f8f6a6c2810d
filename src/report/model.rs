//! A trained model, as a page and as text.

use super::html::{class_label, each, page, section, table, text};
use super::plain::{number, one_line};
use super::{Chart, Fact, Series, confusion, constraints, hinton, summary, tree};
use crate::Model;
use crate::class::Class;
use crate::confusion::Confusion;
use crate::learn::network::Curve;
use crate::learn::{Bayes, Classifier, Knn};

/// The contents of a report on a model. The classifier must be valid for these classes and features.
#[derive(Clone, Debug)]
pub struct ModelReport<'a> {
    /// The page's heading, such as the model's file name.
    pub title: &'a str,
    /// The classifier.
    pub classifier: &'a Classifier,
    /// Its classes.
    pub classes: &'a [Class],
    /// The name of each of its inputs.
    pub features: Vec<String>,
    /// Other facts, such as the window and the smoothing.
    pub facts: Vec<Fact>,
    /// A network's learning curve.
    pub curve: Option<&'a Curve>,
    /// Its confusion matrix. The facts should say which examples it was scored on.
    pub confusion: Option<&'a Confusion>,
}

impl<'a> ModelReport<'a> {
    /// What `texseg inspect` prints or draws.
    pub fn of(model: &'a Model, title: &'a str) -> Self {
        let (record, mut facts) = (model.record(), model.facts());
        let confusion = record.held_out.as_ref().or(record.training.as_ref());
        let scored_on = if record.held_out.is_some() { "held-out labels" } else { "its own training examples" };
        facts.extend(confusion.map(|_| ("Scored on".into(), scored_on.into())));
        let (classifier, classes, features) = (model.classifier(), model.classes(), model.features().names());
        Self { title, classifier, classes, features, facts, curve: record.curve.as_ref(), confusion }
    }

    /// The facts and the classes, one to a line.
    pub fn text(&self) -> String {
        let mut facts = self.all_facts();
        facts.extend(self.classes.iter().map(|class| (format!("Class {}", class.code), class.name.clone())));
        let width = facts.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
        each(facts, |(label, value)| format!("{label:width$}  {}\n", one_line(&value)))
    }

    /// The page.
    pub fn html(&self) -> String {
        let Self { classes, ref features, .. } = *self;
        let legend = each(classes, |class| {
            format!("<span>{} <span class='soft'>code {}</span></span>", class_label(class), class.code)
        });
        let mut body = section("Classes", "", &format!("<div class='legend'>{legend}</div>"));
        body += &each(self.curve, learning_curve);
        body += &each(self.confusion, |confusion| confusion::sections(classes, confusion));
        body += &match self.classifier {
            Classifier::Network(network) => hinton::sections(network, classes, features),
            Classifier::Tree(tree) => tree::sections(tree, classes, features),
            Classifier::Bayes(bayes) => densities(bayes, classes, features),
            Classifier::Knn(knn) => neighbours(knn, classes),
            Classifier::Constraints(constraints) => constraints::sections(constraints, classes, features),
        };
        page(self.title, &self.all_facts(), &body)
    }

    fn all_facts(&self) -> Vec<Fact> {
        let mut facts = summary::facts(self.classifier, self.classes.len(), &self.features);
        facts.extend_from_slice(&self.facts);
        facts.extend(self.confusion.into_iter().flat_map(confusion::figures));
        facts
    }
}

fn learning_curve(curve: &Curve) -> String {
    let series = [("training", &curve.training), ("held out", &curve.held_out)].map(|(name, losses)| Series {
        name: name.into(),
        points: losses.iter().enumerate().map(|(epoch, &loss)| (epoch as f64, loss.into())).collect(),
    });
    let chart = Chart {
        title: "Learning curve".into(),
        across: "epoch".into(),
        up: "loss".into(),
        series: series.into_iter().filter(|series| !series.points.is_empty()).collect(),
        mark: Some((curve.best as f64, "kept".into())),
    };
    chart.section("The weights are those of the marked epoch.")
}

fn neighbours(knn: &Knn, classes: &[Class]) -> String {
    let points = (1..).zip(knn.accuracies()).map(|(k, &share)| (f64::from(k), 100.0 * f64::from(share))).collect();
    let chart = Chart {
        title: "Choosing the number of neighbours".into(),
        across: "neighbours".into(),
        up: "accuracy (%)".into(),
        series: vec![Series { name: "10-fold cross-validation".into(), points }],
        mark: Some((knn.k() as f64, "chosen".into())),
    };
    let kept = |index: u8| knn.classes().iter().filter(|&&class| class == index).count();
    let rows = classes.iter().zip(0..).map(|(class, index)| vec![class_label(class), kept(index).to_string()]);
    chart.section("Windows that overlap were never counted as neighbours.")
        + &section("Examples kept", "", &table("", &["Class", "Examples"], rows))
}

fn densities(bayes: &Bayes, classes: &[Class], features: &[String]) -> String {
    /// The most cells in the table, since browsers become very slow with more.
    const MOST_CELLS: usize = 20_000;
    let (densities, used) = (bayes.densities(), bayes.used_features());
    let head: Vec<String> = ["Feature".into()].into_iter().chain(classes.iter().map(class_label)).collect();
    let examples =
        ["Examples".into()].into_iter().chain(densities.iter().map(|class| class.examples.to_string())).collect();
    let shown = &used[..used.len().min(MOST_CELLS / classes.len())];
    let rows = shown.iter().map(|&feature| {
        let cells = densities.iter().map(|class| {
            format!(
                "{}&nbsp;<span class='soft'>±&nbsp;{}</span>",
                number(class.means[feature]),
                number(class.deviations[feature])
            )
        });
        [text(&features[feature])].into_iter().chain(cells).collect()
    });
    let mut note = "Each class's mean and standard deviation. Its prior is its share of the examples.".to_owned();
    if shown.len() < used.len() {
        note += &format!(" The first {} of {} features are shown.", shown.len(), used.len());
    }
    let mut body = section("Densities", &note, &table("", &head, [examples].into_iter().chain(rows)));
    let ignored: Vec<_> =
        (0..features.len()).filter(|at| used.binary_search(at).is_err()).map(|at| text(&features[at])).collect();
    if !ignored.is_empty() {
        body += &section(
            "Ignored features",
            "Each is constant within some class, so it has no normal density.",
            &ignored.join(", "),
        );
    }
    body
}
