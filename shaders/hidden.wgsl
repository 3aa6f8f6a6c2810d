// Scores each cell from a plane of its hidden layer's sums.

var<storage> hidden: array<vec4f>;

@compute @workgroup_size(32, WORKGROUP_ROWS)
fn score_hidden(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(scores_area, thread, 1);
    if at.inside {
        var outputs = output_biases();
        for (var quad = 0; quad < FIRST_QUADS; quad += 2) {
            add_hidden(&outputs, quad, hidden[place(scores_area, quad, at.row, at.col)]);
            add_hidden(&outputs, quad + 1, hidden[place(scores_area, quad + 1, at.row, at.col)]);
        }
        decide(at.row, at.col, &outputs);
    }
}
