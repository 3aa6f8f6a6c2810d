// A network of up to eight hidden units is fused with the box sum, so its pre-activations are never written to memory.

fn put_hidden(lane_group: i32, row: i32, col: i32, inputs: mat2x4f) {
    var outputs = output_biases();
    add_hidden(&outputs, 0, inputs[0]);
    add_hidden(&outputs, 1, inputs[1]);
    decide(row, col, &outputs);
}
