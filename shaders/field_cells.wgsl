// What is done with a pass's scores, cell by cell. They have a layer for each four of the CLASSES classes.

var<uniform> scores_area: Area;
var<storage> scores: array<vec4i>;
var<uniform> valid_area: Area;
var<storage> valid: array<i32>;
var<storage, read_write> beliefs: array<vec4i>;
var<uniform> planes_area: Area;
var<storage, read_write> planes: array<i32>;

const OCTETS = (CLASSES + 7) / 8;

fn odds(quad: i32, at: Spot, best: i32) -> vec4f {
    return odds_of(scores[place(scores_area, quad, at.row, at.col)], quad, best);
}

// The softmax, for the next pass to sum, where the classes fill more than one octet.
@compute @workgroup_size(32, 4)
fn soften(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(scores_area, thread, 1);
    if !at.inside {
        return;
    }
    var most = vec4i();
    for (var quad = 0; quad < 2 * OCTETS; quad++) {
        most = max(most, scores[place(scores_area, quad, at.row, at.col)]);
    }
    let best = highest(most);
    var total = 0.0;
    for (var quad = 0; quad < 2 * OCTETS; quad++) {
        total += dot(odds(quad, at, best), vec4(1.0));
    }
    let is_valid = valid[place(valid_area, 0, at.row, at.col)];
    for (var octet = 0; octet < OCTETS; octet++) {
        let own = beliefs_of(odds(2 * octet, at, best), odds(2 * octet + 1, at, best), total, is_valid);
        beliefs[place(scores_area, octet, at.row, at.col)] = own;
    }
}

// A plane of 16-bit numbers for each class, as the host wants probabilities. A thread has two cells of four classes.
@compute @workgroup_size(32, 4)
fn split_classes(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(planes_area, thread, 2);
    if at.inside {
        let first = place(scores_area, at.layer, at.row, at.col);
        let pairs = scores[first] | (scores[first + 1] << vec4u(16));
        for (var lane = 0; lane < min(4, CLASSES - 4 * at.layer); lane++) {
            planes[place(planes_area, 4 * at.layer + lane, at.row, at.col) >> 1u] = pairs[lane];
        }
    }
}
