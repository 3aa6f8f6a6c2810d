//! Haralick's statistics of a GLCM, and first-order statistics of a window.

/// One number computed from a symmetric co-occurrence matrix `P(i, j)` that sums to 1.
///
/// Levels count from 0 and entropies are in nats. `m` is the [mean](Self::Mean).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    /// The sum of `P²`, or angular second moment.
    Energy,
    /// The mean of `(i - j)²`, or contrast.
    Inertia,
    /// The correlation of `i` with `j`. It is 1 where only one level occurs.
    Correlation,
    /// The variance of `i`.
    Variance,
    /// The mean of `1 / (1 + (i - j)²)`, or inverse difference moment.
    Homogeneity,
    /// The mean of `i + j`.
    SumAverage,
    /// The variance of `i + j`.
    SumVariance,
    /// The entropy of `i + j`.
    SumEntropy,
    /// The entropy of `(i, j)`.
    Entropy,
    /// The variance of `|i - j|`.
    DifferenceVariance,
    /// The entropy of `|i - j|`.
    DifferenceEntropy,
    /// Minus the mutual information of `i` and `j`, over the entropy of `i`. It is 0 where only one level occurs.
    Information1,
    /// `sqrt(1 - exp(-2 * mutual information))`.
    Information2,
    /// The mean of `|i - j|`.
    Dissimilarity,
    /// The mean of `(i + j - 2m)³`.
    ClusterShade,
    /// The mean of `(i + j - 2m)⁴`.
    ClusterProminence,
    /// The mean of `i`.
    Mean,
}

impl Statistic {
    /// Haralick's first 13 in his order, then the rest of the `haralick` set, then the mean.
    pub const ALL: [Self; 17] = [
        Self::Energy,
        Self::Inertia,
        Self::Correlation,
        Self::Variance,
        Self::Homogeneity,
        Self::SumAverage,
        Self::SumVariance,
        Self::SumEntropy,
        Self::Entropy,
        Self::DifferenceVariance,
        Self::DifferenceEntropy,
        Self::Information1,
        Self::Information2,
        Self::Dissimilarity,
        Self::ClusterShade,
        Self::ClusterProminence,
        Self::Mean,
    ];

    /// Its name in a feature set and in a band's name.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Energy => "energy",
            Self::Inertia => "inertia",
            Self::Correlation => "correlation",
            Self::Variance => "variance",
            Self::Homogeneity => "homogeneity",
            Self::SumAverage => "sum-average",
            Self::SumVariance => "sum-variance",
            Self::SumEntropy => "sum-entropy",
            Self::Entropy => "entropy",
            Self::DifferenceVariance => "difference-variance",
            Self::DifferenceEntropy => "difference-entropy",
            Self::Information1 => "imc1",
            Self::Information2 => "imc2",
            Self::Dissimilarity => "dissimilarity",
            Self::ClusterShade => "cluster-shade",
            Self::ClusterProminence => "cluster-prominence",
            Self::Mean => "mean",
        }
    }

    /// The statistic that has this name, or is also known by it.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "asm" => Some(Self::Energy),
            "contrast" => Some(Self::Inertia),
            "idm" => Some(Self::Homogeneity),
            _ => Self::ALL.into_iter().find(|statistic| statistic.name() == name),
        }
    }
}

/// One number computed from the levels of a window's valid pixels, whatever their arrangement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FirstOrder {
    /// Their mean.
    Mean,
    /// Their variance, as a population.
    Variance,
}

impl FirstOrder {
    /// Both of them.
    pub const ALL: [Self; 2] = [Self::Mean, Self::Variance];

    /// Its name in a feature set and in a band's name.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Mean => "window-mean",
            Self::Variance => "window-variance",
        }
    }
}
