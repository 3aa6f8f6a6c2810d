//! How a class map is smoothed.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::compute::{
    EdgeAware, EdgeRound, Filter, FilterKind, GridSmoothing, GuideBand, Layers, MeanFieldPass, Plan, Scorer,
};
use crate::limits::within;
use crate::message::{message, option};
use crate::{Error, Result, limits};

/// How a class map is smoothed, written as on the command line: `none`, `edges:30`, `field:49`, `median:25`,
/// `majority:25`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Smoothing {
    /// Not at all.
    #[default]
    None,
    /// The median class code in a window of this side.
    Median(usize),
    /// The commonest class in a window of this side.
    Majority(usize),
    /// A coarse-to-fine mean-field CRF whose widest window has about this side.
    Field(usize),
    /// An edge-aware filter, which stops at the image's edges and reaches at most about this many pixels each way.
    Edges(usize),
}

/// What a model stores for [`Smoothing::Edges`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct EdgeGuide {
    /// How each band adds to the image that shows the edges.
    pub bands: Vec<GuideBand>,
    /// The power of the smoothed probabilities that makes them a calibrated confidence.
    pub sharpening: f32,
}

impl EdgeGuide {
    /// Whether it is in range for kernels that get this many bands.
    pub fn fits(&self, bands: usize) -> bool {
        let in_range = |band: &GuideBand| band.weights.iter().chain([&band.centre]).all(|value| value.abs() <= 1e6);
        self.bands.len() == bands && self.bands.iter().all(in_range) && (0.1..=10.0).contains(&self.sharpening)
    }

    /// The filter whose strides double until they would add up to more than `reach` cells.
    fn filter(&self, reach: usize) -> EdgeAware {
        // Each round halves the guide's noise, so the next can be twice as sensitive to differences.
        let round = |stride: usize| EdgeRound { stride, sensitivity: stride as f32 / 2.0 };
        let rounds = (0..(reach + 1).ilog2().max(1)).map(|power| round(1 << power)).collect();
        EdgeAware { rounds, guide: self.bands.clone(), sharpening: self.sharpening }
    }
}

impl Smoothing {
    /// Itself, unless its window is outside the limits.
    pub(crate) fn checked(self) -> Result<Self> {
        match self {
            Self::None => Ok(self),
            Self::Edges(reach) => {
                within(message!("the reach of {}", option("smooth")), reach, 1..=*limits::WINDOW.end()).map(|()| self)
            }
            Self::Median(side) | Self::Majority(side) | Self::Field(side) => {
                within(message!("the window of {}", option("smooth")), side, limits::WINDOW).map(|()| self)
            }
        }
    }

    /// Itself, unless it needs the guide that only the default model's features have.
    pub(crate) fn unguided(self) -> Result<Self> {
        if !matches!(self, Self::Edges(_)) {
            return Ok(self);
        }
        Err(Error::usage(message!(
            "{} needs a network that this version trained with the default features; use {} instead",
            option("smooth").set_to("edges"),
            option("smooth").set_to("field")
        )))
    }

    /// About the side of the smallest square of one class that survives in the midst of another. Smaller ones can
    /// still appear in a map. The edge-aware filter keeps anything that differs in colour from its surroundings.
    pub fn smallest_patch(self) -> usize {
        match self {
            Self::None | Self::Edges(_) => 1,
            Self::Median(side) | Self::Majority(side) => (side * 3).div_ceil(4),
            // Measured on squares of one texture in another. A narrow CRF is weak, so confident pixels outvote it.
            Self::Field(side) if side < 30 => side * 2 / 5,
            Self::Field(side) => side * 9 / 10,
        }
    }

    /// The work of smoothing what `scorer` finds, and of giving the `layers`.
    pub(crate) fn plan(
        self,
        scorer: Scorer,
        classes: usize,
        guide: Option<&EdgeGuide>,
        layers: Layers,
    ) -> Result<Plan> {
        let filter = match self {
            Self::Median(window) => Some(Filter { kind: FilterKind::Median, window }),
            Self::Majority(window) => Some(Filter { kind: FilterKind::Majority, window }),
            _ => None,
        };
        let (grid, field) = match self {
            Self::Field(side) => field(side, scorer.cell()),
            _ => (scorer.cell(), Vec::new()),
        };
        let finest = field.last().map(|pass| pass.window).or(filter.map(|filter| (filter.window / grid) | 1));
        let smoothing = match (self, guide) {
            (Self::Edges(reach), Some(guide)) => GridSmoothing::EdgeAware(guide.filter(reach / grid)),
            (Self::Field(_), _) => GridSmoothing::MeanField(field),
            _ => self.unguided().map(|_| GridSmoothing::None)?,
        };
        let posterior_window = finest.unwrap_or(1);
        Ok(Plan { classes, scorer, grid, smoothing, filter, layers, posterior_window, novelty: None })
    }
}

/// The side of the CRF's widest window, when `field` is given without one.
const USUAL_FIELD: usize = 49;
/// The edge-aware filter's reach in pixels, when `edges` is given without one.
const USUAL_EDGES: usize = 30;

/// The grid and the passes of the mean-field CRF. Its windows narrow from `side` to a third of it.
fn field(side: usize, cell: usize) -> (usize, Vec<MeanFieldPass>) {
    let grid = (1 << (side / 10).max(1).ilog2()).clamp(cell, 8);
    // A narrow window is for thin classes, so the neighbours' votes also get less weight.
    let gain = (16.0 * (side as f32 / USUAL_FIELD as f32).powi(2)).clamp(2.0, 16.0);
    let window = |share: f32| ((side as f32 * share / grid as f32) as usize | 1).max(3);
    // A wider first window moves boundaries further, so the narrower passes are repeated to move them back.
    let shares: &[f32] = if side > USUAL_FIELD { &[1.0, 0.68, 0.68, 0.35, 0.35] } else { &[1.0, 0.68, 0.35] };
    let later = shares.iter().map(|&share| MeanFieldPass { window: window(share), gain });
    (grid, [MeanFieldPass { window: window(1.0), gain: gain.min(6.0) }].into_iter().chain(later).collect())
}

impl std::str::FromStr for Smoothing {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let unknown = || {
            Error::usage(message!(
                "{} takes none, edges, edges:N, field, field:N, median:N or majority:N, not {text:?}",
                option("smooth")
            ))
        };
        let (kind, side) = text.split_once(':').map_or((text, None), |(kind, side)| (kind, Some(side)));
        let side = side.map(|side| side.trim().parse().map_err(|_| unknown())).transpose()?;
        match (kind.trim().to_lowercase().as_str(), side) {
            ("none", None) => Ok(Self::None),
            ("median", side) => Ok(Self::Median(side.unwrap_or(25))),
            ("majority", side) => Ok(Self::Majority(side.unwrap_or(25))),
            ("edges", side) => Ok(Self::Edges(side.unwrap_or(USUAL_EDGES))),
            ("field", side) => Ok(Self::Field(side.unwrap_or(USUAL_FIELD))),
            _ => Err(unknown()),
        }?
        .checked()
    }
}

impl fmt::Display for Smoothing {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::None => write!(formatter, "none"),
            Self::Median(side) => write!(formatter, "median:{side}"),
            Self::Majority(side) => write!(formatter, "majority:{side}"),
            Self::Edges(reach) => write!(formatter, "edges:{reach}"),
            Self::Field(side) => write!(formatter, "field:{side}"),
        }
    }
}

impl TryFrom<String> for Smoothing {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Smoothing> for String {
    fn from(smoothing: Smoothing) -> Self {
        smoothing.to_string()
    }
}
