// The softmax that turns the scores of a pass of the mean-field CRF into marginal probabilities. Each layer of the
// scores holds four of the CLASSES classes.

var<uniform> scores_area: Area;
var<storage> scores: array<vec4i>;
var<uniform> valid_area: Area;
var<storage> valid: array<i32>;
var<storage, read_write> marginals: array<vec4i>;

const LANE_GROUPS = (CLASSES + 7) / 8;

fn odds(quad: i32, at: Spot, best: i32) -> vec4f {
    return odds_of(scores[place(scores_area, quad, at.row, at.col)], quad, best);
}

// Writes the marginals that the next pass sums. It is needed only with more than eight classes, which is more than one
// lane group.
@compute @workgroup_size(32, WORKGROUP_ROWS)
fn class_softmax(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(scores_area, thread, 1);
    if !at.inside {
        return;
    }
    var most = vec4i();
    for (var quad = 0; quad < 2 * LANE_GROUPS; quad++) {
        most = max(most, scores[place(scores_area, quad, at.row, at.col)]);
    }
    let best = highest(most);
    var total = 0.0;
    for (var quad = 0; quad < 2 * LANE_GROUPS; quad++) {
        total += dot(odds(quad, at, best), vec4(1.0));
    }
    let is_valid = valid[place(valid_area, 0, at.row, at.col)];
    for (var lane_group = 0; lane_group < LANE_GROUPS; lane_group++) {
        let own = marginals_of(odds(2 * lane_group, at, best), odds(2 * lane_group + 1, at, best), total, is_valid);
        marginals[place(scores_area, lane_group, at.row, at.col)] = own;
    }
}
