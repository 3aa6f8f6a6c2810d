//! Moving points from one coordinate system to another.

use super::projection::Projection;
use super::shift::DatumShift;
use super::{Crs, Point};
use crate::Result;

/// Moves points from one system to another, to where PROJ puts them when it has no grids.
#[derive(Clone, Debug)]
pub struct Reprojection {
    /// `None` if the same coordinates mean the same place in both systems.
    steps: Option<Box<Steps>>,
    /// The names of the two datums.
    datums: [String; 2],
    /// Whether the datums differ, and no shift between them is known anywhere.
    lacks_shift: bool,
}

#[derive(Clone, Debug)]
struct Steps {
    source: Projection,
    shift: Option<DatumShift>,
    target: Projection,
}

impl Reprojection {
    /// Moves nothing.
    pub const IDENTITY: Self = Self { steps: None, datums: [String::new(), String::new()], lacks_shift: false };

    /// Fails if texseg cannot compute either system, unless both files state the same one.
    pub fn new(from: &Crs, to: &Crs) -> Result<Self> {
        if from == to || from.code().is_some_and(|code| to.code() == Some(code)) {
            return Ok(Self::IDENTITY);
        }
        let (source, target) = match (from.projection(), to.projection()) {
            (Ok(source), Ok(target)) => (source, target),
            _ if from.is_described_like(to) => return Ok(Self::IDENTITY),
            (Err(error), _) | (_, Err(error)) => return Err(error),
        };
        let shift = DatumShift::new(&source.datum, &target.datum);
        let (datums, lacks_shift) = ([source.datum.name.clone(), target.datum.name.clone()], shift.is_none());
        let shift = shift.filter(|shift| !shift.is_null());
        let moves = shift.is_some() || !source.is_equivalent_to(&target);
        Ok(Self { steps: moves.then(|| Box::new(Steps { source, shift, target })), datums, lacks_shift })
    }

    /// As [`new`](Self::new), for files that may state no system. If either states none, they are taken to share one.
    pub(crate) fn between(from: Option<&Crs>, to: Option<&Crs>) -> Result<Self> {
        from.zip(to).map_or(Ok(Self::IDENTITY), |(from, to)| Self::new(from, to))
    }

    /// Whether it leaves every point as it is.
    pub fn is_identity(&self) -> bool {
        self.steps.is_none()
    }

    /// What the user should be told, if the datums differ and no shift between them is known at `point`, which is in
    /// the first system.
    pub fn warning(&self, point: Point) -> Option<String> {
        let is_reached = || {
            let steps = self.steps.as_ref()?;
            Some(steps.shift.as_ref()?.reaches(steps.source.to_angles(point)?))
        };
        let [from, to] = &self.datums;
        (self.lacks_shift || is_reached() == Some(false)).then(|| format!(
            "no shift is known here between the datums \"{from:.60}\" and \"{to:.60}\", so none is applied, and places may be \
             off by up to a few hundred metres"
        ))
    }

    /// The same place in the other system. `None` where either does not reach.
    pub fn apply(&self, point: Point) -> Option<Point> {
        let Some(steps) = &self.steps else { return Some(point) };
        let angles = steps.source.to_angles(point)?;
        steps.target.to_map(steps.shift.as_ref().map_or(Some(angles), |shift| shift.apply(angles))?)
    }
}
