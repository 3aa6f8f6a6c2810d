// Turns a window's sums into the hidden units' pre-activations, eight units at a time, and passes them to
//
//     fn put_hidden(lane_group: i32, row: i32, col: i32, inputs: mat2x4f)

// For each lane group, its scales and then its biases.
var<storage> scaling: array<mat2x4f>;

fn store(layer: i32, row: i32, col: i32, sums: Sums) {
    let lane_group = lane_groups.first + layer;
    let means = means_of(sums, 1.0);
    let scale = scaling[2 * lane_group];
    put_hidden(lane_group, row, col, scaling[2 * lane_group + 1] + mat2x4(scale[0] * means[0], scale[1] * means[1]));
}
