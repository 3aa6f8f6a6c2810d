// Finds the thresholds by bisection, a bit at a time from the highest, for values that are too wide for a histogram.
//
// A thread searches for THRESHOLDS thresholds of one window.
// One dispatch decides some bits, and the next goes on from there.

struct Round {
    highest: i32,
    lowest: i32,
}

var<uniform> round: Round;
var<storage, read_write> searches: array<Search>;

@compute @workgroup_size(32, 4)
fn bisect_thresholds(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(counts_area, thread, 1);
    if !at.inside {
        return;
    }
    let corner = corner_of(at.row, at.col) - windows.margin;
    var found: array<Search, THRESHOLDS>;
    for (var threshold = 0; threshold < THRESHOLDS; threshold++) { // unrolled
        found[threshold] = Search(0, 0, 0xffffffffu);
        if round.highest < 8 * BYTES - 1 {
            found[threshold] = searches[place(counts_area, at.layer * THRESHOLDS + threshold, at.row, at.col)];
        }
    }

    var valid: u32;
    for (var bit = round.highest; bit >= round.lowest; bit--) {
        var tries: Thresholds;
        for (var threshold = 0; threshold < THRESHOLDS; threshold++) { // unrolled
            tries[threshold] = found[threshold].value | (1u << u32(bit));
        }
        var below = Thresholds();
        valid = 0u;
        for (var skip = 0; skip < equalized_side(); skip += 32) {
            for (var row = corner.x; row < corner.x + equalized_side(); row++) {
                let present = valid_word(row, corner.y + skip, equalized_side() - skip);
                let reached = reaching(tries, bit / 8, row, corner.y + skip);
                valid += countOneBits(present);
                for (var threshold = 0; threshold < THRESHOLDS; threshold++) { // unrolled
                    below[threshold] += countOneBits(present & ~reached[threshold]);
                }
            }
        }
        for (var threshold = 0; threshold < THRESHOLDS; threshold++) { // unrolled
            let passed = below[threshold] <= twice_rank(1 + at.layer * THRESHOLDS + threshold, valid) / 2;
            found[threshold].value = select(found[threshold].value, tries[threshold], passed);
            found[threshold].below = select(found[threshold].below, below[threshold], passed);
            found[threshold].through = min(found[threshold].through, select(below[threshold], valid, passed));
        }
    }

    for (var threshold = 0; threshold < THRESHOLDS; threshold++) { // unrolled
        let level = 1 + at.layer * THRESHOLDS + threshold;
        if round.lowest > 0 {
            searches[place(counts_area, level - 1, at.row, at.col)] = found[threshold];
        } else if level < windows.levels {
            put_threshold(level, at.row, at.col, found[threshold], valid);
        }
    }
}
