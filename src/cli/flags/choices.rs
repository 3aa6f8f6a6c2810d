//! The words that choose a variant of one of the library's enums, with their lines in `--help`.

use clap::builder::PossibleValue;

use crate::Device;
use crate::texture::{Pairs, Preset, Quantizer};
use crate::train::{ClassifierKind, Metric};

macro_rules! choices {
    ($type:ty { $($variant:ident = $word:literal: $help:literal,)* }) => {
        impl clap::ValueEnum for $type {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),*]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(match self {
                    $(Self::$variant => PossibleValue::new($word).help($help)),*
                })
            }
        }
    };
}

choices!(Device {
    Auto = "auto": "A graphics card if the job is long enough to gain from it, and otherwise the CPU",
    Cpu = "cpu": "The CPU",
    Gpu = "gpu": "The best graphics adapter, even a software one",
});

choices!(Preset {
    Auto = "auto": "Features, windows and smoothing are chosen on held-out labels",
    Classic = "classic": "Utgoff's segmenter: 32-pixel windows, each equalized to 8 levels, at four angles",
    Stands = "stands": "Utgoff's forest stands: 60-pixel windows of polygons equalized to 9 levels, angles pooled",
    Constraints = "constraints": "Sullins's learner: 26 statistics of 16-pixel windows",
});

choices!(Quantizer {
    Window = "window": "Equalize the histogram of each window",
    Margin = "margin": "Equalize each window together with 10 more pixels on every side",
    Polygon = "polygon": "Equalize the polygon that the window lies in, or the whole image if there is none",
    Image = "image": "Equalize the whole image being read",
    Training = "training": "Equalize the training pixels",
    Isodata = "isodata": "Cluster the training pixels' values by k-means",
    Local = "local": "Subtract the local mean and divide by the local standard deviation",
    Linear = "linear": "Equal steps over --range",
    None = "none": "Use the pixel values as the levels",
});

choices!(Pairs {
    Inside = "inside": "Pairs with both pixels inside the window, as in the standard GLCM",
    Anchored = "anchored": "The same pairs for every position in the window, so some cross its edge; faster for networks",
});

choices!(ClassifierKind {
    Network = "network": "A neural network trained by RPROP",
    Tree = "tree": "A decision tree, by direct metric tree induction",
    Bayes = "bayes": "Gaussian naive Bayes",
    Knn = "knn": "k nearest neighbours",
    Constraints = "constraints": "Sullins's constraint motion",
});

choices!(Metric {
    Tests = "tests": "The expected number of tests to classify an example",
    Leaves = "leaves": "The number of leaves",
    Length = "length": "The description length in bits",
});
