//! Feature sets: what is measured on each matrix.

use serde::{Deserialize, Serialize};

use super::Matrices;

/// One number computed from a symmetric co-occurrence matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    /// The sum of the squared probabilities.
    Energy,
}

/// One entry of a feature set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// Every cell of the lower triangle, over their total.
    Tdf,
    /// One statistic.
    Statistic(Statistic),
}

/// The features of a window, written as on the command line: `tdf`, `csf`, `energy,entropy`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FeatureSet {
    measures: Vec<Measure>,
}

impl FeatureSet {
    /// The triangular distribution alone.
    pub fn tdf() -> Self {
        Self { measures: vec![Measure::Tdf] }
    }

    /// Whether this is the triangular distribution alone.
    pub fn is_tdf(&self) -> bool {
        self.measures == [Measure::Tdf]
    }

    /// The number of features of a window.
    pub fn len(&self, matrices: &Matrices) -> usize {
        let width = |measure: &Measure| if *measure == Measure::Tdf { matrices.cells() } else { 1 };
        matrices.count() * self.measures.iter().map(width).sum::<usize>()
    }
}

impl std::str::FromStr for FeatureSet {
    type Err = crate::Error;

    fn from_str(text: &str) -> crate::Result<Self> {
        match text {
            "tdf" => Ok(Self::tdf()),
            _ => Err(crate::Error::Usage(format!("unknown feature set {text:?}"))),
        }
    }
}

impl TryFrom<String> for FeatureSet {
    type Error = crate::Error;

    fn try_from(text: String) -> crate::Result<Self> {
        text.parse()
    }
}

impl From<FeatureSet> for String {
    fn from(_: FeatureSet) -> Self {
        "tdf".into()
    }
}
