//! The default model's tuned numbers, each with its reason. `docs/method.md` says which scenes they were settled on.

use std::ops::RangeInclusive;

// Sampling.

/// Labels that cover this share of the valid pixels show the classes' real shares, which then need no estimate.
pub const DENSE_COVERAGE: f64 = 0.6;
/// The land-cover model takes one example for every 16 labelled pixels, within this range. Neighbouring pixels share
/// most of their windows, so more would add little.
pub const EXAMPLES: RangeInclusive<usize> = 6144..=32_768;
/// The most examples of the texture model.
pub const TEXTURE_EXAMPLES: usize = 60_000;
/// The most feature values of any model, which bounds the memory.
pub const FEATURE_VALUES: usize = 32 << 20;
/// For classifiers whose cost grows fast with their examples: the most for the model, and for each fold.
pub const SLOW_EXAMPLES: usize = 5000;
pub const SLOW_FOLD_EXAMPLES: usize = 1000;
/// Every class gets about this many examples or more, however rare it is.
pub const LEAST_CLASS_EXAMPLES: f64 = 16.0;
/// A shape is weighted by this power of its pixels, since one large shape shows less variety than many small ones.
pub const SHAPE_POWER: f64 = 0.5;
/// With dense labels a class is weighted by this power of its pixels: its own share would drown a rare class, and equal
/// shares would spend most examples on it. With sparse labels all classes have the same weight.
pub const DENSE_CLASS_POWER: f64 = 0.5;
/// The unlabelled sites that features are standardized on, priors are estimated from, and self-training labels.
pub const SCENE_SITES: usize = 6144;

// Features.

/// The side of a cell in pixels, and of the three windows in cells. Cells of 2 pixels are three times as fast as
/// single pixels, and as accurate unless objects are only a few pixels wide.
pub const USUAL_SCALE: (usize, [usize; 3]) = (2, [1, 5, 15]);
pub const FINE_SCALE: (usize, [usize; 3]) = (1, [1, 3, 9]);
/// Pixels of at least this many metres get the fine scale: roads, ponds and houses are then a pixel or two wide.
pub const COARSE_METRES: f64 = 8.0;
/// So do labels in which one class's mean width in pixels is below the first of these, and another's above the second.
/// Strokes and points are thin whatever they lie on, so only beside wide shapes do thin ones show small objects.
pub const THIN_WIDTH: f64 = 3.0;
pub const WIDE_WIDTH: f64 = 8.0;
/// An image with more bands than this is reduced to at most [`COMPONENTS`] principal components, since each band costs
/// a table look-up. Fewer bands are not: minor components change from one date to the next far more than bands do.
pub const PLAIN_BANDS: usize = 16;
pub const COMPONENTS: usize = 8;
/// Up to this many bands, the network also sees how each further band and its difference vary together. With more
/// bands those inputs would triple the time of training.
pub const JOINT_BANDS: usize = 6;
/// For those components, a band's noise counts as at least this share of its standard deviation. A band that was
/// resampled from coarser pixels would otherwise seem free of noise, and outweigh the rest.
pub const NOISE_FLOOR: f64 = 0.2;
/// The hidden units for each window of the land-cover model.
pub const UNITS: usize = 16;
/// Sparse labels of up to [`FEW_CLASSES`] on a colour image get this many. They are as accurate to 0.2 points, and
/// segment a fifth faster.
pub const FEW_UNITS: usize = 8;
pub const FEW_CLASSES: usize = 12;
/// The least standard deviation that a feature is scaled by, so that the noise of a rare one is not magnified.
pub const DEVIATION_FLOOR: f32 = 0.03;

// Augmentation.

/// The share of the land-cover model's examples that are measured in other light, and the amplitudes of that light's
/// change in all bands and in each. More would blur classes that differ only in brightness.
pub const LIGHTING_SHARE: f32 = 0.5;
/// The same share for full masks. It is lower, because they can teach finer differences of colour.
pub const DENSE_LIGHTING_SHARE: f32 = 0.2;
pub const LIGHTING_GAIN: f64 = 0.1;
pub const LIGHTING_CAST: f64 = 0.03;
/// At the fine scale, the share of sparse examples that are shown as lone pixels in the midst of another example. At
/// the usual scale this would keep narrower roads, but it costs up to a point of error.
pub const LONE_PIXEL_SHARE: f32 = 0.2;
/// The side of CutMix's squares, and the share of the texture model's examples that are measured with them.
pub const CUTMIX_SIDE: usize = 40;
pub const CUTMIX_SHARE: f32 = 0.4;

// Fitting.

