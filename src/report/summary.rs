//! A few facts that summarize a classifier.

use super::Fact;
use super::plain::percent;
use crate::learn::tree::Node;
use crate::learn::{Classifier, Constraints, Tree};
use crate::network::{Activation, Network};

/// What kind of classifier it is, and how large.
pub fn facts(classifier: &Classifier, classes: usize, features: &[String]) -> Vec<Fact> {
    let (name, details) = match classifier {
        Classifier::Network(network) => ("network", of_network(network)),
        Classifier::Tree(tree) => ("decision tree", of_tree(tree, features)),
        Classifier::Bayes(bayes) => ("naive Bayes", vec![("Features used", bayes.used_features().len().to_string())]),
        Classifier::Knn(knn) => {
            let details = vec![
                ("Neighbours", knn.k().to_string()),
                ("Examples kept", knn.classes().len().to_string()),
                ("Standardized", if knn.standardized() { "yes" } else { "no" }.into()),
                ("Cross-validated accuracy", percent(knn.accuracies().get(knn.k() - 1).map(|&share| share.into()))),
            ];
            ("nearest neighbours", details)
        }
        Classifier::Constraints(constraints) => ("constraint motion", of_constraints(constraints, classes)),
    };
    let common = [("Classifier", name.into()), ("Features", features.len().to_string())];
    common.into_iter().chain(details).map(|(label, value)| (label.into(), value)).collect()
}

fn of_network(network: &Network) -> Vec<(&'static str, String)> {
    let shape = &network.shape;
    let layers = [shape.inputs(), shape.hidden(), shape.outputs].into_iter();
    let units = match shape.activation {
        Activation::Sigmoid => "sigmoid",
        Activation::Relu => "ReLU, softmax",
    };
    vec![
        ("Layers", layers.map(|size| size.to_string()).collect::<Vec<_>>().join("-")),
        ("Units", units.into()),
        ("Weights", network.weights.len().to_string()),
    ]
}

fn of_tree(tree: &Tree, features: &[String]) -> Vec<(&'static str, String)> {
    let (mut examples, mut tests, depths) = (0.0, 0.0, tree.depths());
    for (node, &depth) in tree.nodes().iter().zip(&depths) {
        if let Node::Leaf(counts) = node {
            let count: f64 = counts.iter().map(|&(_, count)| f64::from(count)).sum();
            (examples, tests) = (examples + count, tests + count * depth as f64);
        }
    }
    let mut facts = vec![
        ("Leaves", depths.len().div_ceil(2).to_string()),
        ("Depth", depths[depths.len() - 1].to_string()),
        ("Expected tests", format!("{:.2}", tests / examples)),
    ];
    if let Node::Test { feature, .. } = tree.nodes()[0] {
        facts.push(("First test", features[feature as usize].clone()));
    }
    facts
}

fn of_constraints(constraints: &Constraints, classes: usize) -> Vec<(&'static str, String)> {
    let processors: Vec<_> = (0..classes).flat_map(|class| constraints.of_class(class)).collect();
    let held = processors.iter().flatten().flat_map(|constraint| constraint.bits).flatten().count();
    vec![
        ("Processors", processors.len().to_string()),
        ("Constraints per processor", format!("{:.1}", held as f64 / processors.len() as f64)),
    ]
}
