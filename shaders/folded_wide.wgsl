// A network that is not fused with the box sum writes its hidden units' pre-activations to a plane, for `hidden.wgsl`.

var<uniform> hidden_area: Area;
var<storage, read_write> hidden: array<vec4f>;

fn put_hidden(lane_group: i32, row: i32, col: i32, inputs: mat2x4f) {
    hidden[place(hidden_area, 2 * lane_group, row, col)] = inputs[0];
    hidden[place(hidden_area, 2 * lane_group + 1, row, col)] = inputs[1];
}