/// How the land-cover network is trained on one kind of labels.
#[derive(Clone, Copy, Debug)]
pub struct Hyperparameters {
    /// The examples that are drawn for the final fit. Other fits draw half as many.
    pub draws: usize,
    /// The weight decay for up to [`DECAY_CLASSES`] classes.
    pub decay: f32,
    /// The largest share of another example that mixup blends in.
    pub mixup: f32,
    pub epochs: usize,
    /// What the random first weights are scaled by. Small ones leave less of the seed in the map.
    pub first_weight_scale: f32,
    /// The inverse temperature that calibrates the smoothed probabilities.
    pub sharpening: f32,
}

/// A few outlines are soon overfitted and show no edges, so they get strong decay and mixup.
pub const SPARSE: Hyperparameters =
    Hyperparameters { draws: 4096, decay: 0.015, mixup: 0.45, epochs: 40, first_weight_scale: 0.2, sharpening: 1.25 };
/// Full masks hold more to learn, real edges included.
pub const DENSE: Hyperparameters =
    Hyperparameters { draws: 16_384, decay: 0.001, mixup: 0.0, epochs: 80, first_weight_scale: 0.6, sharpening: 1.0 };
/// With more classes than this, each has less of the loss, so the decay falls with the square of their number.
pub const DECAY_CLASSES: f32 = 5.0;
/// RPROP's first and largest steps. Hundreds of inputs step together, so the papers' steps would overshoot.
pub const FIRST_STEP: f32 = 0.003;
pub const LARGEST_STEP: f32 = 0.02;
/// The texture model's weight decay, and its epochs in the final fit and in each fold.
pub const TEXTURE_DECAY: f32 = 0.003;
pub const TEXTURE_EPOCHS: usize = 100;
pub const TEXTURE_FOLD_EPOCHS: usize = 50;

// Self-training.

/// The labelled examples that the kernel density is taken over. Its cost grows with their number.
pub const ANCHORS: usize = 512;
/// The kernel's squared width in space, in median squared distances from a site to its nearest example.
pub const SPATIAL_BANDWIDTH: f32 = 2.0;
/// Added to each class's density, in units of the usual one, so that far from all examples the network decides alone.
pub const DENSITY_FLOOR: f32 = 0.3;

// Priors.

/// A class's prior is `(share + floor / classes) ^ power`. The floor keeps a rare class from vanishing.
#[derive(Clone, Copy, Debug)]
pub struct PriorRule {
    pub floor: f32,
    pub power: f32,
}

/// Estimated shares are rough, so they get a high floor. The power is above 1 because smoothing weakens a prior.
pub const SPARSE_PRIORS: PriorRule = PriorRule { floor: 0.5, power: 1.4 };
/// Where commoner classes have more shapes, the network already favours them, and the full priors would count their
/// shares twice. The power then falls to the first of these, which it reaches when the classes' numbers of shapes grow
/// with the second as a power of their floored shares.
pub const LEAST_PRIOR_POWER: f32 = 0.5;
pub const SHAPES_EXPONENT: f32 = 0.5;
/// Known shares give the fewest errors as they are, and need a floor only for thin objects.
pub const DENSE_PRIORS: PriorRule = PriorRule { floor: 0.1, power: 1.0 };

// Novelty.

/// Added to the examples' variance along each axis, since a few outlines show less variety than their classes have.
pub const NOVELTY_RIDGE: f64 = 0.3;
/// The least usual distance for each direction, so that examples that are all alike do not make everything else novel.
pub const LEAST_USUAL_DISTANCE: f32 = 0.5;
/// A window is as likely novel as not at this multiple of the distance that nine examples in ten lie within. Other
/// scenes mostly lie beyond it, and the training scene within.
pub const EVEN_ODDS_DISTANCE: f32 = 2.2;
/// The log odds of novelty grow by this for each further multiple.
pub const NOVELTY_SLOPE: f32 = 3.0;

// Selecting.

/// The usual reach of edge-aware smoothing in cells. A longer one is slower and no more accurate.
pub const USUAL_REACH: usize = 15;
/// The reach in cells that is tried too, for thin objects.
pub const SHORT_REACH: usize = 3;
/// A class of a full mask whose mean width is under this many cells would be worn away by the usual reach.
pub const THIN_OBJECT: f64 = 6.0;
/// With fewer labelled pixels than this there are four folds and not two, so that each one learns from most labels.
pub const SCARCE_PIXELS: u64 = 100_000;
/// Held-out labels cannot show that brightness and colour fail in other light, and outlines keep away from the edges
/// where smoothing matters. A choice that departs from the safe one must therefore win by this much macro F1.
pub const CLEAR_MARGIN: f64 = 0.04;
/// Below this macro F1, texture alone makes no usable map, and so colour needs no margin over it.
pub const USABLE_F1: f64 = 0.9;
/// Scores that are closer than this are a tie.
pub const TIE: f64 = 0.002;
