// GLCM counts by sliding sums, for grey levels that are the same in every window. It is a stage of `box_sum.wgsl`, and
// each layer counts CELLS cells of the GLCM.

var<uniform> pairs_area: Area;
var<storage> pairs: array<vec2u>;
var<storage, read_write> counts: array<vec2u>;

// The last rows and columns of a window whose pairs would reach out of it.
fn overhang() -> i32 {
    return select(windows.distance, 0, ANCHORED || windows.distance >= windows.side);
}

fn pairs_at(row: i32, col: i32) -> vec4u {
    return unpack_angles(pairs[place(pairs_area, 0, row, col)]);
}

fn count_pairs(layer: i32, cells: vec4u) -> Sums {
    var sums: Sums;
    for (var cell = 0; cell < CELLS; cell++) { // unrolled
        let words = vec2i(pack_angles(vec4u(cells == vec4(u32(layer * CELLS + cell)))));
        sums[2 * cell] = words.x;
        sums[2 * cell + 1] = words.y;
    }
    return sums;
}

// A pair enters with its lower pixel, and leaves with its upper one.
fn entering(layer: i32, row: i32, col: i32, first_row: i32) -> Sums {
    let above = row - overhang();
    let upright = select(vec3(0xffffu), pairs_at(max(above, first_row), col).yzw, above >= first_row);
    return count_pairs(layer, vec4(pairs_at(row, col).x, upright));
}

fn leaving(layer: i32, row: i32, col: i32) -> Sums {
    return count_pairs(layer, pairs_at(row, col));
}

fn is_wanted(row: i32) -> bool {
    return windows.step == 1 || row % windows.step == 0;
}

fn finish(layer: i32, row: i32, col: i32, start: i32) {
    var at = vec2(row, col);
    // Integer division is slow on a GPU, so it is skipped when the step is 1.
    if windows.step > 1 {
        if !is_wanted(col) {
            return;
        }
        at /= windows.step;
    }
    let narrow = windows.side - overhang();
    for (var cell = 0; cell < CELLS; cell++) { // unrolled
        let words = vec2u(vec2(sum_of(2 * cell, start, narrow), sum_of(2 * cell + 1, start, narrow)));
        // Only the pairs at 90 degrees fill the window's whole width.
        let upright = u32(sum_of(2 * cell + 1, start, windows.side));
        let own = layer * CELLS + cell;
        if own < triangle_index(windows.levels, 0) {
            counts[place(counts_area, own, at.x, at.y)] = vec2(words.x, insertBits(words.y, upright, 0, 16));
        }
    }
}
