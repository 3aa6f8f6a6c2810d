//! Features that run folded: anchored pairs and histograms of several planes of levels, through several windows.

use serde::{Deserialize, Serialize};

use crate::compute::{HistogramTerm, HistogramTerms, LevelPlane, LevelRule, Tap};
use crate::preprocess::{FixedPoint, Grey, LOCAL_WINDOW, Preprocessor, Projection};
use crate::raster::{Info, SampleType};
use crate::texture::{ANGLES, GlcmSpec, triangle_index};
use crate::{Error, Result, limits};

/// A plane of levels, with what reports call it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedPlane {
    /// Such as `local` or `red-green`.
    pub name: String,
    /// How it is made.
    #[serde(flatten)]
    pub plane: LevelPlane,
}

/// One distribution over a window's positions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Term {
    /// The triangular distributions of one plane's anchored pairs.
    Pairs {
        /// Which plane.
        plane: usize,
        /// The side of each position's square.
        distance: usize,
        /// Whether the four angles share one.
        pooled: bool,
    },
    /// The joint histogram of up to four planes. The first varies fastest.
    Histogram(Vec<usize>),
}

/// The features of the default model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FeatureSpec {
    /// If present, the planes read these mixes of the bands and not the bands.
    #[serde(default)]
    pub projection: Option<Projection>,
    /// For each band, if the samples are wider than the kernels take.
    pub fixed_point: Option<Vec<FixedPoint>>,
    /// The planes of levels.
    pub planes: Vec<NamedPlane>,
    /// What each window measures.
    pub terms: Vec<Term>,
    /// The side in pixels of the squares that the network runs on.
    pub cell: usize,
    /// The side of each window in cells.
    pub windows: Vec<usize>,
}

impl FeatureSpec {
    /// The triangular distributions of `matrices`, whose pairs are anchored, for every pixel.
    pub fn of_matrices(plane: LevelPlane, matrices: &GlcmSpec) -> Self {
        let pairs = |&distance| Term::Pairs { plane: 0, distance, pooled: matrices.pooled };
        Self {
            projection: None,
            fixed_point: None,
            planes: vec![NamedPlane { name: "grey".into(), plane }],
            terms: matrices.distances.iter().map(pairs).collect(),
            cell: 1,
            windows: vec![matrices.window],
        }
    }

    /// What the host does to the pixels of `image`.
    pub(crate) fn preprocessor(&self, image: &Info) -> Result<Preprocessor> {
        if let Some(projection) = &self.projection {
            return Ok(Preprocessor::Projected(projection.clone()));
        }
        let Some(points) = &self.fixed_point else { return Ok(Preprocessor::Raw) };
        let bands = (1..).zip(points).map(|(band, &point)| Ok((Grey::of(image, Some(band))?, point)));
        Ok(Preprocessor::Fixed(bands.collect::<Result<_>>()?))
    }

    /// The number of bands that the kernels get from an image of this many.
    pub(crate) fn kernel_bands(&self, bands: usize) -> usize {
        self.projection.as_ref().map_or(bands, Projection::components)
    }

    /// The same features through the widest window alone.
    pub(crate) fn widest(&self) -> Self {
        Self { windows: self.windows[self.windows.len() - 1..].to_vec(), ..self.clone() }
    }

    fn levels(&self, plane: usize) -> usize {
        self.planes[plane].plane.rule.levels()
    }

    /// The features of one of a term's distributions, and how many distributions it has.
    fn size(&self, term: &Term) -> (usize, usize) {
        match *term {
            Term::Pairs { plane, pooled, .. } => {
                (triangle_index(self.levels(plane), 0), if pooled { 1 } else { ANGLES.len() })
            }
            Term::Histogram(ref planes) => (planes.iter().map(|&plane| self.levels(plane)).product(), 1),
        }
    }

    /// The number of features of one window.
    pub fn window_features(&self) -> usize {
        self.terms.iter().map(|term| self.size(term)).map(|(cells, count)| cells * count).sum()
    }

    /// What the kernels count.
    pub fn histogram_terms(&self) -> HistogramTerms {
        let (mut histogram_terms, mut first) = (Vec::new(), 0);
        for term in &self.terms {
            let (cells, count) = self.size(term);
            match *term {
                Term::Pairs { plane, distance, pooled } => {
                    let levels = self.levels(plane);
                    for (angle, (_, down, right)) in ANGLES.into_iter().enumerate() {
                        // The pair starts at whichever corner of the square keeps its other end inside.
                        let (side, corner) = (distance as isize, -(distance as isize / 2));
                        let (row, col) = (corner + side * (-down).max(0), corner + side * (-right).max(0));
                        let other = Tap { plane, row: row + side * down, col: col + side * right, stride: levels };
                        let start = first + angle % count * cells;
                        let cell = |index: usize| start + triangle_index(index % levels, index / levels);
                        histogram_terms.push(HistogramTerm {
                            taps: vec![Tap { plane, row, col, stride: 1 }, other],
                            features: (0..levels * levels).map(cell).collect(),
                            weight: if pooled { 0.25 } else { 1.0 },
                        });
                    }
                }
                Term::Histogram(ref planes) => {
                    let taps = planes.iter().scan(1, |stride, &plane| {
                        Some(Tap {
                            plane,
                            row: 0,
                            col: 0,
                            stride: std::mem::replace(stride, *stride * self.levels(plane)),
                        })
                    });
                    histogram_terms.push(HistogramTerm {
                        taps: taps.collect(),
                        features: (first..first + cells).collect(),
                        weight: 1.0,
                    });
                }
            }
            first += cells * count;
        }
        HistogramTerms {
            planes: self.planes.iter().map(|named| named.plane.clone()).collect(),
            histogram_terms,
            features: first,
            first_term: self.size(&self.terms[0]).0,
            cell: self.cell,
            windows: self.windows.clone(),
        }
    }

