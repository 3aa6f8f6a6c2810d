//! Synthetic tiles, plans and examples, for benchmarks and tests. Networks have random weights.

use std::sync::Arc;

use fastrand::Rng;
use ndarray::{Array2, Array3};

use super::{
    Bands, Batch, Channel, Folded, Learner, LevelPlane, LevelRule, Lookup, Plan, Rprop, Scorer, Tap, Tile, UnitGroup,
};
use crate::network::{Activation, Dense, Network, Shape};

/// The side of the squares that each have one texture.
const PATCH: usize = 40;

/// A tile of 8-bit patches that differ in brightness, stripes and noise.
pub(crate) fn tile(bands: usize, (height, width): (usize, usize), halo: usize) -> Tile {
    let mut random = Rng::with_seed(1);
    let textures: [[u8; 5]; 61] = std::array::from_fn(|_| std::array::from_fn(|_| random.u8(..)));
    let value = |(band, row, col): (usize, usize, usize)| {
        let [base, down, across, stripe, noise] = textures[(row / PATCH * 17 + col / PATCH + band * 5) % 61];
        let phase = (row as u8).wrapping_mul(down / 2).wrapping_add((col as u8).wrapping_mul(across / 2));
        base / 2 + (phase >> 7) * (stripe / 4) + (random.u8(..64) >> (noise % 4))
    };
    let bands = Array3::from_shape_fn((bands, height + 2 * halo, width + 2 * halo), value);
    Tile { bands: Bands::U8(bands), valid: None, halo }
}

/// A plane that quantizes 8-bit values in equal steps.
pub(crate) fn by_value(channel: Channel, levels: u32) -> LevelPlane {
    LevelPlane {
        channel,
        rule: LevelRule::Value { thresholds: (1..levels).map(|level| 32 + level * 160 / levels).collect() },
    }
}

/// Six levels of local contrast.
pub(crate) fn local(channel: Channel, window: usize) -> LevelPlane {
    LevelPlane {
        channel,
        rule: LevelRule::Local { window, floor: 16, thresholds: vec![-0.97, -0.43, 0.0, 0.43, 0.97] },
    }
}

/// Weights whose sums stay near 1 for inputs of size `1 / gain`.
pub(crate) fn weights(shape: &Shape, gain: f32, random: &mut Rng) -> Vec<f32> {
    let mut weights = Vec::new();
    for block in shape.weight_matrices() {
        let size = if block.layer == 0 { gain } else { 1.0 } * 4.0 / (block.inputs as f32).sqrt();
        for _ in 0..block.units {
            let row: Vec<f32> = (0..block.inputs).map(|_| size * (random.f32() - 0.5)).collect();
            // Centred, so that no class wins everywhere.
            let mean = row.iter().sum::<f32>() / block.inputs as f32;
            weights.extend(row.iter().map(|weight| weight - mean).chain([0.1 * (random.f32() - 0.5)]));
        }
    }
    weights
}

/// The sizes of a folded network.
#[derive(Clone, Debug)]
pub(crate) struct FoldedSizes {
    /// Each plane, with the distances of its squares. Distance 0 is a histogram.
    pub planes: Vec<(LevelPlane, Vec<usize>)>,
    pub cell: usize,
    /// Each window in cells, with its number of units.
    pub windows: Vec<(usize, usize)>,
    pub outputs: usize,
    pub activation: Activation,
}

impl FoldedSizes {
    /// The classic network with anchored pairs: 8 levels, window 32 and 8 sigmoids.
    pub fn classic(classes: usize) -> Self {
        let planes = vec![(by_value(Channel::band(0), 8), vec![1])];
        Self { planes, cell: 1, windows: vec![(32, 8)], outputs: classes, activation: Activation::Sigmoid }
    }

    /// Like a default model for three bands.
    pub fn rich(classes: usize) -> Self {
        let grey = Channel::grey(3);
        let redness = Channel { weights: vec![(0, 1), (1, -1)], offset: 255, divisor: 2 };
        let contrast = LevelRule::Contrast { thresholds: (1..10).map(|level| level * level * 4).collect() };
        let planes = vec![
            (local(grey.clone(), 33), vec![1, 2, 4]),
            (by_value(grey.clone(), 6), vec![1, 3]),
            (by_value(redness, 16), vec![0]),
            (LevelPlane { channel: grey, rule: contrast }, vec![0]),
        ];
        let windows = vec![(1, 8), (3, 16), (8, 8)];
        Self { planes, cell: 4, windows, outputs: classes, activation: Activation::Relu }
    }

