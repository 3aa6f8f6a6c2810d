// Scores each cell from a plane of its first hidden layer's sums.

var<storage> hidden: array<vec4f>;

@compute @workgroup_size(32, WORKGROUP_ROWS)
fn score_hidden(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(scores_area, thread, 1);
    if at.inside {
        var units: Units;
        for (var quad = 0; quad < FIRST_QUADS; quad++) { // unrolled
            units[quad] = hidden[place(scores_area, quad, at.row, at.col)];
        }
        score_network(at.row, at.col, &units);
    }
}
