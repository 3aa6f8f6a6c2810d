// Average pooling from the classifier's cells to the coarser smoothing grid. It writes the mean probabilities, the
// CRF's unary terms and the validity. Each thread computes eight classes of one cell.

struct Sides {
    // The side of a classifier's cell in pixels, and the side of a grid cell in classifier's cells.
    cell: i32,
    factor: i32,
    // Whether a later stage reads `probabilities`, and `unary`.
    keeps_probabilities: i32,
    keeps_unary: i32,
}

var<uniform> sides: Sides;
var<uniform> fine_area: Area;
var<storage> fine: array<vec4i>;
var<uniform> valid_area: Area;
var<storage, read_write> valid: array<i32>;
var<storage, read_write> probabilities: array<vec4i>;
var<storage, read_write> unary: array<vec4i>;

fn has_valid_pixel(row: i32, col: i32) -> bool {
    var found = tile_format.masked == 0;
    for (var down = 0; down < sides.cell && !found; down++) {
        for (var across = 0; across < sides.cell; across++) {
            found |= is_valid(row * sides.cell + down, col * sides.cell + across);
        }
    }
    return found;
}

fn unary_of(probability: vec4f) -> vec4i {
    return vec4i(round(SCORE_SCALE * log(1.0 + probability * (100.0 / CERTAIN))));
}

@compute @workgroup_size(32, WORKGROUP_ROWS)
fn reduce_to_grid(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(valid_area, thread, 1);
    if !at.inside {
        return;
    }
    var sums = I32x8();
    var count = 0;
    for (var row = at.row * sides.factor; row < (at.row + 1) * sides.factor; row++) {
        for (var col = at.col * sides.factor; col < (at.col + 1) * sides.factor; col++) {
            if has_valid_pixel(row, col) {
                let lane_group = unpack_i16x8(fine[place(fine_area, at.layer, row, col)]);
                sums.first += lane_group.first;
                sums.second += lane_group.second;
                count++;
            }
        }
    }
    let share = 1.0 / f32(max(count, 1));
    let first = round(vec4f(sums.first) * share);
    let second = round(vec4f(sums.second) * share);
    let own = place(valid_area, at.layer, at.row, at.col);
    if sides.keeps_probabilities != 0 {
        probabilities[own] = pack_i16x8(I32x8(vec4i(first), vec4i(second)));
    }
    if sides.keeps_unary != 0 {
        unary[own] = pack_i16x8(I32x8(unary_of(first), unary_of(second)));
    }
    if at.layer == 0 {
        valid[own] = min(count, 1);
    }
}