    /// The name of each feature, such as `local_3_0_d2_a45_w12` or `red-green_2_yellow-blue_5_w6`.
    pub fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for term in &self.terms {
            match *term {
                Term::Pairs { plane, distance, pooled } => {
                    let name = &self.planes[plane].name;
                    for (degrees, ..) in &ANGLES[..self.size(term).1] {
                        let angle = if pooled { String::new() } else { format!("_a{degrees}") };
                        let cells = (0..self.levels(plane)).flat_map(|high| (0..=high).map(move |low| (high, low)));
                        names.extend(cells.map(|(high, low)| format!("{name}_{high}_{low}_d{distance}{angle}")));
                    }
                }
                Term::Histogram(ref planes) => names.extend((0..self.size(term).0).map(|mut index| {
                    let parts = planes.iter().map(|&plane| {
                        let level = index % self.levels(plane);
                        index /= self.levels(plane);
                        format!("{}_{level}", self.planes[plane].name)
                    });
                    parts.collect::<Vec<_>>().join("_")
                })),
            }
        }
        let through =
            |window: &usize| Vec::from_iter(names.iter().map(|name| format!("{name}_w{}", window * self.cell)));
        self.windows.iter().flat_map(through).collect()
    }

    /// Checks a spec that was read from a file, for images of this kind.
    pub fn validate(&self, bands: usize, sample_type: SampleType) -> Result<()> {
        let is_plane = |plane: &usize| *plane < self.planes.len();
        let term_fits = |term: &Term| match term {
            Term::Pairs { plane, distance, .. } => is_plane(plane) && (1..*limits::WINDOW.end()).contains(distance),
            Term::Histogram(planes) => {
                (1..=4).contains(&planes.len()) && planes.iter().all(is_plane) && self.size(term).0 <= 4096
            }
        };
        let projection_fits = self.projection.as_ref().is_none_or(|projection| projection.fits(bands));
        let (bands, sample_type) =
            (self.kernel_bands(bands), self.projection.as_ref().map_or(sample_type, |_| SampleType::U16));
        let greatest = if sample_type == SampleType::U8 { u8::MAX.into() } else { u16::MAX.into() };
        let is_wide = FixedPoint::for_range(sample_type, [0.0, 1.0]).is_some();
        let fits = projection_fits
            && self.fixed_point.as_ref().map(Vec::len) == is_wide.then_some(bands)
            && self.planes.len() <= limits::PLANES
            && self.planes.iter().all(|named| plane_fits(&named.plane, bands, greatest))
            && (1..=limits::PLANES).contains(&self.terms.len())
            && self.terms.iter().all(term_fits)
            && [1, 2, 4].contains(&self.cell)
            && (1..=8).contains(&self.windows.len())
            && self.windows.iter().all(|window| (1..=limits::WINDOW.end() / self.cell).contains(window))
            && self.window_features() * self.windows.len() <= limits::FEATURES;
        if fits { Ok(()) } else { Err(Error::input("its features are out of range")) }
    }
}

/// Whether no sum of the kernels can overflow on samples up to `greatest`.
fn plane_fits(LevelPlane { channel, rule }: &LevelPlane, bands: usize, greatest: i64) -> bool {
    let extreme = |pick: fn(i32, i32) -> i32| {
        channel.weights.iter().map(|&(_, weight)| i64::from(pick(weight, 0)) * greatest).sum::<i64>()
            + i64::from(channel.offset)
    };
    let channel_fits = (1..=3).contains(&channel.weights.len())
        && channel.weights.iter().all(|&(band, weight)| band < bands && (-4..=4).contains(&weight))
        && (1..=4).contains(&channel.divisor)
        && extreme(i32::min) >= 0
        && extreme(i32::max) / i64::from(channel.divisor) <= u16::MAX.into();
    let rule_fits = match rule {
        LevelRule::Value { thresholds } | LevelRule::Contrast { thresholds } => thresholds.is_sorted(),
        LevelRule::Local { window, floor, thresholds } => {
            (3..=LOCAL_WINDOW).contains(window)
                && window % 2 == 1
                && (1..1 << 20).contains(floor)
                && thresholds.is_sorted()
        }
    };
    channel_fits && rule_fits && limits::LEVELS.contains(&rule.levels())
}
