// Computes the features of the GLCMs at one distance. Each thread has one window, and the four components of a vector
// are the four angles.
//
// The host writes `take_all`, which hands each feature to a stage that defines
//
//     fn begin(at: Spot)
//     fn take(at: Spot, index: i32, values: vec4f, missing: vec4<bool>)
//     fn end(at: Spot)

// Where this distance's features lie among all of a window's.
struct Place {
    // Its first feature, counting all angles as one, and its first band of an export.
    first: i32,
    band: i32,
}

var<uniform> part: Place;
var<storage> counts: array<vec2u>;

fn counts_at(at: Spot, cell: i32) -> vec4u {
    let angles = unpack_angles(counts[place(counts_area, cell, at.row, at.col)]);
    return select(angles, vec4(angles.x + angles.y + angles.z + angles.w), POOLED);
}

fn take_statistic(at: Spot, index: i32, own: Summary, values: vec4f) {
    take(at, index, values, own.total == vec4f());
}

fn take_tdf(at: Spot, first: i32, own: Summary) {
    let share = ratio(vec4(1.0), pairs(own));
    for (var cell = 0; cell < triangle_index(LEVELS, 0); cell++) {
        take_statistic(at, first + cell, own, vec4f(counts_at(at, cell)) * share);
    }
}

@compute @workgroup_size(32, WORKGROUP_ROWS)
fn measure(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(counts_area, thread, 1);
    if at.inside {
        begin(at);
        take_all(at, summary_at(at));
        end(at);
    }
}
