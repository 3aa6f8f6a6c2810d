// GLCMs of windows that are each equalized on their own. Two neighbouring threads share a window, with two angles each.
//
// Each row of the window becomes a word of bits for each threshold, set where a pixel reaches the threshold. The pairs
// whose higher pixel reaches one threshold and whose lower pixel reaches another are then an AND and a population
// count, 32 pairs at a time. Differences of those cumulative counts are the GLCM's cells.
//
// A thread's registers hold a patch of SIDE by SIDE GLCM cells. If WHOLE, the patch is the whole lower triangle.
// Otherwise there are several patches, and the thread's z coordinate picks one. The first SIDE + 1 thresholds bound the
// patch's higher levels, and the SIDE + 1 thresholds from index LOWER bound its lower levels.

const LOWER = THRESHOLDS - SIDE - 1;

var<storage> thresholds: array<u32>;
// What `threshold_table.wgsl` wrote, if the values have 8 bits.
var<storage> table: array<vec2u>;
var<storage, read_write> counts: array<u32>;

// Up to 32 pixels of a row.
struct Word {
    valid: u32,
    reached: Thresholds,
}

// The pixels at the left ends of a row's pairs, and those one distance to their right.
struct Ends {
    left: Word,
    right: Word,
}

// The cumulative counts of two angles, in 16 bits each. The last row and column stay 0.
alias Patch = array<array<u32, SIDE + 1>, SIDE + 1>;

fn threshold_at(level: i32, at: Spot) -> u32 {
    if level == 0 {
        return 0u;
    } else if level >= select(windows.levels, SIDE, WHOLE) {
        return BEYOND;
    }
    return thresholds[place(counts_area, level - 1, at.row, at.col)];
}

// For each threshold, which of the 32 pixels from `col` rightwards reach it.
fn reached_at(own: Thresholds, row: i32, col: i32) -> Thresholds {
    if BYTES > 1 {
        return reaching(own, 0, row, col);
    }
    var reached: Thresholds;
    let first = u32(TABLE_ENTRIES * word_place(0, row, col));
    for (var threshold = 0; threshold < THRESHOLDS; threshold++) { // unrolled
        let words = table[first + own[threshold]];
        reached[threshold] = (words.x >> skipped_bits(col)) | ((words.y << 1u) << (31 - skipped_bits(col)));
    }
    return reached;
}

// `count` pixels of the window lie from `col` rightwards.
fn ends_at(own: Thresholds, row: i32, col: i32, count: i32) -> Ends {
    let left = Word(valid_word(row, col, count), reached_at(own, row, col));
    if !ONE_WORD {
        let far = min(windows.distance, count - 1);
        return Ends(left, Word(valid_word(row, col + far, count - windows.distance), reached_at(own, row, col + far)));
    }
    let shift = u32(windows.distance);
    var right = Word(select(0u, left.valid >> shift, shift < 32), Thresholds());
    for (var threshold = 0; threshold < THRESHOLDS; threshold++) { // unrolled
        right.reached[threshold] = left.reached[threshold] >> shift;
    }
    return Ends(left, right);
}

// A thread's two pairs share one pixel. This gives that pixel and its two partners, from the corners of a square.
fn pixels_of(upper_left: u32, upper_right: u32, lower_left: u32, lower_right: u32, steep: bool) -> vec3u {
    return select(vec3(lower_left, lower_right, upper_right), vec3(upper_left, lower_left, lower_right), steep);
}

// Adds the pairs at 0 and 45 degrees, or if `steep` those at 90 and 135.
fn add_pairs(sums: ptr<function, Patch>, upper: Ends, lower: Ends, steep: bool) {
    var either: array<vec2u, THRESHOLDS>;
    var both: array<vec2u, THRESHOLDS>;
    for (var threshold = 0; threshold < THRESHOLDS; threshold++) { // unrolled
        let pixels = pixels_of(
            upper.left.reached[threshold], upper.right.reached[threshold],
            lower.left.reached[threshold], lower.right.reached[threshold], steep,
        );
        either[threshold] = pixels.xx | pixels.yz;
        both[threshold] = pixels.xx & pixels.yz;
    }
    let valid = pixels_of(upper.left.valid, upper.right.valid, lower.left.valid, lower.right.valid, steep);
    var counted = valid.xx & valid.yz;
    if WHOLE {
        // Every pixel reaches the first threshold and none the last.
        either[0] = counted;
        both[0] = counted;
    } else {
        counted &= ~either[SIDE] & ~both[LOWER + SIDE];
    }
    for (var high = 0; high < SIDE; high++) { // unrolled
        for (var low = 0; low < SIDE; low++) { // unrolled
            if !WHOLE || low <= high {
                let pairs = countOneBits(counted & either[high] & both[LOWER + low]);
                (*sums)[high][low] += pairs.x + pairs.y * 0x10000;
            }
        }
    }
}

// The first higher and lower level of a patch. Patches are numbered as a triangle's cells are.
fn patch_start(index: i32) -> vec2i {
    let high = i32(sqrt(2.0 * f32(index) + 1.0) - 0.5);
    return select(SIDE * vec2(high, index - triangle_index(high, 0)), vec2(0), WHOLE);
}

@compute @workgroup_size(32, WORKGROUP_ROWS)
fn count_equalized(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(counts_area, vec3(thread.x / 2, thread.yz), 1);
    let half = i32(thread.x & 1);
    if !at.inside {
        return;
    }
    let start = patch_start(at.layer);
    var own: Thresholds;
    for (var threshold = 0; threshold < THRESHOLDS; threshold++) { // unrolled
        own[threshold] = threshold_at(select(start.x + threshold, start.y + threshold - LOWER, threshold > SIDE), at);
    }

    let corner = corner_of(at.row, at.col);
    var sums: Patch;
    for (var skip = 0; skip < windows.side; skip += 32) {
        // Rows are visited one distance apart, so that each is compared once and then serves as the upper one.
        var upper = Ends();
        var first = 0;
        var row = 0;
        for (var turn = 0; turn < windows.side; turn++) {
            let lower = ends_at(own, corner.x + row, corner.y + skip, windows.side - skip);
            if windows.distance == 0 {
                upper = lower;
            }
            add_pairs(&sums, upper, lower, half == 1);
            upper = lower;
            row += max(windows.distance, 1);
            if row >= windows.side {
                first++;
                row = first;
                upper.left.valid = 0u;
                upper.right.valid = 0u;
            }
        }
    }

    for (var high = 0; high < SIDE; high++) { // unrolled
        for (var low = 0; low < SIDE; low++) { // unrolled
            let cell = start + vec2(high, low);
            if cell.y <= cell.x && cell.x < windows.levels {
                let higher = select(sums[high][low + 1] - sums[high + 1][low + 1], 0u, cell.x == cell.y);
                let count = sums[high][low] - sums[high + 1][low] - higher;
                counts[2 * place(counts_area, triangle_index(cell.x, cell.y), at.row, at.col) + half] = count;
            }
        }
    }
}
