//! Edge-aware smoothing against its definition, written out plainly.

use std::sync::Arc;

use ndarray::{Array2, Array3, Axis, s};
use texseg::compute::{
    Bands, Channel, EdgeAware, EdgeRound, Folded, GridSmoothing, GuideBand, Layers, LevelPlane, LevelRule, Lookup,
    Plan, Scorer, Tap, Tile, UnitGroup,
};
use texseg::network::{Activation, Network, Shape};

use crate::glcm::backends;

const SIDE: usize = 48;
const STRIDES: [usize; 3] = [1, 2, 4];
const HALO: usize = 7;

/// A network that gives class 1 where band 0 is 1, and class 0 where it is 0.
fn reads_band_0() -> Scorer {
    let mut table = vec![0; 16];
    table[8] = 1;
    Scorer::Folded(Arc::new(Folded {
        planes: vec![LevelPlane { channel: Channel::band(0), rule: LevelRule::Value { thresholds: vec![1] } }],
        lookups: vec![Lookup { taps: vec![Tap { plane: 0, row: 0, col: 0, stride: 1 }], table }],
        cell: 1,
        groups: vec![UnitGroup { window: 1, lanes: 0..1 }],
        scale: vec![1.0; 8],
        bias: vec![0.0; 8],
        network: Network {
            shape: Shape::plain(1, 1, 2, Activation::Relu),
            weights: vec![0.0, 0.0, 0.0, 0.0, 4.0, -2.0],
        },
    }))
}

/// The filter on one class's probabilities and one guide channel. Invalid cells are NaN in the guide.
fn plainly(mut probability: Array2<f64>, mut guide: Array2<f64>) -> Array2<f64> {
    for (stride, axis) in STRIDES.into_iter().flat_map(|stride| [(stride, 1), (stride, 0)]) {
        let blend = |plane: &Array2<f64>| {
            Array2::from_shape_fn(plane.dim(), |(row, col)| {
                let (mut sum, mut total) = (plane[(row, col)], 1.0);
                for step in [-(stride as isize), stride as isize] {
                    let mut at = [row, col];
                    at[axis] = at[axis].wrapping_add_signed(step);
                    if let Some(other) = guide.get(at).filter(|other| !other.is_nan()) {
                        let weight = (1.0 + stride as f64 * (other - guide[(row, col)]).powi(2)).powi(-2);
                        (sum, total) = (sum + weight * plane[at], total + weight);
                    }
                }
                sum / total
            })
        };
        (probability, guide) = (blend(&probability), blend(&guide));
    }
    probability
}

#[test]
fn it_matches_its_definition_removes_noise_and_keeps_a_thin_line() {
    let (mut random, size) = (fastrand::Rng::with_seed(1), SIDE + 2 * HALO);
    let truth = Array2::from_shape_fn((size, size), |(row, col)| u8::from(col == 20 || row > 40));
    let noisy = truth.mapv(|class| class ^ u8::from(random.u8(..25) == 0));
    let brightness = truth.mapv(|class| 60 + 100 * class + random.u8(..8));
    let valid = Array2::from_shape_fn((size, size), |(row, col)| u8::from(!(25..31).contains(&row) || col < 35));
    let bands: Array3<u8> = ndarray::stack![Axis(0), noisy, brightness];
    let tile = Tile { bands: Bands::U8(bands), valid: Some(valid.clone()), halo: HALO };

    let guide =
        vec![GuideBand { weights: [0.0; 3], centre: 0.0 }, GuideBand { weights: [0.0, 0.1, 0.0], centre: 99.0 }];
    let rounds = STRIDES.map(|stride| EdgeRound { stride, sensitivity: stride as f32 }).to_vec();
    let smoothing = GridSmoothing::EdgeAware(EdgeAware { rounds, guide, sharpening: 2.0 });
    let plan = Plan { smoothing, layers: Layers::ALL, ..Plan::plain(reads_band_0(), 2) };
    assert_eq!(plan.halo(), HALO);

    let unsmoothed = noisy.mapv(|class| 1.0 / (1.0 + (2.0 - 4.0 * f64::from(class)).exp()));
    let guide = ndarray::Zip::from(&brightness).and(&valid);
    let guide = guide.map_collect(|&value, &valid| if valid == 1 { 0.1 * f64::from(value) } else { f64::NAN });
    let core = s![HALO..HALO + SIDE, HALO..HALO + SIDE];
    let expected = plainly(unsmoothed, guide).slice(core).mapv(|p| p * p / (p * p + (1.0 - p).powi(2)));
    for backend in backends() {
        let found = backend.segmenter(&plan).unwrap().run(&tile).unwrap();
        let (probabilities, confidence) = (found.probabilities.unwrap(), found.confidence.unwrap());
        for ((row, col), &expected) in expected.indexed_iter() {
            let (class, context) = (found.classes[(row, col)], format!("({row}, {col}) on {}", backend.name()));
            if valid[(row + HALO, col + HALO)] == 0 {
                assert!(class == texseg::NO_CLASS && confidence[(row, col)].is_nan(), "{context}");
                continue;
            }
            assert!((f64::from(probabilities[(1, row, col)]) - expected).abs() < 1e-3, "{context}");
            assert_eq!(class, truth[(row + HALO, col + HALO)], "{context}");
            assert_eq!(confidence[(row, col)], probabilities[(class.into(), row, col)], "{context}");
        }
    }
}
