//! How a class map is smoothed.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::compute::{Filter, FilterKind, GridSmoothing, Layers, MeanFieldPass, Plan, Scorer};
use crate::limits::within;
use crate::message::{message, option};
use crate::{Error, Result, limits};

/// How a class map is smoothed, written as on the command line: `none`, `median:25`, `majority:25`, `field:49`.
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
    /// A coarse-to-fine mean field whose widest window has about this side.
    Field(usize),
}

impl Smoothing {
    /// Itself, unless its window is outside the limits.
    pub(crate) fn checked(self) -> Result<Self> {
        match self {
            Self::None => Ok(self),
            Self::Median(side) | Self::Majority(side) | Self::Field(side) => {
                within(message!("the window of {}", option("smooth")), side, limits::WINDOW).map(|()| self)
            }
        }
    }

    /// About the side of the smallest square of one class that is kept in the midst of another.
    pub fn smallest_patch(self) -> usize {
        match self {
            Self::None => 1,
            Self::Median(side) | Self::Majority(side) => (side * 3).div_ceil(4),
            // Measured on squares of one texture in another. A weak field gives way to confident pixels.
            Self::Field(side) if side < 30 => side * 2 / 5,
            Self::Field(side) => side * 9 / 10,
        }
    }

    /// The work of smoothing what `scorer` finds, and of giving the `layers`.
    pub(crate) fn plan(self, scorer: Scorer, classes: usize, layers: Layers) -> Plan {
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
        let smoothing = if field.is_empty() { GridSmoothing::None } else { GridSmoothing::MeanField(field) };
        Plan { classes, scorer, grid, smoothing, filter, layers, posterior_window: finest.unwrap_or(1) }
    }
}

/// The side of the field that `field` alone means.
const USUAL_FIELD: usize = 49;

/// The grid and the passes of a mean field. Its windows narrow from `side` to a third of it.
fn field(side: usize, cell: usize) -> (usize, Vec<MeanFieldPass>) {
    let grid = (1 << (side / 10).max(1).ilog2()).clamp(cell, 8);
    // A small field is for thin classes, so it also pulls less hard.
    let pull = (16.0 * (side as f32 / USUAL_FIELD as f32).powi(2)).clamp(2.0, 16.0);
    let window = |share: f32| ((side as f32 * share / grid as f32) as usize | 1).max(3);
    // A wider start leaves edges further from their places, and repeated passes walk them back.
    let shares: &[f32] = if side > USUAL_FIELD { &[1.0, 0.68, 0.68, 0.35, 0.35] } else { &[1.0, 0.68, 0.35] };
    let later = shares.iter().map(|&share| MeanFieldPass { window: window(share), gain: pull });
    (grid, [MeanFieldPass { window: window(1.0), gain: pull.min(6.0) }].into_iter().chain(later).collect())
}

impl std::str::FromStr for Smoothing {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let unknown = || {
            Error::usage(message!(
                "{} takes none, median:N, majority:N, field or field:N, not {text:?}",
                option("smooth")
            ))
        };
        let (kind, side) = text.split_once(':').map_or((text, None), |(kind, side)| (kind, Some(side)));
        let side = side.map(|side| side.trim().parse().map_err(|_| unknown())).transpose()?;
        match (kind.trim().to_lowercase().as_str(), side) {
            ("none", None) => Ok(Self::None),
            ("median", side) => Ok(Self::Median(side.unwrap_or(25))),
            ("majority", side) => Ok(Self::Majority(side.unwrap_or(25))),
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
