// Counts for windows that are each equalized on their own. A thread has one window, at all four angles.
//
// Each row of the window becomes a word for each cut, set where a pixel reaches the cut. The pairs whose higher
// pixel reaches one cut and whose lower pixel reaches another are then an AND and a population count, 32 pairs at
// a time. Differences of those counts are the matrix. All of it stays in registers.
//
// They hold a patch of SIDE by SIDE cells: the WHOLE triangle, or else one of several that z picks. The first
// SIDE + 1 thresholds bound the patch's higher levels, and as many from LOWER on bound its lower ones.

const LOWER = THRESHOLDS - SIDE - 1;

var<storage> thresholds: array<u32>;
var<storage, read_write> counts: array<vec2u>;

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

// The last row and column stay 0.
alias Patch = array<array<vec2u, SIDE + 1>, SIDE + 1>;

fn cut_at(level: i32, at: Spot) -> u32 {
    if level == 0 {
        return 0u;
    } else if level >= select(windows.levels, SIDE, WHOLE) {
        return BEYOND;
    }
    return thresholds[place(counts_area, level - 1, at.row, at.col)];
}

// `count` pixels of the window lie from `col` rightwards.
fn ends_at(own: Thresholds, row: i32, col: i32, count: i32) -> Ends {
    let left = Word(valid_word(row, col, count), reaching(own, 0, row, col));
    if !ONE_WORD {
        let far = min(windows.distance, count - 1);
        return Ends(left, Word(valid_word(row, col + far, count - windows.distance), reaching(own, 0, row, col + far)));
    }
    let shift = u32(windows.distance);
    var right = Word(select(0u, left.valid >> shift, shift < 32), Thresholds());
    for (var cut = 0; cut < THRESHOLDS; cut++) { // unrolled
        right.reached[cut] = left.reached[cut] >> shift;
    }
    return Ends(left, right);
}

// Adds the pairs along the lower row, and those between the rows.
fn add_pairs(sums: ptr<function, Patch>, upper: Ends, lower: Ends) {
    var either: array<vec4u, THRESHOLDS>;
    var both: array<vec4u, THRESHOLDS>;
    for (var cut = 0; cut < THRESHOLDS; cut++) { // unrolled
        let above = vec2(upper.left.reached[cut], upper.right.reached[cut]);
        let corners = vec4(above, lower.left.reached[cut], lower.right.reached[cut]);
        either[cut] = corners.zzxx | corners.wyzw;
        both[cut] = corners.zzxx & corners.wyzw;
    }
    let valid = vec4(upper.left.valid, upper.right.valid, lower.left.valid, lower.right.valid);
    let counted = valid.zzxx & valid.wyzw & ~either[SIDE] & ~both[LOWER + SIDE];
    for (var high = 0; high < SIDE; high++) { // unrolled
        for (var low = 0; low < SIDE; low++) { // unrolled
            if !WHOLE || low <= high {
                (*sums)[high][low] += pack_angles(countOneBits(counted & either[high] & both[LOWER + low]));
            }
        }
    }
}

// The first higher and lower level of a patch. Patches are numbered as a triangle's cells are.
fn patch_start(index: i32) -> vec2i {
    let high = i32(sqrt(2.0 * f32(index) + 1.0) - 0.5);
    return select(SIDE * vec2(high, index - triangle_index(high, 0)), vec2(0), WHOLE);
}

@compute @workgroup_size(32, 2)
fn count_equalized(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(counts_area, thread, 1);
    if !at.inside {
        return;
    }
    let start = patch_start(at.layer);
    var own: Thresholds;
    for (var cut = 0; cut < THRESHOLDS; cut++) { // unrolled
        own[cut] = cut_at(select(start.x + cut, start.y + cut - LOWER, cut > SIDE), at);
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
            add_pairs(&sums, upper, lower);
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
                let higher = select(sums[high][low + 1] - sums[high + 1][low + 1], vec2u(), cell.x == cell.y);
                let count = sums[high][low] - sums[high + 1][low] - higher;
                counts[place(counts_area, triangle_index(cell.x, cell.y), at.row, at.col)] = count;
            }
        }
    }
}
