//! The default model. Training has four steps:
//!
//! 1. `sample` picks labelled pixels as examples, and `scene` picks unlabelled sites all over the images.
//! 2. `extract` measures a candidate's features there.
//! 3. `fit` trains a classifier on them.
//! 4. `validate` cross-validates that by whole shapes, and `select` picks the candidate and the smoothing.
//!
//! The tuned numbers are in `tuning`.

mod bands;
mod basis;
mod candidates;
mod cutmix;
mod extract;
mod fit;
mod lighting;
mod mixup;
mod novelty;
mod patches;
mod priors;
mod retrain;
mod sample;
mod scene;
mod select;
mod self_training;
mod shapes;
mod tuning;
mod validate;

pub use self::retrain::Retrainer;
