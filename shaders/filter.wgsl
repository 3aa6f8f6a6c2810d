// The median and majority filters, as window sums of each class's pixels.
//
// A count fits 16 bits, so each 32-bit lane holds two, called slots. One dispatch covers a group of classes, and
// replaces a pixel's vote if that group has a better class than the earlier groups had. For the MEDIAN the counts are
// cumulative: a slot counts its class and all lower ones, and the last slot counts every valid pixel.

struct ClassGroup {
    first: u32,
}

var<uniform> class_group: ClassGroup;
var<uniform> classes_area: Area;
var<storage> classes: array<u32>;
var<uniform> votes_area: Area;
var<storage, read_write> votes: array<u32>;

fn counts_in(slot: u32, found: u32) -> u32 {
    if MEDIAN {
        return u32(found <= class_group.first + slot || slot == 2 * LANES - 1);
    }
    return u32(found == class_group.first + slot);
}

fn load(layer: i32, row: i32, col: i32) -> Sums {
    let at = place(classes_area, 0, row, col);
    let found = byte_of(classes[at >> 2u], at);
    var sums: Sums;
    for (var lane = 0u; lane < LANES; lane++) { // unrolled
        let pair = counts_in(2 * lane, found) | (counts_in(2 * lane + 1, found) << 16u);
        sums[lane] = select(i32(pair), 0, found == NO_CLASS);
    }
    return sums;
}

fn store(layer: i32, row: i32, col: i32, found: Sums) {
    let at = place(votes_area, 0, row, col);
    var sums = found;
    var best = 0u;
    if class_group.first > 0 {
        best = votes[at];
    }
    let total = u32(sums[LANES - 1]) >> 16u;
    for (var slot = 0u; slot < GROUP_CLASSES; slot++) { // unrolled
        let count = (u32(sums[slot / 2]) >> (16 * (slot % 2))) & 0xffffu;
        best = max(best, vote(select(count, u32(2 * count >= total), MEDIAN), min(class_group.first + slot, NO_CLASS)));
    }
    votes[at] = best;
}
