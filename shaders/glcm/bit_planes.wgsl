// Compares 32 values of BYTES bytes with THRESHOLDS thresholds at once, in the planes that `values.wgsl` wrote.

alias Thresholds = array<u32, THRESHOLDS>;

// A threshold that no value reaches.
const BEYOND = select(1u << (8 * BYTES % 32), 0xffffffffu, BYTES == 4);

var<uniform> bits_area: Area;
var<storage> bits: array<vec4u>;
var<storage> valid_bits: array<u32>;

fn word_place(layer: i32, row: i32, col: i32) -> i32 {
    return place(bits_area, layer, row, bits_area.left + ((col - bits_area.left) >> 5u));
}

fn skipped_bits(col: i32) -> u32 {
    return u32(col - bits_area.left) & 31u;
}

// Which of the 32 pixels from `col` rightwards are valid and among the first `count`.
fn valid_word(row: i32, col: i32, count: i32) -> u32 {
    let at = word_place(0, row, col);
    let word = (valid_bits[at] >> skipped_bits(col)) | ((valid_bits[at + 1] << 1u) << (31 - skipped_bits(col)));
    return word & select(0u, 0xffffffffu >> u32(32 - clamp(count, 1, 32)), count > 0);
}

// A bit-sliced comparison. `value >= threshold` holds exactly when adding the complement of `threshold - 1` to the
// value carries out of its top bit, so only the carries are computed.
fn add_byte(carries: ptr<function, Thresholds>, thresholds: Thresholds, byte: i32, row: i32, col: i32) {
    let skip = vec4(skipped_bits(col));
    for (var half = 0; half < 2; half++) { // unrolled
        let at = word_place(2 * byte + half, row, col);
        let planes = (bits[at] >> skip) | ((bits[at + 1] << vec4u(1)) << (31 - skip));
        for (var threshold = 0; threshold < THRESHOLDS; threshold++) { // unrolled
            let complement = i32(~(max(thresholds[threshold], 1) - 1) >> u32(8 * byte));
            for (var bit = 0; bit < 4; bit++) { // unrolled
                let addend = u32((complement << (31 - 4 * half - bit)) >> 31u);
                (*carries)[threshold] = (planes[bit] & addend) | ((*carries)[threshold] & (planes[bit] | addend));
            }
        }
    }
}

// For each threshold, which of the 32 pixels from `col` rightwards reach it.
// The thresholds' bytes below `first_byte` are 0.
fn reaching(thresholds: Thresholds, first_byte: i32, row: i32, col: i32) -> Thresholds {
    var carries: Thresholds;
    for (var threshold = 0; threshold < THRESHOLDS; threshold++) { // unrolled
        // A threshold of 0 has no `threshold - 1`. It gets a carry into the lowest bit instead, so every value reaches
        // it.
        carries[threshold] = select(0u, 0xffffffffu, thresholds[threshold] == 0);
    }
    if BYTES == 1 {
        add_byte(&carries, thresholds, 0, row, col);
    } else {
        for (var byte = first_byte; byte < BYTES; byte++) {
            add_byte(&carries, thresholds, byte, row, col);
        }
    }
    return carries;
}
