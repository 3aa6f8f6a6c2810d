//! A tree on a run of pixels, which go down together until a test parts them.

use fearless_simd::{mask8x64, prelude::*, u8x64};
use fearless_simd_macros::simd;

use super::windows::ZEROS;
use crate::compute::cpu::math::{RUN, Run, vectors};
use crate::learn::Tree;
use crate::learn::tree::Node;

/// Nodes still to visit, each with a bit for the pixels that reach it.
#[derive(Default)]
pub struct Descent(Vec<(usize, u64)>);

/// The classes of the pixels in `lanes`. `shares` is empty, or takes each class's probabilities.
#[simd]
pub fn decide<S: Simd>(
    simd: S,
    Descent(pending): &mut Descent,
    tree: &Tree,
    features: &[Run],
    lanes: u64,
    shares: &mut [Run],
) -> [u8; RUN] {
    let (mut classes, mut next) = (u8x64::splat(simd, 0), Some((0, lanes)));
    shares.fill(ZEROS);
    while let Some((node, lanes)) = next {
        match tree.nodes()[node] {
            Node::Test { feature, threshold, low } => {
                let (values, low, mut below) = (&features[feature as usize], low as usize, 0);
                for at in vectors::<S>() {
                    below |= values.load(simd, at).simd_le(threshold).to_bitmask() << at;
                }
                let (below, above) = (lanes & below, lanes & !below);
                if below != 0 && above != 0 {
                    pending.push((low + 1, above));
                }
                next = Some(if below != 0 { (low, below) } else { (low + 1, above) });
            }
            Node::Leaf(ref counts) => {
                classes = mask8x64::from_bitmask(simd, lanes).select(u8x64::splat(simd, counts[0].0), classes);
                if !shares.is_empty() {
                    share_out(simd, counts, lanes, shares);
                }
                next = pending.pop();
            }
        }
    }
    classes.to_array()
}

#[inline(always)]
fn share_out<S: Simd>(simd: S, counts: &[(u8, u32)], lanes: u64, shares: &mut [Run]) {
    let total: f32 = counts.iter().map(|&(_, count)| count as f32).sum();
    for &(class, count) in counts {
        let shares = &mut shares[usize::from(class)];
        for at in vectors::<S>() {
            let (here, before) = (S::mask32s::from_bitmask(simd, lanes >> at), shares.load(simd, at));
            shares.store::<S>(at, here.select(before + count as f32 / total, before));
        }
    }
}
