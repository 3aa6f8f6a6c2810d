// Where each window's levels start: the exact thresholds that equalize it, in a layer for each level but the first.
//
// Level `i` starts at the first value with `2 * smaller + equal > 2 * N * i / levels`, among the window's `N`.
// That is the value whose rank is half the right side, or the next one.

var<storage, read_write> thresholds: array<u32>;

// The side of the square that is equalized.
fn equalized_side() -> i32 {
    return windows.side + 2 * windows.margin;
}

fn twice_rank(level: i32, valid: u32) -> u32 {
    return 2 * valid * u32(level) / u32(windows.levels);
}

// A search for the value of one rank. It lies at or above `value`, which has `below` smaller ones.
struct Search {
    value: u32,
    below: u32,
    // The values up to the largest that it can still be.
    through: u32,
}

fn put_threshold(level: i32, row: i32, col: i32, found: Search, valid: u32) {
    let next = found.below + found.through <= twice_rank(level, valid);
    thresholds[place(counts_area, level - 1, row, col)] = found.value + u32(next);
}
