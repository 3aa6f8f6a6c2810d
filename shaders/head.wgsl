// A network after its first layer's sums: activations, the output layer and the decision. One thread has one cell.
//
// Units go four to a vector. Constants: the hidden layer has FIRST_QUADS vectors, the output layer OUTPUT_QUADS
// (two for each of OUTPUT_LANE_GROUPS), and the wider of the two QUADS.

alias Units = array<vec4f, QUADS>;

// For each four units of the output layer: their biases, then their weights for each input.
var<storage> head_weights: array<vec4f>;

fn activate(sums: vec4f) -> vec4f {
    if RELU {
        return max(sums, vec4(0.0));
    }
    return 1.0 / (1.0 + exp(clamp(-sums, vec4(-SATURATION), vec4(SATURATION))));
}

// What four inputs add to four units, whose biases lie at `first`.
fn weighted(first: i32, input: i32, values: vec4f) -> vec4f {
    let at = first + 1 + 4 * input;
    return mat4x4(head_weights[at], head_weights[at + 1], head_weights[at + 2], head_weights[at + 3]) * values;
}

// Replaces the hidden units' sums by those of the output units.
fn apply_output_layer(units: ptr<function, Units>) {
    var inputs: Units;
    for (var input = 0; input < FIRST_QUADS; input++) { // unrolled
        inputs[input] = activate((*units)[input]);
    }
    for (var output = 0; output < OUTPUT_QUADS; output++) { // unrolled
        let first = output * (4 * FIRST_QUADS + 1);
        var sum = head_weights[first];
        for (var input = 0; input < FIRST_QUADS; input++) { // unrolled
            sum += weighted(first, input, inputs[input]);
        }
        (*units)[output] = sum;
    }
}

// Scores a cell from its first hidden layer's sums, bias included.
fn score_network(row: i32, col: i32, units: ptr<function, Units>) {
    apply_output_layer(units);

    var best = (*units)[0].x;
    var winner = 0;
    for (var quad = 0; quad < OUTPUT_QUADS; quad++) { // unrolled
        for (var lane = 0; lane < 4; lane++) { // unrolled
            if 4 * quad + lane < CLASSES && (*units)[quad][lane] > best {
                winner = 4 * quad + lane;
                best = (*units)[quad][lane];
            }
        }
    }
    if WANTS_CLASSES {
        put_class(row, col, u32(winner));
    }
    if WANTS_PROBABILITIES {
        var total = 0.0;
        for (var quad = 0; quad < OUTPUT_QUADS; quad++) { // unrolled
            let sums = (*units)[quad];
            let weights = select(activate(sums), exp(min(sums - best, vec4(0.0))), RELU);
            (*units)[quad] = select(vec4(0.0), weights, 4 * quad + vec4(0, 1, 2, 3) < vec4(CLASSES));
            total += dot((*units)[quad], vec4(1.0));
        }
        let share = 1.0 / total;
        for (var lane_group = 0; lane_group < OUTPUT_LANE_GROUPS; lane_group++) { // unrolled
            put_probabilities(lane_group, row, col, (*units)[2 * lane_group] * share, (*units)[2 * lane_group + 1] * share);
        }
    }
}
