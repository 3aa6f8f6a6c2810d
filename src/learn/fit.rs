//! Training a classifier of any kind.

use super::network::{self, Curve, NetworkOptions};
use super::{Bayes, Classifier, ClassifierKind, Constraints, Examples, Knn, Options, Tree};
use crate::compute::Backend;
use crate::{Engine, Result};

/// Trains a classifier. Only a network uses `backend`, and only a network has a learning curve.
pub fn fit(
    engine: &Engine,
    backend: &dyn Backend,
    examples: &Examples,
    options: &Options,
) -> Result<(Classifier, Option<Curve>)> {
    examples.check()?;
    engine.advance(0)?;
    let classifier = match options.kind {
        ClassifierKind::Network => {
            let options = NetworkOptions { hidden: options.hidden, seed: options.seed, cells: options.all_cells() };
            let (network, curve) = network::fit(backend, examples, &options, engine)?;
            return Ok((Classifier::Network(network), Some(curve)));
        }
        ClassifierKind::Tree => Classifier::Tree(Tree::fit(engine, examples, options)?),
        ClassifierKind::Bayes => Classifier::Bayes(Bayes::fit(examples)),
        ClassifierKind::Knn => Classifier::Knn(Knn::fit(engine, examples, options)?),
        ClassifierKind::Constraints => Classifier::Constraints(Constraints::fit(engine, examples, options)?),
    };
    Ok((classifier, None))
}