    /// A plan with no smoothing.
    pub fn plan(&self) -> Plan {
        let mut random = Rng::with_seed(2);
        let (mut groups, mut lanes) = (Vec::new(), 0);
        for &(window, units) in &self.windows {
            groups.push(UnitGroup { window, lanes: lanes..lanes + units });
            lanes += units.next_multiple_of(8);
        }
        let used: Vec<bool> = (0..lanes).map(|lane| groups.iter().any(|group| group.lanes.contains(&lane))).collect();
        let count: usize = self.planes.iter().map(|(_, distances)| distances.len()).sum();
        let most = i16::MAX / (count * self.cell * self.cell) as i16;
        let mut lookups = Vec::new();
        for (plane, (levels, distances)) in self.planes.iter().enumerate() {
            for &distance in distances {
                let taps = square(plane, distance, levels.rule.levels());
                let entries = levels.rule.levels().pow(taps.len() as u32) * lanes;
                let table = used.iter().cycle().take(entries).map(|&used| i16::from(used) * random.i16(-most..=most));
                lookups.push(Lookup { taps, table: table.collect() });
            }
        }
        let first = self.windows.iter().map(|&(_, units)| Dense { inputs: 1, units }).collect();
        let shape = Shape { first, outputs: self.outputs, activation: self.activation };
        let classes = shape.classes();
        let folded = Folded {
            planes: self.planes.iter().map(|(plane, _)| plane.clone()).collect(),
            lookups,
            cell: self.cell,
            groups,
            scale: vec![12.0 / f32::from(most) / (count as f32).sqrt(); lanes],
            bias: (0..lanes).map(|_| random.f32() - 0.5).collect(),
            network: Network { weights: weights(&shape, 1.0, &mut random), shape },
        };
        Plan::plain(Scorer::Folded(Arc::new(folded)), classes)
    }
}

/// The corners of a position's square, or the position alone.
fn square(plane: usize, distance: usize, levels: usize) -> Vec<Tap> {
    let place = |far: u32| (far as usize * distance) as isize - (distance / 2) as isize;
    let tap = |corner: u32| Tap { plane, row: place(corner / 2), col: place(corner % 2), stride: levels.pow(corner) };
    (0..if distance == 0 { 1 } else { 4 }).map(tap).collect()
}

/// Examples whose classes can be told apart, but not perfectly.
pub(crate) struct Examples {
    inputs: Array2<f32>,
    classes: Vec<u8>,
}

impl Examples {
    pub fn new(count: usize, inputs: usize, classes: usize) -> Self {
        let mut random = Rng::with_seed(4);
        let centres = Array2::from_shape_simple_fn((classes, inputs), || random.f32() - 0.5);
        let classes: Vec<u8> = (0..count).map(|_| random.usize(..classes) as u8).collect();
        let value = |(example, input)| centres[[usize::from(classes[example]), input]] + 3.0 * (random.f32() - 0.5);
        Self { inputs: Array2::from_shape_fn((count, inputs), value), classes }
    }

    /// A learner for each shape. Each holds out another tenth of the examples.
    pub fn batch(&self, shapes: &[Shape], decay: f32) -> Batch<'_> {
        let (mut random, count) = (Rng::with_seed(5), self.classes.len());
        let learner = |(index, shape): (usize, &Shape)| {
            let sample_weights = |held: bool, share: f32| {
                (0..count).map(|at| if (at % 10 == index % 10) == held { share / count as f32 } else { 0.0 }).collect()
            };
            let (training, held_out) = (sample_weights(false, 1.0 / 0.9), sample_weights(true, 10.0));
            Learner { shape: shape.clone(), weights: weights(shape, 1.0, &mut random), training, held_out, decay }
        };
        let learners = shapes.iter().enumerate().map(learner).collect();
        Batch { inputs: self.inputs.view(), classes: &self.classes, learners, rprop: Rprop::default() }
    }
}
