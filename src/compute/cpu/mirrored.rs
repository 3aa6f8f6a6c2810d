//! Halves a folded network whose ReLUs come in opposite pairs, as the novelty detector's do.
//!
//! `relu(x) + relu(-x)` is `|x|`, so one unit that takes the magnitude does the work of a pair, with the same result.

use crate::compute::{Folded, Lookup, UnitGroup};
use crate::network::{Activation, Network, Shape};

/// The network with only the first unit of each pair. Its hidden units must take magnitudes. `None` unless each unit
/// is followed by its opposite, and the outputs weigh both alike.
pub fn halved(folded: &Folded) -> Option<Folded> {
    let (Network { shape, weights }, lanes) = (&folded.network, folded.lanes());
    let [group] = &folded.groups[..] else { return None };
    let outputs = weights[shape.weight_matrices()[1].weights()].chunks_exact(shape.hidden() + 1);
    let is_mirrored = shape.activation == Activation::Relu
        && group.lanes == (0..lanes)
        && lanes.is_multiple_of(16)
        && folded.lookups.iter().all(|lookup| in_pairs(&lookup.table, |a, b| i32::from(a) == -i32::from(b)))
        && in_pairs(&folded.bias, |a, b| a == -b)
        && outputs.clone().chain([&folded.scale[..]]).all(|values| in_pairs(values, |a, b| a == b));
    is_mirrored.then(|| Folded {
        planes: folded.planes.clone(),
        lookups: Vec::from_iter(
            folded.lookups.iter().map(|it| Lookup { taps: it.taps.clone(), table: firsts(&it.table) }),
        ),
        cell: folded.cell,
        groups: vec![UnitGroup { window: group.window, lanes: 0..lanes / 2 }],
        scale: firsts(&folded.scale),
        bias: firsts(&folded.bias),
        // The first layer is in the tables, so here it has no inputs. An output's bias follows its last pair.
        network: Network {
            shape: Shape::plain(0, lanes / 2, shape.outputs, shape.activation),
            weights: std::iter::repeat_n(0.0, lanes / 2).chain(outputs.flat_map(firsts)).collect(),
        },
    })
}

fn in_pairs<T: Copy>(values: &[T], matches: impl Fn(T, T) -> bool) -> bool {
    values.as_chunks().0.iter().all(|&[a, b]| matches(a, b))
}

fn firsts<T: Copy>(values: &[T]) -> Vec<T> {
    values.iter().copied().step_by(2).collect()
}
