// The exact thresholds that equalize each window's histogram. They are written in a layer for each grey level but the
// first.
//
// Level `i` starts at the first value with `2 * smaller + equal > 2 * N * i / levels`, where `smaller` and `equal`
// count how many of the window's `N` values are below it and equal to it. That is the value whose rank is half the
// right-hand side, or the next one.

var<storage, read_write> thresholds: array<u32>;

// The side of the square that is equalized.
fn equalized_side() -> i32 {
    return windows.side + 2 * windows.margin;
}

fn twice_rank(level: i32, valid: u32) -> u32 {
    return 2 * valid * u32(level) / u32(windows.levels);
}

// The state of a search for the value of a given rank. The answer is at least `value`, and `below` of the window's
// values are smaller than `value`.
struct Search {
    value: u32,
    below: u32,
    // How many of the window's values are no larger than the largest candidate that remains.
    through: u32,
}

fn put_threshold(level: i32, row: i32, col: i32, found: Search, valid: u32) {
    let next = found.below + found.through <= twice_rank(level, valid);
    thresholds[place(counts_area, level - 1, row, col)] = found.value + u32(next);
}
