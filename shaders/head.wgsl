// A network after its first layer's sums: activations, later layers and the decision. One thread has one cell.
//
// Units go four to a vector. Constants: the first hidden layer has FIRST_QUADS vectors, the second SECOND_QUADS
// (perhaps none), the output OUTPUT_QUADS, and the widest of them QUADS.

alias Units = array<vec4f, QUADS>;

// For each four units of each later layer: their biases, then their weights for each input.
var<storage> head_weights: array<vec4f>;

fn activate(sums: vec4f) -> vec4f {
    if RELU {
        return max(sums, vec4(0.0));
    }
    return 1.0 / (1.0 + exp(clamp(-sums, vec4(-SATURATION), vec4(SATURATION))));
}

fn apply_layer(units: ptr<function, Units>, start: i32, inputs: i32, outputs: i32) {
    var active_units: Units;
    for (var input = 0; input < inputs; input++) {
        active_units[input] = activate((*units)[input]);
    }
    for (var output = 0; output < outputs; output++) {
        let first = start + output * (4 * inputs + 1);
        var sum = head_weights[first];
        for (var input = 0; input < inputs; input++) {
            let at = first + 1 + 4 * input;
            let weights = mat4x4(head_weights[at], head_weights[at + 1], head_weights[at + 2], head_weights[at + 3]);
            sum += weights * active_units[input];
        }
        (*units)[output] = sum;
    }
}

// Scores a cell from its first hidden layer's sums, bias included.
fn score_network(row: i32, col: i32, units: ptr<function, Units>) {
    if SECOND_QUADS > 0 {
        apply_layer(units, 0, FIRST_QUADS, SECOND_QUADS);
        apply_layer(units, SECOND_QUADS * (4 * FIRST_QUADS + 1), SECOND_QUADS, OUTPUT_QUADS);
    } else {
        apply_layer(units, 0, FIRST_QUADS, OUTPUT_QUADS);
    }

    var best = (*units)[0].x;
    var winner = 0;
    for (var index = 1; index < CLASSES; index++) {
        let output = (*units)[index / 4][index % 4];
        winner = select(winner, index, output > best);
        best = max(best, output);
    }
    if WANTS_CLASSES {
        put_class(row, col, u32(winner));
    }
    if WANTS_PROBABILITIES {
        var total = 0.0;
        for (var quad = 0; quad < OUTPUT_QUADS; quad++) {
            let sums = (*units)[quad];
            let weights = select(activate(sums), exp(min(sums - best, vec4(0.0))), RELU);
            (*units)[quad] = select(vec4(0.0), weights, 4 * quad + vec4(0, 1, 2, 3) < vec4(CLASSES));
            total += dot((*units)[quad], vec4(1.0));
        }
        let share = 1.0 / total;
        for (var octet = 0; octet < OUTPUT_QUADS / 2; octet++) {
            put_probabilities(octet, row, col, (*units)[2 * octet] * share, (*units)[2 * octet + 1] * share);
        }
    }
}
