// One pass over the grid: a gain times the window's mean, perhaps plus each cell's own evidence.

struct Step {
    gain: f32,
    adds_evidence: i32,
    // Whether invalid cells get 0.
    masked: i32,
    // Whether to write their softmax in place of the scores. Only one octet of classes allows that.
    softens: i32,
}

var<uniform> field_step: Step;
var<uniform> evidence_area: Area;
var<storage> evidence: array<vec4i>;
// A layer for each four classes, or one of beliefs.
var<uniform> scores_area: Area;
var<storage, read_write> scores: array<vec4i>;

fn store(layer: i32, row: i32, col: i32, sums: Sums) {
    let means = means_of(sums, field_step.gain);
    var own = I32x8();
    if field_step.adds_evidence != 0 {
        own = unpack_i16x8(evidence[place(evidence_area, layer, row, col)]);
    }
    let kept = i32(field_step.masked == 0 || coverage_at(row, col) != 0);
    let first = kept * (own.first + vec4i(round(means[0])));
    let second = kept * (own.second + vec4i(round(means[1])));
    if field_step.softens != 0 {
        let best = highest(max(first, second));
        let odds = mat2x4(odds_of(first, 0, best), odds_of(second, 1, best));
        let total = dot(odds[0], vec4(1.0)) + dot(odds[1], vec4(1.0));
        scores[place(scores_area, 0, row, col)] = marginals_of(odds[0], odds[1], total, kept);
    } else {
        scores[place(scores_area, 2 * layer, row, col)] = first;
        scores[place(scores_area, 2 * layer + 1, row, col)] = second;
    }
}
