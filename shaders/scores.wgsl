// What a scorer writes for each of its cells. WANTS_CLASSES and WANTS_PROBABILITIES say which the plan needs.

var<uniform> scores_area: Area;
var<storage, read_write> score_votes: array<u32>;
var<storage, read_write> score_probabilities: array<vec4i>;

fn put_class(row: i32, col: i32, index: u32) {
    score_votes[place(scores_area, 0, row, col)] = vote(0, index);
}

// The probabilities of classes `8 * lane_group` onwards, with 0 past the last class.
fn put_probabilities(lane_group: i32, row: i32, col: i32, first: vec4f, second: vec4f) {
    let fixed = I32x8(vec4i(round(first * CERTAIN)), vec4i(round(second * CERTAIN)));
    score_probabilities[place(scores_area, lane_group, row, col)] = pack_i16x8(fixed);
}
