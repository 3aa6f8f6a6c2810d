//! Deals the labels into folds by polygon or by block, never by pixel: neighbours share most of their windows.

use std::collections::BTreeMap;

use super::patches::{Label, Patch};
use crate::labels::NO_OBJECT;

/// Blocks are from 2 to this power, down to 4, pixels wide.
const WIDEST_BLOCK: u32 = 8;

/// How one class is dealt.
enum Deal {
    /// The fold of each polygon, line or point.
    Objects(BTreeMap<u32, usize>),
    /// Diagonals of blocks whose side is 2 to this power.
    Blocks(u32),
}

/// Which fold holds out each labelled pixel.
pub struct Split {
    pub folds: usize,
    deals: Vec<Deal>,
}

impl Split {
    /// `pixels` is the number of each class in the patches.
    pub fn new(patches: &[Patch], pixels: &[u64], folds: usize) -> Self {
        let mut objects = vec![BTreeMap::<u32, u64>::new(); pixels.len()];
        let mut blocks = vec![vec![vec![0; folds]; WIDEST_BLOCK as usize + 1]; pixels.len()];
        for patch in patches {
            // Every pixel of a small class counts, and a spread of a large one's.
            for (index, label) in patch.labels().enumerate() {
                let class = usize::from(label.class);
                if pixels[class] < 20_000 || index % 13 == 0 {
                    *objects[class].entry(label.object).or_default() += 1;
                    (2..=WIDEST_BLOCK)
                        .for_each(|power| blocks[class][power as usize][diagonal(patch, label, power) % folds] += 1);
                }
            }
        }
        // No fold may hold most of a class, or the class would not be learnt while that fold is held out.
        let is_even =
            |shares: &[u64]| shares.iter().max().is_some_and(|most| 4 * most <= 3 * shares.iter().sum::<u64>());
        let deals = objects.into_iter().zip(blocks).enumerate().map(|(class, (objects, blocks))| {
            let mut largest_first = Vec::from_iter(objects);
            largest_first.sort_by_key(|&(_, pixels)| std::cmp::Reverse(pixels));
            let (mut shares, mut dealt) = (vec![0; folds], BTreeMap::new());
            for (object, pixels) in largest_first {
                let fold =
                    (class..class + folds).map(|fold| fold % folds).min_by_key(|&fold| shares[fold]).unwrap_or(0);
                shares[fold] += pixels;
                dealt.insert(object, fold);
            }
            if is_even(&shares) && !dealt.contains_key(&NO_OBJECT) {
                return Deal::Objects(dealt);
            }
            Deal::Blocks((2..=WIDEST_BLOCK).rfind(|&power| is_even(&blocks[power as usize])).unwrap_or(2))
        });
        Self { folds, deals: deals.collect() }
    }

    pub fn fold(&self, patch: &Patch, label: Label) -> usize {
        match &self.deals[usize::from(label.class)] {
            Deal::Objects(dealt) => dealt.get(&label.object).copied().unwrap_or(label.object as usize % self.folds),
            Deal::Blocks(power) => diagonal(patch, label, *power) % self.folds,
        }
    }

    /// What was held out, in words.
    pub fn words(&self) -> &'static str {
        match self.deals.iter().filter(|deal| matches!(deal, Deal::Objects(_))).count() {
            0 => "blocks",
            count if count == self.deals.len() => "whole shapes",
            _ => "whole shapes and blocks",
        }
    }
}

fn diagonal(patch: &Patch, label: Label, power: u32) -> usize {
    let (row, col) = patch.place(label.at);
    ((row >> power) + (col >> power)) as usize + patch.image
}
