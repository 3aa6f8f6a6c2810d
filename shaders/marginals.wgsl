// The softmax of a cell's scores for CLASSES classes. Scores are never negative, and those past the last class are 0.

fn highest(scores: vec4i) -> i32 {
    return max(max(scores.x, scores.y), max(scores.z, scores.w));
}

// The softmax numerators `exp(score - best)` of the four classes from `4 * quad` onwards.
fn odds_of(scores: vec4i, quad: i32, best: i32) -> vec4f {
    return select(vec4(0.0), exp(vec4f(scores - best) / SCORE_SCALE), 4 * quad + vec4(0, 1, 2, 3) < vec4(CLASSES));
}

// Normalizes the numerators of eight classes to probabilities in fixed point, where CERTAIN stands for 1. They are 0
// unless the cell is `valid`. `total` is the sum of the numerators of all classes.
fn marginals_of(first: vec4f, second: vec4f, total: f32, valid: i32) -> vec4i {
    let share = f32(CERTAIN * valid) / total;
    return pack_i16x8(I32x8(vec4i(round(first * share)), vec4i(round(second * share))));
}
