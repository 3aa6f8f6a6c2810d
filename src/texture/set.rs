//! Feature sets: what is measured on each GLCM.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{ANGLES, FirstOrder, GlcmSpec, Statistic};
use crate::{Error, Result};

/// What a feature set measures on every matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// The triangular distribution of Utgoff et al.: every cell of the GLCM's lower triangle, divided by their total.
    Tdf,
    /// One statistic.
    Statistic(Statistic),
}

/// What one feature measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// The share of the pairs whose levels are these, the higher first.
    Cell(usize, usize),
    /// A statistic of a matrix.
    Statistic(Statistic),
    /// A statistic of the window's levels.
    FirstOrder(FirstOrder),
}

/// One feature of a window. It prints as its name: `energy_d1_a45`, `tdf_3_0_d2`, `window-mean`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Feature {
    /// What it measures.
    pub quantity: Quantity,
    /// The distance of its matrix. A first-order feature has none.
    pub distance: Option<usize>,
    /// The angle of its matrix in degrees, unless angles are pooled or averaged.
    pub angle: Option<u16>,
}

impl fmt::Display for Feature {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.quantity {
            Quantity::Cell(high, low) => write!(formatter, "tdf_{high}_{low}"),
            Quantity::Statistic(statistic) => formatter.write_str(statistic.name()),
            Quantity::FirstOrder(statistic) => formatter.write_str(statistic.name()),
        }?;
        self.distance.map_or(Ok(()), |distance| write!(formatter, "_d{distance}"))?;
        self.angle.map_or(Ok(()), |angle| write!(formatter, "_a{angle}"))
    }
}

/// The features of a window, written as on the command line: `tdf`, `csf`, `energy,entropy`.
///
/// First-order features come first. The rest are ordered by distance, then by angle, then as they were named.
/// What is named twice is measured once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FeatureSet {
    first_order: Vec<FirstOrder>,
    measures: Vec<Measure>,
}

/// The sets that have a name, with the names that each stands for.
fn named_sets() -> [(&'static str, Vec<&'static str>); 3] {
    let haralick = Statistic::ALL.into_iter().filter(|&statistic| statistic != Statistic::Mean);
    [
        ("csf", vec!["energy", "inertia", "correlation", "entropy"]),
        ("haralick", haralick.map(Statistic::name).collect()),
        ("sullins", vec!["window-mean", "window-variance", "energy", "inertia", "correlation"]),
    ]
}

impl FeatureSet {
    /// The triangular distribution alone.
    pub fn tdf() -> Self {
        Self { first_order: Vec::new(), measures: vec![Measure::Tdf] }
    }

    /// Whether this is the triangular distribution alone.
    pub(crate) fn is_tdf(&self) -> bool {
        *self == Self::tdf()
    }

    /// The distances that go with it unless others are asked for: `sullins` has its own.
    pub(crate) fn usual_distances(&self) -> Option<Vec<usize>> {
        (self.to_string() == "sullins").then(|| vec![1, 2])
    }

    /// What is measured once on a window's levels.
    pub fn first_order(&self) -> &[FirstOrder] {
        &self.first_order
    }

    /// What is measured on each matrix.
    pub fn measures(&self) -> &[Measure] {
        &self.measures
    }

    /// The number of features of each matrix.
    pub(crate) fn per_matrix(&self, matrices: &GlcmSpec) -> usize {
        self.measures.iter().map(|&measure| if measure == Measure::Tdf { matrices.cells() } else { 1 }).sum()
    }

    /// The number of features of a window.
    pub fn len(&self, matrices: &GlcmSpec) -> usize {
        self.first_order.len() + matrices.count() * self.per_matrix(matrices)
    }

    /// The number of features of a window, with each one averaged over the angles.
    pub(crate) fn averaged_len(&self, matrices: &GlcmSpec) -> usize {
        self.first_order.len() + matrices.distances.len() * self.per_matrix(matrices)
    }

    /// The features of a window in order. With `average`, each is the mean over the angles.
    pub fn features(&self, matrices: &GlcmSpec, average: bool) -> Vec<Feature> {
        let angles = if matrices.pooled || average { vec![None] } else { ANGLES.map(|angle| Some(angle.0)).to_vec() };
        let quantities = self.quantities(matrices.levels);
        let first_order = |&first| Feature { quantity: Quantity::FirstOrder(first), distance: None, angle: None };
        let mut features: Vec<Feature> = self.first_order.iter().map(first_order).collect();
        for &distance in &matrices.distances {
            for &angle in &angles {
                features.extend(quantities.iter().map(|&quantity| Feature {
                    quantity,
                    distance: Some(distance),
                    angle,
                }));
            }
        }
        features
    }

    /// The names of [`features`](Self::features).
    pub fn names(&self, matrices: &GlcmSpec, average: bool) -> Vec<String> {
        self.features(matrices, average).iter().map(Feature::to_string).collect()
    }

