//! Augmentation in feature space, which stands in for the edges and small objects that outlines seldom show.
//!
//! Features are window means, so a blend of two examples is what a window across the edge between their classes would
//! measure (mixup; Zhang et al. 2018). Likewise one example's narrowest window with another's wider ones is about what
//! a lone pixel of its class would measure in the midst of the other (CutMix; Yun et al. 2019).

use fastrand::Rng;
use ndarray::{Array2, ArrayView1, azip, s};

/// A row of inputs with its class.
pub type Row<'a> = (ArrayView1<'a, f32>, u8);

/// How rows are mixed.
#[derive(Clone, Copy, Debug)]
pub struct Mixup {
    /// The largest share of another row that is blended in.
    pub most: f32,
    /// The share of rows that take another's wider windows instead.
    pub pasted: f32,
    /// The inputs of the narrowest window, which come first.
    pub window_inputs: usize,
}

impl Mixup {
    /// Mixes each row with the next, and returns the inputs, classes and weights. A blend of two classes is returned
    /// once for each, with their shares as weights.
    pub fn apply(&self, rows: &[Row], random: &mut Rng) -> (Array2<f32>, Vec<u8>, Vec<f32>) {
        let (mut inputs, mut classes, mut weights) = (Array2::zeros((0, rows[0].0.len())), Vec::new(), Vec::new());
        inputs.reserve_rows(2 * rows.len()).expect("the examples fit in memory");
        for ((own, class), (next, other)) in rows.iter().zip(rows.iter().cycle().skip(1)) {
            let is_pasted = self.pasted > 0.0 && random.f32() < self.pasted;
            let (share, mut mixed) = (if is_pasted { 0.0 } else { self.most * random.f32() }, own.to_owned());
            azip!((mixed in &mut mixed, &next in next) *mixed += share * (next - *mixed));
            if is_pasted {
                mixed.slice_mut(s![self.window_inputs..]).assign(&next.slice(s![self.window_inputs..]));
            }
            let is_pure = class == other || share == 0.0;
            let targets = if is_pure { &[(*class, 1.0)][..] } else { &[(*class, 1.0 - share), (*other, share)] };
            for &(class, weight) in targets {
                inputs.push_row(mixed.view()).expect("rows have one length");
                classes.push(class);
                weights.push(weight / rows.len() as f32);
            }
        }
        (inputs, classes, weights)
    }
}
