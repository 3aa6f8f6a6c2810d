// A network of eight units is scored where its window sums are made.

fn put_hidden(lane_group: i32, row: i32, col: i32, inputs: mat2x4f) {
    var units: Units;
    units[0] = inputs[0];
    units[1] = inputs[1];
    score_network(row, col, &units);
}
