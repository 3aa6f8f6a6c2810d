// The head of a network, which is all that follows the first layer's sums: the activations, the output layer and the
// argmax. Each thread computes one cell.
//
// Hidden units are added to the output layer's sums as they arrive, so a wide network needs no more registers than
// a narrow one. Units go four to a vector: the hidden layer has FIRST_QUADS vectors, and the output layer OUTPUT_QUADS,
// which is two for each of OUTPUT_LANE_GROUPS.

alias Outputs = array<vec4f, OUTPUT_QUADS>;

const OUTPUT_PITCH = 4 * FIRST_QUADS + 1;

// For each four units of the output layer: their biases, then their weights for each input.
var<storage> head_weights: array<vec4f>;

fn activate(sums: vec4f) -> vec4f {
    if RELU {
        return max(sums, vec4(0.0));
    }
    return 1.0 / (1.0 + exp(clamp(-sums, vec4(-SATURATION), vec4(SATURATION))));
}

fn output_biases() -> Outputs {
    var outputs: Outputs;
    for (var quad = 0; quad < OUTPUT_QUADS; quad++) { // unrolled
        outputs[quad] = head_weights[quad * OUTPUT_PITCH];
    }
    return outputs;
}

// Adds hidden units `4 * input` onwards to the output layer's sums, given their own sums with their biases.
fn add_hidden(outputs: ptr<function, Outputs>, input: i32, sums: vec4f) {
    let values = activate(sums);
    for (var quad = 0; quad < OUTPUT_QUADS; quad++) { // unrolled
        if 4 * quad < CLASSES {
            let at = quad * OUTPUT_PITCH + 1 + 4 * input;
            let weights = mat4x4(head_weights[at], head_weights[at + 1], head_weights[at + 2], head_weights[at + 3]);
            (*outputs)[quad] += weights * values;
        }
    }
}

// Writes a cell's class and probabilities, from the output layer's sums.
fn decide(row: i32, col: i32, outputs: ptr<function, Outputs>) {
    var best = (*outputs)[0].x;
    var winner = 0;
    for (var quad = 0; quad < OUTPUT_QUADS; quad++) { // unrolled
        for (var lane = 0; lane < 4; lane++) { // unrolled
            if 4 * quad + lane < CLASSES && (*outputs)[quad][lane] > best {
                winner = 4 * quad + lane;
                best = (*outputs)[quad][lane];
            }
        }
    }
    if WANTS_CLASSES {
        put_class(row, col, u32(winner));
    }
    if WANTS_PROBABILITIES {
        var total = 0.0;
        for (var quad = 0; quad < OUTPUT_QUADS; quad++) { // unrolled
            let sums = (*outputs)[quad];
            let weights = select(activate(sums), exp(min(sums - best, vec4(0.0))), RELU);
            (*outputs)[quad] = select(vec4(0.0), weights, 4 * quad + vec4(0, 1, 2, 3) < vec4(CLASSES));
            total += dot((*outputs)[quad], vec4(1.0));
        }
        let share = 1.0 / total;
        for (var lane_group = 0; lane_group < OUTPUT_LANE_GROUPS; lane_group++) { // unrolled
            let classes = mat2x4((*outputs)[2 * lane_group], (*outputs)[2 * lane_group + 1]) * share;
            put_probabilities(lane_group, row, col, classes[0], classes[1]);
        }
    }
}
