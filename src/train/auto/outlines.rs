//! What the outlines of the labels tell.

use super::patches::{Label, Patch};
use crate::class::NO_CLASS;

/// Objects no thicker than this are points and lines, which say nothing of the size of what they lie on.
const THIN: usize = 3;

pub struct Outlines {
    /// The side of the objects of the class whose objects are thinnest: four times their area over their outline.
    pub thinnest: usize,
    /// Whether classes mostly end at another class, so that the labels show what edges look like.
    pub meet: bool,
}

impl Outlines {
    /// `pixels` is the number of each class in the patches.
    pub fn of(patches: &[Patch], pixels: &[u64]) -> Self {
        let (mut lengths, mut shared, mut open) = (vec![0; pixels.len()], 0, 0);
        for patch in patches {
            for Label { at: (row, col), class, .. } in patch.labels() {
                let around = [(row.wrapping_sub(1), col), (row + 1, col), (row, col.wrapping_sub(1)), (row, col + 1)];
                for other in around.map(|at| patch.classes.get(at)).into_iter().filter(|&other| other != Some(&class)) {
                    lengths[usize::from(class)] += 1;
                    *if other.is_some_and(|&other| other != NO_CLASS) { &mut shared } else { &mut open } += 1_u64;
                }
            }
        }
        let sides = pixels.iter().zip(lengths).map(|(&area, length)| 4 * area as usize / length);
        Self { thinnest: sides.filter(|&side| side > THIN).min().unwrap_or(usize::MAX), meet: shared > open }
    }
}
