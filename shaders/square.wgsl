// Plain sums over every square window, for any stage of `box_sum.wgsl` that defines
//
//     fn load(layer: i32, row: i32, col: i32) -> Sums
//     fn store(layer: i32, row: i32, col: i32, sums: Sums)

fn entering(layer: i32, row: i32, col: i32, first_row: i32) -> Sums {
    return load(layer, row, col);
}

fn leaving(layer: i32, row: i32, col: i32) -> Sums {
    return load(layer, row, col);
}

fn is_wanted(row: i32) -> bool {
    return true;
}

fn finish(layer: i32, row: i32, col: i32, start: i32) {
    var sums: Sums;
    for (var lane = 0; lane < LANES; lane++) { // unrolled
        sums[lane] = sum_of(lane, start, sweep.window);
    }
    store(layer, row, col, sums);
}