    fn quantities(&self, levels: usize) -> Vec<Quantity> {
        let cells = || (0..levels).flat_map(|high| (0..=high).map(move |low| Quantity::Cell(high, low)));
        let of_measure = |measure: &Measure| match *measure {
            Measure::Tdf => cells().collect(),
            Measure::Statistic(statistic) => vec![Quantity::Statistic(statistic)],
        };
        self.measures.iter().flat_map(of_measure).collect()
    }

    fn add(&mut self, name: &str) -> Result<()> {
        if let Some((_, members)) = named_sets().into_iter().find(|(set, _)| *set == name) {
            return members.into_iter().try_for_each(|member| self.add(member));
        }
        if let Some(first) = FirstOrder::ALL.into_iter().find(|first| first.name() == name) {
            push_once(&mut self.first_order, first);
        } else if name == "tdf" {
            push_once(&mut self.measures, Measure::Tdf);
        } else {
            let statistic = Statistic::named(name).ok_or_else(|| unknown(name))?;
            push_once(&mut self.measures, Measure::Statistic(statistic));
        }
        Ok(())
    }
}

fn push_once<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

fn unknown(name: &str) -> Error {
    let sets = named_sets().map(|(set, _)| set).join(", ");
    let statistics = Statistic::ALL.map(Statistic::name).join(", ");
    let first_order = FirstOrder::ALL.map(FirstOrder::name).join(", ");
    Error::usage(format!(
        "there is no feature named {name:?}. Separate names with commas. \
         The sets are tdf, {sets}; the statistics are {statistics}, {first_order}"
    ))
}

impl std::str::FromStr for FeatureSet {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut set = Self { first_order: Vec::new(), measures: Vec::new() };
        text.split(',').try_for_each(|name| set.add(&name.trim().to_ascii_lowercase().replace('_', "-")))?;
        Ok(set)
    }
}

impl fmt::Display for FeatureSet {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let measure_name = |measure: &Measure| match measure {
            Measure::Tdf => "tdf",
            Measure::Statistic(statistic) => statistic.name(),
        };
        let first_order = self.first_order.iter().map(|first| first.name());
        let names: Vec<&str> = first_order.chain(self.measures.iter().map(measure_name)).collect();
        match named_sets().into_iter().find(|(_, members)| *members == names) {
            Some((set, _)) => formatter.pad(set),
            None => formatter.pad(&names.join(",")),
        }
    }
}

impl TryFrom<String> for FeatureSet {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<FeatureSet> for String {
    fn from(set: FeatureSet) -> Self {
        set.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::texture::Pairs;

    fn matrices(distances: &[usize], pooled: bool) -> GlcmSpec {
        GlcmSpec { window: 32, levels: 8, distances: distances.to_vec(), pooled, pairs: Pairs::Inside }
    }

    fn set(text: &str) -> FeatureSet {
        text.parse().unwrap()
    }

    #[test]
    fn the_named_sets_have_the_papers_sizes() {
        for (name, matrices, count) in [
            ("tdf", matrices(&[1], false), 144),
            ("csf", matrices(&[1], false), 16),
            ("haralick", matrices(&[1], true), 16),
            ("sullins", matrices(&set("sullins").usual_distances().unwrap(), false), 26),
        ] {
            assert_eq!(set(name).len(&matrices), count);
            assert_eq!(set(name).names(&matrices, false).len(), count);
            assert_eq!(set(name).names(&matrices, true).len(), set(name).averaged_len(&matrices));
            assert_eq!(set(name).to_string(), name);
        }
    }

    #[test]
    fn names_run_by_distance_then_angle_then_measure() {
        let names = set("entropy,window-mean,tdf").names(&matrices(&[1, 3], false), false);
        assert_eq!(names[..5], ["window-mean", "entropy_d1_a0", "tdf_0_0_d1_a0", "tdf_1_0_d1_a0", "tdf_1_1_d1_a0"]);
        assert_eq!(names[38], "entropy_d1_a45");
        assert_eq!(names.last().unwrap(), "tdf_7_7_d3_a135");
        assert_eq!(set("idm").names(&matrices(&[1, 3], false), true), ["homogeneity_d1", "homogeneity_d3"]);
    }

    #[test]
    fn spellings_and_repeats_give_one_set() {
        assert_eq!(set("ASM, contrast,correlation,entropy,csf"), set("csf"));
        assert_eq!(set("Sum_Average,tdf").to_string(), "sum-average,tdf");
    }

    #[test]
    fn an_unknown_name_is_named_beside_the_choices() {
        for text in ["energy,entrpy", "", "tdf,"] {
            let message = text.parse::<FeatureSet>().unwrap_err().to_string();
            assert!(message.contains(&format!("{:?}", text.rsplit(',').next().unwrap())), "{message}");
            assert!(message.contains("haralick") && message.contains("cluster-shade"), "{message}");
        }
    }
}
