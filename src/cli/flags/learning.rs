//! The flags that say how classifiers learn.

use super::parse;
use crate::train::{Hidden, Learning, Metric};

#[derive(clap::Args)]
#[command(next_help_heading = "Learning")]
pub struct LearningFlags {
    /// A network's hidden units, or cv to choose 3 to 10 by cross-validation
    #[arg(long, value_name = "N|cv", value_parser = parse::<Hidden>)]
    hidden: Option<Hidden>,
    /// What the search for a decision tree minimizes
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    metric: Metric,
    /// Prune a decision tree by minimum description length
    #[arg(long)]
    prune: bool,
    /// The seed of every random choice
    #[arg(long, value_name = "N", default_value_t)]
    seed: u64,
}

impl From<LearningFlags> for Learning {
    fn from(LearningFlags { hidden, metric, prune, seed }: LearningFlags) -> Self {
        Self { hidden, metric, prune, seed }
    }
}
