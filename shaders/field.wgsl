// One pass over the grid: a gain times the window's mean, perhaps plus each cell's own evidence.

struct Step {
    gain: f32,
    adds_evidence: i32,
    // Whether invalid cells get 0.
    masked: i32,
}

var<uniform> field_step: Step;
var<uniform> evidence_area: Area;
var<storage> evidence: array<vec4i>;
// A layer for each four classes.
var<uniform> scores_area: Area;
var<storage, read_write> scores: array<vec4i>;

fn store(layer: i32, row: i32, col: i32, sums: Sums) {
    let means = means_of(sums, field_step.gain);
    var own = Octet();
    if field_step.adds_evidence != 0 {
        own = unpack_octet(evidence[place(evidence_area, layer, row, col)]);
    }
    let kept = i32(field_step.masked == 0 || coverage_at(row, col) != 0);
    scores[place(scores_area, 2 * layer, row, col)] = kept * (own.first + vec4i(round(means[0])));
    scores[place(scores_area, 2 * layer + 1, row, col)] = kept * (own.second + vec4i(round(means[1])));
}
