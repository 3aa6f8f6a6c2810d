//! The HTML pages and the text summaries.

use clap::ValueEnum;
use texseg::Class;
use texseg::evaluate::Confusion;
use texseg::learn::network::Curve;
use texseg::learn::tree::Node;
use texseg::learn::{Classifier, ClassifierKind};
use texseg::network::{Activation, Dense, Network, Shape};
use texseg::report::{Chart, ModelReport, Series, charts_page, comparison_page, comparison_text, evaluation_page};

use crate::learners::{clouds, damaged_but_valid, fit};
use crate::learners_compare::compared;

const MARKUP: &str = "<b a='\"'>&lt;é";

fn classes(names: &[&str]) -> Vec<Class> {
    (1..).zip(names).map(|(code, &name)| Class { code, name: name.into(), colour: [10, 120, 200] }).collect()
}

fn report<'a>(classifier: &'a Classifier, classes: &'a [Class], features: &'a [String]) -> ModelReport<'a> {
    ModelReport {
        title: MARKUP,
        classifier,
        classes,
        features: features.to_vec(),
        facts: Vec::new(),
        curve: None,
        confusion: None,
    }
}

/// Checks that the body is well formed and made of our own elements, and returns its pieces of text.
pub fn texts(page: &str) -> Vec<String> {
    let body = page[page.find("<body>").unwrap()..page.rfind("</html>").unwrap()].replace("&nbsp;", " ");
    let body = body.replace("<details open>", "<details>");
    let document = roxmltree::Document::parse(&body).unwrap();
    assert!(!page.contains(MARKUP) && !page.contains("NaN") && !page.contains("://"));
    for node in document.descendants() {
        assert!(!["b", "script", "img", "link"].contains(&node.tag_name().name()));
        if let Some(target) = node.attribute("href") {
            assert_eq!(body.matches(&format!("id='{}'", &target[1..])).count(), 1, "{target}");
        }
    }
    document.descendants().filter(|node| node.is_text()).filter_map(|node| node.text()).map(String::from).collect()
}

pub fn holds(texts: &[String], text: &str) -> bool {
    texts.iter().any(|piece| piece == text)
}

#[test]
fn every_classifier_has_a_page_on_which_names_stay_text() {
    let (lesson, classes) = (clouds(90, 3, 3, 0.6, 0), classes(&[MARKUP, "pine", "two\nlines"]));
    let features = [MARKUP.into(), format!("{MARKUP}_1_0_d1"), "energy_d1_a0".into()];
    let (curve, confusion) =
        (Curve { training: vec![0.9, 0.4], held_out: vec![], best: 1 }, Confusion::of_pairs(3, [(0, 1)]));
    let headings = ["Output layer", "Tree", "Densities", "Examples kept", "Constraints"];
    for (&kind, heading) in ClassifierKind::value_variants().iter().zip(headings) {
        let (classifier, facts) = (fit(kind, &lesson), [(MARKUP.into(), MARKUP.into())]);
        let plain = report(&classifier, &classes, &features);
        let report = ModelReport { facts: facts.to_vec(), curve: Some(&curve), confusion: Some(&confusion), ..plain };
        let texts = texts(&report.html());
        assert!(
            [MARKUP, heading, "Learning curve", "Confusion matrix"].iter().all(|text| holds(&texts, text)),
            "{kind}"
        );
        assert!(report.text().lines().any(|line| line.starts_with("Class 3") && line.ends_with("two lines")));
    }
}

#[test]
fn a_damaged_model_that_loads_can_be_reported() {
    let (lesson, classes, features) = (clouds(30, 2, 2, 0.9, 0), classes(&["a", "b"]), ["x".into(), "y".into()]);
    for &kind in ClassifierKind::value_variants() {
        for classifier in damaged_but_valid(kind, &lesson, 100) {
            let report = report(&classifier, &classes, &features);
            assert!(holds(&texts(&report.html()), "Classes") && report.text().starts_with("Classifier"));
        }
    }
}

#[test]
fn a_large_tree_is_drawn_in_linked_parts_with_every_leaf() {
    let classifier = fit(ClassifierKind::Tree, &clouds(1500, 2, 2, 9.0, 0));
    let Classifier::Tree(tree) = &classifier else { panic!("the wrong kind") };
    let page = report(&classifier, &classes(&["oak", "ash"]), &["x".into(), "y".into()]).html();
    let tests = tree.nodes().iter().filter(|node| matches!(node, Node::Test { .. })).count();
    assert_eq!(texts(&page).iter().filter(|text| text.starts_with('≤')).count(), tests);
    // Each end has a tooltip: the leaves, and the links to other parts.
    let links = page.matches("href='#part").count();
    assert!(links > 10);
    assert_eq!(page.matches("<g><title>").count(), tests + 1 + links);
}

#[test]
fn a_hinton_diagram_has_a_square_for_each_weight_and_names_its_matrices() {
    let names = ["tdf_0_0_d1_a45", "tdf_1_0_d1_a45", "tdf_1_1_d1_a45", "grey_0", "grey_1"];
    let features = Vec::from_iter([4, 12].iter().flat_map(|window| names.map(|name| format!("{name}_w{window}"))));
    let shape = Shape { first: vec![Dense { inputs: 5, units: 3 }; 2], outputs: 2, activation: Activation::Relu };
    let mut weights = vec![0.5; shape.weight_count()];
    weights[1] = -2.0;
    let classifier = Classifier::Network(Network { shape, weights });
    let page = report(&classifier, &classes(&["a", "b"]), &features).html();
    let squares = |sign| -> usize {
        page.split(sign).skip(1).map(|path| path[..path.find('>').unwrap()].matches('M').count()).sum()
    };
    assert_eq!((squares("class='minus'"), squares("class='plus'")), (1, 2 * 3 * 5 - 1 + 2 * 7));
    let texts = texts(&page);
    assert!(["d1 a45 w4", "d1 a45 w12", "tdf_1_0_d1_a45_w4 ", "Output layer"].iter().all(|text| holds(&texts, text)));
}

#[test]
fn a_comparison_shows_its_figures_on_the_page_and_in_text() {
    let sets = [(MARKUP, clouds(60, 3, 2, 0.05, 0)), ("csf", clouds(60, 2, 2, 3.0, 0))];
    let comparison = compared(&sets, &[ClassifierKind::Tree, ClassifierKind::Bayes]).unwrap();
    let (texts, text) =
        (texts(&comparison_page(MARKUP, &classes(&[MARKUP, "b"]), &comparison)), comparison_text(&comparison));
    let last = format!("{:.1}%", 100.0 * comparison.results[3].accuracy);
    assert!(
        [MARKUP, &last, "interaction", "< 0.0001"].iter().all(|figure| holds(&texts, figure) && text.contains(figure))
    );
}

#[test]
fn undefined_figures_and_flat_or_empty_curves_are_drawn() {
    let evaluation = texts(&evaluation_page(MARKUP, &classes(&[MARKUP, "b"]), &Confusion::of_pairs(2, [(0, 0)]), &[]));
    assert!(holds(&evaluation, "100.0%") && holds(&evaluation, "–"));
    let series = [vec![], vec![(1.0, 2.0)], vec![(0.0, f64::NAN), (1.0, 2.0)]]
        .map(|points| Series { name: MARKUP.into(), points });
    let charts = series.map(|series| Chart { title: MARKUP.into(), series: vec![series], ..Chart::default() });
    assert_eq!(texts(&charts_page(MARKUP, &charts)).iter().filter(|text| *text == MARKUP).count(), 7);
}
