// One pass of the mean-field CRF: a gain times the window's mean, plus each cell's unary term in all passes but the
// first. With a gain of 1 it also gives the local means of the probabilities.

struct PassSettings {
    gain: f32,
    adds_unary: i32,
    // Whether invalid cells get 0.
    masked: i32,
    // Whether to write the softmax of the scores in their place. That is possible only with at most eight classes.
    takes_softmax: i32,
}

var<uniform> pass_settings: PassSettings;
var<uniform> unary_area: Area;
var<storage> unary: array<vec4i>;
// The output: scores with four classes to a layer, or a single packed layer of their softmax.
var<uniform> scores_area: Area;
var<storage, read_write> scores: array<vec4i>;

fn store(layer: i32, row: i32, col: i32, sums: Sums) {
    let means = means_of(sums, pass_settings.gain);
    var own = I32x8();
    if pass_settings.adds_unary != 0 {
        own = unpack_i16x8(unary[place(unary_area, layer, row, col)]);
    }
    let kept = i32(pass_settings.masked == 0 || coverage_at(row, col) != 0);
    let first = kept * (own.first + vec4i(round(means[0])));
    let second = kept * (own.second + vec4i(round(means[1])));
    if pass_settings.takes_softmax != 0 {
        let best = highest(max(first, second));
        let odds = mat2x4(odds_of(first, 0, best), odds_of(second, 1, best));
        let total = dot(odds[0], vec4(1.0)) + dot(odds[1], vec4(1.0));
        scores[place(scores_area, 0, row, col)] = marginals_of(odds[0], odds[1], total, kept);
    } else {
        scores[place(scores_area, 2 * layer, row, col)] = first;
        scores[place(scores_area, 2 * layer + 1, row, col)] = second;
    }
}
